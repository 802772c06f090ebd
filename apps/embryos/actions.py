"""Transfers and their outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from django.db import IntegrityError
from django.dispatch import Signal
from django.utils import timezone

from apps.clinic import audit, records
from apps.clinic.models import User
from apps.clinic.sources import Source
from apps.cycles.models import Cycle
from apps.embryos.models import EggWarming, Embryo, Outcome, Placement, Transfer, Warming
from apps.embryos.reading import transferred_by, within_reach_of
from ivf.errors import Refused
from ivf.record import sections, transfers
from ivf.record.catalogue import MOST_TRANSFERRED
from ivf.record.checks import require_possible
from ivf.record.problems import Problem, refuse_impossible
from ivf.record.treatment import Treatment
from ivfclinic.plumbing.turns import clinical_write

transfer_recorded = Signal()  # with `transfer` and `embryos`, inside the transaction


def wrong_eggs(origin: Cycle, cycle: Cycle) -> str:
    """Why what `origin` made does not suit this cycle, or blank. Another patient's eggs count as a donor's."""
    source = origin.egg_source if origin.patient_id == cycle.patient_id else "donor"
    return "" if source == cycle.egg_source else f"is from {source} eggs, and this cycle is for {cycle.egg_source} eggs"


def _named(other: Cycle, cycle: Cycle) -> str:
    return f"cycle {other.clinic_id}" if other.patient_id == cycle.patient_id else other.name_in(cycle)


def obstacle(embryo: Embryo, cycle: Cycle) -> str:
    """Why this embryo cannot be transferred in this cycle, or blank if it can."""
    if embryo.is_transferred:
        return f"has already been transferred, in {_named(embryo.placement.transfer.cycle, cycle)}"
    last = embryo.warmed[-1] if embryo.warmed else None
    if last and last.result == Warming.Result.LOST:
        return "did not survive warming"
    if embryo.storage == Embryo.Storage.DISCARDED:
        return "was discarded"
    if embryo.storage == Embryo.Storage.GIVEN:
        return "was used for another patient"
    if last and last.result == Warming.Result.SURVIVED and last.cycle_id != cycle.pk:
        return f"was warmed in {_named(last.cycle, cycle)}, and is not marked as refrozen there"
    if last and last.result == Warming.Result.REFROZEN and last.cycle_id == cycle.pk:
        return "was refrozen in this cycle"
    if why_not := wrong_eggs(embryo.cycle, cycle):
        return why_not
    if embryo.storage == Embryo.Storage.IN_CULTURE and not is_in_its_dish(embryo, cycle):
        return "is still marked as in culture. If it was frozen, the embryologist says so in its cycle's grid"
    return ""


def is_in_its_dish(embryo: Embryo, cycle: Cycle) -> bool:
    """The cycle's own, or one that is growing for it in a linked patient's cycle of the same weeks."""
    if embryo.cycle_id == cycle.pk:
        return True
    origin, is_growing = embryo.cycle, embryo.storage == Embryo.Storage.IN_CULTURE
    are_in_step = transfers.are_in_step(origin.start_date, cycle.start_date)
    return is_growing and cycle.has_dish and are_in_step and origin.patient_id != cycle.patient_id


@clinical_write()
def record_transfer(
    cycle: Cycle, embryo_pks: Sequence[int], *, on: date, reason: str = "", by: User | None
) -> Transfer:
    cycle = Cycle.objects.get(pk=cycle.pk)
    embryos = _transferable(cycle, embryo_pks)
    transfer = Transfer(cycle=cycle, date=on, day=day_of(embryos), reason=reason)
    try:
        records.create(transfer, by=by)
        _place(embryos, transfer, by)
    except IntegrityError:
        raise Refused("Someone has just recorded a transfer for this cycle or of this embryo.") from None
    Outcome.objects.create(transfer=transfer)
    _require_possible(transfer)
    transfer_recorded.send(Transfer, transfer=transfer, embryos=embryos)
    return transfer


@clinical_write()
def correct_transfer(
    transfer: Transfer, embryo_pks: Sequence[int], *, on: date | None, reason: str, version: int, by: User | None
) -> Transfer:
    """Its outcome stays with it."""
    before = transferred_by(transfer)
    values: dict[str, object] = {"date": on, "reason": reason}
    if set(embryo_pks) == {embryo.pk for embryo in before}:
        if transfers.is_a_reason(transfer.reason) and not transfers.is_a_reason(reason):
            raise Refused("The reason why it went ahead can be reworded, but not removed.", "reason")
        return _require_possible(records.change(transfer, values, version=version, by=by))

    embryos = _transferable(transfer.cycle, embryo_pks, kept=before)
    transfer = records.change(transfer, values | {"day": day_of(embryos)}, version=version, by=by)
    _release([embryo for embryo in before if embryo not in embryos], transfer, "It was not in the transfer", by)
    _place([embryo for embryo in embryos if embryo not in before], transfer, by)
    _require_possible(transfer)
    transfer_recorded.send(Transfer, transfer=transfer, embryos=embryos)
    return transfer


@clinical_write()
def withdraw_transfer(transfer: Transfer, reason: str, *, version: int, by: User) -> Transfer:
    _release(transferred_by(transfer), transfer, reason, by)
    return records.withdraw(transfer, reason, version=version, by=by)


@clinical_write()
def record_outcome(outcome: Outcome, values: Mapping[str, object], *, version: int, by: User | None) -> Outcome:
    outcome = records.change(outcome, Outcome.to_columns(values), version=version, by=by)
    require_possible(ended_in(outcome.recorded, outcome.transfer))
    return outcome


def day_of(embryos: Sequence[Embryo]) -> int | None:
    return max((embryo.grade.day or 0 for embryo in embryos), default=0) or None


def ended_in(outcome: sections.Outcome, transfer: Transfer) -> Treatment:
    """As much of a cycle as the rules for its outcome need."""
    count = transfer.placements.count() or None
    made = sections.Transfer(transfer_date=transfer.date, transfer_day=transfer.day, embryos_transferred=count)
    return Treatment(transfer=made, outcome=outcome)


def require_consistent(transfer: Transfer, *, date_field: str) -> None:
    """What must hold between a transfer, its own cycle, and the cycles that made its embryos."""
    cycle = transfer.cycle
    if cycle.ending:
        raise Refused(f'Cycle {cycle.clinic_id} cannot both have a transfer and be marked "{cycle.ending}".')
    if cycle.cycle_type == "egg_freezing":
        raise Refused("Egg freezing has no transfer.", "cycle_type")
    if cycle.is_fresh and cycle.egg_source == "own" and cycle.oocytes == 0:
        raise Refused("A fresh cycle with a transfer cannot have had no oocytes.", "oocytes")
    origins = {embryo.cycle for embryo in transferred_by(transfer)} - {cycle}
    if any(involved.entered_in_error for involved in (cycle, *origins)):
        raise Refused(f"Cycle {cycle.clinic_id} has a transfer. Mark that as entered in error first.")
    if cycle.egg_source == "own" and any(origin.patient_id != cycle.patient_id for origin in origins):
        raise Refused("Its transfer was of another patient's embryos, so the eggs were not her own.", "egg_source")
    if transfer.date:
        found = list(transfers.transfer_timing(cycle.treatment, transfer.date))
        for origin in origins:
            found += transfers.before_a_transfer(origin.treatment, transfer.date, cycle.clinic_id)
        refuse_impossible(found, {"transfer_date": date_field})


def _require_possible(transfer: Transfer) -> Transfer:
    cycle, outcome = transfer.cycle, Outcome.objects.get(transfer=transfer).recorded
    found = [*transfers.transfer_problems(ended_in(outcome, transfer), timezone.localdate()), *_same_day(transfer)]
    refuse_impossible(found, {"transfer_date": "date"})
    require_consistent(transfer, date_field="date")
    for model in (Warming, EggWarming):
        if transfer.date and (later := model.objects.valid().filter(cycle=cycle, date__gt=transfer.date).first()):
            raise Refused(f"The transfer cannot come before the warming on {later.date:%d %b %Y}.", "date")
    return transfer


def _same_day(transfer: Transfer) -> Iterator[Problem]:
    if transfer.date and not transfer.cycle.gestational_carrier:
        hers = Transfer.objects.valid().filter(cycle__patient=transfer.patient_pk).exclude(pk=transfer.pk)
        for other in hers.filter(date=transfer.date).exclude(cycle__gestational_carrier=True):
            yield transfers.second_transfer(transfer.date, other.cycle.clinic_id)


def _transferable(cycle: Cycle, embryo_pks: Sequence[int], kept: Sequence[Embryo] = ()) -> list[Embryo]:
    embryos = [embryo for embryo in within_reach_of(cycle) if embryo.pk in embryo_pks]
    if len(embryos) != len(set(embryo_pks)) or not 1 <= len(embryos) <= MOST_TRANSFERRED:
        raise Refused(f"Choose from 1 to {MOST_TRANSFERRED} of this patient's embryos.", "embryos")
    for embryo in embryos:
        if embryo not in kept and (why_not := obstacle(embryo, cycle)):
            raise Refused(f"Embryo {embryo.name_in(cycle)} {why_not}.", "embryos")
    return embryos


def _place(embryos: Sequence[Embryo], transfer: Transfer, by: User | None) -> None:
    Placement.objects.bulk_create(Placement(embryo=embryo, transfer=transfer) for embryo in embryos)
    for embryo in embryos:
        audit.record(
            "embryo.transferred", embryo, by=by, patient_pk=transfer.patient_pk, after={"transfer": transfer.pk}
        )


def _release(embryos: Sequence[Embryo], transfer: Transfer, reason: str, by: User | None) -> None:
    """They go back to the dish or to storage. Those known only from a history file have nowhere to go."""
    for embryo in embryos:
        embryo.placement.delete()
        audit.record("embryo.released", embryo, by=by, patient_pk=transfer.patient_pk, before={"transfer": transfer.pk})
        if embryo.source == Source.FILE:
            records.withdraw(embryo, reason, version=embryo.version, by=by)
