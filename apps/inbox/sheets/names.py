"""A sheet's names and birth dates fill what patients' records lack. A first sheet has thousands."""

from collections.abc import Sequence
from contextlib import suppress

from apps.clinic import audit, revisions
from apps.cycles.guards import objections_to_births
from apps.imports.saving.journal import Journal
from apps.inbox.reading.statements import Who
from apps.patients.actions import Details, PatientColumns, checked_columns
from apps.patients.models import Patient
from ivf.errors import Refused

AT_ONCE = 200


def introduce(named: Sequence[Who], journal: Journal) -> int:
    """Returns how many records changed. Where a birth date cannot be hers, the name beside it is not trusted."""
    by_id = {who.ids[0]: who for who in named}
    changes: dict[Patient, PatientColumns] = {}
    for patient in Patient.objects.valid().filter(clinic_id__in=by_id):
        if news := _lacking(patient, by_id[patient.clinic_id]):
            with suppress(Refused):
                changes[patient] = checked_columns(news, patient)
    births = {patient.pk: born for patient, new in changes.items() if (born := new.get("date_of_birth"))}
    ruled_out = objections_to_births(births)
    changes = {patient: new for patient, new in changes.items() if patient.pk not in ruled_out}
    if changes:
        rows = {patient.pk: new for patient, new in changes.items()}
        journal.update(Patient, rows)
        journal.concern(rows)
        last = audit.record_entries((_entry(patient, new) for patient, new in changes.items()), by=None)
        revisions.advance_in_bulk(rows, last)
    return len(changes)


def _lacking(patient: Patient, who: Who) -> Details:
    details = Details()
    if who.name and not patient.name:
        details["name"] = who.name
    if who.born and not patient.date_of_birth:
        details["date_of_birth"] = who.born
    return details


def _entry(patient: Patient, values: PatientColumns) -> audit.Entry:
    subject = audit.subject_name(Patient, patient.pk)
    return audit.Entry("patient.changed", subject, patient.pk, *audit.differences(patient, values))
