from typing import Self

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import Record, User
from apps.cycles.models import Cycle
from apps.jobs.models import Job

UNDONE = Record.UNDONE  # why a record counts as entered in error
HIDDEN = Record.NOT_YET

taken_back = Signal()  # with `source`, in the transaction that undoes an import


class ImportQuerySet(models.QuerySet["Import"]):
    def published(self) -> Self:
        """Those whose rows are in the records."""
        return self.filter(dry_run=False, report__isnull=False, undone_at=None)

    def open(self) -> Self:
        return self.in_brief().exclude(upload="").select_related("job")

    def in_brief(self) -> Self:
        return self.defer("report", "changes", "row_ids", "journal", "mapping", "excerpt")


class Import(models.Model):
    """A file on its way in. It is a dry run until it is imported in earnest."""

    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    file_name = models.CharField(max_length=255)
    upload = models.FileField(blank=True)  # kept until it is imported or discarded
    excerpt = models.JSONField(default=dict)  # of the upload, and kept as long
    dry_run = models.BooleanField(default=False)
    mapping = models.JSONField(default=dict)
    mapping_name = models.CharField(max_length=100, blank=True)  # under which it is saved with the import
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")  # the latest

    # For rows without a cycle ID: the file's content, and what their IDs begin with.
    cells_digest = models.CharField(max_length=16, blank=True)
    row_prefix = models.CharField(max_length=16, blank=True)

    # Saved in the same transaction as the records.
    revision = models.BigIntegerField(null=True)  # which orders it among all writes
    report = models.JSONField(null=True)
    counts = models.JSONField(default=dict)
    changes = models.JSONField(default=list)  # to cycles that were here before
    row_ids = models.JSONField(default=dict)  # the patient and cycle ID of each row that is in those lists
    journal = models.JSONField(null=True, encoder=DjangoJSONEncoder)

    undone_at = models.DateTimeField(null=True)

    objects = ImportQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("import_report", args=[self.pk])

    @property
    def audit_name(self) -> str:
        return self.file_name

    @property
    def is_busy(self) -> bool:
        return bool(self.job and not self.job.is_finished)

    @property
    def is_open(self) -> bool:
        """Whether it can still be mapped, checked and imported."""
        return bool(self.upload)


class Draft(models.Model):
    """The hidden rows of an import that is being saved, or that was cut short."""

    source = models.ForeignKey(Import, models.PROTECT, related_name="+")
    steps = models.JSONField(default=list)  # what each inserted, as in the journal
    last_seen_at = models.DateTimeField(db_default=Now())
    is_given_up = models.BooleanField(default=False)


class SavedMapping(models.Model):
    name = models.CharField(max_length=100, unique=True)
    content = models.JSONField()
    at = models.DateTimeField(auto_now=True)


class ImportedRow(models.Model):
    """What a file last said about a cycle, which tells a later file's changes from edits made in the app."""

    cycle = models.OneToOneField(Cycle, models.PROTECT, related_name="+")
    source = models.ForeignKey(Import, models.PROTECT, related_name="+")
    number = models.PositiveIntegerField()
    cells = models.JSONField()  # in their standard spelling
    typed_grades = models.TextField(blank=True)
