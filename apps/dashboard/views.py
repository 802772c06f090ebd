from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clinic import audit
from apps.clinic.access import CLINICAL, SIGNED_IN, Request, allow
from apps.clinic.models import User
from apps.cycles.models import Cycle
from apps.dashboard.follow_up import Due, due_for, gaps_in_the_history, outcomes_due, steps_of, unknown_in_the_history
from apps.dashboard.forms import StepForm
from apps.dashboard.tasks import TITLES, Heading, headings_for
from apps.dashboard.worklist import Line, worklist
from apps.embryos.actions import record_outcome
from apps.embryos.models import Outcome
from apps.jobs.models import Job
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

ON_TODAY, OUTCOMES_ON_TODAY, ON_A_PAGE = 12, 5, 25
JOBS_SHOWN_FOR = timedelta(weeks=2)
OUTCOMES = Outcome.objects.select_related("transfer__cycle__patient")


class Listed(NamedTuple):
    name: str
    title: str
    shown: Sequence[Line]
    total: int


class OutcomeRow(NamedTuple):
    outcome: Outcome
    due: Due | None
    form: StepForm | None
    is_saved: bool = False
    was_changed: bool = False  # by someone else, so that this entry was not saved


@allow(SIGNED_IN)
def today(request: Request) -> HttpResponse:
    user = request.user
    context = _clinical(request) if user.is_clinical else {}
    if user.is_administrator:
        context["has_cycles"] = Cycle.objects.valid().exists()
        context["has_colleagues"] = User.objects.exclude(pk=user.pk).exists()
    day = timezone.localdate()
    for name, has_failed in (("failed", True), ("jobs", False)):
        context[name] = _recent_jobs(None if user.is_administrator else [user.pk], day, has_failed)
        statements.follow(context[name], "by")
    return render(request, "dashboard/today.html", {"day": day, **context})


@statements.records
def _recent_jobs(users: Keys, today: date, has_failed: bool) -> QuerySet[Job]:
    since = timezone.make_aware(datetime.combine(today - JOBS_SHOWN_FOR, time.min))
    jobs, failed = Job.objects.filter(created_at__gte=since), Q(state=Job.State.FAILED)
    if users is not None:
        jobs = jobs.filter(failed | ~Q(result_url=""), by__in=users)
    return jobs.filter(failed if has_failed else ~failed).order_by("-pk")[:ON_TODAY]


def _clinical(request: Request) -> dict[str, Any]:
    day = timezone.localdate()
    work, due = worklist(day), outcomes_due(day)

    def listed(heading: Heading, most: int | None = ON_TODAY) -> Listed:
        return Listed(heading.value, TITLES[heading], work.lines[heading][:most], len(work.lines[heading]))

    alerts, lists = listed(Heading.ALERTS, None), [listed(heading) for heading in headings_for(request.user)]
    outcomes = _outcome_rows(due[:OUTCOMES_ON_TODAY])
    shown = [line.entry for each in (alerts, *lists) for line in each.shown]
    shown += [entry for each in work.week for entry, _ in (*each.retrievals, *each.transfers)]
    _audit(request, [*(entry.patient_pk for entry in shown), *(row.outcome.patient_pk for row in outcomes)])
    return {
        "alerts": alerts,
        "lists": [each for each in lists if each.total],
        "done": [each for each in lists if not each.total],
        "waiting": listed(Heading.WAITING, 0),
        "week": work.week if any(each.retrievals or each.transfers for each in work.week) else None,
        "outcomes": outcomes,
        "outcomes_due": len(due),
        "overdue": sum(each.is_overdue for each in due),
        "history_has_gaps": bool(gaps_in_the_history(day)),
    }


@allow(*CLINICAL)
def whole_list(request: Request, name: str) -> HttpResponse:
    day, number = timezone.localdate(), request.GET.get("page")
    if name in TITLES:
        lines = Paginator(worklist(day).lines[Heading(name)], ON_A_PAGE).get_page(number)
        _audit(request, [line.entry.patient_pk for line in lines])
        return render(request, "dashboard/list.html", {"title": TITLES[Heading(name)], "page": lines, "lines": lines})
    page: Page[Any]
    if name == "outcomes":
        title, page = "Outcomes due", Paginator(outcomes_due(day), ON_A_PAGE).get_page(number)
        rows = _outcome_rows(page)
    elif name == "history":
        title = "Outcomes that the imported history lacks"
        page = Paginator(unknown_in_the_history().values_list("pk", flat=True), ON_A_PAGE).get_page(number)
        rows = _outcome_rows(steps_of(unknown_in_the_history().filter(pk__in=list(page)), day))
    else:
        raise Http404
    _audit(request, [row.outcome.patient_pk for row in rows])
    return render(request, "dashboard/list.html", {"title": title, "page": page, "outcomes": rows})


@allow(*CLINICAL)
@require_POST
def enter_outcome(request: Request, pk: int) -> HttpResponse:
    """Answers with the outcome's row as it now stands: the next step if one is due already."""
    outcome = get_object_or_404(OUTCOMES, pk=pk, transfer__entered_in_error="")
    due = due_for(pk, timezone.localdate())
    if due is None or request.POST.get("version") != str(outcome.version):
        row = _outcome_row(outcome, due)._replace(was_changed=True)
    else:
        form = StepForm(request.POST, outcome, due.step)
        if form.submit(lambda data: record_outcome(outcome, form.values, version=data["version"], by=request.user)):
            row = _outcome_row(OUTCOMES.get(pk=pk), due_for(pk, timezone.localdate()))._replace(is_saved=True)
        else:
            row = OutcomeRow(outcome, due, form)
    if request.htmx:
        return render(request, "dashboard/_outcome.html", {"row": row})
    if row.is_saved:
        messages.success(request, "The outcome is saved.")
        return redirect("today")
    messages.error(request, "The outcome was not saved. Enter it here.")
    return redirect("outcome", outcome.transfer.cycle_id)


def _audit(request: Request, patients: Iterable[int]) -> None:
    audit.record("today.read", by=request.user, kind=audit.Kind.READ, after={"patients": sorted(set(patients))})


def _outcome_rows(steps: Sequence[Due]) -> list[OutcomeRow]:
    outcomes = {each.pk: each for each in statements.with_keys([due.outcome_pk for due in steps], Outcome)}
    statements.follow(outcomes.values(), "transfer", "cycle", "patient")
    return [_outcome_row(outcomes[due.outcome_pk], due) for due in steps]


def _outcome_row(outcome: Outcome, due: Due | None) -> OutcomeRow:
    return OutcomeRow(outcome, due, StepForm(None, outcome, due.step) if due else None)
