from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clinic.access import CLINICAL, CLINICIAN_OR_NURSE, Request, allow
from apps.clinic.models import Policy
from apps.clinic.pages import posted
from apps.cycles.models import Cycle, Dose, Visit
from apps.cycles.pages import cycle_page, get_cycle
from apps.cycles.visit_forms import DoseForm
from apps.cycles.visits import save_dose
from apps.learning.advice import situation_of, store_advice, treatments_around
from apps.learning.advisers import Situation
from apps.learning.decisions import latest_decision
from apps.learning.pages import shown
from apps.learning.staleness import changes_since
from apps.patients.pages import withdrawal_page
from apps.stimulation.actions import record_visit
from apps.stimulation.advice import AT_A_VISIT, is_open, work_out
from apps.stimulation.choices import recorded_choice, waits_beyond
from apps.stimulation.forms import VisitPageForm, read_back
from apps.stimulation.listing import record_of
from apps.stimulation.trigger_form import TriggerForm
from ivf.errors import Refused
from ivf.record.dates import said
from ivf.record.stimulation import IU, say_doses


@allow(*CLINICAL)
def chart(request: Request, pk: int) -> HttpResponse:
    """The chart is shown even where there is no advice."""
    if request.method == "POST" and not request.user.is_clinician:
        raise PermissionDenied("Only a clinician decides the trigger.")
    cycle, situation = get_cycle(pk), None
    decision = latest_decision(AT_A_VISIT, cycle)
    context: dict[str, object] = {"decision": decision, "is_open": is_open(cycle)}
    try:
        situation = situation_of(AT_A_VISIT, cycle)
        draft = work_out(situation)
    except Refused as refusal:
        context["declined"] = refusal
        if request.method == "POST":
            messages.error(request, f"The decision was not recorded. {refusal}")
    else:
        advice = store_advice(AT_A_VISIT, cycle, draft, situation.policy, by=request.user)
        form = TriggerForm(posted(request), advice)
        if form.submit(lambda _: form.save(request.user)):
            if not form.wait_pressed:
                messages.success(request, "The trigger is recorded.")
            return redirect("chart", pk)
        form.catch_up(advice=advice.pk)
        context |= {**shown(advice), "form": form}
        chosen = cycle.trigger_date and draft.answer.day(cycle.trigger_date)
        context["freeze_all"] = bool(chosen and chosen.freeze_all)
        is_waiting = decision and not cycle.trigger_date and waits_beyond(timezone.localdate(), decision)
        context["is_waiting"] = is_waiting
        if decision and (cycle.trigger_date or is_waiting):
            context["changed"] = changes_since(decision.advice, decision, now=draft)
    context["decision_stands"] = bool(decision and decision.choice == recorded_choice(cycle))
    return cycle_page(request, AT_A_VISIT.template, cycle, **context, **_record(cycle, situation))


def _record(cycle: Cycle, situation: Situation | None) -> dict[str, object]:
    if situation:
        return record_of(cycle, situation.around, situation.policy)
    return record_of(cycle, treatments_around(cycle), Policy.current())


@allow(*CLINICIAN_OR_NURSE)
def add_visit(request: Request, pk: int) -> HttpResponse:
    return _visit_page(request, Visit(cycle=get_cycle(pk)))


@allow(*CLINICIAN_OR_NURSE)
def edit_visit(request: Request, pk: int) -> HttpResponse:
    visit = get_object_or_404(Visit.objects.valid(), pk=pk)
    visit.cycle = get_cycle(visit.cycle_id)
    return _visit_page(request, visit)


def _visit_page(request: Request, visit: Visit) -> HttpResponse:
    cycle = visit.cycle
    form = VisitPageForm(posted(request), visit, is_stimulated=cycle.has_retrieval and cycle.egg_source == "own")
    if saved := form.submit(
        lambda data: record_visit(
            visit,
            form.event,
            doses=form.new_doses,
            first_doses=form.first_doses,
            version=data["version"],
            by=request.user,
        )
    ):
        messages.success(request, f"The visit of {said(saved.date)} is saved.")
        return redirect("chart", cycle.pk)
    last = Visit.objects.valid().filter(cycle=cycle, date__lte=form.initial["date"]).exclude(pk=visit.pk)
    context = {"form": form, "visit": visit, "last": last.order_by("date").last(), "today": timezone.localdate()}
    return cycle_page(request, "stimulation/visit.html", cycle, back=reverse("chart", args=[cycle.pk]), **context)


@allow(*CLINICIAN_OR_NURSE)
@require_POST
def read_follicles(request: Request) -> HttpResponse:
    try:
        context = {"read_as": read_back(request.POST.get(request.htmx.trigger_name or "", ""))}
    except Refused as refusal:
        context = {"problem": str(refusal)}
    return render(request, "stimulation/_read.html", context)


@allow(*CLINICIAN_OR_NURSE)
def withdraw_visit(request: Request, pk: int) -> HttpResponse:
    visit = get_object_or_404(Visit.objects.valid(), pk=pk)
    cycle, what = get_cycle(visit.cycle_id), f"the visit of {said(visit.date)}"
    has_dose = Dose.objects.valid().filter(cycle=cycle, date=visit.date).exists()
    warning = "The dose from that day stays. If it is wrong too, correct it in the list of doses." if has_dose else ""
    back = reverse("chart", args=[cycle.pk])
    return withdrawal_page(request, visit, cycle.patient, what=what, back=back, warning=warning)


@allow(*CLINICIAN_OR_NURSE)
def add_dose(request: Request, pk: int) -> HttpResponse:
    return _dose_page(request, Dose(cycle=get_cycle(pk)))


@allow(*CLINICIAN_OR_NURSE)
def edit_dose(request: Request, pk: int) -> HttpResponse:
    dose = get_object_or_404(Dose.objects.valid(), pk=pk)
    dose.cycle = get_cycle(dose.cycle_id)
    return _dose_page(request, dose)


def _dose_page(request: Request, dose: Dose) -> HttpResponse:
    form, back = DoseForm(posted(request), dose), reverse("chart", args=[dose.cycle.pk])
    form.initial = {"date": timezone.localdate(), "unit": IU, **form.initial}
    if form.submit(lambda data: save_dose(dose, form.event, version=data["version"], by=request.user)):
        return redirect(back)
    return cycle_page(request, "stimulation/dose.html", dose.cycle, form=form, dose=dose, back=back)


@allow(*CLINICIAN_OR_NURSE)
def withdraw_dose(request: Request, pk: int) -> HttpResponse:
    dose = get_object_or_404(Dose.objects.valid(), pk=pk)
    cycle, what = get_cycle(dose.cycle_id), f"the dose of {say_doses([dose.event])} from {said(dose.date)}"
    return withdrawal_page(request, dose, cycle.patient, what=what, back=reverse("chart", args=[cycle.pk]))
