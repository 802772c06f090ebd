"""Answers as JSON. What is stored as JSON goes out as it is, without being parsed and written again."""

import msgspec
from django.db.models import Model, QuerySet, TextField
from django.db.models.functions import Cast
from rest_framework import renderers, serializers
from rest_framework.utils.encoders import JSONEncoder


class JsonRenderer(renderers.JSONRenderer):
    def render(self, data: object, *negotiated: object) -> bytes:
        return b"" if data is None else msgspec.json.encode(data, enc_hook=_plain)


def _plain(value: object) -> object:
    """msgspec does not write the subclasses of `str` that Django and the REST framework have."""
    return str.__str__(value) if isinstance(value, str) else JSONEncoder().default(value)


class StoredJson(serializers.DictField):
    def get_attribute(self, record: Model) -> object:
        text = getattr(record, f"{self.source}_as_text", None)
        return super().get_attribute(record) if text is None else msgspec.Raw(text)

    def to_representation(self, value: object) -> object:
        return value


def unparsed(records: QuerySet, *columns: str) -> QuerySet:
    """For a list that shows these columns as `StoredJson`."""
    return records.defer(*columns).annotate(**{f"{name}_as_text": Cast(name, TextField()) for name in columns})
