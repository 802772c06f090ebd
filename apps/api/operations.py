"""What every endpoint shares: its roles, its place in the schema, the audit of reads, and safe retries."""

import json
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import wraps
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api import retries
from apps.api.bodies import Body, submit, version_field
from apps.api.errors import NO_SUCH_RECORD, Problem, invalid
from apps.api.lists import Pages
from apps.clinic import audit, records
from apps.clinic.access import PUBLIC, allow
from apps.clinic.models import Record
from apps.clinic.pages import WithdrawalForm
from apps.clinic.sources import Source, through

Handler = Callable[..., Any]
M = TypeVar("M", bound=Model)

SOURCE = "How it first came in: `form`, `api`, `file` or `feed`, or blank if that is not known."
KEY = OpenApiParameter(
    retries.HEADER, location="header", description="Any text that is new for each write, and the same for its retries."
)


class Retry(Enum):
    """How a write is kept from being done twice."""

    WHOLE = auto()  # all of it runs inside `Resource.once`
    BY_ITSELF = auto()  # it calls that after its slow part


def operation(
    summary: str,
    roles: Sequence[str],
    answer: Any,
    body: Any = None,
    *,
    status: int = 200,
    retry: Retry | None = None,
    **schema: Any,
) -> Callable[[Handler], Handler]:
    """The handler is given the checked body, if there is one, and returns what `answer` shows."""

    def declare(handler: Handler) -> Handler:
        @wraps(handler)
        def respond(view: "Resource[Any]", request: Request, **path: str) -> Response:
            arguments: list[Any] = []
            if body:
                checked = body(data=request.data)
                checked.is_valid(raise_exception=True)
                arguments.append(dict(checked.validated_data))

            def answered() -> Any:
                with through(Source.API):
                    result = handler(view, *arguments)
                return result if isinstance(result, Response) else view.show(answer, result)

            if retry is Retry.WHOLE:
                return view.once(json.dumps(request.data, sort_keys=True) if body else "", answered, status)
            shown = answered()
            return shown if isinstance(shown, Response) else Response(shown, status)

        is_an_action = hasattr(handler, "mapping")  # the mark that `@action` leaves
        refusals = [400, 401, 403, 404]
        if body or retry or is_an_action:
            refusals += [409, 415, 422]
        described = extend_schema(
            **{"request": body, **schema},
            summary=summary,
            description=f"{handler.__doc__ or ''}\n\nRoles: {', '.join(roles)}.".strip(),
            responses={status: answer, **dict.fromkeys(refusals, Problem)},
            parameters=[KEY] if retry else [],
        )
        return described(allow(*roles)(respond))

    return declare


def write(
    summary: str, roles: Sequence[str], answer: Any, body: Any = None, status: int = 200
) -> Callable[[Handler], Handler]:
    return operation(summary, roles, answer, body, status=status, retry=Retry.WHOLE)


class Withdrawal(Body):
    version = version_field()
    reason = serializers.CharField(max_length=200)


class Withdrawn(serializers.Serializer):
    id = serializers.IntegerField()
    entered_in_error = serializers.CharField()


class Resource(viewsets.GenericViewSet, Generic[M]):
    lookup_value_regex = "[0-9]{1,10}"
    filter_backends = [filters.DjangoFilterBackend]
    http_method_names = ["get", "post", "patch"]
    patient_of: Callable[[M], int] | None = None  # for records whose reads are audited

    @property
    def pagination_class(self) -> type[Pages] | None:
        return Pages if self.action == "list" else None

    @classmethod
    def as_view(cls, *arguments: Any, **options: Any) -> Any:
        """The pages' check of roles knows only sessions. `HasRole` takes its place."""
        return allow(PUBLIC)(super().as_view(*arguments, **options))

    def initial(self, request: Request, *arguments: Any, **options: Any) -> None:
        """A filter that was passed over would give every patient's records in place of one's."""
        super().initial(request, *arguments, **options)
        known = {"cursor", "limit", *self.filterset_class.base_filters} if self.action == "list" else set()
        if unknown := request.query_params.keys() - known:
            raise invalid(dict.fromkeys(unknown, "There is no such parameter."))
        given = request.query_params.lists()
        if unusable := [name for name, values in given if len(values) > 1 or not values[0].strip()]:
            raise invalid(dict.fromkeys(unusable, "Give one value."))

    def show(self, answer: Any, shown: Any) -> Any:
        many = isinstance(answer, serializers.ListSerializer)
        serializer = type(answer.child) if many else answer
        return serializer(shown, many=many, context=self.context_for(shown if many else [shown])).data

    def once(self, content: str, write: Callable[[], Any], status: int) -> Response:
        request = self.request
        key = request.headers.get(retries.HEADER, "")
        return Response(retries.once(request.user, key, f"{request.path} {content}", write), status)

    def context_for(self, shown: Sequence[Any]) -> dict[str, Any]:
        """What several records need that is best fetched for all at once."""
        return {}

    def page(self) -> Response:
        found = self.read_all(self.paginate_queryset(self.filter_queryset(self.get_queryset())))
        return self.get_paginated_response(self.show(self.serializer_class(many=True), found))

    def record(self) -> M:
        return get_object_or_404(self.get_queryset(), pk=self.kwargs["pk"])

    def read(self) -> M:
        record = self.record()
        if patient_of := type(self).patient_of:
            action, patient = f"api_{self.basename}.read", patient_of(record)
            audit.record(action, record, by=self.request.user, kind=audit.Kind.READ, patient_pk=patient)
        return record

    def read_all(self, found: Iterable[M]) -> list[M]:
        found = list(found)
        if found and (patient_of := type(self).patient_of):
            patients = sorted(set(map(patient_of, found)))
            audit.record(
                f"api_{self.basename}.listed",
                by=self.request.user,
                kind=audit.Kind.READ,
                patient_pk=patients[0] if len(patients) == 1 else None,
                after={"patients": patients},
            )
        return found

    def withdrawn(self, data: dict[str, Any], withdraw: Callable[..., Record] = records.withdraw) -> Record:
        record, by = self.record(), self.request.user
        return submit(
            WithdrawalForm(), data, lambda form: withdraw(record, form["reason"], version=form["version"], by=by)
        )


def named(records: QuerySet[M], data: dict[str, Any], name: str) -> M:
    """The record whose ID a body gives under `name`."""
    if found := records.filter(pk=data.pop(name)).first():
        return found
    raise invalid({name: NO_SUCH_RECORD})
