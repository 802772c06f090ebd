"""A signed-in session must not have been idle, and must have a second factor where one is required."""

import time
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import logout
from django.contrib.auth.signals import user_logged_in
from django.contrib.auth.views import redirect_to_login
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from apps.clinic.signin.second_factor import has_second_factor

ACTIVE_AT, WHY_ENDED = "active_at", "why_ended"
NOTED_EVERY_SECONDS = 20  # so that most pages do not write the session
ENDED = "Your session has ended."

# All that is open to a user who has yet to set up a required second factor.
ENROLMENT = {"mfa_activate_totp", "account_reauthenticate", "session"}


@receiver(user_logged_in)
def note_activity(request: HttpRequest, **details: object) -> None:
    request.session[ACTIVE_AT] = time.time()


def seconds_left(request: HttpRequest) -> float:
    return settings.IDLE_MINUTES * 60 - (time.time() - request.session.get(ACTIVE_AT, 0))


def goes_on(request: HttpRequest) -> bool:
    """Whether someone is signed in. If she was until now, the sign-in page will say what happened."""
    was_signed_in = ACTIVE_AT in request.session  # asked first: Django empties a session that it finds invalid
    has_expired = settings.SESSION_COOKIE_NAME in request.COOKIES and not request.session.session_key
    if not request.user.is_authenticated:
        if was_signed_in:
            request.session.flush()
        if was_signed_in or has_expired:
            request.session.setdefault(WHY_ENDED, ENDED)
        return False
    if seconds_left(request) <= 0:
        logout(request)
        request.session[WHY_ENDED] = f"You were signed out after {settings.IDLE_MINUTES} minutes without activity."
        return False
    is_polling = request.method == "GET" and "HX-Request" in request.headers  # which is not a person at work
    if not is_polling and time.time() - request.session[ACTIVE_AT] > NOTED_EVERY_SECONDS:
        note_activity(request)
    return True


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """In the form that the asker understands. Signing in then leads to the page that she was on."""
    if "HX-Request" in request.headers:
        return HttpResponseClientRefresh()
    if request.content_type == "application/octet-stream" or request.headers.get("Sec-Fetch-Dest") == "empty":
        problem = f"{ENDED} Nothing was saved. Reload this page to sign in again."
        return JsonResponse({"problem": problem}, status=401)
    if request.method == "POST":
        request.session[WHY_ENDED] = f"{ENDED} What you sent was not saved, and must be entered again."
        return redirect_to_login(_page_of_the_form(request))
    return redirect_to_login(request.get_full_path())


def _page_of_the_form(request: HttpRequest) -> str:
    """The address that a form is posted to may have no page."""
    referrer = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(referrer, request.get_host()):
        page = urlsplit(referrer)
        return f"{page.path}?{page.query}".removesuffix("?")
    return reverse("today")


def must_enrol(request: HttpRequest) -> bool:
    page = request.resolver_match.url_name if request.resolver_match else None
    return settings.SECOND_FACTOR_REQUIRED and page not in ENROLMENT and not has_second_factor(request.user.pk)
