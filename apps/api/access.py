"""Who is calling, and whether they may. As on the pages, an operation that declares no role is refused to everyone."""

from collections.abc import Collection
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from apps.api.models import Token
from apps.api.tokens import use_token
from apps.clinic.access import refusal
from apps.clinic.models import User
from ivf.errors import Refused


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.casefold() != "bearer":
            return None
        try:
            token = use_token(secret.strip())
        except Refused as reason:
            raise exceptions.AuthenticationFailed(str(reason)) from None
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class, name = BearerToken, "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An administrator issues tokens on the API page."}


class HasRole(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.user.is_authenticated:
            return False
        if handler := getattr(view, request.method.lower(), None):  # without one, the method is refused next
            require_role(request.user, getattr(handler, "allowed", frozenset()))
        return True


def require_role(user: User, allowed: Collection[str], what: str = "This") -> None:
    if reason := refusal(user, allowed, what):
        raise exceptions.PermissionDenied(reason)
