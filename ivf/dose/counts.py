"""The negative binomial distribution of a yield. The larger its `size`, the less it varies beyond a Poisson."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ivf.record.catalogue import EXCESSIVE_OOCYTES, POOR_OOCYTES
from ivf.validation.interface import Array
from ivf.validation.metrics import TAIL

YIELDS = np.arange(121)
SIZES = 1, 200
ERROR_GROWTH = 0.7


class Spread(NamedTuple):
    """The 80% range of the yield. `at_most[k]` is the chance of k oocytes or fewer, up to 18."""

    low: Array
    high: Array
    at_most: Array

    @property
    def poor(self) -> Array:
        return self.at_most[POOR_OOCYTES]

    @property
    def excessive(self) -> Array:
        return np.maximum(0, 1 - self.at_most[EXCESSIVE_OOCYTES])


def chances(mean: Array, size: Array | float) -> Iterator[Array]:
    """Of exactly no oocytes, then of one, and so on for all of `YIELDS`."""
    share = mean / (mean + size)
    chance = (1 - share) ** size
    for count in range(len(YIELDS)):
        yield chance
        chance = chance * share * ((count + size) / (count + 1))


def spread(mean: Array, size: Array | float) -> Spread:
    """Half of each count's own chance lies on either side of it, or the range would cover far more than 80%."""
    low, high = np.zeros(mean.shape, np.int8), np.full(mean.shape, -1, np.int8)
    so_far, totals = np.zeros(mean.shape), []
    for count, chance in enumerate(chances(mean, size)):
        middle = so_far + chance / 2
        low += middle < TAIL
        high += middle <= 1 - TAIL
        so_far = so_far + chance
        if count <= EXCESSIVE_OOCYTES:
            totals.append(so_far)
        elif (so_far > 1 - TAIL).all():
            break
    return _around(mean, low, high, np.array(totals))


def at_most(counts: Array, mean: Array, size: Array) -> Array:
    """Each row's chance of its count or fewer."""
    return sum((chance * (count <= counts) for count, chance in enumerate(chances(mean, size))), np.zeros(len(mean)))


class Fitted(NamedTuple):
    coefficients: Array
    size: float


def fit_counts(
    design: Array,
    offset: Array,
    oocytes: Array,
    censored: Array,
    *,
    bounds: list[tuple[float | None, float | None]],
    prior: Array | float = 0,
    prior_sd: Array | float = 1,
) -> Fitted:
    """The log of the mean is `offset` + `design` @ coefficients.

    `censored` is -1 where the yield is only known to be poor, 1 where it was excessive, and else 0.
    """
    from scipy.optimize import minimize

    exact, tail = censored == 0, censored != 0
    counts = oocytes[exact].astype(int)
    in_tail = YIELDS[: EXCESSIVE_OOCYTES + 1] <= np.where(censored[tail] < 0, POOR_OOCYTES, EXCESSIVE_OOCYTES)[:, None]

    def cost(parameters: Array) -> tuple[float, Array]:
        coefficients, size = parameters[:-1], np.exp(parameters[-1])
        mean = np.exp(np.clip(offset + design @ coefficients, -5, 5))
        terms = np.empty((3, len(mean)))
        terms[:, exact] = _log_chance(counts, mean[exact], size)

        log_chances, *slopes = _log_chance(YIELDS[: EXCESSIVE_OOCYTES + 1], mean[tail, None], size)
        counted = np.exp(log_chances) * in_tail
        within = np.maximum((censored[tail] > 0) - censored[tail] * counted.sum(axis=1), 1e-12)
        terms[:, tail] = [
            np.log(within),
            *(-censored[tail] * (counted * slope).sum(axis=1) / within for slope in slopes),
        ]

        pull = (coefficients - prior) / prior_sd
        gradient = np.r_[pull / prior_sd - terms[1] @ design, -terms[2].sum()]
        return (pull @ pull / 2 - terms[0].sum()) / len(mean), gradient / len(mean)

    start = np.r_[np.zeros(design.shape[1]) + prior, np.log(8)]
    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[*bounds, np.log(SIZES)], tol=1e-10).x
    return Fitted(found[:-1], float(np.exp(found[-1])))


def error_percentiles(oocytes: Array, mean: Array) -> list[float]:
    """For a model that gives only a mean. Its errors grow with the mean, but may be tighter than a Poisson's."""
    return np.percentile((oocytes - mean) / mean**ERROR_GROWTH, np.arange(101)).tolist()


def spread_of_errors(mean: Array, percentiles: Sequence[float]) -> Spread:
    scale = mean**ERROR_GROWTH
    low, high = np.maximum(0, np.ceil(mean + percentiles[10] * scale)), np.floor(mean + percentiles[90] * scale)
    return _around(mean, low, high, at_most_by_errors(YIELDS[: EXCESSIVE_OOCYTES + 1, None], mean, percentiles))


def at_most_by_errors(counts: Array, mean: Array, percentiles: Sequence[float]) -> Array:
    errors = (counts + 0.5 - mean) / mean**ERROR_GROWTH
    return np.where(counts < 0, 0, np.interp(errors, percentiles, np.arange(101) / 100))


def _around(mean: Array, low: Array, high: Array, totals: Array) -> Spread:
    """A range always holds the mean."""
    return Spread(np.minimum(low, np.floor(mean)).astype(int), np.maximum(high, np.ceil(mean)).astype(int), totals)


def _log_chance(count: Array, mean: Array, size: float) -> tuple[Array, Array, Array]:
    """With its slopes in the log of the mean and in the log of the size."""
    from scipy.special import digamma, gammaln

    # The special functions are slow, and there are few distinct counts.
    each, total = np.arange(count.max(initial=0) + 1), size + mean
    arrangements = gammaln(each + size) - gammaln(size) - gammaln(each + 1)
    log_share = np.log(size / total)
    value = arrangements[count] + size * log_share + count * np.log(mean / total)
    by_size = (digamma(each + size) - digamma(size))[count] + log_share + (mean - count) / total
    return value, size * (count - mean) / total, size * by_size
