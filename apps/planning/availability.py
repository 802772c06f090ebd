"""Which of a patient's embryos a cycle can choose from."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.cycles.models import Cycle
from apps.embryos.actions import is_in_its_dish, obstacle
from apps.embryos.models import Embryo
from ivf.record.grades import BLASTOCYST
from ivf.record.notes import Note
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate
from ivf.transfer.eligibility import why_not


class Availability(NamedTuple):
    eligible: list[Embryo]
    reserve: list[Embryo]  # frozen already, so for a later cycle
    excluded: list[tuple[Embryo, str]]
    notes: list[Note]

    def why_excluded(self, cycle: Cycle) -> list[str]:
        return [f"Embryo {embryo.name_in(cycle)} {reason}." for embryo, reason in self.excluded]


def sort_embryos(cycle: Cycle, embryos: Sequence[Embryo], *, transfers_mosaics: bool) -> Availability:
    """A fresh cycle chooses from its own dish, and a frozen cycle from all that are stored.

    Once some have been warmed and have survived, the choice is among those.
    """
    dish = [embryo for embryo in embryos if is_in_its_dish(embryo, cycle)]
    considered = [e for e in embryos if e in dish or e.warming_in(cycle) or not (cycle.has_dish or _is_gone(e))]
    today = max((embryo.grade.day or 0 for embryo in dish), default=0)
    has_warmed = any(e.storage == Embryo.Storage.WARMED and e.warming_in(cycle) for e in considered)

    available = Availability([], [], [], [])
    for embryo in considered:
        unfit = why_not(Candidate(embryo.grade, embryo.pgt), transfers_mosaics=transfers_mosaics)
        barred, behind = obstacle(embryo, cycle) or unfit, lagging(embryo, today)
        if reason := barred or behind or _blank(embryo):
            available.excluded.append((embryo, reason))
            if behind and not barred:
                available.notes.append(Note("left_out", f"Embryo {embryo.name_in(cycle)} {behind}, so it is left out."))
        elif (cycle.has_dish or has_warmed) and embryo.storage == Embryo.Storage.FROZEN:
            available.reserve.append(embryo)
        else:
            available.eligible.append(embryo)
    for origin in dict.fromkeys(e.cycle for e in available.eligible if e.cycle.patient_id != cycle.patient_id):
        text = f"Some embryos are of {origin.name_in(cycle)}. Check that her consent covers them."
        available.notes.append(Note("consent", text))
    if stored := sum(
        not _is_gone(e) for e in embryos if e not in considered and e.cycle.patient_id == cycle.patient_id
    ):
        available.notes.append(
            Note(
                "others_stored",
                f"This plan is for the fresh dish. She has {stored} more from other cycles, for a frozen cycle.",
            )
        )
    return available


def as_candidate(embryo: Embryo, origin: Treatment, cycle: Cycle) -> Candidate:
    """`origin` is the cycle that made it."""
    egg_age = origin.work_up.egg_age or cycle.egg_age
    return Candidate(embryo.grade, embryo.pgt or "untested", egg_age, origin.work_up.doubted_egg_age)


def lagging(embryo: Embryo, today: int) -> str:
    """An embryo that has arrested keeps its last grade, which may be an excellent one."""
    grade = embryo.grade
    is_behind = embryo.storage == Embryo.Storage.IN_CULTURE and grade.stage != BLASTOCYST and (grade.day or 0) < today
    return f"has no grade for day {today}" if is_behind else ""


def _blank(embryo: Embryo) -> str:
    """A row that was cleared, where one that was seen and not graded says "ungraded"."""
    return "" if embryo.by_day else "has nothing recorded on any day"


def _is_gone(embryo: Embryo) -> bool:
    is_used = embryo.is_transferred or embryo.storage in (Embryo.Storage.DISCARDED, Embryo.Storage.GIVEN)
    return is_used or embryo.has_stopped
