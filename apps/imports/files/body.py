"""The rows under a header, as columns in which equal cells share one string."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, zip_longest

from apps.imports.files import limits
from ivf.errors import Refused
from ivf.record.problems import Problem, Severity
from ivf.record.values import code_of

SUMMARIES = {
    *("total", "totals", "grand total", "subtotal", "sum", "mean", "average", "median"),
    *("summe", "gesamt", "mittelwert"),
}
OVERLONG = "The row has more cells than the header. A value may hold the separator without quotes."
SHORT = "The row has fewer cells than the header. If one was left out, those after it are in the wrong columns."
CELLS_AT_ONCE = 100_000


@dataclass
class Body:
    columns: dict[str, Sequence[str]] = field(default_factory=dict)  # by header, as it was typed
    numbers: list[int] = field(default_factory=list)  # of the rows, as a spreadsheet would show them
    faults: dict[int, Problem] = field(default_factory=dict)  # of whole rows, by their number
    namesakes: dict[str, str] = field(default_factory=dict)  # headers that had to be numbered, and what was typed


def read_body(header: list[str], header_row: int, rows: Iterable[list[str]]) -> Body:
    body, height = Body(), 0
    columns: dict[int, list[str]] = {}  # by place, from the first cell that is not blank
    stripped: dict[int, Callable[[str], str]] = defaultdict(lambda: cache(str.strip))  # so equal cells are shared
    filled = _filled_rows(header, header_row, rows, body)
    while batch := list(islice(filled, CELLS_AT_ONCE // len(header))):
        for place, cells in enumerate(zip(*batch, strict=True)):
            if place not in columns and "".join(cells).strip():
                columns[place] = [""] * height
            if place in columns:
                columns[place] += map(stripped[place], cells)
        height += len(batch)
        limits.require_room(height, len(columns))
    blank = [""] * height
    columns = {place: blank for place, name in enumerate(header) if name} | columns
    _name_columns(body, [(header[place] or f"(column {place + 1})", columns[place]) for place in sorted(columns)])
    return body


def _filled_rows(header: list[str], header_row: int, rows: Iterable[list[str]], body: Body) -> Iterator[list[str]]:
    """Each as wide as the header. Notes its number and faults in `body`."""
    width, first = len(header), header[0].casefold()
    short, is_any_padded = [], False
    for number, cells in enumerate(rows, header_row + 1):
        lead = next(filter(None, map(str.strip, cells)), "").casefold()
        if not lead or (cells[0].strip().casefold() == first and _repeats(header, cells)):
            continue
        if len(cells) > width:
            if "".join(cells[limits.MOST_COLUMNS :]).strip():
                raise Refused(limits.TOO_MANY_COLUMNS)
            if "".join(cells[width:]).strip():
                body.faults[number] = Problem(None, OVERLONG, Severity.IMPOSSIBLE)
            cells = cells[:width]
        elif len(cells) < width and any(header[len(cells) :]):
            short.append(number)
        if lead.rstrip(":") in SUMMARIES:
            body.faults[number] = Problem(None, "This looks like a row of totals, not a cycle.", Severity.IMPOSSIBLE)
        is_any_padded = is_any_padded or not cells[-1].strip()
        body.numbers.append(number)
        yield cells if len(cells) == width else cells + [""] * (width - len(cells))
    # Some programs leave out the empty cells that end a row, but then they do so in every row.
    severity = Severity.IMPOSSIBLE if is_any_padded else Severity.UNUSUAL
    body.faults = dict.fromkeys(short, Problem(None, SHORT, severity)) | body.faults


def _name_columns(body: Body, columns: list[tuple[str, list[str]]]) -> None:
    """Columns with one name are numbered from the left: Grade (1), Grade (2)."""
    times, seen = Counter(code_of(name) for name, _ in columns), Counter[str]()
    for typed, cells in columns:
        name, code = typed, code_of(typed)
        while times[code] > 1 and code_of(name) in times:
            seen[code] += 1
            name = f"{typed} ({seen[code]})"
        if name != typed:
            body.namesakes[name] = typed
        body.columns[name] = cells


def _repeats(header: list[str], cells: list[str]) -> bool:
    return all(code_of(name) == code_of(cell) for name, cell in zip_longest(header, cells, fillvalue=""))
