"""The effects that the register's counts cannot show, from publications.

Those count births, so each is moved to the scale of the part of the model that it belongs to, for a young woman's
typical blastocyst.
"""

import numpy as np

from ivf.transfer.outcomes import Outlook
from ivf.transfer.terms import SMALL
from ivf.validation.interface import logit

# Odds of a birth in 4,316 frozen transfers, worked out from the data in the repository minizenghong/blastocyst.
FROZEN_TRANSFERS = 4316
EXPANSION_3, EXPANSION_6 = 0.55, 0.56  # against 4 or 5
INNER_CELL_MASS = {"A": 1.05, "C": 0.75}  # against B
TROPHECTODERM = {"A": 1.06, "C": 0.78}
DAY_6 = 0.65
# A second study of the trophectoderm, PMC8244281. Each study's precision is taken to go with its size.
SECOND_STUDY_TRANSFERS = 1455
SECOND_STUDY_TROPHECTODERM = {"A": 1 / 0.677, "C": 0.394 / 0.677}
DAY_7 = 0.21  # against day 5: doi 10.1007/s43032-020-00424-y

# Ongoing or born (Viotti 2021, doi 10.1016/j.fertnstert.2020.11.041).
EUPLOID = 0.523
MOSAIC = {"mosaic": 0.370, "mosaic_segmental": 0.431, "mosaic_low": 0.361, "mosaic_high": 0.193}
CLEAVAGE_VIABILITY = {"non-top": 0.07, "top": 0.21, "top+": 0.39}  # Corani and others

BIRTHS_BY_MM_UNDER_8 = {0: 0.337, 1: 0.255, 2: 0.246, 3: 0.181}  # Liu 2018, PMC6145412
HIGH_PROGESTERONE = 0.64  # Venetis 2013


def effects(typical: Outlook, euploid_effect: float) -> dict[str, float]:
    """By the name of the term. `typical` is the outlook for a dish of such embryos."""
    receptive, viable = float(typical.receptive[0]), float(typical.viable[0, 0])
    births = receptive * viable * float(typical.born_if_one[0, 0])

    def times_as_many(odds: float) -> float:
        return odds / (1 - births + odds * births)

    def of_the_embryo(odds: float) -> float:
        return _shift(viable, times_as_many(odds))

    def of_the_uterus(odds: float) -> float:
        return _shift(receptive, times_as_many(odds))

    def trophectoderm(letter: str) -> float:
        studies = np.log([TROPHECTODERM[letter], SECOND_STUDY_TROPHECTODERM[letter]])
        return float(np.exp(np.average(studies, weights=[FROZEN_TRANSFERS, SECOND_STUDY_TRANSFERS])))

    thinner = np.array(list(BIRTHS_BY_MM_UNDER_8))
    shifts = np.array([_shift(receptive, rate / BIRTHS_BY_MM_UNDER_8[0]) for rate in BIRTHS_BY_MM_UNDER_8.values()])
    viable_if_euploid = 1 / (1 + (1 - viable) / viable * np.exp(-euploid_effect))
    top = CLEAVAGE_VIABILITY["top"]
    return {
        "uterus: thin endometrium": float(thinner @ shifts / (thinner @ thinner)),
        "uterus: high progesterone": of_the_uterus(HIGH_PROGESTERONE),
        **{f"embryo: inner cell mass {letter}": of_the_embryo(odds) for letter, odds in INNER_CELL_MASS.items()},
        **{f"embryo: trophectoderm {letter}": of_the_embryo(trophectoderm(letter)) for letter in TROPHECTODERM},
        "embryo: expansion 3 or less": of_the_embryo(EXPANSION_3),
        "embryo: not yet expanded": -SMALL,
        "embryo: hatched": of_the_embryo(EXPANSION_6),
        "embryo: day 6 or 7": of_the_embryo(DAY_6),
        "embryo: day 7": of_the_embryo(DAY_7) - of_the_embryo(DAY_6),
        **{f"embryo: {result}": _shift(viable_if_euploid, rate / EUPLOID) for result, rate in MOSAIC.items()},
        **{f"embryo: {name}": _shift(top, CLEAVAGE_VIABILITY[name] / top) for name in ("top+", "non-top")},
    }


def _shift(chance: float, times: float) -> float:
    """In log odds, what makes a chance this many times as large."""
    before, after = logit(np.array([chance, chance * times]))
    return float(after - before)
