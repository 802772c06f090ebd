"""Every embryo's course, read in a few queries, and the counts that follow from it for each cycle."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from apps.clinic.sources import Source
from apps.cycles.history import Patients, belonging_to
from apps.embryos.models import Embryo, Observation, Warming, latest_grade
from ivf.record.catalogue import WITH_DISH
from ivf.record.dish import Cultured, Fate, dish_counts, has_stopped, is_blastocyst
from ivf.record.grades import Grade, as_last_seen
from ivf.record.rows import Row
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys


class Traced(NamedTuple):
    origin: int  # the primary key of the cycle that made the embryo
    transferred_in: int | None  # and of the cycle of its transfer
    source: str
    pgt: str
    biopsy_day: int | None
    storage: str
    grades: Sequence[Grade]
    warmings: Sequence[Warming]

    @property
    def grade(self) -> Grade:
        return latest_grade(self.grades, self.warmings)

    @property
    def last_graded(self) -> int:
        return max((grade.day or 0 for grade in self.grades), default=0)

    @property
    def fate(self) -> Fate:
        if self.transferred_in == self.origin:
            return Fate.TRANSFERRED
        if self.warmings or self.storage == Embryo.Storage.FROZEN:
            return Fate.FROZEN
        if self.transferred_in or self.storage == Embryo.Storage.GIVEN:
            return Fate.TRANSFERRED
        is_growing = self.storage == Embryo.Storage.IN_CULTURE and not has_stopped(self.grade)
        return Fate.IN_CULTURE if is_growing else Fate.DISCARDED


def traced_embryos(patients: Patients = None, *, imported: bool = True) -> list[Traced]:
    """Without `imported`, those that are known only from a history file are left out."""
    if not (embryos := list(_embryos(patients, imported))):
        return []
    seen, warmed = defaultdict(list), defaultdict(list)
    for embryo, *parts in _observations(patients, imported):
        seen[embryo].append(_grade(*parts))
    for warming in _warmings(patients):
        warmed[warming.embryo_id].append(warming)
    return [Traced._make([*values, seen.get(pk, ()), warmed.get(pk, ())]) for pk, *values in embryos]


@statements.shared
@statements.rows
def _embryos(patients: Keys, imported: bool) -> QuerySet[Embryo, Any]:
    wanted = belonging_to(patients, "cycle__patient") & (Q() if imported else ~Q(source=Source.FILE))
    columns = ("pk", "cycle_id", "placement__transfer__cycle_id", "source", "pgt", "biopsy_day", "storage")
    return Embryo.objects.valid().filter(wanted).order_by("pk").values_list(*columns)


@statements.shared
@statements.rows
def _observations(patients: Keys, imported: bool) -> QuerySet[Observation, Any]:
    wanted = belonging_to(patients, "embryo__cycle__patient") & (Q() if imported else ~Q(embryo__source=Source.FILE))
    return Observation.objects.valid().filter(wanted).values_list("embryo_id", *Grade._fields)


@statements.shared
@statements.records
def _warmings(patients: Keys) -> QuerySet[Warming]:
    return Warming.objects.valid().filter(belonging_to(patients, "embryo__cycle__patient")).order_by("pk")


def counts_by_cycle(embryos: Sequence[Traced], rows: Mapping[int, Row]) -> dict[int, Row]:
    """A history file lists only the embryos that were transferred, which says nothing of the rest of the dish."""
    dishes, survivals = defaultdict(list), defaultdict(list)
    for embryo in embryos:
        if embryo.source != Source.FILE:
            dishes[embryo.origin].append(Cultured(embryo.grades, embryo.fate, embryo.pgt, embryo.biopsy_day))
        for warming in embryo.warmings:
            if is_blastocyst(as_last_seen(embryo.grades)):
                survivals[warming.cycle_id].append(warming.result != Warming.Result.LOST)

    counts = {
        cycle: dish_counts(dish, rows[cycle].get("fertilised"), rows[cycle].get("oocytes"))
        for cycle, dish in dishes.items()
        if cycle in rows and rows[cycle]["cycle_type"] in WITH_DISH
    }
    for cycle in survivals.keys() & rows.keys():
        counts[cycle] = {"blastocysts_warmed": len(survivals[cycle]), "blastocysts_survived": sum(survivals[cycle])}
    return counts


@lru_cache(maxsize=4096)
def _grade(*parts: Any) -> Grade:
    """A large history has few distinct grades, so they are shared."""
    return Grade(*parts)
