"""Writes a staged visits file into the records. `drafts.py` says in which transactions."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.db.models import Model

from apps.clinic import audit
from apps.clinic.sources import Source, through
from apps.cycles.models import Cycle, Dose, Visit
from apps.imports.checking.visits import VisitChange
from apps.imports.saving.journal import Journal
from ivfclinic.plumbing import bulk


@through(Source.FILE)
def add_new(journal: Journal, changes: Sequence[VisitChange]) -> None:
    for model in (Visit, Dose):
        rows = [
            {"cycle_id": change.cycle.pk, **write.values}
            for change in changes
            for write in change.writes
            if write.model is model and not write.record
        ]
        journal.insert(model, rows)


def corrections(changes: Sequence[VisitChange]) -> Iterator[tuple[type[Model], int, bulk.Columns]]:
    for change in changes:
        for model, values, record in change.writes:
            if record:
                yield model, record.pk, {**values, "entered_by_hand": record.entered_after(values, by_hand=False)}


def audit_entries(changes: Sequence[VisitChange]) -> Iterator[audit.Entry]:
    """One for each correction, and one for all that a cycle gains."""
    for change in changes:
        for model, values, record in change.writes:
            if record:
                action, subject = f"{model._meta.model_name}.changed_by_import", audit.subject_name(model, record.pk)
                yield audit.Entry(action, subject, change.cycle.patient_id, *audit.differences(record, values))
    added = Counter(change.cycle for change in changes if any(not write.record for write in change.writes))
    for cycle, rows in added.items():
        subject = audit.subject_name(Cycle, cycle.pk)
        yield audit.Entry("cycle.visits_imported", subject, cycle.patient_id, after={"rows": rows})
