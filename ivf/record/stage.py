"""How far a cycle has come. The banner, Today, her page and the API all ask here."""

from collections.abc import Iterable
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from ivf.record.as_of import first_day
from ivf.record.dates import Start
from ivf.record.dish import BLASTOCYST_DAY
from ivf.record.earlier import LONGEST_PREGNANCY
from ivf.record.outcomes import with_implied
from ivf.record.sections import Outcome, Regimen, Trigger
from ivf.record.stimulation import TRIGGER_TO_RETRIEVAL, first_dose_on
from ivf.record.transfers import LAST_DAY_IN_CULTURE, days_pregnant
from ivf.record.treatment import Treatment

UNDER_WAY_FOR = timedelta(weeks=8)  # from its start, a cycle that a file brings


class Stage(StrEnum):
    """In their order. A cycle may skip any."""

    PLANNED = "planned"
    STIMULATING = "stimulating"
    TRIGGERED = "triggered"
    LABORATORY = "laboratory"
    TO_TRANSFER = "to_transfer"
    AWAITING_RESULT = "awaiting_result"
    PREGNANT = "pregnant"
    ENDED = "ended"


TITLES = {
    Stage.PLANNED: "Planned",
    Stage.STIMULATING: "Stimulating",
    Stage.TRIGGERED: "Triggered",
    Stage.LABORATORY: "In the laboratory",
    Stage.TO_TRANSFER: "To transfer",
    Stage.AWAITING_RESULT: "Awaiting a result",
    Stage.PREGNANT: "Pregnant",
    Stage.ENDED: "Ended",
}


class Position(NamedTuple):
    """`day` is unknown unless the event that it counts from has a date.

    The first dose is day 1, as is a frozen cycle's start. The trigger, the retrieval or warming of eggs, and the
    transfer are each day 0. A pregnancy counts from the last period.
    """

    stage: Stage
    day: int | None = None
    is_a_cycle_day: bool = False  # of a frozen cycle, and not the age of an embryo

    def __str__(self) -> str:
        title, day = TITLES[self.stage], self.day
        if day is None:
            return title
        if self.stage is Stage.PREGNANT:
            return f"{title}, {day // 7}+{day % 7} weeks"
        if self.stage is Stage.TRIGGERED:
            return {0: "Trigger today", 1: "Triggered yesterday"}.get(day, f"Triggered {day} days ago")
        if self.stage is Stage.AWAITING_RESULT:
            return f"{title}, day {day} after transfer" if day else f"{title}, transferred today"
        if self.stage is Stage.TO_TRANSFER:
            return f"{title}, {'cycle' if self.is_a_cycle_day else 'embryo'} day {day}"
        return f"{title}, day {day}"


def position(treatment: Treatment, today: date) -> Position:
    """For a cycle as `as_of.complete` gives it. Time alone never ends one that the clinic follows."""
    course = treatment.course
    if not course.is_followed and not course.in_culture and is_history(treatment.start_date, treatment.outcome, today):
        return Position(Stage.ENDED)
    if treatment.was_transferred:
        return _after_the_transfer(treatment, today)
    if _has_stopped(treatment):
        if course.in_culture or course.out_of_storage:
            return Position(Stage.LABORATORY, day_in_culture(treatment, today))
        return Position(Stage.ENDED)
    if treatment.cycle_type == "frozen":
        return _of_a_frozen_cycle(treatment, today)
    if has_eggs(treatment) or course.donors_dish:
        graded = course.donors_dish.last_graded if course.donors_dish else max(course.in_culture, default=0)
        stage = Stage.TO_TRANSFER if graded >= BLASTOCYST_DAY else Stage.LABORATORY
        return Position(stage, day_in_culture(treatment, today))
    return _before_the_eggs(treatment, today)


def under_way(cycles: Iterable[Treatment], today: date) -> Treatment | None:
    """Of one patient's cycles that have not ended: a pregnancy, the latest that has begun, or the next to start."""
    stages = [(each, position(each, today).stage) for each in sorted(cycles, key=first_day)]
    begun = [each for each, stage in stages if stage not in (Stage.PLANNED, Stage.ENDED)]
    pregnant = [each for each in begun if each.pregnancy and each.pregnancy.may_be_under_way(today)]
    planned = [each for each, stage in stages if stage is Stage.PLANNED]
    ahead = [each for each in planned if first_day(each) >= today]
    return next(iter(pregnant[::-1] or begun[::-1] or ahead or planned[::-1]), None)


def is_history(start: Start | None, outcome: Outcome, on: date) -> bool:
    """Whether a cycle that a file brings on this day is over, even if the file does not say how it ended."""
    if not isinstance(start, date) or on - start > LONGEST_PREGNANCY:
        return True
    return on - start > UNDER_WAY_FOR and not with_implied(outcome).is_open


def day_of_the_eggs(treatment: Treatment) -> date | None:
    """When they were retrieved or warmed, or are to be."""
    if treatment.course.donors_dish:
        return treatment.course.donors_dish.eggs_on
    if treatment.cycle_type == "frozen_eggs":
        return treatment.course.warming_date
    if treatment.laboratory.retrieval_date:
        return treatment.laboratory.retrieval_date
    day = treatment.trigger.trigger_date
    return day and day + (timedelta(days=1) if treatment.trigger.is_after_midnight else TRIGGER_TO_RETRIEVAL)


def day_in_culture(treatment: Treatment, today: date) -> int | None:
    """No embryo is cultured for longer than a week, so a dish that was left open has no day."""
    day = _days_since(day_of_the_eggs(treatment), today)
    return day if day is not None and day <= LAST_DAY_IN_CULTURE else None


def _after_the_transfer(treatment: Treatment, today: date) -> Position:
    transfer = treatment.transfer
    if treatment.course.is_lost_to_follow_up or (treatment.outcome.steps and not treatment.has_open_pregnancy):
        return Position(Stage.ENDED)
    if not treatment.outcome.steps:
        return Position(Stage.AWAITING_RESULT, _days_since(transfer.transfer_date, today))
    if transfer.transfer_date and transfer.transfer_day:
        days = days_pregnant(today, transfer.transfer_date, transfer.transfer_day)
        if 0 <= days <= LONGEST_PREGNANCY.days:
            return Position(Stage.PREGNANT, days)
    return Position(Stage.PREGNANT)


def _has_stopped(treatment: Treatment) -> bool:
    if treatment.is_called_off:
        return True
    return treatment.cycle_type == "egg_freezing" and (
        treatment.eggs_frozen is not None or treatment.laboratory.oocytes == 0
    )


def _of_a_frozen_cycle(treatment: Treatment, today: date) -> Position:
    day = _days_since(treatment.start_date, today)
    if day is not None:
        return Position(Stage.TO_TRANSFER, day + 1, is_a_cycle_day=True)
    return Position(Stage.TO_TRANSFER if treatment.course.warming_date else Stage.PLANNED)


def has_eggs(treatment: Treatment) -> bool:
    """A retrieval that has only its date may still be to come."""
    counts = treatment.laboratory
    known = counts.oocytes, counts.mature_oocytes, counts.eggs_warmed, counts.fertilised, counts.blastocysts
    return treatment.course.embryos > 0 or any(count is not None for count in known)


def _before_the_eggs(treatment: Treatment, today: date) -> Position:
    trigger, booked = treatment.trigger, treatment.laboratory.retrieval_date
    since_trigger = _days_since(trigger.trigger_date, today)
    has_undated_trigger = trigger.trigger_date is None and trigger != Trigger()
    if since_trigger is not None or has_undated_trigger or (booked and booked <= today):
        return Position(Stage.TRIGGERED, since_trigger)
    if not treatment.is_stimulated:
        return Position(Stage.PLANNED)
    has_a_dose = treatment.regimen._replace(protocol=None) != Regimen()
    day = treatment.day_of(today) if first_dose_on(treatment.doses) or has_a_dose or treatment.visits else None
    return Position(Stage.PLANNED) if day is None else Position(Stage.STIMULATING, day)


def _days_since(day: date | int | None, today: date) -> int | None:
    """Unknown for a year alone, and for a day that is still to come."""
    return (today - day).days if isinstance(day, date) and day <= today else None
