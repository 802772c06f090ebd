from django.db import models
from django.db.models import F, Q

from apps.clinic.models import Record
from apps.cycles.models import Cycle


class Warming(Record):
    """One embryo, in the frozen cycle that warmed it."""

    CYCLE_TYPE = "frozen"

    class Result(models.TextChoices):
        SURVIVED = "survived"
        REFROZEN = "refrozen", "Survived, and was refrozen"
        DISCARDED = "discarded", "Survived, and was discarded"
        LOST = "lost", "Did not survive"

    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="warmings")
    embryo = models.ForeignKey("Embryo", models.PROTECT, related_name="warmings")
    date = models.DateField()
    result = models.CharField(max_length=10, choices=Result)
    grade_after = models.CharField(max_length=60, blank=True)  # as a history file spells it, with its scheme

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["embryo", "cycle"], condition=Q(entered_in_error=""), name="one_warming_a_cycle"
            ),
            models.UniqueConstraint(
                fields=["embryo"], condition=Q(entered_in_error="") & ~Q(result="refrozen"), name="leaves_storage_once"
            ),
        ]

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @property
    def origin(self) -> Cycle:
        return self.embryo.cycle


class EggWarming(Record):
    """Eggs of one lot. Where one of two patients has been erased, her side is empty and the other keeps the count."""

    CYCLE_TYPE = "frozen_eggs"

    cycle = models.ForeignKey(Cycle, models.PROTECT, null=True, related_name="egg_warmings")
    lot = models.ForeignKey(Cycle, models.PROTECT, null=True, related_name="warmings_of_its_eggs")
    date = models.DateField(null=True)
    warmed = models.PositiveSmallIntegerField()
    survived = models.PositiveSmallIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["cycle", "lot"], condition=Q(entered_in_error=""), name="one_warming_of_a_lot"
            ),
            models.CheckConstraint(condition=Q(survived__lte=F("warmed")), name="survived_within_warmed"),
        ]

    @property
    def patient_pk(self) -> int:
        return next(cycle.patient_id for cycle in (self.cycle, self.lot) if cycle)

    @property
    def origin(self) -> Cycle | None:
        return self.lot
