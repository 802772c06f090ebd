"""One step of the chain: how many of a stage's eggs or embryos reach the next.

It is a beta-binomial draw, since those of one cycle fare alike, with a small chance that the whole step fails.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ivf.forecast.stages import COUNTS, ChainStage
from ivf.validation.interface import Array, expit, logit

CENTRE_AGE, OLDER_FROM, TYPICAL_COUNT = 36, 38, 6
LEVEL_GRAIN = 0.025  # of log odds. Patients who differ by less share a matrix
# How far women's own rates lie from that for their age, in log odds. It is an assumption.
BETWEEN_WOMEN_SD = 0.5
MOST_SURPRISE = 1.5


class Shape(NamedTuple):
    """What a step's matrix needs besides its level. The first three are in log odds."""

    correlation: float
    fails: float
    by_count: float = 0  # for each unit of ln(count before ÷ 6)
    correlation_by_count: float = 0


class Step(NamedTuple):
    """The published rate at each of `ages`, and what a clinic adds to its log odds."""

    ages: Sequence[float]
    rates: Sequence[float]
    shape: Shape
    level: float = 0
    by_age: float = 0  # for five years
    when_older: float = 0  # for five years from 38
    carry_over: float = 1  # how much of her own earlier surprise counts

    def published_level(self, age: Array) -> Array:
        return logit(np.interp(age, self.ages, self.rates))

    def level_at(self, age: Array) -> Array:
        return self.published_level(age) + age_terms(age) @ (self.level, self.by_age, self.when_older)

    def surprise(self, age: Array, before: Array, after: Array) -> Array:
        """How far her own log odds seem to lie from others', shrunk. Her earlier cycles lie along the last axis."""
        size = count_term(np.nan_to_num(before))
        rate = expit(self.level_at(age) + self.shape.by_count * size)
        inflation = 1 + (before - 1) * expit(self.shape.correlation + self.shape.correlation_by_count * size)
        gap = (after - before * rate) / inflation
        information = np.where(np.isnan(gap), 0, before * rate * (1 - rate) / inflation)
        shrunk = np.nansum(gap, axis=-1) / (BETWEEN_WOMEN_SD**-2 + information.sum(axis=-1))
        return np.clip(shrunk, -MOST_SURPRISE, MOST_SURPRISE)

    def matrix(self, level: float) -> Array:
        """Row n is the distribution of the next count, given n."""
        return _matrix(self.shape, round(level / LEVEL_GRAIN))


def age_terms(age: Array) -> Array:
    """A clinic's trend is not carried on to ages that it hardly sees."""
    age, terms = age.clip(26, 45), np.ones((*age.shape, 3))
    terms[..., 1], terms[..., 2] = (age - CENTRE_AGE) / 5, np.maximum(age - OLDER_FROM, 0) / 5
    return terms


def count_term(before: Array) -> Array:
    return np.log(np.clip(before, 1, 30) / TYPICAL_COUNT)


@lru_cache(maxsize=256)
def _matrix(shape: Shape, grains: int) -> Array:
    before, after = COUNTS[:, None], COUNTS[:-1]
    size = count_term(before)
    rate = expit(grains * LEVEL_GRAIN + shape.by_count * size)
    weight = np.exp(-shape.correlation - shape.correlation_by_count * size)
    alpha, beta = rate * weight, (1 - rate) * weight

    none = np.where(after < before, (beta + after) / (weight + after), 1).prod(axis=1, keepdims=True)
    left = np.maximum(before - after, 0)
    one_more = left * (after + alpha) / ((after + 1) * (np.maximum(left - 1, 0) + beta))
    fails = expit(np.array(shape.fails))
    at_most = fails + (1 - fails) * np.hstack([none, one_more]).cumprod(axis=1).cumsum(axis=1)
    at_most[before <= COUNTS] = 1
    # Where the rate falls with the count, one more egg must still never make things worse.
    matrix = np.diff(np.minimum.accumulate(np.minimum(at_most, 1), axis=0), axis=1, prepend=0)
    matrix.flags.writeable = False
    return matrix


def _published(rates: dict[float, float], *, correlation: float, fails: float = 0.001) -> Step:
    return Step(tuple(rates), tuple(rates.values()), Shape(*logit(np.array([correlation, fails])).tolist()))


# Each correlation is the published one plus an allowance for the differences between laboratories.
PUBLISHED = {
    # Both from the UK register of 2015-16.
    ChainStage.MATURE: _published({35: 0.81}, correlation=0.09 + 0.02),
    ChainStage.FERTILISED: _published({35: 0.70}, correlation=0.105 + 0.02, fails=0.005),
    # From the data in the repository matteofigliuzzi/IVF_extremes.
    ChainStage.BLASTOCYSTS: _published(
        {30: 0.60, 35: 0.57, 38: 0.56, 40: 0.52, 42: 0.48, 44: 0.43, 46: 0.33}, correlation=0.12 + 0.06, fails=0.01
    ),
    # An assumption, set so that the whole chain agrees with SART's model and with Goldman's.
    ChainStage.USABLE: _published(
        {35: 0.9, 37: 0.87, 38: 0.86, 40: 0.8, 42: 0.65, 44: 0.5, 46: 0.4}, correlation=0.1 + 0.02
    ),
    # Self-reported results, by the middle of each age band.
    ChainStage.EUPLOID: _published(
        {28: 0.65, 32.5: 0.61, 36.5: 0.53, 39.5: 0.40, 42: 0.28, 44: 0.2}, correlation=0.05 + 0.02
    ),
}
# Eggs that survive warming (Goldman 2017, doi 10.1093/humrep/dex008). The correlation is an assumption.
WARMING = _published({35.9: 0.95, 36: 0.85}, correlation=0.05)
