from typing import Any

from django import template
from django.db.models import Q, QuerySet

from apps.clinic.models import User
from apps.inbox.models import Feed, Item
from apps.patients.models import Patient
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

register = template.Library()


@register.inclusion_tag("inbox/_notice.html")
def inbox_notice(user: User) -> dict[str, object]:
    """For Today: how much waits for this user, and any feed that has stopped."""
    hers = Item.objects.for_clinical_staff() if user.is_clinical else Item.objects.none()
    if user.is_administrator:
        hers |= Item.objects.for_administrators()
    feeds = Feed.turned_on() if user.roles else []
    return {"waiting": hers.count(), "failing": [feed for feed in feeds if feed.is_quiet or not feed.is_open]}


@register.simple_tag
def waits_for(patient: Patient) -> bool:
    """For her banner, since the advice below it may lack a result that has already come."""
    return any(_waiting([patient.pk]))


@statements.rows
def _waiting(patients: Keys) -> QuerySet[Item, Any]:
    her_id = Patient.objects.filter(pk__in=patients).values("id_key")
    return Item.objects.waiting().filter(Q(patient__in=patients) | Q(id_key__in=her_id)).values_list("pk")[:1]
