"""An item in words."""

from datetime import date
from typing import NamedTuple

from apps.clinic.models import Policy
from apps.imports.mapping.visits import MEASURED
from apps.inbox.actions import ANSWERS
from apps.inbox.filing.measurements import values_of
from apps.inbox.filing.places import ThatVisit
from apps.inbox.models import PARTS_OF_A_SHEET, Hold, Item, Kind, Status
from apps.inbox.reading.analytes import ANALYTES
from apps.inbox.reading.statements import Cine, Dish, Disputed, Finality, LabResult, Scan, SheetRow, Statement
from ivf.record.dates import said

STAGES = {Finality.PRELIMINARY: "preliminary", Finality.CORRECTED: "corrected", Finality.WITHDRAWN: "withdrawn"}


class Line(NamedTuple):
    item: Item
    what: str
    detail: str

    @property
    def answers(self) -> dict[str, str]:
        return ANSWERS.get(Hold(self.item.hold), {})

    @property
    def may_be_anothers(self) -> bool:
        return self.item.hold in (Hold.UNKNOWN_PATIENT, Hold.IDENTITY) and self.item.kind not in PARTS_OF_A_SHEET

    @property
    def is_hers(self) -> bool:
        return bool(self.item.patient_id) and self.item.hold != Hold.IDENTITY

    @property
    def title(self) -> str:
        patient = self.item.patient if self.is_hers else None
        who = (patient.name or patient.clinic_id) if patient else self.item.name
        return ", ".join(filter(None, (who, self.what.strip())))

    @property
    def can_come_back(self) -> bool:
        return self.item.status == Status.DISMISSED and not self.item.is_superseded


def line_of(item: Item, policy: Policy) -> Line:
    match item.kind:
        case Kind.RESULT:
            result = item.says(LabResult)
            analyte = ANALYTES.get(item.code.analyte) if item.code else None
            test = analyte.label if analyte else result.label or result.code
            return Line(item, f"{test} {result.value} {result.unit if result.value else ''}", _when(result))
        case Kind.SCAN:
            scan = item.says(Scan)
            parts = [ThatVisit.say(name, value) for name, value in values_of(scan).items()]
            return Line(item, f"Scan: {'; '.join(parts)}", _when(scan))
        case Kind.CINE:
            return Line(item, "Ultrasound cine", _when(item.says(Cine)))
        case Kind.DISPUTED:
            value = item.says(Disputed)
            field = (MEASURED if value.day else policy.catalogue).get(value.field)
            what = f"{field.label} {value.value} {getattr(field.kind, 'unit', '')}" if field else value.value
            return Line(item, what, _where(value.cycle_id, value.day))
        case Kind.DISH:
            dish = item.says(Dish)
            embryos = [
                " ".join(filter(None, (f"{number}: {each.grade}", each.pgt, each.storage))).replace("_", " ")
                for number, each in enumerate(dish.embryos, 1)
            ]
            if dish.transferred:
                embryos.append(f"transferred: {' and '.join(map(str, dish.transferred))}")
            return Line(item, f"Embryos {'; '.join(embryos)}", _where(dish.cycle_id, None))
        case Kind.ROW:
            row = item.says(SheetRow)
            what = "Part of a row that was not filed" if row.is_partial else "A row that was left out"
            return Line(item, what, _where(row.cycle_id, row.day))
    return Line(item, item.file_name or item.get_kind_display(), "")


def _where(cycle_id: str, visit: date | None) -> str:
    cycle = f", cycle {cycle_id}" if cycle_id else ""
    return f"in a sheet{cycle}, visit of {said(visit)}" if visit else f"in a sheet{cycle}"


def _when(statement: Statement) -> str:
    taken = f"taken {said(statement.day)}" if statement.day else "undated"
    return ", ".join(filter(None, (taken, STAGES.get(statement.stage))))
