"""Writes many rows quickly. An import holds the write lock, and `bulk_create` would hold it much longer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import NOT_PROVIDED, DateField, Field, JSONField, Model, TimeField

ROWS_IN_A_STATEMENT = 100  # SQLite sets up a table's checks and its sequence anew for each statement
SEQUENCE = "pg_get_serial_sequence(%s, 'id')::regclass"

Columns = Mapping[str, object]


def insert(model: type[Model], rows: Sequence[Columns], **defaults: Any) -> list[int]:
    """Rows are keyed by attribute name, such as `cycle_id`. Returns their primary keys, in order."""
    if not rows:
        return []
    key = model._meta.pk
    given = set[str]().union(*rows)
    fields = [
        field
        for field in model._meta.concrete_fields
        if field.attname in given
        or field.attname in defaults
        or not (field.null or field.primary_key or field.db_default is not NOT_PROVIDED)
    ]
    columns = []
    for field in fields:
        name, default = field.attname, defaults.get(field.attname, field.get_default())
        if name in given:
            columns.append(prepared(field, [row.get(name, default) for row in rows]))
        else:
            columns.append(prepared(field, [default]) * len(rows))

    if key in fields:
        keys = columns[fields.index(key)]
    else:
        keys = _new_keys(model, len(rows))
        fields, columns = [key, *fields], [keys, *columns]
    write(model, fields, columns)
    return keys


def write(
    model: type[Model], fields: Sequence[Field], columns: Sequence[list[Any]], database: str = DEFAULT_DB_ALIAS
) -> None:
    """Adds whole rows, from columns that are `prepared`."""
    into = f"{_table(model)} ({', '.join(map(_name, fields))})"
    with (target := connections[database]).cursor() as cursor, target.wrap_database_errors:
        if target.vendor == "postgresql":
            with cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in zip(*columns, strict=True):
                    copy.write_row(row)
        else:
            cursor.execute("PRAGMA cache_size=-64000")  # KiB, for the indexes
            rows, places = list(zip(*columns, strict=True)), f"({', '.join(['?'] * len(fields))})"
            for first in range(0, len(rows), ROWS_IN_A_STATEMENT):
                some = rows[first : first + ROWS_IN_A_STATEMENT]
                statement = f"INSERT INTO {into} VALUES {', '.join([places] * len(some))}"
                target.connection.execute(statement, list(chain.from_iterable(some)))


def update(model: type[Model], rows: Mapping[int, Columns]) -> None:
    """Rows are keyed by primary key. A record's version goes up, so that forms opened earlier are stale."""
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    alike = defaultdict(list)
    for key, values in rows.items():
        alike[tuple(values)].append(key)
    with connection.cursor() as cursor:
        for names, keys in alike.items():
            settings = [f"{_name(by_name[name])} = %s" for name in names]
            if "version" in by_name:
                settings.append("version = version + 1")
            columns = [prepared(by_name[name], [rows[key][name] for key in keys]) for name in names]
            statement = f"UPDATE {_table(model)} SET {', '.join(settings)} WHERE {_name(model._meta.pk)} = %s"
            cursor.executemany(statement, list(zip(*columns, keys, strict=True)))


def delete(model: type[Model], first: int, last: int) -> None:
    """By a run of primary keys. What points to these rows must go in the same transaction."""
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {_table(model)} WHERE {_name(model._meta.pk)} BETWEEN %s AND %s", [first, last])


def analyse() -> None:
    """After many rows. Until PostgreSQL gets round to counting them, it plans its queries for empty tables."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def prepared(field: Field, values: list[Any], database: str = DEFAULT_DB_ALIAS) -> list[Any]:
    """Text and numbers go to the database as they are."""
    if not isinstance(field, DateField | TimeField | JSONField):
        return values
    target = connections[database]
    if not isinstance(field, JSONField):
        return list(map({value: field.get_db_prep_save(value, target) for value in set(values)}.get, values))
    if field.encoder:
        return [target.ops.adapt_json_value(value, field.encoder) for value in values]
    return [msgspec.json.encode(value).decode() for value in values]


def last_key(model: type[Model], database: str = DEFAULT_DB_ALIAS) -> int:
    """The highest that was ever given out."""
    with connections[database].cursor() as cursor:
        if connections[database].vendor == "postgresql":
            cursor.execute(f"SELECT pg_sequence_last_value({SEQUENCE})", [model._meta.db_table])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        return cursor.fetchone()[0] or 0


def set_last_key(model: type[Model], key: int, database: str) -> None:
    with connections[database].cursor() as cursor:
        if connections[database].vendor == "postgresql":
            cursor.execute(f"SELECT setval({SEQUENCE}, %s, %s)", [model._meta.db_table, key or 1, key > 0])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, key])


def _new_keys(model: type[Model], count: int) -> list[int]:
    """On SQLite the caller's transaction keeps out every other writer. On PostgreSQL, reads are still audited."""
    if connection.vendor != "postgresql":
        return list(range(first := last_key(model) + 1, first + count))
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT nextval((SELECT {SEQUENCE})) FROM generate_series(1, %s)", [model._meta.db_table, count]
        )
        return [key for (key,) in cursor.fetchall()]


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _name(field: Field) -> str:
    return connection.ops.quote_name(str(field.column))
