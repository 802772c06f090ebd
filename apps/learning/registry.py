"""The questions that the clinic can ask. An app's `question.py` registers its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Generic, NamedTuple, TypeVar

from apps.clinic.models import Policy
from apps.learning.discovery import Registry
from apps.learning.models import ModelVersion
from apps.learning.results import Noted
from ivf.errors import Refused
from ivf.record.catalogue import Moment
from ivf.record.treatment import Treatment
from ivf.validation.interface import Learner

# A row's observed outcomes by name, or the reason why it cannot be learnt from.
Observed = Mapping[str, float] | str
Model = TypeVar("Model", covariant=True)


class Served(NamedTuple, Generic[Model]):
    name: str
    model: Model  # none for a question's reference, if it has no model of that kind
    version: ModelVersion | None = None


class Models(NamedTuple, Generic[Model]):
    """The two are the same until a clinic's model is activated."""

    active: Served[Model]
    reference: Served[Model]


class Answerer(NamedTuple):
    """Answers a file of rows, each with its `alerts`. An answer is a frozen dataclass, or why it is declined."""

    answer: Callable[[Sequence[Treatment], Models, Policy], Iterable[Noted | Refused]]
    reads: frozenset[str]  # a row is declined if one of these cells cannot be read
    reads_own_fields: bool = False  # then so it is for a cell of the clinic's own fields
    reads_visits: bool = False  # a visits file, whose rows of one cycle get one answer
    lists_available_embryos: bool = False  # rather than those transferred
    guards_her_safety: bool = False  # then so it is if one of her earlier rows may hide an alert


class ReportPage(NamedTuple):
    """The question's part of a model's page. Its template gets the typed `report`, and what `arrange` makes of it."""

    template: str
    arrange: Callable[[Any], Mapping[str, object]]


@dataclass(frozen=True)
class Question:
    name: str
    title: str
    moment: Moment  # inputs known later are never offered to it
    rows_are: str
    reference_name: str
    observe: Callable[[Sequence[Treatment], date], Iterable[Observed]]
    answerers: Mapping[str, Answerer]
    learner: Learner[Any] | None = None
    report_page: ReportPage | None = None
    # Before training: adds inputs that the question's own records hold, or takes out what it is never given.
    gather: Callable[[Sequence[Treatment]], Sequence[Treatment]] = list


QUESTIONS: Registry[Question] = Registry("question")


def register(question: Question) -> Question:
    QUESTIONS[question.name] = question
    return question
