import msgspec
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.clinic.access import CLINICAL, SIGNED_IN, Request, allow
from apps.clinic.models import Role
from apps.cycles.counting import counted
from apps.cycles.pages import cycle_page, get_cycle
from apps.learning.advisers import ADVISERS, advice_on_record
from apps.learning.cohort import census
from apps.learning.models import Activation, ModelVersion
from apps.learning.pages import shown
from apps.learning.registry import QUESTIONS, Question
from apps.learning.serving import activate, active_version, objection
from apps.learning.staleness import changes_since
from apps.learning.training import THOROUGH_REPEATS, running_training, start_training
from ivf.errors import Refused


@allow(Role.ADMINISTRATOR)
def retraining(request: Request) -> HttpResponse:
    kept = counted("cohorts", census, wait=bool(request.htmx))
    versions = ModelVersion.objects.prefetch_related("activations").order_by("-pk")
    panels = [
        {
            "question": question,
            "cohort": kept.figures and kept.figures[question.name],
            "active": active_version(question),
            "versions": [each for each in versions if each.question == question.name],
            "job": running_training(question),
        }
        for question in sorted(QUESTIONS.values(), key=lambda question: question.learner is None)
    ]
    return render(request, "learning/retraining.html", {"panels": panels, "counted": kept})


@allow(Role.ADMINISTRATOR)
@require_POST
def train(request: Request, name: str) -> HttpResponse:
    return redirect(
        start_training(
            _question(name), by=request.user, repeats=THOROUGH_REPEATS if "thorough" in request.POST else None
        )
    )


@allow(SIGNED_IN)
def report(request: Request, pk: int) -> HttpResponse:
    """Open to every role: it holds no patient's data, and those who act on a model may see its evidence."""
    version = get_object_or_404(ModelVersion, pk=pk)
    question = _question(version.question)
    context = {
        "version": version,
        "question": question,
        "active": (active := active_version(question)),
        "is_active": active == version,
        "objection": objection(version),
        "activations": Activation.objects.filter(version=version).select_related("by"),
    }
    if question.learner and question.report_page:
        typed = msgspec.convert(version.report, question.learner.report_type)
        context |= {"report": typed, **question.report_page.arrange(typed)}
    return render(request, "learning/report.html", context)


@allow(Role.ADMINISTRATOR)
@require_POST
def switch(request: Request, name: str, pk: int | None = None) -> HttpResponse:
    question = _question(name)
    version = get_object_or_404(ModelVersion, pk=pk, question=name) if pk else None
    try:
        activate(question, version, by=request.user, seen=request.POST.get("seen", ""))
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, f"Now in use: {version.name if version else question.reference_name}.")
    return redirect("retraining")


def _question(name: str) -> Question:
    if name not in QUESTIONS:
        raise Http404
    return QUESTIONS[name]


@allow(*CLINICAL)
def stored_advice(request: Request, pk: int) -> HttpResponse:
    advice = get_object_or_404(advice_on_record(), pk=pk, question__in=ADVISERS)
    template, cycle = ADVISERS[advice.question].template, get_cycle(advice.cycle_id)
    return cycle_page(request, template, cycle, stored=True, changes=changes_since(advice), **shown(advice))
