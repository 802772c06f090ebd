"""The arithmetic of MAD2C, RIMARC and SERA (Güvenir and others). NaN is missing, and a category is its code."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ivf.chance.past_cases import tally
from ivf.validation.interface import Array

SMOOTHING = 10  # cases


class Rule(NamedTuple):
    """One feature's ranges between `cuts`, or its categories, each with its score."""

    cuts: Sequence[float]
    categories: Sequence[float]
    counts: Sequence[int]
    successes: Sequence[int]
    scores: Sequence[float]
    weight: float

    def bins(self, column: Array) -> Array:
        """NaN for a value that is missing, or in a category that was never seen."""
        if len(self.categories):
            bins = np.minimum(np.searchsorted(self.categories, column), len(self.categories) - 1)
            return np.where(np.asarray(self.categories)[bins] == column, bins, np.nan)
        return np.where(np.isnan(column), np.nan, np.searchsorted(self.cuts, column))


def best_ranges(counts: Array, successes: Array, least_bin: int) -> tuple[Array, float]:
    """MAD2C: where each range starts, once neighbouring values are merged until the success rate is monotone.

    Those are the corners of the ROC curve's convex hull. The direction with the larger weight is taken, with that.
    """
    from scipy.optimize import isotonic_regression

    found = []
    for rising in (True, False):
        corners = isotonic_regression(successes / counts, weights=counts, increasing=rising).blocks[:-1]
        starts = _merge_small(corners, counts, successes, least_bin)
        found.append((starts, weight(np.add.reduceat(counts, starts), np.add.reduceat(successes, starts))))
    return max(found, key=itemgetter(1))


def _merge_small(starts: Array, counts: Array, successes: Array, least_bin: int) -> Array:
    """A range that is too small joins the neighbour with the nearer rate, as does one with the same rate."""
    kept, sizes, wins = starts.tolist(), *(np.add.reduceat(each, starts).tolist() for each in (counts, successes))
    while len(kept) > 1:
        gaps = [
            abs(wins[at] * sizes[at + 1] - wins[at + 1] * sizes[at]) / (sizes[at] * sizes[at + 1])
            for at in range(len(kept) - 1)
        ]
        smallest = sizes.index(min(sizes))
        if 0 in gaps:
            left = gaps.index(0)
        elif sizes[smallest] < least_bin:
            left = min((at for at in (smallest - 1, smallest) if 0 <= at < len(gaps)), key=gaps.__getitem__)
        else:
            break
        del kept[left + 1]
        sizes[left] += sizes.pop(left + 1)
        wins[left] += wins.pop(left + 1)
    return np.array(kept)


def weight(counts: Array, successes: Array) -> float:
    """2 × AUC − 1, when the bins are ranked by their success rate."""
    order = np.argsort(successes / counts)
    wins, losses = successes[order], (counts - successes)[order]
    if not (pairs := wins.sum() * losses.sum()):
        return 0.0
    return max(0.0, float(2 * (wins @ (np.cumsum(losses) - losses / 2)) / pairs - 1))


def learn_rule(column: Array, outcome: Array, *, categorical: bool, least_bin: int, smoothing: float) -> Rule:
    """A score is the bin's success rate, drawn towards the overall rate as if by `smoothing` more cases."""
    values, counts, successes = tally(column, outcome)
    if not len(values):
        return Rule([], [], [0], [0], [float(outcome.mean())], 0.0)
    cuts = np.array([])
    if not categorical:
        starts, _ = best_ranges(counts, successes, least_bin)
        cuts = (values[starts[1:] - 1] + values[starts[1:]]) / 2
        counts, successes = np.add.reduceat(counts, starts), np.add.reduceat(successes, starts)
    scores = (successes + smoothing * outcome.mean()) / (counts + smoothing)
    categories = values.tolist() if categorical else []
    return Rule(
        cuts.tolist(),
        categories,
        counts.tolist(),
        successes.astype(int).tolist(),
        scores.tolist(),
        weight(counts, successes),
    )


def weight_by_chance(column: Array, outcome: Array, *, categorical: bool, least_bin: int) -> float:
    """The weight that this feature would pass about once in 100 times if it had nothing to do with the outcome."""
    _, counts, successes = tally(column, outcome)
    shuffles = np.random.default_rng(0).multivariate_hypergeometric(counts, int(successes.sum()), 100)
    weights = [weight(counts, each) if categorical else best_ranges(counts, each, least_bin)[1] for each in shuffles]
    return float(np.mean(weights) + 3 * np.std(weights))


def ranking_scores(rules: Sequence[Rule], matrix: Array, otherwise: float) -> Array:
    """RIMARC: the weighted mean of the scores of the features that are present."""
    total, weights = np.zeros((2, len(matrix)))
    for rule, column in zip(rules, matrix.T, strict=True):
        present = ~np.isnan(bins := rule.bins(column))
        total[present] += rule.weight * np.asarray(rule.scores)[bins[present].astype(int)]
        weights[present] += rule.weight
    return np.divide(total, weights, out=np.full(len(matrix), otherwise, float), where=weights > 0)
