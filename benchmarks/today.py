"""Today, for someone with every role, with open cycles among a simulated history: `today 60000 150`."""

import itertools
import sys
import time
from io import BytesIO

import numpy as np
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.clinic.models import User
from apps.clinic.policy import revise_policy
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.dashboard.open_cycles import entries
from apps.demo.morning import Morning
from apps.imports.actions import import_history
from apps.imports.models import Import
from benchmarks.measuring import new_clinic, show
from tests.building import simulated_file

TIMES, WARM_UP = 40, 5


def main(size=60_000, under_way=150):
    new_clinic()
    import_history(BytesIO(simulated_file(size)), Import(file_name="history.csv"))
    morning = Morning(timezone.localdate())
    while len(entries(morning.today)) < under_way:
        morning.add()
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create(username="all", is_clinician=True, is_embryologist=True, is_nurse=True))

    def opened():
        start = time.perf_counter(), time.process_time()
        assert client.get("/").status_code == 200
        return 1000 * (time.perf_counter() - start[0]), 1000 * (time.process_time() - start[1])

    def change_one():
        cycle = Cycle.objects.get(pk=next(in_turn).pk)
        save_cycle(cycle, {"infertility_years": 2}, version=cycle.version, by=None)

    listed = entries(morning.today)
    in_turn, taken = itertools.cycle(listed), []
    for _ in range(WARM_UP + TIMES):
        change_one()
        taken.append(opened())
    change_one()
    with CaptureQueriesContext(connection) as queries:
        client.get("/")
    what, times = f"Today, {len(listed)} open cycles among {size:,}", "{:.0f} ms ({:.0f} ms of this process)"
    usual = times.format(*np.percentile(taken[WARM_UP:], 95, axis=0))
    show(f"{what}, after a change to one", f"{usual}, {len(queries)} queries")
    revise_policy({}, reason="So that every cycle is worked out again", version=0, by=None)
    show(f"{what}, after a change to all", times.format(*opened()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
