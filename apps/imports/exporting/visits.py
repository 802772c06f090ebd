"""The clinic's visits and doses as a visits file."""

import csv
from collections.abc import Sequence
from typing import TYPE_CHECKING

from apps.clinic import audit
from apps.clinic.models import User
from apps.cycles.history import doses_of, visits_of
from apps.cycles.models import Cycle
from apps.imports.mapping.visits import MEASURED, VISIT_TARGETS
from apps.imports.reading.lines import VisitRow
from apps.imports.reading.visits import OF_A_VISIT
from ivf.record.rows import by_name
from ivf.record.stimulation import IU, Dose, Visit
from ivf.record.values import unmistakable
from ivfclinic.plumbing.cells import escape

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

ONLY_IF_USED = ("leading_only", "no_blood", "next_visit")


def export_visits(file: "SupportsWrite[str]", *, by: User | None) -> None:
    visits, doses = visits_of(), doses_of()
    cycles = Cycle.objects.valid().order_by("pk").values_list("pk", "patient__clinic_id", "clinic_id")
    rows = [
        VisitRow(patient_id=patient_id, cycle_id=cycle_id) | row
        for pk, patient_id, cycle_id in cycles.iterator()
        for row in _rows(visits.get(pk, ()), doses.get(pk, ()))
    ]
    audit.record("visits.exported", by=by, kind=audit.Kind.FILE, after={"rows": len(rows)})
    measured = [name for name in MEASURED if name not in ONLY_IF_USED or any(name in row for row in rows)]
    writer = csv.DictWriter(file, ["patient_id", "cycle_id", "date", *measured], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(name, value) for name, value in row.items()} for row in rows)


def _rows(visits: Sequence[Visit], doses: Sequence[Dose]) -> list[VisitRow]:
    """A dose from a day without a visit has a row of its own. Drugs in one unit are added up."""
    rows = {day: VisitRow(date=day) for day in sorted({visit.date for visit in visits} | {dose.date for dose in doses})}
    for visit in visits:
        for name in OF_A_VISIT:
            if (value := getattr(visit, name)) is not None and value is not False:
                by_name(rows[visit.date])[name] = value
    for dose in doses:
        row = rows[dose.date]
        if dose.unit == IU:
            row["dose_iu"] = row.get("dose_iu", 0) + dose.amount
        else:
            row["dose_ug"] = row.get("dose_ug", 0) + dose.amount
    return list(rows.values())


def _cell(name: str, value: object) -> str:
    text = VISIT_TARGETS[name].kind.write(value)
    return unmistakable(text) if name in MEASURED else escape(text)
