"""Old records whose IDs differ only in case or spaces. They may be two women, so only an administrator joins them."""

from itertools import groupby

from django.db.models import F, Q, QuerySet

from apps.clinic import audit, records
from apps.clinic.models import Record, User
from apps.patients.actions import require_in_use
from apps.patients.models import Link, Patient, folded
from ivf.errors import Refused
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys
from ivfclinic.plumbing.turns import clinical_write

JOINED = "Joined with her other record"


def shared_ids() -> list[list[Patient]]:
    """The records of each ID that has more than one."""
    groups = (list(group) for _, group in groupby(_sharing(None), lambda patient: patient.id_key))
    return [group for group in groups if len(group) > 1]


@statements.records
def _sharing(_: Keys) -> QuerySet[Patient]:
    valid = Patient.objects.valid()
    return valid.filter(id_key__in=valid.filter(shares_id=True).values("id_key")).order_by("id_key", "pk")


@clinical_write()
def join_patients(kept: Patient, other: Patient, *, by: User | None) -> Patient:
    """All that is recorded of `other` moves to `kept`. Its audit events stay, and erasure finds them by the ID."""
    for patient in (kept, other):
        require_in_use(patient)
    if kept.pk == other.pk or kept.id_key != other.id_key:
        raise Refused("Only two records with the same ID can be joined.")
    if len({kept.date_of_birth, other.date_of_birth} - {None}) > 1:
        raise Refused("Their dates of birth differ. A clinician must first correct one, or change one's ID.")

    _drop_links_that_would_repeat(kept, other, by)
    for relation in Patient._meta.related_objects:
        model, name = relation.related_model, relation.field.name
        if isinstance(model, type) and issubclass(model, Record):
            moved = model._default_manager.filter(**{name: other})
            if model is Link:
                moved = moved.exclude(Q(patient=kept) | Q(other=kept))
            moved.update(**{name: kept}, version=F("version") + 1)
    records.withdraw(other, JOINED, version=other.version, by=by)
    audit.record("patient.joined", kept, by=by, patient_pk=kept.pk, after={"other_spelling": other.clinic_id})

    name = kept.name or other.name
    answers = [each.twins_unsafe for each in (kept, other) if each.twins_unsafe is not None]
    details = {
        "name": name,
        "folded_name": folded(name),
        "date_of_birth": kept.date_of_birth or other.date_of_birth,
        "twins_unsafe": max(answers, default=None),  # a yes outweighs a no
        "shares_id": kept.shares_id and Patient.objects.with_id(kept.clinic_id).count() > 1,
    }
    return records.change(kept, details, version=kept.version, by=by)


def _drop_links_that_would_repeat(kept: Patient, other: Patient, by: User | None) -> None:
    hers = [link.seen_from(kept) for link in Link.objects.of([kept.pk])]
    for link in Link.objects.of([other.pk]):
        role, linked = link.seen_from(other)
        if linked == kept or (role, linked) in hers:
            records.withdraw(link, JOINED, version=link.version, by=by)
