"""What a question gives the learning machinery, and what a method must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ivf.record.treatment import Treatment
from ivf.validation.report import Entry, Report

Array = NDArray[Any]
# Named arrays whose first axis is the row. NaN is unknown.
Table = dict[str, Array]
Progress = Callable[[float, str], None]
OwnReport = TypeVar("OwnReport", bound=Report[Entry])

BETWEEN_CLINICS_SD = 0.36  # in the log odds of a birth: 402 US clinics, in the CDC's reports for 2012 and 2013


class CannotFit(Exception):
    """This data does not allow a method. The message says why, and the other methods go on."""


def expit(log_odds: Array) -> Array:
    """As SciPy's, which takes longer to import than a page may take."""
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def logit(chance: Array) -> Array:
    return np.log(chance / (1 - chance))


def take(table: Table, rows: Array | slice) -> Table:
    positions = np.arange(len(next(iter(table.values()))))[rows]  # found once, for all the columns
    return {name: values.take(positions, axis=0) for name, values in table.items()}


def column(rows: Sequence[Mapping[str, float | None]], name: str) -> Array:
    return np.array([row.get(name) for row in rows], float)


@dataclass(frozen=True)
class Sample:
    inputs: Table
    observed: Table
    patients: Array
    days: Array  # each row's start as an ordinal, or NaN
    left_out: Mapping[str, int] = field(default_factory=dict)  # how many other rows, for each reason

    def where(self, rows: Array) -> "Sample":
        return Sample(take(self.inputs, rows), take(self.observed, rows), self.patients[rows], self.days[rows])


class Endpoint(NamedTuple):
    """A yes-or-no outcome. It is NaN on rows outside its denominator.

    The log losses of the `scored` endpoints are added up, so no event should be scored twice.
    """

    name: str
    label: str
    scored: bool = True
    part_of: str = ""  # the endpoint whose predictions it takes, for a subset of that one's rows


class Stored(Protocol):
    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        """The lowest and highest value of each input in training."""

    def to_json(self) -> dict[str, Any]: ...


class Method(Protocol):
    name: ClassVar[str]
    label: ClassVar[str]

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self: ...

    def predict(self, inputs: Table) -> Table:
        """Each outcome by name, for each row."""


class Model(Method, Stored, Protocol):
    """A method that may serve patients, and so can be stored."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self: ...


@dataclass(frozen=True, kw_only=True)
class Learner(ABC, Generic[OwnReport]):
    """How a question is learnt."""

    tabulate: Callable[[Sequence[Treatment]], Table]
    methods: tuple[type[Model], ...]  # among equals the earlier is preferred
    reference: Callable[[], Model] | None = None  # where the published figures are a model of the same kind
    report_type: type[OwnReport]
    repeats: int = 0  # for a learner that can compare its methods repeatedly: how often

    @abstractmethod
    def needs(self, observed: Sequence[Mapping[str, float]], rows_are: str) -> dict[str, tuple[int, int]]:
        """For each thing that training needs: how many, and how many there are."""

    @abstractmethod
    def validate(self, sample: Sample, active_method: str | None, progress: Progress) -> OwnReport:
        """Runs a `Trial`, and adds the question's own evidence to its report."""

    def fit(self, sample: Sample, report: OwnReport) -> Stored:
        return self.method(report.chosen).fit(sample.inputs, sample.observed)

    def load(self, method: str, stored: Mapping[str, Any]) -> Any:
        return self.method(method).from_json(stored)

    def method(self, name: str) -> type[Model]:
        return {method.name: method for method in self.methods}[name]
