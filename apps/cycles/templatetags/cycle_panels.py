"""What the patient's page shows of this app, without importing it."""

from typing import NamedTuple

from django import template
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.wording import say
from apps.cycles.history import placed_on, read_cycles
from apps.cycles.models import Measurement, cycles_of
from apps.cycles.summary import time_between
from apps.patients.models import Patient
from ivf.record.baseline import is_of_a_stimulation
from ivf.record.catalogue import PATIENT_RESULTS
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

register = template.Library()


class Listed(NamedTuple):
    result: Measurement
    value: str
    age: str
    is_stimulated: bool


@register.simple_tag
def results_of(patient: Patient) -> list[Listed]:
    """Her results, newest first, each with its value in the clinic's unit."""
    policy, results = Policy.current(), _results([patient.pk])
    for result in results:
        result.cycle = cycles_of(patient.pk).get(result.cycle_id or 0)
    spans, today = read_cycles([patient.pk]).spans(patient.pk), timezone.localdate()
    return [
        Listed(
            result,
            say(result.name, result.reading, policy),
            time_between(result.date, today) if result.date else "",
            is_of_a_stimulation(result.name, placed_on(result), spans),
        )
        for result in results
    ]


@statements.records
def _results(patients: Keys) -> QuerySet[Measurement]:
    return (
        Measurement.objects.valid()
        .filter(patient__in=patients, name__in=PATIENT_RESULTS)
        .exclude(cycle__entered_in_error__gt="")
        .alias(known_on=Coalesce("date", "cycle__start_date", "entered_on"))
        .order_by(F("known_on").desc(nulls_last=True), "name", "-pk")
    )
