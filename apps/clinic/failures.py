"""The page for a request that has failed. It says why, and keeps what was typed."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from ivfclinic.plumbing.outages import outage


def failure(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, since the database that knows its user may be what failed."""
    cause = outage(sys.exception())
    status = 503 if cause else 500
    return HttpResponse(render_to_string(f"{status}.html", {"cause": cause, "typed": _typed(request)}), status=status)


def _typed(request: HttpRequest) -> list[tuple[str, list[str]]]:
    """What a form sent, so that it can be sent again. A password is never written into a page."""
    if request.content_type != "application/x-www-form-urlencoded" or any("password" in name for name in request.POST):
        return []
    return list(request.POST.lists())
