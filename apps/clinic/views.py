from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth import login, logout, update_session_auth_hash
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_POST

from apps.clinic import audit, audit_wording
from apps.clinic.access import PUBLIC, Request, allow
from apps.clinic.forms import (
    AuditFilterForm,
    LetterheadForm,
    OwnFieldForm,
    SettingsForm,
    SetUpForm,
    UserForm,
)
from apps.clinic.models import AuditEvent, Letterhead, OwnField, Policy, Role, User
from apps.clinic.own_fields import save_own_field
from apps.clinic.pages import posted
from apps.clinic.policy import changes_to
from apps.clinic.signin import links
from apps.clinic.signin.second_factor import has_second_factor, reset_second_factor
from apps.clinic.users import is_set_up, save_user, set_up_key

EVENTS_ON_A_PAGE = 50


@allow(PUBLIC)
def set_up(request: Request, key: str) -> HttpResponse:
    if is_set_up():
        messages.info(request, "This clinic has been set up already. Its administrator adds each user.")
        return redirect("account_login")
    if not constant_time_compare(key, set_up_key()):
        messages.error(request, "That is not the set-up link. Check that all of it was copied.")
        return redirect("account_login")
    form = SetUpForm(posted(request))
    if user := form.save():
        login(request, user)
        return redirect("today")
    return render(request, "clinic/set_up.html", {"form": form})


@allow(Role.ADMINISTRATOR)
def users(request: Request) -> HttpResponse:
    listed = User.objects.annotate(
        has_second_factor=Exists(Authenticator.objects.filter(user=OuterRef("pk"))),
        is_linked=Exists(links.in_force().filter(user=OuterRef("pk"))),
    )
    return render(request, "clinic/users.html", {"users": listed.order_by("-is_active", "username")})


@allow(Role.ADMINISTRATOR)
def edit_user(request: Request, pk: int | None = None) -> HttpResponse:
    user = get_object_or_404(User, pk=pk) if pk else User()
    form = UserForm(posted(request), user)
    if form.submit(lambda data: save_user(user, form.account, password=data["password"], by=request.user)):
        return _after_changing(request, user, f"{user} is saved.")
    context = {"form": form, "title": "Change a user" if pk else "Add a user", "pk": pk}
    ways_in = {"has_second_factor": has_second_factor(pk), "is_linked": links.is_linked(user)}
    return render(request, "clinic/user.html", context | ways_in)


@allow(Role.ADMINISTRATOR)
@require_POST
def remove_second_factor(request: Request, pk: int) -> HttpResponse:
    reset_second_factor(user := get_object_or_404(User, pk=pk), by=request.user)
    return _after_changing(request, user, f"{user} can now sign in without a code, and set up a new second factor.")


@allow(Role.ADMINISTRATOR)
@require_POST
def unlink_user(request: Request, pk: int) -> HttpResponse:
    links.unlink(user := get_object_or_404(User, pk=pk), by=request.user)
    return _after_changing(request, user, f"{user} now signs in with a password. Give her a new one if she needs it.")


def _after_changing(request: Request, user: User, message: str) -> HttpResponse:
    """An administrator who changes her own account goes on with whatever she has left herself."""
    messages.success(request, message)
    if user != request.user:
        return redirect("users")
    if not user.is_active:
        logout(request)
        return redirect("account_inactive")
    update_session_auth_hash(request, user)
    return redirect("users" if user.is_administrator else "today")


@allow(Role.ADMINISTRATOR)
def clinic_settings(request: Request) -> HttpResponse:
    form = SettingsForm(posted(request), Policy.current())
    if form.save(by=request.user):
        messages.success(request, "The settings are saved. Grades already entered keep their meaning.")
        return redirect("settings")
    return render(request, "clinic/settings.html", {"form": form, "revisions": changes_to(form.names)})


@allow(Role.ADMINISTRATOR)
def letterhead(request: Request) -> HttpResponse:
    form = LetterheadForm(posted(request), request.FILES, Letterhead.current())
    if form.save(by=request.user):
        messages.success(request, "It is saved, and every handout now carries it.")
        return redirect("letterhead")
    return render(request, "clinic/letterhead.html", {"form": form})


@allow(Role.ADMINISTRATOR)
def own_fields(request: Request) -> HttpResponse:
    return render(request, "clinic/own_fields.html", {"fields": OwnField.objects.order_by("retired", "known", "pk")})


@allow(Role.ADMINISTRATOR)
def edit_own_field(request: Request, pk: int | None = None) -> HttpResponse:
    field = get_object_or_404(OwnField, pk=pk) if pk else OwnField()
    form = OwnFieldForm(posted(request), field)
    if form.submit(lambda data: save_own_field(field, form.definition, by=request.user)):
        messages.success(request, f"{field.label} is saved.")
        return redirect("own_fields")
    return render(request, "clinic/own_field.html", {"form": form, "title": "Change a field" if pk else "Add a field"})


@allow(Role.ADMINISTRATOR)
def audit_trail(request: Request) -> HttpResponse:
    """The filter is posted, so that a patient's ID stays out of the address."""
    form = AuditFilterForm(request.POST)
    lookups = {"patient_id": "patient__id_key", "by": "by", "kind": "kind", "older_than": "pk__lt"}
    events = []
    if form.is_valid():
        wanted = {lookups[name]: value for name, value in form.cleaned_data.items() if value}
        found = AuditEvent.objects.filter(**wanted).select_related("by", "patient").order_by("-pk")
        events = list(found[: EVENTS_ON_A_PAGE + 1])
    audit.record("audit.read", by=request.user, kind=audit.Kind.READ)
    shown = audit_wording.lines(events[:EVENTS_ON_A_PAGE], Policy.current())
    context = {"form": form, "entries": shown, "more": len(events) > EVENTS_ON_A_PAGE}
    return render(request, "clinic/audit.html", context)
