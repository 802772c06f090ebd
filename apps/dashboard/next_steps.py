"""What each open cycle is waiting for, by its stage. Nothing here reads a table."""

from collections.abc import Iterator
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from apps.dashboard import tasks
from apps.dashboard.open_cycles import Entry, OpenCycle
from apps.dashboard.tasks import Heading, Task
from ivf.dose.models import YieldModels
from ivf.record.alert_kinds import Code
from ivf.record.alerts import Thresholds
from ivf.record.catalogue import TRIGGER_DRUGS
from ivf.record.dates import said
from ivf.record.dish import BLASTOCYST_DAY
from ivf.record.stage import Stage, day_in_culture, day_of_the_eggs
from ivf.record.stimulation import Visit
from ivf.record.transfers import LAST_DAY_IN_CULTURE
from ivf.record.treatment import Treatment
from ivf.stimulation.growth import count_from_11, last_scan
from ivf.stimulation.outlook import TOO_OLD
from ivf.stimulation.readiness import may_be_a_cyst, readiness
from ivf.stimulation.response import Departure, unexpected_response
from ivf.stimulation.timetable import timetable
from ivf.transfer.safety import Hold, review

FIRST_SCAN_DAY = 6  # of stimulation, where none has been booked
CLEAVAGE_DAY = 3
CHECKED_ON = (1, CLEAVAGE_DAY, 5, 6, 7)
FROZEN_TRANSFER_FROM_DAY = 14  # of its cycle

# Which alerts bear on what is being decided now. Her banner has them all.
AT_ANY_STAGE = {Code.OHSS, Code.OHSS_RISK, Code.PREGNANT}
IN_STIMULATION = {Code.EARLIER_OHSS}
BEFORE_A_TRANSFER = {Code.TWINS_UNSAFE, Code.HIGH_PROGESTERONE, Code.THIN_ENDOMETRIUM, Code.HYDROSALPINX, Code.CAVITY}
DEPARTURES = {
    Departure.UNDER: "Response far under what was expected",
    Departure.OVER: "Response far over what was expected",
    Departure.POOR: "Poor response",
}


class Morning(NamedTuple):
    today: date
    thresholds: Thresholds
    zone: tzinfo
    yields: YieldModels | None = None


def next_steps(entry: Entry, cycle: OpenCycle, morning: Morning) -> list[Task]:
    """One with nothing due says what it is waiting for."""
    steps = [*_of_a_current_cycle(cycle, morning), *_pgt(entry)]
    if any(step.heading not in (Heading.WAITING, Heading.ALERTS) for step in steps):
        return [step for step in steps if step.heading is not Heading.WAITING]
    return steps


def retrieval_day(treatment: Treatment, morning: Morning) -> date | None:
    planned = timetable(treatment, morning.thresholds, morning.zone)
    return planned.retrieval_on if planned else treatment.laboratory.retrieval_date


def of_a_distant_cycle(entry: Entry, today: date) -> list[Task]:
    """One that is far from its start, before or after, and has had no event lately."""
    start, steps = entry.start_date, _pgt(entry)
    newest_first = -(start or date.min).toordinal()
    if entry.has_embryos_out:
        steps.append(
            Task(Heading.TO_CLOSE, "Embryos were left neither frozen nor discarded", tasks.GRADE, rank=newest_first)
        )
    elif not entry.is_unfinished:
        return steps
    elif start is None:
        steps.append(Task(Heading.WAITING, "An enquiry, with no start date", tasks.CHANGE_START, date.max))
    elif start > today:
        steps.append(Task(Heading.WAITING, f"Starts on {said(start)}", due=start))
    else:
        note = f"Open since {said(start)}: record its transfer or its end"
        steps.append(Task(Heading.TO_CLOSE, note, tasks.END, rank=newest_first))
    return steps


def _pgt(entry: Entry) -> list[Task]:
    return [Task(Heading.RESULTS, "PGT results", tasks.GRADE)] if entry.awaits_pgt else []


def _of_a_current_cycle(cycle: OpenCycle, morning: Morning) -> Iterator[Task]:
    treatment, stage, today = cycle.treatment, cycle.position.stage, morning.today
    yield from _alerts(cycle, morning)
    prepares_her_lining = treatment.course.donors_dish or (stage is Stage.TO_TRANSFER and not treatment.is_stimulated)
    if stage in (Stage.PLANNED, Stage.STIMULATING) or prepares_her_lining:
        yield from _visits(cycle, today)
    if stage in (Stage.STIMULATING, Stage.TRIGGERED) and _awaits_bloods(treatment.visits):
        yield Task(Heading.RESULTS, f"Blood results of {_day(treatment.visits[-1].date, today)}", tasks.COMPLETE_VISIT)

    if stage is Stage.PLANNED:
        yield from _before_the_start(treatment, today)
    elif stage is Stage.STIMULATING:
        yield from _trigger_decision(cycle, morning)
    elif stage is Stage.TRIGGERED:
        yield from _retrieval(treatment, morning)
    elif treatment.was_transferred or treatment.transfer.embryos_transferred == 0 or treatment.trigger.cancelled:
        yield from _what_is_left(treatment, today)
    elif treatment.cycle_type == "egg_freezing":
        if stage is Stage.LABORATORY:
            yield Task(Heading.DISHES, "Say how many eggs were frozen", tasks.RECORD_RETRIEVAL)
    elif treatment.cycle_type == "frozen" or treatment.course.donors_dish:
        yield from _transfer(cycle, today)
    else:
        yield from _dish(cycle, today)


def _alerts(cycle: OpenCycle, morning: Morning) -> Iterator[Task]:
    treatment, stage = cycle.treatment, cycle.position.stage
    codes = AT_ANY_STAGE | IN_STIMULATION if stage is Stage.STIMULATING else set(AT_ANY_STAGE)
    if stage in (Stage.TRIGGERED, Stage.LABORATORY, Stage.TO_TRANSFER) and treatment.may_still_transfer:
        codes |= BEFORE_A_TRANSFER
    if stage is Stage.PREGNANT:
        codes.remove(Code.PREGNANT)
    if stage is Stage.ENDED:
        codes = set()
    found = [alert for alert in treatment.alerts if alert.code in codes]
    notes = [str(alert) for alert in found]
    if stage is Stage.STIMULATING:
        notes += _from_her_last_scan(treatment, morning)
    if stage is Stage.STIMULATING and (
        response := unexpected_response(treatment, morning.thresholds, morning.today, morning.yields)
    ):
        expected = (
            f", for {response.expected.low} to {response.expected.high} eggs expected" if response.expected else ""
        )
        notes.append(f"{DEPARTURES[response.departure]} (likely follicles: {response.follicles}{expected})")
    if notes:
        rank = list(Code).index(found[0].code) if found else len(Code)
        yield Task(Heading.ALERTS, ". ".join(notes), rank=rank, is_danger=any(alert.is_danger for alert in found))


def _from_her_last_scan(treatment: Treatment, morning: Morning) -> Iterator[str]:
    """What her chart warns of, and no alert does."""
    scan = last_scan(treatment.visits)
    if not scan or morning.today - scan.date > TOO_OLD:
        return
    if may_be_a_cyst(scan, treatment):
        yield f"Possible cyst of {scan.leading_mm:g} mm {_on(scan.date, morning.today)}"
    follicles = count_from_11(scan.grown(morning.today))
    is_said = any(alert.code in (Code.OHSS, Code.OHSS_RISK) for alert in treatment.alerts)
    if follicles >= morning.thresholds.ohss_follicles and not is_said:
        yield f"Risk of OHSS (likely about {follicles} follicles of 11 mm or more by now)"


def _before_the_start(treatment: Treatment, today: date) -> Iterator[Task]:
    start = treatment.start_date
    has_a_dose = treatment.doses or treatment.regimen.starting_dose_iu or treatment.regimen.starting_dose_ug
    if not isinstance(start, date):
        yield Task(Heading.WAITING, "It has no start date", tasks.CHANGE_START)
    elif treatment.is_stimulated and not has_a_dose and start >= today:
        yield Task(Heading.DECISIONS, f"Starts {_on(start, today)}, with no dose", tasks.CHOOSE_DOSE, rank=30)
    elif treatment.is_stimulated and not has_a_dose:
        yield Task(Heading.WAITING, f"Was to start {_on(start, today)}, and has no dose", tasks.CHOOSE_DOSE, start)
    elif start > today or treatment.is_stimulated:
        begins = max([start, *(dose.date for dose in treatment.doses[:1])])
        yield Task(Heading.WAITING, f"Starts {_on(begins, today)}", due=begins)
    elif treatment.cycle_type == "frozen_eggs":
        yield Task(Heading.WAITING, "Her eggs are still to be warmed", tasks.WARM)
    else:
        yield Task(Heading.WAITING, "Waiting for the donor's eggs", tasks.RECORD_RETRIEVAL)


def _visits(cycle: OpenCycle, today: date) -> Iterator[Task]:
    treatment, day = cycle.treatment, cycle.position.day
    last = treatment.visits[-1] if treatment.visits else None
    if treatment.trigger.trigger_date or treatment.course.warming_date:
        return
    if last and last.next_visit and last.next_visit > today:
        yield Task(Heading.WAITING, f"Next visit {_on(last.next_visit, today)}", due=last.next_visit)
    elif last and last.next_visit:
        yield Task(
            Heading.VISITS,
            f"Booked for {_day(last.next_visit, today)}",
            tasks.RECORD_VISIT,
            last.next_visit,
            -(day or 0),
        )
    elif cycle.position.stage is not Stage.STIMULATING or day is None:
        return
    elif last and last.date < today:
        yield Task(
            Heading.VISITS, f"Last seen {_on(last.date, today)}, and none is booked", tasks.RECORD_VISIT, today, -day
        )
    elif last:
        yield Task(Heading.WAITING, "Seen today, and no next visit is booked", tasks.COMPLETE_VISIT, today)
    elif day >= FIRST_SCAN_DAY:
        yield Task(Heading.VISITS, "No scan yet", tasks.RECORD_VISIT, today, -day)
    else:
        due = today + timedelta(days=FIRST_SCAN_DAY - day)
        yield Task(Heading.WAITING, f"First scan by about {_day(due, today)}", tasks.RECORD_VISIT, due)


def _awaits_bloods(visits: tuple[Visit, ...]) -> bool:
    """They are expected of a woman who had them at her visit before, unless this one says that none was taken."""
    if len(visits) < 2:
        return False
    before, last = visits[-2:]
    return before.has_blood_results and not (last.has_blood_results or last.no_blood)


def _trigger_decision(cycle: OpenCycle, morning: Morning) -> Iterator[Task]:
    treatment, today = cycle.treatment, morning.today
    if planned := treatment.trigger.trigger_date:
        is_tonight = planned == today + timedelta(days=1) and treatment.trigger.is_after_midnight
        yield (
            _trigger_tonight(treatment, morning)
            if is_tonight
            else Task(Heading.WAITING, f"Trigger {_on(planned, today)}", due=planned)
        )
    elif cycle.waits_until:
        return  # her next visit says so
    elif (ready := readiness(treatment, morning.thresholds, today)) and ready.is_ready and ready.likely_on:
        follicles = f"{ready.large} follicle{pluralize(ready.large)}"
        large = f"{follicles} of {morning.thresholds.ready_mm:g} mm or more {_on(ready.likely_on, today)}"
        yield Task(Heading.DECISIONS, f"Trigger or wait: {large}", tasks.DECIDE_TRIGGER)


def _trigger_tonight(treatment: Treatment, morning: Morning) -> Task:
    trigger, planned = treatment.trigger, timetable(treatment, morning.thresholds, morning.zone)
    drug = TRIGGER_DRUGS.get(trigger.trigger_drug or "", "No drug recorded")
    note = f"{drug} at {trigger.trigger_time:%H:%M}" if trigger.trigger_time else f"{drug}, with no time"
    if planned:
        at = f" at {planned.retrieval_at:%H:%M}" if planned.retrieval_at else ""
        note += f"; retrieval {_on(planned.retrieval_on, morning.today)}{at}"
    action = None if trigger.trigger_time and trigger.trigger_drug else tasks.CORRECT_TRIGGER
    return Task(
        Heading.TRIGGERS, note, action, rank=planned.retrieval_at.timestamp() if planned and planned.retrieval_at else 0
    )


def _retrieval(treatment: Treatment, morning: Morning) -> Iterator[Task]:
    today, on = morning.today, retrieval_day(treatment, morning)
    planned = timetable(treatment, morning.thresholds, morning.zone)
    time = planned.retrieval_at if planned else None
    if on is None:
        yield Task(Heading.RETRIEVALS, "Triggered, with no date", tasks.RECORD_RETRIEVAL)
        return
    when = _on(on, today) + (f" at {time:%H:%M}" if time else "")
    if on <= today:
        follicles = treatment.trigger.trigger_follicles
        note = when[0].upper() + when[1:] + ("" if follicles is None else f"; follicles of 11 mm or more: {follicles}")
        yield Task(Heading.RETRIEVALS, note, tasks.RECORD_RETRIEVAL, on, time.timestamp() if time else 0)
    elif treatment.trigger.trigger_date == today and not treatment.trigger.is_after_midnight:
        yield _trigger_tonight(treatment, morning)
    else:
        yield Task(Heading.WAITING, f"Retrieval {when}", due=on)


def _dish(cycle: OpenCycle, today: date) -> Iterator[Task]:
    treatment = cycle.treatment
    counts, course = treatment.laboratory, treatment.course
    if course.in_culture:
        yield from _check(treatment, today)
        yield from _transfer(cycle, today)
    elif course.embryos or counts.embryos_frozen or 0 in (counts.oocytes, counts.eggs_survived, counts.fertilised):
        left = f"{counts.embryos_frozen} frozen, and none is" if counts.embryos_frozen else "No embryo is"
        yield Task(Heading.TO_CLOSE, f"{left} in culture: say how the cycle ended", tasks.END, today)
    else:
        yield from _check(treatment, today)


def _check(treatment: Treatment, today: date) -> Iterator[Task]:
    """A dish is due on each day of `CHECKED_ON`, until every embryo in it has that day's grade or a later one."""
    growing, day, eggs = treatment.course.in_culture, day_in_culture(treatment, today), day_of_the_eggs(treatment)
    graded = min(growing, default=0 if treatment.laboratory.fertilised is None else 1)
    held = f"{len(growing)} in culture" if growing else _counted(treatment)
    if day is None or eggs is None:
        if not growing or graded < max(*growing, BLASTOCYST_DAY):
            seen = f"some last graded on day {graded}" if growing and graded else "none graded"
            yield Task(Heading.DISHES, f"{held}, {seen}", tasks.GRADE)
    elif missed := [check for check in CHECKED_ON if graded < check <= day]:
        what = "check fertilisation" if missed[-1] == 1 else "grade them"
        yield Task(Heading.DISHES, f"Day {day}: {held}; {what}", tasks.GRADE, eggs + timedelta(days=missed[-1]), day)
    elif day < LAST_DAY_IN_CULTURE:
        check = next(check for check in CHECKED_ON if check > day)
        due = eggs + timedelta(days=check)
        yield Task(Heading.WAITING, f"{held}; day {check} is {_day(due, today)}", due=due)


def _counted(treatment: Treatment) -> str:
    counts = treatment.laboratory
    if counts.fertilised is not None:
        return f"{counts.fertilised} fertilised"
    eggs = next((n for n in (counts.eggs_survived, counts.eggs_warmed, counts.oocytes) if n is not None), None)
    return "Eggs" if eggs is None else f"{eggs} egg{'' if eggs == 1 else 's'}"


def _transfer(cycle: OpenCycle, today: date) -> Iterator[Task]:
    treatment, choice, decided = cycle.treatment, cycle.choice, cycle.decided
    is_frozen, day = treatment.cycle_type == "frozen", cycle.position.day
    if decided and decided.is_stale:
        yield Task(Heading.DECISIONS, "Decided, but changed since: check the plan", tasks.PLAN, rank=5)
    elif decided and not decided.is_to_transfer:
        yield Task(Heading.TO_CLOSE, f"Decided: {decided.summary.rstrip('.').lower()}", tasks.END, today)
    elif decided and is_frozen and not treatment.course.out_of_storage:
        is_near = treatment.has("endometrium_mm") or (day or 0) >= FROZEN_TRANSFER_FROM_DAY
        yield Task(Heading.TRANSFERS if is_near else Heading.WAITING, f"{decided.summary}: to warm", tasks.WARM, rank=1)
    elif decided:
        yield Task(Heading.TRANSFERS, decided.summary, tasks.RECORD_TRANSFER)
    elif (
        not is_frozen
        and choice.day < BLASTOCYST_DAY
        and not (choice.day == CLEAVAGE_DAY and day in (None, CLEAVAGE_DAY))
    ):
        yield Task(Heading.WAITING, f"In culture, last graded on day {choice.day}" if choice.day else "In culture")
    elif choice.eligible:
        embryos = f"{choice.eligible} embryo{'' if choice.eligible == 1 else 's'}"
        if hold := review(treatment, treatment.alerts).hold:
            note = "Freezing all is advised" if hold is Hold.FREEZE_ALL else "A transfer now is not advised"
        elif is_frozen:
            note = f"Frozen transfer: {embryos} to choose from"
        else:
            or_later = ", or culture on" if choice.day < BLASTOCYST_DAY else ""
            note = f"Day-{choice.day} transfer: {embryos} to choose from{or_later}"
        yield Task(Heading.DECISIONS, note, tasks.PLAN, rank=20 if is_frozen else 10)
    elif choice.awaiting_pgt:
        yield Task(Heading.WAITING, "Her embryos are waiting for their PGT results")
    elif choice.unfit or treatment.course.warming_date:
        yield Task(Heading.TO_CLOSE, "No embryo that she has can be transferred", tasks.END, today)
    else:
        yield Task(Heading.DISHES, "No stored embryo is on record for her frozen cycle", tasks.GRADE)


def _what_is_left(treatment: Treatment, today: date) -> Iterator[Task]:
    """After the transfer, or once there is to be none."""
    if treatment.course.out_of_storage:
        yield Task(Heading.DISHES, "A warmed embryo was not transferred: refreeze or discard it", tasks.WARM)
    if growing := treatment.course.in_culture:
        day = day_in_culture(treatment, today)
        if day is None or min(growing) >= max(day, BLASTOCYST_DAY):
            yield Task(Heading.DISHES, f"{len(growing)} still in culture: freeze or discard", tasks.GRADE, rank=8)
        else:
            yield from _check(treatment, today)


def _day(day: date, today: date) -> str:
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    return near.get((day - today).days) or f"{day:%a} {day.day} {day:%b}"


def _on(day: date, today: date) -> str:
    return _day(day, today) if abs((day - today).days) <= 1 else f"on {_day(day, today)}"
