"""What must hold of a transfer and its outcome, whether they come by a form, the API or a file.

Each rule gives the column at fault and the reason. What is impossible is refused, and what is unusual is questioned.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from ivf.errors import Refused
from ivf.record.catalogue import FIELDS, OUTCOME_STEPS, WITH_DISH, Row
from ivf.record.dates import earliest_day, said
from ivf.record.outcomes import ending_of

LAST_DAY_IN_CULTURE = 7
USUAL_DAYS_FROM_START = range(7, 61)  # to a fresh transfer
MOST_FROM_ONE_EMBRYO = 3
DAYS_TO_OVULATION, DAYS_TO_TERM = 14, 280  # from the last period, by which a pregnancy is dated
LONGEST_TO_BIRTH = 300  # days from the transfer
NEGATIVE_HCG_IU_L, POSITIVE_HCG_IU_L = 5, 25
LEAST_LETTERS_IN_A_REASON = 8


class Finding(NamedTuple):
    column: str
    reason: str
    is_impossible: bool = False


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


def findings(row: Row, today: date | None = None) -> Iterator[Finding]:
    """All that one cycle's row can show."""
    if not row.keys().isdisjoint(ALL_DATES):
        today = today or date.today()
        yield from _dates_in_order(row, today)
        if "transfer_date" in row:
            yield from transfer_timing(row)
            yield from _steps_in_time(row, today)
    if embryos := row.get("embryos_transferred"):
        yield from _more_than_embryos(row, embryos)
        if embryos > 1 and row.get("twins_unsafe"):
            yield Finding("embryos_transferred", "Twins are medically unsafe for this patient.")
    if "pregnancy_loss" in row or "loss_date" in row:
        yield from _loss(row)
    if "hcg_iu_l" in row:
        yield from _hcg_level(row)


def transfer_timing(row: Row) -> Iterator[Finding]:
    on, start, retrieval = row["transfer_date"], row.get("start_date"), row.get("retrieval_date")
    is_fresh = row.get("cycle_type", "fresh") == "fresh"
    if start and on < earliest_day(start):
        yield _impossible(f"The transfer on {said(on)} cannot come before the start of its cycle on {said(start)}.")
    elif is_fresh and retrieval:
        days, day = (on - retrieval).days, row.get("transfer_day")
        if not 1 <= days <= LAST_DAY_IN_CULTURE:
            yield _impossible(
                f"A fresh transfer is 1 to {LAST_DAY_IN_CULTURE} days after the retrieval. "
                f"This one is on {said(on)}, and the retrieval on {said(retrieval)}."
            )
        elif day and day != days:
            yield Finding("transfer_date", f"The transfer is {_days(days)} after the retrieval, but is of day {day}.")
    elif is_fresh and isinstance(start, date) and (days := (on - start).days) not in USUAL_DAYS_FROM_START:
        yield Finding("transfer_date", f"A fresh transfer {_days(days)} after the cycle's start is unusual.")


def between_cycles(row: Row, her_others: Iterable[Row], origins: Iterable[Row]) -> Iterator[Finding]:
    """`origins` are the other cycles that made its embryos."""
    if (on := row.get("transfer_date")) is None:
        return
    for other in her_others:
        is_one_uterus = not (row.get("gestational_carrier") or other.get("gestational_carrier"))
        if other.get("transfer_date") == on and is_one_uterus:
            yield _impossible(
                f"She has another transfer on {said(on)}, in cycle {other['cycle_id']}. "
                "Embryos that went in together are one transfer."
            )
    for origin in origins:
        name, event = ("retrieval_date", "retrieval") if "retrieval_date" in origin else ("start_date", "start")
        if name in origin and on < earliest_day(origin[name]):
            yield _impossible(
                f"The transfer on {said(on)} in cycle {row['cycle_id']} cannot come before the {event} "
                f"of cycle {origin['cycle_id']}, which made its embryos, on {said(origin[name])}."
            )


def before_a_warming(row: Row, on: date) -> Iterator[Finding]:
    """`row` is the cycle that warmed eggs or embryos on this day, or the one that froze them."""
    name, event = ("retrieval_date", "retrieval") if "retrieval_date" in row else ("start_date", "start")
    if name in row and on < earliest_day(row[name]):
        yield _impossible(f"The warming on {said(on)} cannot come before the {event} of cycle {row['cycle_id']}.", name)


def after_a_warming(transferred: date | None, on: date) -> Iterator[Finding]:
    if transferred and transferred < on:
        yield _impossible(f"The warming on {said(on)} cannot come after the transfer on {said(transferred)}.")


def stored_in_a_fresh_transfer(cycle_type: str, stored: Iterable[str]) -> Iterator[Finding]:
    """`stored` names those of its embryos that had been frozen. A mixed transfer is rare, but is done."""
    if cycle_type in WITH_DISH:
        for name in stored:
            yield Finding("embryos", f"Embryo {name} is frozen, and this is a fresh transfer.")


def refuse_the_impossible(found: Iterable[Finding], fields: Mapping[str, str] = {}) -> None:
    """`fields` gives a form's name for a column, where that differs."""
    for finding in found:
        if finding.is_impossible:
            raise Refused(finding.reason, fields.get(finding.column, finding.column))


def is_a_reason(text: str) -> bool:
    """A keystroke that only gets past the form is none."""
    letters = [letter for letter in text.casefold() if letter.isalpha()]
    return len(letters) >= LEAST_LETTERS_IN_A_REASON and len(set(letters)) > LEAST_LETTERS_IN_A_REASON // 2


def due_date(transferred: date, day: int) -> date:
    """`day` is the embryo's age at the transfer."""
    return transferred + timedelta(days=DAYS_TO_TERM - DAYS_TO_OVULATION - day)


def days_pregnant(on: date, transferred: date, day: int) -> int:
    return DAYS_TO_TERM - (due_date(transferred, day) - on).days


def _dates_in_order(row: Row, today: date) -> Iterator[Finding]:
    for name in ALL_DATES:
        if name in row and row[name] > today:
            yield _impossible(f"The {_label(name)} cannot be in the future.", name)
    known = [name for name in DATES if name in row]
    pairs = list(pairwise(known))
    if "loss_date" in row and "transfer_date" in row:
        pairs.append(("transfer_date", "loss_date"))
    for first, then in pairs:
        if row[then] < row[first]:
            reason = f"The {_label(then)}, {said(row[then])}, is before the {_label(first)}, {said(row[first])}."
            yield Finding(then, reason, is_impossible=(first, then) != ("hcg_date", "scan_date"))


def _steps_in_time(row: Row, today: date) -> Iterator[Finding]:
    """A step without a date happened today at the latest."""
    on = row["transfer_date"]
    for step in STEPS:
        if row.get(step.name) or (step.name == "hcg_positive" and step.name in row):
            days = (row.get(step.dated_by, today) - on).days
            if 0 <= days < step.usual_from:
                is_impossible = days < step.possible_from
                verdict = "is not possible" if is_impossible else "is unusual"
                reason = f"{step.what} only {_days(days)} after the transfer on {said(on)} {verdict}."
                yield Finding(step.name, reason, is_impossible)
    if "delivery_date" in row:
        if (days := (row["delivery_date"] - on).days) > LONGEST_TO_BIRTH:
            yield _impossible(f"A delivery {days} days after the transfer is not possible.", "delivery_date")
        elif "weeks_at_birth" in row:
            weeks = days_pregnant(row["delivery_date"], on, row.get("transfer_day", 4)) // 7
            if abs(weeks - row["weeks_at_birth"]) >= 2:
                yield Finding("weeks_at_birth", f"By the dates, the delivery was at {weeks} weeks.")


def _more_than_embryos(row: Row, embryos: int) -> Iterator[Finding]:
    counts = [row.get(name, 0) for name in COUNTED]
    if (count := max(counts)) > embryos:
        name = COUNTED[counts.index(count)]
        what = f"{FIELDS[name].label} ({count}) is more than the embryos transferred ({embryos})"
        if count > MOST_FROM_ONE_EMBRYO * embryos:
            yield _impossible(f"{what} can give.", name)
        else:
            yield Finding(name, f"{what}, which means that an embryo has split.")


def _loss(row: Row) -> Iterator[Finding]:
    if "pregnancy_loss" not in row:
        yield Finding("pregnancy_loss", "There is a date of loss, but it is not said how the pregnancy ended.")
    elif row.get("live_births"):
        reason = "A loss ends the whole pregnancy, so no live birth can follow. For one twin, give only the counts."
        yield _impossible(reason, "pregnancy_loss")
    elif ending_of(row) == "hcg_positive":
        yield _impossible("A pregnancy loss cannot follow a negative pregnancy test.", "pregnancy_loss")


def _hcg_level(row: Row) -> Iterator[Finding]:
    level, result = row["hcg_iu_l"], row.get("hcg_positive")
    what = f"An hCG of {FIELDS['hcg_iu_l'].kind.say(level)}"
    if result is None:
        yield Finding("hcg_positive", f"{what} is given, but not whether the test was positive.")
    elif (result and not level.may_be_over(NEGATIVE_HCG_IU_L)) or (not result and level.is_over(POSITIVE_HCG_IU_L)):
        yield Finding("hcg_iu_l", f"{what} is unusual for a {'positive' if result else 'negative'} test.")


def _impossible(reason: str, column: str = "transfer_date") -> Finding:
    return Finding(column, reason, is_impossible=True)


def _label(name: str) -> str:
    return FIELDS[name].label.lower()


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count} days"


def are_in_step(start: date | int | None, other: date | int | None) -> bool:
    """Whether cycles with these starts are of the same weeks, so that one can have the other's fresh embryos."""
    return isinstance(start, date) and isinstance(other, date) and abs(start - other).days <= USUAL_DAYS_FROM_START[-1]
