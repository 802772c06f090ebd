"""What she has been told, on her page."""

from typing import NamedTuple

from django.db.models import QuerySet, prefetch_related_objects
from django.template.loader import render_to_string

from apps.clinic.access import Request
from apps.learning.advisers import ADVISERS, advice_on_record
from apps.learning.models import Advice
from apps.patients.models import Patient
from apps.patients.panels import panel
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

UNFOLDED = 8


class Told(NamedTuple):
    advice: Advice
    title: str
    gist: str


@panel("told", "patients/patient.html")
def what_she_was_told(request: Request, patient: Patient) -> str:
    if not request.user.is_clinical:
        return ""
    hers, told = _advice([patient.pk], tuple(ADVISERS)), []
    statements.follow(hers, "cycle")
    prefetch_related_objects(hers, "decisions__by")
    for advice in hers:
        adviser = ADVISERS[advice.question]
        told.append(Told(advice, adviser.title, adviser.gist(adviser.read(advice).answer)))
    return render_to_string("learning/_told.html", {"latest": told[:UNFOLDED], "earlier": told[UNFOLDED:]})


@statements.records
def _advice(patients: Keys, questions: tuple[str, ...]) -> QuerySet[Advice]:
    return advice_on_record().filter(cycle__patient__in=patients, question__in=questions).order_by("-pk")
