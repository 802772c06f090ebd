"""The methods that may serve. Each takes one step's `start`, and learns how this clinic's `success` differs from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ivf.chance.table import DIRECTIONS, feature_names
from ivf.fitting.features import Features
from ivf.fitting.splines import Additive, fit_splines
from ivf.validation.interface import BETWEEN_CLINICS_SD, Array, Table, expit, logit

LEAST_AT_AN_AGE = 10
FADING_YEARS = 2
YOUNG = 35  # age matters little under this, so any patients speak for those who are younger


@dataclass(frozen=True)
class Difference:
    name: ClassVar[str] = "national_with_splines"
    label: ClassVar[str] = "National figure, with the clinic's level and curves"

    features: Features
    fitted: Additive
    oldest: float  # the eggs' age up to which it has seen enough to promise more than its start

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        """Without the features whose penalty has removed them, so that nobody is asked for those."""
        features = Features.of(inputs, cls.offered(inputs))
        # The start already falls with age, and a clinic's results may fall more slowly.
        directed = DIRECTIONS.keys() - {"egg_age"}
        fitted = fit_splines(
            features.matrix(inputs),
            observed["success"],
            features.categorical,
            offset=logit(inputs["start"]),
            intercept_sd=BETWEEN_CLINICS_SD,
            directions={at: DIRECTIONS[name] for at, name in enumerate(features.names) if name in directed},
        )
        kept = [at for at, curve in enumerate(fitted.curves) if any(curve.values)]
        # Frozen eggs of unknown age may be much younger than they are taken to be.
        ages = np.sort(inputs["egg_age"][~inputs["frozen"]])
        return cls(
            Features(features[at] for at in kept),
            Additive(fitted.intercept, [fitted.curves[at] for at in kept]),
            max(YOUNG, float(ages[-LEAST_AT_AN_AGE])) if len(ages) >= LEAST_AT_AN_AGE else YOUNG,
        )

    @classmethod
    def none(cls) -> Self:
        """For a step that the history says nothing about."""
        return cls(Features(), Additive(0, []), YOUNG)

    @staticmethod
    def offered(inputs: Table) -> Iterable[str]:
        return feature_names(inputs)

    def predict(self, inputs: Table) -> Table:
        difference = self.fitted(self.features.matrix(inputs))
        trust = np.clip(1 - (inputs["egg_age"] - self.oldest) / FADING_YEARS, 0, 1)
        return {"success": expit(logit(inputs["start"]) + np.minimum(difference, trust * difference))}

    def variance_of_missing(self, row: Array) -> float:
        """In the log odds, over typical values of the features that are NaN in this row of the matrix."""
        parts = zip(self.features, self.fitted.curves, row, strict=True)
        return sum(float(curve(np.array(each.typical)).var()) for each, curve, value in parts if np.isnan(value))

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return self.features.ranges

    def to_json(self) -> dict[str, Any]:
        return {"method": self.name, "features": self.features, "fitted": self.fitted, "oldest": self.oldest}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(Features.from_json(stored["features"]), Additive.from_json(stored["fitted"]), stored["oldest"])


class Level(Difference):
    name, label = "national_at_level", "National figure, at the clinic's level"

    @staticmethod
    def offered(inputs: Table) -> Iterable[str]:
        return [name for name in ("cycle_type", "egg_source") if name in inputs]


CANDIDATES = (Level, Difference)
METHODS = {method.name: method for method in CANDIDATES}
