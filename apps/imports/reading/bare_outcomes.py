"""Rows that say "no birth" or "negative" and nothing of an embryo. Clinics write that for a freeze-all too."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from apps.imports.mapping.targets import GRADE_PARTS, TRANSFERRED
from apps.imports.reading.lines import Line
from apps.imports.reading.rows import forget_outcome, settle_failure
from ivf.record.catalogue import OUTCOME_STEPS
from ivf.record.problems import Problem, Severity
from ivf.record.rows import Row
from ivf.record.treatment import from_row

TRANSFER_COLUMNS = {"embryos_transferred", "transfer_day", "transfer_date", "embryo_grades", TRANSFERRED, *GRADE_PARTS}
# Transfers give far more pregnancies than this at any age. Fewer are slips, among rows that had no transfer.
LEAST_SHARE_PREGNANT = 0.05

NO_TRANSFER = (
    "This row shows no transfer, so none is recorded and its outcome is not kept. "
    "If there was one, give the number of embryos. If the cycle failed before it, give 0."
)
FREEZE_ALL = "This is a freeze-all or a postponed transfer, which has not failed. Its outcome is not kept."
ON_RECORD = "This row shows no transfer, but one is on record. If there was none, mark it as entered in error."


class Bare(NamedTuple):
    """A whole file's rows that have an outcome and no embryo."""

    pregnant: int = 0
    others: int = 0
    first: int | None = None  # the row of the first of the others


def may_be_bare(line: Line, fields: Collection[str]) -> bool:
    """Whether it has to be counted. In a file with no column for the embryos, none has."""
    is_counted = "embryos_transferred" in line.row or "transfer_day" in line.row
    return not (is_counted or TRANSFER_COLUMNS.isdisjoint(fields) or line.is_rejected) and _has_outcome(line.row)


def count_bare(lines: Sequence[Line], stored: Mapping[str, Row], so_far: Bare) -> Bare:
    uncounted, pregnant = _settle_the_clear([line.copy() for line in lines], (), stored)
    first = so_far.first or next((line.number for line, _ in uncounted), None)
    return Bare(so_far.pregnant + pregnant, so_far.others + len(uncounted), first)


def settle_bare_outcomes(lines: Sequence[Line], fields: Collection[str], stored: Mapping[str, Row], bare: Bare) -> None:
    """`fields` are those that the file has columns for, and `stored` has the clinic's rows by cycle ID.

    An embryo, a day of transfer or any sign of pregnancy proves a transfer. Other rows with an outcome are taken as
    transfers if the file has no column for the embryos, or if it leaves them blank for its pregnancies too: keeping
    those and dropping the failures beside them would flatter the clinic.
    """
    uncounted, _ = _settle_the_clear(lines, fields, stored)
    if TRANSFER_COLUMNS.isdisjoint(fields):
        return
    total = bare.pregnant + bare.others
    for line, before in uncounted:
        if bare.pregnant and bare.pregnant >= LEAST_SHARE_PREGNANT * total:
            if line.number == bare.first:
                reason = (
                    f"{total:,} rows have an outcome but no embryo. With a pregnancy in {bare.pregnant:,} of them, "
                    "all are taken as transfers, this one too. Where there was none, give 0 embryos."
                )
                line.problems.append(Problem("embryos_transferred", reason, Severity.UNUSUAL))
        elif _has_outcome(before):
            line.problems.append(Problem("embryos_transferred", ON_RECORD, Severity.UNUSUAL))
        elif line.row.get("embryos_frozen") == 0:  # so it was no freeze-all
            settle_failure(line.row)
        else:
            _drop_outcome(line, fields, NO_TRANSFER)


def _settle_the_clear(
    lines: Sequence[Line], fields: Collection[str], stored: Mapping[str, Row]
) -> tuple[list[tuple[Line, Row]], int]:
    """Returns the failures that are left, each with its stored row, and the number of bare pregnancies."""
    uncounted, pregnant = [], 0
    for line in lines:
        if line.row.get("embryos_transferred") or line.row.keys().isdisjoint(OUTCOME_STEPS):
            continue
        before = stored.get(line.row.get("cycle_id", ""), Row())
        row = before | line.row
        if row.get("embryos_transferred") or "transfer_day" in row or "transfer_date" in row:
            continue
        if any(map(row.get, OUTCOME_STEPS)):
            pregnant += 1
        elif not _has_outcome(before) and _is_deferred(row, line):
            _drop_outcome(line, fields, FREEZE_ALL)
        elif "embryos_transferred" in row or (_had_no_embryo(row) and not _has_outcome(before)):
            settle_failure(line.row)
        else:
            uncounted.append((line, before))
    return uncounted, pregnant


def _has_outcome(row: Row) -> bool:
    return not row.keys().isdisjoint(OUTCOME_STEPS)


def _is_deferred(row: Row, line: Line) -> bool:
    """By its own counts, or because the cycle is on record as one with no transfer yet."""
    if row.get("embryos_transferred") != 0 or _had_no_embryo(row):
        return False
    return bool(row.get("embryos_frozen")) or "embryos_transferred" not in line.row


def _had_no_embryo(row: Row) -> bool:
    """A sheet may have 0 oocytes for a thaw or for a donor's recipient, who had none of their own."""
    return "cancelled" in row or (0 in (row.get("oocytes"), row.get("fertilised")) and from_row(row).is_stimulated)


def _drop_outcome(line: Line, fields: Collection[str], reason: str) -> None:
    column = next((name for name in OUTCOME_STEPS if name in line.row and name in fields), None)
    forget_outcome(line.row)
    line.problems.append(Problem(column, reason, Severity.UNREADABLE))
