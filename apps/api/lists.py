"""How a list is paged and filtered."""

from typing import Any

from django import forms
from django_filters import rest_framework as filters
from rest_framework import exceptions, pagination, serializers
from rest_framework.request import Request

from apps.api.bodies import LARGEST_ID
from apps.api.errors import invalid


class Pages(pagination.CursorPagination):
    ordering = "id"
    page_size, max_page_size, page_size_query_param = 100, 500, "limit"

    def decode_cursor(self, request: Request) -> Any:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position and not (cursor.position.isdecimal() and len(cursor.position) < 12):
            raise exceptions.NotFound(self.invalid_cursor_message)
        return cursor

    def get_page_size(self, request: Request) -> int:
        field = serializers.IntegerField(min_value=1, max_value=self.max_page_size)
        try:
            return field.run_validation(request.query_params.get("limit", self.page_size))
        except exceptions.ValidationError as error:
            raise invalid({"limit": error.detail}) from None


class IdFilter(filters.NumberFilter):
    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None, method: str | None = None) -> None:
        super().__init__(field_name, method=method, min_value=1, max_value=LARGEST_ID)


class CycleRecordFilter(filters.FilterSet):
    """For records that belong to a cycle."""

    patient = IdFilter("cycle__patient")
    cycle = IdFilter()
