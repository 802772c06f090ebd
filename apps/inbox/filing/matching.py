"""Whose it is, and in which of her cycles. Nothing here guesses."""

from datetime import date

from apps.cycles.models import Cycle
from apps.inbox.filing.questions import Waits
from apps.inbox.models import Hold, Item
from apps.inbox.reading.statements import Who
from apps.patients import erased
from apps.patients.identity import contradicts
from apps.patients.models import Patient
from ivf.record.dates import said
from ivf.record.stimulation_checks import LONGEST_MONITORING
from ivf.record.values import id_key


def identify(item: Item) -> Patient:
    """Sets the item's patient, even where it then waits to be confirmed as hers."""
    named = list(Patient.objects.valid().filter(id_key__in=map(id_key, item.ids)))
    chosen = Patient.objects.valid().filter(pk=item.patient_id or 0).first() if item.is_assigned else None
    if not chosen and len(named) > 1:
        item.patient = None
        ids = " and ".join(sorted(patient.clinic_id for patient in named))
        raise Waits(Hold.UNFIT if len(item.ids) == 1 else Hold.UNKNOWN_PATIENT, f"It could be for {ids}.")
    if not (patient := chosen or next(iter(named), None)):
        item.patient, item.is_confirmed = None, False
        raise Waits(Hold.UNKNOWN_PATIENT, "No patient has this ID." if item.ids else "It has no patient ID.")
    item.is_confirmed &= patient.pk == item.patient_id
    item.patient = patient
    is_in_doubt = patient not in named or disagrees(item.who, patient)
    if is_in_doubt and not item.is_confirmed:
        raise Waits(Hold.IDENTITY, f"The record is that of {described(patient)}.")
    return patient


def disagrees(who: Who, patient: Patient) -> bool:
    """A spelling that someone has confirmed under her own ID is not questioned again."""
    if not contradicts(who.name, who.born, patient):
        return False
    alike = Item.objects.filter(id_key=patient.id_key, name=who.name, born=who.born)
    return not alike.filter(patient=patient, is_confirmed=True).exists()


def described(patient: Patient) -> str:
    born = f"born {said(patient.date_of_birth)}" if patient.date_of_birth else "no date of birth"
    return f"{patient.name or 'a patient with no name recorded'}, {born}, ID {patient.clinic_id}"


def was_erased(who: Who) -> bool:
    """One who has been registered anew is a patient again."""
    if Patient.objects.valid().filter(id_key__in=map(id_key, who.ids)).exists():
        return False
    known = erased.patients().keys()
    return any(known & erased.digests("patient_id", each) for each in who.ids)


def cycle_on(day: date, patient: Patient) -> Cycle | None:
    """The last to start by that day, if that was recently."""
    recent = Cycle.objects.valid().filter(patient=patient, start_date__range=(day - LONGEST_MONITORING, day))
    latest = list(recent.order_by("-start_date")[:2])
    if len(latest) > 1 and latest[0].start_date == latest[1].start_date:
        raise Waits(Hold.NO_PLACE, "Two of her cycles start on the same day. It is filed once one is corrected.")
    return next(iter(latest), None)


def require_cycle(day: date, patient: Patient) -> Cycle:
    if cycle := cycle_on(day, patient):
        return cycle
    raise no_cycle_on(day)


def no_cycle_on(day: date) -> Waits:
    return Waits(Hold.NO_PLACE, f"She has no cycle under way on {said(day)}. It is filed once one is recorded.")


def require_day(day: date | None) -> date:
    if day is None or day.year < 1900:
        raise Waits(Hold.UNFIT, "It does not say on which day it was taken.")
    return day
