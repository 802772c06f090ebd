"""A cycle so far: each count beside what the counts before it led one to expect."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ivf.forecast.known import Counts, Standing, contradiction
from ivf.forecast.outlook import Outlook, Prospect, Sources, outlooks, prospect
from ivf.forecast.stages import STAGES, ChainStage, Expected
from ivf.record.sections import Outcome, Transfer, Trigger

# One count in five falls outside its 80% range, so over five stages that alone is no surprise.
UNUSUAL = 0.05


class Finding(StrEnum):
    UNUSUALLY_LOW = "unusually_low"
    BELOW = "below"
    WITHIN = "within"
    ABOVE = "above"
    UNUSUALLY_HIGH = "unusually_high"


@dataclass(frozen=True)
class Range:
    mean: float
    low: int
    high: int

    @classmethod
    def of(cls, expected: Expected) -> "Range":
        return cls(round(expected.mean, 2), expected.low, expected.high)


@dataclass(frozen=True)
class Line:
    """One stage: counted, still to come, or both counted and compared with what was expected."""

    stage: ChainStage
    count: int | None = None
    expected: Range | None = None
    finding: Finding | None = None
    as_far_out: float | None = None  # the chance of so few, or of so many, whichever is less
    chance_after: float | None = None  # of a child, once this was counted


class Course(NamedTuple):
    lines: list[Line]
    now: Outlook
    to_come: dict[ChainStage, Expected]


def course(by_counts: Standing, sources: Sources, in_hand: Standing | None = None) -> Course:
    """`in_hand` gives the chance, where her embryos are known one by one. The counts always give the stages."""
    treatment, counts, _ = by_counts
    counted = [stage for stage in STAGES if counts.at(stage) is not None]
    if in_hand and (contradiction(treatment) or not (counted or treatment.cycle_type == "egg_freezing")):
        return Course(_only_counted(counts), outlooks([in_hand], sources)[0], {})

    earlier = [_before(stage, by_counts) for stage in counted]
    # The chance at the last count is the one that held then, whatever the transfer has led to since.
    at_the_last = by_counts._replace(treatment=treatment._replace(outcome=Outcome()))
    *before, latest, now = outlooks([*earlier, at_the_last, in_hand or by_counts], sources)
    lines = [
        _compared(stage, by_counts, then, after)
        for stage, then, after in zip(counted, before, [*before[1:], latest], strict=False)
    ]
    to_come = {stage: each for stage, each in latest.stages.items() if _is_to_come(stage, counts, in_hand)}
    lines += [Line(stage, expected=Range.of(each)) for stage, each in to_come.items() if each.none < 1]
    return Course(lines, now, to_come)


def in_brief(by_counts: Standing, sources: Sources, in_hand: Standing | None = None) -> tuple[Prospect, list[Line]]:
    """As much of the `course` as a headline tells: her chance, and her counts with at most the last compared."""
    lines, last = _only_counted(by_counts.counts), by_counts.counts.last
    if in_hand or last is None:
        return prospect(in_hand or by_counts, sources), lines
    then, now = outlooks([_before(last, by_counts), by_counts], sources)
    return now.prospect, [*lines[:-1], _compared(last, by_counts, then, now)]


def _before(stage: ChainStage, by_counts: Standing) -> Standing:
    """As she stood when this stage was still to be counted."""
    treatment, counts, _ = by_counts
    untreated = treatment._replace(visits=(), trigger=Trigger(), transfer=Transfer(), outcome=Outcome())
    return Standing(untreated, counts._replace(was_retrieved=not treatment.trigger.cancelled).before(stage))


def _compared(stage: ChainStage, by_counts: Standing, then: Outlook, after: Outlook) -> Line:
    count, chance = by_counts.counts.at(stage) or 0, after.children.one if after.children else None
    if not _is_comparable(stage, by_counts, then):
        return Line(stage, count, chance_after=chance)
    expected = then.stages[stage]
    return Line(stage, count, Range.of(expected), *_judged(count, expected), chance)


def _only_counted(counts: Counts) -> list[Line]:
    """With nothing expected beside them."""
    return [Line(stage, counts.at(stage)) for stage in STAGES if counts.at(stage) is not None]


def _is_to_come(stage: ChainStage, counts: Counts, in_hand: Standing | None) -> bool:
    """Once the embryos are known one by one, a stage that was not counted is simply past."""
    if in_hand is None or (stock := in_hand.stock) is None:
        return True
    if counts.through_warming and stock.lots:
        return counts.mature_oocytes in (None, sum(lot.eggs for lot in stock.lots))
    if stage is ChainStage.EUPLOID and counts.biopsied:
        return True
    return bool(stock.fresh or stock.growing) and counts.blastocysts is None


def _is_comparable(stage: ChainStage, standing: Standing, then: Outlook) -> bool:
    """Eggs that were warmed are a choice, and embryos that were kept on day 3 are no blastocysts."""
    treatment, counts, _ = standing
    if stage is ChainStage.OOCYTES:
        return counts.oocytes != 0 or treatment.trigger.cancelled in (None, "poor_response")
    if stage is ChainStage.MATURE and treatment.cycle_type == "frozen_eggs":
        return False
    return then.stages[stage].none < 1 and not _follows_an_early_transfer(stage, counts)


def _follows_an_early_transfer(stage: ChainStage, counts: Counts) -> bool:
    return counts.left_early and stage is ChainStage.USABLE


def _judged(count: int, expected: Expected) -> tuple[Finding, float]:
    so_few, so_many = float(expected.chances[: count + 1].sum()), float(expected.chances[count:].sum())
    if count < expected.low:
        finding = Finding.UNUSUALLY_LOW if so_few < UNUSUAL else Finding.BELOW
    elif count > expected.high:
        finding = Finding.UNUSUALLY_HIGH if so_many < UNUSUAL else Finding.ABOVE
    else:
        finding = Finding.WITHIN
    return finding, min(so_few, so_many)
