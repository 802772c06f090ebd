"""A request's JSON is checked for its shape here, and for its sense by the same form that the page has."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.errors import Failure, invalid, stale
from apps.clinic.pages import Form
from ivf.errors import Stale
from ivf.record.own import name_of
from ivf.record.values import unmistakable

Saved = TypeVar("Saved")

LARGEST_ID = 2**31 - 1
JSON_TYPES: dict[type, tuple[tuple[type, ...], str]] = {
    serializers.BooleanField: ((bool,), "true or false"),
    serializers.IntegerField: ((int,), "a whole number"),
    serializers.FloatField: ((int, float), "a number"),
    serializers.CharField: ((str,), "text"),
    serializers.DateField: ((str,), "text"),
}


class Body(serializers.Serializer):
    """A misspelt name is refused rather than passed over, and so is an ID sent as a number: 007 is not 7."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (errors := dict(self._misfits(data))):
            raise serializers.ValidationError(errors)
        return super().to_internal_value(data)

    def _misfits(self, data: dict[str, Any]) -> Iterator[tuple[str, str]]:
        for name, value in data.items():
            if name not in self.fields:
                yield name, "There is no such field."
            elif value is not None and type(self.fields[name]) in JSON_TYPES:
                types, expected = JSON_TYPES[type(self.fields[name])]
                if type(value) not in types:
                    yield name, f"This must be {expected}."


class Confirmable(Body):
    confirmed = serializers.CharField(required=False, help_text="The `confirmation` of the warnings that are accepted.")


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=LARGEST_ID, **options)


def version_field() -> serializers.IntegerField:
    return id_field(help_text="The version that was last read. A write is refused if the record has changed since.")


@extend_schema_field({"oneOf": [{"type": "number"}, {"type": "string", "maxLength": 100}]})
class Typed(serializers.Field):
    """A number, or text as a person would type it, such as `<0.01` or `15 pmol/L`."""

    def to_internal_value(self, data: Any) -> str:
        if type(data) not in (int, float, str) or len(str(data)) > 100:
            raise serializers.ValidationError("This must be a number, or short text.")
        return data if isinstance(data, str) else unmistakable(repr(data))


def submit(form: Form, data: Mapping[str, Any], save: Callable[[dict[str, Any]], Saved]) -> Saved:
    """Posts the form as a page would: with what it opened with, and `data` typed over that."""
    form.data, form.is_bound = {name: form[name].value() for name in form.fields} | dict(data), True

    def saving(cleaned: dict[str, Any]) -> Saved:
        try:
            return save(cleaned)
        except Stale:
            raise stale() from None

    saved = form.submit(saving)
    if form.errors:
        raise invalid({name_of(name): list(map(str, reasons)) for name, reasons in form.errors.items()})
    if saved is None:
        detail = "Some values are unusual, so nothing was saved. Check them, and send `confirmed` if they are right."
        raise Failure(409, "unconfirmed", detail, warnings=list(form.warnings), confirmation=form.confirmation)
    return saved
