"""What the page of columns shows of a sheet under its mapping."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from apps.clinic.models import OwnField, Policy
from apps.clinic.pages import digest
from apps.imports.asking.proposing import FEW_CODES, commonest
from apps.imports.files.encodings import OLDER, label_of
from apps.imports.files.sheets import ALL_SHEETS
from apps.imports.mapping.document import AGAIN, ASK, CHOICES, Column, NewField
from apps.imports.mapping.new_fields import try_new_fields
from apps.imports.mapping.sheet import NO_ZEROS, Sheet, may_have_lost_zeros
from apps.imports.mapping.targets import units_of
from apps.imports.reading.bare_outcomes import Bare, count_bare, settle_bare_outcomes
from apps.imports.reading.columns import ReadColumn, read_columns
from apps.imports.reading.lines import AnyLine
from apps.imports.reading.pregnancy_tests import DASHES
from apps.imports.reading.rows import lines_of
from apps.imports.reading.visits import visit_lines_of
from ivf.errors import Ambiguous, Refused
from ivf.record.catalogue import Field, Moment
from ivf.record.dates import DateOrYear
from ivf.record.grades import read_grades, write_grades
from ivf.record.problems import Problem, Severity
from ivf.record.values import Choice, Choices, Identifier, YesNo, code_of

UNKNOWN = "unknown"
NEEDS_ITS_DAY = re.compile(r"\b[1-6] ?[A-C]\b", re.IGNORECASE)
SAMPLES, PREVIEWED = 4, 5
COLUMNS_SHOWN = 50
CONSTANTS = ("cycle_type", "egg_source", "insemination", "embryos_transferred", "transfer_day")
MOMENTS = {Moment.IDENTITY: "Identity", **OwnField.MOMENTS, Moment.OUTCOME: "Outcome"}
SETTINGS = {
    "sheet": "Sheet",
    "rows_are": "Each row is",
    "separator": "Separator",
    "encoding": "Encoding",
    "decimal_mark": "Decimal mark",
    "date_order": "Dates",
}


class Code(NamedTuple):
    key: str
    cell: str
    means: str


class Select(NamedTuple):
    name: str
    label: str
    options: dict[str, str]
    value: str
    asked: bool = False


class Preview(NamedTuple):
    fields: list[Field]
    rows: list[tuple[AnyLine, list[str | Problem]]]


@dataclass
class ShownColumn:
    key: str
    header: str
    column: Column
    samples: list[tuple[str, str | Problem | None]]  # each cell with what it is read as
    fields: str = ""  # the options to read it as
    may_be_read_again: bool = False
    unreadable: int = 0
    has_more: bool = False  # than the cells that were looked at
    units: tuple[str, ...] = ()
    codes: tuple[Code, ...] = ()
    options: dict[str, str] | None = None  # what a code can stand for, if not just any text
    new_field: NewField | None = None
    question: str = ""
    note: str = ""


def key_of(text: str) -> str:
    """Names a form field after a header or a cell, so that an answer can never land on another."""
    return digest(text)


class MappingPage:
    moments = OwnField.MOMENTS

    def __init__(self, sheet: Sheet, policy: Policy, part: int = 0) -> None:
        """A wide sheet's columns are shown one `part` at a time."""
        self.sheet, self.policy, self.mapping = sheet, policy, sheet.mapping
        headers = list(sheet.cells)
        self.parts = [headers[first : first + COLUMNS_SHOWN] for first in range(0, len(headers), COLUMNS_SHOWN)]
        self.part = min(part, len(self.parts) - 1)
        self._questions = sheet.objections()
        self._read: dict[str, ReadColumn] = {}
        for header, column in list(sheet.columns.items()):
            if column.field not in sheet.targets:
                del sheet.columns[header]
        try:
            self._read = {column.header: column for column in read_columns(sheet)}
            self._questions += [column.doubt for column in self._read.values() if column.doubt]
            try_new_fields(sheet)
        except Refused as refusal:
            self._questions.append(refusal)

    @property
    def questions(self) -> list[tuple[str, str]]:
        """What must be answered before the file is checked, each with the ID of the place to answer it."""
        return [(self._place(question.field), _for_this_page(question)) for question in self._questions]

    @property
    def is_plain(self) -> bool:
        """Whether the file is a history or visits file as it stands, with nothing to ask or to confirm."""
        as_named = all(column == Column(code_of(header)) for header, column in self.mapping.columns.items())
        return (
            as_named
            and self.mapping.rows_are != "embryos"
            and not (self._questions or self.sheet.table.layout.encoding)
        )

    @property
    def encoding(self) -> str:
        """In words, if the file is not Unicode."""
        return label_of(self.sheet.table.layout.encoding)

    @property
    def asks_for_encoding(self) -> bool:
        return "encoding" in dict(self.questions)

    @property
    def accented(self) -> list[str]:
        """Some cells by which to tell whether the encoding is right."""
        cells = (cell for header, column in self.sheet.cells.items() for cell in (header, *column))
        return list(dict.fromkeys(cell for cell in cells if not cell.isascii()))[: 2 * SAMPLES]

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each question with the address of its place, which may be among other columns than are shown."""
        parts = {
            f"field-{key_of(h)}": part for part, headers in enumerate(self.parts) if part != self.part for h in headers
        }
        return [(f"?part={parts[at]}#{at}" if at in parts else f"#{at}", text) for at, text in self.questions]

    @property
    def settings(self) -> Iterator[Select]:
        table, asked = self.sheet.table, {question.field for question in self._questions}
        sheets = {name: name for name in table.sheets} | {ALL_SHEETS: "All that hold cycles, together"}
        encodings = {name: label_of(name) for name in (*OLDER, self.mapping.encoding) if name}
        choices = {"sheet": sheets, "encoding": encodings, **CHOICES}
        applies = {
            "sheet": table.sheets,
            "separator": not table.sheets,
            "encoding": self.encoding or self.mapping.encoding,
        }
        for name, label in SETTINGS.items():
            if applies.get(name, True):
                found = choices[name].get(getattr(table.layout, name, ""))
                blank = "Choose…" if name in asked else f"As found: {found}" if found else "As the file shows"
                options = choices[name] if name == "rows_are" else {"": blank, **choices[name]}
                yield Select(name, label, options, getattr(self.mapping, name), name in asked)

    @property
    def constants(self) -> Iterator[Select]:
        for name in dict.fromkeys([*CONSTANTS, *self.mapping.constants]):
            value, field = self.mapping.constants.get(name, ""), self.sheet.targets.get(name)
            if field and (value or field.name not in self.sheet.headers_of):
                numbers = range(1, 8) if name == "transfer_day" else range(8)
                options = _options(field) or {str(number): str(number) for number in numbers}
                blank = f"Taken as {options[field.default].lower()}" if field.default in options else "Not given"
                options = {"": blank, **({value: value} if value else {}), **options}
                yield Select(f"every-{name}", field.label, options, value)

    @cached_property
    def _fields(self) -> SafeString:
        """Made once, since every column has them all."""
        groups = defaultdict(list)
        for name, field in self.sheet.targets.items():
            groups[field.known].append((name, field.label))
        options = (
            (MOMENTS[at], format_html_join("", '<option value="{}">{}</option>', groups[at])) for at in sorted(groups)
        )
        return format_html_join("", '<optgroup label="{}">{}</optgroup>', options)

    @property
    def columns(self) -> list[ShownColumn]:
        return [self.shown(header) for header in self.parts[self.part]]

    @property
    def preview(self) -> Preview | None:
        """The first cycles as they will stand."""
        if self._questions:
            return None
        lines: Sequence[AnyLine]
        if self.mapping.of_visits:
            lines = visit_lines_of(self.sheet, list(self._read.values()))
        else:
            lines = cycles = lines_of(self.sheet, list(self._read.values()), self.policy.best_cleavage_grade)
            standing = [line for line in cycles if not line.is_rejected]
            settle_bare_outcomes(standing, self.sheet.headers_of, {}, count_bare(standing, {}, Bare()))
        lines = lines[:PREVIEWED]
        fields = [field for field in self.sheet.targets.values() if any(field.name in line.row for line in lines)]
        rows = [(line, [_said(field, line.row.get(field.name)) for field in fields]) for line in lines]
        return Preview(fields, rows)

    def shown(self, header: str) -> ShownColumn:
        column, cells = self.mapping.columns.get(header, Column()), commonest(self.sheet, header)
        shown = ShownColumn(key_of(header), header, column, [(cell, None) for cell in cells[:SAMPLES]])
        chosen = format_html('<option value="{}"', column.field)
        shown.fields = SafeString(self._fields.replace(chosen, chosen + " selected"))
        shown.may_be_read_again = (
            bool(column.field) and not header.endswith(AGAIN) and header + AGAIN not in self.sheet.cells
        )
        shown.question = " ".join(_for_this_page(each) for each in self._questions if each.field == header)
        if column.field in self.sheet.new_fields:
            shown.new_field = self.mapping.new_fields[column.field]
        if not (read := self._read.get(header)):
            return shown

        meanings = read.meanings
        cells += [dash for dash in DASHES if dash in meanings and dash not in cells]  # where it is not a blank
        if read.field.name == "embryo_grades":
            meanings = {cell: self._grades_meant(text) for cell, text in meanings.items()}
        if read.doubt:
            meanings = {cell: _without(read.doubt.way_out, meaning) for cell, meaning in meanings.items()}
        bad = {cell for cell, meaning in meanings.items() if isinstance(meaning, Problem)}
        worst = [cell for cell in cells if cell in bad] or sorted(bad)
        samples = [cell for cell in cells if cell not in bad][:SAMPLES] + worst[:1]
        shown.samples = [(cell, _said(read.field, meanings.get(cell))) for cell in samples]
        if column.unit == ASK:
            shown.samples = [(cell, None) for cell in cells[:SAMPLES]]
        else:
            tally = self.sheet.tally(header)
            shown.unreadable = sum(tally.get(cell, 1) for cell in bad)
            shown.has_more = sum(tally.values()) < self.sheet.table.height
        shown.note = NO_ZEROS if may_have_lost_zeros(self.sheet, header) else ""
        shown.units = tuple(units) if len(units := units_of(read.field)) > 1 else ()
        shown.options = _options(read.field)
        is_list = len(cells) <= FEW_CODES and not isinstance(read.field.kind, Identifier | DateOrYear)
        coded = (
            sorted(cells) if is_list else [*list(column.codes)[:FEW_CODES], *([] if read.doubt else worst[:FEW_CODES])]
        )
        shown.codes = tuple(
            Code(f"code-{key_of(header + cell)}", cell, (column.codes[cell] or UNKNOWN) if cell in column.codes else "")
            for cell in dict.fromkeys(coded)
        )
        return shown

    def _grades_meant(self, text: Any) -> Any:
        """A grade that needs its day is shown as typed, since the day is in another column."""
        try:
            if isinstance(text, Problem) or NEEDS_ITS_DAY.search(text):
                return text
            return "; ".join(grade.meaning for grade in read_grades(text, None, self.policy.best_cleavage_grade))
        except Refused as refusal:
            return Problem("embryo_grades", str(refusal), Severity.UNREADABLE)

    def _place(self, name: str | None) -> str:
        if name in self.sheet.cells:
            return f"field-{key_of(str(name))}"
        return f"every-{name}" if name in self.mapping.constants else name or "columns"


def _for_this_page(question: Refused) -> str:
    """The advice to change the file, or a mapping's JSON, is for commands."""
    return question.doubt if isinstance(question, Ambiguous) else str(question)


def _without(way_out: str, meaning: Any) -> Any:
    """This page settles a doubt with one choice, so nobody is told to rewrite the file."""
    if isinstance(meaning, Problem):
        return meaning._replace(reason=meaning.reason.removesuffix(way_out).strip())
    return meaning


def _options(field: Field) -> dict[str, str] | None:
    if isinstance(field.kind, YesNo):
        return {"yes": field.kind.say(True), "no": field.kind.say(False)}
    return dict(field.kind.options) if isinstance(field.kind, Choice) and not isinstance(field.kind, Choices) else None


def _said(field: Field, value: Any) -> str | Problem:
    if value is None or isinstance(value, Problem):
        return value or ""
    return write_grades(value) if field.name == "embryo_grades" and isinstance(value, tuple) else field.kind.say(value)
