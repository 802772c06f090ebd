"""What the inbox holds of one patient, for her copy and her erasure."""

from django.db.models import Q, QuerySet

from apps.clinic import files
from apps.inbox.filing.matching import disagrees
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


def is_surely_of(item: Item, patient: Patient) -> bool:
    """It goes by whom the item names, since one may have been replaced or held up before anyone was asked."""
    if item.hold == Hold.IDENTITY:
        return False
    if item.is_confirmed or item.status == Status.FILED:
        return True
    return not item.is_assigned and not disagrees(item.who, patient)


def forget_items(hers: QuerySet[Item], patient: Patient, who: Identity) -> None:
    """Also what has her name and birth date under another ID, and every sheet that has not been read."""
    born_alike = Item.objects.filter(born=patient.date_of_birth).exclude(name="").select_related("patient")
    alike = [
        item.pk
        for item in born_alike
        if has_her_name_and_birth_date(item.name, item.born, patient)
        and not (item.patient and is_surely_of(item, item.patient))
    ]
    keys = set(map(id_key, who.patient_ids))
    gone = Item.objects.filter(Q(pk__in=hers.values("pk")) | Q(pk__in=alike) | Q(id_key__in=keys))
    sheets = Item.objects.filter(kind=Kind.SHEET).exclude(file="")
    files.discard(*gone.values_list("file", flat=True), *sheets.values_list("file", flat=True))
    gone.delete()
    sheets.update(file="", status=Status.REFUSED, hold="", reason=DISCARDED)
