"""The slides' two Bayesian networks, on three classes of age and of embryo, for up to three embryos."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ivf.transfer.inputs import as_endpoints
from ivf.validation.interface import Array, Table

STARTS, STEPS = 20, 200
ABSENT = 3  # the class of an empty place, which is never viable
VIABLE = np.array(list(product([0.0, 1.0], repeat=3)))  # each way that three embryos can turn out
IMPLANTED = VIABLE.sum(axis=1).astype(int)


def classes(table: Table) -> Array:
    """For each transfer: the class of age (under 34, 34 to 40, older), then those of its best three embryos."""
    padded = np.pad(np.where(table["present"], table["embryo_class"], -1), [(0, 0), (0, 2)], constant_values=-1)
    best = -np.sort(-padded)[:, :3].astype(int)
    return np.column_stack([np.digitize(table["age"], [34, 41]), np.where(best < 0, ABSENT, best)])


def implanted(table: Table, observed: Table) -> Array:
    return np.minimum(observed["heartbeats"], np.minimum(table["present"].sum(axis=1), 3)).astype(int)


def implantation_chances(parameters: Array, cases: Array) -> Array:
    """Of 0 to 3, given three receptivities and then three viabilities."""
    receptive, ways = _ways(parameters[None], cases)
    chances = receptive[0, :, None] * (ways[0] @ np.eye(4)[IMPLANTED])
    chances[:, 0] += 1 - receptive[0]
    return chances


class Runs(NamedTuple):
    parameters: Array  # starts × 6
    log_posteriors: Array  # steps × starts

    @property
    def most_probable(self) -> Array:
        return self.parameters[self.log_posteriors[-1].argmax()]

    @property
    def averaged(self) -> Array:
        """Weighted by each run's posterior, in logs, since the posteriors themselves underflow."""
        return np.average(
            self.parameters, axis=0, weights=np.exp(self.log_posteriors[-1] - self.log_posteriors[-1].max())
        )


def expectation_maximisation(cases: Array, outcomes: Array, seed: int = 0, steps: int = STEPS) -> Runs:
    """From many starts at once, under a Beta(2, 2) prior."""
    tallied = Counter(map(tuple, np.column_stack([cases, outcomes]).tolist()))
    return _runs(tuple(sorted((*kind, count) for kind, count in tallied.items())), seed, steps)


@lru_cache(maxsize=8)
def _runs(tallied: tuple[tuple[int, ...], ...], seed: int, steps: int) -> Runs:
    """Kept for each fold, since the two networks are two estimates from the same runs."""
    table = np.array(tallied)
    cases, outcomes, counts = table[:, :4], table[:, 4], table[:, 5]
    fits = outcomes[:, None] == IMPLANTED
    ages, places = np.eye(3)[cases[:, 0]], np.eye(4)[cases[:, 1:]][..., :3]
    parameters, history = np.random.default_rng(seed).uniform(0.02, 0.98, (STARTS, 6)), []
    for step in range(steps + 1):
        receptive, ways = _ways(parameters, cases)
        ways *= fits
        with_uterus = receptive * (ways @ np.ones(len(VIABLE)))
        likelihood = with_uterus + (1 - receptive) * (outcomes == 0)
        history.append(np.log(likelihood) @ counts + np.log(parameters * (1 - parameters)).sum(axis=1))
        if step == steps:
            break
        # An unreceptive uterus says nothing about the embryos, so they are counted only in receptive ones.
        weights = counts / likelihood
        wombs, by_place = weights * with_uterus, (weights * receptive)[..., None] * (ways @ VIABLE)
        viable = np.tensordot(by_place, places)
        parameters = np.hstack(
            [(wombs @ ages + 1) / (counts @ ages + 2), (viable + 1) / (wombs @ places.sum(axis=1) + 2)]
        )
    return Runs(parameters, np.array(history))


def _ways(parameters: Array, cases: Array) -> tuple[Array, Array]:
    """For each start and case: the chance of a receptive uterus, and of each way in `VIABLE`."""
    viable = np.pad(parameters[:, 3:], [(0, 0), (0, 1)])
    # For each place: starts × the class of its embryo × ways.
    first, second, third = (np.where(place, viable[..., None], 1 - viable[..., None]) for place in VIABLE.T)
    return parameters[:, cases[:, 0]], first[:, cases[:, 1]] * second[:, cases[:, 2]] * third[:, cases[:, 3]]


def _endpoints(table: Table, chances: Array) -> Table:
    return as_endpoints(table, 1 - chances[:, 0], chances[:, 2:].sum(axis=1)) | {"triplets": chances[:, 3]}


@dataclass
class AveragedNetwork:
    name: ClassVar[str] = "bn_eu_averaged"
    label: ClassVar[str] = "BN-EU network, averaged"

    parameters: Array

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        return cls(cls.estimate(expectation_maximisation(classes(inputs), implanted(inputs, observed))))

    @staticmethod
    def estimate(runs: Runs) -> Array:
        return runs.averaged

    def predict(self, inputs: Table) -> Table:
        return _endpoints(inputs, implantation_chances(self.parameters, classes(inputs)))


class MostProbableNetwork(AveragedNetwork):
    name, label = "bn_eu_map", "BN-EU network, MAP"

    @staticmethod
    def estimate(runs: Runs) -> Array:
        return runs.most_probable


@dataclass
class Aode:
    """Averaged one-dependence estimators (Webb 2005), on the class of age and the number of embryos in each class."""

    name: ClassVar[str] = "aode"
    label: ClassVar[str] = "AODE"

    counts: Array  # outcome × parent × its value × child × its value

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        values, outcomes = cls._values(inputs), implanted(inputs, observed)
        return cls(np.array([np.tensordot(values[outcomes == k], values[outcomes == k], (0, 0)) for k in range(4)]))

    def predict(self, inputs: Table) -> Table:
        values, joint = self._values(inputs).argmax(axis=-1).T, np.zeros((len(inputs["age"]), 4))
        for parent, of_parent in enumerate(values):
            with_parent = self.counts[:, parent, of_parent, parent, of_parent].T
            children = [
                (self.counts[:, parent, of_parent, child, of_child].T + 0.25) / (with_parent + 1)
                for child, of_child in enumerate(values)
                if child != parent
            ]
            joint += (with_parent + 1 / 16) * np.prod(children, axis=0)
        return _endpoints(inputs, joint / joint.sum(axis=1, keepdims=True))

    @staticmethod
    def _values(table: Table) -> Array:
        cases = classes(table)
        return np.eye(4)[np.column_stack([cases[:, 0], *((cases[:, 1:] == each).sum(axis=1) for each in range(3))])]
