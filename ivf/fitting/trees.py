"""Fitted trees as plain numbers, so that a stored model opens under any later XGBoost."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ivf.validation.interface import Array

ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Trees:
    """The nodes of all the trees, end to end. A leaf has -1 for its children."""

    roots: Array
    feature: Array
    threshold: Array  # a value up to this goes left
    missing_left: Array
    left: Array
    right: Array
    value: Array
    offset: Array

    def __call__(self, matrix: Array) -> Array:
        """The offset plus the leaves that each row reaches."""
        matrix = matrix.astype(np.float32)
        batches = np.array_split(matrix, len(matrix) // ROWS_AT_ONCE + 1)
        return self.offset + np.concatenate([self.value[self._leaves(batch)].sum(axis=1) for batch in batches])

    def _leaves(self, matrix: Array) -> Array:
        nodes, rows = np.tile(self.roots, (len(matrix), 1)), np.arange(len(matrix))[:, None]
        while (inner := self.left[nodes] >= 0).any():
            values = matrix[rows, self.feature[nodes] * inner]
            goes_left = np.where(np.isnan(values), self.missing_left[nodes], values <= self.threshold[nodes])
            nodes = np.where(inner, np.where(goes_left, self.left[nodes], self.right[nodes]), nodes)
        return nodes

    @classmethod
    def from_booster(cls, booster: Any, offset: float) -> Self:
        """XGBoost's margin. `offset` is its base score on that scale."""

        def nodes(tree: Mapping[str, Any]) -> Sequence[Any]:
            numbers = np.array(tree["split_conditions"], np.float32)  # a leaf keeps its value here too
            below = np.nextafter(numbers, -np.inf)  # XGBoost goes left on "less than"
            return (
                tree["split_indices"],
                below,
                tree["default_left"],
                tree["left_children"],
                tree["right_children"],
                numbers,
            )

        stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        return cls._joined(map(nodes, stored), offset)

    @classmethod
    def _joined(cls, trees: Iterable[Sequence[Any]], offset: float) -> Self:
        parts = list(zip(*trees, strict=True))
        sizes = [len(nodes) for nodes in parts[0]]
        roots = np.cumsum([0, *sizes[:-1]])
        feature, threshold, missing_left, left, right, value = map(np.concatenate, parts)
        left, right = (np.where(child < 0, -1, child + np.repeat(roots, sizes)) for child in (left, right))
        return cls(
            roots,
            feature,
            threshold.astype(float),
            missing_left.astype(int),
            left,
            right,
            value.astype(float),
            np.array(offset),
        )

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in asdict(self).items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: np.array(values) for name, values in stored.items()})


def boosted(
    matrix: Array, target: Array, *, directions: Sequence[int], counts: bool = False, trees: int | None = None
) -> Trees:
    """Shallow XGBoost trees, monotone in the given directions: so many, or else as many as a held-out fifth supports.

    They give log odds or, for `counts`, the log of the mean.
    """
    import xgboost

    mean = float(np.clip(target.mean(), 1e-3, np.inf if counts else 1 - 1e-3))
    settings = {
        "objective": "count:poisson" if counts else "binary:logistic",
        "base_score": mean,
        "max_depth": 3,
        "eta": 0.1,
        "min_child_weight": 100 if counts else 5,
        "max_bin": 64,
        "monotone_constraints": tuple(directions),
        "nthread": 1,
    }
    everything = xgboost.DMatrix(matrix, target, nthread=1)
    if trees is None:
        fifth, rest = np.split(np.random.default_rng(0).permutation(len(target)), [len(target) // 5])
        watched = [(everything.slice(fifth), "")]
        trial = xgboost.train(
            settings, everything.slice(rest), 300, evals=watched, early_stopping_rounds=15, verbose_eval=False
        )
        trees = trial.best_iteration + 1
    booster = xgboost.train(settings, everything, trees)
    return Trees.from_booster(booster, np.log(mean if counts else mean / (1 - mean)))
