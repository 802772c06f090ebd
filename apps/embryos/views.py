from django.contrib import messages
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clinic.access import CLINICAL, CLINICIAN_OR_EMBRYOLOGIST, Request, allow
from apps.clinic.models import Policy, Role
from apps.clinic.pages import posted
from apps.cycles.models import Cycle
from apps.cycles.pages import cycle_page, get_cycle
from apps.embryos.actions import correct_transfer, record_outcome, record_transfer, withdraw_transfer
from apps.embryos.dish import read_cell, save_dish
from apps.embryos.forms import OutcomeForm, TransferCorrectionForm, TransferForm
from apps.embryos.grid import BIOPSY_DAYS, GridForm
from apps.embryos.models import Transfer
from apps.embryos.warming_form import WarmingForm
from apps.patients.pages import withdrawal_page
from ivf.errors import Refused
from ivf.record.catalogue import PGT_RESULTS


@allow(Role.EMBRYOLOGIST)
def grid(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    form = GridForm(posted(request), cycle)
    saved = form.submit(lambda _: save_dish(cycle, form.entries, version=form.version, by=request.user))
    if saved is not None:
        messages.success(request, "The embryos are saved.")
        return redirect("embryo_grid", pk)
    for_ticked_rows = {"biopsy_days": BIOPSY_DAYS[1:], "pgt_results": list(PGT_RESULTS.items())[1:]}
    return cycle_page(request, "embryos/grid.html", cycle, form=form, today=timezone.localdate(), **for_ticked_rows)


@allow(Role.EMBRYOLOGIST)
@require_POST
def grade_meaning(request: Request, day: int) -> HttpResponse:
    """Says what a grade means as it is typed, with the same reader that will save it."""
    try:
        return JsonResponse({"meaning": read_cell(request.POST.get("grade", "")[:60], day, Policy.current()).meaning})
    except Refused as refusal:
        return JsonResponse({"problem": str(refusal)})


@allow(Role.EMBRYOLOGIST)
def warming(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    form = WarmingForm(posted(request), cycle)
    if form.submit(lambda _: form.save(by=request.user)) is not None:
        messages.success(request, "The warming is saved.")
        return redirect(cycle)
    return cycle_page(request, "embryos/warming.html", cycle, form=form)


@allow(*CLINICIAN_OR_EMBRYOLOGIST)
def transfer(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    if request.method == "GET" and Transfer.of(cycle):
        messages.info(request, "This cycle's transfer has been recorded already.")
        return redirect(cycle)
    form = TransferForm(posted(request), cycle)
    if form.submit(
        lambda data: record_transfer(cycle, data["embryos"], on=data["date"], reason=data["reason"], by=request.user)
    ):
        messages.success(request, "The transfer is recorded.")
        return redirect(cycle)
    return cycle_page(request, "embryos/transfer.html", cycle, form=form)


@allow(*CLINICIAN_OR_EMBRYOLOGIST)
def correct(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    form = TransferCorrectionForm(posted(request), made := _transfer(cycle))
    if form.submit(
        lambda data: correct_transfer(
            made, data["embryos"], on=data["date"], reason=data["reason"], version=data["version"], by=request.user
        )
    ):
        messages.success(request, "The transfer is corrected. Its outcome is kept.")
        return redirect(cycle)
    return cycle_page(request, "embryos/correct_transfer.html", cycle, form=form)


@allow(*CLINICIAN_OR_EMBRYOLOGIST)
def withdraw(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    what, back = f"the transfer in cycle {cycle.clinic_id}", cycle.get_absolute_url()
    transfer, warning = _transfer(cycle), ""
    if transfer.outcome.row:
        warning = (
            f"Its outcome goes with it: {transfer.outcome.summary.lower()}. "
            "For a wrong date or embryo, correct the transfer instead."
        )
    return withdrawal_page(
        request, transfer, cycle.patient, what=what, back=back, withdraw=withdraw_transfer, warning=warning
    )


@allow(*CLINICAL)
def outcome(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    outcome = _transfer(cycle).outcome
    form = OutcomeForm(posted(request), outcome)
    if form.submit(lambda data: record_outcome(outcome, form.values, version=data["version"], by=request.user)):
        messages.success(request, "The outcome is saved.")
        return redirect(cycle)
    return cycle_page(request, "embryos/outcome.html", cycle, form=form)


def _transfer(cycle: Cycle) -> Transfer:
    if transfer := Transfer.of(cycle):
        return transfer
    raise Http404
