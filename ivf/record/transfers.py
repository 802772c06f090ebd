"""What must hold of a transfer and its outcome, whether they come by a form, the API or a file."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from ivf.record.catalogue import FIELDS, OUTCOME_STEPS, WITH_DISH
from ivf.record.dates import Start, earliest_day, in_days, said
from ivf.record.outcomes import ending_of
from ivf.record.problems import IMPOSSIBLE, UNUSUAL, Problem
from ivf.record.sections import Outcome
from ivf.record.treatment import Treatment
from ivf.record.values import Reading

LAST_DAY_IN_CULTURE = 7
USUAL_DAYS_FROM_START = range(7, 61)  # to a fresh transfer
MOST_FROM_ONE_EMBRYO = 3
DAYS_TO_OVULATION, DAYS_TO_TERM = 14, 280  # from the last period, by which a pregnancy is dated
LONGEST_TO_BIRTH = 300  # days from the transfer
NEGATIVE_HCG_IU_L, POSITIVE_HCG_IU_L = 5, 25
LEAST_LETTERS_IN_A_REASON = 8


class Step(NamedTuple):
    """In days from the transfer. The bounds are wide enough for an embryo of any day."""

    name: str
    dated_by: str
    what: str
    possible_from: int
    usual_from: int


STEPS = (
    Step("hcg_positive", "hcg_date", "A pregnancy test's result", 0, 7),
    Step("sacs", "scan_date", "A gestational sac", 7, 14),
    Step("heartbeats", "scan_date", "A heartbeat", 12, 19),
    Step("ongoing", "ongoing_date", "An ongoing pregnancy at 11 weeks", 35, 49),
    Step("live_births", "delivery_date", "A live birth", 112, 133),
)
DATES = ("transfer_date", "hcg_date", "scan_date", "ongoing_date", "delivery_date")  # in their order
COUNTED = OUTCOME_STEPS[1:]  # all but the test
ALL_DATES = (*DATES, "loss_date")


def transfer_problems(cycle: Treatment, today: date | None = None) -> Iterator[Problem]:
    """All that one cycle can show by itself."""
    outcome = cycle.outcome
    if cycle.transfer.transfer_date or outcome.is_dated:
        today = today or date.today()
        yield from _dates_in_order(cycle, today)
        if on := cycle.transfer.transfer_date:
            yield from transfer_timing(cycle, on)
            yield from _steps_in_time(cycle, on, today)
    if embryos := cycle.transfer.embryos_transferred:
        yield from _more_than_embryos(outcome, embryos)
        if embryos > 1 and cycle.work_up.twins_unsafe:
            yield Problem("embryos_transferred", "Twins are medically unsafe for this patient.", UNUSUAL)
    if outcome.pregnancy_loss or outcome.loss_date:
        yield from _loss(outcome)
    if outcome.hcg_iu_l:
        yield from _hcg_level(outcome.hcg_iu_l, outcome.hcg_positive)


def transfer_timing(cycle: Treatment, on: date) -> Iterator[Problem]:
    """Of a transfer on this day."""
    start, retrieval, is_fresh = cycle.start_date, cycle.laboratory.retrieval_date, cycle.cycle_type == "fresh"
    if start and on < earliest_day(start):
        yield _impossible(f"The transfer on {said(on)} cannot come before the start of its cycle on {said(start)}.")
    elif is_fresh and retrieval:
        days, day = (on - retrieval).days, cycle.transfer.transfer_day
        if not 1 <= days <= LAST_DAY_IN_CULTURE:
            yield _impossible(
                f"A fresh transfer is 1 to {LAST_DAY_IN_CULTURE} days after the retrieval. "
                f"This one is on {said(on)}, and the retrieval on {said(retrieval)}."
            )
        elif day and day != days:
            reason = f"The transfer is {in_days(days)} after the retrieval, but is of day {day}."
            yield Problem("transfer_date", reason, UNUSUAL)
    elif is_fresh and isinstance(start, date) and (days := (on - start).days) not in USUAL_DAYS_FROM_START:
        yield Problem("transfer_date", f"A fresh transfer {in_days(days)} after the cycle's start is unusual.", UNUSUAL)


def second_transfer(on: date, other_cycle_id: str) -> Problem:
    """For two of her cycles with a transfer on one day, unless a carrier had one of them."""
    return _impossible(
        f"She has another transfer on {said(on)}, in cycle {other_cycle_id}. "
        "Embryos that went in together are one transfer."
    )


def before_a_transfer(origin: Treatment, on: date, cycle_id: str) -> Iterator[Problem]:
    """`origin` made the embryos that another cycle transferred on this day."""
    _, event, day = _retrieval_or_start(origin)
    if day and on < earliest_day(day):
        yield _impossible(
            f"The transfer on {said(on)} in cycle {cycle_id} cannot come before the {event} "
            f"of cycle {origin.cycle_id}, which made its embryos, on {said(day)}."
        )


def before_a_warming(cycle: Treatment, on: date) -> Iterator[Problem]:
    """`cycle` warmed eggs or embryos on this day, or is the one that froze them."""
    name, event, day = _retrieval_or_start(cycle)
    if day and on < earliest_day(day):
        yield _impossible(f"The warming on {said(on)} cannot come before the {event} of cycle {cycle.cycle_id}.", name)


def after_a_warming(transferred: date | None, on: date) -> Iterator[Problem]:
    if transferred and transferred < on:
        yield _impossible(f"The warming on {said(on)} cannot come after the transfer on {said(transferred)}.")


def stored_in_a_fresh_transfer(cycle_type: str, stored: Iterable[str]) -> Iterator[Problem]:
    """`stored` names those of its embryos that had been frozen. A mixed transfer is rare, but is done."""
    if cycle_type in WITH_DISH:
        for name in stored:
            yield Problem("embryos", f"Embryo {name} is frozen, and this is a fresh transfer.", UNUSUAL)


def is_a_reason(text: str) -> bool:
    """A keystroke that only gets past the form is none."""
    letters = [letter for letter in text.casefold() if letter.isalpha()]
    return len(letters) >= LEAST_LETTERS_IN_A_REASON and len(set(letters)) > LEAST_LETTERS_IN_A_REASON // 2


def due_date(transferred: date, day: int) -> date:
    """`day` is the embryo's age at the transfer."""
    return transferred + timedelta(days=DAYS_TO_TERM - DAYS_TO_OVULATION - day)


def days_pregnant(on: date, transferred: date, day: int) -> int:
    return DAYS_TO_TERM - (due_date(transferred, day) - on).days


def are_in_step(start: Start | None, other: Start | None) -> bool:
    """Whether cycles with these starts are of the same weeks, so that one can have the other's fresh embryos."""
    return isinstance(start, date) and isinstance(other, date) and abs(start - other).days <= USUAL_DAYS_FROM_START[-1]


def _retrieval_or_start(cycle: Treatment) -> tuple[str, str, Start | None]:
    """The field that dates its eggs, that in words, and its value."""
    if retrieval := cycle.laboratory.retrieval_date:
        return "retrieval_date", "retrieval", retrieval
    return "start_date", "start", cycle.start_date


def _dates_in_order(cycle: Treatment, today: date) -> Iterator[Problem]:
    days: dict[str, date] = {name: day for name in ALL_DATES if (day := cycle.value(name))}
    for name, day in days.items():
        if day > today:
            yield _impossible(f"The {_label(name)} cannot be in the future.", name)
    pairs = list(pairwise(name for name in DATES if name in days))
    if cycle.transfer.transfer_date and cycle.outcome.loss_date:
        pairs.append(("transfer_date", "loss_date"))
    for first, then in pairs:
        if days[then] < days[first]:
            reason = f"The {_label(then)}, {said(days[then])}, is before the {_label(first)}, {said(days[first])}."
            yield Problem(then, reason, UNUSUAL if (first, then) == ("hcg_date", "scan_date") else IMPOSSIBLE)


def _steps_in_time(cycle: Treatment, on: date, today: date) -> Iterator[Problem]:
    """A step without a date happened today at the latest."""
    for step in STEPS:
        if cycle.value(step.name) or (step.name == "hcg_positive" and cycle.has(step.name)):
            days = ((cycle.value(step.dated_by) or today) - on).days
            if 0 <= days < step.usual_from:
                verdict, severity = ("not possible", IMPOSSIBLE) if days < step.possible_from else ("unusual", UNUSUAL)
                reason = f"{step.what} only {in_days(days)} after the transfer on {said(on)} is {verdict}."
                yield Problem(step.name, reason, severity)
    if delivered := cycle.outcome.delivery_date:
        if (days := (delivered - on).days) > LONGEST_TO_BIRTH:
            yield _impossible(f"A delivery {days} days after the transfer is not possible.", "delivery_date")
        elif stated := cycle.outcome.weeks_at_birth:
            weeks = days_pregnant(delivered, on, cycle.transfer.transfer_day or 4) // 7
            if abs(weeks - stated) >= 2:
                yield Problem("weeks_at_birth", f"By the dates, the delivery was at {weeks} weeks.", UNUSUAL)


def _more_than_embryos(outcome: Outcome, embryos: int) -> Iterator[Problem]:
    counts = outcome.sacs or 0, outcome.heartbeats or 0, outcome.ongoing or 0, outcome.live_births or 0
    if (count := max(counts)) > embryos:
        name = COUNTED[counts.index(count)]
        what = f"{FIELDS[name].label} ({count}) is more than the embryos transferred ({embryos})"
        if count > MOST_FROM_ONE_EMBRYO * embryos:
            yield _impossible(f"{what} can give.", name)
        else:
            yield Problem(name, f"{what}, which means that an embryo has split.", UNUSUAL)


def _loss(outcome: Outcome) -> Iterator[Problem]:
    if not outcome.pregnancy_loss:
        yield Problem("pregnancy_loss", "There is a date of loss, but it is not said how the pregnancy ended.", UNUSUAL)
    elif outcome.live_births:
        reason = "A loss ends the whole pregnancy, so no live birth can follow. For one twin, give only the counts."
        yield _impossible(reason, "pregnancy_loss")
    elif ending_of(outcome) == "hcg_positive":
        yield _impossible("A pregnancy loss cannot follow a negative pregnancy test.", "pregnancy_loss")


def _hcg_level(level: Reading, result: bool | None) -> Iterator[Problem]:
    what = f"An hCG of {FIELDS['hcg_iu_l'].kind.say(level)}"
    if result is None:
        yield Problem("hcg_positive", f"{what} is given, but not whether the test was positive.", UNUSUAL)
    elif (result and not level.may_be_over(NEGATIVE_HCG_IU_L)) or (not result and level.is_over(POSITIVE_HCG_IU_L)):
        yield Problem("hcg_iu_l", f"{what} is unusual for a {'positive' if result else 'negative'} test.", UNUSUAL)


def _impossible(reason: str, column: str = "transfer_date") -> Problem:
    return Problem(column, reason, IMPOSSIBLE)


def _label(name: str) -> str:
    return FIELDS[name].label.lower()
