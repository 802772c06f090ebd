"""CSV, TSV and other delimited text, read as a stream."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

from apps.imports.files import limits
from apps.imports.files.encodings import NOT_TEXT, label_of, likely_encodings
from ivf.errors import Refused

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "vertical bar"}
LONGEST_LINE = 2**20

csv.field_size_limit(LONGEST_LINE)  # so that only a cell whose quotes are never closed can pass it


class Delimited:
    def __init__(self, file: IO[bytes], encoding: str = "") -> None:
        self._file = file
        self.encoding, *self.others = likely_encodings(file, encoding)

    def first_rows(self, separator: str) -> list[list[str]]:
        rows = csv.reader(self._lines(), delimiter=separator, skipinitialspace=True)
        try:
            return list(islice(rows, limits.HEADER_WITHIN_ROWS))
        except csv.Error:
            return [line.split(separator) for line in islice(self._lines(), limits.HEADER_WITHIN_ROWS)]

    def require_room(self, header_row: int, separator: str, columns: int) -> None:
        """Counts rows without splitting them into cells, so that a file past a limit is refused at once."""
        most = min(limits.MOST_ROWS, limits.MOST_CELLS // columns)
        rows, is_quoted, padding = 0, False, f'{separator}" \r\n'
        for number, line in enumerate(islice(self._lines(), header_row, None)):
            filled, quotes = line.rstrip(padding), line.count('"')
            rows += bool(filled) and not is_quoted
            is_quoted ^= quotes % 2 == 1
            if rows > most:
                limits.require_room(rows, columns)
            if number > 3 * limits.MOST_ROWS and not filled:
                raise Refused(limits.TOO_MANY_ROWS)
            may_be_wide = len(filled) > limits.MOST_COLUMNS and not (quotes or is_quoted)
            if may_be_wide and filled.count(separator) >= limits.MOST_COLUMNS:
                raise Refused(limits.TOO_MANY_COLUMNS)

    def rows_after(self, header_row: int, separator: str) -> Iterator[list[str]]:
        """A title may hold any quotation marks. Below the header a stray one would swallow rows, and is refused."""
        lines, number = self._lines(), 0
        try:
            number = len(list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), header_row)))
            for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
                number += 1
                if number > 3 * limits.MOST_ROWS:
                    raise Refused(limits.TOO_MANY_ROWS)
                yield cells
        except csv.Error as error:
            reason = f"Row {number + 1} cannot be read ({error}). Look for a stray quotation mark there."
            raise Refused(reason) from None

    def _lines(self) -> Iterator[str]:
        self._file.seek(0)
        text = io.TextIOWrapper(self._file, self.encoding, newline="")
        try:
            for line in iter(partial(text.readline, LONGEST_LINE), ""):
                if len(line) == LONGEST_LINE:
                    raise Refused(f"{limits.TOO_MANY_COLUMNS[:-1]}, or a cell or line of over a million characters.")
                if "\0" in line:
                    raise Refused(NOT_TEXT)
                yield line
        except UnicodeError:
            raise Refused(
                f"The file's text is not all in {label_of(self.encoding)}. Save the sheet as CSV (UTF-8) or XLSX, "
                "or give its encoding.",
                "encoding",
            ) from None
        finally:
            if not text.closed:
                text.detach()  # or it would close the file
