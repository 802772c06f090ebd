from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from apps.clinic import audit
from apps.clinic.access import CLINICAL, Request, allow
from apps.clinic.models import Role
from apps.clinic.pages import posted
from apps.cycles.pages import cycle_page, get_cycle
from apps.learning import pages
from apps.patients.pages import withdrawal_page
from apps.tvus import actions, decoded, presenters
from apps.tvus.advice import advise
from apps.tvus.exporting import export_features
from apps.tvus.forms import BringBackForm, IdentityForm, MarksForm
from apps.tvus.models import Analysis, Recording
from apps.tvus.withdrawing import discard, take_back
from ivf.errors import Refused
from ivf.motion.header import MOST_BYTES, TOO_LARGE, latest_start
from ivfclinic.plumbing.outages import outage

DELETES_FILE = (
    "Its file and pictures are deleted for good, and its results leave this patient's record. "
    "If it is another patient's and the scanner no longer has it, download it first."
)


@allow(*CLINICAL)
def recordings(request: Request, pk: int) -> HttpResponse:
    cycle = get_cycle(pk)
    listed = Recording.objects.valid().filter(cycle=cycle).order_by("-pk")
    return cycle_page(
        request, "tvus/recordings.html", cycle, recordings=listed, most_bytes=MOST_BYTES, too_large=TOO_LARGE
    )


@allow(Role.CLINICIAN)
@require_POST
def upload(request: Request, pk: int) -> HttpResponse:
    """The body is the file itself, so it goes straight to storage and its name never arrives."""
    try:
        if request.content_type != "application/octet-stream":
            raise Refused("Uploading a recording needs JavaScript.")
        size = int(request.headers.get("Content-Length") or 0)
        stored = actions.store_recording(get_cycle(pk), request, size, by=request.user)
    except (Refused, UnreadablePostError) as refusal:
        return JsonResponse({"problem": str(refusal)}, status=422)
    except Exception as error:
        if not (cause := outage(error)):
            raise
        return JsonResponse({"problem": f"{cause} Tell your administrator, and try again."}, status=503)
    actions.start_decoding(stored, by=request.user)
    return JsonResponse({"address": stored.get_absolute_url()}, status=201)


@allow(*CLINICAL)
def recording(request: Request, pk: int) -> HttpResponse:
    """Shows whichever step the recording has reached."""
    shown = _recording(pk)
    marking = shown.marking
    if shown.unconfirmed_id:
        return _page(request, "tvus/identity.html", shown, form=IdentityForm(initial={"version": shown.version}))
    if marking is None and request.user.is_clinician:
        return redirect("mark_recording", pk)
    context: dict[str, object] = {"in_use": marking, "analyses": shown.analyses}
    if marking is None or not hasattr(marking, "analysis"):
        return _page(request, "tvus/waiting.html", shown, job=marking and marking.job, **context)
    context |= presenters.result(marking.analysis)
    if marking.analysis.usable:
        try:
            context |= pages.shown(advise(marking.analysis, by=request.user))
        except Refused as refusal:
            context["declined"] = refusal
    return _page(request, "tvus/result.html", shown, **context)


@allow(*CLINICAL)
def earlier_analysis(request: Request, pk: int, analysis: int) -> HttpResponse:
    shown = _recording(pk)
    earlier, in_use = get_object_or_404(shown.analyses, pk=analysis), shown.marking
    if earlier.marking == in_use:
        return redirect(shown)
    form = BringBackForm(initial={"version": shown.version})
    context = {"in_use": in_use, "analyses": shown.analyses, **presenters.result(earlier)}
    return _page(request, "tvus/result.html", shown, is_earlier=True, form=form, **context)


@allow(Role.CLINICIAN)
@require_POST
def bring_back(request: Request, pk: int, analysis: int) -> HttpResponse:
    shown = _recording(pk)
    earlier = get_object_or_404(shown.analyses, pk=analysis)
    if BringBackForm(request.POST).submit(lambda data: actions.bring_back(shown, earlier, **data, by=request.user)):
        messages.success(request, "This analysis is in use again.")
    else:
        messages.error(request, "Someone has just changed this recording, so nothing was brought back. Look again.")
    return redirect(shown)


@allow(*CLINICAL)
def progress(request: Request, pk: int) -> HttpResponse:
    """Polled while tracking. It shows nothing of the patient, so it is not audited."""
    shown = _recording(pk)
    job = marking.job if (marking := shown.marking) else None
    if job is None or job.is_finished:
        return HttpResponseClientRefresh()
    return render(request, "tvus/_progress.html", {"recording": shown, "job": job})


@allow(Role.CLINICIAN)
@require_POST
def identify(request: Request, pk: int) -> HttpResponse:
    shown, form = _recording(pk), IdentityForm(request.POST)

    def settle(data: dict[str, Any]) -> Recording:
        action = actions.confirm_patient if data["is_hers"] else discard
        return action(shown, version=data["version"], by=request.user)

    if (settled := form.submit(settle)) is None:
        messages.error(request, "Someone has already answered for this recording, so nothing was changed.")
    elif settled.entered_in_error:
        messages.success(request, "The upload was discarded, and its file deleted.")
        return redirect("recordings", shown.cycle_id)
    return redirect(shown)


@allow(Role.CLINICIAN)
def mark(request: Request, pk: int) -> HttpResponse:
    shown = _recording(pk)
    if shown.unconfirmed_id or not shown.file:
        return redirect(shown)
    earlier = shown.marking
    form = MarksForm(
        posted(request), initial=earlier and {name: getattr(earlier, name) for name in MarksForm.base_fields}
    )
    if form.submit(lambda data: actions.start_analysis(shown, **data, is_awaited=True, by=request.user)):
        return redirect(shown)
    actions.start_decoding(shown, by=request.user)
    context = {"shown_height": shown.height * shown.aspect, "latest_start": latest_start(shown.seconds)}
    return _page(request, "tvus/mark.html", shown, form=form, marking=earlier, **context)


@allow(Role.CLINICIAN)
def frame(request: Request, pk: int, seconds: int) -> HttpResponse:
    """A later frame to mark."""
    shown = _recording(pk)
    with suppress(FileNotFoundError, Refused):
        if shown.file and not shown.unconfirmed_id and seconds <= latest_start(shown.seconds):
            still = decoded.still_at(shown, seconds)
            audit.record(
                "recording_still.read", shown, by=request.user, kind=audit.Kind.READ, patient_pk=shown.patient_pk
            )
            return HttpResponse(still, content_type="image/jpeg")
    raise Http404


@allow(Role.CLINICIAN)
@require_POST
def preview(request: Request, pk: int) -> HttpResponse:
    """The grid that these marks would give, from the function that lays it for tracking."""
    import_module("ivf.motion.analysis")  # now, and not after the last click
    shown, form = _recording(pk), MarksForm(request.POST)
    if grid := form.submit(lambda data: shown.grid(actions.marks_of(shown, **data))):
        return JsonResponse(presenters.preview(grid))
    return JsonResponse({"problem": " ".join(str(error) for errors in form.errors.values() for error in errors)})


@allow(*CLINICAL)
def picture(request: Request, pk: int, part: str, analysis: int | None = None) -> FileResponse:
    """The first frame, a replay, or the file as it was uploaded."""
    shown = _recording(pk)
    owner = shown if analysis is None else get_object_or_404(Analysis, pk=analysis, marking__recording=shown)
    with suppress(FileNotFoundError):
        if (stored := getattr(owner, part)) and not shown.unconfirmed_id:
            file = stored.open("rb")
            kind = audit.Kind.FILE if part == "file" else audit.Kind.READ
            audit.record(f"recording_{part}.read", shown, by=request.user, kind=kind, patient_pk=shown.patient_pk)
            name = f"recording-{pk}{presenters.suffix(file) if part == 'file' else '.jpg'}"
            return FileResponse(file, as_attachment=part == "file", filename=name)
    raise Http404


@allow(Role.CLINICIAN)
def withdraw(request: Request, pk: int) -> HttpResponse:
    shown = _recording(pk)
    back = reverse("recordings", args=[shown.cycle_id])
    what, patient = f"recording {pk}", shown.cycle.patient
    return withdrawal_page(request, shown, patient, what=what, back=back, withdraw=take_back, warning=DELETES_FILE)


@allow(*Role)
@require_POST
def export(request: Request) -> HttpResponse:
    name = f"uterine-motion-{'simulated-' if settings.SIMULATED else ''}{timezone.localdate()}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    export_features(response, by=request.user)
    return response


def _recording(pk: int) -> Recording:
    return get_object_or_404(Recording.objects.valid().select_related("cycle__patient"), pk=pk)


def _page(request: Request, template: str, shown: Recording, **context: Any) -> HttpResponse:
    return cycle_page(request, template, shown.cycle, recording=shown, **context)
