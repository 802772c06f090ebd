import math
import re
from collections.abc import Iterable
from datetime import date
from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from apps.clinic.models import Record, RecordQuerySet
from apps.clinic.sources import Source
from apps.patients.models import Patient
from ivf.record import stimulation
from ivf.record.catalogue import (
    CANCELLATIONS,
    CYCLE_TYPES,
    EGG_SOURCES,
    FIELDS,
    ID_LENGTH,
    OUTCOME_FIELDS,
    RESULTS,
    TRANSFER_FIELDS,
    WITH_DISH,
    WITH_RETRIEVAL,
    Moment,
)
from ivf.record.dates import Start, said
from ivf.record.rows import Row, known
from ivf.record.treatment import Treatment, from_row
from ivf.record.values import Reading, plain
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


def age_on(day: date, born: date) -> float:
    """Rounded down to a tenth of a year, and a whole number on each birthday, since rules turn on those."""
    years = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
    birthday = date(born.year + years, born.month, 1).toordinal() + born.day - 1
    return years + max(0, math.floor((day.toordinal() - birthday) / 36.6)) / 10


class CycleQuerySet(RecordQuerySet["Cycle"]):
    def newest_first(self) -> Self:
        return self.order_by(F("start_date").desc(nulls_last=True), F("start_year").desc(nulls_last=True), "-pk")


class Cycle(Record):
    """A column named as in the catalogue holds that field. Null or blank is unknown, never 0."""

    OF_ANOTHER = "a linked patient's cycle"

    class NoTransfer(models.TextChoices):
        NO_EMBRYO = "no_embryo", "No embryo to transfer"
        DEFERRED = "deferred", "No transfer in this cycle (freeze-all or postponed)"

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="cycles")
    clinic_id = models.CharField(max_length=ID_LENGTH)
    start_date = models.DateField(null=True, db_index=True)
    start_year = models.PositiveSmallIntegerField(null=True)  # where a history gives no more than that
    cycle_type = models.CharField(max_length=20, choices=CYCLE_TYPES, default="fresh")
    is_history = models.BooleanField(default=False, db_default=False)  # it was over when a file brought it
    source_cycle = models.ForeignKey("self", models.PROTECT, null=True, related_name="frozen_cycles")

    age = models.FloatField()
    egg_source = models.CharField(max_length=10, choices=EGG_SOURCES)
    egg_age = models.FloatField(null=True)
    gestational_carrier = models.BooleanField(null=True)
    infertility_years = models.FloatField(null=True)
    previous_cycles = models.PositiveSmallIntegerField(null=True)
    previous_pregnancies = models.PositiveSmallIntegerField(null=True)
    previous_births = models.PositiveSmallIntegerField(null=True)
    diagnoses = models.CharField(max_length=200, blank=True)

    protocol = models.CharField(max_length=60, blank=True)
    starting_dose_iu = models.FloatField(null=True)
    starting_dose_ug = models.FloatField(null=True)
    total_dose_iu = models.FloatField(null=True)
    stimulation_days = models.PositiveSmallIntegerField(null=True)
    trigger_date = models.DateField(null=True)
    trigger_time = models.TimeField(null=True)
    cancelled = models.CharField(max_length=20, choices=CANCELLATIONS, blank=True)
    ohss = models.BooleanField(null=True)

    retrieval_date = models.DateField(null=True)
    oocytes = models.PositiveSmallIntegerField(null=True)
    mature_oocytes = models.PositiveSmallIntegerField(null=True)
    eggs_frozen = models.PositiveSmallIntegerField(null=True)
    eggs_warmed = models.PositiveSmallIntegerField(null=True)
    eggs_by_ivf = models.PositiveSmallIntegerField(null=True)
    eggs_by_icsi = models.PositiveSmallIntegerField(null=True)
    fertilised = models.PositiveSmallIntegerField(null=True)
    insemination = models.CharField(max_length=10, blank=True)
    blastocysts = models.PositiveSmallIntegerField(null=True)
    biopsied = models.PositiveSmallIntegerField(null=True)
    euploid = models.PositiveSmallIntegerField(null=True)
    embryos_frozen = models.PositiveSmallIntegerField(null=True)

    endometrium_pattern = models.CharField(max_length=60, blank=True)
    no_transfer = models.CharField("Ended without a transfer", max_length=10, choices=NoTransfer, blank=True)
    extras = models.JSONField(default=dict)  # by name, the standard fields that have no column or record
    own = models.JSONField(default=dict)  # by name, the clinic's own fields

    objects = CycleQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [models.Index(fields=["start_date"], condition=Q(is_history=False), name="followed_cycles")]
        constraints = [
            models.UniqueConstraint(fields=["clinic_id"], condition=Q(entered_in_error=""), name="one_cycle_for_an_id"),
            models.CheckConstraint(condition=Q(fertilised__lte=F("oocytes")), name="fertilised_within_oocytes"),
            models.CheckConstraint(condition=Q(egg_source__in=list(EGG_SOURCES)), name="egg_source_is_stated"),
            models.CheckConstraint(condition=Q(eggs_frozen__lte=F("oocytes")), name="eggs_frozen_within_oocytes"),
            models.CheckConstraint(condition=Q(blastocysts__lte=F("oocytes")), name="blastocysts_within_oocytes"),
            models.CheckConstraint(condition=Q(euploid__lte=F("biopsied")), name="euploid_within_biopsied"),
            models.CheckConstraint(condition=Q(trigger_date__gte=F("start_date")), name="trigger_after_start"),
            models.CheckConstraint(condition=Q(retrieval_date__gte=F("start_date")), name="retrieval_after_start"),
            models.CheckConstraint(condition=Q(retrieval_date__gte=F("trigger_date")), name="retrieval_after_trigger"),
        ]

    @property
    def audit_name(self) -> str:
        return f"cycle {self.clinic_id}"

    def get_absolute_url(self) -> str:
        return reverse("cycle", args=[self.pk])

    @property
    def patient_pk(self) -> int:
        return self.patient_id

    @property
    def title(self) -> str:
        """A file's row with nothing to know it by gets a digest and its place as an ID, which tell a reader nothing."""
        return "without an ID" if re.fullmatch(r"[0-9a-f]{16}-\d+", self.clinic_id) else self.clinic_id

    @property
    def start(self) -> Start | None:
        return self.start_date or self.start_year

    def name_in(self, other: "Cycle") -> str:
        """Another patient's ID must not enter her advice, which is stored, and goes out in her copy."""
        return self.clinic_id if self.patient_id == other.patient_id else self.name_for_others

    @property
    def name_for_others(self) -> str:
        return f"{self.OF_ANOTHER} ({self.start_in_words})"

    @property
    def start_in_words(self) -> str:
        return said(self.start) if self.start else "undated"

    @property
    def columns(self) -> Row:
        """Those of its own columns that are known."""
        values = {name: getattr(self, name) for name in CYCLE_COLUMNS}
        return known({"cycle_id": self.clinic_id, "start_date": self.start, **values})

    @property
    def treatment(self) -> Treatment:
        """As far as its own columns tell, which is enough for the rules about its events."""
        return from_row(self.columns)

    @property
    def is_fresh(self) -> bool:
        return self.cycle_type == "fresh"

    @property
    def has_retrieval(self) -> bool:
        return self.cycle_type in WITH_RETRIEVAL

    @property
    def has_dish(self) -> bool:
        return self.cycle_type in WITH_DISH

    @property
    def may_transfer(self) -> bool:
        return self.cycle_type != "egg_freezing"

    @property
    def ending(self) -> str:
        """Why there will be no transfer, or blank while there may be one."""
        if self.cancelled:
            stage = "before retrieval" if self.has_retrieval and not self.oocytes else "before transfer"
            return f"Cancelled {stage}: {self.get_cancelled_display().lower()}"
        return self.get_no_transfer_display()


@once_a_page
def cycles_of(patient_pk: int) -> dict[int, Cycle]:
    """The newest first, with those that were entered in error."""
    return {cycle.pk: cycle for cycle in _cycles([patient_pk])}


@statements.records
def _cycles(patients: Keys) -> CycleQuerySet:
    return Cycle.objects.filter(patient__in=patients).exclude(entered_in_error=Cycle.NOT_YET).newest_first()


# The catalogue's fields that are plain columns of a cycle.
CYCLE_COLUMNS = tuple(field.name for field in Cycle._meta.fields if field.name in FIELDS.keys() - {"start_date"})

_KEPT_ELSEWHERE = {*RESULTS, *TRANSFER_FIELDS, *OUTCOME_FIELDS, *FIELDS.known_at(Moment.IDENTITY), "twins_unsafe"}
EXTRAS = FIELDS.keys() - CYCLE_COLUMNS - _KEPT_ELSEWHERE


class Measurement(Record):
    """A result as it was entered. One whose day is not known is placed by its cycle, or else by the day of entry."""

    patient = models.ForeignKey(Patient, models.PROTECT, related_name="measurements")
    cycle = models.ForeignKey(Cycle, models.PROTECT, null=True, related_name="measurements")
    name = models.CharField(max_length=40)
    comparator = models.CharField(max_length=1, blank=True)
    value = models.FloatField()
    unit = models.CharField(max_length=10, blank=True)
    date = models.DateField(null=True)  # when it was taken
    entered_on = models.DateField(null=True)  # not kept for a file's

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(cycle__isnull=False) | Q(date__isnull=False) | Q(entered_on__isnull=False),
                name="result_is_placed_in_time",
            )
        ]

    @property
    def audit_name(self) -> str:
        return FIELDS[self.name].label

    @property
    def patient_pk(self) -> int:
        return self.patient_id

    @property
    def reading(self) -> Reading:
        """In the catalogue's unit."""
        return RESULTS[self.name].converted(Reading(self.value, self.comparator), self.unit)

    def as_typed(self, unit: str) -> str:
        """What to put in a box that is labelled with `unit`."""
        return f"{self.comparator}{plain(self.value)} {'' if self.unit == unit else self.unit}".strip()


class ChartEntry(Record):
    """A visit or a dose. A file that is brought again must leave alone what a person has done to it."""

    entered_by_hand = models.JSONField(null=True)  # for each column that has been changed, and false if by a file
    moved_from = models.JSONField(null=True)  # the days that it has had

    class Meta:
        abstract = True

    def was_entered(self, column: str) -> bool:
        """By a person or a feed, and not by a file. A value that someone cleared counts too."""
        from_the_start = self.source != Source.FILE and getattr(self, column) is not None
        return bool((self.entered_by_hand or {}).get(column, from_the_start))

    def entered_after(self, columns: Iterable[str], *, by_hand: bool) -> dict[str, bool]:
        """`entered_by_hand`, once these have been changed."""
        return {**(self.entered_by_hand or {}), **dict.fromkeys(columns, by_hand)}


class Visit(ChartEntry):
    """One day's scan and blood results, in the units that the columns name."""

    EVENT_COLUMNS = (
        *("follicles_left", "follicles_right", "comparators"),
        *("date", "leading_only", "next_visit", "no_blood", *stimulation.VISIT_RESULTS),
    )

    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="visits")
    date = models.DateField()
    follicles_left = models.JSONField(null=True)  # diameters in mm, largest first; null if it was not measured
    follicles_right = models.JSONField(null=True)
    leading_only = models.BooleanField(default=False)
    endometrium_mm = models.FloatField(null=True)
    e2_pg_ml = models.FloatField(null=True)
    lh_iu_l = models.FloatField(null=True)
    progesterone_ng_ml = models.FloatField(null=True)
    comparators = models.JSONField(default=dict)  # by name, `<` or `>` for a result beyond the assay
    next_visit = models.DateField(null=True)
    no_blood = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cycle", "date"], condition=Q(entered_in_error=""), name="one_visit_a_day"),
            models.CheckConstraint(condition=Q(next_visit__gt=F("date")), name="next_visit_is_later"),
        ]

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @property
    def event(self) -> stimulation.Visit:
        return self.event_of(*(getattr(self, name) for name in self.EVENT_COLUMNS))

    @staticmethod
    def event_of(*columns: Any) -> stimulation.Visit:
        """From the values of `EVENT_COLUMNS`."""
        left, right, comparators, day, leading_only, next_visit, no_blood, *values = columns
        left, right = (None if sizes is None else tuple(sizes) for sizes in (left, right))
        results = {
            name: Reading(value, comparators.get(name, ""))
            for name, value in zip(stimulation.VISIT_RESULTS, values, strict=True)
            if value is not None
        }
        return stimulation.Visit(day, left, right, leading_only, next_visit=next_visit, no_blood=no_blood, **results)

    @staticmethod
    def columns_of(event: stimulation.Visit) -> dict[str, object]:
        columns: dict[str, Any] = event._asdict() | {"comparators": {}}
        if event.has_blood_results:
            columns["no_blood"] = False
        for side in stimulation.SIDES:
            if columns[side] is not None:
                columns[side] = sorted(columns[side], reverse=True)
        for name in stimulation.VISIT_RESULTS:
            if reading := columns[name]:
                columns[name] = reading.value
                if reading.comparator:
                    columns["comparators"][name] = reading.comparator
        return columns


class Dose(ChartEntry):
    """See `stimulation.Dose`."""

    EVENT_COLUMNS = stimulation.Dose._fields

    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="doses")
    date = models.DateField()
    amount = models.FloatField()
    unit = models.CharField(max_length=2, choices={unit: unit for unit in stimulation.STARTING_DOSES})
    drug = models.CharField(max_length=60, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cycle", "date", "drug", "unit"], condition=Q(entered_in_error=""), name="one_dose_of_a_drug"
            ),
            models.CheckConstraint(condition=Q(amount__gte=0), name="dose_is_not_negative"),
        ]

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @property
    def event(self) -> stimulation.Dose:
        return stimulation.Dose(self.date, self.amount, self.unit, self.drug)
