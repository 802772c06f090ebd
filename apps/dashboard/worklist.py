"""The work of all open cycles, under Today's headings."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.cycles.history import Patients
from apps.dashboard.next_steps import Morning, next_steps, of_a_distant_cycle
from apps.dashboard.open_cycles import Entry, entries, read
from apps.dashboard.tasks import Heading, Task
from apps.dashboard.week import Day, Prospect, prospect, week_ahead
from apps.learning.staleness import revisions_around
from apps.stimulation.answers import yield_models
from ivf.record.stage import Position

FEW_CYCLES = 60  # worked out afresh for each page


class Line(NamedTuple):
    entry: Entry
    task: Task
    position: Position | None
    is_late: bool
    has_danger: bool  # she is among the alerts, in red


class Worklist(NamedTuple):
    lines: dict[Heading, list[Line]]
    week: list[Day]


class Work(NamedTuple):
    """Of one cycle."""

    steps: list[Task]
    position: Position | None = None
    prospect: Prospect = Prospect()


# By cycle, day and the revision of her records. It is in this process's memory alone, since it is about patients.
_kept: dict[tuple[Entry, date, int], Work] = {}


def worklist(today: date, patients: Patients = None) -> Worklist:
    listed = entries(today, patients)
    current = [entry for entry in listed if entry.is_current]
    found = _work_out(current, today) if len(current) <= FEW_CYCLES else _work_out_what_changed(current, today)

    lines = defaultdict(list)
    for entry in listed:
        work = found.get(entry) or Work(of_a_distant_cycle(entry, today))
        has_danger = any(step.is_danger for step in work.steps)
        for step in work.steps:
            is_late = step.heading is not Heading.WAITING and (step.due or today) < today
            lines[step.heading].append(Line(entry, step, work.position, is_late, has_danger))
    for each in lines.values():
        # What is due today comes before what is late, which would otherwise crowd it out.
        each.sort(key=lambda line: (abs((line.task.due or today) - today), not line.task.due, line.task.rank))
    return Worklist(lines, week_ahead([(entry, found[entry].prospect) for entry in current if entry in found], today))


def _work_out(current: Sequence[Entry], today: date) -> dict[Entry, Work]:
    if not current:
        return {}
    policy = Policy.current()
    cycles = read(current, policy, today)
    morning = Morning(today, policy.thresholds, timezone.get_current_timezone(), yield_models())
    return {
        entry: Work(next_steps(entry, cycle, morning), cycle.position, prospect(cycle, morning))
        for entry in current
        if (cycle := cycles.get(entry.pk))
    }


def _work_out_what_changed(current: Sequence[Entry], today: date) -> dict[Entry, Work]:
    global _kept
    revisions, kept = revisions_around({entry.patient_pk for entry in current}), _kept
    keys = {entry: (entry, today, revisions[entry.patient_pk]) for entry in current}
    found = {entry: kept[key] for entry, key in keys.items() if key in kept}
    found |= _work_out([entry for entry in current if entry not in found], today)
    _kept = {keys[entry]: work for entry, work in found.items()}
    return found
