from collections.abc import Callable

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, When
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.clinic import audit
from apps.clinic.access import CLINICAL, Request, allow
from apps.clinic.models import Policy, Role
from apps.inbox import actions, backlog
from apps.inbox.models import Feed, Item, Kind, LabCode, Status
from apps.inbox.presenters import line_of
from apps.inbox.reading.analytes import ANALYTES
from ivf.errors import Refused
from ivf.record.catalogue import ID_LENGTH

ON_A_PAGE, RECENT = 50, 20
TESTS = {name: analyte.label for name, analyte in ANALYTES.items()} | {LabCode.NOT_NEEDED: "Not needed here"}
LAST_TRIED = "inbox_item"
OF_NOBODY = Q(kind__in=[Kind.SHEET, Kind.UNREAD])
OUTCOMES: dict[str, str] = {
    Status.FILED: "It is filed.",
    Status.UNCHANGED: "It is settled, and her record did not need to change.",
    Status.WAITING: "It is not filed yet. See what it now says below.",
    Status.NEW: "It is being taken in.",
    Status.DISMISSED: "It is set aside. It can be brought back from the list of recent arrivals.",
}


@allow(*CLINICAL, Role.ADMINISTRATOR)
def inbox(request: Request) -> HttpResponse:
    """Clinical staff see what names a patient, and administrators what is about a feed."""
    user, policy, items = request.user, Policy.current(), Item.objects.select_related("patient", "code")
    waiting = items.for_clinical_staff() if user.is_clinical else items.none()
    last_tried = request.session.pop(LAST_TRIED, 0)
    waiting = waiting.order_by(Case(When(pk=last_tried, then=0), default=1), "-pk")
    page = Paginator(waiting, ON_A_PAGE).get_page(request.GET.get("page"))
    recent = items.exclude(status=Status.WAITING).order_by("-pk")
    if not (user.is_clinical and user.is_administrator):
        recent = recent.exclude(OF_NOBODY) if user.is_clinical else recent.filter(OF_NOBODY)
    set_aside = recent.filter(status=Status.DISMISSED, is_superseded=False)[:RECENT]
    shown = [*set_aside, *recent.exclude(status=Status.DISMISSED)[:RECENT]]
    counted = LabCode.objects.annotate(waiting=Count("items", filter=Q(items__status=Status.WAITING)))
    context = {
        "page": page,
        "lines": [line_of(item, policy) for item in page],
        "recent": [line_of(item, policy) for item in sorted(shown, key=lambda item: -item.pk)],
        "feeds": Feed.turned_on(),
        "for_administrators": Item.objects.for_administrators().count(),
    }
    if user.is_administrator:
        context |= {
            "sheets": Item.objects.waiting().filter(kind=Kind.SHEET).order_by("pk"),
            "unmapped": counted.filter(analyte="").order_by("-waiting", "code"),
            "mapped": LabCode.objects.exclude(analyte="").order_by("sender", "code"),
            "tests": TESTS,
        }
    if patients := sorted({item.patient_id for item in [*page, *shown] if item.patient_id}):
        audit.record("inbox.read", by=user, kind=audit.Kind.READ, after={"patients": patients})
    return render(request, "inbox/inbox.html", context)


@allow(*CLINICAL)
@require_POST
def settle(request: Request, pk: int) -> HttpResponse:
    item = get_object_or_404(Item.objects.exclude(OF_NOBODY), pk=pk)
    question, by = request.POST.get("question", ""), request.user
    if "answer" in request.POST:
        return _done(request, item, lambda: actions.answer(item, question, request.POST["answer"], by=by))
    if "patient_id" in request.POST:
        typed = request.POST["patient_id"].replace("\0", "").strip()[:ID_LENGTH]
        return _done(request, item, lambda: actions.assign(item, question, typed, by=by))
    return _put_off_or_retry(request, item)


@allow(Role.CLINICIAN)
@require_POST
def register(request: Request, pk: int) -> HttpResponse:
    item = get_object_or_404(Item.objects.exclude(OF_NOBODY), pk=pk)
    return _done(request, item, lambda: actions.register(item, request.POST.get("question", ""), by=request.user))


@allow(Role.ADMINISTRATOR)
@require_POST
def settle_sheet(request: Request, pk: int) -> HttpResponse:
    sheet = get_object_or_404(Item.objects.exclude(file=""), pk=pk, kind=Kind.SHEET)
    if "map" in request.POST:
        return redirect("import_columns", actions.hand_to_importer(sheet, by=request.user).pk)
    return _put_off_or_retry(request, sheet)


@allow(Role.ADMINISTRATOR)
@require_POST
def map_code(request: Request, pk: int) -> HttpResponse:
    code = get_object_or_404(LabCode, pk=pk)
    if (analyte := request.POST.get("analyte", "")) in TESTS:
        actions.map_code(code, analyte, by=request.user)
        backlog.catch_up()
        messages.success(request, f"{code.code}: {TESTS[analyte]}. This also holds for the results that have come.")
    else:
        messages.error(request, f"Choose the test that {code.code} stands for.")
    return redirect("inbox")


def _put_off_or_retry(request: Request, item: Item) -> HttpResponse:
    if "set_aside" in request.POST:
        return _done(request, item, lambda: actions.set_aside(item, request.POST.get("question", ""), by=request.user))
    return _done(request, item, lambda: actions.look_again(item, by=request.user))


def _done(request: Request, item: Item, action: Callable[[], Item]) -> HttpResponse:
    """What still waits is listed first, under the message about it."""
    request.session[LAST_TRIED] = item.pk
    try:
        item = action()
    except Refused as refusal:
        level, outcome = messages.ERROR, str(refusal)
    else:
        backlog.catch_up()
        level = messages.WARNING if item.status == Status.WAITING else messages.SUCCESS
        outcome = OUTCOMES.get(item.status, "It has no place in her record, so it was not taken.")
    messages.add_message(request, level, f"{line_of(item, Policy.current()).title}. {outcome}")
    return redirect("inbox")
