"""The work of all open cycles, under Today's headings."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.cycles.history import Patients
from apps.dashboard.keeping import kept_for_the_day
from apps.dashboard.next_steps import Morning, next_steps, of_a_distant_cycle
from apps.dashboard.open_cycles import Entry, entries, read
from apps.dashboard.tasks import Heading, Task
from apps.dashboard.week import Day, Prospect, prospect, week_ahead
from apps.stimulation.predicting import yield_models
from ivf.record.stage import Position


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

    entry: Entry
    lines: list[Line]
    prospect: Prospect = Prospect()

    @property
    def patient_pk(self) -> int:
        return self.entry.patient_pk


def worklist(today: date, patients: Patients = None) -> Worklist:
    work = sorted(_everyones(today) if patients is None else _work_out(today, patients), key=lambda each: each.entry.pk)
    lines = defaultdict(list)
    for each in work:
        for line in each.lines:
            lines[line.task.heading].append(line)
    for listed in lines.values():
        # What is due today comes before what is late, which would otherwise crowd it out.
        listed.sort(key=lambda line: (abs((line.task.due or today) - today), not line.task.due, line.task.rank))
    return Worklist(lines, week_ahead([(each.entry, each.prospect) for each in work], today))


def _work_out(today: date, patients: Patients) -> Iterator[Work]:
    if not (listed := entries(today, patients)):
        return
    policy = Policy.current()
    cycles = read([entry for entry in listed if entry.is_current], policy, today)
    morning = Morning(today, policy.thresholds, timezone.get_current_timezone(), yield_models() if cycles else None)
    for entry in listed:
        if cycle := cycles.get(entry.pk):
            lines = _lines(entry, next_steps(entry, cycle, morning), cycle.position, today)
            yield Work(entry, lines, prospect(cycle, morning))
        else:
            yield Work(entry, _lines(entry, of_a_distant_cycle(entry, today), None, today))


_everyones = kept_for_the_day(_work_out)


def _lines(entry: Entry, steps: list[Task], position: Position | None, today: date) -> list[Line]:
    has_danger = any(step.is_danger for step in steps)
    return [
        Line(entry, step, position, step.heading is not Heading.WAITING and (step.due or today) < today, has_danger)
        for step in steps
    ]
