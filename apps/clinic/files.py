"""Keeps the store in step with the database, which cannot roll a file back.

A file is listed as loose before it is written, and until the transaction that records it commits. So whatever
is killed and whenever, no record names a file that is not whole, and no file is left that no record names.
"""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import DEFAULT_DB_ALIAS, models, transaction
from django.utils import timezone

from apps.clinic.models import LooseFile
from ivf.errors import Refused
from ivfclinic.plumbing import scratch

logger = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(hours=2)  # longer than any job or upload
SPARE_BYTES = 2**28  # so that uploads never take the database's last room


def new_name(folder: str, suffix: str = "") -> str:
    """Random, since the name that a file came with may be the patient's."""
    return f"{folder}/{uuid4().hex}{suffix}"


@contextmanager
def stored(contents: Mapping[str, File]) -> Iterator[None]:
    """Writes files by name. Those that the block has not committed to `keep` are removed when it ends."""
    for name in contents:
        LooseFile.objects.create(name=name, remove_at=timezone.now() + ABANDONED_AFTER)
    try:
        for name, content in contents.items():
            default_storage.save(name, content)
        yield
    finally:
        with suppress(Exception):  # they stay listed, for the workers to remove
            _remove(LooseFile.objects.filter(name__in=contents))


def keep(*names: str) -> None:
    """Call it in the transaction that records these files."""
    LooseFile.objects.filter(name__in=names).delete()


def discard(*names: str) -> None:
    """Call it in the transaction that forgets these files. They go once it commits."""
    LooseFile.objects.bulk_create(LooseFile(name=name) for name in names if name)
    transaction.on_commit(remove_loose, robust=True)


def remove_loose() -> None:
    _remove(LooseFile.objects.filter(remove_at__lte=timezone.now()))


def remove_unrecorded() -> None:
    """Without waiting until they look abandoned. For a clinic in which nobody is at work."""
    _remove(LooseFile.objects.all())


def recorded_names(database: str = DEFAULT_DB_ALIAS) -> set[str]:
    return {
        name
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if isinstance(field, models.FileField)
        for name in model._base_manager.using(database).values_list(field.name, flat=True)
        if name
    }


@contextmanager
def local_copy(name: str) -> Iterator[Path]:
    """For libraries that need a path. A folder's file is used where it lies."""
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(name))
        return
    with default_storage.open(name) as file, tempfile.NamedTemporaryFile(dir=settings.SCRATCH) as copy:
        shutil.copyfileobj(file, copy, 2**20)
        copy.flush()
        yield Path(copy.name)


def store_trouble() -> str:
    return str(default_storage.trouble())  # type: ignore[attr-defined]


def require_store() -> None:
    """A folder or bucket is never made for it: a volume that is not mounted would go unnoticed."""
    if trouble := store_trouble():
        raise Refused(f"Files cannot be stored: {trouble}. Check IVFCLINIC_STORE.")


def store_is_empty() -> bool:
    return not any(default_storage.listdir(folder)[1] for folder in default_storage.listdir("")[0])


def has_room(size: float) -> bool:
    return shutil.disk_usage(settings.SCRATCH).free >= size + SPARE_BYTES


def clear_scratch() -> None:
    """Removes this machine's working files once nothing can be using them: what a killed process left, and caches."""
    for path in settings.SCRATCH.iterdir():
        with suppress(FileNotFoundError):  # another process is clearing too
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER.total_seconds() and not scratch.is_in_use(path):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _remove(loose: models.QuerySet[LooseFile]) -> None:
    for each in loose:
        try:
            default_storage.delete(each.name)
        except OSError as error:  # it stays listed, and must not hold up the others
            logger.warning("%s could not be removed from the store (%s).", each.name, error.strerror)
        else:
            LooseFile.objects.filter(pk=each.pk).delete()
