"""As much of a table as the page of its columns shows. It is kept with an upload, so that the page reads no file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

from apps.imports.files.sheets import SheetRow
from apps.imports.files.table import Layout, Table
from ivf.record.problems import Problem, Severity

ROWS = 40
DISTINCT = 60  # of each column's cells, which is more than a list of choices may have
SPARE = 2500  # distinct cells beyond that, which go to the columns that they complete
LONGEST_CELL = 1001  # longer than any field allows


def excerpt_of(table: Table) -> dict[str, Any]:
    numbers = table.numbers[:ROWS]
    columns = {header: [cell[:LONGEST_CELL] for cell in cells[:ROWS]] for header, cells in table.columns.items()}
    tallies = _tallies(table)
    shown = set[str]().union(*columns.values(), *tallies.values())
    return vars(table) | {
        "columns": columns,
        "numbers": numbers,
        "faults": [
            [number, fault.reason, fault.severity.name] for number in numbers if (fault := table.faults.get(number))
        ],
        "exact": sorted(table.exact & shown),
        "tallies": tallies,
    }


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


def table_of(excerpt: dict[str, Any]) -> Table:
    """Past its rows each column goes on with its other common cells, which help to settle its notation."""
    table = Table(**excerpt)
    is_stacked = len(table.sheets_read) > 1
    return replace(
        table,
        layout=Layout(*table.layout),
        columns={header: [*cells, *table.tallies[header]] for header, cells in table.columns.items()},
        numbers=[SheetRow.of(number, table.sheets_read) if is_stacked else number for number in table.numbers],
        faults={number: Problem(None, reason, Severity[severity]) for number, reason, severity in excerpt["faults"]},
        exact=frozenset(table.exact),
    )
