"""From a sheet's columns to history rows, with every problem that is found on the way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.targets import TRANSFERRED
from apps.imports.reading.columns import ReadColumn, read_columns
from apps.imports.reading.embryo_rows import gather_embryos
from apps.imports.reading.joining import ByEmbryo, joined
from apps.imports.reading.lines import AnyLine, Beside, Line
from ivf.errors import Refused
from ivf.record.catalogue import MOST_TRANSFERRED, OUTCOME_STEPS
from ivf.record.checks import problems
from ivf.record.grades import NO_GRADE, as_transferred, read_grades
from ivf.record.outcomes import NO_PREGNANCY
from ivf.record.problems import IMPOSSIBLE, UNREADABLE, Problem
from ivf.record.rows import Row, by_name
from ivf.record.treatment import Treatment, from_row

JOINED_AT_ONCE = 2000

Rules = Callable[[Treatment], Iterable[Problem]]


def read_lines(sheet: Sheet, best_cleavage_grade: int) -> list[Line]:
    return lines_of(sheet, history_columns(sheet), best_cleavage_grade)


def history_columns(sheet: Sheet) -> list[ReadColumn]:
    if sheet.mapping.of_visits:
        raise Refused("The mapping is for a visits file, and a history file is needed here.")
    return settled_columns(sheet)


def settled_columns(sheet: Sheet) -> list[ReadColumn]:
    columns = read_columns(sheet)
    for column in columns:
        if column.doubt and column.doubt.field == "date_order":
            raise Refused(f"{column.doubt} Or give the date_order in a mapping.", "date_order")
        if column.doubt and column.doubt.field == "encoding":
            raise column.doubt
    return columns


def lines_of(sheet: Sheet, columns: Sequence[ReadColumn], best_cleavage_grade: int) -> list[Line]:
    lines = unjudged_lines(sheet, columns)
    for line in lines:
        judge(line, best_cleavage_grade)
    return lines


def unjudged_lines(sheet: Sheet, columns: Sequence[ReadColumn]) -> list[Line]:
    """One for each cycle, with its grades still as they were typed."""
    lines = [Line(number, Row()) for number in sheet.table.numbers]
    fill(lines, sheet, columns)
    for line in lines:
        line.typed_grades = by_name(line.row).pop("embryo_grades", "")
    if sheet.mapping.rows_are == "embryos":
        return gather_embryos(lines, marks_transferred=TRANSFERRED in sheet.headers_of)
    return lines


def judge(
    line: Line, best_cleavage_grade: int, *, available_embryos: bool = False, rules: Rules = problems
) -> Treatment:
    """Adds what is wrong with the line as a whole, and returns its cycle.

    With `available_embryos`, its grades list those to choose from, not those transferred.
    """
    row = line.row
    if "age" not in row and not line.is_rejected:
        line.reject("age", "The age is missing.")
    if line.typed_grades:
        _read_grades(line, best_cleavage_grade, available_embryos)
    if isinstance(pgt := row.get("pgt"), ByEmbryo):
        row["pgt"] = pgt.for_embryos(row.get("embryos_transferred", len(row.get("embryo_grades", ()))))
    cycle, found = settle(row, None if available_embryos else MOST_TRANSFERRED, rules)
    line.problems += found
    return cycle


def fill(lines: Sequence[AnyLine], sheet: Sheet, columns: Sequence[ReadColumn]) -> None:
    """Gives each of the sheet's rows its cells, and what is wrong with each cell by itself."""
    for line in lines:
        if line.number in sheet.table.faults:
            line.problems.append(sheet.table.faults[line.number])
    # A standard sheet has many blank columns. One of several for a field still counts, by its place.
    in_use = {column.field.name for column in columns if column.meanings}.difference(sheet.inbox_only)
    of_the_row = [column for column in columns if column.field.name in in_use]
    beside = [column for column in columns if sheet.is_followed and column.field.name in Beside._fields]
    for start in range(0, len(lines), JOINED_AT_ONCE):
        some = slice(start, min(start + JOINED_AT_ONCE, len(lines)))  # an excerpt's columns go on past its rows
        _fill(lines[some], [replace(column, cells=column.cells[some]) for column in of_the_row])
        if beside:
            _set_beside(lines[some], [replace(column, cells=column.cells[some]) for column in beside])


def _fill(lines: Sequence[AnyLine], columns: Sequence[ReadColumn]) -> None:
    rows = [by_name(line.row) for line in lines]
    for name, values in joined(columns).items():
        for line, row, value in zip(lines, rows, values, strict=True):
            if type(value) is Problem:
                line.problems.append(value)
            elif value is not None:
                row[name] = value


def _set_beside(lines: Sequence[AnyLine], columns: Sequence[ReadColumn]) -> None:
    names = [column.field.name for column in columns]
    for line, *values in zip(lines, *(column.values for column in columns), strict=True):
        if given := {name: value for name, value in zip(names, values, strict=True) if value is not None}:
            unread = tuple(given.pop(name) for name in Beside._fields if isinstance(given.get(name), Problem))
            line.beside = Beside(**given, unread=unread)


def settle(
    row: Row, most_embryos: int | None = MOST_TRANSFERRED, rules: Rules = problems
) -> tuple[Treatment, list[Problem]]:
    """Brings a row to the one form in which the records give it back, and checks it as a whole."""
    found = list(_settle_embryos(row, most_embryos))
    cycle = from_row(row)
    found += rules(cycle)
    if cycle.transfer.embryos_transferred == 0 and 0 in cycle.outcome.steps:
        settle_failure(row)
        cycle = from_row(row)
    return cycle, found


def settle_failure(row: Row) -> None:
    """A cycle that failed before any transfer has no test and no scan, and nothing to count."""
    forget_outcome(row)
    row.update(NO_PREGNANCY)
    row["embryos_transferred"] = 0


def forget_outcome(row: Row) -> None:
    for name in OUTCOME_STEPS:
        by_name(row).pop(name, None)


def _read_grades(line: Line, best_cleavage_grade: int, available_embryos: bool) -> None:
    row = line.row
    try:
        row["embryo_grades"] = read_grades(line.typed_grades, row.get("transfer_day"), best_cleavage_grade)
    except Refused as refusal:
        line.problems.append(Problem("embryo_grades", str(refusal), UNREADABLE))
    if available_embryos:
        row.pop("embryos_transferred", None)
        line.problems = [problem for problem in line.problems if problem.column != "embryos_transferred"]


def _settle_embryos(row: Row, most: int | None) -> Iterator[Problem]:
    if grades := row.pop("embryo_grades", ()):
        count = row.setdefault("embryos_transferred", len(grades))
        if len(grades) > min(count, most or count):
            yield Problem(
                "embryo_grades",
                f"There are {len(grades)} grades, but at most {min(count, most or count)} embryos were transferred.",
                IMPOSSIBLE,
            )
            return
        if len(grades) < count:
            reason = (
                f"{count} embryos were transferred and {len(grades)} graded. Write ungraded for each of the others."
            )
            yield Problem("embryo_grades", reason, UNREADABLE)
        if (day := grades[0].day) and all(grade.day == day for grade in grades):
            row.setdefault("transfer_day", day)
        if grades := as_transferred(grades, row.get("transfer_day")):
            row["embryo_grades"] = grades + (NO_GRADE,) * (count - len(grades))
    elif "cancelled" in row and not row.keys().isdisjoint({"transfer_day", "transfer_date", *OUTCOME_STEPS}):
        row.setdefault("embryos_transferred", 0)

    transferred = row.get("embryos_transferred")
    if transferred == 0 and row.pop("transfer_day", 0):
        yield Problem("transfer_day", "No embryo was transferred, so this is not kept.", UNREADABLE)
    if not transferred and row.pop("pgt", "untested") != "untested":
        yield Problem("pgt", "No transferred embryo is recorded, so this is not kept.", UNREADABLE)
    elif transferred and (results := row.get("pgt", "").count("+") + 1) not in (1, transferred):
        yield Problem("pgt", f"There are {results} PGT results for {transferred} embryos.", IMPOSSIBLE)
