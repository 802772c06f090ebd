from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.clinic import audit
from apps.clinic.access import CLINICAL, SIGNED_IN, Request, allow
from apps.clinic.models import Policy, Role
from apps.clinic.pages import posted
from apps.clinic.policy import changes_to, drafted
from apps.cycles.pages import cycle_page, get_cycle
from apps.learning.decisions import latest_decision
from apps.learning.pages import shown
from apps.planning import charts, monitoring
from apps.planning.actions import decide
from apps.planning.advice import PLAN, advise
from apps.planning.forms import DecisionForm, TwinPolicyForm
from apps.planning.panels import decision_notice
from apps.planning.question import TRANSFER
from apps.planning.replay import replay
from ivf.errors import Refused


@allow(*CLINICAL)
def plan(request: Request, pk: int) -> HttpResponse:
    if request.method == "POST" and not request.user.is_clinician:
        raise PermissionDenied("Only a clinician records the decision.")
    cycle = get_cycle(pk)
    decision = latest_decision(TRANSFER, cycle)
    try:
        advice = advise(cycle, by=request.user)
    except Refused as refusal:
        return cycle_page(
            request, "planning/plan.html", cycle, declined=refusal, decided=decision_notice(cycle, decision)
        )

    form = DecisionForm(posted(request), advice, decision)
    if form.submit(
        lambda data: decide(
            advice,
            seen=data["advice"],
            replacing=data["replacing"],
            embryo_pks=data["embryos"],
            reason=data["reason"],
            by=request.user,
        )
    ):
        messages.success(request, "The decision is recorded.")
        return redirect("plan", pk)
    form.catch_up(**form.shown)
    decided = decision_notice(cycle, decision, now=PLAN.read(advice))
    return cycle_page(
        request, "planning/plan.html", cycle, form=form, decision=decision, decided=decided, **shown(advice)
    )


@allow(SIGNED_IN)
def twin_policy(request: Request) -> HttpResponse:
    if request.method == "POST" and Role.EMBRYOLOGIST not in request.user.roles:
        raise PermissionDenied("Only an embryologist sets the twin policy.")
    policy = Policy.current()
    form = TwinPolicyForm(posted(request), policy)
    if form.save(by=request.user):
        messages.success(request, "The twin policy is saved. It applies to every plan from now on.")
        return redirect("twin_policy")
    return render(
        request, "planning/policy.html", {"form": form, "policy": policy, "revisions": changes_to(form.names)}
    )


@allow(Role.EMBRYOLOGIST)
@require_POST
def preview(request: Request) -> HttpResponse:
    """What the policy on the form would have meant. Nothing is saved."""
    form = TwinPolicyForm(request.POST, Policy.current())
    context: dict[str, object] = {"in_error": form.settings_in_error}
    if not form.settings_in_error:
        try:
            draft = drafted(form.settings)
            context = {
                "draft": draft,
                "replay": (replayed := replay(draft)),
                "chart": charts.replay_chart(replayed),
            }
        except Refused as refusal:
            context = {"declined": refusal}
    return render(request, "planning/_replay.html", context)


@allow(*Role)
def monitor(request: Request) -> HttpResponse:
    review = monitoring.review_outcomes()
    audit.record("monitoring.read", by=request.user, kind=audit.Kind.READ)
    context = {
        **review._asdict(),
        "policy": Policy.current(),
        "charts": charts.control_charts(review.quarters),
        "adherence": monitoring.adherence(),
    }
    return render(request, "planning/monitoring.html", context)
