"""The one place where records are deleted."""

from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from apps.api.models import Receipt
from apps.clinic import audit, files
from apps.clinic.models import AuditEvent, User
from apps.cycles.models import Cycle
from apps.imports.actions import discard
from apps.imports.models import Draft, Import
from apps.imports.saving.drafts import remove_abandoned
from apps.imports.saving.forgetting import LINK, forget
from apps.inbox.forgetting import forget_items
from apps.inbox.models import Item
from apps.jobs.models import Job, Queue
from apps.patients import erased
from apps.patients.identity import has_her_name_and_birth_date, same_id
from apps.patients.models import Patient
from apps.privacy.holdings import TABLES, Holdings
from apps.privacy.recipients import NEXT, part_from_others
from apps.tvus import decoded, withdrawing
from apps.tvus.models import Recording
from ivf.errors import Refused
from ivf.record.values import id_key
from ivfclinic.plumbing import scratch
from ivfclinic.plumbing.checkpoints import checkpoint
from ivfclinic.plumbing.turns import clinical_write

ERASED = "Erased"
IMPORTED = Q(action__in=["cycle.imported", "cycle.changed_by_import"])


@clinical_write()
def erase_patient(clinic_id: str, *, reason: str, by: User | None) -> None:
    """What stays is who did what and when, without the values, and her IDs, sealed."""
    held = Holdings(clinic_id)
    if not held.patients:
        raise Refused("No patient has this ID.")
    if held.is_shared:
        raise Refused(
            "Another record has this ID in other letter case or spacing, and would be left behind. "
            "Join the two, or have one's ID changed, first."
        )
    _require_quiet(held)
    counts, who = held.counts()._asdict(), held.identity

    part_from_others(held, by)
    _discard_misfiled_recordings(held, by)
    for source in Import.objects.open():  # nobody knows whose rows a file has until it is read
        discard(source, by=by)
    forget(who, _clear_events(IMPORTED, LINK, who.cycle_ids.__contains__))
    forget_items(held.rows(Item), held.patients[0], who)
    Receipt.objects.update(answer=None)  # they are not filed by patient, and last only a day
    for recording in held.rows(Recording).exclude(file=""):
        files.discard(*recording.file_names)
        decoded.forget(recording)
    held.rows(Cycle).update(source_cycle=None)
    for model in reversed(TABLES):
        held.rows(model).delete()
    AuditEvent._base_manager.filter(patient__in=held.patients).update(before={}, after={})

    blank = {"clinic_id": "", "id_key": "", "name": "", "folded_name": "", "date_of_birth": None, "twins_unsafe": None}
    for patient in held.patients:
        Patient.objects.filter(pk=patient.pk).update(**blank, entered_in_error=ERASED, is_erased=True, version=NEXT)
        audit.record("patient.erased", patient, by=by, patient_pk=patient.pk, after={"reason": reason, **counts})
    erased.remember(held.patients[0], "patient_id", set(map(id_key, who.patient_ids)))
    erased.remember(held.patients[0], "cycle_id", who.cycle_ids)
    scratch.clear_abandoned(settings.SCRATCH)  # a killed backup's copy
    transaction.on_commit(checkpoint, robust=True)  # SQLite's log still has the pages as they were


def _require_quiet(held: Holdings) -> None:
    """A job that has read her records would write them back."""
    tracked = held.rows(Recording).exists() and Job.objects.unfinished().filter(queue=Queue.TRACKING).exists()
    remove_abandoned()
    if tracked or Draft.objects.exists() or any(source.is_busy for source in Import.objects.open()):
        raise Refused("A recording or a history file is being read. Erase her data when that job has finished.")


def _discard_misfiled_recordings(held: Holdings, by: User | None) -> None:
    """Those that name her but went to another patient's record, and were never confirmed as that patient's."""

    def is_hers(clinic_id: str) -> bool:
        return any(same_id(clinic_id, each) for each in held.identity.patient_ids)

    for recording in Recording.objects.exclude(unconfirmed_id=""):
        named = recording.unconfirmed_name, recording.unconfirmed_born
        if is_hers(recording.unconfirmed_id) or has_her_name_and_birth_date(*named, held.patients[0]):
            withdrawing.discard(recording, version=recording.version, by=by)
            Recording.objects.filter(pk=recording.pk).update(unconfirmed_id=ERASED)
    _clear_events(Q(action__in=["recording.uploaded", "recording.changed"]), "unconfirmed_id", is_hers)


def _clear_events(which: Q, name: str, is_hers: Callable[[str], bool]) -> set[str]:
    """Takes one value out of other patients' events. Returns those patients' IDs."""
    events, cleared = AuditEvent._base_manager.filter(which), set()
    for pk, clinic_id, *sides in events.values_list("pk", "patient__clinic_id", "before", "after"):
        if naming_her := [side for side in sides if name in side and is_hers(side[name])]:
            for side in naming_her:
                del side[name]
            events.filter(pk=pk).update(before=sides[0], after=sides[1])
            cleared.add(clinic_id)
    return cleared
