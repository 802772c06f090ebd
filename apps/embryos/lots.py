"""Frozen eggs. Those of one retrieval are a lot, which has the age at which they were collected."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from django.db.models import QuerySet

from apps.cycles.history import cycle_rows
from apps.cycles.models import Cycle
from apps.embryos.models import EggWarming
from ivf.record.treatment import from_row
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys


class Lot(NamedTuple):
    cycle: Cycle
    egg_age: float | None
    frozen: int
    warmed: int

    @property
    def left(self) -> int:
        return max(0, self.frozen - self.warmed)


def lots_of(patients: Collection[int]) -> list[Lot]:
    """The earliest first, with those that are used up. A history file says which lot it warmed by `source_cycle_id`."""
    if not (cycles := _that_froze_eggs(patients)):
        return []
    warmed = Counter[int | None]()
    for lot, count in EggWarming.objects.valid().filter(lot__in=cycles).values_list("lot", "warmed"):
        warmed[lot] += count
    imported = Cycle.objects.valid().filter(source_cycle__in=cycles, cycle_type="frozen_eggs")
    for thaw in imported.exclude(egg_warmings__entered_in_error=""):
        warmed[thaw.source_cycle_id] += thaw.eggs_warmed or 0
    treatments = {pk: from_row(row) for pk, row in cycle_rows(patients).items()}
    return [
        Lot(cycle, treatments[cycle.pk].age_of_eggs, frozen, warmed[cycle.pk])
        for cycle in cycles
        if (frozen := treatments[cycle.pk].eggs_frozen)
    ]


@statements.shared
@statements.records
def _that_froze_eggs(patients: Keys) -> QuerySet[Cycle]:
    with_eggs = Cycle.objects.valid().filter(patient__in=patients).exclude(eggs_frozen=None, cycle_type="fresh")
    return with_eggs.exclude(cycle_type__in=["frozen", "frozen_eggs"]).newest_first().reverse()


def warmed_from_no_lot(patient_pk: int) -> list[Cycle]:
    """Her cycles that warmed eggs without saying which, so that no lot has been counted down."""
    cycles = Cycle.objects.valid().filter(patient=patient_pk, source_cycle=None, eggs_warmed__gt=0)
    return list(cycles.exclude(egg_warmings__entered_in_error=""))
