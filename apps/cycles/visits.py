"""Recording and correcting a cycle's visits and doses."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from django.utils import timezone

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.models import Cycle, Dose, Visit
from ivf.errors import Refused
from ivf.record import stimulation
from ivf.record.problems import Problem, refuse_impossible
from ivf.record.stimulation_checks import dose_problems, visit_problems
from ivfclinic.plumbing.turns import clinical_write

Entry = TypeVar("Entry", Visit, Dose)


@clinical_write()
def save_visit(visit: Visit, event: stimulation.Visit, *, version: int = 1, by: User | None) -> Visit:
    """`visit` is the one to correct, or a new one that has only its cycle."""
    visit.cycle = _as_it_is_now(visit.cycle)
    refuse_impossible(problems_of_visit(visit, event))
    if visit.pk:
        return _correct(visit, Visit.columns_of(event), version, by)
    return records.create(Visit(cycle=visit.cycle, **Visit.columns_of(event)), by=by)


@clinical_write()
def save_dose(dose: Dose, event: stimulation.Dose, *, version: int = 1, by: User | None) -> Dose:
    """`dose` is the one to correct, or a new one that has only its cycle."""
    dose.cycle = _as_it_is_now(dose.cycle)
    refuse_impossible(problems_of_dose(dose, event))
    if dose.pk:
        return _correct(dose, event._asdict(), version, by)
    return records.create(Dose(cycle=dose.cycle, **event._asdict()), by=by)


def problems_of_visit(visit: Visit, event: stimulation.Visit) -> Iterator[Problem]:
    others = Visit.objects.valid().filter(cycle=visit.cycle).exclude(pk=visit.pk)
    return visit_problems(event, [other.event for other in others], visit.cycle.treatment, timezone.localdate())


def problems_of_dose(dose: Dose, event: stimulation.Dose) -> Iterator[Problem]:
    others = Dose.objects.valid().filter(cycle=dose.cycle).exclude(pk=dose.pk)
    return dose_problems(event, [other.event for other in others], dose.cycle.treatment)


def _correct(entry: Entry, columns: Mapping[str, object], version: int, by: User | None) -> Entry:
    corrected = records.change(entry, columns, version=version, by=by)
    before, after = entry.event._asdict(), corrected.event._asdict()  # in which a result has its sign, as in <20
    if changed := [name for name in after if after[name] != before[name]]:
        corrected.entered_by_hand = entry.entered_after(changed, by_hand=True)
        if "date" in changed:
            corrected.moved_from = [*(entry.moved_from or ()), entry.date.isoformat()]
        corrected.save(update_fields=["entered_by_hand", "moved_from"])
    return corrected


def _as_it_is_now(cycle: Cycle) -> Cycle:
    if now := Cycle.objects.valid().filter(pk=cycle.pk).first():
        return now
    raise Refused("This cycle has just been erased, or marked as entered in error.")
