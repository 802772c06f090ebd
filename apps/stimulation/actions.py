"""A visit with the dose from its day, and the decision to trigger or to wait."""

from collections.abc import Sequence
from datetime import date, time

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle, Dose, Visit
from apps.cycles.visits import save_dose, save_visit
from apps.learning.decisions import record_decision
from apps.learning.models import Advice, Decision
from apps.stimulation.advice import AT_A_VISIT, is_open
from apps.stimulation.choices import to_trigger, to_wait
from apps.stimulation.results import VisitAdvice
from ivf.errors import Refused
from ivf.record import stimulation
from ivf.record.catalogue import TRIGGER_DRUGS
from ivf.record.dates import said
from ivf.stimulation.decision import departure
from ivf.stimulation.outlook import Caution
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def record_visit(
    visit: Visit,
    event: stimulation.Visit,
    *,
    doses: Sequence[stimulation.Dose] | None = None,
    first_doses: Sequence[stimulation.Dose] = (),
    version: int = 1,
    by: User | None,
) -> Visit:
    """`doses` replace those from the visit's day, and `None` leaves them. They move with a corrected date."""
    was_on = visit.date if visit.pk else event.date
    saved = save_visit(visit, event, version=version, by=by)
    if was_on != event.date:
        for dose in Dose.objects.valid().filter(cycle=saved.cycle, date=was_on):
            save_dose(dose, dose.event._replace(date=event.date), version=dose.version, by=by)
    if first_doses:
        _set_doses(saved.cycle, first_doses[0].date, first_doses, "first_dose_on", by)
    if doses is not None and (doses or not first_doses):
        _set_doses(saved.cycle, event.date, doses, "dose", by)
    return saved


def _set_doses(cycle: Cycle, day: date, doses: Sequence[stimulation.Dose], field: str, by: User | None) -> None:
    standing = list(Dose.objects.valid().filter(cycle=cycle, date=day))
    by_unit = {dose.unit: dose for dose in standing}
    if len(by_unit) < len(standing):
        raise Refused("She has several drugs from that day. Correct each in the chart's list of doses.", field)
    try:
        for dose in doses:
            if old := by_unit.pop(dose.unit, None):
                save_dose(old, dose._replace(drug=old.drug), version=old.version, by=by)
            else:
                save_dose(Dose(cycle=cycle), dose, by=by)
    except Refused as refusal:
        raise Refused(str(refusal), field) from None
    for old in by_unit.values():
        records.withdraw(old, "Taken off its visit", version=old.version, by=by)


@clinical_write()
def decide_trigger(
    current: Advice, *, seen: int, on: date, at: time, drug: str, reason: str, version: int, by: User | None
) -> Decision:
    """Record the trigger on the cycle, and as a decision beside the advice. `seen` is the advice that was shown."""
    advice = _as_it_was_seen(current, seen)
    if not (day := advice.day(on)):
        raise Refused("A trigger can be decided for today, tomorrow or the day after.", "trigger_date")
    why = departure(on, drug, advice.readiness, day.ohss_risk, advice.protocol_kind)
    if why and not reason.strip():
        raise Refused(f"{why} Give a reason.", "reason")
    save_cycle(current.cycle, {"trigger_date": on, "trigger_time": at, "trigger_drug": drug}, version=version, by=by)
    choice = to_trigger(on, at, drug)
    summary = f"Trigger on {said(on)} at {at:%H:%M}: {TRIGGER_DRUGS[drug]}"
    return record_decision(current, choice=choice, summary=summary, followed=not why, reason=reason, by=by)


@clinical_write()
def decide_to_wait(current: Advice, *, seen: int, until: date, reason: str, by: User | None) -> Decision:
    """Put the trigger off until a scan on that day, which becomes her next visit."""
    advice = _as_it_was_seen(current, seen)
    if current.cycle.trigger_date:
        raise Refused("She has a trigger. Take that back first.")
    if until not in [day.date for day in advice.days[1:]]:
        raise Refused("She can wait for a scan tomorrow, or the day after.", "until")
    may_ovulate = any(note.code == Caution.LH_RISE for note in advice.notes)
    if may_ovulate and not reason.strip():
        raise Refused("Her LH has risen, and she could ovulate while she waits. Give a reason.", "reason")
    last = Visit.objects.valid().filter(cycle=current.cycle).latest("date")
    save_visit(last, last.event._replace(next_visit=until), version=last.version, by=by)
    choice, summary = to_wait(until), f"Wait, and scan again on {said(until)}"
    return record_decision(current, choice=choice, summary=summary, followed=not may_ovulate, reason=reason, by=by)


def _as_it_was_seen(current: Advice, seen: int) -> VisitAdvice:
    if seen != current.pk:
        raise Refused("Her visits, the model or the policy changed after you opened the page. Read the new advice.")
    if not is_open(current.cycle):
        raise Refused("This stimulation is over. To correct its trigger, change the cycle's record.")
    return AT_A_VISIT.read(current).answer
