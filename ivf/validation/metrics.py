"""The arithmetic of how good predictions are."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ivf.validation.interface import Array

Z_95, Z_80 = 1.96, 1.2816
TAIL = 0.1  # on each side of an 80% range
GROUPS = 10
LEAST_IN_A_GROUP = 20
NEGLIGIBLE_MISCALIBRATION = 0.02
NEGLIGIBLE_LOSS = 0.002


class Calibration(NamedTuple):
    error: float
    allowed: float
    passed: bool


def log_losses(observed: Array, predicted: Array) -> Array:
    """For each row; 0 where nothing was observed."""
    likelihood = np.where(observed == 1, predicted, 1 - predicted)
    return np.where(np.isnan(observed), 0, -np.log(np.clip(likelihood, 1e-12, None)))


def accuracy(observed: Array, predicted: Array) -> float:
    return float(np.mean((predicted > 0.5) == observed))


def calibration_error(observed: Array, predicted: Array, folds: Array | None = None) -> float:
    """The mean gap between predicted and observed, over ten equal groups ordered by prediction."""
    return calibration(observed, predicted, folds).error


def calibration(observed: Array, predicted: Array, folds: Array | None = None) -> Calibration:
    """Judged against sampling noise: probabilities that are within 0.01 of the truth hardly ever fail."""
    groups, gaps, variance = equal_groups(predicted, folds), observed - predicted, predicted * (1 - predicted)
    error = float(np.mean([abs(gaps[group].mean()) for group in groups]))
    noise = np.array([np.sqrt(variance[group].sum()) / len(group) for group in groups])
    chance_errors = np.abs(0.01 + noise * _standard_normal(len(groups))).mean(axis=1)
    allowed = max(NEGLIGIBLE_MISCALIBRATION, float(np.quantile(chance_errors, 0.995)))
    # An error that is the same in every group shows sooner in the overall rate.
    allowed_overall = max(NEGLIGIBLE_MISCALIBRATION, 3 * np.sqrt(variance.sum()) / len(observed))
    return Calibration(error, allowed, bool(error <= allowed and abs(gaps.mean()) <= allowed_overall))


@cache
def _standard_normal(groups: int) -> Array:
    return np.random.default_rng(0).standard_normal((4000, groups))


def no_worse(losses: Array, rival_losses: Array) -> bool:
    """Within 0.002 of log loss or one standard error of the paired difference, whichever is more."""
    difference = losses - rival_losses
    return bool(difference.mean() <= max(NEGLIGIBLE_LOSS, standard_error(difference)))


def clearly_better(losses: Array, rival_losses: Array) -> bool:
    """By more than chance would give once in twenty times."""
    difference = rival_losses - losses
    return bool(difference.mean() > 1.645 * standard_error(difference))


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def pearson(values: Array, outcome: Array) -> float:
    known = ~np.isnan(values + outcome)
    if known.sum() < 3 or not (np.ptp(values[known]) and np.ptp(outcome[known])):
        return 0.0
    return float(np.corrcoef(values[known], outcome[known])[0, 1])


def mean_interval(values: Array) -> list[float]:
    return [float(values.mean() + side * Z_95 * standard_error(values)) for side in (-1, 1)]


def wilson(successes: float, trials: float, z: float = Z_95) -> list[float]:
    centre = (successes + z**2 / 2) / (trials + z**2)
    margin = z * (successes * (trials - successes) / trials + z**2 / 4) ** 0.5 / (trials + z**2)
    return [max(0, centre - margin), min(1, centre + margin)]


def auc(observed: Array, predicted: Array, folds: Array) -> tuple[float, list[float]] | None:
    """With Hanley and McNeil's interval.

    Only rows of the same fold are compared. Across folds a weak model would score under 0.5, since a fold with
    more successes leaves fewer for its model to learn from.
    """
    wins = pairs = 0.0
    for fold in np.unique(folds):
        failures, successes = (np.sort(predicted[(folds == fold) & (observed == each)]) for each in (0, 1))
        wins += sum(np.searchsorted(failures, successes, side).sum() for side in ("left", "right")) / 2
        pairs += len(failures) * len(successes)
    if not pairs:
        return None
    area, positives = float(wins / pairs), observed.sum()
    negatives = len(observed) - positives
    variance = area * (1 - area) + (positives - 1) * (area / (2 - area) - area**2)
    variance += (negatives - 1) * (2 * area**2 / (1 + area) - area**2)
    margin = Z_95 * float(np.sqrt(variance / (positives * negatives)))
    return area, [max(0, area - margin), min(1, area + margin)]


def equal_groups(predicted: Array, folds: Array | None = None) -> list[Array]:
    """By rank within each fold, or the groups of a weak model would be the folds, each predicted from the others."""
    folds = np.zeros(len(predicted), int) if folds is None else folds.astype(int)
    # Ties are shuffled: a file sorted by outcome would otherwise put all the successes in one group.
    order = np.lexsort((np.random.default_rng(0).random(len(predicted)), predicted, folds))
    sizes = np.bincount(folds)
    places = (np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 0.5) / np.repeat(sizes, sizes)
    return np.array_split(order[np.argsort(places, kind="stable")], np.clip(len(order) // LEAST_IN_A_GROUP, 1, GROUPS))
