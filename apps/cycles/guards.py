"""Changes to a patient, or to one of the clinic's own fields, that the cycles do not allow."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, cast

from django.db.models import F, Min, TextField
from django.db.models.functions import Cast
from django.dispatch import receiver

from apps.clinic import records
from apps.clinic.models import OwnField
from apps.cycles.actions import age_at_start
from apps.cycles.history import dating_problems
from apps.cycles.models import Cycle, Measurement, age_on
from apps.patients.models import Patient
from ivf.errors import Refused
from ivf.record.checks import CYCLE_DATES
from ivf.record.dates import said
from ivf.record.problems import refuse_impossible
from ivf.record.values import plain


@receiver(records.changed, sender=Patient)
def keep_cycles_possible(record: Patient, before: Mapping[str, Any], **details: Any) -> None:
    if record.date_of_birth and "date_of_birth" in before:
        for objection in objections_to_births({record.pk: record.date_of_birth}).values():
            raise objection
    for cycle in Cycle.objects.valid().filter(patient=record):
        if record.entered_in_error:
            raise Refused(f"She has cycle {cycle.clinic_id}. Mark her cycles as entered in error first.")
        if cycle.start_date and before.get("date_of_birth") and not record.date_of_birth:
            # The age that was shown stays. The stored one may be from before a correction.
            age = age_on(cycle.start_date, before["date_of_birth"])
            Cycle.objects.filter(pk=cycle.pk).update(age=age, version=F("version") + 1)


def objections_to_births(born: Mapping[int, date]) -> dict[int, Refused]:
    """By patient, why her cycles or her results rule out this date of birth."""
    objections = {}
    dated = Cycle.objects.valid().filter(patient__in=born, start_date__isnull=False)
    for patient, start in dated.values_list("patient", "start_date"):
        try:
            age_at_start(cast(date, start), born[patient], "date_of_birth")
        except Refused as refusal:
            objections[patient] = refusal
    results = Measurement.objects.valid().filter(patient__in=born, date__isnull=False)
    for patient, first in results.values_list("patient").annotate(Min("date")):
        if first < born[patient]:
            objections[patient] = Refused(f"She has a result from before that, of {said(first)}.", "date_of_birth")
    return objections


@receiver(records.changed, sender=Cycle)
def keep_visits_within(record: Cycle, before: Mapping[str, Any], **details: Any) -> None:
    if not before.keys().isdisjoint(CYCLE_DATES):
        refuse_impossible(dating_problems(record.pk, record.treatment))


@receiver(records.changed, sender=OwnField)
def keep_values_in_range(record: OwnField, names: Collection[str], **details: Any) -> None:
    if record.kind != OwnField.Kind.NUMBER or not ("lowest" in names or "highest" in names):
        return
    holding = Cycle.objects.valid().alias(text=Cast("own", TextField())).filter(text__contains=f'"{record.name}"')
    if not (values := [own[record.name] for own in holding.values_list("own", flat=True) if record.name in own]):
        return
    if "lowest" in names and record.lowest is not None and min(values) < record.lowest:
        raise Refused(f"The records hold values down to {plain(min(values))}. Correct those first.", "lowest")
    if "highest" in names and record.highest is not None and max(values) > record.highest:
        raise Refused(f"The records hold values up to {plain(max(values))}. Correct those first.", "highest")
