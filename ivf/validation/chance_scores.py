"""The figures that a report gives for predicted chances. Intervals are 95%."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ivf.validation.groups import subgroups
from ivf.validation.interface import Array, Table
from ivf.validation.metrics import (
    LEAST_IN_A_GROUP,
    accuracy,
    auc,
    calibration,
    equal_groups,
    log_losses,
    mean_interval,
    wilson,
)
from ivf.validation.report import Entry, Report

ROC_POINTS = 40


@dataclass(frozen=True, kw_only=True)
class EndpointScores:
    """With too few rows it has no figures."""

    label: str
    rows: int
    observed: float | None = None
    predicted: float | None = None
    information: float = 0  # the sum of p(1 − p)
    bias_interval: Sequence[float] | None = None
    auc: float | None = None
    auc_interval: Sequence[float] | None = None
    accuracy: float | None = None
    log_loss: float | None = None
    log_loss_interval: Sequence[float] | None = None
    calibration_error: float | None = None
    calibration_allowed: float | None = None
    calibrated: bool | None = None


@dataclass(frozen=True, kw_only=True)
class ChanceScores(Entry):
    log_loss: float | None = None
    endpoints: Mapping[str, EndpointScores] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Rates:
    label: str = ""
    rows: int
    predicted: float
    observed: float
    interval: Sequence[float]
    auc: float | None = None


@dataclass(frozen=True)
class Curves:
    """The points of the ROC and calibration plots."""

    roc: Sequence[Sequence[float]]
    calibration: Sequence[Rates]


@dataclass(frozen=True)
class EndpointDetails:
    curves: Curves | None
    subgroups: Sequence[Rates]


@dataclass(frozen=True, kw_only=True)
class ProbabilityReport(Report[ChanceScores]):
    details: Mapping[str, EndpointDetails]  # of the chosen method


def endpoint_scores(label: str, observed: Array, predicted: Array | None, folds: Array) -> EndpointScores:
    known = ~np.isnan(observed)
    if predicted is None or known.sum() < LEAST_IN_A_GROUP:
        return EndpointScores(label=label, rows=int(known.sum()))
    observed, predicted = observed[known], predicted[known]
    error, allowed, passed = calibration(observed, predicted, folds[known])
    area, area_interval = auc(observed, predicted, folds[known]) or (None, None)
    losses = log_losses(observed, predicted)
    return EndpointScores(
        label=label,
        rows=len(observed),
        observed=float(observed.mean()),
        predicted=float(predicted.mean()),
        information=float(predicted @ (1 - predicted)),
        bias_interval=mean_interval(predicted - observed),
        auc=area,
        auc_interval=area_interval,
        accuracy=accuracy(observed, predicted),
        log_loss=float(losses.mean()),
        log_loss_interval=mean_interval(losses),
        calibration_error=error,
        calibration_allowed=allowed,
        calibrated=passed,
    )


def curves(observed: Array, predicted: Array, folds: Array) -> Curves | None:
    from sklearn.metrics import roc_curve  # scikit-learn takes a second to import

    observed, predicted, folds = (values[~np.isnan(observed)] for values in (observed, predicted, folds))
    if len(observed) < LEAST_IN_A_GROUP or not np.ptp(observed):
        return None
    false_alarms, hits, _ = roc_curve(observed, predicted)
    kept = np.unique(np.linspace(0, len(hits) - 1, ROC_POINTS).astype(int))
    return Curves(
        roc=np.column_stack([false_alarms, hits])[kept].round(3).tolist(),
        calibration=[_rates(observed[group], predicted[group]) for group in equal_groups(predicted, folds)],
    )


def by_subgroup(inputs: Table, observed: Array, predicted: Array, folds: Array) -> list[Rates]:
    found = []
    for label, members in subgroups(inputs):
        if (rows := members & ~np.isnan(observed)).any():
            area = auc(observed[rows], predicted[rows], folds[rows]) if rows.sum() >= 5 * LEAST_IN_A_GROUP else None
            found.append(replace(_rates(observed[rows], predicted[rows]), label=label, auc=area[0] if area else None))
    return found


def _rates(observed: Array, predicted: Array) -> Rates:
    return Rates(
        rows=len(observed),
        predicted=float(predicted.mean()),
        observed=float(observed.mean()),
        interval=wilson(float(observed.sum()), len(observed)),
    )
