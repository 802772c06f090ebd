"""Penalised logistic regression with a linear spline for each number. The data sets each penalty."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ivf.validation.interface import Array, expit

KNOTS = (0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995)
VAGUE_SD = 5.0


class Curve(NamedTuple):
    """One feature's share of the log odds: straight between knots, flat beyond them, and 0 where it is missing."""

    knots: Sequence[float]
    values: Sequence[float]

    def __call__(self, column: Array) -> Array:
        return np.nan_to_num(np.interp(column, self.knots, self.values))


class Additive(NamedTuple):
    intercept: float
    curves: Sequence[Curve]

    def __call__(self, matrix: Array) -> Array:
        return sum(
            (curve(column) for curve, column in zip(self.curves, matrix.T, strict=True)),
            np.full(len(matrix), self.intercept),
        )

    @classmethod
    def from_json(cls, stored: Sequence) -> "Additive":
        return cls(stored[0], [Curve(*curve) for curve in stored[1]])


class Basis(NamedTuple):
    """A feature's knots, and how much of each of its distinct values falls to each of them."""

    knots: Array
    shares: Array  # knots × values. A missing value has no share
    counts: Array  # of the rows with each value
    which: Array  # for each row, its value's position

    @classmethod
    def of(cls, column: Array, *, is_categorical: bool) -> "Basis":
        values, counts = np.unique(column, return_counts=True)
        known = ~np.isnan(values)
        if known.sum() <= len(KNOTS) or is_categorical:
            knots = values[known] if known.any() else np.zeros(1)
        else:
            knots = np.unique(np.quantile(values[known].repeat(counts[known]), KNOTS))
        shares = np.array([np.where(known, np.interp(values, knots, unit), 0) for unit in np.eye(len(knots))])
        return cls(knots, shares, counts, np.searchsorted(values, column))


class Group(NamedTuple):
    """Terms that share a penalty: their values at the feature's knots, and on each row as terms × rows."""

    feature: int
    at_knots: Array
    terms: Array


def fit_splines(
    matrix: Array,
    outcome: Array,
    categorical: Collection[int] = (),
    *,
    offset: Array | float = 0,
    intercept_sd: float = VAGUE_SD,
    directions: Mapping[int, int] = {},
) -> Additive:
    """What is to be added to the log odds in `offset`. A curve in `directions` only rises (1) or only falls (-1)."""
    from scipy.optimize import isotonic_regression

    ones = np.full((1, len(outcome)), intercept_sd)
    [intercept] = intercept_sd * _most_probable(ones.T, outcome, offset)

    bases = [Basis.of(column, is_categorical=at in categorical) for at, column in enumerate(matrix.T)]
    values = [np.zeros(len(basis.knots)) for basis in bases]
    groups = [group for at, basis in enumerate(bases) for group in _groups(at, basis, at in categorical)]
    chances = expit(offset + np.full(len(outcome), intercept))
    sizes = _prior_sizes(groups, outcome, chances) if groups and np.ptp(outcome) else np.zeros(len(groups))
    if kept := [(group, size) for group, size in zip(groups, sizes, strict=True) if size]:
        design = np.vstack([ones, *(group.terms * size for group, size in kept)]).T
        fitted = _most_probable(design, outcome, offset, first=intercept / intercept_sd)
        ends = np.cumsum([len(group.terms) for group, _ in kept])
        for (group, size), coefficients in zip(kept, np.split(fitted[1:], ends[:-1]), strict=True):
            values[group.feature] += group.at_knots @ coefficients * size
        intercept = intercept_sd * fitted[0]
    for at, direction in directions.items():
        if values[at].any():
            weights = bases[at].shares @ bases[at].counts + 1e-9
            values[at] = isotonic_regression(values[at], weights=weights, increasing=direction > 0).x.round(6)
    curves = [Curve(basis.knots.tolist(), at_knots.tolist()) for basis, at_knots in zip(bases, values, strict=True)]
    return Additive(float(intercept), curves)


def _most_probable(design: Array, outcome: Array, offset: Array | float, first: float = 0) -> Array:
    """Logistic regression with a standard normal prior on each coefficient. scikit-learn's takes no offset.

    The search starts with the `first` coefficient there, and the others at 0.
    """
    from scipy.optimize import minimize

    def cost(coefficients: Array) -> tuple[float, Array]:
        log_odds = offset + design @ coefficients
        loss = np.logaddexp(0, log_odds).sum() - outcome @ log_odds + coefficients @ coefficients / 2
        return loss, (expit(log_odds) - outcome) @ design + coefficients

    def curvature(coefficients: Array) -> Array:
        chances = expit(offset + design @ coefficients)
        weighted = design.T * np.sqrt(chances * (1 - chances))
        return weighted @ weighted.T + np.eye(len(coefficients))

    start = np.r_[first, np.zeros(design.shape[1] - 1)]
    steps = {"initial_trust_radius": 100}  # the first step may go all the way
    return minimize(cost, start, jac=True, hess=curvature, method="trust-exact", tol=0.01, options=steps).x


def _groups(feature: int, basis: Basis, is_categorical: bool) -> Iterator[Group]:
    """A number has a slope and, apart from it, bends. Each group is centred, and has a variance of 1 in all."""
    knots, shares, counts, which = basis
    if len(knots) < 2:
        return
    # For values at the knots a and b, the mean over the known rows of their product is a @ moments @ b.
    moments = (shares * counts) @ shares.T
    moments /= moments.sum()
    if is_categorical:
        shapes = [np.eye(len(knots))]
    else:
        line = np.column_stack([np.ones(len(knots)), (knots - knots[0]) / np.ptp(knots)])
        bends = np.maximum(knots[:, None] - knots[1:-1], 0)
        shapes = [line[:, 1:], bends - line @ np.linalg.solve(line.T @ moments @ line, line.T @ moments @ bends)]
    for shape in shapes:
        centred = shape - moments.sum(axis=0) @ shape
        if (variance := np.trace(centred.T @ moments @ centred)) > 1e-18:
            at_knots = centred / np.sqrt(variance)
            yield Group(feature, at_knots, (at_knots.T @ shares).take(which, axis=1))


def _prior_sizes(groups: Sequence[Group], outcome: Array, chances: Array) -> Array:
    """The SD of each group's prior, by MacKay's evidence updates on the linearised model. Noise gets 0.

    The more groups there are, the more evidence each needs, since some will look good by chance.
    """
    terms, weights = np.vstack([group.terms for group in groups]), chances * (1 - chances)
    terms -= (terms @ weights / weights.sum())[:, None]
    score = terms @ (outcome - chances)
    terms *= np.sqrt(weights)
    information = terms @ terms.T
    owner = np.repeat(np.arange(len(groups)), [len(group.terms) for group in groups])
    strictness, variances = max(1.5, np.log(len(groups))), np.full(len(groups), 0.1)
    for _ in range(25):
        if not (live := variances[owner] > 0).any():
            break
        prior = variances[owner[live]]
        covariance = np.linalg.inv(information[np.ix_(live, live)] + np.diag(1 / prior))
        size = np.bincount(owner[live], (covariance @ score[live]) ** 2, len(groups))
        determined = np.bincount(owner[live], 1 - covariance.diagonal() / prior, len(groups))
        variances = size / np.maximum(strictness * determined, 1e-12)
        variances[variances < 1e-6] = 0
    return np.sqrt(variances)
