"""Embryos with all that a page shows of each: its cycle, grades, warmings and transfer."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from apps.cycles.models import Cycle
from apps.embryos.models import Embryo, Observation, Placement, Transfer, Warming
from apps.patients.models import whose_embryos_she_may_receive
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


@once_a_page
def embryos_of(patient_pk: int) -> list[Embryo]:
    """Those that her cycles made or first recorded, with those entered in error."""
    return in_full(_of_patients([patient_pk]))


def stored_by(patient_pk: int) -> list[Embryo]:
    hers = _on_record(embryos_of(patient_pk))
    stored = {pk for (pk,) in _stored([patient_pk])} if hers else set()
    return [embryo for embryo in hers if embryo.pk in stored]


def within_reach_of(cycle: Cycle) -> list[Embryo]:
    """Her own, those of the patients whose embryos she may receive, and any that this cycle has had already."""
    owners = {cycle.patient_id, *whose_embryos_she_may_receive(cycle.patient_id)}
    embryos = [embryo for owner in owners for embryo in embryos_of(owner)]
    if cycle.egg_source == "donor":
        embryos += in_full(embryo for embryo in _used_in([cycle.pk]) if embryo not in embryos)
    return sorted(_on_record(embryos), key=_place_in_the_laboratory)


def transferred_by(transfer: Transfer) -> list[Embryo]:
    return in_full(_of_transfers([transfer.pk]))


def in_full(embryos: Iterable[Embryo]) -> list[Embryo]:
    """The number of queries does not depend on the number of embryos."""
    by_pk = {embryo.pk: embryo for embryo in sorted(embryos, key=_place_in_the_laboratory)}
    if not by_pk:
        return []
    placements = {placement.embryo_id: placement for placement in _placements(by_pk)}
    statements.follow(placements.values(), "transfer")
    statements.follow([*by_pk.values(), *(each.transfer for each in placements.values())], "cycle")
    seen, warmed = defaultdict(list), defaultdict(list)
    for observation in _observations(by_pk):
        observation.embryo = by_pk[observation.embryo_id]
        seen[observation.embryo_id].append(observation)
    for warming in _warmings(by_pk):
        warming.embryo = by_pk[warming.embryo_id]
        warmed[warming.embryo_id].append(warming)

    for pk, embryo in by_pk.items():
        embryo.by_day, embryo.warmed = {each.day: each for each in seen[pk]}, warmed[pk]
        embryo.is_transferred = pk in placements
        if embryo.is_transferred:
            embryo.placement = placements[pk]
    return list(by_pk.values())


def _on_record(embryos: Iterable[Embryo]) -> list[Embryo]:
    return [embryo for embryo in embryos if not (embryo.entered_in_error or embryo.cycle.entered_in_error)]


def _place_in_the_laboratory(embryo: Embryo) -> tuple[int, int]:
    return embryo.cycle_id, embryo.number


@statements.records
def _of_patients(patients: Keys) -> QuerySet[Embryo]:
    return Embryo.objects.filter(cycle__patient__in=patients)


@statements.rows
def _stored(patients: Keys) -> QuerySet[Embryo, Any]:
    return Embryo.objects.stored().filter(cycle__patient__in=patients).values_list("pk")


@statements.records
def _of_transfers(transfers: Keys) -> QuerySet[Embryo]:
    return Embryo.objects.filter(placement__transfer__in=transfers)


@statements.records
def _used_in(cycles: Keys) -> QuerySet[Embryo]:
    placed = Placement.objects.filter(transfer__cycle__in=cycles).values("embryo")
    warmed = Warming.objects.valid().filter(cycle__in=cycles).values("embryo")
    return Embryo.objects.filter(pk__in=placed.union(warmed))


@statements.records
def _placements(embryos: Keys) -> QuerySet[Placement]:
    return Placement.objects.filter(embryo__in=embryos)


@statements.records
def _observations(embryos: Keys) -> QuerySet[Observation]:
    return Observation.objects.valid().filter(embryo__in=embryos).order_by("pk")


@statements.records
def _warmings(embryos: Keys) -> QuerySet[Warming]:
    return Warming.objects.valid().filter(embryo__in=embryos).order_by("pk")
