from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.clinic import audit
from apps.clinic.access import Request, allow
from apps.clinic.models import AuditEvent, Role
from apps.clinic.pages import posted
from apps.imports.models import Import
from apps.patients import erased
from apps.patients.models import ErasedId, Patient
from apps.privacy.erasing import erase_patient
from apps.privacy.exporting import export_patient
from apps.privacy.forms import ErasureForm, LookUpForm
from apps.privacy.holdings import Holdings, look_up
from ivf.errors import Refused

ERASURES = AuditEvent.objects.filter(action="patient.erased").select_related("by").order_by("-pk")


@allow(Role.ADMINISTRATOR)
def requests(request: Request) -> HttpResponse:
    """The ID is posted, so that it stays out of the address."""
    form, erasure = LookUpForm(posted(request)), None
    if form.is_valid():
        if patient := look_up(clinic_id := form.cleaned_data["patient_id"]):
            return redirect("patient_data", patient.pk)
        try:
            erasure = _erasure_of(clinic_id)
        except Refused as refusal:
            form.add_error("patient_id", str(refusal))
    erasures = ERASURES.filter(patient__in=ErasedId.objects.values("patient"))[:50]
    return render(request, "privacy/requests.html", {"form": form, "erasure": erasure, "erasures": erasures})


@allow(Role.ADMINISTRATOR)
def patient_data(request: Request, pk: int) -> HttpResponse:
    if Patient.objects.filter(pk=pk, is_erased=True).exists():
        messages.info(request, "Her data has been erased.")
        return redirect("patient_requests")
    held = _held(pk)
    patient, form = held.patients[0], ErasureForm(posted(request), held.clinic_id)
    form.submit(lambda data: erase_patient(data["patient_id"], reason=data["reason"], by=request.user))
    if form.is_valid():
        messages.success(request, "Her data is erased. Backups that were made before now still hold it.")
        return redirect("patient_requests")
    audit.record("patient_data.read", by=request.user, kind=audit.Kind.READ, patient_pk=pk)
    context = {"form": form, "patient": patient, "counts": held.counts()}
    return render(request, "privacy/patient.html", context | {"open_files": Import.objects.open().count()})


@allow(Role.ADMINISTRATOR)
@require_POST
def export(request: Request, pk: int) -> HttpResponseBase:
    try:
        copy = export_patient(_held(pk), by=request.user)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("patient_data", pk)
    name = "simulated-patient-data.zip" if settings.SIMULATED else "patient-data.zip"
    return FileResponse(copy, as_attachment=True, filename=name)


def _erasure_of(clinic_id: str) -> AuditEvent | None:
    known = erased.patients()
    if not (patients := [known[digest] for digest in erased.digests("patient_id", clinic_id) & known.keys()]):
        raise Refused("No patient has this ID.")
    return ERASURES.filter(patient__in=patients).first()


def _held(pk: int) -> Holdings:
    if not (held := Holdings(get_object_or_404(Patient, pk=pk).clinic_id)).patients:
        raise Http404
    return held
