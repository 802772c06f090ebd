"""One pass of a file's lines against the records. The lines stay as they are, so there can be another."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar

from apps.clinic import revisions
from apps.imports.checking.reports import Listing
from apps.imports.mapping.sheet import Sheet
from apps.imports.models import Import
from apps.imports.reading.lines import Cells, Line

Batch = TypeVar("Batch", covariant=True)


class Comparison(ABC, Generic[Batch, Cells]):
    def __init__(self, lines: Sequence[Line[Cells]], sheet: Sheet) -> None:
        self._lines: Sequence[Line[Cells]] = lines
        self._sheet, self._listing = sheet, Listing(sheet)
        self._relied_on: set[int] = set()  # patients, by primary key
        self._revision = revisions.latest_revision()

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """What some of the lines would change. Each batch is listed for the report as it is given."""

    @abstractmethod
    def write_up(self, source: Import) -> None:
        """After the last batch, gives the import its report."""

    @property
    def share_done(self) -> float:
        return self._listing.counts["rows"] / max(len(self._lines), 1)

    def is_current(self) -> bool:
        """Whether the records are still as it found them. An ID that was taken meanwhile fails a constraint."""
        return revisions.named_since(self._revision).isdisjoint({revisions.IN_BULK, *self._relied_on})
