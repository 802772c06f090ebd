"""Records that are slow to make are made once in a process, and their rows put back for later tests."""

from copy import deepcopy
from functools import wraps

from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection


def built_once(build):
    """For a fixture that only adds records and stores files. It is built anew if other records are there before it."""
    kept = {}

    @wraps(build)
    def fixture(**fixtures):
        if _rows():
            return build(**fixtures)
        case = getattr(fixtures.get("request"), "param", None)
        if case in kept:
            _put_back(kept[case][1])
        else:
            kept[case] = build(**fixtures), _rows()
        return deepcopy(kept[case][0])

    return fixture


def _rows():
    """By table, of those that have any."""
    found = {}
    with connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if (model is Session or model._meta.app_config.name.startswith("apps.")) and not model._meta.proxy:
                cursor.execute(f"SELECT * FROM {model._meta.db_table}")
                if rows := cursor.fetchall():
                    found[model._meta.db_table] = rows
    return found


def _put_back(tables):
    with connection.cursor() as cursor:
        for table, rows in tables.items():
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
