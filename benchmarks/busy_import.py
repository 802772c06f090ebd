"""How long 16 users wait while a large history is imported, and then imported again.

`./run benchmark busy_import [ROWS]`. For PostgreSQL, put `.venv/bin/python -m tests.servers` before that.
"""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from django.urls import reverse

from benchmarks.measuring import command, new_clinic, scratch_file, show
from tests.building import simulated_file
from tests.staff import hire

USERS = 16
THINKING_SECONDS = 1  # on average, between one user's requests
ROWS = int(sys.argv[1]) if sys.argv[1:] else 60_000


class Request(NamedTuple):
    wait: float
    start: float
    what: str
    succeeded: bool


def work(staff, cycle, stop):
    """Reads pages, which store their advice and audit events, and saves."""
    draw, timed = random.Random(cycle), []
    pages = {"Today": "/", "health": "/health/"}
    pages |= {name: reverse(name, args=[cycle]) for name in ("cycle", "consultation", "plan")}
    while not stop.wait(draw.uniform(0, 2 * THINKING_SECONDS)):
        start, what = time.perf_counter(), "a save" if draw.random() < 0.25 else draw.choice(list(pages))
        if what == "a save":
            answer = staff.post("/api/v1/patients/", json={"clinic_id": f"{staff.name}-{time.time_ns()}"})
        else:
            answer = staff.get(pages[what])
        timed.append(Request(time.perf_counter() - start, start, what, answer.ok))
    return timed


def meanwhile(users, title, task):
    stop, start = threading.Event(), time.perf_counter()
    with ThreadPoolExecutor(USERS) as threads:
        working = [threads.submit(work, staff, cycle, stop) for staff, cycle in users]
        try:
            outcome = task()
        finally:
            stop.set()
    requests = sorted((timed for each in working for timed in each.result()), reverse=True)
    waits, failures = [each.wait for each in requests], sum(not each.succeeded for each in requests)
    show(title, outcome or "")
    show(
        f"  {len(waits):,} requests by {USERS} users: median, 95th percentile, longest, failures",
        f"{np.median(waits):.2f} s, {np.percentile(waits, 95):.2f} s, {waits[0]:.2f} s, {failures}",
    )
    print("  the longest:", "; ".join(f"{r.what} {r.wait:.1f} s, at {r.start - start:.0f} s" for r in requests[:8]))


def main():
    clinic, file = new_clinic(), scratch_file("history.csv", simulated_file(ROWS))
    with clinic.serving():
        users = [(staff, staff.new_cycle()) for staff in hire(clinic, *(f"user{n}" for n in range(USERS)))]
        for staff, _ in users:
            staff.sign_in()
        meanwhile(users, "warming up", lambda: time.sleep(10))
        meanwhile(users, f"import_history, {ROWS:,} full rows", lambda: command(clinic, "import_history", file))
        meanwhile(users, "the same file again", lambda: command(clinic, "import_history", file))


if __name__ == "__main__":
    main()
