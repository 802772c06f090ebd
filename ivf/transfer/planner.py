"""Scores every single embryo and every pair, and recommends the best that the clinic's rules allow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import accumulate, combinations, islice
from typing import NamedTuple

import numpy as np

from ivf.transfer.candidates import Candidate, Case, egg_age_of
from ivf.transfer.eligibility import must_wait_for
from ivf.transfer.outcomes import Rating
from ivf.transfer.quality import is_good_blastocyst
from ivf.transfer.terms import OF_A_HEARTBEAT, Part
from ivf.validation.interface import Array

RANGE = 0.1, 0.9
TRANSFERS_AT_ONCE = 100  # so that their draws stay in the processor's cache

Figures = tuple[float, float, float, float, float]  # those of an `Option`, in its order


@dataclass(frozen=True)
class Rules:
    twin_limit: float = 0.15
    per_pregnancy: bool = True  # or else per transfer
    least_gain: float = 0.25
    single_for_carrier: bool = True
    single_for_donor: bool = True
    single_for_euploid: bool = True
    single_for_malformation: bool = True
    single_under_egg_age: float | None = 38  # with a good blastocyst
    single_at_any_stage_under: float | None = 35
    transfers_mosaics: bool = True

    @property
    def limited_by(self) -> tuple[Part, ...]:
        """The parts of the model that the limited twin risk turns on. Per pregnancy, the uterus cancels out."""
        return (Part.EMBRYO,) if self.per_pregnancy else OF_A_HEARTBEAT


class Objection(StrEnum):
    """To an option."""

    SINGLE_ONLY = auto()
    OVER_LIMIT = auto()
    LITTLE_GAIN = auto()
    GOES_ALONE = auto()
    OUT_OF_TURN = auto()


class SingleOnly(StrEnum):
    """Why no pair is allowed."""

    TWINS_UNSAFE = auto()
    CARRIER = auto()
    MALFORMED_UTERUS = auto()
    DONOR_EGGS = auto()
    EUPLOID = auto()
    YOUNG_EGGS = auto()
    GOOD_BLASTOCYST = auto()
    EGG_AGE_MISSING = auto()
    EGG_AGE_DOUBTED = auto()


class Reason(StrEnum):
    """Why the advice is what it is."""

    HELD = auto()  # by the review of safety, which comes before any plan
    ONLY_EMBRYO = auto()
    SINGLE_ONLY = auto()
    TWO_WITHIN_LIMIT = auto()
    OVER_LIMIT = auto()
    GOES_ALONE = auto()
    LITTLE_GAIN = auto()


class Option(NamedTuple):
    embryos: tuple[int, ...]
    pregnancy: float
    twins: float
    twins_per_pregnancy: float
    live_birth: float
    held_against_limit: float  # the top of the 80% range of the twin risk that the limit is about
    objection: Objection | None = None


class Plan(NamedTuple):
    options: list[Option]  # the singles in order of preference, then the pairs
    recommended: Option
    single_only: list[SingleOnly]

    @property
    def best_two(self) -> Option | None:
        for option in self.options:
            if len(option.embryos) == 2:
                return option
        return None

    @property
    def reason(self) -> Reason:
        if (pair := self.best_two) is None:
            return Reason.ONLY_EMBRYO
        if self.single_only:
            return Reason.SINGLE_ONLY
        if len(self.recommended.embryos) == 2:
            return Reason.TWO_WITHIN_LIMIT
        if pair.objection is Objection.OVER_LIMIT:
            return Reason.OVER_LIMIT
        return Reason.GOES_ALONE if pair.objection is Objection.GOES_ALONE else Reason.LITTLE_GAIN


def plan_transfers(cases: Sequence[Case], rating: Rating, rules: Rules) -> Iterator[Plan]:
    """`rating` is of all their embryos, with draws for `rules.limited_by`."""
    merit, firsts = rating.merit.tolist(), list(accumulate((len(case.embryos) for case in cases), initial=0))[:-1]
    orders = [
        preference(case.embryos, merit[first : first + len(case.embryos)])
        for case, first in zip(cases, firsts, strict=True)
    ]
    numbered = [[first + at for at in order] for first, order in zip(firsts, orders, strict=True)]
    # One embryo's twins are identical, and their share of its pregnancies is the same in every draw.
    of_singles = rating.best_estimate if rules.per_pregnancy else rating
    singles = _figures(of_singles, ((embryo,) for hers in numbered for embryo in hers), rules)
    pairs = _figures(rating, (pair for hers in numbered for pair in combinations(hers, 2)), rules)
    for case, order in zip(cases, orders, strict=True):
        figures: dict[tuple[int, ...], Figures] = {(at,): next(singles) for at in order}
        figures |= {pair: next(pairs) for pair in combinations(order, 2)}
        yield _choose(case, figures, rules)


def _figures(rating: Rating, transfers: Iterator[tuple[int, ...]], rules: Rules) -> Iterator[Figures]:
    while batch := list(islice(transfers, TRANSFERS_AT_ONCE)):
        drawn = rating.outcomes_of(np.array(batch))
        limited = drawn.twins_per_pregnancy if rules.per_pregnancy else drawn.twins
        yield from zip(*(chances[0].tolist() for chances in drawn), estimates(limited.T)[:, -1].tolist(), strict=True)


def _choose(case: Case, figures: Mapping[tuple[int, ...], Figures], rules: Rules) -> Plan:
    """The first of `figures` is for the best embryo alone."""
    embryos, single_only = case.embryos, single_only_reasons(case, rules)
    enough = next(iter(figures.values()))[0] * (1 + rules.least_gain)
    waits_for = [must_wait_for(embryo, embryos) for embryo in embryos]

    def objection(chosen: tuple[int, ...], pregnancy: float, held_against_limit: float) -> Objection | None:
        if len(chosen) == 1:
            return Objection.OUT_OF_TURN if waits_for[chosen[0]] else None
        if single_only:
            return Objection.SINGLE_ONLY
        if held_against_limit > rules.twin_limit:
            return Objection.OVER_LIMIT
        if any(not waits_for[at].issubset(chosen) for at in chosen):
            return Objection.OUT_OF_TURN
        if any(embryos[at].goes_alone for at in chosen):
            return Objection.GOES_ALONE
        return Objection.LITTLE_GAIN if pregnancy < enough else None

    options = [Option(chosen, *its, objection(chosen, its[0], its[-1])) for chosen, its in figures.items()]
    return Plan(options, best_allowed(options, rules.twin_limit), single_only)


def best_allowed(options: Iterable[Option], twin_limit: float) -> Option:
    """Among equals `max` keeps the first, which is the order of preference."""
    allowed = [
        option
        for option in options
        if not option.objection and (len(option.embryos) == 1 or option.held_against_limit <= twin_limit)
    ]
    return max(allowed, key=lambda option: round(option.pregnancy * 1e12))


def preference(embryos: Sequence[Candidate], merit: Sequence[float] | Array) -> list[int]:
    """The most viable first, but none before those that it must wait for. Ties go to what the model does not count."""
    if len(embryos) == 1:
        return [0]

    def rank(position: int) -> tuple[float, ...]:
        grade, egg_age = embryos[position].grade, embryos[position].egg_age
        ties = (
            -min(grade.expansion or 0, 5),
            grade.rank or 0,
            grade.fragmentation_pct or 0,
            abs((grade.cells or 8) - 8),
        )
        return -round(float(merit[position]), 12), *ties, egg_age or 99, not grade.stage

    waits_for = [must_wait_for(embryo, embryos) for embryo in embryos]
    waiting, order = sorted(range(len(embryos)), key=rank), list[int]()
    while waiting:
        order.append(next(at for at in waiting if waits_for[at].issubset(order)))
        waiting.remove(order[-1])
    return order


def with_ranges(rating: Rating, transfers: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], Array]:
    """For each transfer, the `estimates` of its `Outcomes`. Only those that are shown need them."""
    ranges: dict[tuple[int, ...], Array] = {}
    for size in (1, 2):
        if alike := [transfer for transfer in transfers if len(transfer) == size]:
            draws = np.stack([chances.T for chances in rating.outcomes_of(np.array(alike))], axis=1)
            ranges.update(zip(alike, estimates(draws), strict=True))
    return ranges


def estimates(draws: Array) -> Array:
    """Replaces the last axis, of the best estimate and its alternatives, with value, low and high."""
    ranks = [round(share * (draws.shape[-1] - 1)) for share in RANGE]
    value, (low, high) = draws[..., 0], np.moveaxis(np.sort(draws, axis=-1)[..., ranks], -1, 0)
    return np.stack([value, np.minimum(low, value), np.maximum(high, value)], axis=-1)


def single_only_reasons(case: Case, rules: Rules) -> list[SingleOnly]:
    treatment, embryos, _ = case
    work_up, reasons = treatment.work_up, []
    if work_up.twins_unsafe:
        reasons.append(SingleOnly.TWINS_UNSAFE)
    if work_up.gestational_carrier and rules.single_for_carrier:
        reasons.append(SingleOnly.CARRIER)
    if work_up.cavity == "malformation" and not work_up.gestational_carrier and rules.single_for_malformation:
        reasons.append(SingleOnly.MALFORMED_UTERUS)
    if treatment.has_donor_eggs and rules.single_for_donor:
        reasons.append(SingleOnly.DONOR_EGGS)
    if rules.single_for_euploid and "euploid" in [embryo.pgt for embryo in embryos]:
        reasons.append(SingleOnly.EUPLOID)

    egg_ages = [egg_age_of(treatment, embryo) for embryo in embryos]
    if SingleOnly.DONOR_EGGS not in reasons:  # which makes the rules on age not worth saying
        if min(egg_ages) < (rules.single_at_any_stage_under or 0):
            reasons.append(SingleOnly.YOUNG_EGGS)
        elif any(
            age < (rules.single_under_egg_age or 0) and is_good_blastocyst(embryo.grade)
            for embryo, age in zip(embryos, egg_ages, strict=True)
        ):
            reasons.append(SingleOnly.GOOD_BLASTOCYST)
    if not treatment.has_donor_eggs and None in [embryo.egg_age for embryo in embryos]:
        reasons.append(SingleOnly.EGG_AGE_MISSING)
    if any(embryo.doubted_egg_age for embryo in embryos):
        reasons.append(SingleOnly.EGG_AGE_DOUBTED)
    return reasons
