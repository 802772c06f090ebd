"""Kills the listeners amid messages, reports and cines, and then the whole server amid those cines and amid sheets.

`./run benchmark feeds_killed [MESSAGES [FILES]]`.
"""

import sys

from apps.cycles.models import Cycle
from apps.inbox.models import Item
from apps.tvus.models import Recording
from benchmarks.measuring import new_clinic, show
from tests.inbox.killing import kill_midway
from tests.servers import wait_for

MESSAGES, FILES = (*map(int, sys.argv[1:]), *(1000, 20)[len(sys.argv) - 1 :])
ROWS, CINES = 200, 4


def main():
    clinic = new_clinic()
    counts = kill_midway(clinic, MESSAGES, FILES, CINES)
    show(f"Results, visits and cines after {MESSAGES:,} messages, {FILES} reports and {CINES} cines", counts)
    assert counts == (MESSAGES, FILES, CINES)

    for number in range(FILES):
        rows = "".join(f"S{number}-{row},S{number}-{row},34,Simulated {row}\n" for row in range(ROWS))
        (clinic.folder / "inbox" / f"{number}.csv").write_text(f"patient_id,cycle_id,age,patient_name\n{rows}")
    done = Item.objects.filter(door="folder").exclude(status="new")
    moments = (
        Item.objects.filter(kind="cine", attempts__gt=0).exists,
        lambda: done.count() >= FILES // 2,
        lambda: done.count() == FILES and not Item.objects.filter(status="new").exists(),
    )
    for moment in moments:
        with clinic.serving():  # which ends by killing every process
            wait_for(moment, seconds=1800)
    show(f"Recordings after {CINES} cines", recordings := Recording.objects.count())
    assert recordings == CINES
    named = Cycle.objects.valid().filter(clinic_id__startswith="S").exclude(patient__name="").count()
    show(f"Cycles with a named patient after {FILES} sheets of {ROWS} rows", named)
    assert named == FILES * ROWS


if __name__ == "__main__":
    main()
