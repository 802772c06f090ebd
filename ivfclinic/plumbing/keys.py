"""Any number of keys as one parameter. Django prepares a thousand more slowly than the database finds them."""

import json
from collections.abc import Collection

from django.db import connection
from django.db.models.expressions import RawSQL

MANY = 100

Among = Collection[int] | Collection[str] | RawSQL


def among(keys: Collection[int] | Collection[str]) -> Among:
    """For `__in`."""
    if len(keys) <= MANY:
        return keys
    return as_a_table(as_a_parameter(keys), of_text=isinstance(next(iter(keys)), str))


def as_a_table(parameter: object, *, of_text: bool = False) -> RawSQL:
    if connection.vendor == "postgresql":
        return RawSQL(f"SELECT unnest(%s::{'text' if of_text else 'bigint'}[])", [parameter])
    return RawSQL("SELECT value FROM json_each(%s)", [parameter])


def as_a_parameter(keys: Collection[int] | Collection[str]) -> object:
    return list(keys) if connection.vendor == "postgresql" else json.dumps(list(keys))
