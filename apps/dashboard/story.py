"""A patient's page: where she is now, what is next, and each of her cycles as a line from eggs to outcome."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from apps.clinic.access import CLINICAL, Request, allow
from apps.clinic.models import User
from apps.cycles.models import Cycle, cycles_of
from apps.cycles.pages import get_cycle
from apps.dashboard.follow_up import BIRTH, steps_to_come
from apps.dashboard.tasks import RECORD_OUTCOME, Heading, Task
from apps.dashboard.worklist import worklist
from apps.embryos.models import Outcome, Transfer, transfers_of
from apps.learning.advice import treatments_around, treatments_of
from apps.patients.models import Patient, links_of, others_with_the_id_of
from apps.patients.pages import get_patient, patient_page
from ivf.record.dates import said
from ivf.record.stage import Position, Stage, position, under_way
from ivf.record.treatment import Treatment
from ivf.record.values import plain
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys


class Figure(NamedTuple):
    value: str
    of: str


class Chapter(NamedTuple):
    cycle: Cycle
    treatment: Treatment | None = None  # none if it was entered in error
    position: Position | None = None
    figures: tuple[Figure, ...] = ()
    outcome: str = ""


@allow(*CLINICAL)
def story(request: Request, pk: int) -> HttpResponse:
    patient, today = get_patient(pk), timezone.localdate()
    treatments = treatments_of(pk)
    by_cycle = transfers_of(pk)
    outcomes = {outcome.transfer_id: outcome for outcome in _outcomes([each.pk for each in by_cycle.values()])}
    for transfer in by_cycle.values():
        transfer.outcome = outcomes[transfer.pk]
    chapters = []
    for cycle in cycles_of(pk).values():
        if treatment := treatments.get(cycle.pk):
            reached = position(treatment, today)
            outcome = _outcome(cycle, treatment, reached, by_cycle.get(cycle.pk))
            chapters.append(Chapter(cycle, treatment, reached, tuple(_figures(treatment)), outcome))
        else:
            chapters.append(Chapter(cycle))

    current = under_way(treatments.values(), today)
    links = list(links_of([pk]))
    for end in ("patient", "other"):
        statements.follow(links, end)
    return patient_page(
        request,
        "patients/patient.html",
        patient,
        chapters=chapters,
        now=next((each for each in chapters if current and each.treatment is current), None),
        steps=_next_steps(patient, {each.cycle.pk: each.cycle for each in chapters}, by_cycle),
        links=[(link, *link.seen_from(patient)) for link in links],
        same_id=others_with_the_id_of([pk]),
    )


@statements.records
def _outcomes(transfers: Keys) -> QuerySet[Outcome]:
    return Outcome.objects.filter(transfer__in=transfers)


@allow(*CLINICAL)
def open_cycle(request: Request, pk: int) -> HttpResponse:
    """Leads to the step that the cycle has reached."""
    treatment = treatments_around(get_cycle(pk))[pk]
    return redirect(_page_for(treatment, position(treatment, timezone.localdate()).stage, request.user), pk)


def _page_for(treatment: Treatment, stage: Stage, user: User) -> str:
    if stage is Stage.PLANNED and user.is_clinician:
        return "consultation"
    if stage is Stage.STIMULATING or (stage is Stage.TRIGGERED and not user.is_embryologist):
        return "chart"
    if stage is Stage.TO_TRANSFER and user.is_clinician:
        return "plan"
    if stage in (Stage.LABORATORY, Stage.TO_TRANSFER) and user.is_embryologist and not treatment.course.donors_dish:
        return {"frozen": "warming", "egg_freezing": "cycle"}.get(treatment.cycle_type, "embryo_grid")
    return "cycle"


def _next_steps(patient: Patient, cycles: dict[int, Cycle], transfers: dict[int, Transfer]) -> list[tuple[Cycle, Task]]:
    """The same that Today has for her, with the step of an outcome that is still to fall due."""
    today, hers = timezone.localdate(), [patient.pk]
    lines = worklist(today, hers).lines
    steps = [
        (cycles[line.entry.pk], line.task)
        for heading in Heading
        if heading is not Heading.ALERTS
        for line in lines[heading]
    ]
    by_outcome = {transfer.outcome.pk: transfer for transfer in transfers.values()}
    for due in steps_to_come(today, hers):
        transfer = by_outcome[due.outcome_pk]
        on = (transfer.due_date if due.step is BIRTH else None) or due.on
        note = f"{due.step.title}, due about {said(on)}" if on else due.step.title
        steps.append((cycles[transfer.cycle_id], Task(Heading.RESULTS, note, RECORD_OUTCOME, on)))
    return steps


def _figures(treatment: Treatment) -> Iterator[Figure]:
    regimen, counts, transfer = treatment.regimen, treatment.laboratory, treatment.transfer
    for dose, unit in ((regimen.starting_dose_iu, "IU"), (regimen.starting_dose_ug, "µg")):
        if dose:
            yield Figure(plain(dose), f"{unit} a day")
    for count, one, many in (
        (counts.oocytes, "egg", "eggs"),
        (counts.eggs_warmed, "egg warmed", "eggs warmed"),
        (counts.mature_oocytes, "mature", "mature"),
        (treatment.eggs_frozen or None, "egg frozen", "eggs frozen"),
        (counts.fertilised, "fertilised", "fertilised"),
        (counts.blastocysts, "blastocyst", "blastocysts"),
        (counts.euploid, "euploid", "euploid"),
        (counts.embryos_frozen or None, "frozen", "frozen"),
        (counts.blastocysts_warmed, "warmed", "warmed"),
    ):
        if count is not None:
            yield Figure(str(count), one if count == 1 else many)
    if transfer.embryos_transferred:
        grades = " + ".join(grade.spelling for grade in transfer.embryo_grades or ())
        day = f" on day {transfer.transfer_day}" if transfer.transfer_day else ""
        yield Figure(grades or str(transfer.embryos_transferred), f"transferred{day}")


def _outcome(cycle: Cycle, treatment: Treatment, reached: Position, transfer: Transfer | None) -> str:
    if reached.stage is not Stage.ENDED:
        return str(reached)
    if transfer:
        return transfer.outcome.summary
    if cycle.ending:
        return cycle.ending
    if cycle.may_transfer:
        return "The history does not say how it ended"
    return "Eggs frozen" if treatment.eggs_frozen else "No eggs are recorded as frozen"
