"""What a rule finds. Only the impossible is refused; the unusual is pointed out."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from ivf.errors import Refused


class Severity(Enum):
    IMPOSSIBLE = "the row cannot stand"
    UNREADABLE = "the cell is left blank"
    UNUSUAL = "the value is kept"


IMPOSSIBLE, UNREADABLE, UNUSUAL = Severity.IMPOSSIBLE, Severity.UNREADABLE, Severity.UNUSUAL


class Problem(NamedTuple):
    column: str | None
    reason: str
    severity: Severity


def refuse_impossible(found: Iterable[Problem], fields: Mapping[str | None, str] = {}) -> None:
    """`fields` gives a form's name for a column, where that differs."""
    for problem in found:
        if problem.severity is IMPOSSIBLE:
            raise Refused(problem.reason, fields.get(problem.column, problem.column))


def unusual_among(found: Iterable[Problem]) -> list[str]:
    return [problem.reason for problem in found if problem.severity is UNUSUAL]
