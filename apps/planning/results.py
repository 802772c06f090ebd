"""What the plan page, `predict transfer` and `predict plan` give."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from apps.learning.results import Chance, Input
from ivf.record.alert_kinds import Code
from ivf.record.notes import Note
from ivf.transfer.planner import Objection, Reason, Rules, SingleOnly
from ivf.transfer.safety import Hold


@dataclass(frozen=True)
class Grounded:
    model: str
    missing: list[str]
    notes: list[Note]


@dataclass(frozen=True)
class RatedTransfer(Grounded):
    pregnancy: float
    twins: float
    twins_per_pregnancy: float
    live_birth: float


class RowOption(msgspec.Struct, frozen=True, gc=False):
    embryos: list[int]  # by their positions in the row
    pregnancy: float
    twins: float
    twins_per_pregnancy: float
    live_birth: float
    held_against_limit: float
    objection: str | None
    objection_code: Objection | None


@dataclass(frozen=True)
class RowPlan(Grounded):
    hold: Hold | None
    recommended: list[int]
    reason: str
    reason_code: Reason
    single_only_codes: list[SingleOnly]
    guidelines: str
    options: list[RowOption]


@dataclass(frozen=True)
class Choice:
    embryos: list[int]  # by their primary keys
    name: str

    def is_of(self, embryo_pks: Collection[int]) -> bool:
        return set(self.embryos) == set(embryo_pks)


@dataclass(frozen=True)
class RatedChoice(Choice):
    objection: str | None
    pregnancy: Chance
    twins: Chance
    twins_per_pregnancy: Chance
    live_birth: Chance
    objection_code: Objection | None = None


@dataclass(frozen=True, kw_only=True)
class Described:
    pk: int
    description: str  # its name, a colon, and what is known of it
    meaning: str
    egg_age: float | None
    rated_as: str = ""  # its grade and PGT result alone. Blank in format 1
    is_mosaic: bool = False


@dataclass(frozen=True, kw_only=True)
class InLine(Described):
    """For a frozen transfer, if all before it have failed."""

    pregnancy: Chance
    freezable: bool


@dataclass(frozen=True)
class InTurn:
    pregnancy: Chance
    twins: Chance
    twins_per_pregnancy: Chance


@dataclass(frozen=True)
class Comparison:
    """Two now, against one now and one later."""

    together: RatedChoice
    in_turn: InTurn
    second_is_freezable: bool
    survives_warming: float


@dataclass(frozen=True, kw_only=True)
class TransferPlan(Grounded):
    """Each reason is kept as it was worded, beside its code. Format 1 has only the words."""

    alerts: tuple[Code, ...] = ()
    hold: Hold | None = None
    against: tuple[Code, ...] = ()  # the alerts that speak against a transfer now
    cautions: tuple[str, ...] = ()
    unchecked: str = ""
    recommended: Choice  # `best`, or under a hold no embryo
    best: RatedChoice
    reason: str
    reason_code: Reason | None = None
    guidelines: str = ""
    single_only: list[str]
    single_only_codes: tuple[SingleOnly, ...] = ()
    options: list[RatedChoice]  # every single embryo in order of preference, and then the pairs that are shown
    pairs_left_out: int = 0
    order: list[InLine]
    comparison: Comparison | None

    def option_for(self, embryo_pks: Collection[int]) -> RatedChoice | None:
        return next((option for option in self.options if option.is_of(embryo_pks)), None)

    @property
    def eligible(self) -> list[int]:
        return [option.embryos[0] for option in self.options if len(option.embryos) == 1]


@dataclass(frozen=True)
class PlanInputs:
    cycle: tuple[Input, ...]
    embryos: list[Described]
    excluded: list[str]
    rules: Rules


def rounded(estimate: Sequence[float]) -> Chance:
    """From its value, low and high."""
    return Chance(*(round(value, 4) for value in estimate))
