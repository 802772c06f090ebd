"""The clinic's model: a chain of chances, each given the one before, so that the answers are always in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ivf.chance.candidates import METHODS, Difference
from ivf.chance.past_cases import PastCases
from ivf.chance.start import start_of
from ivf.fitting.features import Features
from ivf.validation.follow_up import BIRTHS
from ivf.validation.interface import BETWEEN_CLINICS_SD, Array, Table, expit, logit
from ivf.validation.metrics import Z_80

ANSWERS = ("pregnancy", "live_birth", "live_birth_per_retrieval")
ALIKE_WITHIN, ALIKE_WITHIN_SHARE = 0.03, 0.25


class Ranged(NamedTuple):
    """A chance with its 80% range."""

    value: float
    low: float
    high: float


class Link(NamedTuple):
    model: Difference
    past_cases: PastCases  # scored by models that had not seen them

    def alike(self, chance: float) -> int:
        """How many past couples had a like chance."""
        return self.past_cases.count_within(chance, min(ALIKE_WITHIN, ALIKE_WITHIN_SHARE * chance))

    def log_odds_sd(self, chance: float, table: Table) -> float:
        """For one couple. With no past couple like them, the doubt is how much clinics differ."""
        information = self.alike(chance) * chance * (1 - chance) + BETWEEN_CLINICS_SD**-2
        [row] = self.model.features.matrix(table)
        return (1 / information + self.model.variance_of_missing(row)) ** 0.5


@dataclass(frozen=True)
class Chain:
    """Its first link is `pregnancy` or, for a history without scans, `live_birth`.

    `births_per_pregnancy` follows the first. `later_birth` is from a retrieval's other embryos, if that failed.
    """

    links: dict[str, Link]
    kinds: Sequence[str]  # of cycle: those that it has seen enough of
    median_egg_age: float

    @property
    def first_step(self) -> str:
        return next(iter(self.links))

    @property
    def features(self) -> Features:
        """Those that any link uses."""
        by_name = {feature.name: feature for link in reversed(self.links.values()) for feature in link.model.features}
        return Features(by_name.values())

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return self.features.ranges

    def predict(self, table: Table) -> Table:
        """NaN where the history did not allow an answer."""
        return _answers(self._steps(table), table["frozen"])

    def with_ranges(self, table: Table) -> list[Ranged | None]:
        """One couple's `ANSWERS`."""
        # The first entry is the best estimate, and each later one moves one link by its standard deviation.
        nudges = np.eye(len(self.links) + 1)[1:]
        chances = {
            step: expit(logit(chance) + nudge * self.links[step].log_odds_sd(chance, table))
            for (step, [chance]), nudge in zip(self._steps(table).items(), nudges, strict=True)
        }
        ranges = []
        for answers in _answers(chances, table["frozen"]).values():
            best, *nudged = logit(answers)
            margin = Z_80 * np.linalg.norm(np.subtract(nudged, best))
            low, high = expit(best + np.array([-margin, margin])).tolist()
            ranges.append(None if np.isnan(best) else Ranged(float(answers[0]), low, high))
        return ranges

    def _steps(self, table: Table) -> Table:
        return {step: link.model.predict(for_step(table, step))["success"] for step, link in self.links.items()}

    def to_json(self) -> dict[str, Any]:
        links = {step: [link.model.to_json(), link.past_cases] for step, link in self.links.items()}
        return {"links": links, "kinds": self.kinds, "median_egg_age": self.median_egg_age}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        links = {
            step: Link(METHODS[model["method"]].from_json(model), PastCases(*past_cases))
            for step, (model, past_cases) in stored["links"].items()
        }
        return cls(links, stored["kinds"], stored["median_egg_age"])


def for_step(table: Table, step: str) -> Table:
    return table | {"start": table[start_of(step)]}


def kind_of_cycle(*, frozen: bool, donor: bool) -> str:
    return f"{'frozen' if frozen else 'fresh'} {'donor' if donor else 'own'}-egg"


def _answers(chances: Table, frozen: Array) -> Table:
    unknown = np.full(len(next(iter(chances.values()))), np.nan)
    pregnancy = chances.get("pregnancy", unknown)
    live_birth = chances.get("live_birth", pregnancy * chances.get(BIRTHS, unknown))
    per_retrieval = live_birth + (1 - live_birth) * chances.get("later_birth", unknown)
    return dict(zip(ANSWERS, [pregnancy, live_birth, np.where(frozen, np.nan, per_retrieval)], strict=True))
