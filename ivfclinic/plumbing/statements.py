"""Queries whose SQL is written once. Django takes ten times as long to write a page's as the database does to run it.

A query is a function from `Keys`, for an `__in` filter, to a queryset. It is called once for each set of further
arguments, so it may depend on nothing else: today's date must be one of them.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC
from functools import lru_cache
from typing import Any, Concatenate, NamedTuple, NoReturn, ParamSpec, TypeVar, TypeVarTuple

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import DateTimeField, Model, QuerySet
from django.db.models.expressions import RawSQL

from ivfclinic.plumbing.keys import as_a_parameter, as_a_table
from ivfclinic.plumbing.once import once_a_page

M = TypeVar("M", bound=Model)
P = ParamSpec("P")
T = TypeVar("T")
Others = TypeVarTuple("Others")

Wanted = Collection[int] | None  # primary keys, or `None` for no limit
Keys = RawSQL | None  # what the query gets in their place

THE_KEYS = "[the keys]"
HIGHEST_KEY = 2**63 - 1  # an address can name any number
ROWS_AT_A_TIME = 2000


def rows(query: Callable[Concatenate[Keys, P], QuerySet[Any, Any]]) -> Callable[Concatenate[Wanted, P], Iterator[Any]]:
    """For `values_list`. Columns come as the database gives them: JSON as text, and a worked-out truth as 0 or 1."""

    def read(wanted: Wanted, /, *arguments: P.args, **named: P.kwargs) -> Iterator[Any]:
        statement = _statement(query, wanted is None, arguments, tuple(named.items()))
        with connection.cursor() as cursor:
            cursor.execute(statement.sql, statement.parameters_for(wanted))
            while some := cursor.fetchmany(ROWS_AT_A_TIME):
                yield from some

    return read


def records(query: Callable[Concatenate[Keys, P], QuerySet[M]]) -> Callable[Concatenate[Wanted, P], list[M]]:
    """For instances of one model, without `select_related` or `prefetch_related`."""

    def read(wanted: Wanted, /, *arguments: P.args, **named: P.kwargs) -> list[M]:
        statement = _statement(query, wanted is None, arguments, tuple(named.items()))
        with connection.cursor() as cursor:
            cursor.execute(statement.sql, statement.parameters_for(wanted))
            if not (found := cursor.fetchall()):
                return []
            build = _builder(statement.model, tuple(column[0] for column in cursor.description))
        return [build(row) for row in found]

    return read


def shared(read: Callable[[Wanted, *Others], Iterable[T]]) -> Callable[[Wanted, *Others], Iterable[T]]:
    """For a query that several parts of one page make. The whole clinic's rows are too many to keep."""

    @once_a_page
    def kept(wanted: frozenset[int], /, *others: *Others) -> list[T]:
        return list(read(wanted, *others))

    def read_once(wanted: Wanted, /, *others: *Others) -> Iterable[T]:
        return read(None, *others) if wanted is None else kept(frozenset(wanted), *others)

    return read_once


def follow(instances: Collection[Model], *path: str) -> None:
    """In place of `select_related`: fills in the foreign keys along a path that starts at these instances."""
    for relation in path:
        if not (keys := {getattr(each, f"{relation}_id") for each in instances} - {None}):
            return
        model = next(iter(instances))._meta.get_field(relation).related_model
        found = {each.pk: each for each in with_keys(keys, model)}
        for each in instances:
            setattr(each, relation, found.get(getattr(each, f"{relation}_id")))
        instances = found.values()


@records
def with_keys(keys: Keys, model: Any) -> QuerySet[Any]:
    found: QuerySet[Any] = model.objects.filter(pk__in=keys)
    return found


@lru_cache(maxsize=256)
def _builder(model: Any, columns: tuple[str, ...]) -> Callable[[Sequence[Any]], Any]:
    """The drivers give each kind of column as its field holds it, except JSON and, on SQLite, a moment's zone."""
    by_column = {field.column: field for field in model._meta.concrete_fields}
    fields = [by_column[column] for column in columns]
    names = [field.attname for field in fields]
    encoded = [(at, field) for at, field in enumerate(fields) if hasattr(field, "from_db_value")]
    moments = [at for at, field in enumerate(fields) if isinstance(field, DateTimeField)]

    def build(row: Sequence[Any]) -> Any:
        values = list(row)
        for at, field in encoded:
            values[at] = field.from_db_value(values[at], None, connection)
        for at in moments:
            if values[at] and values[at].tzinfo is None:
                values[at] = values[at].replace(tzinfo=UTC)
        return model.from_db(DEFAULT_DB_ALIAS, names, values)

    return build


class Statement(NamedTuple):
    model: Any
    sql: str
    parameters: Sequence[Any]

    def parameters_for(self, wanted: Wanted) -> list[Any]:
        keys = as_a_parameter([int(key) for key in wanted or () if abs(key) <= HIGHEST_KEY])
        return [keys if each is THE_KEYS else each for each in self.parameters]


class Intercepted(Exception):
    """Carries a query's SQL and parameters, in place of running it."""


@lru_cache(maxsize=256)
def _statement(query: Callable[..., QuerySet[Any]], is_for_all: bool, arguments: Any, named: Any) -> Statement:
    def intercept(execute: object, sql: str, parameters: Sequence[Any], *others: object) -> NoReturn:
        raise Intercepted(sql, parameters)

    queryset = query(None if is_for_all else as_a_table(THE_KEYS), *arguments, **dict(named))
    try:
        with connection.execute_wrapper(intercept):
            list(queryset)
    except Intercepted as written:
        return Statement(queryset.model, *written.args)
    raise ValueError(f"{query.__name__} can find nothing, so it has no SQL.")
