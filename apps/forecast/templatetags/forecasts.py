"""How a forecast's figures are said and drawn."""

from collections.abc import Sequence
from typing import NamedTuple

from django import template

from apps.forecast import wording
from ivf.forecast.course import Finding, Line
from ivf.forecast.stages import ChainStage

register = template.Library()
register.filter("chance", wording.chance)
register.filter("about", wording.about)
register.filter("mean", wording.mean)
register.filter("headline_title", wording.title)

WIDTH = 96  # in per cent, which leaves room for the ends of a range


class Bar(NamedTuple):
    """One row of the funnel. Its lengths are percentages."""

    line: Line
    name: str
    finding: str
    length: str
    low: str
    high: str

    @property
    def is_low(self) -> bool:
        return self.line.finding in (Finding.BELOW, Finding.UNUSUALLY_LOW)

    @property
    def is_outside(self) -> bool:
        return self.line.finding not in (None, Finding.WITHIN)


@register.simple_tag
def stage_name(line: Line, cycle_type: str = "", to_her: bool = False) -> str:
    if line.stage is ChainStage.MATURE and cycle_type == "frozen_eggs":
        return "Eggs warmed"
    name = wording.NAMES[line.stage][bool(to_her)]
    return name.removesuffix(", if tested") if line.count is not None else name


@register.simple_tag
def funnel(lines: Sequence[Line], cycle_type: str, to_her: bool = False) -> list[Bar]:
    """A handout leaves out a test that she may not be having."""
    shown = [line for line in lines if not (to_her and line.stage is ChainStage.EUPLOID and line.count is None)]
    most = max([1, *(line.count or 0 for line in shown), *(line.expected.high for line in shown if line.expected)])
    findings = wording.FINDINGS_TO_HER if to_her else wording.FINDINGS

    def bar(line: Line) -> Bar:
        expected = line.expected
        mean, low, high = (expected.mean, expected.low, expected.high) if expected else (0, 0, 0)
        lengths = (
            f"{1 + WIDTH * each / most:.1f}%" for each in (mean if line.count is None else line.count, low, high)
        )
        return Bar(line, stage_name(line, cycle_type, to_her), findings[line.finding] if line.finding else "", *lengths)

    return list(map(bar, shown))
