"""What a dish of embryos adds up to, and what an embryo is after warming."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ivf.record.grades import ARRESTED, BLASTOCYST, EARLY, ZYGOTE, Grade, as_last_seen
from ivf.record.rows import Row

BLASTOCYST_DAY = 5
CULTURED_PRONUCLEI = (1, 2)


class Fate(Enum):
    """In the cycle that made it, whatever became of it later."""

    IN_CULTURE = auto()
    TRANSFERRED = auto()
    FROZEN = auto()
    DISCARDED = auto()


class Cultured(NamedTuple):
    grades: Sequence[Grade]
    fate: Fate
    pgt: str = ""
    biopsy_day: int | None = None

    @property
    def pronuclei(self) -> int | None:
        return next((grade.pronuclei for grade in self.grades if grade.pronuclei is not None), None)

    @property
    def was_biopsied(self) -> bool:
        return bool(self.biopsy_day) or self.pgt not in ("", "untested")

    @property
    def left_early(self) -> bool:
        """Nobody can say whether it would have become a blastocyst."""
        was_taken = self.fate in (Fate.TRANSFERRED, Fate.FROZEN)
        return was_taken and (as_last_seen(self.grades).day or 0) < BLASTOCYST_DAY


def is_blastocyst(grade: Grade) -> bool:
    return grade.stage in (EARLY, BLASTOCYST)


def has_stopped(last: Grade) -> bool:
    """It has arrested, or its day-1 check showed no normal fertilisation. A later grade puts it back in culture."""
    return last.stage == ARRESTED or (last.stage == ZYGOTE and last.pronuclei not in (None, *CULTURED_PRONUCLEI))


def insemination_of(by_ivf: int | None, by_icsi: int | None) -> str:
    """Blank for a split, or where neither was counted."""
    if bool(by_ivf) == bool(by_icsi):
        return ""
    return "ivf" if by_ivf else "icsi"


def dish_counts(dish: Sequence[Cultured], fertilised: int | None = None, oocytes: int | None = None) -> Row:
    """The counts that the dish settles. The two given are as typed, if they were.

    Many laboratories list only the embryos worth keeping. A dish is whole if it has a row for each fertilised egg,
    or, where those were not counted, a day-1 check in every row.
    """
    normal = sum(embryo.pronuclei in (None, 2) for embryo in dish)
    if fertilised is None:
        is_whole = bool(dish) and all(embryo.pronuclei is not None for embryo in dish)
    else:
        is_whole = bool(dish) and normal >= fertilised
    if oocytes is not None and len(dish) > oocytes:
        is_whole = False  # one of the two is wrong
    fates = [embryo.fate for embryo in dish]
    counts = Row(fertilised=normal) if is_whole and fertilised is None else Row()
    if Fate.IN_CULTURE in fates:
        return counts
    if is_whole or Fate.TRANSFERRED in fates:
        counts["embryos_frozen"] = fates.count(Fate.FROZEN)
    if is_whole and not any(embryo.left_early or _is_unseen(embryo) for embryo in dish):
        counts["blastocysts"] = sum(any(map(is_blastocyst, embryo.grades)) for embryo in dish)
    if is_whole and (results := [embryo.pgt for embryo in dish if embryo.was_biopsied]):
        counts["biopsied"] = len(results)
        if "pending" not in results:
            counts["biopsies_with_dna"] = len(results) - results.count("no_result")
            counts["euploid"] = results.count("euploid")
    return counts


def after_warming(frozen: Grade, seen: Grade) -> Grade:
    """It keeps the day on which it was frozen, unless it was frozen earlier than a blastocyst and cultured on."""
    if not seen.stage:
        return frozen
    day = seen.day if seen.day and not is_blastocyst(frozen) else frozen.day
    return seen._replace(day=day, pronuclei=frozen.pronuclei if frozen.pronuclei != 2 else None)


def _is_unseen(embryo: Cultured) -> bool:
    """Kept, at a stage that was not recorded."""
    return embryo.fate is not Fate.DISCARDED and not as_last_seen(embryo.grades).stage
