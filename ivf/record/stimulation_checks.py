"""What a visit or a dose must satisfy, by itself and within its cycle."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from ivf.errors import Refused
from ivf.record.catalogue import FIELDS, POOR_OOCYTES, WITH_RETRIEVAL
from ivf.record.dates import earliest_day, said
from ivf.record.problems import IMPOSSIBLE, UNUSUAL, Problem
from ivf.record.stimulation import (
    FOLLICLE,
    MOST_FOLLICLES,
    SIDES,
    STARTING_DOSES,
    VISIT_FIELDS,
    VISIT_RESULTS,
    Dose,
    Visit,
    is_late,
)
from ivf.record.treatment import Treatment
from ivf.record.values import Number, plain

LONGEST_MONITORING = timedelta(days=60)
LEAST_TO_VANISH = 4
# Assumptions. Beyond these a result is more likely to be in the other unit than true.
E2_FOR_A_FOLLICLE, E2_ALWAYS_PLAUSIBLE = (60, 700), 1500  # pg/mL, for each of 11 mm or more
MOST_PROGESTERONE_NG_ML = 3  # before the trigger


def visit_problems(visit: Visit, others: Sequence[Visit], cycle: Treatment, today: date) -> Iterator[Problem]:
    """`others` are the cycle's other visits."""
    if visit.date > today:
        yield Problem("date", "A visit cannot be dated in the future.", IMPOSSIBLE)
    yield from dates_within(cycle, visits=[visit.date])
    if any(other.date == visit.date for other in others):
        yield Problem("date", "This cycle has a visit on that day. Correct that one.", IMPOSSIBLE)
    if visit.next_visit and visit.next_visit <= visit.date:
        yield Problem("next_visit", "The next visit must come after this one.", IMPOSSIBLE)

    for side in SIDES:
        sizes = getattr(visit, side) or ()
        if len(sizes) > MOST_FOLLICLES:
            yield Problem(side, f"An ovary can have at most {MOST_FOLLICLES} follicles.", IMPOSSIBLE)
            continue
        for size in dict.fromkeys(sizes):
            yield from _of_number(side, "A follicle", size, FOLLICLE)
    for name, kind in VISIT_RESULTS.items():
        if reading := getattr(visit, name):
            yield from _of_number(name, VISIT_FIELDS[name].label, reading.value, kind)
    yield from _of_the_units(visit, cycle)

    previous = max((other for other in others if other.date < visit.date), key=lambda other: other.date, default=None)
    if previous and previous.next_visit and previous.next_visit < visit.date:
        yield Problem("date", f"A visit was planned for {said(previous.next_visit)}, and none is recorded.", UNUSUAL)
    counted = [other for other in others if other.date < visit.date and other.follicles_11 is not None]
    if counted and visit.follicles_11 is not None:
        yield from _of_vanished_follicles(visit, max(counted, key=lambda other: other.date))


def _of_vanished_follicles(visit: Visit, last: Visit) -> Iterator[Problem]:
    """Small ones often go unmeasured, so their loss is questioned only where it would read as a poor response."""
    counts = {"follicles of 11 mm or more": (last.least_follicles_11, visit.least_follicles_11)}
    if len(visit.follicles) <= POOR_OOCYTES:
        counts["follicles"] = len(last.follicles), len(visit.follicles)
    for what, (before, now) in counts.items():
        if before - now >= LEAST_TO_VANISH and 2 * now < before:
            reason = f"There were {before} {what} on {said(last.date)}, and now {now}."
            yield Problem("leading_only", f"{reason} Were only the leading ones measured?", UNUSUAL)
            return


def _of_the_units(visit: Visit, cycle: Treatment) -> Iterator[Problem]:
    if not cycle.is_stimulated or visit.date > (cycle.trigger.trigger_date or date.max):
        return
    if (e2 := visit.e2_pg_ml) and not e2.comparator and (follicles := visit.follicles_11):
        least, most = (each * follicles for each in E2_FOR_A_FOLLICLE)
        is_mature = sum(size >= 16 for size in visit.follicles) >= 3
        if e2.value > max(most, E2_ALWAYS_PLAUSIBLE) or (is_mature and e2.value < least):
            reason = (
                f"E2 is very {'low' if e2.value < least else 'high'} for the follicles of 11 mm or more ({follicles})."
            )
            yield Problem("e2_pg_ml", f"{reason} Check whether it is in pg/mL or pmol/L.", UNUSUAL)
    if (progesterone := visit.progesterone_ng_ml) and progesterone.value > MOST_PROGESTERONE_NG_ML:
        reason = "Progesterone is very high before a trigger. Check whether it is in ng/mL or nmol/L."
        yield Problem("progesterone_ng_ml", reason, UNUSUAL)


def late_first_dose(day: date, cycle: Treatment) -> Iterator[Problem]:
    """For the first dose that is recorded, where it came with a visit."""
    if is_late(day, cycle.start_date):
        reason = f"No dose is recorded before {said(day)}, so this counts as her first. If it was not, add that one."
        yield Problem("amount", reason, UNUSUAL)


def dose_problems(dose: Dose, others: Sequence[Dose], cycle: Treatment) -> Iterator[Problem]:
    """`others` are the cycle's other doses."""
    if cycle.cycle_type not in WITH_RETRIEVAL:
        yield Problem(None, "This cycle has no retrieval, so a dose of a gonadotrophin is unusual.", UNUSUAL)
    yield from dates_within(cycle, doses=[dose.date])
    kind = FIELDS[STARTING_DOSES[dose.unit]].kind
    if dose.amount and isinstance(kind, Number):
        yield from _of_number("amount", "A daily dose", dose.amount, kind)
    for other in others:
        if (other.date, other.unit) != (dose.date, dose.unit):
            continue
        if other.drug == dose.drug:
            yield Problem("date", "This drug already has a dose from that day. Correct that one.", IMPOSSIBLE)
        elif not (other.drug and dose.drug):
            reason = f"This adds to the {plain(other.amount)} {other.unit} a day that starts on the same day."
            yield Problem("amount", reason, UNUSUAL)


def dates_within(cycle: Treatment, *, visits: Iterable[date] = (), doses: Iterable[date] = ()) -> Iterator[Problem]:
    """Asked when one of them is saved, and when the cycle's own dates change."""
    for day in visits:
        yield from _within(cycle, "visit", day, "retrieval_date")
    for day in doses:
        yield from _within(cycle, "dose", day, "trigger_date" if cycle.trigger.trigger_date else "retrieval_date")


def _within(cycle: Treatment, event: str, day: date, last: str) -> Iterator[Problem]:
    this = f"The {event} on {said(day)}"
    if start := cycle.start_date:
        if day < earliest_day(start):
            yield Problem("date", f"{this} cannot come before the cycle's start on {said(start)}.", IMPOSSIBLE)
        elif isinstance(start, date) and day - start > LONGEST_MONITORING:
            yield Problem("date", f"{this} is {(day - start).days} days after the cycle's start.", UNUSUAL)
    if (end := cycle.value(last)) and day > end:
        reason = f"{this} cannot come after the {FIELDS[last].label.lower()}, {said(end)}."
        yield Problem("date", reason, IMPOSSIBLE)


def _of_number(column: str, what: str, value: float, kind: Number) -> Iterator[Problem]:
    try:
        kind.require_in_range(value)
    except Refused as refusal:
        yield Problem(column, str(refusal), IMPOSSIBLE)
    else:
        if not kind.is_usual(value):
            yield Problem(column, f"{what} of {plain(value)} {kind.unit} is unusual.", UNUSUAL)
