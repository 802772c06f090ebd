"""Holds each row's transfer against the other cycles, in the records and earlier in the file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

from apps.imports.checking.existing import Existing
from apps.imports.reading.lines import Line
from ivf.record.problems import Problem
from ivf.record.rows import Row
from ivf.record.transfers import before_a_transfer, second_transfer
from ivf.record.treatment import from_row

DATES = {"start_date", "retrieval_date"}

# By patient ID and day, the ID of the cycle whose transfer to her was on it.
TransferDays = dict[tuple[str, date], str]


class Uses(NamedTuple):
    """Each is by a cycle's ID."""

    users: dict[str, list[tuple[str, date]]]  # of its embryos, each with the day of its transfer
    origins: dict[str, list[str]]  # of the embryos that it used


class TransferDates:
    """`rows` has each cycle by its ID as it will stand, and is kept up as the file's rows are accepted."""

    def __init__(self, rows: Mapping[str, Row], existing: Existing, lines: Sequence[Line], days: TransferDays) -> None:
        self.rows, self.days, self._existing = rows, days, existing
        self._moved = {line.row["cycle_id"]: line.row["transfer_date"] for line in lines if "transfer_date" in line.row}
        for row in rows.values():
            self.accept(row)

    @cached_property
    def _uses(self) -> Uses:
        """Where a file moves a retrieval and its imported transfer together, the new dates are compared."""
        uses = Uses(defaultdict(list), defaultdict(list))
        for origin, user, on, is_imported in self._existing.uses:
            uses.users[origin].append((user, self._moved.get(user, on) if is_imported else on))
            uses.origins[user].append(origin)
        return uses

    def accept(self, row: Row) -> None:
        if "transfer_date" in row and not row.get("gestational_carrier"):
            self.days[row["patient_id"], row["transfer_date"]] = row["cycle_id"]

    def objections(self, row: Row, changed: set[str]) -> Iterator[Problem]:
        cycle_id = row["cycle_id"]
        if (on := row.get("transfer_date")) and not changed.isdisjoint({"transfer_date", "source_cycle_id"}):
            other = self.days.get((row["patient_id"], on), cycle_id)
            if other != cycle_id and not row.get("gestational_carrier") and self._is_still_on(on, other):
                yield second_transfer(on, other)
            for origin in (row.get("source_cycle_id", ""), *self._uses.origins.get(cycle_id, ())):
                if origin in self.rows:
                    yield from before_a_transfer(from_row(self.rows[origin]), on, cycle_id)
        if dates := changed & DATES:
            for user, on in self._uses.users.get(cycle_id, ()):
                yield from (each._replace(column=min(dates)) for each in before_a_transfer(from_row(row), on, user))

    def _is_still_on(self, day: date, cycle_id: str) -> bool:
        """An earlier row may have moved that cycle's transfer, or given it to a carrier."""
        row = self.rows.get(cycle_id)
        return row is None or (row.get("transfer_date") == day and not row.get("gestational_carrier"))
