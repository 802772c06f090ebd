from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect

from apps.clinic.access import CLINICAL, Request, allow
from apps.cycles.pages import cycle_page, get_cycle
from apps.dosing.actions import prescribe
from apps.dosing.advice import STARTING_DOSE, advise, stimulation_is_over
from apps.dosing.forms import AimForm, PrescriptionForm
from apps.dosing.presenters import curve_panel, prescribed
from apps.dosing.question import DOSE
from apps.learning.decisions import latest_decision
from apps.learning.staleness import changes_since
from ivf.errors import Refused
from ivf.record.values import plain


@allow(*CLINICAL)
def dose(request: Request, pk: int) -> HttpResponse:
    """Two forms post here: one varies the target and protocol, and the other records the prescription."""
    if request.method == "POST" and not request.user.is_clinician:
        raise PermissionDenied("Only a clinician sets the target or records the dose.")
    cycle, aim = get_cycle(pk), AimForm(request.POST)
    varied = dict(aim.cleaned_data) if aim.is_valid() else {}
    looked_at = varied.pop("looked_at", None)
    try:
        advice = advise(cycle, by=request.user, **varied)
    except Refused as refusal:
        return cycle_page(request, "dosing/dose.html", cycle, declined=refusal)

    shown = {"advice": advice.pk, "version": cycle.version}
    result = STARTING_DOSE.read(advice)
    offered_iu = "" if cycle.starting_dose_ug else plain(float(cycle.starting_dose_iu or result.answer.suggested_iu))
    offered = {"starting_dose_iu": offered_iu, "starting_dose_ug": cycle.starting_dose_ug} | _typed(request)
    form = PrescriptionForm(request.POST if "advice" in request.POST else None, initial={**shown, **offered})
    if form.submit(
        lambda data: prescribe(
            advice,
            seen=data["advice"],
            dose_iu=data["starting_dose_iu"],
            dose_ug=data["starting_dose_ug"],
            reason=data["reason"],
            version=data["version"],
            by=request.user,
        )
    ):
        messages.success(request, "The dose is recorded.")
        return redirect("dose", pk)
    form.catch_up(advice=advice.pk)
    is_over = stimulation_is_over(cycle)
    context = {
        "advice": advice,
        "inputs": result.inputs,
        "answer": result.answer,
        "form": form,
        "offered_iu": offered_iu,
        "is_over": is_over,
        "may_prescribe": request.user.is_clinician and not is_over,
        **curve_panel(result, looked_at),
    }
    if decision := latest_decision(DOSE, cycle):
        context["prescribed"] = prescribed(decision, STARTING_DOSE.read(decision.advice).answer, cycle)
        context["changes"] = changes_since(decision.advice, decision, now=result)
    return cycle_page(request, "dosing/dose.html", cycle, **context)


def _typed(request: Request) -> dict[str, str]:
    """What the prescription held when the aim was changed. A dose that was only offered gives way to the new one."""
    names = ["starting_dose_ug", "reason"]
    if request.POST.get("starting_dose_iu") != request.POST.get("offered_iu"):
        names.append("starting_dose_iu")
    return {name: str(request.POST[name]) for name in names if name in request.POST}
