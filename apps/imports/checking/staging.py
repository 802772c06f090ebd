"""Works out what a file would change, without writing anything."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain

from apps.cycles.history import dating_problems
from apps.imports.checking.existing import Existing, KnownPatient, KnownTransfer, LastImport
from apps.imports.checking.identity import own_patient_id, source_objection
from apps.imports.checking.transfers import TransferDates, TransferDays
from apps.imports.checking.warmings import Warmings
from apps.imports.reading.bare_outcomes import Bare, settle_bare_outcomes
from apps.imports.reading.lines import Line
from apps.imports.reading.rows import settle
from apps.imports.reading.spelling import spelled, spelling_of
from apps.patients import erased
from ivf.errors import Refused
from ivf.record.catalogue import (
    EMBRYO_FIELDS,
    FIELDS,
    OUTCOME_COUNTS,
    OUTCOME_FIELDS,
    OUTCOME_STEPS,
    TRANSFER_FIELDS,
    Row,
)
from ivf.record.checks import CYCLE_DATES, Problem, Severity, problems, problems_of_a_change
from ivf.record.grades import read_grades, write_grades
from ivf.record.outcomes import implied
from ivf.record.values import id_key

ABOUT_THE_PATIENT = ("patient_id", "twins_unsafe")
OF_A_TRANSFER = {"transfer_date", *OUTCOME_FIELDS} - set(OUTCOME_STEPS)
DEFAULTED = {"patient_id"} | {name for name, field in FIELDS.items() if field.default}


@dataclass(slots=True)
class Change:
    """One row of the file, merged with the cycle that it describes."""

    line: Line
    row: Row  # as it will stand
    names: set[str]  # the fields to write
    cells: dict[str, str]  # to remember as last imported
    before: Row | None = None
    last: LastImport | None = None
    patient: KnownPatient | None = None  # if she is here already
    transfer: KnownTransfer | None = None
    source: Row | None = None  # the cycle that it takes its embryos from

    @property
    def is_news(self) -> bool:
        return bool(self.names) or not self.last or self.cells != self.last.cells

    @property
    def has_transfer(self) -> bool:
        count = self.row.get("embryos_transferred")
        return count > 0 if count is not None else not self.row.keys().isdisjoint(TRANSFER_FIELDS + OUTCOME_STEPS)


@dataclass
class Shared:
    """What every batch of a file needs to know, and what the earlier ones have settled."""

    fields: Collection[str]  # those that the file has columns for
    bare: Bare
    erased: set[str]  # digests of IDs
    withdrawn: set[tuple[str, str]]  # the patient's key and the cycle's ID
    sources: dict[str, Row] = field(default_factory=dict)  # by cycle ID, the file's rows that other rows name
    transfer_days: TransferDays = field(default_factory=dict)
    twins_unsafe: dict[str, bool] = field(default_factory=dict)  # by patient ID, where the flag is to be set


@dataclass
class Stage:
    lines: list[Line]
    existing: Existing
    twins_unsafe: dict[str, bool]
    changes: list[Change] = field(default_factory=list)


def stage(lines: Sequence[Line], shared: Shared) -> Stage:
    """The lines are copied, so that they can be staged again."""
    copies, fields = [line.copy() for line in lines], shared.fields
    staged = Stage(copies, Existing([line.row for line in copies if not line.is_rejected]), shared.twins_unsafe)
    _reject_erased(copies, staged.existing, shared.erased)
    standing = [line for line in copies if not line.is_rejected]
    settle_bare_outcomes(standing, fields, staged.existing.rows, shared.bare)

    named = {line.row.get("source_cycle_id") for line in standing}
    sources = staged.existing.rows | {id_: shared.sources[id_] for id_ in named if id_ in shared.sources}
    dates = TransferDates(sources, staged.existing, standing, shared.transfer_days)
    warmings = Warmings(staged.existing.warmings)
    # Retrievals go first, so that a frozen cycle links only to one that will exist.
    for line in sorted(standing, key=sources_first):
        _check_source(line, sources)
        before = staged.existing.rows.get(line.row["cycle_id"])
        change = _merged(line, before, staged.existing) if before else _new(line, sources, shared.withdrawn)
        change.patient = staged.existing.patients.get(change.row["patient_id"])
        change.transfer = staged.existing.transfers.get(change.row.get("cycle_pk", 0))
        change.source = sources.get(line.row.get("source_cycle_id", ""))
        if change.last:
            _note_blanks(change, fields)
        if not line.is_rejected:
            _check_transfer(change, staged.existing)
        if not line.is_rejected:
            for objection in chain(
                dates.objections(change.row, change.names), warmings.objections(change.row, change.names)
            ):
                line.reject(objection.column, objection.reason)
        if not line.is_rejected:
            staged.changes.append(change)
            sources[line.row["cycle_id"]] = change.row
            dates.accept(change.row)
    staged.changes.sort(key=lambda change: change.line.number)
    _stage_twins_unsafe(staged)
    return staged


def sources_first(line: Line) -> tuple[bool, bool]:
    return "source_cycle_id" in line.row, line.row.get("cycle_type") != "frozen_eggs"


def _reject_erased(lines: Sequence[Line], existing: Existing, digests: set[str]) -> None:
    """The record system's next export will still have her. One who has been registered anew is a patient again."""
    if not digests:
        return
    for line in lines:
        column, known = ("patient_id", existing.patients) if "patient_id" in line.row else ("cycle_id", existing.rows)
        if line.row[column] not in known and erased.digests(column, line.row[column]) & digests:
            line.reject_as_erased(column)


def _check_source(line: Line, sources: dict[str, Row]) -> None:
    if (source_id := line.row.get("source_cycle_id")) is None:
        return
    if reason := source_objection(sources.get(line.row["cycle_id"], {}) | line.row, sources.get(source_id)):
        del line.row["source_cycle_id"]
        line.problems.append(Problem("source_cycle_id", f"{reason} It is left blank.", Severity.UNREADABLE))


def _new(line: Line, sources: dict[str, Row], withdrawn: set[tuple[str, str]]) -> Change:
    row = line.row
    if "patient_id" not in row:
        row["patient_id"] = own_patient_id(row["cycle_id"])
    row.setdefault("cycle_type", FIELDS["cycle_type"].default)
    source = sources.get(row.get("source_cycle_id", ""), {})
    row.setdefault("egg_source", source.get("egg_source", FIELDS["egg_source"].default))
    if (id_key(row["patient_id"]), row["cycle_id"]) in withdrawn:
        line.reject("cycle_id", "This cycle has been marked as entered in error, and is not brought back.")
    line.problems += problems_of_a_change({}, row)
    return Change(line, row, set(row), spelled(row))


def _merged(line: Line, before: Row, existing: Existing) -> Change:
    """A value is written if the file has changed it and nobody has changed it in the app. A blank changes nothing."""
    if line.row.get("patient_id", before["patient_id"]) != before["patient_id"]:
        line.reject("patient_id", "This cycle ID belongs to another patient.")
    last = existing.last_imports.get(before["cycle_pk"])
    old = last.cells if last else {}
    change = Change(line, dict(before), set(), dict(old), before, last)

    for name, text in _news(line, before, last).items():
        if text != (current := spelling_of(name, before)):
            if current != old.get(name) and name not in before.get("worked_out", ()):
                line.dispute(name, text, current)
                line.typed_grades = last.typed_grades if last and name == "embryo_grades" else line.typed_grades
                continue
            change.row[name] = line.row[name]
            change.names.add(name)
        change.cells[name] = text

    if line.problems:  # what is odd in the row alone may be explained by what is stored
        explained = {each for each in problems(line.row) if each.severity is Severity.UNUSUAL} - {*problems(change.row)}
        line.problems = [problem for problem in line.problems if problem not in explained]
    if change.names:
        if before.get("embryos_transferred") == 0 and change.row["embryos_transferred"] > 0:
            change.row = {k: v for k, v in change.row.items() if k not in OUTCOME_COUNTS or k in line.row}
        told = {*line.problems, *problems(before)}
        for problem in settle(change.row):
            is_news = problem.severity is Severity.UNUSUAL and problem not in told
            if is_news or problem.severity is Severity.IMPOSSIBLE:
                line.problems.append(problem)
        line.problems += problems_of_a_change(before, change.row)
        if before["cycle_pk"] in existing.monitored and not change.names.isdisjoint(CYCLE_DATES):
            line.problems += dating_problems(before["cycle_pk"], change.row)
        if grades := change.row.get("embryo_grades"):
            try:  # the day and the grades may have come from different files
                read_grades(write_grades(grades), change.row.get("transfer_day"))
            except Refused as refusal:
                line.reject("transfer_day", str(refusal))
    return change


def _news(line: Line, before: Row, last: LastImport | None) -> dict[str, str]:
    """The cells that say something other than at the last import."""
    old = last.cells if last else {}
    news = {
        name: text
        for name, text in spelled(line.row).items()
        if text != old.get(name) and name not in ABOUT_THE_PATIENT
    }
    if not news:
        return news
    if last and line.typed_grades == last.typed_grades:  # the clinic may have changed its scheme since
        news.pop("embryo_grades", None)
    for name in implied(before | line.row):  # an export spells out what a negative test implies
        if name not in before and line.row.get(name) == 0:
            news.pop(name, None)
    return news


def _note_blanks(change: Change, fields: Collection[str]) -> None:
    line = change.line
    for name in sorted(change.cells.keys() - line.row.keys() - DEFAULTED):
        is_blank = name in fields and all(problem.column != name for problem in line.problems)
        if is_blank and (kept := spelling_of(name, change.row)):
            reason = f"The file is now blank here. A blank clears nothing, so {kept} is kept."
            line.problems.append(Problem(name, reason, Severity.UNUSUAL))


def _check_transfer(change: Change, existing: Existing) -> None:
    """A file cannot say which of the embryos in the app it means."""
    row, line, transfer = change.row, change.line, change.transfer
    if transfer is None and not change.has_transfer:
        for name in sorted(change.names & OF_A_TRANSFER):
            del row[name], change.cells[name]
            change.names.remove(name)
            line.problems.append(Problem(name, "No transfer is recorded, so this is not kept.", Severity.UNREADABLE))
    elif transfer is None:
        waiting = existing.with_embryos_waiting
        if row["cycle_id"] in waiting or row.get("source_cycle_id") in waiting:
            line.reject("embryos_transferred", "Its embryos are kept in the app, so record this transfer there.")
    elif not change.has_transfer:
        line.reject("embryos_transferred", "This cycle has a transfer. If that is wrong, mark it as entered in error.")
    elif not transfer.is_imported and (names := change.names.intersection(EMBRYO_FIELDS)):
        line.reject(min(names), "This transfer was recorded in the app, so change its embryos there.")


def _stage_twins_unsafe(staged: Stage) -> None:
    """The flag belongs to the patient. Any row can raise it, and only a clinician can lower it."""
    flagged = [change for change in staged.changes if "twins_unsafe" in change.line.row]
    for change in sorted(flagged, key=lambda change: not change.line.row["twins_unsafe"]):
        patient_id, unsafe = change.row["patient_id"], change.line.row["twins_unsafe"]
        known = staged.existing.patients.get(patient_id)
        standing = staged.twins_unsafe.get(patient_id, known.twins_unsafe if known else None)
        is_news = not change.last or change.last.cells.get("twins_unsafe") != ("yes" if unsafe else "no")
        change.cells["twins_unsafe"] = "yes" if unsafe else "no"
        if standing and not unsafe:
            reason = "Twins are marked as unsafe for this patient. Only a clinician can change that, on her page."
            change.line.problems.append(Problem("twins_unsafe", reason, Severity.UNREADABLE))
        elif standing != unsafe and is_news:
            staged.twins_unsafe[patient_id] = unsafe
            change.names.add("twins_unsafe")
            change.row["twins_unsafe"] = unsafe
