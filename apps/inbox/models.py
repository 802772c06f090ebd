from datetime import datetime, timedelta
from typing import Self, TypeVar

import msgspec
from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.clinic.models import Revision, User
from apps.clinic.pages import digest
from apps.clinic.revisions import EVERYONE
from apps.imports.models import Import
from apps.inbox.reading.statements import Who
from apps.patients.models import Patient

Content = TypeVar("Content")

RECONSIDERED_FOR = timedelta(days=14)
STOPPED_AFTER = timedelta(seconds=60)


class Door(models.TextChoices):
    LABORATORY = "laboratory", "Laboratory (HL7)"
    SCANNER = "scanner", "Scanner (DICOM)"
    FOLDER = "folder", "Watched folder"
    COMMAND = "command", "Command"


class Kind(models.TextChoices):
    RESULT = "result"
    SCAN = "scan", "Follicle report"
    CINE = "cine"
    SHEET = "sheet"
    ROW = "row", "Row of a sheet"
    DISPUTED = "disputed", "Value in a sheet"
    DISH = "dish", "Embryos in a sheet"
    UNREAD = "unread", "Message or file"


PARTS_OF_A_SHEET = (Kind.ROW, Kind.DISPUTED, Kind.DISH)


class Status(models.TextChoices):
    NEW = "new", "Being filed"
    FILED = "filed"
    UNCHANGED = "unchanged", "Nothing new"
    WAITING = "waiting"
    REFUSED = "refused", "Not taken"
    DISMISSED = "dismissed", "Set aside"


class Hold(models.TextChoices):
    """Why an item waits."""

    UNKNOWN_PATIENT = "unknown_patient", "Unknown patient"
    IDENTITY = "identity", "Is it hers?"
    UNMAPPED = "unmapped", "Unmapped"
    PRELIMINARY = "preliminary"
    QUESTIONED = "questioned", "Check the value"
    CLASH = "clash", "Differs from her record"
    PREGNANT = "pregnant", "Positive or negative?"
    NO_PLACE = "no_place", "No cycle for it"
    UNFIT = "unfit", "Cannot be filed"


class ItemQuerySet(models.QuerySet["Item"]):
    def waiting(self) -> Self:
        return self.filter(status=Status.WAITING)

    def for_clinical_staff(self) -> Self:
        return self.waiting().exclude(hold=Hold.UNMAPPED).exclude(kind=Kind.SHEET)

    def for_administrators(self) -> Self:
        return self.waiting().filter(Q(hold=Hold.UNMAPPED) | Q(kind=Kind.SHEET))

    def worth_another_try(self) -> Self:
        """Its patient has been registered, or her record has changed, since it was last tried."""
        is_here = Exists(Patient.objects.valid().filter(id_key=OuterRef("id_key")))
        since = Revision.objects.filter(number__gt=OuterRef("revision"))
        hers = since.filter(Q(patient_pk=OuterRef("patient")) | Q(patient_pk=EVERYONE))
        # What looked like the end of one cycle may be the start of the next, which has not been exported yet.
        passed_over = self.filter(status=Status.REFUSED, kind=Kind.RESULT, is_superseded=False)
        open_ = self.for_clinical_staff() | passed_over.filter(received_at__gt=timezone.now() - RECONSIDERED_FOR)
        return open_.filter(
            Q(is_here, Exists(since), hold=Hold.UNKNOWN_PATIENT) | Q(Exists(hers), patient__isnull=False)
        )

    def perhaps_mapped(self) -> Self:
        """Sheets, after an administrator's import, which saves its mapping."""
        imports = Import.objects.filter(revision__gt=OuterRef("revision"), by__isnull=False)
        return self.waiting().filter(Exists(imports), kind=Kind.SHEET, hold=Hold.UNMAPPED)

    def to_be_read(self, kind: str) -> Self:
        """Files that are a worker's to read, the first to arrive first."""
        is_claimed = Q(claimed_at__gt=timezone.now() - timedelta(seconds=settings.JOB_SECONDS))
        return self.filter(status=Status.NEW, kind=kind).exclude(is_claimed).order_by("pk")


class Item(models.Model):
    """One thing that arrived: a result, a report, a cine, a sheet, or a part of a sheet that needs a person."""

    door = models.CharField(max_length=10, choices=Door)
    kind = models.CharField(max_length=10, choices=Kind)
    received_at = models.DateTimeField(default=timezone.now)
    digest = models.CharField(max_length=64, unique=True)  # by which a repeat is known
    key = models.CharField(max_length=64, blank=True, db_index=True)  # shared by the versions of one thing
    is_superseded = models.BooleanField(default=False)
    is_in_doubt = models.BooleanField(default=False)  # whether it is the latest version
    content = models.JSONField(default=dict)  # one of `statements.py`
    file = models.FileField(blank=True)  # of a cine or a sheet, until it is filed
    file_name = models.CharField(max_length=255, blank=True)  # of a sheet
    code = models.ForeignKey("LabCode", models.PROTECT, null=True, related_name="items")
    source = models.ForeignKey(Import, models.PROTECT, null=True, related_name="+")  # that took its sheet in

    # Whom it names, and whose it was found to be.
    ids = models.JSONField(default=list)
    id_key = models.TextField(blank=True, db_index=True)
    name = models.CharField(max_length=200, blank=True)
    born = models.DateField(null=True)
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="+")
    is_assigned = models.BooleanField(default=False)  # a person chose the patient
    is_confirmed = models.BooleanField(default=False)  # a person said that it is hers

    status = models.CharField(max_length=10, choices=Status, default=Status.NEW, db_index=True)
    hold = models.CharField(max_length=20, choices=Hold, blank=True)
    reason = models.TextField(blank=True)
    answers = models.JSONField(default=dict)  # by the digest of each question that a person has answered
    filing = models.JSONField(null=True)  # what it, or an earlier version, put in her record
    revision = models.BigIntegerField(default=0)  # of the records, when it was last tried
    attempts = models.PositiveSmallIntegerField(default=0)  # at reading its file
    claimed_at = models.DateTimeField(null=True)  # by a command, which reads the file itself
    settled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = ItemQuerySet.as_manager()

    @property
    def audit_name(self) -> str:
        return self.get_kind_display().lower()

    @property
    def who(self) -> Who:
        return Who(tuple(self.ids), self.name, self.born)

    @property
    def was_replaced(self) -> bool:
        return self.is_superseded and self.status == Status.FILED

    @property
    def question(self) -> str:
        """Names what the user was shown, so that her answer settles nothing else."""
        return digest(self.reason)

    def says(self, kind: type[Content]) -> Content:
        return msgspec.convert(self.content, kind)


class LabCode(models.Model):
    """A laboratory's code for a test, from the first time that it was sent."""

    NOT_NEEDED = "none"

    sender = models.CharField(max_length=200, blank=True)
    code = models.CharField(max_length=200)
    label = models.CharField(max_length=200, blank=True)
    unit = models.CharField(max_length=200, blank=True)
    analyte = models.CharField(max_length=20, blank=True)  # blank until it is mapped

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sender", "code"], name="one_meaning_for_a_code")]

    @property
    def audit_name(self) -> str:
        return self.code


class Feed(models.Model):
    door = models.CharField(max_length=10, choices=Door, primary_key=True)
    since = models.DateTimeField(default=timezone.now)
    open_at = models.DateTimeField(null=True)  # when its process last said that it was ready
    delivered_at = models.DateTimeField(null=True)

    @classmethod
    def turned_on(cls) -> list["Feed"]:
        doors = settings.FEEDS.doors
        known = cls.objects.in_bulk(doors) if doors else {}
        return [known.get(door) or cls(door=door) for door in doors]

    @classmethod
    def note(cls, door: str, **times: datetime) -> None:
        if not cls.objects.filter(door=door).update(**times):
            cls.objects.get_or_create(door=door, defaults=times)

    @property
    def is_open(self) -> bool:
        return self.open_at is not None and timezone.now() - self.open_at < STOPPED_AFTER

    @property
    def is_quiet(self) -> bool:
        return timezone.now() - (self.delivered_at or self.since) > timedelta(hours=settings.FEEDS.quiet_hours)
