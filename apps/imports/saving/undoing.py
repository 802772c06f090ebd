"""Taking an import back, while nothing depends on it."""

from django.utils import timezone

from apps.clinic import audit, revisions
from apps.clinic.models import User
from apps.clinic.sources import Source
from apps.cycles.models import Cycle
from apps.embryos.models import EggWarming, Embryo, Placement
from apps.imports.models import Import, taken_back
from apps.imports.saving.journal import Journal, keys_in
from apps.learning.models import UndoneImport
from apps.learning.registry import QUESTIONS
from apps.learning.serving import active_version
from apps.patients.models import Patient
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write


def obstacle(source: Import) -> str:
    """Why this import cannot be undone, or blank. A decision is a change, and advice that was only seen is not."""
    if source.undone_at:
        return "It has been undone already."
    if not source.journal:
        return "It changed nothing."
    journal = Journal.of(source)
    patients = keys_in(journal.patients)
    if journal.is_empty:
        return "A patient whom it concerned has been erased since."

    revision = source.revision or 0
    since = Import.objects.published().filter(revision__gt=revision, journal__isnull=False)
    for later in since.in_brief().order_by("-revision"):
        its_journal = Journal.of(later)
        if not patients.isdisjoint(keys_in(its_journal.patients)):
            way_out = "It cannot be undone, after an erasure" if its_journal.is_empty else "Undo that first"
            return f"A later import, {later.file_name}, has some of the same patients. {way_out}."
    if edited := patients & revisions.edited_since(revision):
        return f"The records of {_some(edited)} have been changed in the app since."
    cycles = journal.made(Cycle)
    links = Cycle.objects.valid().filter(source_cycle__isnull=False).values_list("patient", "source_cycle")
    if others := {patient for patient, retrieval in links if retrieval in cycles} - patients:
        return f"One of its cycles has since become the source of embryos for {_some(others)}."
    used = EggWarming.objects.valid().filter(cycle__isnull=False).values_list("cycle__patient", "lot")
    if others := {patient for patient, lot in used if lot in cycles}:
        return f"Eggs of one of its cycles have since been warmed for {_some(others)}."
    embryos, placed = journal.made(Embryo), Placement.objects.filter(embryo__source=Source.FEED)
    placements = placed.values_list("transfer__cycle__patient", "embryo")
    if others := {patient for patient, embryo in placements if embryo in embryos} - patients:
        return f"One of its embryos has since been transferred to {_some(others)}."
    for question in QUESTIONS.values():
        if (version := active_version(question)) and version.revision >= revision:
            return f"{version.name} was trained on its rows and is in use. Roll back on the Models page first."
    return ""


@clinical_write()
def undo_import(source: Import, *, by: User | None) -> None:
    source = Import.objects.get(pk=source.pk)
    if reason := obstacle(source):
        raise Refused(f"This import cannot be undone. {reason}")
    journal = Journal.of(source)
    journal.take_back()
    taken_back.send(Import, source=source)
    Import.objects.filter(pk=source.pk).update(undone_at=timezone.now(), journal=None)

    subject, earlier_patients = audit.subject_name(Import, source.pk), keys_in(journal.patients) - journal.made(Patient)
    audit.record_entries((audit.Entry("patient.import_undone", subject, pk) for pk in sorted(earlier_patients)), by=by)
    undone = audit.record("history.undone", source, by=by, kind=audit.Kind.FILE, before=source.counts)
    UndoneImport.objects.create(made=source.revision or 0, undone=undone)


def _some(patients: set[int]) -> str:
    first = Patient.objects.get(pk=min(patients)).clinic_id
    return f"patient {first}" + (f" and {len(patients) - 1:,} more" if len(patients) > 1 else "")
