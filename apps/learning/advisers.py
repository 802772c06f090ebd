"""How each kind of advice is worked out for a cycle, read back and shown. An app's `advice.py` registers its own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import QuerySet

from apps.clinic.models import Policy
from apps.cycles.models import Cycle
from apps.learning.discovery import Registry
from apps.learning.models import Advice, Decision
from apps.learning.registry import Model, Models, Question, Served
from apps.learning.results import Input, from_json
from ivf.record.treatment import Treatment

Inputs = TypeVar("Inputs")
Answer = TypeVar("Answer")


class Situation(NamedTuple, Generic[Model]):
    """What advice is worked out from."""

    cycle: Cycle
    treatment: Treatment  # all that is known of the cycle and is not outdated, with its alerts
    around: Mapping[int, Treatment]  # by cycle: hers, and those that gave her embryos
    policy: Policy
    models: Models[Model]


@dataclass(frozen=True)
class Result(Generic[Inputs, Answer]):
    inputs: Inputs
    answer: Answer


@dataclass(frozen=True)
class Draft(Result[Inputs, Answer]):
    """Advice that has not been stored."""

    served: Served[object]


class Fact(NamedTuple):
    """Something that advice rests on or concludes. It has changed if its value has, or it has come or gone."""

    key: str
    label: str
    value: object  # none if it is missing
    said: str = ""  # the value for a reader
    matters: bool = True  # if not, its change is named only as a possible cause of one that does
    if_new: str | None = None  # what to say in place of the usual words. Blank says nothing
    if_gone: str | None = None

    @classmethod
    def danger(cls, key: str, text: str) -> "Fact":
        """It matters when it appears, and not when it passes."""
        return cls(key, "", True, if_new=text, if_gone="")


def facts_of(inputs: Iterable[Input], *, matters: bool = True) -> list[Fact]:
    """That another model reads other inputs is no change in them."""
    return [
        Fact(each.name, each.label, each.in_standard_unit or each.value, each.value or "", matters, "", "")
        for each in inputs
    ]


@dataclass(frozen=True)
class Adviser(Generic[Inputs, Answer]):
    name: str  # in the API, and on what is stored
    title: str
    question: Question  # whose models it uses
    inputs_type: type[Inputs]  # frozen dataclasses. A field that is added later needs a default
    answer_type: type[Answer]
    # It raises `Refused` to decline, and stores nothing. Advice that is not about a whole cycle has none.
    work_out: Callable[[Situation], Draft[Inputs, Answer]] | None
    gist: Callable[[Answer], str]  # the figure, in one line
    # What must hold for the advice, or for the decision that was taken on it, to stand.
    facts: Callable[[Result[Inputs, Answer], Decision | None], Iterable[Fact]]
    template: str  # it gets `advice`, `inputs`, `answer` and what `present` gives, or else `declined`
    present: Callable[[Result[Inputs, Answer]], Mapping[str, object]] = lambda result: {}
    is_open: Callable[[Cycle], bool] = lambda cycle: True  # once it has been acted on, it is history and never stale
    is_final: Callable[[Decision], bool] = lambda decision: False  # nor is a decision that nothing can undermine
    without_withdrawn: Callable[[QuerySet[Advice]], QuerySet[Advice]] = lambda advice: advice
    format: int = 2
    upgrade: Callable[[Advice], dict[str, Any]] | None = None  # an earlier format's outputs, as this one has them

    def read(self, advice: Advice) -> Result[Inputs, Answer]:
        outputs = self.upgrade(advice) if self.upgrade and advice.format < self.format else advice.outputs
        return Result(from_json(advice.inputs, self.inputs_type), from_json(outputs, self.answer_type))


ADVISERS: Registry[Adviser[Any, Any]] = Registry("advice")


def register(adviser: Adviser[Inputs, Answer]) -> Adviser[Inputs, Answer]:
    ADVISERS[adviser.name] = adviser
    return adviser


def advice_on_record() -> QuerySet[Advice]:
    """Without what was about a cycle or a recording that has been withdrawn."""
    advice: QuerySet[Advice] = Advice.objects.filter(cycle__entered_in_error="")
    for adviser in ADVISERS.values():
        advice = adviser.without_withdrawn(advice)
    return advice
