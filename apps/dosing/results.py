"""What `predict dose`, the dose page and the panel at trigger give."""

from dataclasses import dataclass

import msgspec

from apps.learning.results import Input
from ivf.dose.rules import Finding
from ivf.record.alert_kinds import Code
from ivf.record.notes import Note


class Point(msgspec.Struct, frozen=True, gc=False):
    """Of the curve: the oocytes at one dose with their 80% range, and the chance of each kind of response."""

    iu: float
    oocytes: float
    low: float
    high: float
    poor: float
    on_target: float
    excessive: float

    @property
    def short(self) -> float:
        return max(0, 1 - self.poor - self.on_target - self.excessive)


@dataclass(frozen=True)
class Guideline:
    response: str
    range: str
    finding: str


class FollitropinDelta(msgspec.Struct, frozen=True, omit_defaults=True):
    """A daily dose, or why it is `declined`."""

    ug: float | None = None
    caution: str = ""
    declined: str = ""


@dataclass(frozen=True)
class AtTrigger:
    oocytes: float
    low: float
    high: float
    excessive: float
    ohss_warning: bool
    may_understate: bool = False


@dataclass(frozen=True)
class AdviceAtTrigger(AtTrigger):
    alerts: tuple[Code, ...] = ()


@dataclass(frozen=True)
class TriggerInputs:
    cycle: tuple[Input, ...]


@dataclass(frozen=True, kw_only=True)
class Dose:
    """In format 1, advice from the guideline alone has no finding, target or curve."""

    suggested_iu: float
    reason: str
    finding: Finding | None = None
    target: int | None = None
    ohss_warning: bool
    curve: list[Point]
    guideline: Guideline
    disagreement: str = ""
    earlier_cycles: str = ""
    oocytes: float | None  # at the dose that she was given, with its 80% range
    low: float | None
    high: float | None
    at_trigger: AtTrigger | None
    follitropin_delta: FollitropinDelta
    model: str
    missing: list[str]
    notes: list[Note]
    alerts: tuple[Code, ...] = ()


@dataclass(frozen=True)
class EarlierStimulation:
    cycle_id: str | None
    start: str
    facts: list[tuple[str, str]]


@dataclass(frozen=True)
class DoseInputs:
    cycle: tuple[Input, ...]
    target: int | None  # her own, if it is not the clinic's
    protocol: str | None  # the one in mind
    recorded_protocol: str
    protocols: list[str]  # that the model tells apart
    earlier: list[EarlierStimulation]
