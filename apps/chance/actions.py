from collections.abc import Mapping

from django.utils import timezone

from apps.clinic.models import User
from apps.cycles.actions import age_at_start, save_cycle
from apps.cycles.models import Cycle
from apps.patients.actions import Details, register_patient
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def record_enquiry(details: Details, work_up: Mapping[str, object], *, by: User | None) -> Cycle:
    """A patient with a planned fresh cycle. Until that has a start, her age in it is today's."""
    patient, values = register_patient(details, by=by), {"clinic_id": "", **work_up}
    if patient.date_of_birth:
        values["age"] = age_at_start(timezone.localdate(), patient.date_of_birth, "date_of_birth")
    return save_cycle(Cycle(patient=patient), values, by=by)
