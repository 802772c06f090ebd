"""The two-level model as its paper prints it, with XGBoost, logistic regression or CART. For comparison only.

It drops the transfers in which one of two embryos implanted, and gives its second level chances that the first has
fitted, so it understates twins and can rate a pair below its better embryo.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ivf.transfer.inputs import as_endpoints, embryo_matrix, patient_matrix
from ivf.validation.interface import Array, CannotFit, Table

LEAST_OF_EACH = 5


@dataclass
class PrintedHierarchy:
    name: ClassVar[str] = "printed_hierarchy"
    label: ClassVar[str] = "Hierarchical XGBoost, as printed"

    embryo: Any
    pregnancy: Any = None
    twins: Any = None

    @staticmethod
    def classifier() -> Any:
        from xgboost import XGBClassifier

        printed = {"max_depth": 5, "min_child_weight": 1, "learning_rate": 0.1, "n_estimators": 100, "gamma": 0}
        return XGBClassifier(**printed, subsample=0.8, colsample_bytree=0.8, n_jobs=1, random_state=0)

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        model, doubles = cls(cls.first_level(inputs, observed)), inputs["chosen_for_two"] > 0
        pairs, heartbeats = _pair_matrix(inputs, model.embryo_chances(inputs))[doubles], observed["heartbeats"][doubles]
        model.pregnancy, model.twins = cls._fitted(pairs, heartbeats > 0), cls._fitted(pairs, heartbeats > 1)
        return model

    @classmethod
    def first_level(cls, inputs: Table, observed: Table) -> Any:
        """The classifier of embryos, from the transfers in which all of them implanted or none."""
        counts, heartbeats = inputs["present"].sum(axis=1), observed["heartbeats"]
        is_certain = np.repeat((heartbeats == 0) | (heartbeats >= counts), counts)
        return cls._fitted(embryo_matrix(inputs)[is_certain], np.repeat(heartbeats > 0, counts)[is_certain])

    def predict(self, inputs: Table) -> Table:
        chances = self.embryo_chances(inputs)
        pairs = _pair_matrix(inputs, chances)
        pregnancy, twins = (each.predict_proba(pairs)[:, 1] for each in (self.pregnancy, self.twins))
        return as_endpoints(inputs, np.where(inputs["chosen_for_two"], pregnancy, chances[:, 0]), twins)

    def embryo_chances(self, inputs: Table) -> Array:
        """Best first, in at least two columns."""
        chances = np.zeros(inputs["present"].shape)
        chances[inputs["present"]] = self.embryo.predict_proba(embryo_matrix(inputs))[:, 1]
        return -np.sort(-np.pad(chances, [(0, 0), (0, 1)]))

    @classmethod
    def _fitted(cls, matrix: Array, outcome: Array) -> Any:
        if min(outcome.sum(), (~outcome).sum()) < LEAST_OF_EACH:
            raise CannotFit("It needs more double transfers, with and without twins.")
        return cls.classifier().fit(matrix, outcome.astype(int))


def _pair_matrix(inputs: Table, chances: Array) -> Array:
    return np.column_stack([patient_matrix(inputs), chances[:, 0] + chances[:, 1], chances[:, 0] * chances[:, 1]])


class LogisticHierarchy(PrintedHierarchy):
    name, label = "logistic_hierarchy", "The same two levels with logistic regression"

    @staticmethod
    def classifier() -> Any:
        from sklearn.impute import SimpleImputer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        ridge = LogisticRegression(C=1, max_iter=300)  # a standard normal prior on each standardised coefficient
        return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), ridge)


class CartHierarchy(PrintedHierarchy):
    name, label = "cart_hierarchy", "The same two levels with CART"

    @staticmethod
    def classifier() -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(max_depth=5, min_samples_leaf=20, random_state=0)
