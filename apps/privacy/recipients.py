"""When one of two linked patients is erased, the other's record must stay true, and say nothing of her."""

import json
import re
from collections.abc import Sequence

from django.db.models import F, Q

from apps.clinic import audit
from apps.clinic.models import AuditEvent, User
from apps.cycles.models import Cycle
from apps.embryos.dish import next_number
from apps.embryos.history import history
from apps.embryos.models import EggWarming, Embryo
from apps.embryos.reading import in_full
from apps.imports.models import ImportedRow
from apps.imports.saving.forgetting import LINK
from apps.inbox.models import Item
from apps.learning.models import Advice, Decision
from apps.patients.models import Link, Patient
from apps.privacy.holdings import Holdings
from ivf.record.treatment import from_row

NEXT = F("version") + 1  # so that a form that is open cannot write her back
ANOTHERS_CYCLE = re.compile(rf"{re.escape(Cycle.OF_ANOTHER)} \([^)]*\)")
# Where a record names a linked patient's cycle: the table, its path to its own patient, and its columns.
NAMING_ANOTHER = (
    (Advice, "cycle__patient", ("inputs", "outputs")),
    (Decision, "advice__cycle__patient", ("summary",)),
    (AuditEvent, "patient", ("after",)),
    (Item, "patient", ("reason",)),
)


def part_from_others(held: Holdings, by: User | None) -> None:
    for other in _linked_to(held.patients):
        _unname_her_cycles(other, held.patients)
    _leave_with_recipients(held.patients)
    _release_source_cycles(held, by)
    _keep_out_of_storage(held.patients)


def _linked_to(patients: Sequence[Patient]) -> list[Patient]:
    """Now or ever."""
    links = Link.objects.filter(Q(patient__in=patients) | Q(other__in=patients))
    ends = Patient.objects.filter(Q(pk__in=links.values("patient")) | Q(pk__in=links.values("other")))
    return [patient for patient in ends if patient not in patients]


def _unname_her_cycles(other: Patient, erased: Sequence[Patient]) -> None:
    """They are named by their start dates, which may have been corrected since. So all go but those of someone else."""
    remaining = [patient for patient in _linked_to([other]) if patient not in erased]
    kept = {cycle.name_for_others for cycle in Cycle.objects.filter(patient__in=remaining)}
    for model, path, columns in NAMING_ANOTHER:
        rows = model._base_manager.filter(**{path: other})
        for row in rows.values("pk", *columns):
            text = json.dumps(row)
            cleared = ANOTHERS_CYCLE.sub(lambda name: name[0] if name[0] in kept else Cycle.OF_ANOTHER, text)
            if cleared != text:
                values = json.loads(cleared)
                if model is Advice:
                    values["fingerprint"] = ""  # from which the date could be guessed
                rows.filter(pk=values.pop("pk")).update(**values)


def _leave_with_recipients(erased: Sequence[Patient]) -> None:
    """An embryo that a recipient has had becomes one of her cycle's, which keeps the age of the eggs."""
    given = Embryo.objects.filter(cycle__patient__in=erased)
    eggs = EggWarming.objects.filter(lot__patient__in=erased)
    moves = []
    for embryo in in_full(given):
        users = [embryo.placement.transfer.cycle] if embryo.is_transferred else []
        users += [warming.cycle for warming in reversed(embryo.warmed)]
        if recipient := next((cycle for cycle in users if cycle.patient not in erased), None):
            moves.append((embryo, recipient))
    thaws = Cycle.objects.filter(egg_warmings__in=eggs.valid()).exclude(patient__in=erased)

    rows = history({patient.pk for patient in erased} | {cycle.patient_id for cycle in thaws})
    ages = {cycle.pk: from_row(rows.get(embryo.cycle_id, {})).age_of_eggs for embryo, cycle in moves}
    ages |= {cycle.pk: rows[cycle.pk].get("egg_age") for cycle in thaws}
    for cycle, age in ages.items():
        if age:
            Cycle.objects.filter(pk=cycle).update(egg_age=age, version=NEXT)
    _move(moves)
    for embryo in given.all():
        embryo.warmings.all().delete()
    eggs.filter(cycle=None).delete()
    eggs.update(lot=None, version=NEXT)


def _move(moves: Sequence[tuple[Embryo, Cycle]]) -> None:
    """Each keeps the number that is on its straw."""
    second_of_a_number = []
    for embryo, cycle in moves:
        if cycle.embryos.filter(number=embryo.number).exists():
            second_of_a_number.append((embryo, cycle))
        else:
            Embryo.objects.filter(pk=embryo.pk).update(cycle=cycle, version=NEXT)
    for embryo, cycle in second_of_a_number:
        numbers = {"number": next_number(cycle), "straw_number": embryo.straw_number or embryo.number}
        Embryo.objects.filter(pk=embryo.pk).update(cycle=cycle, **numbers, version=NEXT)


def _release_source_cycles(held: Holdings, by: User | None) -> None:
    """A cycle that names one of hers as its source keeps the age of her eggs, on which its advice depends."""
    rows = history([patient.pk for patient in held.patients])
    for cycle in (recipients := list(held.recipients)):
        age = cycle.egg_age or from_row(rows.get(cycle.source_cycle_id or 0, {})).age_of_eggs
        Cycle.objects.filter(pk=cycle.pk).update(source_cycle=None, egg_age=age, version=NEXT)
        audit.record("cycle.donor_erased", cycle, by=by, patient_pk=cycle.patient_id, after={"egg_age": age})
    for row in ImportedRow.objects.filter(cycle__in=recipients):
        row.cells.pop(LINK, None)
        row.save()


def _keep_out_of_storage(erased: Sequence[Patient]) -> None:
    """What she received must not turn up in its owner's storage again."""
    hers = Q(placement__transfer__cycle__patient__in=erased) | Q(
        warmings__cycle__patient__in=erased, warmings__entered_in_error="", storage=Embryo.Storage.WARMED
    )
    Embryo.objects.filter(hers).exclude(cycle__patient__in=erased).update(storage=Embryo.Storage.GIVEN, version=NEXT)
    received = EggWarming.objects.filter(cycle__patient__in=erased, lot__isnull=False)
    received.exclude(lot__patient__in=erased).update(cycle=None, date=None, survived=None, version=NEXT)
