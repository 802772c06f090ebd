"""What is checked before a server or a worker starts. Each refusal says which setting to look at."""

from collections.abc import Iterator

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from apps.clinic import files
from apps.clinic.signin.second_factor import secrets_are_readable
from apps.learning.models import ModelVersion
from apps.patients import erased
from apps.tvus.models import Recording
from ivf.errors import Refused
from ivfclinic.health import broker_trouble
from ivfclinic.plumbing.outages import outage
from ivfclinic.plumbing.schema import require_migrated

LATEST_FILES = 5


def require_database() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SHOW server_encoding")
            if (encoding := cursor.fetchone()[0]) != "UTF8":
                raise Refused(f"The database in DATABASE_URL is in {encoding}. Create it with the encoding UTF8.")


def require_ready(*, signs_in: bool) -> list[str]:
    """Returns warnings, about what can wait."""
    require_database()
    require_migrated()
    if signs_in and not secrets_are_readable():
        raise Refused(
            "Users' second factors were set up under another secret. Restore IVFCLINIC_SECRET, or the file `secret` "
            "in the data folder. If it is lost, run `reset_second_factor --all`."
        )
    _require_store()
    return list(_warnings())


def _warnings() -> Iterator[str]:
    if erased.unreadable():
        yield erased.UNREADABLE
    if trouble := broker_trouble():
        yield f"Redis at REDIS_URL {trouble}. Pages and advice work, and jobs wait for it."
    if not files.has_room(0):
        yield f"The disk of {settings.DATA} is nearly full, so recordings will be refused."
    if _store_is_another():
        yield (
            "The latest models and recordings are not in the store. Is IVFCLINIC_STORE the same on every machine, "
            "and is its volume mounted?"
        )


def _require_store() -> None:
    files.require_store()
    try:
        with files.stored({files.new_name("probes"): ContentFile(b"")}):
            pass
    except Exception as error:
        if not (cause := outage(error) or getattr(error, "strerror", "")):
            raise
        raise Refused(f"Files cannot be stored: {cause.rstrip('.')}. Check IVFCLINIC_STORE and its keys.") from None


def _store_is_another() -> bool:
    names = [
        name
        for model in (ModelVersion, Recording)
        for name in model._base_manager.exclude(file="").order_by("-pk").values_list("file", flat=True)[:LATEST_FILES]
    ]
    return bool(names) and not any(map(default_storage.exists, names))
