"""The records as they stood at one moment, in an SQLite file, whichever database they came from.

A snapshot is a database like any other, so an old one is brought up to date by the ordinary migrations.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import AutoField, JSONField, Model, TextField
from django.db.models.functions import Cast

from ivfclinic.plumbing import bulk
from ivfclinic.plumbing.schema import require_known_migrations

SNAPSHOT = "snapshot"
AT_ONCE = 5000
# These describe a running installation, or are made again by `migrate`.
NOT_KEPT = {"auth", "contenttypes", "sessions", "clinic.LooseFile", "jobs.Watch"}


def kept_models() -> list[type[Model]]:
    return [model for model in apps.get_models() if NOT_KEPT.isdisjoint({model._meta.app_label, model._meta.label})]


@contextmanager
def opened(path: Path) -> Iterator[None]:
    """Makes the file, brought up to date, the database called `SNAPSHOT`."""
    settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    settings["OPTIONS"] = {"init_command": "PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"}
    connections[SNAPSHOT] = DatabaseWrapper(connections.configure_settings({"default": settings})["default"], SNAPSHOT)
    try:
        require_known_migrations(SNAPSHOT)
        migrations = MigrationExecutor(connections[SNAPSHOT])
        migrations.migrate(migrations.loader.graph.leaf_nodes())
        yield
    finally:
        connections[SNAPSHOT].close()
        del connections[SNAPSHOT]


def take(path: Path) -> None:
    """Nobody's work waits for it."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])
        with opened(path), transaction.atomic(SNAPSHOT), connections[SNAPSHOT].cursor() as cursor:
            others = set(apps.get_models()) - set(kept_models())
            for table in ["clinic_cache", *(model._meta.db_table for model in others)]:
                cursor.execute(f"DELETE FROM {table}")
        return
    with opened(path), transaction.atomic(), transaction.atomic(SNAPSHOT), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        _copy(DEFAULT_DB_ALIAS, SNAPSHOT)


def load() -> None:
    """Copies the open snapshot into the clinic's empty database. Call it in a transaction."""
    _copy(SNAPSHOT, DEFAULT_DB_ALIAS)


def _copy(source: str, target: str) -> None:
    """Both databases hold JSON as text, so it is not parsed on the way."""
    for model in kept_models():
        fields = model._meta.concrete_fields
        read = [Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname for field in fields]
        rows = model._base_manager.using(source).order_by("pk").values_list(*read).iterator(AT_ONCE)
        while batch := list(islice(rows, AT_ONCE)):
            columns = [
                list(column) if isinstance(field, JSONField) else bulk.prepared(field, list(column), target)
                for field, column in zip(fields, zip(*batch, strict=True), strict=True)
            ]
            bulk.write(model, fields, columns, target)
        if isinstance(model._meta.pk, AutoField):  # an erased record's number, which others may hold, is not used again
            bulk.set_last_key(model, bulk.last_key(model, source), target)
