"""Finds the table in a file: its sheets or its separator, and its header."""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import filterfalse, islice
from typing import IO, NamedTuple

from apps.imports.files import limits
from apps.imports.files.body import Body, read_body
from apps.imports.files.delimited import SEPARATORS, Delimited
from apps.imports.files.encodings import UNICODE
from apps.imports.files.sheets import ALL_SHEETS, stacked
from apps.imports.files.workbook import OLD_EXCEL, ZIP, read_workbook
from ivf.errors import Refused
from ivf.record.values import code_of, quote

NOT_TABLES = {b"%PDF": "a PDF", b"\x89PNG": "a picture", b"\xff\xd8\xff": "a picture", b"\x1f\x8b": "a gzip archive"}
NOT_TABLES |= dict.fromkeys([b"<html", b"<HTML", b"<!DOCTYPE", b"<!doctype", b"<table", b"<?xml"], "a web page or XML")
EMPTY = "The file is empty."
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
TALLIED = 500  # of a column's distinct cells


class Layout(NamedTuple):
    """Where the table is, and how it is written. What is left blank is found from the file."""

    sheet: str = ""
    separator: str = ""
    header_row: int = 0
    encoding: str = ""  # blank for Unicode and for a workbook


class Rival(NamedTuple):
    cell: str
    encoding: str
    reading: str  # of the cell, in that encoding


@dataclass(kw_only=True)
class Table(Body):
    layout: Layout
    height: int  # the file's number of rows, of which an excerpt has only the first
    doubt: str = ""  # why the sheet or the separator has to be asked for
    other_encodings: list[str] = field(default_factory=list)  # that its text could as well be in
    sheets: list[str] = field(default_factory=list)
    sheets_read: list[str] = field(default_factory=list)
    lacking: list[tuple[str, str]] = field(default_factory=list)  # each sheet with a header that only others have
    exact: frozenset[str] = frozenset()  # cells that a workbook holds as fractions, whatever mark its text has
    counts_from_1904: bool = False
    tallies: dict[str, dict[str, int]] = field(default_factory=dict)

    def tally(self, header: str) -> dict[str, int]:
        """A column's commonest cells, each with its number of rows."""
        if header not in self.tallies:
            self.tallies[header] = dict(Counter(self.columns[header]).most_common(TALLIED))
        return self.tallies[header]

    def rival_reading(self, cells: Collection[str]) -> Rival | None:
        """The first of these cells that would be different in another likely encoding."""
        for other in self.other_encodings:
            for cell in filterfalse(str.isascii, cells):
                if (reading := cell.encode(self.layout.encoding, "replace").decode(other, "replace")) != cell:
                    return Rival(cell, other, reading)
        return None


class Candidate(NamedTuple):
    score: tuple[int, int]
    header_row: int
    header: list[str]


def read_table(file: IO[bytes], layout: Layout, is_known: Callable[[str], bool]) -> Table:
    """The header is the row with the most names that `is_known`, or else with the most words."""
    if not file.seekable():
        file = io.BytesIO(file.read(limits.MOST_BYTES + 1))
    file.seek(0, io.SEEK_END)
    limits.require_size(file.tell())
    file.seek(0)
    start = file.read(16)
    for signature, kind in NOT_TABLES.items():
        if start.startswith(signature):
            raise Refused(f"The file is {kind}, not a spreadsheet. Use CSV, TSV, XLSX, XLS or ODS.")
    return (_from_workbook if start.startswith((ZIP, OLD_EXCEL)) else _from_text)(file, layout, is_known)


def _from_text(file: IO[bytes], layout: Layout, is_known: Callable[[str], bool]) -> Table:
    text = Delimited(file, layout.encoding)
    found: dict[str, Candidate] = {}
    for separator in layout.separator or SEPARATORS:
        to_match = max((each.score[0] for each in found.values()), default=0)
        found[separator] = _find_header(text.first_rows(separator), layout.header_row, is_known, to_match)
    separator, best = max(found.items(), key=lambda item: item[1].score)
    rivals = [other for other, each in found.items() if each.score == best.score and each.header != best.header]
    doubt = ""
    if rivals and len(best.header) > 1:
        doubt = f"The cells could be separated by a {SEPARATORS[separator]} or by a {SEPARATORS[rivals[0]]}."
    header = _checked(best)
    text.require_room(best.header_row, separator, sum(map(bool, header)))
    body = read_body(header, best.header_row, text.rows_after(best.header_row, separator))
    layout = Layout("", separator, best.header_row, "" if text.encoding in UNICODE else text.encoding)
    return Table(**vars(body), layout=layout, height=len(body.numbers), doubt=doubt, other_encodings=text.others)


def _from_workbook(file: IO[bytes], layout: Layout, is_known: Callable[[str], bool]) -> Table:
    sheets, exact, counts_from_1904 = read_workbook(file)
    if not sheets:
        raise Refused("The workbook is empty.")
    if layout.sheet not in ("", ALL_SHEETS, *sheets):
        raise Refused(f"The workbook has no sheet named {quote(layout.sheet)}.", "sheet")
    found = {
        name: _find_header(sheets[name][: limits.HEADER_WITHIN_ROWS], layout.header_row, is_known)
        for name in ([layout.sheet] if layout.sheet in sheets else sheets)
    }
    name, best = max(found.items(), key=lambda item: item[1].score)
    alike = {other: each for other, each in found.items() if 2 * each.score[0] > best.score[0]}
    chosen, doubt = {name: best}, ""
    if len(alike) > 1 and (layout.sheet == ALL_SHEETS or _are_years(alike)):
        chosen, name = alike, ALL_SHEETS
    elif len(alike) > 1:
        doubt = f"More than one sheet could hold the cycles: {', '.join(map(quote, alike))}."
    bodies = {
        sheet: read_body(_checked(each), each.header_row, islice(sheets[sheet], each.header_row, None))
        for sheet, each in chosen.items()
    }
    body, lacking = stacked(bodies) if name == ALL_SHEETS else (bodies[name], [])
    return Table(
        **vars(body),
        layout=Layout(name, "", best.header_row),
        height=len(body.numbers),
        doubt=doubt,
        sheets=list(sheets),
        sheets_read=list(chosen),
        lacking=lacking,
        exact=exact,
        counts_from_1904=counts_from_1904,
    )


def _are_years(sheets: dict[str, Candidate]) -> bool:
    """Sheets with the same columns, whose names differ only in a year. Others may be copies, or kinds of cycle."""
    headers = {frozenset(map(code_of, filter(None, each.header))) for each in sheets.values()}
    return len(headers) == 1 and len({YEAR.sub("*", name) for name in sheets}) == 1


def _find_header(rows: list[list[str]], given: int, is_known: Callable[[str], bool], to_match: int = 0) -> Candidate:
    """A row with too few words to match the known names of another is not looked up, which is slow."""
    best = Candidate((0, 0), given, [])
    for number, row in enumerate(rows, 1):
        if given in (0, number):
            words = {cell for cell in row[: limits.MOST_COLUMNS] if any(map(str.isalpha, cell[:100]))}
            if len(words) < max(to_match, best.score[0]):
                continue
            score = sum(len(word) < 100 and is_known(word) for word in words), len(words) + any(map(str.strip, row))
            if score > best.score:
                best = Candidate(score, number, [" ".join(cell.split()) for cell in row])
    return best


def _checked(found: Candidate) -> list[str]:
    if not any(found.header):
        raise Refused(f"Row {found.header_row} is empty, so it is not the header." if found.header_row else EMPTY)
    if any(found.header[limits.MOST_COLUMNS :]):
        raise Refused(limits.TOO_MANY_COLUMNS)
    return found.header[: limits.MOST_COLUMNS]
