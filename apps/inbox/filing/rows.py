"""The parts of a sheet that the importer leaves: whose a row is, a value that someone typed otherwise, and the dish."""

from datetime import date

import msgspec

from apps.clinic.models import Policy, User
from apps.clinic.sources import Source
from apps.clinic.wording import say
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle, Dose
from apps.cycles.visits import save_dose
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_of, dish_version, read_cell, save_dish
from apps.embryos.history import history
from apps.embryos.models import Embryo, Transfer
from apps.embryos.reading import transferred_by
from apps.imports.mapping.visits import DOSE_COLUMNS, MEASURED
from apps.imports.reading.spelling import spelling_of
from apps.inbox.filing.matching import identify
from apps.inbox.filing.places import ThatVisit
from apps.inbox.filing.questions import Waits, ask
from apps.inbox.models import Hold, Item
from apps.inbox.reading.statements import Dish, DishEmbryo, Disputed, SheetRow
from ivf.errors import Refused
from ivf.record import stimulation
from ivf.record.catalogue import FIELDS, OUTCOME_FIELDS, PGT_RESULTS, RESULTS, TRANSFER_FIELDS
from ivf.record.rows import by_name
from ivf.record.values import Notation

STANDARD = Notation(decimal_mark=".")
REPORTED = "Reported by the record system, and confirmed in the inbox"
UNTESTED = ("", "untested")


def file_row(item: Item, by: User | None) -> bool:
    """The row itself is not kept. Once it is known to be hers, it comes in with the next sheet."""
    if problem := item.says(SheetRow).problem:
        raise Refused(problem)
    identify(item)
    return False


def file_disputed(item: Item, by: User | None) -> bool:
    disputed, policy = item.says(Disputed), Policy.current()
    cycle, name = _cycle(item, disputed.cycle_id), disputed.field
    if disputed.day:
        return _file_at_a_visit(item, cycle, disputed, disputed.day, by)
    row = history([cycle.patient_id])[cycle.pk]
    standing = spelling_of(name, row)
    if standing == disputed.value:
        return False
    if name in (*TRANSFER_FIELDS, "source_cycle_id"):
        raise Refused(f"Her record has {standing or 'a blank'}. If the sheet is right, correct it on her cycle's page.")
    ask(item, Hold.CLASH, [f"Her record has {say(name, by_name(row)[name], policy) if name in row else 'a blank'}."])
    value = policy.field(name).kind.read(disputed.value, STANDARD)
    if name in OUTCOME_FIELDS and (transfer := Transfer.of(cycle)):
        record_outcome(transfer.outcome, {name: value}, version=transfer.outcome.version, by=by)
    elif name in OUTCOME_FIELDS or (name == "start_date" and not isinstance(value, date)):
        raise Refused("Correct this on her cycle's page.")
    else:
        save_cycle(
            cycle, {name: (value, RESULTS[name].unit) if name in RESULTS else value}, version=cycle.version, by=by
        )
    return True


def _file_at_a_visit(item: Item, cycle: Cycle, disputed: Disputed, day: date, by: User | None) -> bool:
    field = MEASURED[disputed.field]
    value = field.kind.read(disputed.value, STANDARD)
    if unit := DOSE_COLUMNS.get(field.name):
        doses = list(Dose.objects.valid().filter(cycle=cycle, date=day))
        if [(dose.amount, dose.unit) for dose in doses] == [(value, unit)]:
            return False
        has = f"Her record has {stimulation.say_doses([dose.event for dose in doses]) or 'no dose'} from that day."
        if len(doses) > 1:
            raise Refused(f"{has} If the sheet is right, correct it on her cycle's page.")
        ask(item, Hold.CLASH, [has])
        dose = doses[0] if doses else Dose(cycle=cycle)
        drug = dose.drug if dose.unit == unit else ""
        save_dose(dose, stimulation.Dose(day, value, unit, drug), version=dose.version, by=by)
        return True
    visit = ThatVisit(cycle.pk, day)
    if (standing := visit.read().get(field.name)) == (None if value is False else value):
        return False
    ask(item, Hold.CLASH, [f"Her record has {'a blank' if standing is None else field.kind.say(standing)}."])
    ask(item, Hold.QUESTIONED, visit.write({field.name: value}, by))
    return True


def file_dish(item: Item, by: User | None) -> bool:
    """Its `filing` is what the last sheet said, which tells the sheet's changes from those made in the grid."""
    dish = item.says(Dish)
    cycle = _cycle(item, dish.cycle_id)
    last = msgspec.convert(item.filing, tuple[DishEmbryo, ...]) if item.filing else ()
    stored, policy = dish_of(cycle), Policy.current()
    if dish.embryos and any(embryo.source == Source.FILE for embryo in stored):
        raise Refused("Its transfer came in without transferred_numbers, so the dish cannot be told apart from it.")
    by_number = {embryo.number: embryo for embryo in stored}
    used = set(
        cycle.embryos.exclude(entered_in_error=Embryo.UNDONE, source=Source.FEED).values_list("number", flat=True)
    )
    entries, clashes = [], []
    if dish.embryos and len(dish.embryos) < len(last):
        clashes.append(f"The last sheet had {len(last)} embryos and this has fewer, so their numbers may have moved.")
    for number, new in enumerate(dish.embryos, 1):
        old = last[number - 1] if number <= len(last) else None
        if embryo := by_number.get(number):
            entry, disputes = _merged(embryo, new, old, policy)
            entries.append(entry)
            clashes += disputes
        elif number not in used:
            entries.append(Entry(number, {new.day: new.grade}, new.pgt, new.storage or _first_storage(cycle)))
        elif new != old:
            raise Refused(f"Embryo {number} was marked as entered in error, and is not brought back.")
    ask(item, Hold.CLASH, clashes)
    version = dish_version(stored)
    has_changed = bool(entries) and dish_version(save_dish(cycle, entries, version=version, by=by)) != version
    if dish.transferred:
        has_changed |= _transfer(item, cycle, dish, by)
    item.filing = msgspec.to_builtins(dish.embryos or last)
    return has_changed


def _merged(embryo: Embryo, new: DishEmbryo, old: DishEmbryo | None, policy: Policy) -> tuple[Entry, list[str]]:
    """What the sheet has not changed stays as it is in the grid."""
    typed, pgt, storage, disputes = {}, embryo.pgt, embryo.storage, []
    last_grade = old.grade if old and old.day == new.day else None
    last_pgt, last_storage = (old.pgt, old.storage) if old else (None, None)
    seen = embryo.by_day.get(new.day)
    is_same = seen and seen.grade == read_cell(new.grade, new.day, policy)
    has_left_the_dish = embryo.is_transferred or embryo.storage != Embryo.Storage.IN_CULTURE
    if new.grade != last_grade and not is_same and not (has_left_the_dish and old and old.grade == new.grade):
        typed[new.day] = new.grade
        if seen and seen.typed != last_grade:
            disputes.append(f"{seen.typed} on day {new.day}")
    if new.pgt not in (*UNTESTED, pgt, last_pgt):
        if pgt not in (*UNTESTED, "pending", last_pgt):
            disputes.append(PGT_RESULTS[pgt].lower())
        pgt = new.pgt
    if new.storage not in ("", storage, last_storage) and not embryo.is_settled_elsewhere:
        if storage not in (Embryo.Storage.IN_CULTURE, last_storage):
            disputes.append(embryo.get_storage_display().lower())
        storage = new.storage
    said = [f"In the grid, embryo {embryo.number} is {' and '.join(disputes)}."] if disputes else []
    return Entry(embryo.number, typed, pgt, storage, embryo.biopsy_day), said


def _first_storage(cycle: Cycle) -> str:
    return Embryo.Storage.IN_CULTURE if cycle.has_dish else Embryo.Storage.FROZEN


def _transfer(item: Item, cycle: Cycle, dish: Dish, by: User | None) -> bool:
    origin = cycle if cycle.has_dish or dish.embryos else cycle.source_cycle
    embryos = Embryo.objects.valid().filter(cycle=origin, number__in=dish.transferred)
    if len(pks := set(embryos.values_list("pk", flat=True))) != len(dish.transferred):
        raise Refused(
            "The sheet transfers an embryo that is not in this cycle's dish, nor in that of its source cycle."
        )
    if transfer := Transfer.of(cycle):
        if pks != {embryo.pk for embryo in transferred_by(transfer)}:
            raise Refused("Her record has a transfer of other embryos. If the sheet is right, correct that transfer.")
        return False
    values = {name: FIELDS[name].kind.read(text, STANDARD) for name, text in dish.transfer.items()}
    if "transfer_date" not in values:
        raise Refused("The sheet says which embryos were transferred, but not on which date.")
    on = values.pop("transfer_date")
    try:
        outcome = record_transfer(cycle, sorted(pks), on=on, by=by).outcome
    except Refused as refusal:
        if refusal.field != "reason":
            raise
        ask(item, Hold.QUESTIONED, ["The sheet has a transfer that goes against one of her alerts."])
        outcome = record_transfer(cycle, sorted(pks), on=on, reason=REPORTED, by=by).outcome
    if values:
        record_outcome(outcome, values, version=outcome.version, by=by)
    return True


def _cycle(item: Item, cycle_id: str) -> Cycle:
    if cycle := Cycle.objects.valid().filter(clinic_id=cycle_id, patient=identify(item)).first():
        return cycle
    raise Waits(Hold.NO_PLACE, f"She has no cycle {cycle_id}.")
