"""What was known about each cycle at a moment. Training, pages and batch files all use this."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cache
from typing import Any

from ivf.record.catalogue import Catalogue, Moment
from ivf.record.dates import earliest_day
from ivf.record.lining import final_lining
from ivf.record.looking_back import look_back
from ivf.record.outcomes import with_implied
from ivf.record.outdated import without_outdated
from ivf.record.rows import Row
from ivf.record.sections import Laboratory, Outcome, Transfer, Trigger, WorkUp
from ivf.record.treatment import BLANK, Treatment, from_row
from ivf.record.values import Reading

# From a cycle's start. Failures are known sooner than successes, so a cycle counts only once it is due.
RETRIEVAL_DUE = timedelta(weeks=6)
SCAN_DUE = timedelta(weeks=13)
BIRTH_DUE = timedelta(weeks=52)
START_TO_TRANSFER = timedelta(days=19)  # where only the start is known
# Embryos may come from frozen eggs, and those from a retrieval, whose own eggs must be traced first.
STEPS_FROM_RETRIEVAL = {"frozen_eggs": 1, "frozen": 2}
KNOWN_AT = {
    "regimen": Moment.START,
    **dict.fromkeys(["trigger", "doses", "visits"], Moment.TRIGGER),
    "laboratory": Moment.LABORATORY,
    "transfer": Moment.TRANSFER,
    **dict.fromkeys(["outcome", "course"], Moment.OUTCOME),
}


def complete(rows: Iterable[Row]) -> list[Treatment]:
    """Each row as a record, in the context of the others."""
    return in_context(map(from_row, rows))


def as_of(moment: Moment, treatment: Treatment, catalogue: Catalogue) -> Treatment:
    """Without what is learnt after the moment of a question, or is outdated. Her alerts stay, so none is hidden."""
    known = treatment._replace(**_blanks_after(moment))
    if known.own:
        later = catalogue.later_than[moment]
        known = known._replace(own={key: value for key, value in known.own.items() if key not in later})
    return without_outdated(known)


@cache
def _blanks_after(moment: Moment) -> dict[str, Any]:
    return {part: getattr(BLANK, part) for part, known in KNOWN_AT.items() if known > moment}


def as_of_day(day: date, treatment: Treatment) -> Treatment:
    """Without the visits and doses after a day, nor anything that followed them."""
    cut = treatment._replace(
        visits=tuple(visit for visit in treatment.visits if visit.date <= day),
        doses=tuple(dose for dose in treatment.doses if dose.date <= day),
    )
    has_later_visits = len(cut.visits) < len(treatment.visits)
    trigger, retrieval = treatment.trigger.trigger_date, treatment.laboratory.retrieval_date
    if (trigger > day) if trigger else has_later_visits:
        cut = cut._replace(trigger=Trigger())
    if has_later_visits or any(event and event > day for event in (trigger, retrieval)):
        cut = cut._replace(laboratory=Laboratory(), transfer=Transfer(), outcome=Outcome())
    return cut


def recent_or_next(rows: Iterable[Row], today: date) -> Treatment:
    """For one patient's alerts, which outlast a cycle: her latest of the last three months, even if it has ended.

    Without one, it is the next that is planned, or else one that would start today.
    """
    recorded = sorted(map(from_row, rows), key=first_day)
    cycles = in_context(recorded)
    if recent := [each for each in cycles if not each.is_due(SCAN_DUE, today)]:
        # One that has begun comes before one that is planned after it.
        begun = [each for each in recent if first_day(each) <= today]
        return begun[-1] if begun else recent[0]
    last = cycles[-1].work_up
    lasting = WorkUp(
        egg_source=last.egg_source, gestational_carrier=last.gestational_carrier, twins_unsafe=last.twins_unsafe
    )
    return in_context([*recorded, Treatment(cycles[-1].patient_id, start_date=today, work_up=lasting)])[-1]


def first_day(treatment: Treatment) -> date:
    """For sorting. An undated cycle comes first."""
    return earliest_day(treatment.start_date or date.min)


def in_context(recorded: Iterable[Treatment]) -> list[Treatment]:
    """Each with what its outcome implies, whose eggs it used, and what her other cycles add."""
    treatments = list(recorded)
    by_cycle = {each.cycle_id: at for at, each in enumerate(treatments) if each.cycle_id}
    steps = [STEPS_FROM_RETRIEVAL.get(each.cycle_type, 0) for each in treatments]
    for at in sorted(range(len(treatments)), key=steps.__getitem__):
        treatment = source = treatments[at]
        if steps[at] and treatment.source_cycle_id in by_cycle:
            source = treatments[by_cycle[treatment.source_cycle_id]]
        traced, outcome = _with_eggs_traced(treatment, source), with_implied(treatment.outcome)
        treatments[at] = treatment._replace(work_up=traced, outcome=outcome)

    by_patient = defaultdict(list)
    for at, each in enumerate(treatments):
        if each.patient_id:
            by_patient[each.patient_id].append(at)
    for hers in by_patient.values():
        if len(hers) > 1:
            for at, each in zip(hers, look_back([treatments[at] for at in hers]), strict=True):
                treatments[at] = each
    return [_with_the_lining(_with_bmi(each)) for each in treatments]


def _with_the_lining(treatment: Treatment) -> Treatment:
    """One that was given stands. Otherwise the figures rest on the same visit as the alert."""
    if treatment.visits and treatment.transfer.endometrium_mm is None and (final := final_lining(treatment)):
        return treatment._replace(transfer=treatment.transfer._replace(endometrium_mm=final.reading))
    return treatment


def _with_bmi(treatment: Treatment) -> Treatment:
    """A BMI that was given stands, unless she has been weighed since."""
    work_up, taken = treatment.work_up, treatment.taken
    if work_up.height_cm is None or work_up.weight_kg is None:
        return treatment
    weighed, given = (earliest_day(taken.get(name, date.max)) for name in ("weight_kg", "bmi"))
    if work_up.bmi is not None and given >= weighed:
        return treatment
    bmi = Reading(round(float(work_up.weight_kg) / (float(work_up.height_cm) / 100) ** 2, 1))
    days = {name: day for name, day in taken.items() if name != "bmi"}
    if "weight_kg" in taken:
        days["bmi"] = taken["weight_kg"]
    undated = [name for name in treatment.undated if name != "bmi"]
    if "weight_kg" in undated:
        undated.append("bmi")
    return treatment._replace(work_up=work_up._replace(bmi=bmi), taken=days, undated=tuple(undated))


def _with_eggs_traced(treatment: Treatment, source: Treatment) -> WorkUp:
    """`source` is the cycle that gave its eggs or embryos. Where no other is known, that is the cycle itself."""
    egg_source = treatment.work_up.egg_source or source.work_up.egg_source or "own"
    egg_age, doubted = treatment.work_up.egg_age, source.work_up.doubted_egg_age
    if source.has_contradictory_egg_age:
        egg_age, doubted = source.work_up.age, source.work_up.egg_age
    elif doubted:
        egg_age = source.work_up.egg_age
    else:
        egg_age = egg_age or source.age_of_eggs
    # Her own retrieval says nothing about the age of a donor.
    if source.patient_id == treatment.patient_id and egg_source == "donor" and not source.has_donor_eggs:
        egg_age, doubted = treatment.work_up.egg_age, None
    return treatment.work_up._replace(egg_source=egg_source, egg_age=egg_age, doubted_egg_age=doubted)
