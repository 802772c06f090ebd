"""What the inbox holds of one patient, for her copy and her erasure."""

from typing import Any

from django.db.models import Q, QuerySet

from apps.clinic import files
from apps.inbox.models import Hold, Item, Kind, Status
from apps.patients.identity import has_her_name_and_birth_date
from apps.patients.models import Identity, Patient
from ivf.record.values import id_key

DISCARDED = "It was discarded when a patient was erased, since it may have named her. Send it again."


def naming(who: Identity) -> Q:
    """Items that name her by an ID, and have not been found to be another patient's."""
    keys = set(map(id_key, who.patient_ids))
    unmatched = Item.objects.filter(patient=None).values_list("pk", "ids", "content")
    hers = [
        pk
        for pk, ids, content in unmatched.iterator()
        if not keys.isdisjoint(map(id_key, ids)) or content.get("cycle_id") in who.cycle_ids
    ]
    return Q(pk__in=hers)


def surely_hers(items: QuerySet[Item]) -> list[dict[str, Any]]:
    """Without what names someone else under her ID, and was never confirmed as hers."""
    hers = items.exclude(hold=Hold.IDENTITY)
    return [dict(each) for each in hers.values("door", "kind", "received_at", "status", "content")]


def forget_items(hers: QuerySet[Item], patient: Patient, who: Identity) -> None:
    """Also what has her name and birth date under another ID, and every sheet that has not been read."""
    in_doubt = Item.objects.filter(Q(patient=None) | Q(hold=Hold.IDENTITY))
    alike = [
        item.pk
        for item in in_doubt.filter(born=patient.date_of_birth).exclude(name="")
        if has_her_name_and_birth_date(item.name, item.born, patient)
    ]
    keys = set(map(id_key, who.patient_ids))
    gone = Item.objects.filter(Q(pk__in=hers.values("pk")) | Q(pk__in=alike) | Q(id_key__in=keys))
    sheets = Item.objects.filter(kind=Kind.SHEET).exclude(file="")
    files.discard(*gone.values_list("file", flat=True), *sheets.values_list("file", flat=True))
    gone.delete()
    sheets.update(file="", status=Status.REFUSED, hold="", reason=DISCARDED)
