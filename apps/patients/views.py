from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from apps.clinic import audit
from apps.clinic.access import CLINICAL, Request, allow
from apps.clinic.models import Role
from apps.clinic.pages import posted
from apps.patients.actions import link_patients, register_patient, update_patient
from apps.patients.forms import JoinForm, LinkForm, PatientForm, SearchForm
from apps.patients.joining import join_patients, shared_ids
from apps.patients.models import MOST_FOUND, Link, Patient
from apps.patients.pages import get_patient, patient_page, withdrawal_page


@allow(*CLINICAL)
def search(request: Request) -> HttpResponse:
    """The query is posted, so that names and IDs stay out of the address."""
    form = SearchForm(request.POST)
    query = form.cleaned_data["query"] if form.is_valid() else ""
    found = list(Patient.objects.matching(query)[: MOST_FOUND + 1]) if query else []
    if shown := found[:MOST_FOUND]:
        listed = {"patients": [patient.pk for patient in shown]}
        audit.record("patients.searched", by=request.user, kind=audit.Kind.READ, after=listed)
    by_cycle = Patient.objects.filter(pk__in=[patient.pk for patient in shown]).with_cycle(query)
    cycles = by_cycle.values_list("cycles", "cycles__clinic_id", "clinic_id")
    context = {"query": query, "found": shown, "cycles": cycles, "more": len(found) > MOST_FOUND}
    return render(request, "patients/_found.html" if request.htmx else "patients/search.html", context)


@allow(Role.CLINICIAN)
def register(request: Request) -> HttpResponse:
    form = PatientForm(posted(request), Patient())
    if patient := form.submit(lambda data: register_patient(form.details, by=request.user)):
        return redirect(patient)
    return render(request, "patients/register.html", {"form": form})


@allow(Role.CLINICIAN)
def edit(request: Request, pk: int) -> HttpResponse:
    patient = get_patient(pk)
    form = PatientForm(posted(request), patient)
    if form.submit(lambda data: update_patient(patient, form.details, version=data["version"], by=request.user)):
        return redirect(patient)
    return patient_page(request, "patients/edit.html", patient, form=form)


@allow(Role.CLINICIAN)
def withdraw(request: Request, pk: int) -> HttpResponse:
    patient = get_patient(pk)
    return withdrawal_page(request, patient, patient, what="this patient's record", back=reverse("today"))


@allow(Role.CLINICIAN)
def add_link(request: Request, pk: int) -> HttpResponse:
    patient, form = get_patient(pk), LinkForm(posted(request))
    if form.submit(lambda data: link_patients(patient, data["other"], data["role"], by=request.user)):
        return redirect(patient)
    return patient_page(request, "patients/link.html", patient, form=form)


@allow(Role.CLINICIAN)
def withdraw_link(request: Request, pk: int) -> HttpResponse:
    link = get_object_or_404(Link.objects.in_use(), pk=pk)
    what = f"the link to her {link.get_role_display().lower()}, {link.other.clinic_id}"
    return withdrawal_page(request, link, link.patient, what=what, back=link.patient.get_absolute_url())


@allow(Role.ADMINISTRATOR)
def duplicates(request: Request) -> HttpResponse:
    groups = shared_ids()
    if shown := [patient.pk for group in groups[:MOST_FOUND] for patient in group]:
        audit.record("patients.listed", by=request.user, kind=audit.Kind.READ, after={"patients": shown})
    return render(request, "patients/duplicates.html", {"groups": groups[:MOST_FOUND], "total": len(groups)})


@allow(Role.ADMINISTRATOR)
def join(request: Request, pk: int) -> HttpResponse:
    first = get_object_or_404(Patient, pk=pk)
    sharing = list(Patient.objects.with_id(first.clinic_id))
    if len(sharing) < 2:
        return redirect("duplicates")

    def join_all(kept_pk: int) -> Patient:
        kept = next(patient for patient in sharing if patient.pk == kept_pk)
        for other in sharing:
            if other.pk != kept_pk:
                kept = join_patients(kept, other, by=request.user)
        return kept

    form = JoinForm(posted(request), sharing)
    if kept := form.submit(lambda data: join_all(data["kept"])):
        messages.success(request, f"The records are joined under {kept.clinic_id}.")
        return redirect("duplicates")
    audit.record("patients.listed", by=request.user, kind=audit.Kind.READ, after={"patients": [p.pk for p in sharing]})
    return render(request, "patients/join.html", {"form": form, "group": sharing})
