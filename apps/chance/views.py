from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.chance.actions import record_enquiry
from apps.chance.advice import CONSULTATION, advise
from apps.chance.forms import EnquiryForm, WhatIfForm
from apps.chance.what_if import try_out
from apps.clinic.access import CLINICAL, Request, allow
from apps.clinic.models import Policy, Role
from apps.clinic.pages import posted
from apps.cycles.pages import cycle_page, get_cycle
from apps.learning.models import Advice
from apps.learning.pages import advice_page, shown
from apps.learning.staleness import changes_since
from ivf.errors import Refused


@allow(*CLINICAL)
def consultation(request: Request, pk: int) -> HttpResponse:
    return advice_page(request, CONSULTATION, pk)


@allow(*CLINICAL)
def what_if(request: Request, pk: int) -> HttpResponse:
    """The values are posted, so that they stay out of the address."""
    cycle, tried = get_cycle(pk), None
    form = WhatIfForm(posted(request), Policy.current())
    if form.is_valid():
        try:
            tried = try_out(cycle, form)
        except Refused as refusal:
            form.add_error(refusal.field if refusal.field in form.fields else None, str(refusal))
    template = "chance/_try.html" if request.htmx else "chance/what_if.html"
    return cycle_page(request, template, cycle, what_if=form, tried=tried)


@allow(Role.CLINICIAN)
def enquiry(request: Request) -> HttpResponse:
    form = EnquiryForm(posted(request))
    if not (cycle := form.submit(lambda _: record_enquiry(form.details, form.work_up, by=request.user))):
        return render(request, "chance/enquiry.html", {"form": form})
    try:
        return redirect("handout", advise(cycle, by=request.user).pk)
    except Refused:
        return redirect("consultation", cycle.pk)  # which says why


@allow(*CLINICAL)
def handout(request: Request, pk: int) -> HttpResponse:
    """From the stored advice, so that what she takes home is what she was told."""
    advice = get_object_or_404(Advice, pk=pk, question=CONSULTATION.name)
    cycle = get_cycle(advice.cycle_id)
    return cycle_page(request, "chance/handout.html", cycle, changes=changes_since(advice), **shown(advice))
