"""Holds each row's transfer against the other cycles, in the records and earlier in the file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from apps.imports.checking.existing import Existing
from apps.imports.reading.lines import Line
from ivf.record.problems import Problem
from ivf.record.rows import Row
from ivf.record.transfers import before_a_transfer, second_transfer
from ivf.record.treatment import from_row

DATES = {"start_date", "retrieval_date"}

# By patient ID and day, the ID of the cycle whose transfer to her was on it.
TransferDays = dict[tuple[str, date], str]


class TransferDates:
    """`rows` has each cycle by its ID as it will stand, and is kept up as the file's rows are accepted."""

    def __init__(self, rows: Mapping[str, Row], existing: Existing, lines: Sequence[Line], days: TransferDays) -> None:
        self.rows, self.days = rows, days
        for row in rows.values():
            self.accept(row)
        # Where a file moves a retrieval and its imported transfer together, the new dates are compared.
        moved = {line.row["cycle_id"]: line.row["transfer_date"] for line in lines if "transfer_date" in line.row}
        self.users: dict[str, list[tuple[str, date]]] = defaultdict(list)  # each with the day of its transfer
        self.origins: dict[str, list[str]] = defaultdict(list)
        for origin, user, on, is_imported in existing.uses:
            day = moved.get(user, on) if is_imported else on
            self.users[origin].append((user, day))
            self.origins[user].append(origin)

    def accept(self, row: Row) -> None:
        if "transfer_date" in row and not row.get("gestational_carrier"):
            self.days[row["patient_id"], row["transfer_date"]] = row["cycle_id"]

    def objections(self, row: Row, changed: set[str]) -> Iterator[Problem]:
        cycle_id = row["cycle_id"]
        if (on := row.get("transfer_date")) and not changed.isdisjoint({"transfer_date", "source_cycle_id"}):
            other = self.days.get((row["patient_id"], on), cycle_id)
            if other != cycle_id and not row.get("gestational_carrier") and self._is_still_on(on, other):
                yield second_transfer(on, other)
            for origin in (row.get("source_cycle_id", ""), *self.origins.get(cycle_id, ())):
                if origin in self.rows:
                    yield from before_a_transfer(from_row(self.rows[origin]), on, cycle_id)
        if dates := changed & DATES:
            for user, on in self.users.get(cycle_id, ()):
                yield from (each._replace(column=min(dates)) for each in before_a_transfer(from_row(row), on, user))

    def _is_still_on(self, day: date, cycle_id: str) -> bool:
        """An earlier row may have moved that cycle's transfer, or given it to a carrier."""
        row = self.rows.get(cycle_id)
        return row is None or (row.get("transfer_date") == day and not row.get("gestational_carrier"))
