"""Reads one column at a time: its notation is settled as a whole, and each distinct cell is read once."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from apps.imports.files.encodings import label_of
from apps.imports.files.table import Table
from apps.imports.mapping.document import ASK, Column
from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.targets import GRADE_PARTS, TRANSFERRED, units_of
from apps.imports.reading.pregnancy_tests import DASHES, read_tests
from ivf.errors import Ambiguous, Refused
from ivf.record.catalogue import FIELDS, Field
from ivf.record.dates import AmbiguousDate, DateOrYear, day_comes_first
from ivf.record.follicles import Follicles, has_decimal_commas
from ivf.record.problems import Problem, Severity
from ivf.record.values import (
    AmbiguousNumber,
    Category,
    Identifier,
    Kind,
    Notation,
    Number,
    PositiveOrNegative,
    Text,
    decimal_mark,
    is_blank,
    quote,
)
from ivfclinic.plumbing.cells import unescape

# Left blank, each of these would turn into something that the file did not say.
ESSENTIAL = {"age", "patient_id", "cycle_id", "date", "leading_only", TRANSFERRED}
ESSENTIAL |= {name for name, field in FIELDS.items() if field.default}
UNKNOWN = ("unknown", "?")
# East Asian keyboards type digits, signs and Latin letters at full width, and French ones keep a number from breaking.
USUAL = {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)} | {0x2266: "≤", 0x2267: "≥"}
SPACES = dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), " ")
SETTLED_BY = {AmbiguousDate: "date_order", AmbiguousNumber: "decimal_mark"}


@dataclass
class ReadColumn:
    header: str
    field: Field
    cells: Sequence[str]
    meanings: dict[str, Any]  # the value or the `Problem` of each distinct cell that is not blank
    doubt: Ambiguous | None = None  # names the setting that would settle it

    @property
    def values(self) -> list[Any]:
        return list(map(self.meanings.get, self.cells)) if self.meanings else [None] * len(self.cells)


def read_columns(sheet: Sheet) -> list[ReadColumn]:
    """Where a column does not settle its notation, the mapping does, or else the rest of the file."""
    table, mapping = sheet.table, sheet.mapping
    fields = {header: sheet.targets[column.field] for header, column in sheet.columns.items()}
    texts = {header: decoded(sheet.cells[header], column, fields[header]) for header, column in sheet.columns.items()}
    typed = {
        kind: {h: set(texts[h].values()) - table.exact for h in fields if isinstance(fields[h].kind, kind)}
        for kind in (Number, DateOrYear)
    }
    marks = {header: decimal_mark(cells) for header, cells in typed[Number].items()}
    lists = [header for header in fields if isinstance(fields[header].kind, Follicles)]
    if has_decimal_commas(text for header in lists for text in texts[header].values()):
        marks |= dict.fromkeys(lists, ",")
    mark = mapping.decimal_mark or decimal_mark(set().union(*typed[Number].values()))
    orders = {header: day_comes_first(cells) for header, cells in typed[DateOrYear].items()}
    order = (
        mapping.date_order == "day_first" if mapping.date_order else day_comes_first(chain(*typed[DateOrYear].values()))
    )

    read = []
    for header, field in fields.items():
        day_first = order if orders.get(header) is None else orders[header]
        notation = Notation(marks.get(header) or mark, day_first, counts_from_1904=table.counts_from_1904)
        read.append(read_column(header, field, sheet.columns[header], texts[header], notation, sheet))
    for name in mapping.constants.keys() & sheet.targets.keys():
        text = mapping.constants[name]
        column = read_column(name, sheet.targets[name], Column(name), {text: text}, Notation("."), sheet)
        if isinstance(problem := column.meanings.get(text), Problem):
            raise Refused(f"{name}, for every row: {problem.reason}", name)
        read.append(replace(column, cells=[text] * len(table.numbers)))
    return read


def read_column(
    header: str, field: Field, column: Column, texts: dict[str, str], notation: Notation, sheet: Sheet
) -> ReadColumn:
    read = ReadColumn(header, field, sheet.cells.get(header, ()), {})
    kind, exact = field.kind, sheet.table.exact
    if isinstance(kind, PositiveOrNegative):
        return replace(read, meanings=read_tests(field, texts))
    if isinstance(kind, Number):
        kind = replace(kind, other_units=units_of(field))
        notation = notation._replace(unit="" if column.unit == ASK else column.unit)
        if not notation.decimal_mark:
            notation = notation._replace(decimal_mark=_only_possible_mark(kind, set(texts.values()) - exact, notation))
    other_unit = "" if column.unit else seeming_unit(field, texts.values(), notation)
    is_coded = field.name in GRADE_PARTS and any(column.codes.values())

    for cell, text in texts.items():
        try:
            if other_unit and not text[-1].isalpha():
                raise Refused(f"{quote(text)}: the whole column looks as if it is in {other_unit}. Give its unit.")
            if is_coded and cell.isdigit() and cell not in column.codes:
                raise Refused(f"{quote(cell)} is not among the codes that the mapping gives for this column.")
            read.meanings[cell] = kind.read(text, notation._replace(decimal_mark=".") if text in exact else notation)
        except Refused as refusal:
            severity = Severity.IMPOSSIBLE if field.name in ESSENTIAL else Severity.UNREADABLE
            read.meanings[cell] = Problem(field.name, str(refusal), severity)
            if isinstance(refusal, Ambiguous) and not read.doubt:
                read.doubt = Ambiguous(f"Column {header}: {refusal.doubt}", refusal.way_out, SETTLED_BY[type(refusal)])
    is_kept = sheet.is_followed or field.name not in sheet.inbox_only
    if isinstance(kind, Text) and is_kept and header in sheet.cells:  # any other kind reports a garbled cell
        read.doubt = _doubt_about_letters(header, texts, sheet.table)
    return read


def _doubt_about_letters(header: str, cells: Collection[str], table: Table) -> Ambiguous | None:
    if not (rival := table.rival_reading(cells)):
        return None
    encoding = table.layout.encoding
    return Ambiguous(
        f"Column {header}: the file is not Unicode, and its few accents do not settle its encoding. It has "
        f"{quote(rival.cell)} in {label_of(encoding)}, or {quote(rival.reading)} in {label_of(rival.encoding)}.",
        f"Give the encoding, as with --encoding {encoding} or {rival.encoding}, or save the sheet as CSV (UTF-8).",
        "encoding",
    )


def seeming_unit(field: Field, texts: Collection[str], notation: Notation) -> str:
    """Another unit than the field's own, if the column's numbers make sense only in that."""
    kind, units = field.kind, units_of(field)
    if len(units) < 2 or not isinstance(kind, Number) or not (numbers := bare_numbers(texts, notation)):
        return ""
    if "fraction" in units:
        return "fractions of 1" if max(numbers) <= 1 and len(set(numbers) - {0, 1}) > 1 else ""
    if 2 * sum(kind.low <= number <= kind.high for number in numbers) >= len(numbers):
        return ""
    for unit, size in units.items():
        if share_usual(kind, [number / size for number in numbers]) >= 0.9:
            return "centimetres" if unit == "cm" else unit
    return ""


def bare_numbers(texts: Collection[str], notation: Notation) -> list[float]:
    """Those of the texts that are numbers without a unit."""
    numbers, any_number = [], Number(-1e12, 1e12)
    for text in texts:
        try:
            numbers.append(any_number.read(text, notation))
        except Refused:
            continue
    return numbers


def share_usual(kind: Number, numbers: Sequence[float]) -> float:
    return sum(kind.low <= number <= kind.high and kind.is_usual(number) for number in numbers) / max(len(numbers), 1)


def decoded(cells: Sequence[str], column: Column, field: Field) -> dict[str, str]:
    """The text that each distinct cell stands for, unless that is a blank.

    A blank takes the field's default, so where there is one a word for unknown is not a blank. In a test's column
    a dash may be a minus.
    """
    kept = UNKNOWN if field.default else DASHES if isinstance(field.kind, PositiveOrNegative) else ()
    codes = {cell.casefold(): text for cell, text in column.codes.items()}
    texts = {}
    for cell in dict.fromkeys(cells if any(cells) else cells[:1]):  # a standard sheet has many blank columns
        text = codes.get(cell.casefold(), cell) if codes else cell
        if not text.isascii() and not isinstance(field.kind, Identifier):
            text = _in_usual_letters(text, field)
        if not is_blank(text) or text.casefold() in kept:
            texts[cell] = unescape(text)
    return texts


def _in_usual_letters(text: str, field: Field) -> str:
    """A clinic's own word in another script keeps its own punctuation."""
    composed = unicodedata.normalize("NFC", text).translate(SPACES)
    usual = composed.translate(USUAL)
    return composed if isinstance(field.kind, Category) and not usual.isascii() else usual


def _only_possible_mark(kind: Number, texts: Collection[str], notation: Notation) -> str | None:
    """The decimal mark under which every number is possible, if there is just one."""
    marked = [text for text in texts if "," in text or "." in text]

    def fits(mark: str) -> int:
        return sum(can_be_read(kind, text, notation._replace(decimal_mark=mark)) for text in marked)

    point, comma = fits("."), fits(",")
    if point == comma or max(point, comma) < len(marked):
        return None
    return "." if point > comma else ","


def can_be_read(kind: Kind, text: str, notation: Notation) -> bool:
    try:
        kind.read(text, notation)
    except Refused:
        return False
    return True
