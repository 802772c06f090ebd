"""Where a clinic's model starts: the national figure, divided into the steps that a clinic's history shows.

The national figure is for a whole retrieval. The UK register (HFEA, 2017) says how much of it comes from the first
transfer at each age, how many pregnancies end in a birth, and what a frozen transfer gives.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np

from ivf.chance import cdc
from ivf.chance.coverage import has_young_donor, is_for_a_new_cycle
from ivf.chance.national import USUAL_BMI, Woman, national
from ivf.record.treatment import Treatment
from ivf.validation.follow_up import BIRTHS
from ivf.validation.interface import Array, Table


class InTheRegister(NamedTuple):
    cycles: int
    pregnancies: int
    births: int


# By the middle of each band. The last band, 43 to 44, stands at its youngest age, so that nobody in it starts above
# its mean. Beyond it the register has too few women, and the chance falls as the CDC's does.
FRESH = {
    31: InTheRegister(16374, 6600, 5982),
    36: InTheRegister(9584, 3333, 2910),
    38.5: InTheRegister(6258, 1698, 1393),
    41: InTheRegister(5145, 952, 700),
    43: InTheRegister(1144, 78, 50),
}
FROZEN = {
    31: InTheRegister(9083, 3705, 3298),
    36: InTheRegister(5213, 2101, 1799),
    38.5: InTheRegister(2841, 982, 827),
    41: InTheRegister(2467, 738, 574),
    43: InTheRegister(503, 90, 58),
}
FRESH_DONOR, FROZEN_DONOR = InTheRegister(569, 300, 272), InTheRegister(1271, 461, 384)
TYPICAL_RECIPIENT_AGE = 42

# More eggs add to a retrieval mostly through later transfers: in the UK's counts for 2015, births from the fresh
# transfer level off at about a tenth above the mean. The other two are this project's assumptions.
MOST_GAIN = 1.1
FIRST_TRANSFER_POWER = 0.7
MOST_FROM_THE_FIRST_TRANSFER = 0.85

STEPS = ("pregnancy", "live_birth", BIRTHS, "later_birth")


def start_of(step: str) -> str:
    """The name of a step's column."""
    return f"start: {step}"


def starts(treatments: Sequence[Treatment], egg_ages: Array, frozen: Array) -> Table:
    """For rows that the published figures cover."""
    young_donor = np.array([has_young_donor(treatment) for treatment in treatments], bool)
    hers = np.array(
        [national(Woman.of(treatment)).live_birth if is_for_a_new_cycle(treatment) else nan for treatment in treatments]
    )
    typical = np.array([_typical(age) for age in egg_ages.tolist()])
    beyond = np.minimum(1, typical / _typical(max(FRESH)))

    against_typical = hers / np.where(young_donor, _typical(TYPICAL_RECIPIENT_AGE, donor_eggs=True), typical)
    factor = np.minimum(against_typical**FIRST_TRANSFER_POWER, MOST_GAIN)
    fresh_birth, fresh_born = _by_age(FRESH, egg_ages)
    frozen_birth, frozen_born = _by_age(FROZEN, egg_ages)

    kinds = [young_donor & frozen, young_donor, frozen]
    after_freezing = FROZEN_DONOR.births / FROZEN_DONOR.cycles * against_typical
    birth = np.select(
        kinds,
        [after_freezing, FRESH_DONOR.births / FRESH_DONOR.cycles * against_typical, frozen_birth * beyond],
        np.minimum(fresh_birth * beyond * factor, MOST_FROM_THE_FIRST_TRANSFER * hers),
    )
    of_donors = [counts.births / counts.pregnancies for counts in (FROZEN_DONOR, FRESH_DONOR)]
    born = np.select(kinds, [*of_donors, frozen_born], fresh_born)
    # With a donor's eggs the national figure is for one transfer, and one frozen transfer is taken to follow it.
    later = np.where(young_donor, after_freezing, (hers - birth) / (1 - birth))
    return dict(zip(map(start_of, STEPS), [birth / born, birth, born, later], strict=True))


def _by_age(register: dict[float, InTheRegister], ages: Array) -> tuple[Array, Array]:
    """Births per cycle, and per pregnancy."""
    cycles, pregnancies, births = np.array(list(register.values())).T
    per_cycle = np.exp(np.interp(ages, list(register), np.log(births / cycles)))
    return per_cycle, np.interp(ages, list(register), births / pregnancies)


@lru_cache(maxsize=4096)
def _typical(age: float, *, donor_eggs: bool = False) -> float:
    """The CDC's figure for a first cycle, knowing nothing but the age."""
    return cdc.live_births(min(max(age, cdc.AGES[0]), cdc.AGES[1]), USUAL_BMI, donor_eggs=donor_eggs)[0]
