"""Ways to hold rows out, none of which puts a patient on both sides."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ivf.validation.interface import Array, Sample, Table, take

FOLDS = 5
LATEST_SHARE = 0.2
LEAST_IN_A_PERIOD = 100

Split = tuple[Array, Array]
# From training inputs and outcomes to a function that predicts.
Fit = Callable[[Table, Table], Callable[[Table], Table]]


class HeldOut(NamedTuple):
    """Each row's predictions, from a model that has not seen its patient, and the number of its fold."""

    sample: Sample
    predicted: Table
    folds: Array


def grouped_folds(patients: Array, seed: int = 0) -> list[Split]:
    from sklearn.model_selection import GroupKFold  # scikit-learn takes a second to import

    return list(GroupKFold(FOLDS, shuffle=True, random_state=seed).split(patients, groups=patients))


def latest_split(days: Array, patients: Array) -> Split | None:
    """The latest fifth to test on, and the earlier cycles of other patients to train on, where dates allow."""
    if np.isnan(days).all():
        return None
    latest = days >= np.nanquantile(days, 1 - LATEST_SHARE, method="higher")
    earlier = ~latest & ~np.isnan(days) & ~np.isin(patients, patients[latest])
    return (earlier, latest) if min(earlier.sum(), latest.sum()) >= LEAST_IN_A_PERIOD else None


def held_out(fit: Fit, sample: Sample, train: Array, test: Array) -> Table:
    return fit(take(sample.inputs, train), take(sample.observed, train))(take(sample.inputs, test))


def cross_validate(fit: Fit, sample: Sample, folds: Sequence[Split]) -> HeldOut:
    parts = [held_out(fit, sample, train, test) for train, test in folds]
    order = np.argsort(np.concatenate([test for _, test in folds]))
    predicted = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return HeldOut(sample, predicted, np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])[order])


def some_rows(given: int, most: int) -> Array:
    """Drawn at random, in their order, and the same each time."""
    return np.sort(np.random.default_rng(0).permutation(given)[:most])


def on_a_sample(fit: Fit, most_rows: int) -> Fit:
    """Learns from at most so many of the rows that it is given, drawn at random."""

    def sampled(inputs: Table, observed: Table) -> Callable[[Table], Table]:
        rows = some_rows(len(next(iter(observed.values()))), most_rows)
        return fit(take(inputs, rows), take(observed, rows))

    return sampled
