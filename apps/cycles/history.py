"""Cycles and measurements as rows of the history file."""

import datetime
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import date
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.cycles.models import CYCLE_COLUMNS, Cycle, Dose, Measurement, Visit, age_on
from ivf.record import stimulation
from ivf.record.alerts import OLD_RESULT
from ivf.record.baseline import Span, is_of_a_stimulation, next_cycles, spans_of, would_have
from ivf.record.catalogue import RESULTS
from ivf.record.dates import earliest_day
from ivf.record.outcomes import NO_PREGNANCY
from ivf.record.own import keyed
from ivf.record.problems import Problem, Severity
from ivf.record.rows import Row, by_name, known_columns
from ivf.record.sections import Course
from ivf.record.stimulation_checks import dates_within
from ivf.record.treatment import Treatment, from_row
from ivf.record.values import Reading
from ivf.record.worked_out import worked_out
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

# The primary keys of the patients wanted, or `None` for the whole clinic.
Patients = Collection[int] | None

# A patient's dated cycles, by her primary key.
Spans = Callable[[int], list[Span]]

FOLLOWED = Course(is_followed=True)
LOOKUPS = {
    "cycle_pk": "pk",
    "patient_pk": "patient_id",
    "patient_id": "patient__clinic_id",
    "cycle_id": "clinic_id",
    "start_date": "start_date",
    "source_cycle_id": "source_cycle__clinic_id",
    "twins_unsafe": "patient__twins_unsafe",
    **{name: name for name in CYCLE_COLUMNS},
}


class Finding(NamedTuple):
    """The columns of a `Measurement`, which is slow to build by the hundred thousand."""

    pk: int
    patient_id: int
    cycle_id: int | None
    name: str
    comparator: str
    value: float
    unit: str
    date: date | None
    entered_on: datetime.date | None

    @property
    def reading(self) -> Reading:
        return _reading(self.name, self.value, self.unit, self.comparator)


@lru_cache(maxsize=4096)
def _reading(name: str, value: float, unit: str, comparator: str) -> Reading:
    """A large history has few distinct results, so they are shared."""
    return RESULTS[name].converted(Reading(value, comparator), unit)


class Cycles(NamedTuple):
    rows: dict[int, Row]
    results: dict[tuple[int, str], Finding]  # by cycle and name, those that the rows hold
    spans: Spans


def belonging_to(patients: Keys, path: str = "patient") -> Q:
    return Q() if patients is None else Q(**{f"{path}__in": patients})


def cycle_rows(patients: Patients = None) -> dict[int, Row]:
    """Each cycle's row by its primary key, in the order that they were recorded."""
    return read_cycles(patients).rows


def read_cycles(patients: Patients, drafts: Sequence[Row] = ()) -> Cycles:
    """`drafts` are cycles that are not saved, to see which results they would have."""
    rows, doses = _columns(patients) | {row["cycle_pk"]: row for row in drafts}, doses_of(patients)
    visits = visits_of(patients)
    for pk in rows.keys() & {*doses, *visits}:
        _work_out(rows[pk], doses.get(pk, ()), visits.get(pk, ()))

    by_patient = defaultdict(list)
    for row in rows.values():
        by_patient[row["patient_pk"]].append(row)

    @cache
    def spans(patient: int) -> list[Span]:
        return spans_of(map(from_row, by_patient[patient]))

    results = _place_results(rows, patients, spans)
    for (pk, name), result in results.items():
        row = rows[pk]
        by_name(row)[name] = result.reading
        if result.date:
            row.setdefault("taken", {})[name] = result.date
        elif result.entered_on and not result.cycle_id:
            row.setdefault("taken", {})[name] = result.entered_on
            row["undated"] = (*row.get("undated", ()), name)
        if "worked_out" in row:
            row["worked_out"] = tuple(other for other in row["worked_out"] if other != name)
    return Cycles(rows, results, spans)


@statements.shared
@statements.rows
def _cycles(patients: Keys) -> QuerySet[Cycle, Any]:
    others = "patient__date_of_birth", "start_year", "is_history", "no_transfer", "extras", "own"
    return Cycle.objects.valid().filter(belonging_to(patients)).order_by("pk").values_list(*others, *LOOKUPS.values())


@statements.shared
@statements.rows
def _events(patients: Keys, model: type[Visit | Dose]) -> QuerySet[Any, Any]:
    events = model.objects.valid().filter(belonging_to(patients, "cycle__patient"))
    return events.order_by("date", "pk").values_list("cycle_id", *model.EVENT_COLUMNS)


@statements.shared
@statements.rows
def _results(patients: Keys) -> QuerySet[Measurement, Any]:
    return Measurement.objects.valid().filter(belonging_to(patients)).order_by("pk").values_list(*Finding._fields)


def _columns(patients: Patients) -> dict[int, Row]:
    rows = {}
    for born, year, is_history, no_transfer, extras, own, *values in _cycles(patients):
        row = known_columns(LOOKUPS, values)
        if extras != "{}":
            row.update(json.loads(extras))
        if own != "{}":
            by_name(row).update(keyed(json.loads(own)))
        if born and isinstance(start := row.get("start_date"), date):
            row["age"] = age_on(start, born)
        if year:
            row.setdefault("start_date", year)
        if not is_history:
            row["course"] = FOLLOWED
        if no_transfer:
            row["embryos_transferred"] = 0
        if no_transfer == Cycle.NoTransfer.NO_EMBRYO:
            row.update(NO_PREGNANCY)
        rows[row["cycle_pk"]] = row
    return rows


def visits_of(patients: Patients = None) -> dict[int, list[stimulation.Visit]]:
    """By cycle, the earliest first."""
    found = defaultdict(list)
    for cycle, left, right, comparators, *others in _events(patients, Visit):
        parsed = (json.loads(text) if text else None for text in (left, right, comparators))
        found[cycle].append(Visit.event_of(*parsed, *others))
    return dict(found)


def doses_of(patients: Patients = None) -> dict[int, list[stimulation.Dose]]:
    """By cycle, the earliest first."""
    found = defaultdict(list)
    for cycle, *columns in _events(patients, Dose):
        found[cycle].append(stimulation.Dose(*columns))
    return dict(found)


def _work_out(row: Row, doses: Sequence[stimulation.Dose], visits: Sequence[stimulation.Visit]) -> None:
    """What a form or a file gave stands. `worked_out` names the rest."""
    row["doses"], row["visits"] = tuple(doses), tuple(visits)
    figures = worked_out(doses, visits, row.get("trigger_date"), row.get("start_date"))
    given = set(row)
    if given & set(stimulation.STARTING_DOSES.values()):
        given.update(stimulation.STARTING_DOSES.values())
    if new := {name: value for name, value in figures.items() if name not in given}:
        by_name(row).update(new)
        row["worked_out"] = tuple(new)


def _place_results(rows: dict[int, Row], patients: Patients, spans: Spans) -> dict[tuple[int, str], Finding]:
    """The result that stands for each cycle and name. One taken between cycles goes to the next to start."""
    dated: dict[tuple[int, str], Finding] = {}
    standing: dict[tuple[int, str], Finding] = {}
    unstarted, today = _awaiting_their_start(rows), timezone.localdate()
    for result in map(Finding._make, _results(patients)):
        if result.cycle_id and result.cycle_id not in rows:
            continue
        if result.cycle_id and result.date is None:  # as all of a file's are
            standing[result.cycle_id, result.name] = result
            continue
        day, hers = placed_on(result), spans(result.patient_id)
        if is_of_a_stimulation(result.name, day, hers):
            continue
        if result.cycle_id:
            cycles = [result.cycle_id]
        else:
            to_start = [cycle for cycle in unstarted[result.patient_id] if would_have(cycle, day, hers, today)]
            cycles = [*next_cycles(day, hers), *to_start]
        for cycle in cycles:
            key = cycle, result.name
            if result.date is None:
                standing[key] = result
            elif key not in dated or result.date >= (dated[key].date or date.min):
                dated[key] = result

    for key, result in dated.items():
        if key not in standing or _displaces(result, standing[key], rows[key[0]]):
            standing[key] = result
    return standing


def _awaiting_their_start(rows: dict[int, Row]) -> defaultdict[int, list[int]]:
    """By patient."""
    found = defaultdict(list)
    for pk, row in rows.items():
        if "start_date" not in row and "course" in row and from_row(row).awaits_its_start:
            found[row["patient_pk"]].append(pk)
    return found


def placed_on(result: Finding | Measurement) -> date:
    """The last day on which it can have been taken, or the earliest of all where only its cycle places it."""
    return result.date or (None if result.cycle_id else result.entered_on) or date.min


def _displaces(dated: Finding, undated: Finding, row: Row) -> bool:
    """Nobody knows which was taken later, so the one entered later stands, unless it is another test from long ago."""
    is_old = dated.date and "start_date" in row and earliest_day(row["start_date"]) - dated.date > OLD_RESULT
    return dated.pk > undated.pk and (not is_old or dated.reading == undated.reading)


def dating_problems(cycle: int, dated: Treatment) -> list[Problem]:
    """Of the cycle's visits and doses, if its dates were those of `dated`."""
    visits, doses = (
        model.objects.valid().filter(cycle=cycle).values_list("date", flat=True) for model in (Visit, Dose)
    )
    found = dates_within(dated, visits=visits, doses=doses)
    return [problem._replace(column=None) for problem in found if problem.severity is Severity.IMPOSSIBLE]
