from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse

from apps.clinic.access import Request
from apps.cycles.models import Cycle
from apps.patients.pages import patient_page
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys


def get_cycle(pk: int) -> Cycle:
    if not (found := _valid([pk])):
        raise Http404
    statements.follow(found, "patient")
    return found[0]


@statements.records
def _valid(keys: Keys) -> QuerySet[Cycle]:
    return Cycle.objects.valid().filter(pk__in=keys)


def cycle_page(request: Request, template: str, cycle: Cycle, **context: Any) -> HttpResponse:
    return patient_page(request, template, cycle.patient, cycle=cycle, **context)
