"""What the inbox adds to an import: it checks whose each row is, and notes what a person or the dish needs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from apps.clinic.models import Policy
from apps.cycles.models import Cycle
from apps.embryos.models import Transfer
from apps.imports.checking.staging import Change, Stage
from apps.imports.checking.visits import StagedVisits
from apps.imports.mapping.targets import BORN
from apps.imports.mapping.visits import MEASURED
from apps.imports.reading.lines import AnyLine, Beside, Dispute, Line, VisitLine, in_batches
from apps.imports.reading.spelling import spelled
from apps.inbox.filing.matching import disagrees
from apps.inbox.models import Kind
from apps.inbox.reading.statements import Dish, Disputed, SheetRow, Who
from apps.inbox.sheets import dishes
from apps.patients.identity import contradicts, has_her_name_and_birth_date, same_id
from apps.patients.models import Patient
from ivf.errors import Refused
from ivf.record import rows
from ivf.record.catalogue import OUTCOME_FIELDS, TRANSFER_FIELDS
from ivf.record.earlier import LONGEST_PREGNANCY
from ivf.record.problems import Severity
from ivf.record.values import id_key

WHOSE = ("patient_name", BORN)


class Part(NamedTuple):
    kind: Kind
    who: Who
    content: SheetRow | Disputed | Dish


def scope(cycle_id: str, who: Who, day: date | None) -> tuple[str, str]:
    """What a row is about: a cycle, or one of its visits, which may be known only by its patient."""
    return cycle_id or f"of {id_key(''.join(who.ids))}", str(day or "")


class Following:
    def __init__(self) -> None:
        self.parts: dict[int, list[Part]] = {}  # by row
        self.scopes: set[tuple[str, str]] = set()
        self.introduced: dict[str, Who] = {}  # by ID, those whose record lacks a name or a birth date that is given
        self._lacking: set[str] = set()
        self._in_doubt: set[int] = set()
        self._transfers: dict[int, dict[str, str]] = {}
        self._best_cleavage_grade = Policy.current().best_cleavage_grade

    def check_names(self, lines: Sequence[AnyLine]) -> None:
        first: dict[str, Who] = {}
        newcomers: dict[date, list[Patient]] = defaultdict(list)  # by date of birth
        for batch in in_batches([line for line in lines if line.beside and "patient_id" in line.row]):
            keys = {id_key(line.row["patient_id"]) for line in batch}
            known = {patient.id_key: patient for patient in Patient.objects.valid().filter(id_key__in=keys)}
            for line in batch:
                who = who_of(line)
                self._check(line, who, known.get(id_key(who.ids[0])), first.setdefault(who.ids[0], who))
            _reject_doubles([line for line in batch if id_key(line.row["patient_id"]) not in known], newcomers)

    def hold_back_transfers(self, lines: Sequence[Line]) -> None:
        numbered = [line for line in lines if line.beside and line.beside.is_given("transferred_numbers")]
        for batch in in_batches(numbered):
            self._hold_back_transfers(batch)

    def note(self, staged: Stage | StagedVisits) -> None:
        if isinstance(staged, Stage):
            self._note_cycles(staged)
        else:
            self._note_visits(staged)

    def _note_cycles(self, staged: Stage) -> None:
        changes = {change.line.number: change for change in staged.changes}
        for line in staged.lines:
            if "cycle_id" not in line.row:  # she was erased
                continue
            self.scopes.add(scope(line.row["cycle_id"], Who(), None))
            self.parts.pop(line.number, None)
            change = changes.get(line.number)
            if parts := list(self._of_a_change(change)) if change else [self._of_a_rejection(line)]:
                self.parts[line.number] = parts
            if change and change.row["patient_id"] in self._lacking:
                self.introduced.setdefault(change.row["patient_id"], who_of(line))

    def _note_visits(self, staged: StagedVisits) -> None:
        cycles = {change.line.number: change.cycle for change in staged.changes}
        for line in staged.lines:
            if line.row.keys().isdisjoint({"cycle_id", "patient_id"}):  # she was erased, or it is nobody's
                continue
            cycle, day = cycles.get(line.number), line.row.get("date")
            self.scopes.update(scope(cycle_id, who_of(line), day) for cycle_id in ("", line.row.get("cycle_id", "")))
            self.parts.pop(line.number, None)
            if cycle is None:
                self.parts[line.number] = [self._of_a_rejection(line, day)]
                continue
            self.scopes.add(scope(cycle.clinic_id, Who(), day))
            if parts := list(_of_a_visit(line, cycle)):
                self.parts[line.number] = parts

    def _check(self, line: AnyLine, who: Who, patient: Patient | None, first: Who) -> None:
        if unread := [problem for problem in (line.beside or Beside()).unread if problem.column in WHOSE]:
            line.reject("patient_id", f"Her name or date of birth cannot be checked. {unread[0].reason}")
        elif patient and disagrees(who, patient):
            self._in_doubt.add(line.number)
            line.reject("patient_id", "The name or the date of birth is not that of the patient with this ID.")
        elif patient and (patient.name or not who.name) and (patient.date_of_birth or not who.born):
            return
        elif who != first and contradicts(who.name, who.born, Patient(name=first.name, date_of_birth=first.born)):
            line.reject("patient_id", "An earlier row has this ID with another name or date of birth.")
        elif who.name or who.born:
            self._lacking.add(who.ids[0])

    def _hold_back_transfers(self, lines: Sequence[Line]) -> None:
        """The importer would make embryos of its own for a transfer. This one is recorded from the dish instead."""
        recorded = Transfer.objects.valid().filter(cycle__clinic_id__in=[line.row["cycle_id"] for line in lines])
        done = set(recorded.values_list("cycle__clinic_id", flat=True))
        for line in lines:
            if line.row["cycle_id"] not in done and line.row.get("embryos_transferred") != 0:
                held = {
                    name: rows.by_name(line.row).pop(name)
                    for name in (*TRANSFER_FIELDS, *OUTCOME_FIELDS)
                    if name in line.row
                }
                wanted = {name: held[name] for name in ("transfer_date", *OUTCOME_FIELDS) if name in held}
                self._transfers[line.number], line.typed_grades = spelled(rows.known(wanted)), ""

    def _of_a_rejection(self, line: AnyLine, day: date | None = None) -> Part:
        reasons = dict.fromkeys(each.reason for each in line.problems if each.severity is Severity.IMPOSSIBLE)
        problem = "" if line.number in self._in_doubt else " ".join(reasons)
        return Part(Kind.ROW, who_of(line), SheetRow(line.row.get("cycle_id", ""), problem, day))

    def _of_a_change(self, change: Change) -> Iterator[Part]:
        line, cycle_id, who = change.line, change.row["cycle_id"], Who((change.row["patient_id"],))
        for name in _disputed(line):
            yield Part(Kind.DISPUTED, who, Disputed(cycle_id, name, spelled(line.row)[name]))
        unread = _unread(line) if line.problems and _is_recent(change.row.get("start_date")) else []
        if line.beside and any(map(line.beside.is_given, ("dish_grades", "transferred_numbers"))):
            transfer = self._transfers.get(line.number, {})
            try:
                yield Part(Kind.DISH, who, dishes.read_dish(cycle_id, line.beside, transfer, self._best_cleavage_grade))
            except Refused as refusal:
                unread.append(f"Its embryos were not read. {refusal}")
        if unread:
            yield Part(Kind.ROW, who, SheetRow(cycle_id, " ".join(unread), is_partial=True))


def _of_a_visit(line: VisitLine, cycle: Cycle) -> Iterator[Part]:
    who, day = Who((cycle.patient.clinic_id,)), line.row["date"]
    for name in _disputed(line):
        value = MEASURED[name].kind.write(line.row.get(name))
        yield Part(Kind.DISPUTED, who, Disputed(cycle.clinic_id, name, value, day))
    if _is_recent(day) and (unread := _unread(line)):
        yield Part(Kind.ROW, who, SheetRow(cycle.clinic_id, " ".join(unread), day, is_partial=True))


def _is_recent(start: date | int | None) -> bool:
    """Whether advice may still rest on it. What is missing from an old cycle is in the import's report alone."""
    return date.today() - start <= LONGEST_PREGNANCY if isinstance(start, date) else start is None


def _unread(line: AnyLine) -> list[str]:
    """Nobody reads a nightly sheet's report, and a value that is missing from her record could hide an alert."""
    lost = (each for each in line.problems if each.severity is Severity.UNREADABLE and not isinstance(each, Dispute))
    return [f"{each.column}: {each.reason}" if each.column else each.reason for each in lost]


def _reject_doubles(of_new_patients: Sequence[AnyLine], newcomers: dict[date, list[Patient]]) -> None:
    """Under a second ID she would have no history, and so no alerts. `newcomers` gains those who are let in."""
    named = [(line, who, who.born) for line in of_new_patients if (who := who_of(line)).name and who.born]
    registered = defaultdict(list)
    for patient in Patient.objects.valid().filter(date_of_birth__in={born for _, _, born in named}):
        registered[patient.date_of_birth].append(patient)
    for line, who, born in named:
        alike = (
            each for each in registered[born] + newcomers[born] if has_her_name_and_birth_date(who.name, born, each)
        )
        if not (other := next(alike, None)):
            newcomers[born].append(Patient(clinic_id=who.ids[0], name=who.name, date_of_birth=born))
        elif not same_id(other.clinic_id, who.ids[0]):
            reason = f"Patient {other.clinic_id} has the same name and date of birth."
            line.reject("patient_id", f"{reason} If this is someone else, register her.")


def _disputed(line: AnyLine) -> list[str]:
    return [problem.column for problem in line.problems if isinstance(problem, Dispute) and problem.column]


def who_of(line: AnyLine) -> Who:
    beside = line.beside or Beside()
    ids = (line.row["patient_id"],) if "patient_id" in line.row else ()
    return Who(ids, beside.patient_name, beside.date_of_birth if isinstance(beside.date_of_birth, date) else None)
