"""Queries whose SQL is written once. Django takes ten times as long to write a page's as the database does to run it.

A query is a function from `Keys`, for an `__in` filter, to a queryset. It is called once for each set of further
arguments, so it may depend on nothing else: today's date must be one of them.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, Concatenate, NamedTuple, NoReturn, ParamSpec, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=Model)
P = ParamSpec("P")

Wanted = Collection[int] | None  # primary keys, or `None` for no limit
Keys = RawSQL | None  # what the query gets in their place

THE_KEYS = "[the keys]"
KEYS_AS_A_TABLE = {"sqlite": "SELECT value FROM json_each(%s)", "postgresql": "SELECT unnest(%s::bigint[])"}
ROWS_AT_A_TIME = 2000


def rows(query: Callable[Concatenate[Keys, P], QuerySet[Any, Any]]) -> Callable[Concatenate[Wanted, P], Iterator[Any]]:
    """For `values_list`. Columns come as the database gives them: JSON as text, and a worked-out truth as 0 or 1."""

    def read(wanted: Wanted, /, *arguments: P.args, **named: P.kwargs) -> Iterator[Any]:
        statement = _statement(query, wanted is None, *arguments, **named)
        with connection.cursor() as cursor:
            cursor.execute(statement.sql, statement.parameters_for(wanted))
            while some := cursor.fetchmany(ROWS_AT_A_TIME):
                yield from some

    return read


def records(query: Callable[Concatenate[Keys, P], QuerySet[M]]) -> Callable[Concatenate[Wanted, P], list[M]]:
    """For instances of one model, without `select_related` or `prefetch_related`."""

    def read(wanted: Wanted, /, *arguments: P.args, **named: P.kwargs) -> list[M]:
        statement = _statement(query, wanted is None, *arguments, **named)
        return list(statement.model.objects.raw(statement.sql, statement.parameters_for(wanted)))

    return read


class Statement(NamedTuple):
    model: Any
    sql: str
    parameters: Sequence[Any]

    def parameters_for(self, wanted: Wanted) -> list[Any]:
        keys = json.dumps(list(wanted or ()))
        if connection.vendor == "postgresql":
            keys = "{" + keys.strip("[]") + "}"
        return [keys if each is THE_KEYS else each for each in self.parameters]


class Intercepted(Exception):
    """Carries a query's SQL and parameters, in place of running it."""


@lru_cache(maxsize=256)
def _statement(query: Callable[..., QuerySet[Any]], is_for_all: bool, *arguments: Any, **named: Any) -> Statement:
    def intercept(execute: object, sql: str, parameters: Sequence[Any], *others: object) -> NoReturn:
        raise Intercepted(sql, parameters)

    queryset = query(
        None if is_for_all else RawSQL(KEYS_AS_A_TABLE[connection.vendor], [THE_KEYS]), *arguments, **named
    )
    try:
        with connection.execute_wrapper(intercept):
            list(queryset)
    except Intercepted as written:
        return Statement(queryset.model, *written.args)
    raise ValueError(f"{query.__name__} can find nothing, so it has no SQL.")
