"""What is filed from a sheet after its rows are in, such as names and embryos. Undoing the import takes it back too."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.clinic.revisions import as_part_of_an_import, latest_revision
from apps.imports.models import Import
from apps.imports.saving.journal import Journal
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write


@contextmanager
def sequel(source: Import) -> Iterator[Journal]:
    """A clinical write. The block notes in the import's journal what it writes, and whom that concerns."""
    with clinical_write(), as_part_of_an_import():
        row = Import.objects.filter(pk=source.pk)
        now = row.only("journal", "undone_at").get()
        if now.undone_at:
            raise Refused("Its import was undone while it was being taken in.")
        journal, before = Journal.of(now), latest_revision()
        is_past_undoing = bool(now.journal) and journal.is_empty  # after an erasure
        yield journal
        if latest_revision() > before and not journal.is_empty and not is_past_undoing:
            row.update(journal=journal.to_json())
