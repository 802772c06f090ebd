"""The evidence for the chain. The trial is of its first link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ivf.chance.past_cases import NO_CASES, PastCases
from ivf.validation.chance_scores import ProbabilityReport
from ivf.validation.report import Check


@dataclass(frozen=True, kw_only=True)
class LaterLink:
    label: str
    text: str
    passed: bool = False
    method: str = ""  # blank where there were too few to try any
    checks: Sequence[Check] = ()
    past_cases: PastCases = NO_CASES


@dataclass(frozen=True)
class RuleRange:
    name: str
    count: int
    rate: float


@dataclass(frozen=True)
class ReadableRule:
    name: str
    weight: float
    could_be_noise: bool
    ranges: Sequence[RuleRange]


@dataclass(frozen=True)
class Neighbourhood:
    k: int
    auc: float | None
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class ChanceReport(ProbabilityReport):
    first_link: str
    past_cases: PastCases = NO_CASES  # as scored by models that had not seen them
    later_links: Mapping[str, LaterLink]
    # From the papers' methods, where they were compared.
    rules: Sequence[ReadableRule] = ()
    unused: Sequence[str] = ()
    sera_against_k: Sequence[Neighbourhood] = ()
