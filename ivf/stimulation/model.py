"""Mature eggs from the follicles on the day of the trigger: each adds what a follicle of its size gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import hypot
from typing import Any, ClassVar, Self

import numpy as np

from ivf.stimulation.growth import USUAL_MM_A_DAY, Scan
from ivf.validation.interface import Array, Table, expit, logit
from ivf.validation.metrics import TAIL

# Good blastocysts for each 100 follicles (Shapiro 2022), at the middle of each band of size. These are sizes at the
# trigger, 2 mm under the paper's at retrieval. The first, at which a follicle gives nothing, is an assumption.
SIZES_MM = (4, 6, 9, 12, 15, 18, 21, 24, 27)
SHAPE = (0, 2.2, 6.2, 11.9, 14.5, 18.9, 17.5, 15.9, 16.0)
EGGS_AT_FULL_SIZE = 0.65  # an assumption
PUBLISHED_EGGS = tuple(EGGS_AT_FULL_SIZE * share / max(SHAPE) for share in SHAPE)

# Assumptions, which on day one give the published mean error of about 2.7 eggs in 10.
SCATTER, UNEVENNESS, UNEVENNESS_A_DAY = 0.5, 0.25, 0.04
BETWEEN_CLINICS = 0.2  # in the log of the yield. Until it is trained, the model does not know which clinic this is
# How far a clinic is expected to lie from the published eggs for a size, and one size's gap from the next one's.
EGGS_SD, STEP_SD = 0.2, 0.1
ADJUSTMENT_SD = 0.2
TYPICAL_EGGS, TYPICAL_AGE = 8, 35
MOST_EGGS = 120


def inputs_of(scans: Sequence[Scan], days: Sequence[int], ages: Sequence[float]) -> Table:
    """For a trigger so many `days` after each scan. Rows of `sizes` are filled out with NaN."""
    sizes = np.full((len(scans), max((len(scan.sizes) for scan in scans), default=0)), np.nan)
    for row, scan in zip(sizes, scans, strict=True):
        row[: len(scan.sizes)] = scan.sizes
    rates = np.array([scan.mm_a_day for scan in scans])
    return {"sizes": sizes, "mm_a_day": rates, "days": np.array(days, float), "age": np.array(ages, float)}


def grown(inputs: Table, mm_a_day: Array | float) -> Array:
    """A follicle that is not there has no size."""
    return np.nan_to_num(inputs["sizes"] + (mm_a_day * inputs["days"])[:, None])


def at_most(counts: Array, mean: Array, sd: Array) -> Array:
    """The chance of each count or fewer. Eggs from known follicles may vary less than a Poisson allows."""
    return np.where(counts < 0, 0, expit((counts + 0.5 - mean) / _scale(sd)))


def chances(mean: float, sd: float) -> Array:
    """Of exactly no mature eggs, of one, and so on."""
    return np.diff(at_most(np.arange(-1, MOST_EGGS + 1), np.array(mean), np.array(sd)))


def likely_range(mean: Array, sd: Array) -> tuple[Array, Array]:
    """For 80 in 100. It always holds the mean."""
    reach = logit(np.array(1 - TAIL)) * _scale(sd)
    low, high = np.minimum(np.ceil(mean - reach), np.floor(mean)), np.maximum(np.floor(mean + reach), np.ceil(mean))
    return np.maximum(low, 0).astype(int), high.astype(int)


def sd_of(mean: Array, days: Array, scatter: float, unevenness: float) -> Array:
    """`scatter` is each follicle's own luck, and `unevenness` is what all of hers share."""
    return np.sqrt(0.02 + scatter * mean + (unevenness**2 + (UNEVENNESS_A_DAY * days) ** 2) * mean**2)


def log_loss(eggs: Array, mean: Array, sd: Array) -> float:
    return float(-np.log(at_most(eggs, mean, sd) - at_most(eggs - 1, mean, sd) + 1e-6).sum())


@dataclass(frozen=True)
class FollicleModel:
    """With no arguments, it is the published one."""

    name: ClassVar[str] = "follicle_regression"
    label: ClassVar[str] = "Regression on follicles by size"

    eggs: Sequence[float] = PUBLISHED_EGGS  # from one follicle of each of `SIZES_MM`
    level: float = 1
    power: float = 1  # under 1, each follicle gives less where there are many
    by_decade: float = 0  # of her age, in the log
    scatter: float = SCATTER
    unevenness: float = hypot(UNEVENNESS, BETWEEN_CLINICS)
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> "FollicleModel":
        from scipy.optimize import minimize

        eggs = observed["mature_oocytes"]
        ranges = {"age": [float(inputs["age"].min()), float(inputs["age"].max())]}
        model = cls(_eggs_by_size(inputs, eggs), ranges=ranges)
        total = model._total(inputs)

        def adjusted(values: Array) -> "FollicleModel":
            level, power, by_decade, scatter, unevenness = values.tolist()
            return replace(model, level=level, power=power, by_decade=by_decade, scatter=scatter, unevenness=unevenness)

        def cost(values: Array) -> float:
            predicted = adjusted(values)._from_total(total, inputs)
            pull = (values[:3] - (1, 1, 0)) / ADJUSTMENT_SD
            return (log_loss(eggs, predicted["mature_oocytes"], predicted["sd"]) + float(pull @ pull) / 2) / len(eggs)

        bounds = [(0.5, 2), (0.5, 1.5), (-1, 1), (0.05, 3), (0.02, 1)]
        best = minimize(cost, np.array([1, 1, 0, SCATTER, UNEVENNESS]), bounds=bounds).x
        return adjusted(best)

    def predict(self, inputs: Table) -> Table:
        return self._from_total(self._total(inputs), inputs)

    def _total(self, inputs: Table) -> Array:
        """Follicles gain at her own rate, and lose from overgrowth at the usual one.

        One more follicle can raise her rate, and must not take eggs from the others.
        """
        at_best = np.maximum.accumulate(self.eggs)
        gained = np.interp(grown(inputs, inputs["mm_a_day"]), SIZES_MM, at_best)
        lost = np.interp(grown(inputs, USUAL_MM_A_DAY), SIZES_MM, at_best - self.eggs)
        return np.maximum(gained - lost, 0).sum(axis=1)

    def _from_total(self, total: Array, inputs: Table) -> Table:
        youngest, oldest = self.ranges.get("age", (0, np.inf))
        age = np.clip(np.nan_to_num(inputs["age"], nan=TYPICAL_AGE), youngest, oldest)
        by_age = np.exp(self.by_decade * (age - TYPICAL_AGE) / 10)
        mean = self.level * by_age * TYPICAL_EGGS * (total / TYPICAL_EGGS) ** self.power
        mean = np.minimum(mean, (~np.isnan(inputs["sizes"])).sum(axis=1))
        return {"mature_oocytes": mean, "sd": sd_of(mean, inputs["days"], self.scatter, self.unevenness)}

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)


def _eggs_by_size(inputs: Table, eggs: Array) -> list[float]:
    """Weighted least squares with no negative coefficient, and the published figures as its prior."""
    from scipy.optimize import nnls

    sizes, published = grown(inputs, inputs["mm_a_day"]), np.array(PUBLISHED_EGGS[1:])
    # A follicle between two sizes counts in part towards each.
    follicles = np.column_stack([np.interp(sizes, SIZES_MM, one).sum(axis=1) for one in np.eye(len(SIZES_MM))[1:]])
    sd = sd_of(follicles @ published + 0.5, inputs["days"], SCATTER, UNEVENNESS)
    each = np.eye(len(published))
    prior = np.vstack([each / EGGS_SD, np.diff(each, axis=0) / STEP_SD])
    fitted, _ = nnls(np.vstack([follicles / sd[:, None], prior]), np.r_[eggs / sd, prior @ published])
    return [0.0, *fitted.tolist()]


def _scale(sd: Array) -> Array:
    """Of the logistic distribution."""
    return sd * np.sqrt(3) / np.pi
