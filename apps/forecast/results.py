"""What `predict forecast` and the four kinds of advice give."""

from dataclasses import dataclass
from enum import StrEnum

from apps.learning.results import Input
from ivf.forecast.ahead import Target
from ivf.forecast.course import Line, Range
from ivf.record.notes import Note

CLEARLY = 0.1
BIRTH = "have a baby"


@dataclass(frozen=True)
class Coming:
    mean: float
    low: int
    high: int
    chances: list[float]  # of exactly none, one, and so on


@dataclass(frozen=True)
class Predicted:
    model: str
    stages: dict[str, Coming]  # those still to come
    live_birth: float | None
    two_children: float | None
    no_embryo: float
    eggs_for: dict[str, int | None]
    missing: list[str]
    notes: list[Note]


class State(StrEnum):
    """What the headline rests on."""

    BEFORE_EGGS = "before_eggs"
    NO_FIGURE = "no_figure"
    DECLINED = "declined"
    COUNTS = "counts"
    IN_HAND = "in_hand"
    TRANSFERRED = "transferred"
    AWAITING_SCAN = "awaiting_scan"
    PREGNANT = "pregnant"
    BORN = "born"
    NOTHING_LEFT = "nothing_left"


@dataclass(frozen=True)
class Headline:
    """Her one chance, with its endpoint."""

    state: State
    chance: float | None = None
    source: str = ""  # what the chance is from
    outcome: str = BIRTH
    is_the_consultations: bool = False
    why: str = ""  # it moved


@dataclass(frozen=True)
class Holding:
    """Something that she has, in words."""

    what: str
    count: int
    egg_age: float | None


@dataclass(frozen=True)
class Forecast(Predicted):
    headline: Headline
    before: Headline | None  # the consultation's
    lines: list[Line]
    holdings: list[Holding]
    cycle_type: str
    failed_transfers: int
    can_be_reviewed: bool


@dataclass(frozen=True)
class Retrieval:
    """One that she could have, and the chances with it and all that she has stored."""

    in_years: int
    age: float
    usable: Range
    one: float | None
    two: float | None


@dataclass(frozen=True)
class Family:
    holdings: list[Holding]
    one: float
    two: float
    retrievals: list[Retrieval]
    notes: list[Note]


@dataclass(frozen=True)
class ByEggs:
    eggs: int
    one: float
    two: float


@dataclass(frozen=True)
class Freezing:
    age: float
    oocytes: Range
    mature: Range
    no_egg: float
    from_a_cycle: float | None  # the chance of a child from its eggs alone
    by_eggs: list[ByEggs]
    by_cycles: list[float]  # with her stored eggs, after none, one and more. Empty where there is no figure
    targets: list[Target]
    holdings: list[Holding]
    stored_one: float
    stored_two: float
    notes: list[Note]


@dataclass(frozen=True)
class NextLine:
    line: Line
    like_others: Range  # without her own earlier cycles


@dataclass(frozen=True)
class NextCycle:
    age: float
    lines: list[NextLine]
    live_birth: float | None
    like_others: float | None
    no_embryo: float
    by_the_consultation: Headline | None  # which will be that cycle's headline

    @property
    def leaning(self) -> int:
        """Whether her own results clearly lower her chance, or raise it."""
        if not (self.live_birth and self.like_others):
            return 0
        times = self.live_birth / self.like_others
        return -1 if times < 1 - CLEARLY else 1 if times > 1 + CLEARLY else 0


@dataclass(frozen=True)
class Review:
    lines: list[Line]
    cycle_type: str
    cancelled: bool
    failed_transfers: int
    all_failing: float | None  # the chance, beforehand, that none of those transfers would give a birth
    had_a_loss: bool
    headline: Headline
    next_cycle: NextCycle | None
    notes: list[Note]


@dataclass(frozen=True)
class Basis:
    cycle: tuple[Input, ...]
