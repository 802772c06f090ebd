"""The cycle of each row of a visits file, and what the records hold of those cycles."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from apps.clinic.sources import Source
from apps.cycles.models import Cycle, Dose, Visit
from apps.imports.models import HIDDEN, UNDONE
from apps.imports.reading.lines import VisitLine, in_batches
from apps.patients import erased
from ivf.record.rows import by_name
from ivf.record.stimulation_checks import LONGEST_MONITORING
from ivf.record.values import id_key


class KnownCycle(NamedTuple):
    pk: int
    cycle_id: str
    patient_id: str
    patient_key: str
    start: date | None
    retrieval: date | None

    def may_have(self, day: date) -> bool:
        return self.start is not None and self.start <= day <= (self.retrieval or self.start + LONGEST_MONITORING)


def by_cycle(lines: Sequence[VisitLine]) -> dict[int | None, list[VisitLine]]:
    """By the cycle's primary key. Those under `None` are rejected: a visits file makes no patient and no cycle."""
    found: dict[int | None, list[VisitLine]] = defaultdict(list)
    digests = set(erased.patients())
    for batch in in_batches(lines):
        rows = [line.row for line in batch]
        with_id = {each.cycle_id: each for each in _cycles(clinic_id__in={row.get("cycle_id", "") for row in rows})}
        hers = defaultdict(list)
        keys = {id_key(row["patient_id"]) for row in rows if "patient_id" in row and "cycle_id" not in row}
        for each in _cycles(patient__id_key__in=keys):
            hers[each.patient_key].append(each)
        for line in batch:
            is_known = line.row.get("cycle_id") in with_id or id_key(line.row.get("patient_id", "")) in hers
            if digests and not is_known:
                _reject_erased(line, digests)
            cycle = None if line.is_rejected else _cycle_of(line, with_id, hers)
            if cycle:
                line.row["cycle_id"], line.row["patient_id"] = cycle.cycle_id, cycle.patient_id
            found[cycle.pk if cycle else None].append(line)
    return found


def _cycles(**wanted: Any) -> list[KnownCycle]:
    columns = "pk", "clinic_id", "patient__clinic_id", "patient__id_key", "start_date", "retrieval_date"
    return list(map(KnownCycle._make, Cycle.objects.valid().filter(**wanted).values_list(*columns)))


def _reject_erased(line: VisitLine, digests: set[str]) -> None:
    for column in ("patient_id", "cycle_id"):
        if column in line.row and erased.digests(column, by_name(line.row)[column]) & digests:
            line.reject_as_erased(column)


def _cycle_of(line: VisitLine, with_id: dict[str, KnownCycle], hers: dict[str, list[KnownCycle]]) -> KnownCycle | None:
    key = id_key(line.row.get("patient_id", ""))
    if "cycle_id" not in line.row:
        fitting = [each for each in hers.get(key, ()) if each.may_have(line.row["date"])]
        if len(fitting) == 1:
            return fitting[0]
        line.reject("patient_id", f"She has {'several cycles' if fitting else 'no cycle'} under way on that day.")
    elif not (cycle := with_id.get(line.row["cycle_id"])):
        line.reject("cycle_id", "There is no cycle with this ID. Start it, or import its history, first.")
    elif key not in ("", cycle.patient_key):
        line.reject("patient_id", "This cycle ID belongs to another patient.")
    else:
        return cycle
    return None


class Recorded:
    """Some cycles' visits and doses."""

    def __init__(self, keys: Sequence[int]) -> None:
        self.cycles = Cycle.objects.in_bulk(keys)
        self.visits: dict[int, dict[date, Visit]] = defaultdict(dict)
        self.doses: dict[int, list[Dose]] = defaultdict(list)
        self.taken_back: set[tuple[type, int, date]] = set()  # the days from which a person took a file's record
        for visit in Visit.objects.filter(cycle__in=keys).exclude(entered_in_error__in=[UNDONE, HIDDEN]):
            self._note_taken_back(visit)
            if not visit.entered_in_error:
                self.visits[visit.cycle_id][visit.date] = visit
        for dose in Dose.objects.filter(cycle__in=keys).exclude(entered_in_error__in=[UNDONE, HIDDEN]):
            self._note_taken_back(dose)
            if not dose.entered_in_error:
                self.doses[dose.cycle_id].append(dose)

    def _note_taken_back(self, entry: Visit | Dose) -> None:
        if entry.source == Source.FILE:
            days = [date.fromisoformat(day) for day in entry.moved_from or ()]
            if entry.entered_in_error:
                days.append(entry.date)
            self.taken_back.update((type(entry), entry.cycle_id, day) for day in days)
