"""Importing a history or visits file: all of it that can stand, at once, or none of it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, Protocol, cast

from django.core.files import File
from django.utils import timezone

from apps.clinic import audit, files
from apps.clinic.models import Policy, User
from apps.imports.checking.batches import CycleComparison
from apps.imports.checking.naming import name_rows
from apps.imports.checking.reports import Report
from apps.imports.checking.staging import Stage
from apps.imports.checking.visits import StagedVisits, VisitComparison
from apps.imports.files.excerpt import Excerpt
from apps.imports.files.limits import require_size
from apps.imports.mapping.document import Mapping
from apps.imports.mapping.new_fields import add_new_fields, try_new_fields
from apps.imports.mapping.sheet import Sheet, read_sheet
from apps.imports.models import Import, SavedMapping
from apps.imports.reading.lines import AnyLine, Line
from apps.imports.reading.rows import read_lines
from apps.imports.reading.visits import read_visit_lines
from apps.imports.saving.drafts import Overtaken, Saving, saving
from apps.jobs.actions import Progress, enqueue, silently
from apps.jobs.models import Job, Queue
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write

MOST_STAGINGS = 5


class Follower(Protocol):
    """What the inbox does beside an import. A line may be staged more than once, and the last time counts."""

    def check_names(self, lines: Sequence[AnyLine]) -> None:
        """Before they are compared with the records. It may reject a line."""

    def hold_back_transfers(self, lines: Sequence[Line]) -> None: ...

    def note(self, staged: Stage | StagedVisits) -> None: ...


def import_history(
    file: IO[bytes], source: Import, progress: Progress = silently, follower: Follower | None = None
) -> Report:
    """Saves `source` with the report, unless it is a dry run that was never saved. Its mapping may be for visits."""
    progress(0, "Reading the file")
    policy = Policy.current()
    sheet = read_sheet(file, policy.catalogue, Mapping.from_json(source.mapping))
    sheet.is_followed = follower is not None
    compare = _read(sheet, source, policy, follower)

    def go_through(into: Saving | None) -> CycleComparison | VisitComparison:
        comparison = compare()
        for staged in comparison.batches():
            if into:
                into.add(staged)
            if follower:
                follower.note(staged)
            progress(0.2 + 0.7 * comparison.share_done, "Saving" if into else "Comparing with the records")
        comparison.write_up(source)
        return comparison

    if source.dry_run:
        go_through(None)
        unchanged = Import.objects.filter(pk=source.pk, dry_run=True)
        unchanged.update(report=source.report, counts=source.counts, changes=source.changes)
    else:
        _save(go_through, sheet, source)
    return cast(Report, source.report)


def import_visits(file: IO[bytes], source: Import, progress: Progress = silently) -> Report:
    source.mapping = Mapping.from_json(source.mapping).for_visits().to_json()
    return import_history(file, source, progress)


def keep_upload(
    upload: File, *, mapping: Mapping, mapping_name: str = "", excerpt: Excerpt | None = None, by: User | None
) -> Import:
    require_size(upload.size)
    name = files.new_name("uploads")
    source = Import(by=by, file_name=str(upload.name)[:255], upload=name, excerpt=excerpt or {}, dry_run=True)
    source.mapping, source.mapping_name = mapping.to_json(), mapping_name
    with files.stored({name: upload}), clinical_write():
        source.save()
        files.keep(name)
        audit.record("history.uploaded", source, by=by, kind=audit.Kind.FILE)
    return source


@clinical_write()
def set_mapping(source: Import, mapping: Mapping, name: str, excerpt: Excerpt) -> None:
    """What was checked under another mapping no longer holds."""
    if not name.isprintable():
        raise Refused("The mapping's name holds a character that cannot be shown.")
    _reopen(source, mapping=mapping.to_json(), mapping_name=name, excerpt=excerpt, dry_run=True)


@clinical_write()
def start_job(source: Import, *, dry_run: bool, by: User | None) -> Job:
    _reopen(source, dry_run=dry_run, by=by)
    kind = "visits" if Mapping.from_json(source.mapping).of_visits else "history"
    title = f"{'Check' if dry_run else 'Import'} of a {kind} file"
    job = enqueue(import_job, queue=Queue.TRAINING, title=title, by=by, pk=source.pk)
    Import.objects.filter(pk=source.pk).update(job=job)
    return job


def import_job(job: Job, progress: Progress, pk: int) -> str:
    source = Import.objects.get(pk=pk)
    if source.report is None:
        with source.upload.open("rb") as file:
            import_history(file, source, progress)
    return source.get_absolute_url()


@clinical_write()
def discard(source: Import, *, by: User | None) -> None:
    """A file that was never imported goes with its report. The entry stays, for the jobs that point to it."""
    _reopen(source, upload="", mapping={}, excerpt={})
    audit.record("history.discarded", source, by=by, kind=audit.Kind.FILE)
    files.discard(source.upload.name)


@clinical_write()
def forget_mapping(saved: SavedMapping, *, by: User | None) -> None:
    audit.record("mapping.deleted", saved, by=by, before={"name": saved.name})
    saved.delete()


def _read(
    sheet: Sheet, source: Import, policy: Policy, follower: Follower | None
) -> Callable[[], CycleComparison | VisitComparison]:
    """The lines are read once, and may be compared with the records several times."""
    if sheet.mapping.of_visits:
        visits = read_visit_lines(sheet)
        if follower:
            follower.check_names(visits)
        return partial(VisitComparison, visits, sheet)
    try_new_fields(sheet)
    cycles = read_lines(sheet, policy.best_cleavage_grade)
    name_rows(cycles, sheet.table, source)
    if follower:
        follower.check_names(cycles)
        follower.hold_back_transfers(cycles)
    return partial(CycleComparison, cycles, sheet)


def _reopen(source: Import, **values: object) -> None:
    now = Import.objects.in_brief().get(pk=source.pk)
    if not now.is_open:
        raise Refused("This file has been imported or discarded already.")
    if now.is_busy:
        raise Refused("This file is being read. Wait for that to finish.")
    Import.objects.filter(pk=source.pk).update(report=None, counts={}, changes=[], **values)


def _save(go_through: Callable[[Saving], CycleComparison | VisitComparison], sheet: Sheet, source: Import) -> None:
    if not source.pk:
        source.save()
    for _ in range(MOST_STAGINGS):
        if Import.objects.filter(pk=source.pk, report__isnull=False).exists():
            source.refresh_from_db()  # an attempt that was given up for dead has finished it
            return
        try:
            with saving(source) as draft:
                compared = go_through(draft)
                with draft.revealed():
                    if not compared.is_current():
                        raise Overtaken
                    _finish(source, sheet, draft)
        except Overtaken:
            continue
        return
    raise Refused("These patients' records kept changing during the import, so nothing was imported. Try again.")


def _finish(source: Import, sheet: Sheet, draft: Saving) -> None:
    add_new_fields(sheet, source.by)
    if not (journal := draft.write_changes()).is_empty:
        source.journal = journal.to_json()
    if source.mapping_name:
        SavedMapping.objects.update_or_create(name=source.mapping_name, defaults={"content": source.mapping})
    files.discard(source.upload.name)
    source.revision = audit.record(
        "history.imported",
        source,
        by=source.by,
        kind=audit.Kind.FILE,
        touched=draft.changed_patients,
        after=source.counts,
    )
    source.at, source.upload, source.excerpt = timezone.now(), "", {}
    source.save()
