"""Which of her results describe her before a cycle."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from ivf.record.dates import Start, earliest_day, said
from ivf.record.problems import IMPOSSIBLE, UNUSUAL, Problem
from ivf.record.stimulation import TRIGGER_TO_RETRIEVAL, first_dose_on
from ivf.record.treatment import Treatment

BASELINE, PUT_OFF = timedelta(days=4), timedelta(days=90)
LONG_STIMULATION = timedelta(days=21)
CHANGED_BY_STIMULATION = {
    "amh_ng_ml",
    "afc",
    "fsh_iu_l",
    "lh_iu_l",
    "baseline_e2_pg_ml",
    "tsh_miu_l",
    "prolactin_ng_ml",
}
YOUNGEST_TESTED = 10


class Span(NamedTuple):
    """One dated cycle."""

    cycle: int
    start: date
    baseline_until: date
    stimulated_until: date | None


def spans_of(cycles: Iterable[Treatment]) -> list[Span]:
    return [_span(cycle, started) for cycle in cycles if (started := cycle.start_date or _first_event(cycle))]


def _first_event(cycle: Treatment) -> date | None:
    """An enquiry may go on to treatment without being given its start."""
    return min([dose.date for dose in cycle.doses] + [visit.date for visit in cycle.visits], default=None)


def _span(cycle: Treatment, started: Start) -> Span:
    """A scan in a cycle's first days is its baseline, and a cycle that has not been dosed may have been put off."""
    start, first_dose = earliest_day(started), first_dose_on(cycle.doses)
    baseline_until = first_dose or start + (BASELINE if cycle.was_treated else PUT_OFF)
    if not (cycle.is_stimulated and cycle.was_treated and isinstance(started, date)):
        end = None
    elif cycle.laboratory.retrieval_date:
        end = cycle.laboratory.retrieval_date
    elif cycle.trigger.trigger_date:
        end = cycle.trigger.trigger_date + TRIGGER_TO_RETRIEVAL
    else:
        end = (first_dose or start) + LONG_STIMULATION
    return Span(cycle.cycle_pk, start, baseline_until, end)


def is_of_a_stimulation(name: str, taken: date, spans: Sequence[Span]) -> bool:
    """Such a result is never a baseline. A stimulation is over once her next cycle has started."""
    begun = [span for span in spans if span.start <= taken]
    if name not in CHANGED_BY_STIMULATION or not begun:
        return False
    latest = max(span.start for span in begun)
    return any(
        span.start == latest and span.stimulated_until and span.baseline_until < taken <= span.stimulated_until
        for span in begun
    )


def next_cycles(day: date, spans: Sequence[Span]) -> list[int]:
    """Those that a result from this day belongs to. One yet to start comes before one that was put off."""
    ahead = sorted((span for span in spans if day <= span.baseline_until), key=lambda span: span.start)
    upcoming = [span for span in ahead if day <= span.start + BASELINE] or ahead[-1:]
    return [span.cycle for span in upcoming if span.start == upcoming[0].start]


def would_have(cycle: int, day: date, spans: Sequence[Span], today: date) -> bool:
    """Whether a result from this day would belong to a cycle that awaits its start, if that were today."""
    return cycle in next_cycles(day, [*spans, Span(cycle, today, today + PUT_OFF, None)])


def date_problems(taken: date, born: date | None, today: date) -> Iterator[Problem]:
    if taken > today:
        yield Problem("date", "A result cannot be dated in the future.", IMPOSSIBLE)
    elif born and taken < born:
        yield Problem("date", f"This is before her birth, on {said(born)}.", IMPOSSIBLE)
    elif today.year - taken.year > 50 or (born and taken.year - born.year < YOUNGEST_TESTED):
        yield Problem("date", f"A result from {taken.year} is unusual. Check the year.", UNUSUAL)
