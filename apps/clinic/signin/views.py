from types import ModuleType
from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.account.utils import get_next_redirect_url
from allauth.account.views import LoginView
from allauth.mfa.base.views import AuthenticateView
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.urls import reverse

from apps.clinic.access import PUBLIC, SIGNED_IN, Request, allow
from apps.clinic.signin import links, sessions
from apps.clinic.users import is_set_up


class SignIn(LoginView):
    """It opens even while a code is awaited, so that someone else can use the browser."""

    def dispatch(self, request: Request, *arguments: Any, **options: Any) -> HttpResponse:
        if request.user.is_authenticated:
            return redirect(self.get_success_url() or "today")
        if why := request.session.pop(sessions.WHY_ENDED, ""):
            messages.info(request, why)
        return super().dispatch(request, *arguments, **options)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return {**super().get_context_data(**context), "is_set_up": is_set_up()}


@allow(PUBLIC)
def enter_code(request: Request) -> HttpResponse:
    response = AuthenticateView.as_view()(request)
    if response.get("Location") == reverse("account_login"):
        messages.info(request, "That sign-in took too long, or the account has just been changed. Start again.")
    return response


@allow(SIGNED_IN)
def session(request: Request) -> JsonResponse:
    """Signing in changes the token, so a page that was opened before needs the new one."""
    left = sessions.seconds_left(request)
    return JsonResponse({"seconds_left": left, "user": request.user.pk, "csrf_token": get_token(request)})


@allow(SIGNED_IN)
def signed_in_again(request: Request) -> HttpResponse:
    return render(request, "account/signed_in_again.html")


@allow(PUBLIC)
def go_to_provider(request: Request) -> HttpResponse:
    """Reached by a link: the content security policy lets no form lead to another host."""
    return redirect(_provider().address_to_sign_in(request, then=get_next_redirect_url(request)))


@allow(PUBLIC)
def provider_answer(request: Request) -> HttpResponse:
    return _provider().take_answer(request)


@allow(SIGNED_IN)
@reauthentication_required
def link_provider(request: Request) -> HttpResponse:
    return render(request, "account/link.html", {"address": _provider().address_to_link(request)})


def _provider() -> ModuleType:
    links.configured()
    from apps.clinic.signin import provider

    return provider
