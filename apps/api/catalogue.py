"""The catalogue's fields as JSON. A number is in the unit that its field names, whatever the pages show."""

from collections.abc import Iterable
from typing import Any

from rest_framework import serializers

from apps.api.bodies import Typed
from apps.clinic.fields import TypedField
from apps.clinic.pages import Form
from ivf.record.catalogue import FIELDS, Field
from ivf.record.dates import Day
from ivf.record.values import Choice, Choices, Number, Reading, Result, YesNo


class ReadingSerializer(serializers.Serializer):
    value = serializers.FloatField()
    comparator = serializers.CharField(help_text="`<` or `>` where the result lies beyond the assay, or else blank.")


def json_field(field: Field, *, is_input: bool) -> serializers.Field:
    unit = getattr(field.kind, "unit", "")
    options = {"help_text": f"{field.label}{f', in {unit}' if unit else ''}.", "allow_null": True}
    options |= {"required": False} if is_input else {"read_only": True}
    match field.kind:
        case Choices(options=choices):
            return serializers.ListField(child=serializers.ChoiceField(list(choices)), **options)
        case Choice(options=choices):
            return serializers.ChoiceField(list(choices), **options)
        case YesNo():
            return serializers.BooleanField(**options)
        case Day():
            return serializers.DateField(**options)
        case Number() if is_input:
            return Typed(**options)
        case Result():
            return ReadingSerializer(**options)
        case Number(whole=whole):
            return (serializers.IntegerField if whole else serializers.FloatField)(**options)
    return serializers.CharField(**options)


def as_json(value: object) -> object:
    return value._asdict() if isinstance(value, Reading) else value


def with_fields(names: Iterable[str], *, is_input: bool) -> Any:
    """A base for a serializer that has these fields of the catalogue."""
    return type(
        "Fields", (serializers.Serializer,), {name: json_field(FIELDS[name], is_input=is_input) for name in names}
    )


def in_standard_units(form: Form) -> None:
    for field in form.fields.values():
        if isinstance(field, TypedField) and isinstance(field.kind, Number):
            field.unit = field.kind.unit
