"""The clinic's rules for allauth's signing in."""

import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.clinic import audit
from apps.clinic.models import User
from apps.clinic.signin import links

LOCKED = "Too many failed attempts. Try again in five minutes."


class Adapter(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "too_many_login_attempts": LOCKED,
        "rate_limited": LOCKED,
        "username_password_mismatch": "The username or the password is wrong.",
        "enter_current_password": "This is not your current password.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Wrong guesses are counted against the password that she has now, so a new one lifts the lock."""
        name = credentials.get("username", "")
        user = User.objects.filter(username__iexact=name).first()
        super().pre_authenticate(request, username=f"{name} {user.get_session_auth_hash() if user else ''}")

    def pre_login(self, request: HttpRequest, user: User, **details: Any) -> HttpResponse | None:
        refusal = super().pre_login(request, user, **details)
        is_by_password = "sociallogin" not in (details["signal_kwargs"] or {})
        if not refusal and is_by_password and not links.may_use_password(user):
            messages.error(request, f"You sign in with {links.configured().name} now, and not with this password.")
            refusal = redirect("account_login")
        if refusal:
            audit.record("user.sign_in_failed", user, by=user, kind=audit.Kind.ACCESS)
        return refusal

    def is_reauthentication_required(self, **options: Any) -> bool:
        """The provider's word stands in for the password, which she no longer uses."""
        vouched_at = vouched_for_at(self.request, self.request.user)
        if vouched_at and time.time() - vouched_at < app_settings.REAUTHENTICATION_TIMEOUT:
            return False
        return super().is_reauthentication_required(**options)


def vouched_for_at(request: HttpRequest, user: User) -> float | None:
    """When the provider signed her in, if it did in this session."""
    records = get_authentication_records(request, user)
    return max((record["at"] for record in records if record["method"] == "socialaccount"), default=None)
