"""The three writes that every clinical record shares. Call them inside the action's `clinical_write`."""

from typing import TypeVar, cast

from django.dispatch import Signal

from apps.clinic import audit
from apps.clinic.models import Record, User
from ivf.errors import Refused, Stale
from ivfclinic.plumbing.bulk import Columns
from ivfclinic.plumbing.turns import clinical_write

R = TypeVar("R", bound=Record)

# Sent inside the transaction, with `record` and what its changed values were `before`.
# An app further up raises `Refused` if its own records disagree.
changed = Signal()


def create(record: R, *, by: User | None) -> R:
    record.save()
    values = {
        field.attname: value
        for field in record._meta.concrete_fields
        if field.name not in {"id", "version"} and (value := getattr(record, field.attname)) not in (None, "")
    }
    audit.record(f"{record._meta.model_name}.created", record, by=by, patient_pk=record.patient_pk, after=values)
    return record


def change(record: R, columns: Columns, *, version: int, by: User | None) -> R:
    """Save `columns` unless the record has changed since the user was shown `version`. Returns it anew."""
    rows = type(record)._default_manager.filter(pk=record.pk)
    if record.version != version or not rows.filter(version=version).update(**columns, version=version + 1):
        raise Stale
    before, after = audit.differences(record, columns)
    record = cast(R, rows.get())
    if after:
        changed.send(type(record), record=record, before=before)
        verb = "entered_in_error" if record.entered_in_error else "changed"
        action = f"{record._meta.model_name}.{verb}"
        audit.record(action, record, by=by, patient_pk=record.patient_pk, before=before, after=after)
    return record


@clinical_write()
def withdraw(record: R, reason: str, *, version: int, by: User | None) -> R:
    if not reason.strip():
        raise Refused("Say why this was entered in error.", "reason")
    return change(record, {"entered_in_error": reason}, version=version, by=by)
