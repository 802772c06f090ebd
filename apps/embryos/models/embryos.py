from collections.abc import Sequence
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from apps.clinic.models import Record, RecordQuerySet
from apps.cycles.models import Cycle
from apps.embryos.models.warmings import Warming
from ivf.record.catalogue import PGT_RESULTS
from ivf.record.dish import CULTURED_PRONUCLEI, after_warming, has_stopped
from ivf.record.grades import ARRESTED, ZYGOTE, Grade, as_last_seen, read_grades


class EmbryoQuerySet(RecordQuerySet["Embryo"]):
    def stored(self) -> Self:
        return self.valid().filter(placement=None, storage=Embryo.Storage.FROZEN)

    def in_culture(self) -> Self:
        """Without those that have stopped."""
        later = Observation.objects.valid().filter(embryo=OuterRef("embryo"), day__gt=OuterRef("day"))
        last = Observation.objects.valid().filter(~Exists(later), embryo=OuterRef("pk"))
        unfertilised = Q(stage=ZYGOTE, pronuclei__isnull=False) & ~Q(pronuclei__in=CULTURED_PRONUCLEI)
        stopped = Exists(last.filter(Q(stage=ARRESTED) | unfertilised))
        return self.valid().filter(~stopped, placement=None, storage=Embryo.Storage.IN_CULTURE)


class Embryo(Record):
    """`cycle` is the retrieval that made it or, where that is unknown, the frozen cycle that first recorded it.

    The egg's age and source are that cycle's, so that a correction there reaches every later transfer.
    """

    class Storage(models.TextChoices):
        IN_CULTURE = "in_culture", "In culture"
        FROZEN = "frozen"
        DISCARDED = "discarded"
        WARMED = "warmed"
        GIVEN = "given", "Used for another patient"  # whose record has been erased

    CHOSEN_IN_THE_GRID = Storage.choices[:3]

    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="embryos", db_index=False)
    number = models.PositiveSmallIntegerField()
    # An erased donor's embryo joins its recipient's cycle. If that has its number already, it is listed under another.
    straw_number = models.PositiveSmallIntegerField(null=True)
    pgt = models.CharField(max_length=20, choices=PGT_RESULTS, blank=True)  # blank counts as untested
    biopsy_day = models.PositiveSmallIntegerField(null=True)
    storage = models.CharField(max_length=10, choices=Storage, default=Storage.IN_CULTURE)

    objects = EmbryoQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_embryo_for_a_number")]

    @property
    def name(self) -> str:
        return f"{self.straw_number} (listed as {self.number})" if self.straw_number else str(self.number)

    @property
    def audit_name(self) -> str:
        return f"embryo {self.name}"

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @cached_property
    def is_transferred(self) -> bool:
        return hasattr(self, "placement")

    @property
    def is_settled_elsewhere(self) -> bool:
        """Its state follows from a transfer or a warming, and is not the grid's to change."""
        is_out = bool(self.warmed) and self.warmed[-1].result != Warming.Result.REFROZEN
        return self.is_transferred or is_out or self.storage == self.Storage.GIVEN

    @property
    def has_stopped(self) -> bool:
        """It was left in the dish, and needs no more work. Nobody has to mark it as discarded."""
        return self.storage == self.Storage.IN_CULTURE and not self.is_transferred and has_stopped(self.grade)

    def is_transferred_in(self, cycle: Cycle) -> bool:
        return self.is_transferred and self.placement.transfer.cycle_id == cycle.pk

    @cached_property
    def warmed(self) -> list[Warming]:
        """The earliest first."""
        return sorted((each for each in self.warmings.all() if not each.entered_in_error), key=lambda each: each.pk)

    def warming_in(self, cycle: Cycle) -> Warming | None:
        return next((each for each in self.warmed if each.cycle_id == cycle.pk), None)

    @property
    def is_tested(self) -> bool:
        return self.pgt not in ("", "untested")

    @property
    def frozen_day(self) -> int | None:
        """That of its last grade in the dish: no later one is taken while it is frozen."""
        was_frozen = self.storage == self.Storage.FROZEN or self.warmed
        return max(filter(None, self.by_day), default=None) if was_frozen else None

    @property
    def state(self) -> str:
        if self.is_transferred:
            return "Transferred"
        if self.warmed and self.warmed[-1].result == Warming.Result.LOST:
            return "Did not survive warming"
        if self.warmed and self.storage == self.Storage.FROZEN:
            return "Refrozen"
        if self.storage == self.Storage.FROZEN and self.frozen_day:
            return f"Frozen on day {self.frozen_day}"
        if self.has_stopped:
            if self.grade.stage == ARRESTED:
                return "Arrested"
            return "Abnormally fertilised" if self.grade.pronuclei else "Not fertilised"
        return self.get_storage_display()

    @property
    def pgt_in_words(self) -> str:
        """For the middle of a sentence. Blank if it was not tested."""
        said = PGT_RESULTS[self.pgt] if self.is_tested else ""
        return f"PGT {said.lower()}" if self.pgt in ("pending", "no_result") else said[:1].lower() + said[1:]

    @cached_property
    def by_day(self) -> dict[int | None, "Observation"]:
        return {seen.day: seen for seen in self.observations.all() if not seen.entered_in_error}

    @cached_property
    def grade(self) -> Grade:
        return latest_grade([seen.grade for seen in self.by_day.values()], self.warmed)

    @property
    def grade_in_dish(self) -> Grade:
        return as_last_seen([seen.grade for seen in self.by_day.values()])

    def name_in(self, cycle: Cycle) -> str:
        """One from another cycle is named with that cycle, since each dish counts from 1."""
        return self.name if self.cycle_id == cycle.pk else f"{self.name} of {self.cycle.name_in(cycle)}"


class Observation(Record):
    """An embryo on one day: the grade as typed, and its parts as they were understood at the time."""

    embryo = models.ForeignKey(Embryo, models.PROTECT, related_name="observations")
    typed = models.CharField(max_length=60)

    stage = models.CharField(max_length=10, blank=True)
    day = models.PositiveSmallIntegerField(null=True)
    cells = models.PositiveSmallIntegerField(null=True)
    number = models.PositiveSmallIntegerField(null=True)
    best_number = models.PositiveSmallIntegerField(null=True)
    fragmentation_pct = models.PositiveSmallIntegerField(null=True)
    evenness = models.CharField(max_length=10, blank=True)
    expansion = models.PositiveSmallIntegerField(null=True)
    inner_cell_mass = models.CharField(max_length=1, blank=True)
    trophectoderm = models.CharField(max_length=1, blank=True)
    pronuclei = models.PositiveSmallIntegerField(null=True)
    hatching = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["embryo", "day"], condition=Q(entered_in_error=""), name="one_observation_a_day"
            )
        ]

    @property
    def patient_pk(self) -> int:
        return self.embryo.patient_pk

    @property
    def grade(self) -> Grade:
        return Grade._make(getattr(self, part) for part in Grade._fields)


def latest_grade(in_dish: Sequence[Grade], warmings: Sequence[Warming]) -> Grade:
    grade = as_last_seen(in_dish)
    for warming in warmings:
        if warming.grade_after:
            grade = after_warming(grade, read_grades(warming.grade_after)[0])
    return grade
