"""The two yield models, which are activated together. The reference is one such pair, with none at trigger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from ivf.dose.at_trigger import TriggerModel, trigger_model_from_json
from ivf.dose.count_model import MARKERS, CountModel
from ivf.dose.table import has_all
from ivf.validation.interface import Array, Table


@dataclass(frozen=True)
class YieldModels:
    name: ClassVar[str] = "count_model"
    label: ClassVar[str] = "Count model with the trials' dose effect"

    before: CountModel
    at_trigger: TriggerModel | None = None
    trigger_errors: Sequence[float] = ()  # the percentiles of its errors on patients that it had not seen
    trigger_needs: Sequence[str] = ()  # the trigger-day values without which it gives no answer

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        return cls(CountModel.fit(inputs, observed))

    def predict(self, inputs: Table) -> Table:
        """As `CountModel.predict`. The reference answers for a woman who has no marker that this model knows."""
        own = self.before.predict(inputs)
        if not (unknown := np.isnan(own["level"])).any():
            return own
        published = reference_models().before.predict(inputs)
        return {name: np.where(unknown, published[name], values) for name, values in own.items()}

    def predict_at_trigger(self, inputs: Table) -> Array:
        """NaN until the trigger-day values are in."""
        if self.at_trigger is None:
            return np.full(len(inputs["age"]), np.nan)
        return np.where(has_all(inputs, self.trigger_needs), self.at_trigger.predict(inputs)["oocytes"], np.nan)

    @property
    def reads(self) -> set[str]:
        at_trigger = self.at_trigger.features.names if self.at_trigger else []
        return {*MARKERS, *self.before.features.names, *at_trigger, *self.trigger_needs}

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return {**(self.at_trigger.features.ranges if self.at_trigger else {}), **self.before.ranges}

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "before": self.before.to_json(),
            "at_trigger": self.at_trigger and self.at_trigger.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        at_trigger = stored["at_trigger"] and trigger_model_from_json(stored["at_trigger"])
        return cls(
            CountModel.from_json(stored["before"]), at_trigger, stored["trigger_errors"], stored["trigger_needs"]
        )


@cache
def reference_models() -> YieldModels:
    return YieldModels(CountModel.published())
