"""What an import did, or would do."""

import csv
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NotRequired, TypedDict, TypeVar

from apps.imports.files.sheets import SheetRow, row_name
from apps.imports.mapping.sheet import Sheet, not_read
from apps.imports.models import Import
from apps.imports.reading.lines import AnyLine, VisitRow
from ivf.record.problems import Problem, Severity
from ivf.record.rows import Row
from ivfclinic.plumbing.cells import escape

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


class Place(TypedDict):
    row: int
    sheet: NotRequired[str]  # where several are read
    column: str | None


class Remark(Place):
    reason: str


class Alteration(Place):
    before: str
    after: str


class Caution(TypedDict):
    column: str | None
    reason: str


class Report(TypedDict):
    """As it is stored, and as `--json` prints it."""

    rows: int
    imported: int
    updated: int
    unchanged: int
    rejected: list[Remark]
    warnings: list[Remark]
    cautions: list[Caution]


Listed = TypeVar("Listed", bound=Place)


class Listing:
    """Gathers a report batch by batch."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._names = {name: sheet.column_name(name) for name in sheet.names}
        self.counts = dict.fromkeys(("rows", "imported", "updated", "unchanged"), 0)
        # Each entry with the number of its line.
        self._rejected: list[tuple[int, Remark]] = []
        self._warnings: list[tuple[int, Remark]] = []
        self._alterations: list[tuple[int, Alteration]] = []
        self._row_ids: dict[str, list[str | None]] = {}

    def add_line(self, line: AnyLine, row: Row | VisitRow) -> None:
        """A rejected one is listed once, with all its reasons."""
        self.counts["rows"] += 1
        problems, entries = line.problems, self._warnings
        if line.is_rejected:
            fatal = [problem for problem in problems if problem.severity is Severity.IMPOSSIBLE]
            reasons = " ".join(dict.fromkeys(problem.reason for problem in fatal))
            problems, entries = [fatal[0]._replace(reason=reasons)], self._rejected
        for problem in problems:
            entries.append((line.number, {**self._place(line, row, problem.column), "reason": problem.reason}))

    def add_alteration(self, line: AnyLine, row: Row | VisitRow, field: str, before: str, after: str) -> None:
        self._alterations.append((line.number, {**self._place(line, row, field), "before": before, "after": after}))

    def finish(self, source: Import, *, warnings: Iterable[Problem], cautions: Iterable[Problem] = ()) -> None:
        """Sets the import's report, counts and changes. The `warnings` are those about the whole file."""
        top, counts = self._sheet.table.layout.header_row, self.counts
        of_the_file = [
            *(Remark(row=top, column=each.column, reason=each.reason) for each in not_read(self._sheet)),
            *(Remark(row=top, column=self._column(each.column), reason=each.reason) for each in warnings),
        ]
        source.report = report = Report(
            rows=counts["rows"],
            imported=counts["imported"],
            updated=counts["updated"],
            unchanged=counts["unchanged"],
            rejected=_in_order(self._rejected),
            warnings=of_the_file + _in_order(self._warnings),
            cautions=[Caution(column=self._column(each.column), reason=each.reason) for each in cautions],
        )
        source.counts = counts | {"rejected": len(report["rejected"]), "warnings": len(report["warnings"])}
        source.changes, source.row_ids = _in_order(self._alterations), self._row_ids

    def _place(self, line: AnyLine, row: Row | VisitRow, field: str | None) -> Place:
        """Also notes whose row it is, for her copy and her erasure."""
        self._row_ids[str(line.number)] = [row.get("patient_id"), row.get("cycle_id")]
        if isinstance(line.number, SheetRow):
            return Place(row=line.number.row, sheet=line.number.sheet, column=self._column(field))
        return Place(row=line.number, column=self._column(field))

    def _column(self, field: str | None) -> str | None:
        return self._names.get(field or "", field)


def _in_order(entries: list[tuple[int, Listed]]) -> list[Listed]:
    return [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]


def row_of(entry: Place) -> str:
    """In words, and as its key in an import's `row_ids`."""
    return row_name(entry["row"], entry.get("sheet", ""))


def by_column(report: Report) -> list[tuple[str | None, int, int, str]]:
    """For each column: how many rows it had rejected, its number of warnings, and the first of them as an example."""
    rejected = Counter(entry["column"] for entry in report["rejected"])
    warned = Counter(entry["column"] for entry in report["warnings"])
    examples = {entry["column"]: entry["reason"] for entry in reversed(report["rejected"] + report["warnings"])}
    return [(name, rejected[name], warned[name], examples[name]) for name, _ in (rejected + warned).most_common()]


def write_csv(source: Import, file: "SupportsWrite[str]") -> None:
    """Every problem and every change, in the order of the file's rows."""
    report: Report = source.report
    changes: list[Alteration] = source.changes
    entries: list[tuple[Place, str, str]] = [(e, "rejected", e["reason"]) for e in report["rejected"]]
    entries += [(e, "warning", e["reason"]) for e in report["warnings"]]
    entries += [(e, "change", f"From {e['before'] or 'a blank'} to {e['after']}") for e in changes]
    writer = csv.writer(file)
    writer.writerow(["row", "column", "kind", "detail"])
    for entry, kind, detail in sorted(entries, key=lambda each: (each[0].get("sheet", ""), each[0]["row"])):
        writer.writerow([row_of(entry), escape(entry["column"] or ""), kind, escape(detail)])
