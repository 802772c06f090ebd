"""The yield once stimulation is over. These use its days, total dose and E2, so they can suggest no dose."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from ivf.fitting.features import Features
from ivf.fitting.trees import Trees, boosted
from ivf.validation.interface import Array, CannotFit, Table, expit
from ivf.validation.metrics import pearson

MOST_FOR_SVR = 2000  # its cost grows with the square of the rows
RISING = {"amh_ng_ml", "afc", "trigger_e2_pg_ml", "trigger_follicles"}
SKEWED = {*RISING, "fsh_iu_l", "lh_iu_l", "total_dose_iu", "previous_oocytes"}
# These cannot change her yield, and would pass the screen only by standing in for her own age.
OF_THE_PARTNER = {
    *("partner_age", "sperm_source", "semen_volume_ml"),
    *("sperm_million_ml", "sperm_motility_pct", "sperm_morphology_pct"),
}

Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class TriggerModel(ABC):
    """The inputs that pass a Pearson screen, standardised. A missing one is taken as typical."""

    name: ClassVar[str]
    label: ClassVar[str]
    takes_logs: ClassVar[bool] = False

    features: Features
    centres: Sequence[float] = ()
    scales: Sequence[float] = ()
    parameters: Parameters = field(default_factory=dict)

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        oocytes, hers = observed["oocytes"], [name for name in inputs if name not in OF_THE_PARTNER]
        if not (features := pearson_screen(Features.of(inputs, hers), inputs, oocytes)):
            raise CannotFit("No input goes with the yield.")
        columns = cls(features)._columns(inputs)
        model = cls(features, np.nanmean(columns, axis=0).tolist(), np.nanstd(columns, axis=0).tolist())
        return replace(model, parameters=model.learn(model._standardised(inputs), oocytes))

    def predict(self, inputs: Table) -> Table:
        return {"oocytes": np.clip(self.apply(self._standardised(inputs)), 0.3, 80)}

    @abstractmethod
    def learn(self, matrix: Array, oocytes: Array) -> Parameters: ...

    @abstractmethod
    def apply(self, matrix: Array) -> Array: ...

    def _columns(self, inputs: Table) -> Array:
        columns = self.features.one_hot(self.features.matrix(inputs))
        logged = [self.takes_logs and name in SKEWED for name in self.features.one_hot_names]
        columns[:, logged] = np.log(columns[:, logged] + 0.5)
        return columns

    def _standardised(self, inputs: Table) -> Array:
        return np.clip(np.nan_to_num((self._columns(inputs) - self.centres) / self.scales), -5, 5)

    def to_json(self) -> dict[str, Any]:
        return {"method": self.name, **vars(self)}


def pearson_screen(features: Features, inputs: Table, oocytes: Array) -> Features:
    """Keeps a feature if it, or one of its categories, correlates with the yield at p < 0.05."""
    if not features:
        return features
    columns, passed = features.one_hot(features.matrix(inputs)), set()
    for name, values in zip(features.one_hot_names, columns.T, strict=True):
        r, rows = pearson(values, oocytes), (~np.isnan(values)).sum()
        if abs(np.arctanh(np.clip(r, -0.999, 0.999))) * np.sqrt(rows - 3) > 1.96:
            passed.add(name)
    return Features(feature for feature in features if feature.name in passed)


class CountRegression(TriggerModel):
    name, label, takes_logs = "count_regression", "Count regression", True

    def learn(self, matrix: Array, oocytes: Array) -> Parameters:
        from sklearn.linear_model import PoissonRegressor

        fitted = PoissonRegressor(alpha=50 / len(oocytes), solver="newton-cholesky").fit(matrix, oocytes)
        return {"intercept": fitted.intercept_, "coefficients": fitted.coef_.tolist()}

    def apply(self, matrix: Array) -> Array:
        return np.exp(self.parameters["intercept"] + matrix @ self.parameters["coefficients"])


class Network(TriggerModel):
    name, label = "ann", "Neural network (4 and 6 sigmoid units)"

    def learn(self, matrix: Array, oocytes: Array) -> Parameters:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        network = MLPRegressor(
            hidden_layer_sizes=(4, 6), activation="logistic", solver="lbfgs", alpha=0.3, max_iter=200, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(matrix, (oocytes - oocytes.mean()) / oocytes.std())
        layers = [
            [weights.tolist(), biases.tolist()]
            for weights, biases in zip(network.coefs_, network.intercepts_, strict=True)
        ]
        return {"layers": layers, "mean": oocytes.mean(), "sd": oocytes.std()}

    def apply(self, matrix: Array) -> Array:
        *hidden, (weights, bias) = self.parameters["layers"]
        for each, biases in hidden:
            matrix = expit(matrix @ each + biases)
        return self.parameters["mean"] + self.parameters["sd"] * (matrix @ weights + bias)[:, 0]


class SupportVectors(TriggerModel):
    name, label = "svr", "Support vector regression (RBF)"

    def learn(self, matrix: Array, oocytes: Array) -> Parameters:
        from sklearn.svm import SVR

        rows, gamma = np.random.default_rng(0).permutation(len(oocytes))[:MOST_FOR_SVR], 0.3 / matrix.shape[1]
        svr = SVR(C=2 * oocytes.std(), epsilon=1, gamma=gamma).fit(matrix[rows], oocytes[rows])
        return {
            "vectors": svr.support_vectors_.tolist(),
            "weights": svr.dual_coef_[0].tolist(),
            "intercept": svr.intercept_[0],
            "gamma": gamma,
        }

    def apply(self, matrix: Array) -> Array:
        vectors = np.reshape(self.parameters["vectors"], (-1, matrix.shape[1]))

        def kernel(rows: Array) -> Array:
            distances = (rows**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * rows @ vectors.T
            return np.exp(-self.parameters["gamma"] * distances) @ self.parameters["weights"]

        return self.parameters["intercept"] + np.concatenate(
            [kernel(rows) for rows in np.array_split(matrix, len(matrix) // 1000 + 1)]
        )


class Boosted(TriggerModel):
    name, label = "xgboost", "Monotone XGBoost"

    def learn(self, matrix: Array, oocytes: Array) -> Parameters:
        directions = [int(name in RISING) for name in self.features.one_hot_names]
        return boosted(matrix, oocytes, directions=directions, counts=True).to_json()

    def apply(self, matrix: Array) -> Array:
        return np.exp(Trees.from_json(self.parameters)(matrix))


# Among equals the earlier is preferred.
_IN_ORDER: tuple[type[TriggerModel], ...] = (CountRegression, Network, SupportVectors, Boosted)
TRIGGER_MODELS = {method.name: method for method in _IN_ORDER}


def trigger_model_from_json(stored: Mapping[str, Any]) -> TriggerModel:
    method = TRIGGER_MODELS[stored["method"]]
    return method(Features.from_json(stored["features"]), stored["centres"], stored["scales"], stored["parameters"])
