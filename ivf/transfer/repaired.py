"""The hierarchy with its faults mended, which may serve if it clearly beats the embryo-uterus model.

Every embryo is labelled with the share of its transfer that implanted; the trees are shallow and monotone; the second
level learns from chances that the first has not fitted; and twins are a share of pregnancies. An embryo-uterus model
beside it gives the step to a birth, the width of the ranges, transfers of three or more, and the effects that are too
rare or too small for trees to find.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ivf.fitting.trees import Trees, boosted
from ivf.transfer.design import PARTS, Typical
from ivf.transfer.embryo_uterus import EmbryoUterus
from ivf.transfer.outcomes import Draws, Outcomes
from ivf.transfer.table import MOSAICS
from ivf.transfer.terms import TERMS, Part
from ivf.validation.interface import Array, CannotFit, Table, expit, logit

LEAST_DOUBLE_PREGNANCIES = 50
INNER_FOLDS = 3
LEVEL_ONE_PLACES = [index for part in (Part.UTERUS, Part.EMBRYO) for index in PARTS[part]]
LEVEL_ONE = [TERMS[index] for index in LEVEL_ONE_PLACES]
LEFT_TO_THE_BASE = {"thin endometrium", "high progesterone", "day 7", "expansion 3 or less", "hatched", *MOSAICS}
IN_THE_TREES = [term for term in LEVEL_ONE if term.label not in LEFT_TO_THE_BASE]


class SecondLevel(NamedTuple):
    pregnancy: Sequence[float]
    twins_per_pregnancy: Sequence[float]

    def __call__(self, first: Array, second: Array) -> tuple[Array, Array]:
        """A pair is held between its better embryo and the sum of the two."""
        design = pair_design(first, second)
        pregnancy = np.clip(expit(design @ self.pregnancy), np.maximum(first, second), first + second)
        return pregnancy, expit(design @ self.twins_per_pregnancy)


def pair_design(first: Array, second: Array) -> Array:
    return np.stack([np.ones_like(first), np.log(first + second), np.log(first * second)], axis=-1)


class Rerated(NamedTuple):
    """The embryo-uterus model's rating, with each figure moved to the hierarchy's."""

    base: Draws
    singles: Array
    second_level: SecondLevel

    @property
    def merit(self) -> Array:
        return self.singles + 1e-6 * self.base.merit  # trees give ties

    @property
    def best_estimate(self) -> "Rerated":
        return self._replace(base=self.base.best_estimate)

    def outcomes_of(self, transfers: Array) -> Outcomes:
        base = self.base.outcomes_of(transfers)
        if transfers.shape[1] == 1:
            pregnancy, share = self.singles[transfers[:, 0]], base.twins_per_pregnancy[0]
        else:
            pregnancy, share = self.second_level(*self.singles[transfers.T])
        pregnancy, share = (
            expit(logit(draws) - logit(draws[0]) + logit(value))
            for draws, value in ((base.pregnancy, pregnancy), (base.twins_per_pregnancy, share))
        )
        return Outcomes(pregnancy, pregnancy * share, share, pregnancy * base.live_birth / base.pregnancy)


@dataclass(frozen=True, eq=False, repr=False)
class RepairedHierarchy:
    name: ClassVar[str] = "repaired_hierarchy"
    label: ClassVar[str] = "Hierarchical XGBoost, repaired"

    base: EmbryoUterus
    trees: Trees
    second_level: SecondLevel
    term_names: Sequence[str] = tuple(term.name for term in IN_THE_TREES)

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        from ivf.transfer import fitting

        present, heartbeats = inputs["present"], observed["heartbeats"]
        counts = present.sum(axis=1)
        if ((counts == 2) & (heartbeats > 0)).sum() < LEAST_DOUBLE_PREGNANCIES:
            raise CannotFit(f"It needs {LEAST_DOUBLE_PREGNANCIES} pregnancies after a double transfer.")
        base = EmbryoUterus.fit(inputs, observed)
        matrix = _matrix(base, inputs)[:, [LEVEL_ONE.index(term) for term in IN_THE_TREES]]
        shares = np.repeat(np.minimum(heartbeats / counts, 1), counts)
        directions = [term.direction for term in IN_THE_TREES]

        trees = boosted(matrix, shares, directions=directions)

        # Consecutive rows are often one patient's, so the inner folds are blocks.
        folds, unseen = np.repeat(np.arange(len(counts)) * INNER_FOLDS // len(counts), counts), np.zeros(present.shape)
        chances = []
        for fold in range(INNER_FOLDS):
            inner = boosted(matrix[folds != fold], shares[folds != fold], directions=directions, trees=len(trees.roots))
            chances.append(expit(inner(matrix[folds == fold])))
        unseen[present] = np.concatenate(chances)
        design, outcome = pair_design(*unseen[counts == 2, :2].T), heartbeats[counts == 2]
        prior, bounds = fitting.Normal(np.zeros(3), 4 * np.eye(3)), (np.array([-np.inf, 0, 0]), np.full(3, np.inf))
        levels = [
            fitting.posterior(fitting.logistic(rows), happened, prior, bounds).mean.tolist()
            for rows, happened in ((design, outcome > 0), (design[outcome > 0], outcome[outcome > 0] > 1))
        ]
        return cls(base, trees, SecondLevel(*levels))

    def predict(self, inputs: Table) -> Table:
        predicted = self.base.predict(inputs)
        singles = np.pad(self._singles(inputs), [(0, 0), (0, 1)])  # a second column, even if all were single
        counts, known = inputs["present"].sum(axis=1), self.unseen(inputs) == ""
        one, two = known & (counts == 1), known & (counts == 2)
        predicted["pregnancy"][one] = singles[one, 0]
        predicted["pregnancy"][two], predicted["twins_per_pregnancy"][two] = self.second_level(*singles[two, :2].T)
        predicted["twins"] = predicted["pregnancy"] * predicted["twins_per_pregnancy"]
        predicted["live_birth"] = predicted["pregnancy"] * predicted["births_per_pregnancy"]
        return predicted

    def rating(self, table: Table, uncertain: Collection[Part] = ()) -> Rerated:
        """Before the choice, an embryo is rated between those that were transferred alone and in pairs."""
        share = self.base.share_given_two(table)[:, None]
        alone, paired = (self._singles(table | {"chosen_for_two": np.full(len(share), each)}) for each in (0, 1))
        singles = (1 - share) * alone + share * paired
        return Rerated(self.base.rating(table, uncertain), singles[table["present"]], self.second_level)

    def merit(self, table: Table) -> Array:
        return self.rating(table).merit

    def _singles(self, table: Table) -> Array:
        matrix, names = _matrix(self.base, table), [term.name for term in LEVEL_ONE]
        is_rare = np.array([term.label in LEFT_TO_THE_BASE for term in LEVEL_ONE])
        by_the_trees = expit(self.trees((matrix * ~is_rare)[:, [names.index(name) for name in self.term_names]]))

        # Their chance is split into the base's uterus and an embryo, and each is then moved by its rare effects.
        effects = matrix * self.base.coefficients[LEVEL_ONE_PLACES]
        of_uterus = np.array([term.part is Part.UTERUS for term in LEVEL_ONE])
        receptive = expit(effects @ (of_uterus & ~is_rare))
        viable = np.minimum(by_the_trees / receptive, 0.95)
        moved = expit(effects @ of_uterus) * expit(logit(viable) + effects @ (~of_uterus & is_rare))
        singles = np.zeros(table["present"].shape)
        singles[table["present"]] = np.minimum(by_the_trees * moved / (receptive * viable), 0.95)
        return singles

    def unseen(self, table: Table) -> Array:
        return self.base.unseen(table)

    @property
    def typical(self) -> Mapping[str, Typical]:
        return self.base.typical

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return self.base.ranges

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "base": self.base.to_json(), "trees": self.trees.to_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        base, trees = EmbryoUterus.from_json(stored["base"]), Trees.from_json(stored["trees"])
        return cls(base, trees, SecondLevel(*stored["second_level"]), stored["term_names"])


TransferModel = EmbryoUterus | RepairedHierarchy


def _matrix(base: EmbryoUterus, table: Table) -> Array:
    """The embryo-uterus model's terms, with a row for each embryo that is present."""
    rows, present = base.design(table), table["present"]
    return np.hstack([rows[Part.UTERUS].values[np.nonzero(present)[0]], rows[Part.EMBRYO].values[present]])
