"""From a sheet's columns to history rows, with every problem that is found on the way."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.targets import BESIDE, BORN, TRANSFERRED
from apps.imports.reading.columns import ReadColumn, read_columns
from apps.imports.reading.embryo_rows import gather_embryos
from apps.imports.reading.joining import ByEmbryo, joined
from apps.imports.reading.lines import Line
from ivf.errors import Refused
from ivf.record.catalogue import MOST_TRANSFERRED, OUTCOME_COUNTS, OUTCOME_STEPS, Row
from ivf.record.checks import Problem, Severity, problems
from ivf.record.grades import Grade, read_grades

IMPOSSIBLE, UNREADABLE = Severity.IMPOSSIBLE, Severity.UNREADABLE
JOINED_AT_ONCE = 2000


def read_lines(sheet: Sheet, best_cleavage_grade: int, *, available_embryos: bool = False) -> list[Line]:
    """With `available_embryos`, a row's grades list those to choose from, not those transferred."""
    if sheet.mapping.of_visits:
        raise Refused("The mapping is for a visits file, and a history file is needed here.")
    return lines_of(sheet, settled_columns(sheet), best_cleavage_grade, available_embryos=available_embryos)


def settled_columns(sheet: Sheet) -> list[ReadColumn]:
    columns = read_columns(sheet)
    for column in columns:
        if column.doubt and column.doubt.field == "date_order":
            raise Refused(f"{column.doubt} Or give the date_order in a mapping.", "date_order")
        if column.doubt and column.doubt.field == "encoding":
            raise column.doubt
    return columns


def lines_of(
    sheet: Sheet, columns: Sequence[ReadColumn], best_cleavage_grade: int, *, available_embryos: bool = False
) -> list[Line]:
    lines = filled_lines(sheet, columns)
    if sheet.mapping.rows_are == "embryos":
        lines = gather_embryos(lines, marks_transferred=TRANSFERRED in sheet.headers_of)

    for line in lines:
        row = line.row
        if "age" not in row and not line.is_rejected:
            line.reject("age", "The age is missing.")
        if "embryo_grades" in row:
            _read_grades(line, best_cleavage_grade, available_embryos)
        if type(row.get("pgt")) is ByEmbryo:
            row["pgt"] = row["pgt"].for_embryos(row.get("embryos_transferred", len(row.get("embryo_grades", ()))))
        line.problems += settle(row, most_embryos=None if available_embryos else MOST_TRANSFERRED)
    return lines


def filled_lines(sheet: Sheet, columns: Sequence[ReadColumn]) -> list[Line]:
    """One for each row of the sheet, before any is judged as a whole."""
    faults = sheet.table.faults
    lines = [Line(number, {}, [faults[number]] if number in faults else []) for number in sheet.table.numbers]
    for start in range(0, len(lines), JOINED_AT_ONCE):
        some = slice(start, min(start + JOINED_AT_ONCE, len(lines)))  # an excerpt's columns go on past its rows
        part = [replace(column, cells=column.cells[some]) for column in columns]
        _fill(lines[some], [column for column in part if column.field.name not in sheet.inbox_only])
        if sheet.is_followed:
            _set_beside(lines[some], [column for column in part if column.field.name in (*BESIDE, BORN)])
    return lines


def _fill(lines: Sequence[Line], columns: Sequence[ReadColumn]) -> None:
    for name, values in joined(columns).items():
        if values.count(None) == len(values):  # as many of a standard sheet's columns are
            continue
        for line, value in zip(lines, values, strict=False):
            if type(value) is Problem:
                line.problems.append(value)
            elif value is not None:
                line.row[name] = value


def _set_beside(lines: Sequence[Line], columns: Sequence[ReadColumn]) -> None:
    """A cell that cannot be read is there as its `Problem`."""
    names = [column.field.name for column in columns]
    for line, *values in zip(lines, *(column.values for column in columns), strict=True):
        line.beside = {name: value for name, value in zip(names, values, strict=True) if value is not None}


def settle(row: Row, most_embryos: int | None = MOST_TRANSFERRED) -> list[Problem]:
    """Bring a row to the one form in which the records give it back, and check it as a whole."""
    found = [*_settle_embryos(row, most_embryos), *problems(row)]
    if row.get("embryos_transferred") == 0 and 0 in map(row.get, OUTCOME_STEPS):
        settle_failure(row)
    return found


def settle_failure(row: Row) -> None:
    """A cycle that failed before any transfer has no test and no scan, and nothing to count."""
    for name in OUTCOME_STEPS:
        row.pop(name, None)
    row.update(dict.fromkeys(OUTCOME_COUNTS, 0), embryos_transferred=0)


def _read_grades(line: Line, best_cleavage_grade: int, available_embryos: bool) -> None:
    row = line.row
    line.typed_grades = row.pop("embryo_grades")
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
        if len(days := {grade.day for grade in grades}) == 1 and None not in days:
            row.setdefault("transfer_day", days.pop())
        grades = [grade._replace(day=None) if grade.day == row.get("transfer_day") else grade for grade in grades]
        if any(grade.stage or grade.day for grade in grades):
            row["embryo_grades"] = (*grades, *[Grade()] * (count - len(grades)))
    elif "cancelled" in row and not row.keys().isdisjoint({"transfer_day", "transfer_date", *OUTCOME_STEPS}):
        row.setdefault("embryos_transferred", 0)

    count = row.get("embryos_transferred")
    if count == 0 and row.pop("transfer_day", None):
        yield Problem("transfer_day", "No embryo was transferred, so this is not kept.", UNREADABLE)
    if not count and row.pop("pgt", "untested") != "untested":
        yield Problem("pgt", "No transferred embryo is recorded, so this is not kept.", UNREADABLE)
    elif count and (results := row.get("pgt", "").count("+") + 1) not in (1, count):
        yield Problem("pgt", f"There are {results} PGT results for {count} embryos.", IMPOSSIBLE)
