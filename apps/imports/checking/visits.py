"""Works out what a visits file would change, some cycles at a time, without writing anything."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils import timezone

from apps.cycles.models import Cycle, Dose, Visit
from apps.imports.checking.comparison import Comparison
from apps.imports.checking.visit_cycles import Recorded, by_cycle
from apps.imports.mapping.visits import DOSE_COLUMNS, MEASURED, OF_THE_CYCLE
from apps.imports.models import Import
from apps.imports.reading.lines import VisitLine, VisitRow
from apps.imports.reading.visits import OF_A_VISIT, doses_in, reject_second_visits, visit_in
from ivf.record import stimulation
from ivf.record.problems import Problem, Severity
from ivf.record.rows import by_name
from ivf.record.stimulation_checks import dose_problems, late_first_dose, visit_problems

CYCLES_AT_ONCE = 500
COLUMN_OF = {unit: name for name, unit in DOSE_COLUMNS.items()}


class Write(NamedTuple):
    model: type[Visit | Dose]
    values: Mapping[str, object]
    record: Visit | Dose | None = None  # the one to change


@dataclass
class VisitChange:
    """One row that stands."""

    line: VisitLine
    cycle: Cycle
    writes: list[Write] = field(default_factory=list)
    changed: dict[str, tuple[str, str]] = field(default_factory=dict)  # by column, before and after
    is_new: bool = False


@dataclass
class StagedVisits:
    lines: list[VisitLine]
    changes: list[VisitChange] = field(default_factory=list)


class VisitComparison(Comparison[StagedVisits, VisitRow]):
    def batches(self) -> Iterator[StagedVisits]:
        lines = by_cycle([line.copy() for line in self._lines])
        yield self._listed(StagedVisits(lines.pop(None, [])))
        keys = [key for key in lines if key is not None]
        for first in range(0, len(keys), CYCLES_AT_ONCE):
            some = keys[first : first + CYCLES_AT_ONCE]
            recorded, staged = Recorded(some), StagedVisits([line for key in some for line in lines[key]])
            for key, cycle in recorded.cycles.items():
                staged.changes += _CycleStage(cycle, recorded).changes(lines[key])
                self._relied_on.add(cycle.patient_id)
            yield self._listed(staged)

    def write_up(self, source: Import) -> None:
        reason = "This belongs to the cycle, and is not kept from a visits file."
        unread = [Problem(name, reason, Severity.UNUSUAL) for name in OF_THE_CYCLE if name in self._sheet.headers_of]
        self._listing.finish(source, warnings=unread)

    def _listed(self, staged: StagedVisits) -> StagedVisits:
        for line in staged.lines:
            self._listing.add_line(line, line.row)
        for change in staged.changes:
            self._listing.counts["imported" if change.is_new else "updated" if change.writes else "unchanged"] += 1
            if not change.is_new:
                for name, (before, after) in change.changed.items():
                    self._listing.add_alteration(change.line, change.line.row, name, before, after)
        return staged


class _CycleStage:
    """A value is written unless a person has entered another. A blank changes nothing."""

    def __init__(self, cycle: Cycle, recorded: Recorded) -> None:
        self._cycle, self._treatment, self._recorded = cycle, cycle.treatment, recorded
        self._visits = {day: visit.event for day, visit in recorded.visits[cycle.pk].items()}
        self._has_a_dose = bool(recorded.doses[cycle.pk])
        self._today = timezone.localdate()

    def changes(self, lines: list[VisitLine]) -> Iterator[VisitChange]:
        reject_second_visits(lines)
        for line in sorted(lines, key=lambda line: line.row["date"]):
            change, given = VisitChange(line, self._cycle), visit_in(line.row)
            if line.problems and line.row.keys().isdisjoint(MEASURED):
                line.problems = [problem._replace(severity=Severity.IMPOSSIBLE) for problem in line.problems]
            if given and not line.is_rejected:
                self._stage_visit(change, given)
            for dose in doses_in(line.row):
                if not line.is_rejected:
                    self._stage_dose(change, dose, is_alone=given is None)
            if not line.is_rejected:
                yield change

    def _stage_visit(self, change: VisitChange, given: stimulation.Visit) -> None:
        line, record = change.line, self._recorded.visits[self._cycle.pk].get(given.date)
        if record is None and (Visit, self._cycle.pk, given.date) in self._recorded.taken_back:
            line.reject("date", "This visit has been taken back or moved in the app, and is not brought back.")
            return
        event = self._merged(change, record) if record else given
        if record and not change.changed:
            return
        others = [visit for day, visit in self._visits.items() if day != event.date]
        line.problems += visit_problems(event, others, self._treatment, self._today)
        if line.is_rejected:
            return
        self._visits[event.date], columns = event, Visit.columns_of(event)
        if record:
            columns = {name: value for name, value in columns.items() if value != getattr(record, name)}
        change.writes.append(Write(Visit, columns, record))
        change.is_new = record is None

    def _merged(self, change: VisitChange, record: Visit) -> stimulation.Visit:
        event, row = record.event, by_name(change.line.row)
        for name in OF_A_VISIT:
            if name not in row or row[name] == (old := getattr(event, name)):
                continue
            if name == "no_blood" and event.has_blood_results:
                continue  # a result shows that some was taken
            was, now = _written(name, old), _written(name, row[name])
            if record.was_entered(name):
                change.line.dispute(name, now, was)
            else:
                event, change.changed[name] = event._replace(**{name: row[name]}), (was, now)
        return event

    def _stage_dose(self, change: VisitChange, dose: stimulation.Dose, *, is_alone: bool) -> None:
        line, name = change.line, COLUMN_OF[dose.unit]
        that_day = [each for each in self._recorded.doses[self._cycle.pk] if each.date == dose.date]
        standing = [each for each in that_day if each.unit == dose.unit]
        total = sum(each.amount for each in standing) if standing else None
        if total == dose.amount:
            return
        was, now = _written(name, total), _written(name, dose.amount)
        is_taken_back = not standing and (Dose, self._cycle.pk, dose.date) in self._recorded.taken_back
        if is_taken_back or any(each.was_entered("amount") for each in standing or that_day):
            line.dispute(name, now, stimulation.say_doses([each.event for each in that_day]))
            return
        found = list(dose_problems(dose, (), self._treatment))
        if impossible := [problem.reason for problem in found if problem.severity is Severity.IMPOSSIBLE]:
            line.problems.append(Problem(name, impossible[0], Severity.IMPOSSIBLE if is_alone else Severity.UNREADABLE))
            return
        if not self._has_a_dose:
            found += late_first_dose(dose.date, self._treatment)
        self._has_a_dose = True
        line.problems += [problem._replace(column=name) for problem in found]
        write = Write(Dose, {"amount": dose.amount}, standing[0]) if standing else Write(Dose, dose._asdict())
        change.writes.append(write)
        change.is_new |= is_alone and not that_day
        change.changed[name] = was, now


def _written(name: str, value: object) -> str:
    return "" if value is None else MEASURED[name].kind.write(value)
