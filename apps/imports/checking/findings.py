"""What is wrong with a file as a whole, though each of its rows can stand."""

from collections import Counter
from collections.abc import Iterator

from apps.imports.checking.identity import UNNAMED
from apps.imports.checking.staging import Change
from apps.imports.mapping.names import FROZEN_WORDS
from apps.imports.mapping.sheet import NO_ZEROS, Sheet, may_have_lost_zeros
from apps.imports.models import Import
from ivf.record.catalogue import FIELDS
from ivf.record.outcomes import DECIDING, decided_by
from ivf.record.problems import Problem, Severity
from ivf.record.rows import by_name
from ivf.record.values import quote

# Twins follow about one in five of these, so by chance there would be none in fewer than 1 file in 500.
PREGNANCIES_THAT_BRING_TWINS = 30
HIGHEST_SUCCESS = 0.75  # for each transfer, over a whole history
ENOUGH_OUTCOMES = 30
JUDGED = ("heartbeats", "live_births")


class Findings:
    def __init__(self, sheet: Sheet) -> None:
        self._has_types = "cycle_type" in sheet.headers_of or sheet.names["cycle_type"] in sheet.mapping.constants
        self._with_frozen = "" if self._has_types else _column_with_frozen(sheet)
        self._has_bare_ids = any(may_have_lost_zeros(sheet, header) for header in sheet.columns)
        self._new = self._unnamed = self._transfers = 0
        self._outcomes = Counter[tuple[str, bool]]()  # known ones, by step and by whether it was a success
        self._heartbeats_after_two = Counter[int | None]()

    def add(self, change: Change) -> None:
        row = change.row
        if not change.before:
            self._new += 1
            self._unnamed += row["patient_id"].startswith(UNNAMED)
        if change.has_transfer:
            self._transfers += 1
            outcome = decided_by(*map(by_name(row).get, DECIDING))
            if outcome.heartbeats is not None:
                self._outcomes["heartbeats", outcome.heartbeats > 0] += 1
            if outcome.live_births is not None or outcome.heartbeats == 0:
                self._outcomes["live_births", bool(outcome.live_births)] += 1
        if row.get("embryos_transferred", 0) > 1:
            self._heartbeats_after_two[row.get("heartbeats")] += 1

    @property
    def totals(self) -> dict[str, int]:
        return {
            "transfers": self._transfers,
            "with_heartbeat": self._outcomes["heartbeats", True],
            "with_live_birth": self._outcomes["live_births", True],
        }

    def warnings(self, source: Import) -> Iterator[Problem]:
        twins = self._heartbeats_after_two
        if twins[1] >= PREGNANCIES_THAT_BRING_TWINS and twins.keys() <= {None, 0, 1}:
            yield _found(
                "heartbeats",
                f"None of {twins[1]:,} pregnancies after two or more embryos has twins. If this column says yes or no "
                "rather than how many, models trained on it will understate the risk of twins.",
            )
        if source.row_prefix:
            earlier = Import.objects.published().in_brief().exclude(row_prefix="")
            if not earlier.filter(row_prefix=source.row_prefix).exists() and (other := earlier.last()):
                yield _found(
                    "cycle_id",
                    f"Rows with neither a cycle ID, nor a patient ID and a full start date, cannot be matched with "
                    f"those of {other.file_name}. If this is a later version of that file, undo that import, or its "
                    "cycles will be here twice.",
                )

    def cautions(self, source: Import) -> Iterator[Problem]:
        """What would most mislead, with the worst first."""
        yield from self._one_sided()
        if self._new and not self._has_types:
            seen = f" The column {quote(self._with_frozen)} seems to name frozen ones." if self._with_frozen else ""
            yield _found(
                "cycle_type",
                f"No column is read as the cycle type, so every new cycle is taken as fresh.{seen} A frozen transfer "
                "that is taken as fresh misleads the models and the indicators.",
            )
        if self._unnamed:
            which = "No new row has a" if self._unnamed == self._new else f"{self._unnamed:,} of the new rows have no"
            yield _found(
                "patient_id",
                f"{which} patient ID, so each becomes a patient of its own. Her earlier cycles, and any OHSS in them, "
                "will not count in her advice.",
            )
        yield from self.warnings(source)
        if self._new and self._has_bare_ids:
            yield _found("patient_id", f"{NO_ZEROS} If yours have such zeros, save the sheet as CSV, which keeps them.")

    def _one_sided(self) -> Iterator[Problem]:
        for name in JUDGED:
            good, failed = self._outcomes[name, True], self._outcomes[name, False]
            known, blank = good + failed, self._transfers - good - failed
            label = FIELDS[name].label.lower()
            if good > HIGHEST_SUCCESS * known and (known >= ENOUGH_OUTCOMES or blank >= known > 1):
                yield _found(
                    name,
                    f"The outcomes look one-sided: {good:,} of the {known:,} transfers whose {label} are known were "
                    f"successes, and {blank:,} others are blank. A blank is unknown, and never a failure. Read the "
                    "pregnancy test too, or give 0 for each failure.",
                )
            elif not good and known >= ENOUGH_OUTCOMES:
                yield _found(name, f"The outcomes look one-sided: none of {known:,} transfers has any {label}.")


def _column_with_frozen(sheet: Sheet) -> str:
    for header, cells in sheet.table.columns.items():
        if not FROZEN_WORDS.isdisjoint(map(str.casefold, set(cells))):
            return header
    return ""


def _found(field: str, reason: str) -> Problem:
    return Problem(field, reason, Severity.UNUSUAL)
