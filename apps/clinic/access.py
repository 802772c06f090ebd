"""Who may open what. A view that declares no rule is refused to everyone."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.text import get_text_list
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from apps.clinic.models import Role, User
from apps.clinic.signin import sessions

View = TypeVar("View", bound=Callable[..., Any])

CLINICAL = (Role.CLINICIAN, Role.EMBRYOLOGIST, Role.NURSE)
CLINICIAN_OR_NURSE = (Role.CLINICIAN, Role.NURSE)
CLINICIAN_OR_EMBRYOLOGIST = (Role.CLINICIAN, Role.EMBRYOLOGIST)
PUBLIC = "public"
SIGNED_IN = "signed in"


class Request(HttpRequest):
    """A request that has passed `RoleMiddleware`."""

    user: User
    htmx: HtmxDetails


def allow(*who: str) -> Callable[[View], View]:
    """Open a view to these roles, to anyone `SIGNED_IN`, or to the `PUBLIC`."""

    def declare(view: View) -> View:
        view.allowed = frozenset(who)  # type: ignore[attr-defined]
        return view

    return declare


def refusal(user: User, allowed: Collection[str], what: str) -> str:
    """Why this user may not, or blank."""
    if {SIGNED_IN, *user.roles}.isdisjoint(allowed):
        roles = get_text_list(sorted(allowed), "or")
        return f"{what} is for the {roles} role." if allowed else f"{what} is open to no role."
    return ""


class RoleMiddleware(MiddlewareMixin):
    def process_view(self, request: Request, view: Callable[..., Any], *arguments: Any) -> HttpResponse | None:
        allowed: frozenset[str] = getattr(view, "allowed", frozenset())
        if PUBLIC in allowed:
            return None
        if not sessions.goes_on(request):
            return sessions.ask_to_sign_in(request)
        if sessions.must_enrol(request):
            return HttpResponseClientRefresh() if request.htmx else redirect("mfa_activate_totp")
        if reason := refusal(request.user, allowed, "This page"):
            raise PermissionDenied(reason)
        return None

    def process_response(self, request: Request, response: HttpResponse) -> HttpResponse:
        if isinstance(response, HttpResponseNotAllowed):
            response.content = render_to_string("405.html", request=request)
        add_never_cache_headers(response)
        return response
