"""Saving a cycle's whole dish of embryos at once."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Max

from apps.clinic import records
from apps.clinic.models import Policy, User
from apps.clinic.pages import digest
from apps.clinic.sources import Source
from apps.cycles.models import Cycle
from apps.embryos.models import Embryo, Observation
from apps.embryos.reading import embryos_of
from ivf.errors import Refused, Stale
from ivf.record.grades import Grade, read_grades
from ivfclinic.plumbing.turns import clinical_write

IN_ERROR = "in_error"
REMOVED = "Marked in the embryo grid"  # the reason that is stored with it


class Entry(NamedTuple):
    """One embryo's line: its grades as typed by day, its PGT result, and its storage or `IN_ERROR`."""

    number: int
    typed: Mapping[int, str]
    pgt: str = ""
    storage: str = Embryo.Storage.IN_CULTURE
    biopsy_day: int | None = None


def ever_in(cycle: Cycle) -> list[Embryo]:
    return [embryo for embryo in embryos_of(cycle.patient_id) if embryo.cycle_id == cycle.pk]


def dish_of(cycle: Cycle) -> list[Embryo]:
    return [embryo for embryo in ever_in(cycle) if not embryo.entered_in_error]


def removed_from(cycle: Cycle) -> list[Embryo]:
    """Those that can be brought back, under the numbers that they have in the laboratory."""
    return [
        embryo
        for embryo in ever_in(cycle)
        if embryo.entered_in_error == REMOVED
        or (embryo.entered_in_error == Embryo.UNDONE and embryo.source == Source.FEED)
    ]


def next_number(cycle: Cycle) -> int:
    """The number of an embryo entered in error is not used again."""
    return (cycle.embryos.aggregate(last=Max("number"))["last"] or 0) + 1


def dish_version(embryos: Sequence[Embryo]) -> str:
    return digest([(embryo.pk, embryo.version, embryo.is_transferred) for embryo in embryos])


def read_cell(typed: str, day: int, policy: Policy) -> Grade:
    grade, *others = read_grades(typed, day, policy.best_cleavage_grade)
    if others:
        raise Refused("Give each embryo a row of its own.")
    if grade.day:
        raise Refused(f"This is a grade for day {grade.day}, in the column for day {day}.")
    return grade._replace(day=day)


@clinical_write()
def save_dish(cycle: Cycle, entries: Sequence[Entry], *, version: str, by: User | None) -> list[Embryo]:
    embryos = {embryo.number: embryo for embryo in dish_of(cycle)}
    if dish_version(list(embryos.values())) != version:
        raise Stale
    policy, used = Policy.current(), {embryo.number for embryo in ever_in(cycle)}
    embryos |= {embryo.number: embryo for embryo in removed_from(cycle)}
    for entry in entries:
        if embryo := embryos.get(entry.number):
            _update(embryo, entry, policy, by)
        elif entry.number in used:
            raise Stale
        elif any(entry.typed.values()):
            new = Embryo(cycle=cycle, number=entry.number, **_columns(entry))
            _observe(records.create(new, by=by), entry.typed, policy, by)
    if not (saved := dish_of(cycle)) and not embryos:
        raise Refused("Enter a grade for at least one embryo.")
    return saved


def _columns(entry: Entry) -> dict[str, Any]:
    """An embryo that has had a biopsy is waiting for its result until it has one."""
    is_waiting = entry.biopsy_day and entry.pgt in ("", "untested")
    return {"pgt": "pending" if is_waiting else entry.pgt, "storage": entry.storage, "biopsy_day": entry.biopsy_day}


def _update(embryo: Embryo, entry: Entry, policy: Policy, by: User | None) -> None:
    is_undone = embryo.warmed and entry.storage in (IN_ERROR, Embryo.Storage.IN_CULTURE)
    if is_undone or (embryo.is_settled_elsewhere and entry.storage != embryo.storage):
        used, event = (
            ("warmed", "warming") if embryo.warmed and not embryo.is_transferred else ("transferred", "transfer")
        )
        raise Refused(
            f"Embryo {embryo.number} has been {used}, so it keeps its state and a grade. "
            f"If it was not, correct the {event}."
        )
    if entry.storage == IN_ERROR:
        if not embryo.entered_in_error:
            records.withdraw(embryo, REMOVED, version=embryo.version, by=by)
        return
    _require_its_day_kept(embryo, entry)
    columns = _columns(entry) | {"entered_in_error": ""}
    is_changed = any(getattr(embryo, name) != value for name, value in columns.items())
    if _observe(embryo, entry.typed, policy, by) or is_changed:
        records.change(embryo, columns, version=embryo.version, by=by)


def _require_its_day_kept(embryo: Embryo, entry: Entry) -> None:
    """Its last grade says on which day it was frozen or transferred. One in the wrong column can still be moved."""
    if (last := max(filter(None, embryo.by_day), default=None)) is None:
        return
    keeps_last = bool(entry.typed.get(last, True))
    has_later = any(text and day > last for day, text in entry.typed.items())
    if embryo.is_transferred and not keeps_last:
        raise Refused(
            f"Embryo {embryo.number} was transferred with its day-{last} grade. It can be corrected, but not cleared."
        )
    if embryo.frozen_day and entry.storage == embryo.storage and keeps_last and has_later:
        raise Refused(
            f"Embryo {embryo.number} was frozen on day {last}. A grade after warming belongs in the frozen cycle. "
            "If it was frozen later, set it to In culture as you add the grade, and then freeze it again."
        )


def _observe(embryo: Embryo, typed: Mapping[int, str], policy: Policy, by: User | None) -> bool:
    """Save the cells that differ. One that is untouched is not read again, so a new policy cannot change it."""
    changed = {day: text for day, text in typed.items() if text != getattr(embryo.by_day.get(day), "typed", "")}
    for day, text in changed.items():
        seen = embryo.by_day.get(day)
        if text and not seen and embryo.is_transferred and day > (embryo.placement.transfer.day or day):
            raise Refused(f"Embryo {embryo.number} was transferred before day {day}.")
        parts = {"typed": text, **read_cell(text, day, policy)._asdict()} if text else {}
        if seen and text:
            records.change(seen, parts, version=seen.version, by=by)
        elif seen:
            records.withdraw(seen, "Cleared in the embryo grid", version=seen.version, by=by)
        else:
            records.create(Observation(embryo=embryo, **parts), by=by)
    return bool(changed)
