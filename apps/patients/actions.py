from datetime import date
from typing import TypedDict

from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import User
from apps.patients.models import Link, Patient, folded
from ivf.errors import Refused
from ivf.record.values import id_key
from ivfclinic.plumbing.turns import clinical_write


class Details(TypedDict, total=False):
    """What is left out stays as it is."""

    clinic_id: str
    name: str
    date_of_birth: date | None
    twins_unsafe: bool | None


class PatientColumns(Details, total=False):
    id_key: str
    shares_id: bool
    folded_name: str


@clinical_write()
def register_patient(details: Details, *, by: User | None) -> Patient:
    return records.create(Patient(**checked_columns(details, Patient())), by=by)


@clinical_write()
def update_patient(patient: Patient, details: Details, *, version: int, by: User | None) -> Patient:
    return records.change(patient, checked_columns(details, patient), version=version, by=by)


@clinical_write()
def link_patients(patient: Patient, other: Patient, role: str, *, by: User | None) -> Link:
    """`other` is her partner, her donor or her carrier."""
    require_in_use(patient)
    require_in_use(other)
    if other.pk == patient.pk:
        raise Refused("This is her own ID.", "other")
    between = Link.objects.of([patient.pk]).of([other.pk]).filter(role=role)
    if role != Link.Role.PARTNER:  # only a partner is one from either side
        between = between.filter(patient=patient)
    if between.exists():
        raise Refused("They are linked in this way already.", "other")
    return records.create(Link(patient=patient, other=other, role=role), by=by)


def require_in_use(patient: Patient) -> None:
    """She was fetched before this transaction had its turn."""
    if not Patient.objects.valid().filter(pk=patient.pk).exists():
        raise Refused("This patient's record has just been erased, or marked as entered in error.")


def checked_columns(details: Details, patient: Patient) -> PatientColumns:
    columns: PatientColumns = {**details, "folded_name": folded(details.get("name", patient.name))}
    clinic_id = details.get("clinic_id", patient.clinic_id)
    if clinic_id != patient.clinic_id:
        if other := Patient.objects.with_id(clinic_id).exclude(pk=patient.pk).first():
            spelling = "" if other.clinic_id == clinic_id else f", written {other.clinic_id}"
            raise Refused(f"Another patient has this ID{spelling}. Search for her instead.", "clinic_id")
        columns["id_key"], columns["shares_id"] = id_key(clinic_id), False
    born = details.get("date_of_birth")
    if born and not 12 <= timezone.localdate().year - born.year <= 100:
        raise Refused("This would make her younger than 12 or older than 100. Check the year.", "date_of_birth")
    return columns
