"""What is filed from a sheet after its rows are in, such as names and embryos. Undoing the import takes it back too."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Max

from apps.clinic.models import AuditEvent
from apps.imports.models import Import
from apps.imports.saving.journal import Journal
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write


@contextmanager
def sequel(source: Import) -> Iterator[Journal]:
    """A clinical write. The block notes in the import's journal what it writes, and whom that concerns."""
    with clinical_write():
        row = Import.objects.filter(pk=source.pk)
        stored, runs, undone_at = row.values_list("journal", "sequel_events", "undone_at").get()
        if undone_at:
            raise Refused("Its import was undone while it was being taken in.")
        journal, before = Journal(**stored or {}), _last_event()
        is_past_undoing = bool(stored) and journal.is_empty  # after an erasure
        yield journal
        if (after := _last_event()) > before and not journal.is_empty and not is_past_undoing:
            row.update(journal=vars(journal), sequel_events=[*runs, [before + 1, after]])


def _last_event() -> int:
    return AuditEvent.objects.aggregate(last=Max("pk"))["last"] or 0
