"""Gives every row of a file a cycle ID that is the same each time it is read, and in next month's copy."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain, count
from typing import NamedTuple

from apps.cycles.models import Cycle
from apps.imports.checking.identity import spell_patients_alike
from apps.imports.files.table import Table
from apps.imports.models import HIDDEN, UNDONE, Import, ImportedRow
from apps.imports.reading.lines import Line, in_batches
from apps.imports.reading.spelling import spelled
from apps.patients.models import Patient
from ivf.record.catalogue import ID_LENGTH
from ivf.record.own import name_of
from ivf.record.problems import Problem, Severity
from ivf.record.values import id_key
from ivfclinic.plumbing.keys import among

FILLED_IN = {"cycle_id", "cycle_type", "egg_source"}  # by an import, where its file did not say
NEAR_DAYS = 14  # two cycles do not start as close together as this


class Stored(NamedTuple):
    cycle_id: str
    start: date | None
    is_withdrawn: bool
    cells: dict[str, str]  # as it was last imported

    def starts_on(self, day: date) -> bool:
        """A file still has the old date after it has been corrected in the app."""
        return day == self.start or str(day) == self.cells.get("start_date")


def name_rows(lines: Sequence[Line], table: Table, source: Import) -> None:
    """A row without a cycle ID is known by its patient and start date, or else by the file's content and its place.

    The content is the same if its cells are, whatever the mapping, or if its values are, however they were saved.
    """
    places = {line.number: place for place, line in enumerate(lines, 1) if "cycle_id" not in line.row}
    prefix = ""
    if places:
        source.cells_digest = _digest(map(tuple, table.columns.values()))
        earlier = Import.objects.published().filter(cells_digest=source.cells_digest).exclude(row_prefix="")
        prefix = earlier.values_list("row_prefix", flat=True).first() or _digest(map(_values, lines))
    spell_patients_alike(lines, _recorded_ids(lines))
    if places:
        _name([line for line in lines if line.number in places], places, prefix)
        source.row_prefix = prefix if any(line.row["cycle_id"].startswith(prefix) for line in lines) else ""
    _reject_repeats(lines, places)


def _recorded_ids(lines: Sequence[Line]) -> set[str]:
    found: set[str] = set()
    for batch in in_batches(lines):
        keys = {id_key(line.row["patient_id"]) for line in batch if "patient_id" in line.row}
        found.update(Patient.objects.valid().filter(id_key__in=among(keys)).values_list("clinic_id", flat=True))
    return found


def _name(lines: Sequence[Line], places: dict[int, int], prefix: str) -> None:
    taken: set[str] = set()
    new: list[tuple[Line, str]] = []  # each with a stored cycle that starts at about the same time
    for batch in in_batches(lines):
        stored = _stored({line.row["patient_id"] for line in batch if "patient_id" in line.row})
        for line in batch:
            row, by_place = line.row, f"{prefix}-{places[line.number]}"
            hers, start = stored.get(row.get("patient_id", ""), []), row.get("start_date")
            if "patient_id" not in row or any(each.cycle_id == by_place and not each.is_withdrawn for each in hers):
                row["cycle_id"] = by_place
            elif not isinstance(start, date):
                alike = (each.cycle_id for each in hers if each.cycle_id not in taken and _is_unchanged(line, each))
                row["cycle_id"] = next(alike, by_place)
            elif found := _starting_then(line, hers, start):
                row["cycle_id"] = found
            else:
                row["cycle_id"] = _new_id(row["patient_id"], start, hers)
                new += [(line, each.cycle_id) for each in hers if _is_near(each, start)]
            taken.add(row["cycle_id"])
    for line, other in new:
        if other not in taken:
            reason = (
                f"This is taken as a new cycle, but her cycle {other} starts within {NEAR_DAYS} days and is not in the "
                "file. If they are one, correct its start date in the app before you import."
            )
            line.problems.append(Problem("start_date", reason, Severity.UNUSUAL))


def _stored(patient_ids: set[str]) -> dict[str, list[Stored]]:
    cycles = Cycle.objects.filter(patient__clinic_id__in=among(patient_ids), patient__entered_in_error="")
    cycles = cycles.exclude(entered_in_error__in=[UNDONE, HIDDEN])
    cells = dict(ImportedRow.objects.filter(cycle__in=cycles).values_list("cycle", "cells"))
    stored = defaultdict(list)
    for pk, patient_id, cycle_id, start, reason in cycles.order_by("pk").values_list(
        "pk", "patient__clinic_id", "clinic_id", "start_date", "entered_in_error"
    ):
        stored[patient_id].append(Stored(cycle_id, start, bool(reason), cells.get(pk, {})))
    return stored


def _starting_then(line: Line, hers: list[Stored], start: date) -> str:
    """One that was marked as entered in error counts if there is no other, so that it is not brought back."""
    then = [each for each in hers if each.starts_on(start)]
    if len(in_use := [each for each in then if not each.is_withdrawn]) > 1:
        reason = (
            f"She has {len(in_use)} cycles that start on this day. Give the row a cycle ID or, if one cycle is here "
            "twice, mark a copy as entered in error."
        )
        line.reject("start_date", reason)
    return (in_use or then)[0].cycle_id if then else ""


def _new_id(patient_id: str, start: date, hers: list[Stored]) -> str:
    stem, used = f"{patient_id[: ID_LENGTH - 15]}-{start}", {each.cycle_id for each in hers}
    return next(id_ for id_ in chain([stem], (f"{stem}-{number}" for number in count(2))) if id_ not in used)


def _is_near(stored: Stored, start: date) -> bool:
    return stored.start is not None and not stored.is_withdrawn and abs((stored.start - start).days) <= NEAR_DAYS


def _is_unchanged(line: Line, stored: Stored) -> bool:
    cells = spelled(line.row)
    return cells.items() <= stored.cells.items() and stored.cells.keys() - cells.keys() <= FILLED_IN


def _reject_repeats(lines: Sequence[Line], without_id: dict[int, int]) -> None:
    counts = Counter(line.row["cycle_id"] for line in lines)
    by_id = defaultdict(list)
    for line in lines:
        if counts[line.row["cycle_id"]] > 1:
            by_id[line.row["cycle_id"]].append(line)
    for first, *others in by_id.values():
        is_by_start = any(line.number in without_id for line in (first, *others))
        column, key = ("start_date", "patient and start date") if is_by_start else ("cycle_id", "cycle ID")
        if any(other.row != first.row for other in others):
            numbers = ", ".join(str(line.number) for line in [first, *others[:5]])
            way_out = " If they are separate cycles, give each a cycle ID." if is_by_start else ""
            for line in (first, *others):
                line.reject(column, f"Rows {numbers} have the same {key} and different values.{way_out}")
        else:
            for line in others:
                line.reject(column, f"This repeats row {first.number}, {key} and all.")


def _values(line: Line) -> list[tuple[str, str]]:
    cells = spelled(line.row) | {"embryo_grades": line.typed_grades}
    return sorted((name_of(key), text) for key, text in cells.items())


def _digest(items: Iterable[object]) -> str:
    """Of the `repr` of their list, as in the digests that are stored, but without building it."""
    digest = hashlib.sha256(b"[")
    for place, item in enumerate(items):
        digest.update(f"{', ' if place else ''}{item!r}".encode())
    digest.update(b"]")
    return digest.hexdigest()[:16]
