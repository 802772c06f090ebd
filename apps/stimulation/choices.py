"""What a decision on a stimulation stores as its choice: a trigger, or to wait for a scan."""

from datetime import date, time
from typing import Literal, TypedDict

from apps.cycles.models import Cycle
from apps.learning.models import Decision


class TriggerChoice(TypedDict):
    date: str
    time: str
    drug: str


class WaitChoice(TypedDict):
    date: str  # of the scan
    wait: Literal[True]


def to_trigger(on: date, at: time, drug: str) -> TriggerChoice:
    return TriggerChoice(date=on.isoformat(), time=f"{at:%H:%M}", drug=drug)


def to_wait(until: date) -> WaitChoice:
    return WaitChoice(date=until.isoformat(), wait=True)


def recorded_choice(cycle: Cycle) -> TriggerChoice | None:
    """The cycle's trigger, to compare with a decision's."""
    if not (cycle.trigger_date and cycle.trigger_time):
        return None
    return to_trigger(cycle.trigger_date, cycle.trigger_time, cycle.extras.get("trigger_drug", ""))


def day_chosen(decision: Decision) -> date:
    choice: TriggerChoice | WaitChoice = decision.choice
    return date.fromisoformat(choice["date"])


def waits_beyond(day: date, decision: Decision) -> bool:
    return "wait" in decision.choice and day < day_chosen(decision)
