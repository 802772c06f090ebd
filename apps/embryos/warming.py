"""Warming embryos and eggs. It is recorded in the cycle that warms them, wherever they were made."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import Policy, User
from apps.clinic.pages import digest
from apps.cycles.models import Cycle
from apps.embryos.actions import obstacle, wrong_eggs
from apps.embryos.lots import Lot, lots_of
from apps.embryos.models import EggWarming, Embryo, Transfer, Warming
from apps.embryos.reading import within_reach_of
from apps.patients.models import whose_embryos_she_may_receive
from ivf.errors import Refused, Stale
from ivf.record.dish import is_blastocyst
from ivf.record.grades import ARRESTED, read_grades, write_grades
from ivf.record.transfers import after_a_warming, before_a_warming
from ivfclinic.plumbing.turns import clinical_write

CLEARED = "Cleared on the warming page"
STORAGE_AFTER = {
    "": Embryo.Storage.FROZEN,
    Warming.Result.SURVIVED: Embryo.Storage.WARMED,
    Warming.Result.REFROZEN: Embryo.Storage.FROZEN,
    Warming.Result.DISCARDED: Embryo.Storage.DISCARDED,
    Warming.Result.LOST: Embryo.Storage.DISCARDED,
}


class EmbryoWarmed(NamedTuple):
    """A blank result takes a warming back."""

    embryo_pk: int
    result: str
    grade: str = ""


class EggsWarmed(NamedTuple):
    """None warmed takes a warming back."""

    lot_pk: int
    warmed: int
    survived: int | None = None


def warmings_in(cycle: Cycle) -> list[Warming | EggWarming]:
    model = Warming if cycle.cycle_type == "frozen" else EggWarming
    return [] if cycle.has_retrieval else list(model.objects.valid().filter(cycle=cycle).order_by("pk"))


def warming_version(cycle: Cycle) -> str:
    return digest([(warming.pk, warming.version) for warming in warmings_in(cycle)])


def embryos_to_warm(cycle: Cycle) -> list[Embryo]:
    """Those that this cycle could warm, or has."""
    if cycle.cycle_type != "frozen":
        return []
    return [
        embryo
        for embryo in within_reach_of(cycle)
        if embryo.warming_in(cycle)
        or embryo.is_transferred_in(cycle)
        or (embryo.storage == Embryo.Storage.FROZEN and not obstacle(embryo, cycle))
    ]


def lots_to_warm(cycle: Cycle) -> list[Lot]:
    if cycle.cycle_type != "frozen_eggs":
        return []
    used = dict(cycle.egg_warmings.filter(entered_in_error="", lot__isnull=False).values_list("lot", "lot__patient"))
    givers = {cycle.patient_id, *whose_embryos_she_may_receive(cycle.patient_id), *used.values()}
    return [
        lot
        for lot in lots_of(givers)
        if lot.cycle.pk in (*used, cycle.source_cycle_id) or (lot.left and not wrong_eggs(lot.cycle, cycle))
    ]


@clinical_write()
def record_warming(
    cycle: Cycle,
    *,
    embryos: Sequence[EmbryoWarmed] = (),
    eggs: Sequence[EggsWarmed] = (),
    on: date,
    version: str,
    by: User | None,
) -> list[Warming | EggWarming]:
    """What is not named stays as it is, except that it takes the date."""
    cycle = Cycle.objects.get(pk=cycle.pk)
    if warming_version(cycle) != version:
        raise Stale
    had_any = bool(warmings_in(cycle))
    at_hand = {embryo.pk: embryo for embryo in embryos_to_warm(cycle)}
    for warmed in embryos:
        if warmed.embryo_pk in at_hand:
            _warm_embryo(cycle, at_hand[warmed.embryo_pk], warmed, on, by)
        elif warmed.result:
            raise Refused("One of these embryos is not in storage for this cycle. Open the page again.")
    lots = {lot.cycle.pk: lot for lot in lots_to_warm(cycle)}
    for taken in eggs:
        if taken.lot_pk in lots:
            _warm_eggs(cycle, lots[taken.lot_pk], taken, on, by)
        elif taken.warmed:
            raise Refused("One of these lots has no eggs in storage for this cycle. Open the page again.")

    if not (saved := warmings_in(cycle)) and not had_any:
        raise Refused("Say what was warmed.")
    for warming in saved:
        if warming.date != on:
            records.change(warming, {"date": on}, version=warming.version, by=by)
    require_warming_in_time(cycle, date_field="date")
    return warmings_in(cycle)


def require_warming_in_time(cycle: Cycle, *, date_field: str) -> None:
    transfer = Transfer.of(cycle)
    for warming in warmings_in(cycle):
        if (on := warming.date) is None:
            continue
        if on > timezone.localdate():
            raise Refused("A warming cannot be dated in the future.", date_field)
        found = list(after_a_warming(transfer.date if transfer else None, on))
        for each in filter(None, (cycle, warming.origin)):
            found += before_a_warming(each.treatment, on)
        if found:
            raise Refused(found[0].reason, date_field)


def _warm_embryo(cycle: Cycle, embryo: Embryo, warmed: EmbryoWarmed, on: date, by: User | None) -> None:
    field, name, before = f"embryo-{embryo.pk}-result", embryo.name_in(cycle), embryo.warming_in(cycle)
    is_same_grade = warmed.grade == (before.grade_after if before else "")
    values = {"result": warmed.result, "grade_after": warmed.grade if is_same_grade else _spelled(embryo, warmed)}
    if warmed.result != (before.result if before else ""):
        if embryo.is_transferred_in(cycle) and warmed.result not in ("", Warming.Result.SURVIVED):
            raise Refused(f"Embryo {name} was transferred in this cycle. If it was not, correct the transfer.", field)
        is_used_since = embryo.is_transferred and not embryo.is_transferred_in(cycle)
        if before and (is_used_since or before != embryo.warmed[-1]):
            raise Refused(f"Embryo {name} has been used in a later cycle. Correct that first.", field)
        records.change(embryo, {"storage": STORAGE_AFTER[warmed.result]}, version=embryo.version, by=by)
    elif is_same_grade:
        return

    if not warmed.result:
        if before:
            records.withdraw(before, CLEARED, version=before.version, by=by)
    elif before:
        records.change(before, values, version=before.version, by=by)
    else:
        records.create(Warming(cycle=cycle, embryo=embryo, date=on, **values), by=by)


def _spelled(embryo: Embryo, warmed: EmbryoWarmed) -> str:
    if not warmed.grade:
        return ""
    field, frozen = f"embryo-{embryo.pk}-grade", embryo.grade_in_dish
    try:
        grade, *others = read_grades(warmed.grade, frozen.day, Policy.current().best_cleavage_grade)
    except Refused as refusal:
        hint = "" if is_blastocyst(frozen) else " If it was cultured on, add the day: D5 4AA."
        raise Refused(f"{refusal}{hint}", field) from None
    if others:
        raise Refused("Give one grade.", field)
    if not warmed.result:
        raise Refused("Say whether it survived.", field)
    if grade.stage == ARRESTED and STORAGE_AFTER[warmed.result] != Embryo.Storage.DISCARDED:
        raise Refused("An embryo that has arrested or degenerated did not survive, or was discarded.", field)
    return write_grades([grade])


def _warm_eggs(cycle: Cycle, lot: Lot, taken: EggsWarmed, on: date, by: User | None) -> None:
    field, before = f"lot-{lot.cycle.pk}", EggWarming.objects.valid().filter(cycle=cycle, lot=lot.cycle).first()
    values = {"warmed": taken.warmed, "survived": taken.survived}
    if (taken.survived or 0) > taken.warmed:
        raise Refused(f"{taken.survived} cannot survive of {taken.warmed} warmed.", f"{field}-survived")
    if before and not taken.warmed:
        records.withdraw(before, CLEARED, version=before.version, by=by)
    elif before:
        records.change(before, values, version=before.version, by=by)
    elif taken.warmed:
        records.create(EggWarming(cycle=cycle, lot=lot.cycle, date=on, **values), by=by)
    require_enough_eggs(lot.cycle, f"{field}-warmed")


def require_enough_eggs(retrieval: Cycle, field: str) -> None:
    if retrieval.warmings_of_its_eggs.filter(entered_in_error="").exists():
        lot = next((lot for lot in lots_of([retrieval.patient_id]) if lot.cycle == retrieval), None)
        if lot is None:
            raise Refused(f"Eggs of cycle {retrieval.clinic_id} have been warmed. Correct that warming first.", field)
        if lot.warmed > lot.frozen:
            raise Refused(f"Cycle {retrieval.clinic_id} froze {lot.frozen} eggs, not the {lot.warmed} warmed.", field)
