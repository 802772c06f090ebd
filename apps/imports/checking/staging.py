"""Works out what a file would change, without writing anything."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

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
)
from ivf.record.checks import CYCLE_DATES, problems, problems_of_a_change
from ivf.record.grades import read_grades, write_grades
from ivf.record.outcomes import implied
from ivf.record.problems import Problem, Severity
from ivf.record.rows import Row, by_name, outcome_in
from ivf.record.treatment import Treatment, from_row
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
        return count > 0 if count is not None else from_row(self.row).was_transferred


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
            line.problems += dates.objections(change.row, change.names)
            line.problems += warmings.objections(change.row, change.names)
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
        id_ = by_name(line.row)[column]
        if id_ not in known and erased.digests(column, id_) & digests:
            line.reject_as_erased(column)


def _check_source(line: Line, sources: dict[str, Row]) -> None:
    if (source_id := line.row.get("source_cycle_id")) is None:
        return
    merged, source = sources.get(line.row["cycle_id"], Row()) | line.row, sources.get(source_id)
    if reason := source_objection(merged, source):
        del line.row["source_cycle_id"]
        line.problems.append(Problem("source_cycle_id", f"{reason} It is left blank.", Severity.UNREADABLE))


def _new(line: Line, sources: dict[str, Row], withdrawn: set[tuple[str, str]]) -> Change:
    row = line.row
    if "patient_id" not in row:
        row["patient_id"] = own_patient_id(row["cycle_id"])
    row.setdefault("cycle_type", "fresh")
    row.setdefault("egg_source", sources.get(row.get("source_cycle_id", ""), Row()).get("egg_source", "own"))
    if withdrawn and (id_key(row["patient_id"]), row["cycle_id"]) in withdrawn:
        line.reject("cycle_id", "This cycle has been marked as entered in error, and is not brought back.")
    if "egg_age" in row:  # nothing else is held against a new cycle alone
        line.problems += problems_of_a_change(None, from_row(row))
    return Change(line, row, set(row), spelled(row))


def _merged(line: Line, before: Row, existing: Existing) -> Change:
    """A value is written if the file has changed it and nobody has changed it in the app. A blank changes nothing."""
    if line.row.get("patient_id", before["patient_id"]) != before["patient_id"]:
        line.reject("patient_id", "This cycle ID belongs to another patient.")
    last = existing.last_imports.get(before["cycle_pk"])
    old = last.cells if last else {}
    change = Change(line, before.copy(), set(), dict(old), before, last)

    for name, text in _news(line, before, last).items():
        if text != (current := spelling_of(name, before)):
            if current != old.get(name) and name not in before.get("worked_out", ()):
                line.dispute(name, text, current)
                line.typed_grades = last.typed_grades if last and name == "embryo_grades" else line.typed_grades
                continue
            by_name(change.row)[name] = by_name(line.row)[name]
            change.names.add(name)
        change.cells[name] = text

    if line.problems:  # what is odd in the row alone may be explained by what is stored
        odd = {each for each in problems(from_row(line.row)) if each.severity is Severity.UNUSUAL}
        explained = odd.difference(problems(from_row(change.row)))
        line.problems = [problem for problem in line.problems if problem not in explained]
    if change.names:
        _check_again(change, from_row(before), is_monitored=before["cycle_pk"] in existing.monitored)
    return change


def _check_again(change: Change, stored: Treatment, *, is_monitored: bool) -> None:
    """The file's values and the stored ones, together."""
    line, row = change.line, change.row
    if stored.transfer.embryos_transferred == 0 and row["embryos_transferred"] > 0:
        for name in set(OUTCOME_COUNTS) - line.row.keys():
            by_name(row).pop(name, None)
    told = {*line.problems, *problems(stored)}
    merged, found = settle(row)
    for problem in found:
        is_news = problem.severity is Severity.UNUSUAL and problem not in told
        if is_news or problem.severity is Severity.IMPOSSIBLE:
            line.problems.append(problem)
    line.problems += problems_of_a_change(stored, merged)
    if is_monitored and not change.names.isdisjoint(CYCLE_DATES):
        line.problems += dating_problems(stored.cycle_pk, merged)
    if grades := row.get("embryo_grades"):
        try:  # the day and the grades may have come from different files
            read_grades(write_grades(grades), row.get("transfer_day"))
        except Refused as refusal:
            line.reject("transfer_day", str(refusal))


def _news(line: Line, before: Row, last: LastImport | None) -> dict[str, str]:
    """The cells that say something other than at the last import."""
    cells, old = spelled(line.row), last.cells if last else {}
    if cells.items() <= old.items():
        return {}
    news = {name: text for name, text in cells.items() if text != old.get(name) and name not in ABOUT_THE_PATIENT}
    if last and line.typed_grades == last.typed_grades:  # the clinic may have changed its scheme since
        news.pop("embryo_grades", None)
    for name in implied(outcome_in(before | line.row)):  # an export spells out what a negative test implies
        if name not in before and line.row.get(name) == 0:
            news.pop(name, None)
    return news


def _note_blanks(change: Change, fields: Collection[str]) -> None:
    line = change.line
    for name in sorted(name for name in change.cells if name not in line.row and name not in DEFAULTED):
        is_blank = name in fields and all(problem.column != name for problem in line.problems)
        if is_blank and (kept := spelling_of(name, change.row)):
            reason = f"The file is now blank here. A blank clears nothing, so {kept} is kept."
            line.problems.append(Problem(name, reason, Severity.UNUSUAL))


def _check_transfer(change: Change, existing: Existing) -> None:
    """A file cannot say which of the embryos in the app it means."""
    row, line, transfer = change.row, change.line, change.transfer
    if transfer is None and not change.has_transfer:
        for name in sorted(change.names & OF_A_TRANSFER):
            del by_name(row)[name], change.cells[name]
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
