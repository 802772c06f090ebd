"""SERA and its usual rivals, for the chance before treatment. They learn from the clinic alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ivf.chance.age_alone import SURE
from ivf.chance.past_cases import PastCases
from ivf.chance.table import DIRECTIONS, feature_names
from ivf.fitting.features import Features
from ivf.fitting.splines import Additive, Curve
from ivf.fitting.trees import boosted
from ivf.papers.ranking import Rule, ranking_scores
from ivf.validation.interface import Array, CannotFit, Table, expit

TREES_IN_THE_FOREST = 50
NEIGHBOURHOODS = (10, 25, 50, 100, 200, 400)

# From a matrix of features to each row's chance of `success`.
Predictor = Callable[[Array], Array]


@dataclass(frozen=True)
class Comparison(ABC):
    name: ClassVar[str]
    label: ClassVar[str]

    features: Features
    chances: Predictor

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        features = Features.of(inputs, feature_names(inputs))
        if not (features and np.ptp(observed["success"])):
            raise CannotFit("Nothing varies enough to learn from.")
        return cls(features, cls.learn(features, features.matrix(inputs), observed["success"]))

    @staticmethod
    @abstractmethod
    def learn(features: Features, matrix: Array, outcome: Array) -> Predictor: ...

    def predict(self, inputs: Table) -> Table:
        return _as_success(self.chances(self.features.matrix(inputs)))


def _as_success(chances: Array) -> Table:
    return {"success": np.clip(chances, SURE, 1 - SURE)}


class NaiveBayes(Comparison):
    """Numbers are cut into fifths. A missing feature is left out of the product."""

    name, label = "naive_bayes", "Naive Bayes"

    @staticmethod
    def learn(features: Features, matrix: Array, outcome: Array) -> Predictor:
        curves = []
        for feature, column in zip(features, matrix.T, strict=True):
            known = ~np.isnan(column)
            cuts = np.arange(len(feature.categories) - 1) if feature.categories else np.unique(feature.typical[1::2])
            bins = np.searchsorted(cuts, column[known])
            counts = [np.bincount(bins[outcome[known] == each], minlength=len(cuts) + 1) + 1 for each in (0, 1)]
            evidence = np.log(counts[1] / counts[1].sum()) - np.log(counts[0] / counts[0].sum())
            steps = np.column_stack([cuts, cuts + 1e-5]).ravel()
            curves.append(Curve(steps.tolist(), evidence.repeat(2)[1:-1].tolist()))
        fitted = Additive(float(np.log((outcome.sum() + 1) / ((1 - outcome).sum() + 1))), curves)
        return lambda rows: expit(fitted(rows))


class RandomForest(Comparison):
    name, label = "random_forest", "Random forest"

    @staticmethod
    def learn(features: Features, matrix: Array, outcome: Array) -> Predictor:
        from sklearn.ensemble import RandomForestClassifier

        each = len(outcome) // 2
        forest = RandomForestClassifier(
            TREES_IN_THE_FOREST, min_samples_leaf=max(10, each // 100), max_depth=10, max_samples=each, random_state=0
        ).fit(features.one_hot(matrix), outcome)
        return lambda rows: forest.predict_proba(features.one_hot(rows))[:, 1]


class MonotoneXGBoost(Comparison):
    name, label = "xgboost", "Monotone XGBoost"

    @staticmethod
    def learn(features: Features, matrix: Array, outcome: Array) -> Predictor:
        directions = [DIRECTIONS.get(name, 0) for name in features.one_hot_names]
        trees = boosted(features.one_hot(matrix), outcome, directions=directions)
        return lambda rows: expit(trees(features.one_hot(rows)))


def least_bin(rows: int) -> int:
    return max(20, rows // 25)


@dataclass(frozen=True)
class Ranking:
    rules: Sequence[Rule]
    base_rate: float
    past_cases: PastCases
    k: int

    def __call__(self, matrix: Array) -> Array:
        return self.at_sizes(matrix, [self.k])[self.k]

    def at_sizes(self, matrix: Array, sizes: Iterable[int]) -> dict[int, Array]:
        scores = ranking_scores(self.rules, matrix, self.base_rate)
        return {k: self.past_cases.share_among_nearest(scores, k) for k in sizes}


class Sera(Comparison):
    name, label = "sera", "SERA"
    chances: Ranking

    @staticmethod
    def learn(features: Features, matrix: Array, outcome: Array) -> Ranking:
        from ivf.papers.estimators import SERA

        sera = SERA(features.categorical, least_bin(len(outcome))).fit(matrix, outcome)
        return Ranking(sera.rules_, sera.base_rate_, sera.past_cases_, sera.k)

    def predict(self, inputs: Table) -> Table:
        """With what it would say at each of `NEIGHBOURHOODS`, under that number."""
        by_size = self.chances.at_sizes(self.features.matrix(inputs), {self.chances.k, *NEIGHBOURHOODS})
        return _as_success(by_size[self.chances.k]) | {str(k): by_size[k] for k in NEIGHBOURHOODS}
