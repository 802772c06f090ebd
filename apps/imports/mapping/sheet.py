"""A file's table, with the field that each of its columns is read as."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from apps.imports.files.encodings import label_of
from apps.imports.files.limits import HEADER_WITHIN_ROWS
from apps.imports.files.sheets import ALL_SHEETS
from apps.imports.files.table import Table, read_table
from apps.imports.mapping.document import AGAIN, ASK, Column, Mapping
from apps.imports.mapping.names import fields_named
from apps.imports.mapping.targets import BESIDE, BORN, GRADE_PARTS, TRANSFERRED, takes_several, targets, units_of
from apps.imports.mapping.visits import MEASURED, VISIT_TARGETS, visit_field_named
from ivf.errors import Ambiguous, Refused
from ivf.record.catalogue import FIELDS, Catalogue, Field
from ivf.record.own import own_key
from ivf.record.problems import Problem, Severity
from ivf.record.values import code_of, quote

NO_ZEROS = (
    "IDs are read as the workbook holds them, not as it shows them: a number formatted as 001500 is read as 1500."
)


@dataclass
class Sheet:
    """The mapping and `targets` call a field by its column name. `headers_of` and rows call it by its key."""

    table: Table
    mapping: Mapping
    catalogue: Catalogue
    is_followed: bool = False  # by the inbox, which files the columns `BESIDE` a row

    def __post_init__(self) -> None:
        wanted = {column.field for column in self.mapping.columns.values()}
        self.new_fields = [n for n in self.mapping.new_fields if n in wanted and own_key(n) not in self.catalogue]
        added = {own_key(name): self.mapping.own_field(name).as_field() for name in self.new_fields}
        written = {*wanted, *self.mapping.constants, *map(code_of, self.table.columns)}
        self.targets = VISIT_TARGETS if self.mapping.of_visits else targets(Catalogue(self.catalogue | added), written)
        self.names = {field.name: name for name, field in self.targets.items()}

        listed = {code_of(header): column for header, column in self.mapping.columns.items()}
        self.cells: dict[str, Sequence[str]] = {}  # the table's columns, and once more each that is read twice
        for header, cells in self.table.columns.items():
            self.cells[header] = cells
            if code_of(header + AGAIN) in listed:
                self.cells[header + AGAIN] = cells
        free = self.targets.keys() - {column.field for column in listed.values()}
        self.columns: dict[str, Column] = {}
        self.unknown: list[str] = []
        self.headers_of: dict[str, list[str]] = defaultdict(list)
        for header in self.cells:
            name = code_of(header)
            if name not in listed and name not in free:
                self.unknown.append(header)
            elif (column := listed.get(name, Column(name))).field:
                self.columns[header] = column
                self.headers_of[self.key_of(column.field)].append(header)
        self.headers_of = dict(self.headers_of)

    @property
    def inbox_only(self) -> tuple[str, ...]:
        """The fields that are no part of a row. In a history file, a date of birth gives the age."""
        return (*BESIDE, BORN) if self.mapping.of_visits else tuple(BESIDE)

    def key_of(self, name: str) -> str:
        return self.targets[name].name if name in self.targets else name

    def tally(self, header: str) -> dict[str, int]:
        return self.table.tally(header if header in self.table.columns else header.removesuffix(AGAIN))

    def field(self, key: str) -> Field:
        return self.targets[self.names[key]]

    def column_name(self, field: str | None) -> str | None:
        """What a report calls the column that a field came from."""
        pieces = {"age": [BORN], "embryo_grades": list(GRADE_PARTS)}
        headers = self.headers_of.get(field or "") or [
            header for piece in pieces.get(field or "", ()) for header in self.headers_of.get(piece, ())
        ]
        headers = [header.removesuffix(AGAIN) for header in headers]
        name = self.names.get(field or "", field)
        return name if list(map(code_of, headers)) in ([], [name]) else " + ".join(headers)

    def objections(self) -> list[Refused]:
        """What must be settled before the file can be read. Each names its setting or its column."""
        table, found = self.table, list[Refused]()
        if table.doubt:
            setting = "sheet" if table.sheets else "separator"
            together = f', or "{ALL_SHEETS}" for all of them together' if table.sheets else ""
            found.append(Ambiguous(table.doubt, f"Give the {setting} in the mapping{together}.", setting))
        for header in self.unknown:
            if (name := code_of(table.namesakes.get(header, ""))) in self.targets:
                reason = (
                    f"The header has more than one column named {name}. Say in a mapping how {quote(header)} is read."
                )
                found.append(Refused(reason, header))
        present = set(map(code_of, self.cells))
        for header, column in self.mapping.columns.items():
            if column.field and code_of(header) not in present:
                found.append(
                    Refused(
                        f"The mapping reads a column named {quote(header.removesuffix(AGAIN))}, which the file lacks."
                    )
                )
        found += [Refused(reason, header) for header in self.columns if (reason := self._objection(header))]
        for name in self.mapping.constants:
            if name not in self.targets or self.key_of(name) in self.headers_of:
                reason = "is read from a column too" if name in self.targets else "is not a field"
                found.append(Refused(f"{quote(name)} is given for every row, but {reason}.", name))
        return found + (self._lacking_for_visits() if self.mapping.of_visits else self._lacking_for_cycles())

    def _lacking_for_visits(self) -> list[Refused]:
        needs = {
            "the date of the visit": {"date"},
            "the cycle ID or as the patient ID": {"cycle_id", "patient_id"},
            "follicles, a result or a dose": set(MEASURED),
        }
        read = {*self.headers_of, *self.mapping.constants}
        return [Refused(f"No column is read as {what}.") for what, names in needs.items() if read.isdisjoint(names)]

    def _lacking_for_cycles(self) -> list[Refused]:
        found = []
        if self.headers_of.keys().isdisjoint({"age", BORN}):
            found.append(Refused("No column is read as the age or as the date of birth."))
        elif "age" not in self.headers_of and "start_date" not in self.headers_of | self.mapping.constants:
            found.append(Refused("A date of birth gives the age only with the start date, and no column has that."))
        has_key = "cycle_id" in self.headers_of or {"patient_id", "start_date"} <= self.headers_of.keys()
        if self.mapping.rows_are == "embryos" and not has_key:
            reason = "To bring a cycle's embryos together, a cycle ID is needed, or a patient ID and a start date."
            found.append(Refused(reason, "rows_are"))
        if self.mapping.rows_are != "embryos" and TRANSFERRED in self.headers_of:
            found.append(
                Refused("This is only for a file with one row for each embryo.", *self.headers_of[TRANSFERRED])
            )
        return found

    def _objection(self, header: str) -> str:
        column, name = self.columns[header], quote(header)
        if not (field := self.targets.get(column.field)):
            return f"The mapping reads {name} as {quote(column.field)}, which is not a field."
        if header != (first := self.headers_of[field.name][0]) and not takes_several(field):
            return f"{quote(first)} and {name} are both read as {field.label}. Choose one."
        if column.field in self.new_fields and "known" not in self.mapping.new_fields[column.field]:
            return f"Say when {name} is known: a question that is asked earlier must never see it."
        if column.unit and column.unit not in (units := units_of(field)):
            needs = f"Give the unit of {name}" if column.unit == ASK else f"{name} cannot be in {quote(column.unit)}"
            return f"{needs}: {' or '.join(units) or 'it has no unit'}."
        return ""


def open_sheet(file: IO[bytes], catalogue: Catalogue, mapping: Mapping) -> Sheet:
    """However much is still unsettled."""
    names = {*map(code_of, mapping.columns), *(() if mapping.of_visits else targets(catalogue))}
    named = visit_field_named if mapping.of_visits else fields_named
    table = read_table(file, mapping.layout, lambda word: code_of(word) in names or bool(named(word)))
    return Sheet(table, mapping, catalogue)


def read_sheet(file: IO[bytes], catalogue: Catalogue = FIELDS, mapping: Mapping | None = None) -> Sheet:
    sheet = open_sheet(file, catalogue, mapping or Mapping())
    needed, kind = (("date",), "visits") if sheet.mapping.of_visits else (("age", BORN), "history")
    is_unsettled = sheet.mapping.columns or sheet.table.doubt or sheet.table.namesakes
    if not is_unsettled and sheet.headers_of.keys().isdisjoint(needed):
        raise Refused(
            f"No header with a column named {needed[0]} was found in the first {HEADER_WITHIN_ROWS} rows. "
            f"Columns that are not named as in the {kind} file need a mapping."
        )
    for objection in sheet.objections():
        raise objection
    return sheet


def may_have_lost_zeros(sheet: Sheet, header: str) -> bool:
    """Zeros that only a number format shows cannot be read, and the app's patient may have them in her ID."""
    if not sheet.table.sheets or header not in sheet.headers_of.get("patient_id", ()):
        return False
    return any(cell.isdigit() and not cell.startswith("0") for cell in sheet.tally(header))


def not_read(sheet: Sheet) -> list[Problem]:
    """What is passed over, or guessed, without the mapping having said so."""
    reason = f"This is not a column of the {'visits' if sheet.mapping.of_visits else 'history'} file, and is not read."
    table, found = sheet.table, [Problem(header, reason, Severity.UNREADABLE) for header in sheet.unknown]
    if not sheet.is_followed:
        beside = [header for name in sheet.inbox_only for header in sheet.headers_of.get(name, ())]
        found += [Problem(header, "Only the inbox reads this column.", Severity.UNREADABLE) for header in beside]
    others = [quote(name) for name in table.sheets if name not in table.sheets_read]
    if others and sheet.mapping.sheet in ("", ALL_SHEETS):
        names = ", ".join(map(quote, table.sheets_read))
        read = f"sheets {names} are" if len(table.sheets_read) > 1 else f"sheet {names} is"
        found.append(Problem(None, f"Only {read} read, not {', '.join(others)}.", Severity.UNREADABLE))
    for name, header in table.lacking:
        if header in sheet.columns:
            reason = f"Sheet {quote(name)} has no such column, so its rows are blank here."
            found.append(Problem(header, reason, Severity.UNUSUAL))
    if table.layout.encoding and not sheet.mapping.encoding:
        reason = (
            f"The file is not Unicode, and was read as {label_of(table.layout.encoding)}. If its letters come out "
            "wrong, give its encoding, or save it as CSV (UTF-8)."
        )
        found.append(Problem(None, reason, Severity.UNUSUAL))
    return found
