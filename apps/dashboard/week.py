"""The retrievals and transfers that the laboratory can expect in the week ahead."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from apps.dashboard.next_steps import Morning, retrieval_day
from apps.dashboard.open_cycles import AHEAD, Entry, OpenCycle
from ivf.record.alert_kinds import Code
from ivf.record.as_of import START_TO_TRANSFER
from ivf.record.dish import BLASTOCYST_DAY
from ivf.record.stage import Stage, day_of_the_eggs
from ivf.record.stimulation import TRIGGER_TO_RETRIEVAL
from ivf.stimulation.readiness import readiness

USUAL_TRIGGER_DAY = 11  # of stimulation, where no scan tells yet
AGAINST_A_TRANSFER = {Code.OHSS, Code.OHSS_RISK, Code.PREGNANT}


class Expected(NamedTuple):
    on: date
    is_set: bool = False  # by a trigger or a decision. Any other is only likely


class Prospect(NamedTuple):
    retrieval: Expected | None = None
    transfer: Expected | None = None


class Day(NamedTuple):
    date: date
    retrievals: list[tuple[Entry, bool]]  # each with whether it is set
    transfers: list[tuple[Entry, bool]]


def prospect(cycle: OpenCycle, morning: Morning) -> Prospect:
    retrieval = _retrieval(cycle, morning)
    return Prospect(retrieval, _transfer(cycle, retrieval, morning.today))


def week_ahead(prospects: Iterable[tuple[Entry, Prospect]], today: date) -> list[Day]:
    days = {day: Day(day, [], []) for day in (today + timedelta(days=ahead) for ahead in range(AHEAD.days + 1))}
    for entry, (retrieval, transfer) in prospects:
        if retrieval and retrieval.on in days:
            days[retrieval.on].retrievals.append((entry, retrieval.is_set))
        if transfer and transfer.on in days:
            days[transfer.on].transfers.append((entry, transfer.is_set))
    return list(days.values())


def _retrieval(cycle: OpenCycle, morning: Morning) -> Expected | None:
    stage, day, today = cycle.position.stage, cycle.position.day, morning.today
    if stage in (Stage.PLANNED, Stage.STIMULATING, Stage.TRIGGERED) and (on := retrieval_day(cycle.treatment, morning)):
        return Expected(on, is_set=True)
    if stage is not Stage.STIMULATING or day is None:
        return None
    ready = readiness(cycle.treatment, morning.thresholds, today)
    if ready and ready.likely_on and cycle.waits_until:
        trigger: date | None = max(ready.likely_on, cycle.waits_until)
    elif ready and ready.likely_on:
        # One who was ready days ago and has not been triggered has more likely dropped out.
        trigger = max(ready.likely_on, today) if today - ready.likely_on <= TRIGGER_TO_RETRIEVAL else None
    else:
        trigger = today + timedelta(days=USUAL_TRIGGER_DAY - day) if day < USUAL_TRIGGER_DAY else None
    return Expected(trigger + TRIGGER_TO_RETRIEVAL) if trigger else None


def _transfer(cycle: OpenCycle, retrieval: Expected | None, today: date) -> Expected | None:
    treatment, decided = cycle.treatment, cycle.decided
    if not treatment.may_still_transfer or (decided and not decided.is_to_transfer):
        return None
    is_frozen = treatment.cycle_type == "frozen"
    if decided and not decided.is_stale and (treatment.course.out_of_storage or not is_frozen):
        return Expected(today, is_set=True)
    if any(alert.code in AGAINST_A_TRANSFER for alert in treatment.alerts):
        return None
    if is_frozen:
        if not cycle.choice.eligible or not isinstance(treatment.start_date, date):
            return None
        return Expected(today if treatment.course.out_of_storage else treatment.start_date + START_TO_TRANSFER)
    counts = treatment.laboratory
    if 0 in (counts.oocytes, counts.fertilised) or (treatment.course.embryos and not treatment.course.in_culture):
        return None
    eggs = retrieval.on if retrieval else day_of_the_eggs(treatment)
    return Expected(eggs + timedelta(days=BLASTOCYST_DAY)) if eggs else None
