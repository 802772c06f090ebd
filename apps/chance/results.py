"""What `predict chance` and a consultation give."""

from dataclasses import dataclass

import msgspec

from apps.learning.results import Chance, Input
from ivf.record.alert_kinds import Code
from ivf.record.notes import Note


class National(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A figure, or why it is `declined`."""

    model: str | None = None
    live_birth: float | None
    per: str | None = None
    cumulative: list[float] | None = None
    missing: list[str] | None = None
    notes: list[str] | None = None
    declined: str | None = None


@dataclass(frozen=True)
class Chances:
    """A chance is `None` where no model gives it."""

    model: str
    pregnancy: float | None
    live_birth: float | None
    live_birth_per_retrieval: float | None
    per_retrieval_model: str | None
    missing: list[str]
    notes: list[Note]
    national: National


@dataclass(frozen=True)
class Effect:
    label: str
    value: str
    points: int


@dataclass(frozen=True, kw_only=True)
class AtThisClinic:
    pregnancy: Chance | None = None
    live_birth: Chance | None = None
    live_birth_per_retrieval: Chance | None = None
    first_link: str
    method: str
    cycles: int
    similar: int
    similar_successes: int
    raises: list[Effect]
    lowers: list[Effect]


@dataclass(frozen=True)
class Span:
    low: float
    high: float


@dataclass(frozen=True)
class Tries:
    source: str  # "clinic" or "national"
    per: str
    cumulative: list[float]


@dataclass(frozen=True)
class WhatIf:
    change: str
    clinic: float | None
    national: National


@dataclass(frozen=True)
class Consultation(Chances):
    clinic: AtThisClinic | None
    if_known: Span | None
    tries: Tries | None
    what_if: list[WhatIf]
    alerts: tuple[Code, ...] = ()
    no_figure: str = ""  # why there is none at all
    poor_signs: tuple[str, ...] = ()  # that it does not allow for
    is_frozen: bool = False


@dataclass(frozen=True)
class ConsultationInputs:
    """`cycle` is what the figure turns on, known or not. `used` and `unused` share out all that was given."""

    cycle: tuple[Input, ...]
    used: tuple[Input, ...] = ()
    unused: tuple[Input, ...] = ()

    @property
    def rested_on(self) -> list[Input]:
        """`cycle` without what is `unused`, which may be only some of her diagnoses."""
        used, unused = {each.name: each for each in self.used}, {each.name for each in self.unused}
        return [used.get(each.name, each) for each in self.cycle if each.name in used or each.name not in unused]
