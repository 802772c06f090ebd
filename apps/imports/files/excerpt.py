"""As much of a table as the page of its columns shows. It is kept with an upload, so that the page reads no file."""

from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import TypedDict

from apps.imports.files.sheets import SheetRow
from apps.imports.files.table import Layout, Table
from ivf.record.problems import Problem, Severity

ROWS = 40
DISTINCT = 60  # of each column's cells, which is more than a list of choices may have
SPARE = 2500  # distinct cells beyond that, which go to the columns that they complete
LONGEST_CELL = 1001  # longer than any field allows


class Excerpt(TypedDict):
    """A `Table` as JSON."""

    columns: dict[str, list[str]]
    numbers: list[int]
    faults: list[tuple[int, str, str]]  # the row, the reason and the name of its severity
    namesakes: dict[str, str]
    layout: tuple[str, str, int, str]
    height: int
    doubt: str
    other_encodings: list[str]
    sheets: list[str]
    sheets_read: list[str]
    lacking: list[tuple[str, str]]
    exact: list[str]
    counts_from_1904: bool
    tallies: dict[str, dict[str, int]]


def excerpt_of(table: Table) -> Excerpt:
    numbers = table.numbers[:ROWS]
    columns = {header: [cell[:LONGEST_CELL] for cell in cells[:ROWS]] for header, cells in table.columns.items()}
    tallies = _tallies(table)
    shown = set[str]().union(*columns.values(), *tallies.values())
    return Excerpt(
        columns=columns,
        numbers=numbers,
        faults=[(row, fault.reason, fault.severity.name) for row in numbers if (fault := table.faults.get(row))],
        namesakes=table.namesakes,
        layout=table.layout,
        height=table.height,
        doubt=table.doubt,
        other_encodings=table.other_encodings,
        sheets=table.sheets,
        sheets_read=table.sheets_read,
        lacking=table.lacking,
        exact=sorted(table.exact & shown),
        counts_from_1904=table.counts_from_1904,
        tallies=tallies,
    )


def _tallies(table: Table) -> dict[str, dict[str, int]]:
    """A whole tally lets the page say exactly how many cells cannot be read."""
    tallies, spare = {}, SPARE
    for header in sorted(table.columns, key=lambda header: len(table.tally(header))):
        tally = table.tally(header)
        is_kept_whole = sum(tally.values()) == table.height and len(tally) - DISTINCT <= spare
        kept = len(tally) if is_kept_whole else DISTINCT
        spare -= max(0, kept - DISTINCT)
        tallies[header] = {cell[:LONGEST_CELL]: times for cell, times in islice(tally.items(), kept)}
        if table.layout.encoding and (accented := _most_telling(table, table.columns[header])):
            tallies[header].setdefault(accented[:LONGEST_CELL], 1)
    return tallies


def _most_telling(table: Table, cells: Sequence[str]) -> str:
    """Of the encoding, so that the page can show it and ask about it however rare the accents are."""
    rival = table.rival_reading(cells)
    return rival.cell if rival else next(filterfalse(str.isascii, cells), "")


def table_of(excerpt: Excerpt) -> Table:
    """Past its rows each column goes on with its other common cells, which help to settle its notation."""
    sheets_read, tallies = excerpt["sheets_read"], excerpt["tallies"]
    return Table(
        columns={header: [*cells, *tallies[header]] for header, cells in excerpt["columns"].items()},
        numbers=[SheetRow.of(row, sheets_read) if len(sheets_read) > 1 else row for row in excerpt["numbers"]],
        faults={row: Problem(None, reason, Severity[severity]) for row, reason, severity in excerpt["faults"]},
        namesakes=excerpt["namesakes"],
        layout=Layout(*excerpt["layout"]),
        height=excerpt["height"],
        doubt=excerpt["doubt"],
        other_encodings=excerpt["other_encodings"],
        sheets=excerpt["sheets"],
        sheets_read=sheets_read,
        lacking=excerpt["lacking"],
        exact=frozenset(excerpt["exact"]),
        counts_from_1904=excerpt["counts_from_1904"],
        tallies=tallies,
    )
