"""From a visits sheet's columns to its rows, and from a row to its visit and its doses."""

from collections.abc import Iterable, Sequence
from datetime import date

from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.visits import DOSE_COLUMNS, MEASURED
from apps.imports.reading.columns import ReadColumn
from apps.imports.reading.lines import Line, VisitLine, VisitRow
from apps.imports.reading.rows import fill, settled_columns
from ivf.record.rows import by_name
from ivf.record.stimulation import Dose, Visit

OF_A_VISIT = tuple(name for name in MEASURED if name not in DOSE_COLUMNS)


def read_visit_lines(sheet: Sheet) -> list[VisitLine]:
    return visit_lines_of(sheet, settled_columns(sheet))


def visit_lines_of(sheet: Sheet, columns: Sequence[ReadColumn]) -> list[VisitLine]:
    lines = [Line(number, VisitRow()) for number in sheet.table.numbers]
    fill(lines, sheet, columns)
    for line in lines:
        if line.is_rejected:
            continue
        if "date" not in line.row:
            line.reject("date", "The date is missing.")
        elif "cycle_id" not in line.row and "patient_id" not in line.row:
            line.reject("cycle_id", "There is neither a cycle ID nor a patient ID.")
    return lines


def reject_second_visits(of_one_cycle: Iterable[VisitLine]) -> None:
    first_of: dict[date, VisitLine] = {}
    for line in of_one_cycle:
        if not line.is_rejected and first_of.setdefault(line.row["date"], line) is not line:
            line.reject("date", f"Row {first_of[line.row['date']].number} is this cycle's visit on that day.")


def visit_in(row: VisitRow) -> Visit | None:
    """`None` for a row that has only a dose."""
    visit = Visit(row["date"], **{name: value for name, value in by_name(row).items() if name in OF_A_VISIT})
    is_bare = visit._replace(leading_only=False) == Visit(visit.date)
    return None if is_bare and doses_in(row) else visit


def doses_in(row: VisitRow) -> list[Dose]:
    return [Dose(row["date"], by_name(row)[name], unit) for name, unit in DOSE_COLUMNS.items() if name in row]
