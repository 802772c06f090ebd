"""Pages about one patient: each names her, and each read is audited."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from apps.clinic import audit, records
from apps.clinic.access import Request
from apps.clinic.models import Record
from apps.clinic.pages import WithdrawalForm, posted
from apps.patients.models import Patient
from apps.patients.panels import ON_EVERY_PAGE, panels_for
from ivfclinic.plumbing import statements


def get_patient(pk: int) -> Patient:
    for patient in statements.with_keys([pk], Patient):
        if not patient.entered_in_error:
            return patient
    raise Http404


def patient_page(request: Request, template: str, patient: Patient, **context: Any) -> HttpResponse:
    page = request.resolver_match.url_name if request.resolver_match else ""
    audit.record(f"{page}.read", context.get("cycle"), by=request.user, kind=audit.Kind.READ, patient_pk=patient.pk)
    panels = panels_for(request, template, context.get("cycle") or patient)
    shared = {name: work_out(patient, context.get("cycle")) for name, work_out in ON_EVERY_PAGE.items()}
    return render(request, template, {"patient": patient, "panels": panels, **shared, **context})


def withdrawal_page(
    request: Request,
    record: Record,
    patient: Patient,
    *,
    what: str,
    back: str,
    withdraw: Callable[..., Record] = records.withdraw,
    warning: str = "",
) -> HttpResponse:
    form = WithdrawalForm(posted(request), initial={"version": record.version})
    if form.submit(lambda data: withdraw(record, data["reason"], version=data["version"], by=request.user)):
        messages.success(request, f"Marked as entered in error: {what}.")
        return redirect(back)
    return patient_page(request, "patients/withdraw.html", patient, form=form, what=what, back=back, warning=warning)
