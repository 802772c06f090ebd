"""The pages about the API."""

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.api.forms import TokenForm
from apps.api.middleware import PREFIX
from apps.api.models import Token
from apps.api.tokens import issue_token, revoke_token
from apps.clinic.access import SIGNED_IN, Request, allow
from apps.clinic.models import Role
from apps.clinic.pages import posted


@allow(Role.ADMINISTRATOR)
def tokens(request: Request) -> HttpResponse:
    """A new token is shown in this answer only: after a redirect it would have to be kept in the session."""
    form = TokenForm(posted(request))
    secret = form.submit(lambda data: issue_token(data["user"], data["name"], days=data["days"], by=request.user))
    listed = Token.objects.select_related("user", "issued_by").order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    return render(
        request, "api/tokens.html", {"form": TokenForm() if secret else form, "secret": secret, "tokens": listed}
    )


@allow(Role.ADMINISTRATOR)
@require_POST
def revoke(request: Request, pk: int) -> HttpResponse:
    revoke_token(get_object_or_404(Token, pk=pk), by=request.user)
    messages.success(request, "The token is revoked.")
    return redirect("tokens")


@allow(SIGNED_IN)
@require_POST
def revoke_own(request: Request, pk: int) -> HttpResponse:
    revoke_token(get_object_or_404(Token, pk=pk, user=request.user), by=request.user)
    messages.success(request, "The token is revoked.")
    return redirect("today")


@allow(SIGNED_IN)
def reference(request: Request) -> HttpResponse:
    return render(request, "api/reference.html", {"schema": f"/{PREFIX}schema/"})
