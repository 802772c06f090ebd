"""What a cycle has counted so far, and which eggs and embryos are in hand."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

from ivf.errors import Refused
from ivf.forecast.stages import STAGES, ChainStage
from ivf.record.catalogue import FIELDS
from ivf.record.dish import BLASTOCYST_DAY
from ivf.record.earlier import Culture
from ivf.record.grades import BLASTOCYST, CLEAVAGE, Grade
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate, embryos_of

TYPICAL_BLASTOCYST = Grade(BLASTOCYST)
TYPICAL_CLEAVAGE = Grade(day=3)
# No count can be more than any before it.
IN_ORDER = ("oocytes", "mature_oocytes", "fertilised", "blastocysts", "biopsied", "euploid")


class Counts(NamedTuple):
    """`None` is not counted. The first six are the stages, in their order."""

    oocytes: int | None = None
    mature_oocytes: int | None = None
    fertilised: int | None = None
    blastocysts: int | None = None
    usable: int | None = None
    euploid: int | None = None
    biopsied: int | None = None
    set_aside: int = 0  # mature eggs that were frozen instead of inseminated
    warmed: int = 0  # eggs that were warmed beside the fresh ones
    through_warming: bool = False  # its mature eggs were, or will be, frozen and warmed
    survived: int | None = None  # of the eggs that were warmed
    was_retrieved: bool = False  # so the cycle was not cancelled, whatever it gave
    left_early: bool = False  # embryos were transferred or frozen before day 5

    @classmethod
    def of(cls, culture: Culture) -> Self:
        lab, transferred = culture.laboratory, culture.transfer.embryos_transferred
        oocytes, mature, frozen = lab.oocytes, lab.mature_oocytes, lab.embryos_frozen
        if culture.cycle_type == "egg_freezing":
            return cls(oocytes, mature if lab.eggs_frozen is None else lab.eggs_frozen, through_warming=True)
        is_warmed = culture.cycle_type == "frozen_eggs"
        if is_warmed:
            oocytes, mature = None, next((n for n in (lab.eggs_warmed, mature, oocytes) if n is not None), None)

        left_early = _was_early(culture) or (lab.blastocysts is not None and (frozen or 0) > lab.blastocysts)
        usable = None
        # "None frozen" says nothing until it is known whether any was transferred.
        if frozen or lab.biopsied or (frozen == 0 and transferred is not None):
            usable = max((frozen or 0) + (transferred or 0), lab.biopsied or 0, lab.euploid or 0)
        return cls(
            oocytes,
            mature,
            lab.fertilised,
            None if left_early else lab.blastocysts,
            usable,
            None if lab.biopsied == 0 else lab.euploid,
            lab.biopsied or None,
            set_aside=0 if is_warmed else lab.eggs_frozen or 0,
            warmed=0 if is_warmed else lab.eggs_warmed or 0,
            through_warming=is_warmed,
            survived=lab.eggs_survived,
            left_early=left_early,
        )

    def at(self, stage: ChainStage) -> int | None:
        count: int | None = getattr(self, stage)
        return count

    @property
    def last(self) -> ChainStage | None:
        last = None
        for stage, count in zip(STAGES, self, strict=False):
            if count is not None:
                last = stage
        return last

    def before(self, stage: ChainStage) -> Self:
        """As they stood when this stage was still to be counted."""
        later = dict.fromkeys(STAGES[STAGES.index(stage) :])
        earlier = self._replace(**later, left_early=False)  # type: ignore[arg-type]
        if stage is not ChainStage.EUPLOID:
            earlier = earlier._replace(biopsied=None)
        return earlier._replace(set_aside=0) if stage in (ChainStage.OOCYTES, ChainStage.MATURE) else earlier


def counts_of(treatment: Treatment) -> Counts:
    """A cycle that was cancelled before any count gave no oocytes."""
    counts = Counts.of(treatment.culture)
    return counts._replace(oocytes=0) if treatment.trigger.cancelled and counts.last is None else counts


def contradiction(treatment: Treatment) -> Refused | None:
    lab, is_fresh = treatment.laboratory, treatment.cycle_type == "fresh"
    counted = [(name, count) for name in IN_ORDER if (count := getattr(lab, name)) is not None]
    eggs_and_zygotes = [(name, count) for name, count in counted if name in IN_ORDER[:3]]
    pairs = list(combinations(counted, 2))
    if lab.eggs_frozen:
        pairs += [(each, ("eggs_frozen", lab.eggs_frozen)) for each in counted if each[0] == "oocytes"]
    for name, count in (
        ("embryos_frozen", lab.embryos_frozen),
        ("embryos_transferred", treatment.transfer.embryos_transferred),
    ):
        if count:
            pairs += [(each, (name, count)) for each in eggs_and_zygotes]
    if lab.eggs_survived is not None and lab.fertilised is not None and not is_fresh:
        pairs.append((("eggs_survived", lab.eggs_survived), ("fertilised", lab.fertilised)))
    for (earlier, most), (later, count) in pairs:
        is_from_eggs = earlier in IN_ORDER[:2] and later not in ("mature_oocytes", "eggs_frozen")
        if count > most + (lab.eggs_warmed or 0 if is_from_eggs and is_fresh else 0):
            said = f"{FIELDS[later].label} ({count}) is more than {FIELDS[earlier].label} ({most})"
            return Refused(f"The counts contradict each other: {said}.", later)
    return None


class Lot(NamedTuple):
    """Frozen mature eggs, with the age at which they were collected."""

    eggs: int
    egg_age: float
    donor: bool = False


class Stock(NamedTuple):
    """What could still give a child."""

    transfer: Treatment | None = None  # a cycle whose transfer has neither failed nor ended in a birth
    fresh: Sequence[Candidate] = ()  # graded, and still in the dish
    frozen: Sequence[Candidate] = ()
    growing: int = 0  # fertilised eggs that are too young to judge
    lots: Sequence[Lot] = ()


class Standing(NamedTuple):
    """Where a cycle stands. With a `stock`, its embryos are known one by one, and the counts add nothing to them."""

    treatment: Treatment
    counts: Counts
    stock: Stock | None = None

    @classmethod
    def of(cls, treatment: Treatment) -> Self:
        return cls(treatment, counts_of(treatment))


def stock_by_the_counts(standing: Standing) -> Stock:
    """For a cycle with no grid. Usable blastocysts of which nothing more is known are left to the chain."""
    treatment, counts, _ = standing
    transferred = treatment.transfer.embryos_transferred
    if transferred and transferred == (counts.blastocysts or counts.fertilised):
        treatment = treatment.with_values({"embryos_frozen": 0})  # none can be left over
    is_told_apart = counts.euploid is not None or counts.left_early
    lots = [Lot(counts.set_aside, treatment.assumed_egg_age, treatment.has_donor_eggs)] if counts.set_aside else []
    return Stock(
        treatment if transferred else None,
        frozen=frozen_by_the_counts(treatment, counts) if is_told_apart else (),
        lots=lots,
    )


def frozen_by_the_counts(treatment: Treatment, counts: Counts | None = None) -> list[Candidate]:
    """Typical embryos, the best first. Once there are results, those biopsied and not euploid are left out."""
    counts, age, transferred = counts or counts_of(treatment), treatment.assumed_egg_age, embryos_of(treatment)
    if counts.euploid is None:
        grade = TYPICAL_CLEAVAGE if counts.left_early else TYPICAL_BLASTOCYST
        return [Candidate(grade, egg_age=age)] * ((counts.usable or 0) - len(transferred))
    gone = sum(embryo.pgt == "euploid" for embryo in transferred)
    untested = (counts.usable or 0) - counts.biopsied - (len(transferred) - gone) if counts.biopsied else 0
    euploid = [Candidate(TYPICAL_BLASTOCYST, "euploid", age)] * (counts.euploid - gone)
    return euploid + [Candidate(TYPICAL_BLASTOCYST, egg_age=age)] * untested


def _was_early(culture: Culture) -> bool:
    transfer = culture.transfer
    days = [transfer.transfer_day, *(grade.day for grade in transfer.embryo_grades or ())]
    if not any(days):
        return any(grade.stage == CLEAVAGE for grade in transfer.embryo_grades or ())
    return transfer.embryos_transferred != 0 and min(day for day in days if day) < BLASTOCYST_DAY
