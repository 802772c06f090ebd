from dataclasses import fields
from functools import cached_property
from typing import Any, NoReturn, Self, TypeVar

from django.contrib.auth.models import AbstractUser
from django.core.serializers.json import DjangoJSONEncoder
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.clinic.sources import Source, current_source
from ivf.record.alerts import Thresholds
from ivf.record.catalogue import FIELDS, Catalogue, Field, Moment
from ivf.record.own import own_key
from ivf.record.values import Choice, Number, YesNo
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys

M = TypeVar("M", bound=models.Model)

STANDARD_LABELS = {field.label.casefold() for field in FIELDS.values()}


class Role(models.TextChoices):
    CLINICIAN = "clinician"
    EMBRYOLOGIST = "embryologist"
    NURSE = "nurse"
    ADMINISTRATOR = "administrator"


ROLE_FIELDS = {role: f"is_{role.value}" for role in Role}


class User(AbstractUser):
    is_clinician = models.BooleanField(
        "Clinician", default=False, help_text="Enters patients, cycles, transfers and outcomes; records decisions."
    )
    is_embryologist = models.BooleanField(
        "Embryologist", default=False, help_text="Enters embryos, transfers and outcomes; sets the twin policy."
    )
    is_nurse = models.BooleanField("Nurse", default=False, help_text="Enters visits, results and outcomes.")
    is_administrator = models.BooleanField(
        "Administrator", default=False, help_text="Has users, settings, history files, models and the audit trail."
    )
    times_sessions_ended = models.PositiveIntegerField(default=0)

    acting_token = ""  # during a request to the API, its token's name for the audit trail

    @property
    def audit_name(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    def get_session_auth_hash(self) -> str:
        """A session, or a sign-in that awaits its code, holds only while this stays the same."""
        state = f"{super().get_session_auth_hash()} {self.times_sessions_ended}"
        return salted_hmac("session", state, algorithm="sha256").hexdigest()

    def end_sessions(self) -> None:
        User.objects.filter(pk=self.pk).update(times_sessions_ended=models.F("times_sessions_ended") + 1)
        self.refresh_from_db(fields=["times_sessions_ended"])

    @property
    def roles(self) -> list[Role]:
        return [role for role, field in ROLE_FIELDS.items() if getattr(self, field)]

    @property
    def is_clinical(self) -> bool:
        return self.is_clinician or self.is_embryologist or self.is_nurse


class RecordQuerySet(models.QuerySet[M]):
    def valid(self) -> Self:
        return self.filter(entered_in_error="")


class Record(models.Model):
    """A clinical record. It is corrected or marked as entered in error, never deleted."""

    NOT_YET = "Its import has not finished"  # in place of a reason, on rows that are still hidden
    UNDONE = "Its import was undone"

    version = models.PositiveIntegerField(default=1)
    entered_in_error = models.CharField(max_length=200, blank=True)  # the reason
    source = models.CharField(max_length=4, choices=Source, blank=True, default=current_source)  # of its first entry

    objects = RecordQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def patient_pk(self) -> int:
        raise NotImplementedError


class AppendOnlyQuerySet(models.QuerySet[M]):
    def update(self, **values: Any) -> NoReturn:
        raise TypeError(f"{self.model.__name__} rows are never changed.")

    def delete(self) -> NoReturn:
        raise TypeError(f"{self.model.__name__} rows are never deleted.")


class AppendOnly(models.Model):
    """Something that happened, with who did it and when. `by` is empty for a command."""

    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"{type(self).__name__} rows are never changed.")
        super().save(**options)

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} rows are never deleted.")


class Revision(models.Model):
    """The number of the last write that could bear on a patient's advice. See `apps.clinic.revisions`."""

    patient_pk = models.BigIntegerField(unique=True)
    number = models.BigIntegerField(db_index=True)
    edited = models.BigIntegerField(db_default=0)  # that of the last which was no part of an import


class AuditEvent(AppendOnly):
    class Kind(models.TextChoices):
        READ = "read"
        CHANGE = "change"
        FILE = "file", "Import or export"
        ACCESS = "access", "Sign-in"

    kind = models.CharField(max_length=10, choices=Kind)
    action = models.CharField(max_length=100)
    subject = models.CharField(max_length=60, blank=True)
    token = models.TextField(blank=True, db_default="")  # what `by` acted through, if not a page
    patient = models.ForeignKey("patients.Patient", models.PROTECT, null=True, related_name="+")
    before = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    @property
    def is_about_its_author(self) -> bool:
        return self.subject == f"user {self.by_id}"


class OwnField(models.Model):
    """A field that the clinic has added to the catalogue."""

    class Kind(models.TextChoices):
        NUMBER = "number"
        CHOICE = "choice"
        YES_NO = "yes_no", "Yes or no"

    MOMENTS = {
        Moment.BEFORE_TREATMENT.value: "Before treatment",
        Moment.START.value: "At the start of stimulation",
        Moment.TRIGGER.value: "At trigger",
        Moment.LABORATORY.value: "In the laboratory",
        Moment.TRANSFER.value: "At transfer",
    }

    OURS = " (our own field)"  # after a label that a standard field has too

    label = models.CharField(max_length=80)
    name = models.CharField(
        "Column name",
        max_length=40,
        unique=True,
        validators=[RegexValidator(r"^[a-z][a-z0-9]*(_[a-z0-9]+)*\Z", "Use small letters, digits and underscores.")],
        help_text="As in history files, such as vitamin_d.",
    )
    kind = models.CharField(max_length=10, choices=Kind)
    known = models.PositiveSmallIntegerField(
        "When it is known", choices=MOMENTS, help_text="A question that is asked earlier never sees it."
    )
    unit = models.CharField(max_length=20, blank=True, help_text="For a number.")
    lowest = models.FloatField("Lowest possible value", null=True, blank=True)
    highest = models.FloatField("Highest possible value", null=True, blank=True)
    options = models.TextField("Choices", max_length=2000, blank=True, help_text="For a choice: one on each line.")
    prominent = models.BooleanField("Show it among the first on the form", default=False)
    retired = models.BooleanField(default=False, help_text="It leaves forms and training, and stays in exports.")

    @property
    def audit_name(self) -> str:
        return self.label

    @property
    def choices(self) -> list[str]:
        return [line.strip() for line in self.options.splitlines() if line.strip()]

    @property
    def key(self) -> str:
        return own_key(self.name)

    @property
    def has_a_standard_name(self) -> bool:
        return self.name in FIELDS

    def as_field(self) -> Field:
        span = -1e9 if self.lowest is None else self.lowest, 1e9 if self.highest is None else self.highest
        kinds: dict[str, Any] = {
            self.Kind.NUMBER: Number(*span, self.unit),
            self.Kind.CHOICE: Choice({choice: choice for choice in self.choices}),
            self.Kind.YES_NO: YesNo(),
        }
        label = self.label + self.OURS if self.label.casefold() in STANDARD_LABELS else self.label
        return Field(
            self.key, label, kinds[self.kind], known=Moment(self.known), folded=not self.prominent, retired=self.retired
        )


class Policy(AppendOnly):
    """One version of the clinic's rules. The newest is in force."""

    class Basis(models.TextChoices):
        PREGNANCY = "pregnancy", "of pregnancies"
        TRANSFER = "transfer", "of transfers"

    reason = models.CharField("Reason for the change", max_length=300)

    twin_limit_pct = models.FloatField("Twin limit (%)", default=15)
    twin_limit_basis = models.CharField("Counted as a share", max_length=10, choices=Basis, default=Basis.PREGNANCY)
    least_gain_pct = models.FloatField("Least gain from a second embryo (%)", default=25)
    single_for_carrier = models.BooleanField("One embryo for a gestational carrier", default=True)
    single_for_donor = models.BooleanField("One embryo with donor eggs", default=True)
    single_for_euploid = models.BooleanField("One embryo when a euploid one is available", default=True)
    single_under_egg_age = models.PositiveSmallIntegerField(
        "One embryo with a good blastocyst (BB or better) under egg age", default=38, null=True, blank=True
    )

    single_at_any_stage_under = models.PositiveSmallIntegerField(
        "One embryo, whatever its stage and grade, under egg age", default=35, null=True, blank=True
    )
    single_for_malformation = models.BooleanField("One embryo for a malformed uterus", default=True)
    transfers_mosaics = models.BooleanField("Mosaic embryos may be transferred", default=True)

    ohss_oocytes = models.PositiveSmallIntegerField("OHSS risk: oocytes, more than", default=18)
    ohss_follicles = models.PositiveSmallIntegerField("OHSS risk: follicles of 11 mm or more, from", default=19)
    ohss_e2_pg_ml = models.FloatField("OHSS risk: E2 at trigger from (pg/mL)", default=5000)
    high_progesterone_ng_ml = models.FloatField("High progesterone at trigger, from (ng/mL)", default=1.5)
    thin_endometrium_mm = models.FloatField("Thin endometrium, under (mm)", default=7)

    ready_follicles = models.PositiveSmallIntegerField("Ready for the trigger: this many follicles", default=3)
    ready_mm = models.FloatField("Ready for the trigger: follicles of at least (mm)", default=17)
    retrieval_after_hours = models.FloatField("From trigger to retrieval (hours)", default=36)

    lowest_dose_iu = models.FloatField("Lowest starting dose (IU)", default=100)
    highest_dose_iu = models.FloatField("Highest starting dose (IU)", default=300)
    dose_step_iu = models.FloatField("Dose step (IU)", default=12.5)
    target_oocytes = models.PositiveSmallIntegerField("Default target (oocytes)", default=12)
    excessive_cap_pct = models.FloatField("Cap on the chance of more than 18 oocytes (%)", default=20)
    low_amh_ng_ml = models.FloatField("Low response: AMH under (ng/mL)", default=1.2)
    high_amh_ng_ml = models.FloatField("High response: AMH over (ng/mL)", default=3.4)
    low_afc = models.PositiveSmallIntegerField("Low response: follicle count under", default=5)
    high_afc = models.PositiveSmallIntegerField("High response: follicle count over", default=24)

    amh_unit = models.CharField(
        "AMH is entered and shown in", max_length=10, choices={"ng/mL": "ng/mL", "pmol/L": "pmol/L"}, default="ng/mL"
    )
    e2_unit = models.CharField(
        "E2 is entered and shown in", max_length=10, choices={"pg/mL": "pg/mL", "pmol/L": "pmol/L"}, default="pg/mL"
    )
    progesterone_unit = models.CharField(
        "Progesterone is entered and shown in",
        max_length=10,
        choices={"ng/mL": "ng/mL", "nmol/L": "nmol/L"},
        default="ng/mL",
    )
    best_cleavage_grade = models.PositiveSmallIntegerField(
        "The best day-3 grade in your laboratory",
        choices={1: "1 is best", 4: "4 is best, 1 is worst", 5: "5 is best, 1 is worst"},
        default=1,
    )

    shows_research = models.BooleanField("Research: offer the analysis of uterine motion", default=True)

    @classmethod
    def current(cls) -> "Policy":
        """The defaults, unsaved, until someone has set a policy."""
        return _policy_in_force()

    @property
    def version(self) -> int:
        return self.pk or 0

    @cached_property
    def catalogue(self) -> Catalogue:
        """The standard fields with the clinic's own, as they are now."""
        return Catalogue(FIELDS | {own.key: own.as_field() for own in _own_fields(None)})

    def field(self, name: str) -> Field:
        return FIELDS.get(name) or self.catalogue[name]

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{field.name: getattr(self, field.name) for field in fields(Thresholds)})

    @property
    def units(self) -> dict[str, str]:
        e2 = dict.fromkeys(("baseline_e2_pg_ml", "e2_pg_ml", "trigger_e2_pg_ml"), self.e2_unit)
        progesterone = dict.fromkeys(("progesterone_ng_ml", "trigger_progesterone_ng_ml"), self.progesterone_unit)
        return {"amh_ng_ml": self.amh_unit, **e2, **progesterone}


@once_a_page
def _policy_in_force() -> Policy:
    return next(iter(_latest_policy(None)), None) or Policy()


@statements.records
def _latest_policy(_: Keys) -> models.QuerySet[Policy]:
    return Policy.objects.order_by("-pk")[:1]


@statements.records
def _own_fields(_: Keys) -> models.QuerySet[OwnField]:
    return OwnField.objects.order_by("pk")


class Letterhead(models.Model):
    """What every handout carries. There is at most one."""

    name = models.CharField("The clinic’s name", max_length=120, blank=True)
    next_steps = models.TextField(
        max_length=1000,
        blank=True,
        help_text="It ends every handout: whom to ring, for example.",
    )
    logo = models.TextField(blank=True)  # a PNG, as a data address

    @classmethod
    def current(cls) -> "Letterhead":
        return cls.objects.first() or cls()


class LooseFile(models.Model):
    """A file in the store that no record names: not yet, or no longer. See `files.py`."""

    name = models.CharField(max_length=100)
    remove_at = models.DateTimeField(default=timezone.now)
