from collections.abc import Mapping
from datetime import date
from itertools import count
from typing import Any

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.models import CYCLE_COLUMNS, EXTRAS, Cycle, age_on
from apps.cycles.results import on_the_forms_of, set_results
from apps.patients.actions import require_in_use
from ivf.errors import Refused
from ivf.record.catalogue import FIELDS, ID_LENGTH, RESULTS
from ivf.record.checks import problems_of_a_change, require_possible
from ivf.record.own import is_own, own_values
from ivf.record.problems import refuse_impossible
from ivf.record.rows import known
from ivf.record.sections import Outcome
from ivf.record.stage import is_history
from ivf.record.treatment import from_row
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def save_cycle(cycle: Cycle, values: Mapping[str, Any], *, version: int = 1, by: User | None) -> Cycle:
    """Start or change a cycle. Results among `values` are `Typed`, or `None` to take one back.

    `results_date` is the day on which the new ones were taken.
    """
    on = values.get("results_date")
    values = {name: value for name, value in values.items() if name != "results_date"}
    shown = on_the_forms_of(cycle) if RESULTS.keys() & values.keys() else {}
    plain = [name for name in values if not (name in RESULTS or name in EXTRAS or is_own(name))]
    columns = _checked(cycle, {name: values[name] for name in plain})
    columns["extras"] = _filled(cycle.extras | {name: values[name] for name in values if name in EXTRAS})
    columns["own"] = _filled(cycle.own | own_values(values))
    if cycle.pk:
        cycle = records.change(cycle, columns, version=version, by=by)
    else:
        require_in_use(cycle.patient)
        cycle = records.create(Cycle(patient=cycle.patient, **columns), by=by)
    set_results(cycle, {name: values[name] for name in values if name in RESULTS}, shown, on, by)
    return cycle


def age_at_start(start: date, born: date, field: str) -> float:
    age = age_on(start, born)
    try:
        return float(FIELDS["age"].kind.read(str(age)))
    except Refused:
        raise Refused(f"She would be {age:g} at the start of a cycle. Check the year.", field) from None


def _filled(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "")}


def _checked(cycle: Cycle, columns: dict[str, Any]) -> dict[str, Any]:
    if start := columns.get("start_date"):
        try:
            FIELDS["start_date"].kind.read(str(start))
        except Refused as refusal:
            raise Refused(str(refusal), "start_date") from None
        if cycle.is_history and not is_history(start, Outcome(), date.today()):
            columns["is_history"] = False
        if born := cycle.patient.date_of_birth:
            columns["age"] = age_at_start(start, born, "start_date")
    others = Cycle.objects.valid().exclude(pk=cycle.pk)
    if not columns.get("clinic_id", cycle.clinic_id):
        ids = (f"{cycle.patient.clinic_id[: ID_LENGTH - 10]}-{number}" for number in count(1))
        columns["clinic_id"] = cycle.clinic_id or next(i for i in ids if not others.filter(clinic_id=i).exists())
    elif "clinic_id" in columns and others.filter(clinic_id=columns["clinic_id"]).exists():
        raise Refused("Another cycle has this ID.", "clinic_id")
    changes = {name: value for name, value in columns.items() if name in CYCLE_COLUMNS}
    after = from_row(known({**cycle.columns, **changes, "start_date": start or cycle.start}))
    require_possible(after)
    refuse_impossible(problems_of_a_change(cycle.treatment if cycle.pk else None, after))
    return columns
