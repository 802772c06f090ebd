"""MAD2C, RIMARC and SERA as scikit-learn estimators.

Missing values are NaN, and nothing is imputed. `categorical_features` lists the columns that hold category codes.
"""

from collections.abc import Collection
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from ivf.chance.past_cases import PastCases
from ivf.papers.ranking import SMOOTHING, learn_rule, ranking_scores
from ivf.validation.interface import Array

LEAST_BIN = 20


class _Rules(BaseEstimator):
    def __init__(
        self, categorical_features: Collection[int] = (), least_bin: int = LEAST_BIN, smoothing: float = SMOOTHING
    ) -> None:
        self.categorical_features = categorical_features
        self.least_bin = least_bin
        self.smoothing = smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _learn(self, matrix: Array, outcome: Array) -> None:
        self.base_rate_ = float(outcome.mean())
        learn = partial(learn_rule, least_bin=self.least_bin, smoothing=self.smoothing)
        self.rules_ = [
            learn(column, outcome, categorical=position in self.categorical_features)
            for position, column in enumerate(matrix.T)
        ]

    def _checked(self, X: Any, y: Any = "no_validation", *, reset: bool) -> Any:
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, y, reset=reset, dtype=float, order="F", ensure_all_finite="allow-nan")


class MAD2C(OneToOneFeatureMixin, TransformerMixin, _Rules):
    """Replaces each number by its range, with the cuts that give the largest AUC. Success is the highest label."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, reset=True)
        self._learn(X, (y == y.max()).astype(float))
        self.cuts_ = [rule.cuts for rule in self.rules_]
        return self

    def transform(self, X: Any) -> Array:
        X = self._checked(X, reset=False)
        return np.column_stack([rule.bins(column) for rule, column in zip(self.rules_, X.T, strict=True)])


class RIMARC(ClassifierMixin, _Rules):
    """Ranks by the weighted mean of each present feature's score. A score is not a calibrated chance."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, y, reset=True)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported.")
        self.classes_, outcome = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("There is only one class to learn from.")
        self._learn(X, outcome.astype(float))
        self.past_cases_ = PastCases.of(ranking_scores(self.rules_, X, self.base_rate_), outcome)
        return self

    def ranking_score(self, X: Any) -> Array:
        X = self._checked(X, reset=False)
        return ranking_scores(self.rules_, X, self.base_rate_)

    def predict_proba(self, X: Any) -> Array:
        chance = self._chance(self.ranking_score(X))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Array:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def _chance(self, scores: Array) -> Array:
        return scores


class SERA(RIMARC):
    """The chance is the share of successes among the `k` training cases with the nearest RIMARC scores."""

    def __init__(
        self,
        categorical_features: Collection[int] = (),
        least_bin: int = LEAST_BIN,
        smoothing: float = SMOOTHING,
        k: int = 100,
    ) -> None:
        super().__init__(categorical_features, least_bin, smoothing)
        self.k = k

    def _chance(self, scores: Array) -> Array:
        return self.past_cases_.share_among_nearest(scores, self.k)
