"""A copy of everything that is held on one patient, as a ZIP file."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterable
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import F, Model
from django.utils import timezone

from apps.clinic import audit
from apps.clinic.models import AuditEvent, Policy, User
from apps.cycles.models import Cycle
from apps.embryos.history import history
from apps.imports.exporting.history import write_history
from apps.imports.saving.forgetting import reported
from apps.inbox.forgetting import is_surely_of
from apps.inbox.models import Item
from apps.privacy.holdings import TABLES, Holdings
from apps.tvus.models import Recording
from apps.tvus.presenters import suffix
from apps.tvus.withdrawing import without_withdrawn_results
from ivf.errors import Refused

PATIENT = ("id", "clinic_id", "name", "date_of_birth", "twins_unsafe", "entered_in_error")
ITEM = ("door", "kind", "received_at", "status", "content")
EVENT = ("at", "action", "subject", "before", "after")
NAMED_IN_A_RECORDING = ("unconfirmed_id", "unconfirmed_name", "unconfirmed_born")


def export_patient(held: Holdings, *, by: User | None) -> IO[bytes]:
    """The file has no name on the disk, and goes when it is closed."""
    file = tempfile.TemporaryFile(dir=settings.SCRATCH)  # noqa: SIM115
    own_cycles = set(held.rows(Cycle).values_list("clinic_id", flat=True))
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        records = _without_others(_records(held), own_cycles)
        archive.writestr("records.json", json.dumps(records, cls=DjangoJSONEncoder, indent=1, ensure_ascii=False))
        rows = _without_others(list(history([patient.pk for patient in held.patients]).values()), own_cycles)
        write_history(table := io.StringIO(), rows, Policy.current().catalogue)
        archive.writestr("cycles.csv", table.getvalue().encode("utf-8-sig"))
        # A recording that was withdrawn or is unconfirmed may be of someone else.
        surely_hers = Recording.objects.valid().filter(cycle__patient__in=held.patients, unconfirmed_id="")
        for recording in surely_hers.exclude(file=""):
            _add_recording(archive, recording)
    audit.record("patient.exported", held.patients[0], by=by, kind=audit.Kind.FILE, patient_pk=held.patients[0].pk)
    file.seek(0)
    return file


def _records(held: Holdings) -> dict[str, object]:
    events = AuditEvent.objects.filter(patient__in=held.patients).order_by("pk")
    return {
        "exported_at": timezone.now(),
        "simulated": settings.SIMULATED,
        "patient": [_shown(patient, PATIENT) for patient in held.patients],
        **{table.name: _rows_of(model, held) for model, table in TABLES.items()},
        "import_reports": list(reported(held.identity)),
        "audit_trail": list(events.values(*EVENT, user=F("by__username"))),
    }


def _rows_of(model: type[Model], held: Holdings) -> list[dict[str, object]]:
    if model is Item:
        return [_shown(item, ITEM) for item in held.rows(Item) if is_surely_of(item, held.patients[0])]
    return list(without_withdrawn_results(held.rows(model)).values())


def _shown(row: Model, names: Iterable[str]) -> dict[str, object]:
    return {name: getattr(row, name) for name in names}


def _without_others(value: Any, own_cycles: set[str]) -> Any:
    """Leaves out her donor's cycle ID, and whom a recording names that was given to the wrong record."""
    if isinstance(value, list):
        return [_without_others(each, own_cycles) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        name: _without_others(each, own_cycles)
        for name, each in value.items()
        if name not in NAMED_IN_A_RECORDING
        and not (name == "source_cycle_id" and isinstance(each, str) and each not in own_cycles)
    }


def _add_recording(archive: ZipFile, recording: Recording) -> None:
    try:
        original = default_storage.open(recording.file.name)
    except FileNotFoundError:
        raise Refused(f"The file of recording {recording.pk} is missing from the store, so no copy was made.") from None
    with original:
        entry = ZipInfo(f"recordings/{recording.pk}{suffix(original)}", recording.uploaded_at.timetuple()[:6])
        with archive.open(entry, "w", force_zip64=True) as copy:
            shutil.copyfileobj(original, copy, 2**20)
