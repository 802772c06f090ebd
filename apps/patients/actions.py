from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import User
from apps.patients.models import Link, Patient, folded
from ivf.errors import Refused
from ivf.record.values import id_key
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def register_patient(values: Mapping[str, Any], *, by: User | None) -> Patient:
    return records.create(Patient(**checked(values, Patient())), by=by)


@clinical_write()
def update_patient(patient: Patient, values: Mapping[str, Any], *, version: int, by: User | None) -> Patient:
    return records.change(patient, checked(values, patient), version=version, by=by)


@clinical_write()
def link_patients(patient: Patient, other: Patient, role: str, *, by: User | None) -> Link:
    """`other` is her partner, her donor or her carrier."""
    require_in_use(patient)
    require_in_use(other)
    if other.pk == patient.pk:
        raise Refused("This is her own ID.", "other")
    between = Link.objects.of(patient).of(other).filter(role=role)
    if between.exists() if role == Link.Role.PARTNER else between.filter(patient=patient).exists():
        raise Refused("They are linked in this way already.", "other")
    return records.create(Link(patient=patient, other=other, role=role), by=by)


def require_in_use(patient: Patient) -> None:
    """She was fetched before this transaction had its turn."""
    if not Patient.objects.valid().filter(pk=patient.pk).exists():
        raise Refused("This patient's record has just been erased, or marked as entered in error.")


def checked(values: Mapping[str, Any], patient: Patient) -> dict[str, Any]:
    """The columns to write for these values."""
    values, clinic_id = dict(values), values.get("clinic_id", patient.clinic_id)
    if clinic_id != patient.clinic_id:
        if other := Patient.objects.with_id(clinic_id).exclude(pk=patient.pk).first():
            spelling = "" if other.clinic_id == clinic_id else f", written {other.clinic_id}"
            raise Refused(f"Another patient has this ID{spelling}. Search for her instead.", "clinic_id")
        values.update(id_key=id_key(clinic_id), shares_id=False)
    born = values.get("date_of_birth")
    if born and not 12 <= timezone.localdate().year - born.year <= 100:
        raise Refused("This would make her younger than 12 or older than 100. Check the year.", "date_of_birth")
    return {**values, "folded_name": folded(values.get("name", patient.name))}
