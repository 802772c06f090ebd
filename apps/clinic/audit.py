"""Writes the audit trail. Actions call this inside their own transaction: signals would miss bulk writes."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from django.db.models import Model

from apps.clinic import revisions
from apps.clinic.models import AuditEvent, User
from ivfclinic.plumbing import bulk
from ivfclinic.plumbing.turns import take_turn

Kind = AuditEvent.Kind

# These change many patients' records under one event.
BULK_WRITES = ("history.imported", "history.undone", "patient.erased", "backup.restored")


class Entry(NamedTuple):
    """One patient's part in a write that changes many."""

    action: str
    subject: str
    patient_id: int
    before: Mapping[str, object] = {}
    after: Mapping[str, object] = {}


def subject_name(model: type[Model], pk: int) -> str:
    return f"{model._meta.verbose_name} {pk}"


def record(
    action: str,
    subject: Model | None = None,
    *,
    by: User | None,
    kind: Kind = Kind.CHANGE,
    patient_pk: int | None = None,
    touched: Collection[int] | None = None,  # the patients of a bulk write, if they are known
    before: Mapping[str, object] | None = None,
    after: Mapping[str, object] | None = None,
) -> int:
    """Returns the event's number, which a write takes as its revision."""
    if kind == Kind.CHANGE:
        take_turn()  # its action has it already, unless that forgot: changes must commit in the order of their numbers
    event = AuditEvent.objects.create(
        kind=kind,
        action=action,
        subject=subject_name(subject._meta.model, subject.pk) if subject else "",
        by=by,
        token=by.acting_token if by else "",
        patient_id=patient_pk,
        before=before or {},
        after=after or {},
    )
    if action in BULK_WRITES:
        revisions.advance_in_bulk(touched, event.pk)
    elif kind == Kind.CHANGE:
        revisions.advance(patient_pk, event.pk)
    return event.pk


def record_entries(entries: Iterable[Entry], *, by: User | None) -> int:
    """For a write that changes many patients, and that advances their revisions itself. Returns the last number."""
    rows = [entry._asdict() for entry in entries]
    return max(bulk.insert(AuditEvent, rows, kind=Kind.CHANGE.value, by_id=by.pk if by else None), default=0)


def differences(instance: Model, values: Mapping[str, object]) -> tuple[dict[str, object], dict[str, object]]:
    """The before and after of those `values` that differ from the instance's."""
    after = {name: value for name, value in values.items() if getattr(instance, name) != value}
    return {name: getattr(instance, name) for name in after}, after
