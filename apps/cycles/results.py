"""Her one list of results, which the forms of her cycles edit too."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.history import read_cycles
from apps.cycles.models import Cycle, Measurement
from apps.patients.actions import require_in_use
from apps.patients.models import Patient
from ivf.errors import Refused
from ivf.record.baseline import PUT_OFF, date_problems, is_of_a_stimulation
from ivf.record.catalogue import FIELDS, PATIENT_RESULTS
from ivf.record.dates import earliest_day
from ivf.record.problems import refuse_impossible
from ivf.record.treatment import from_row
from ivf.record.values import Reading
from ivfclinic.plumbing.turns import clinical_write

# A result as it was typed: the reading, and its unit.
Typed = tuple[Reading, str]


@clinical_write()
def record_results(
    patient: Patient, results: Mapping[str, Typed], *, on: date | None, by: User | None
) -> list[Measurement]:
    """`on` is the day that they were taken, if it is known."""
    if not results:
        raise Refused("Enter at least one result.")
    _require_possible(on, patient)
    require_in_use(patient)
    return [_add(patient, name, typed, by, date=on) for name, typed in results.items()]


@clinical_write()
def correct_result(result: Measurement, typed: Typed, *, on: date | None, version: int, by: User | None) -> Measurement:
    _require_possible(on, result.patient)
    entered_on = result.entered_on or (None if result.cycle_id else result.date)
    return records.change(result, {**_columns(typed), "date": on, "entered_on": entered_on}, version=version, by=by)


def on_the_forms_of(cycle: Cycle) -> dict[str, Measurement]:
    """By name, the results that advice uses, if they were entered for this cycle or taken shortly before it."""
    if not cycle.pk:
        return {}
    standing = [each.pk for (pk, _), each in read_cycles([cycle.patient_id]).results.items() if pk == cycle.pk]
    since = earliest_day(cycle.start) - PUT_OFF if cycle.start else date.min
    return {
        result.name: result
        for result in Measurement.objects.filter(pk__in=standing).order_by("pk")
        if result.cycle_id or (result.date or result.entered_on or since) >= since
    }


def set_results(
    cycle: Cycle, values: Mapping[str, Typed | None], shown: Mapping[str, Measurement], on: date | None, by: User | None
) -> None:
    """What a cycle's form does with its boxes. `shown` are the results that it opened with.

    A changed value corrects the one shown, unless it comes with another date, which makes it a new test.
    A date with no changed value is that of the results that had none.
    """
    _require_possible(on, cycle.patient, "results_date")
    # A cycle with no start yet keeps its own, since it may be treated without ever being given one.
    keeper = cycle if on and _awaits_its_start(cycle) else None
    dated, unchanged = [], []
    for name, typed in values.items():
        old, day = shown.get(name), on if name in PATIENT_RESULTS else None
        if typed is None:
            if old:
                records.withdraw(old, "Cleared on the cycle's form", version=old.version, by=by)
        elif old and typed == (Reading(old.value, old.comparator), old.unit):
            unchanged.append(old)
        elif old and day in (None, old.date):
            records.change(old, _columns(typed), version=old.version, by=by)
        elif day:
            dated.append(_add(cycle.patient, name, typed, by, date=day, cycle=keeper))
        else:
            _add(cycle.patient, name, typed, by, cycle=cycle)
    if on and len(unchanged) == sum(typed is not None for typed in values.values()):
        undated = [old for old in unchanged if old.date is None and old.name in PATIENT_RESULTS]
        dated = [records.change(old, {"date": on}, version=old.version, by=by) for old in undated]
    if dated and on and not keeper:
        _require_before(cycle, dated, on)


def _awaits_its_start(cycle: Cycle) -> bool:
    return not cycle.start_date and from_row(read_cycles([cycle.patient_id]).rows[cycle.pk]).awaits_its_start


def _require_before(cycle: Cycle, results: list[Measurement], on: date) -> None:
    spans = read_cycles([cycle.patient_id]).spans(cycle.patient_id)
    if not any(span.cycle == cycle.pk and on <= span.baseline_until for span in spans):
        raise Refused("This is not known to be before the treatment. Add them to her results instead.", "results_date")
    for result in results:
        if is_of_a_stimulation(result.name, on, spans):
            label = FIELDS[result.name].label
            raise Refused(f"She was being stimulated on that day, so this {label} is no baseline.", "results_date")


def _require_possible(on: date | None, patient: Patient, field: str = "date") -> None:
    if on:
        found = date_problems(on, patient.date_of_birth, timezone.localdate())
        refuse_impossible(problem._replace(column=field) for problem in found)


def _add(patient: Patient, name: str, typed: Typed, by: User | None, **place: Any) -> Measurement:
    result = Measurement(patient=patient, name=name, entered_on=timezone.localdate(), **place, **_columns(typed))
    return records.create(result, by=by)


def _columns(typed: Typed) -> dict[str, Any]:
    reading, unit = typed
    return {"value": reading.value, "comparator": reading.comparator, "unit": unit}
