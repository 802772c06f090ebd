"""Brings a sheet with one row for each embryo to one line for each cycle."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date

from apps.imports.mapping.targets import TRANSFERRED
from apps.imports.reading.joining import UNGRADED, ByEmbryo
from apps.imports.reading.lines import Line
from ivf.errors import Refused
from ivf.record.catalogue import OUTCOME_STEPS
from ivf.record.rows import Row, by_name

OF_ITS_TRANSFER = {"transfer_day", "transfer_date", "embryo_grades", "pgt"}


def gather_embryos(lines: Sequence[Line], *, marks_transferred: bool) -> list[Line]:
    """Without a column that marks them, every embryo is taken to have been transferred."""
    cycles: dict[Hashable, list[Line]] = defaultdict(list)
    for line in lines:
        if "cycle_id" in line.row:
            cycles[line.row["cycle_id"]].append(line)
        elif "patient_id" in line.row and isinstance(line.row.get("start_date"), date):
            cycles[line.row["patient_id"], line.row["start_date"]].append(line)
        else:
            line.reject("cycle_id", "This embryo has no cycle ID, nor a patient ID with a full start date.")
            cycles[line.number].append(line)
    return [_cycle(embryos, marks_transferred) for embryos in cycles.values()]


def _cycle(embryos: list[Line], marks_transferred: bool) -> Line:
    first = embryos[0]
    cycle = Line(first.number, Row(), beside=first.beside)
    marks: list[bool | None] = [by_name(line.row).pop(TRANSFERRED, None) for line in embryos]
    placed = [
        line for line, mark in zip(embryos, marks, strict=True) if mark or (mark is None and not marks_transferred)
    ]
    for name in OUTCOME_STEPS:
        # Then rows that agree may be each embryo's too, and two heartbeats would be read as one.
        if {line.row.get(name) for line in placed} >= {0, 1}:
            raise Refused(
                f"Rows {placed[0].number} and {placed[1].number} are of one transfer and differ in {name}, so outcomes "
                "seem to be each embryo's. Give the transfer's total on each of its rows."
            )
    for line in embryos:
        passed_over = set() if line in placed else OF_ITS_TRANSFER
        for problem in line.problems:
            if problem.column not in passed_over and problem not in cycle.problems:
                where = "" if line is first else f"In row {line.number}: "
                cycle.problems.append(problem._replace(reason=where + problem.reason))
        for name, value in line.row.items():
            if name != "pgt" and name not in passed_over and by_name(cycle.row).setdefault(name, value) != value:
                cycle.reject(name, f"Row {line.number} is of the same cycle, and has another value here.")

    # A lone row with nothing about an embryo stands for a cycle that had none, or none that is recorded.
    is_about_an_embryo = marks[0] is not None or first.typed_grades or "pgt" in first.row
    if len(embryos) == 1 and not (marks_transferred or is_about_an_embryo):
        return cycle
    if placed or any(mark is not None for mark in marks):
        count = cycle.row.setdefault("embryos_transferred", len(placed))
        if count != len(placed):
            cycle.reject("embryos_transferred", f"It says {count}, but {len(placed)} rows are of transferred embryos.")
    if any(line.typed_grades for line in placed):
        cycle.typed_grades = "+".join(line.typed_grades or UNGRADED for line in placed)
    if any("pgt" in line.row for line in placed):
        cycle.row["pgt"] = ByEmbryo("+".join(line.row.get("pgt", "untested") for line in placed))
    return cycle
