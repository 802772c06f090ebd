from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clinic.access import CLINICAL, CLINICIAN_OR_NURSE, Request, allow
from apps.clinic.models import Policy, Role
from apps.clinic.pages import posted
from apps.clinic.wording import say
from apps.cycles.actions import save_cycle
from apps.cycles.forms import CorrectionForm, ResultsForm, SectionForm, VersionForm
from apps.cycles.models import Cycle, Dose, Measurement
from apps.cycles.pages import cycle_page, get_cycle
from apps.cycles.results import correct_result, record_results
from apps.cycles.sections import SECTIONS, WORK_UP, Section
from apps.cycles.summary import known_of, origin_of
from apps.patients.models import Patient
from apps.patients.pages import get_patient, patient_page, withdrawal_page
from ivf.record.catalogue import FIELDS, PATIENT_RESULTS


@allow(*CLINICAL)
def overview(request: Request, pk: int) -> HttpResponse:
    cycle, policy = get_cycle(pk), Policy.current()
    known = known_of(cycle)
    sections, listed = [], set[str]()
    for section in SECTIONS:
        names = list(filter(known.has, section.shown(policy.catalogue)))
        # A section that is not for this type of cycle shows only what no other does.
        if cycle.cycle_type in section.types or set(names) - listed - _asked(cycle, policy):
            facts = [
                (policy.field(name).label, say(name, known.value(name), policy), origin_of(name, known))
                for name in names
            ]
            sections.append((section, facts, any(role in section.roles for role in request.user.roles)))
            listed.update(names)
    doubts_egg_age = cycle.is_fresh and known.has_contradictory_egg_age
    doses = Dose.objects.valid().filter(cycle=cycle).order_by("date", "pk")
    return cycle_page(
        request, "cycles/cycle.html", cycle, sections=sections, doses=doses, doubts_egg_age=doubts_egg_age
    )


def _asked(cycle: Cycle, policy: Policy) -> set[str]:
    return {name for each in SECTIONS if cycle.cycle_type in each.types for name in each.shown(policy.catalogue)}


@allow(Role.CLINICIAN)
@require_POST
def use_frozen_eggs(request: Request, pk: int) -> HttpResponse:
    cycle, form = get_cycle(pk), VersionForm(request.POST)
    frozen_eggs = {"cycle_type": "frozen_eggs"}
    if not form.submit(lambda data: save_cycle(cycle, frozen_eggs, version=data["version"], by=request.user)):
        messages.error(request, " ".join(str(reason) for reasons in form.errors.values() for reason in reasons))
    return redirect(cycle)


@allow(Role.CLINICIAN)
def start(request: Request, pk: int) -> HttpResponse:
    patient = get_patient(pk)
    draft = Cycle(patient=patient)
    form = SectionForm(posted(request), draft, WORK_UP, _carried_over(patient))
    if cycle := form.submit(lambda data: save_cycle(draft, form.values, by=request.user)):
        return redirect(cycle)
    return patient_page(request, "cycles/start.html", patient, form=form)


def edit(request: Request, pk: int, section: Section) -> HttpResponse:
    cycle = get_cycle(pk)
    form = SectionForm(posted(request), cycle, section)
    if form.submit(lambda data: save_cycle(cycle, form.values, version=data["version"], by=request.user)):
        return redirect(cycle)
    return cycle_page(request, "cycles/section.html", cycle, form=form, section=section)


@allow(Role.CLINICIAN)
def withdraw(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    what, back = f"cycle {cycle.clinic_id}", cycle.patient.get_absolute_url()
    return withdrawal_page(request, cycle, cycle.patient, what=what, back=back)


@allow(*CLINICIAN_OR_NURSE)
def add_results(request: Request, pk: int) -> HttpResponse:
    patient = get_patient(pk)
    form = ResultsForm(posted(request), patient)
    if form.submit(lambda data: record_results(patient, form.results, on=data["date"], by=request.user)):
        return redirect(patient)
    return patient_page(request, "cycles/results.html", patient, form=form)


@allow(*CLINICIAN_OR_NURSE)
def edit_result(request: Request, pk: int) -> HttpResponse:
    result = get_object_or_404(Measurement.objects.valid(), pk=pk, name__in=PATIENT_RESULTS)
    form, by = CorrectionForm(posted(request), result), request.user
    if form.submit(
        lambda data: correct_result(result, data[result.name], on=data["date"], version=data["version"], by=by)
    ):
        return redirect(result.patient)
    return patient_page(request, "cycles/result.html", result.patient, form=form, result=result)


@allow(*CLINICIAN_OR_NURSE)
def withdraw_result(request: Request, pk: int) -> HttpResponse:
    result = get_object_or_404(Measurement.objects.valid(), pk=pk)
    what = f"{FIELDS[result.name].label} of {result.as_typed('')}"
    return withdrawal_page(request, result, result.patient, what=what, back=result.patient.get_absolute_url())


def _carried_over(patient: Patient) -> dict[str, object]:
    """What a new cycle's form starts with. The egg source is never preselected."""
    initial: dict[str, object] = {"start_date": timezone.localdate(), "cycle_type": None}
    cycles = Cycle.objects.valid().filter(patient=patient).newest_first()
    if last := cycles.first():
        initial |= {"diagnoses": last.diagnoses, "gestational_carrier": last.gestational_carrier}
    return initial
