"""Every refusal has one shape."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import Http404, UnreadablePostError
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from ivf.errors import Refused, Stale

NO_SUCH_RECORD = "There is no such record, or it was marked as entered in error."


class Problem(serializers.Serializer):
    code = serializers.CharField(help_text="Such as invalid, unconfirmed, stale, declined or not_found.")
    detail = serializers.CharField()
    errors = serializers.DictField(child=serializers.CharField(), required=False, help_text="By field.")
    warnings = serializers.ListField(child=serializers.CharField(), required=False)
    confirmation = serializers.CharField(required=False, help_text="Send it as `confirmed` to accept the warnings.")


class Failure(exceptions.APIException):
    def __init__(self, status: int, code: str, detail: str, **more: Any) -> None:
        super().__init__(detail, code)
        self.status_code, self.more = status, more


def stale(
    detail: str = "The record has changed since that version, so nothing was overwritten. Read it again.",
) -> Failure:
    return Failure(409, "stale", detail)


def declined(detail: str) -> Failure:
    return Failure(422, "declined", detail)


def invalid(errors: Any) -> Failure:
    fields = dict(_flat(errors))
    detail = " ".join(f"{name}: {reason}" if name else reason for name, reason in fields.items())
    return Failure(400, "invalid", detail, errors={name: reason for name, reason in fields.items() if name})


def answer_for(error: Exception, context: Any) -> Response | None:
    match error:
        case Stale():
            error = stale()
        case Refused():
            error = invalid({error.field or "": str(error)})
        case exceptions.ValidationError():
            error = invalid(error.detail)
        case Http404():
            error = exceptions.NotFound(NO_SUCH_RECORD)
        case UnreadablePostError():
            error = invalid("The upload was cut off before it was whole. Try again.")
        case RecursionError() | SuspiciousOperation():
            error = invalid("The request is too large, or nested too deeply.")
    if not isinstance(error, exceptions.APIException):
        return None
    body = {"code": error.get_codes(), "detail": str(error.detail), **getattr(error, "more", {})}
    return Response(body, error.status_code, headers={"WWW-Authenticate": "Bearer"} if error.status_code == 401 else {})


def _flat(errors: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    if isinstance(errors, str) or (isinstance(errors, list) and all(isinstance(each, str) for each in errors)):
        yield _whole(".".join(path)), _whole(errors if isinstance(errors, str) else " ".join(errors))
    else:
        for key, inner in errors.items() if isinstance(errors, dict) else enumerate(errors):
            if inner:
                yield from _flat(inner, path if key in ("non_field_errors", "__all__") else (*path, str(key)))


def _whole(text: str) -> str:
    """A refusal may quote half of a character, which JSON cannot carry."""
    return text.encode(errors="replace").decode()
