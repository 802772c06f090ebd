"""A backup is a ZIP file of `backup.json`, a snapshot of the records, and under `files/` every file that they name."""

import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from pyrage.x25519 import Recipient

from apps.backups import encryption, manifest, snapshot
from apps.clinic import audit, files
from apps.clinic.models import LooseFile
from apps.clinic.signin import second_factor
from apps.jobs.actions import Progress
from apps.patients import erased
from ivf.errors import Refused
from ivfclinic.data_folder import MOVED_MARK
from ivfclinic.plumbing import bulk
from ivfclinic.plumbing.schema import require_migrated
from ivfclinic.plumbing.scratch import working_folder
from ivfclinic.plumbing.turns import clinical_write

MANIFEST, RECORDS, FILES = "backup.json", "clinic.sqlite3", "files/"
PIECE = 2**20
LONGEST_RESTORE = timedelta(days=2)


def back_up(path: Path, progress: Progress, keys: Sequence[Recipient] = ()) -> list[str]:
    """Returns what it lacks, in sentences. `path` appears only when it is whole, encrypted to `keys` if any."""
    require_migrated()
    files.require_store()
    if path.exists():
        raise Refused(f"{path} exists. A backup is never overwritten: choose another name.")
    if not path.parent.is_dir():
        raise Refused(f"There is no folder {path.parent}.")
    with (
        working_folder(settings.SCRATCH) as folder,
        _whole(path) as draft,
        encryption.encrypting(draft, keys) if keys else nullcontext(draft) as stream,
        ZipFile(stream, "w") as archive,
    ):
        records = folder / RECORDS
        copied: set[str] = set()
        while True:
            progress(0, "Copying the records")
            records.unlink(missing_ok=True)
            snapshot.take(records)
            with snapshot.opened(records):
                wanted = sorted(files.recorded_names(snapshot.SNAPSHOT) - copied)
            progress(0.5, f"Copying {len(wanted):,} files")
            copied.update(name for name in wanted if _add_file(archive, name))
            missing = [name for name in wanted if name not in copied]
            # Stored files never change. But one may have been discarded meanwhile, which calls for a later snapshot.
            if files.recorded_names().issuperset(missing):
                break
        archive.write(records, RECORDS, ZIP_DEFLATED, compresslevel=1)
        archive.writestr(MANIFEST, manifest.written())
    made = {"files": len(copied), "missing": len(missing), "encrypted": bool(keys)}
    audit.record("backup.made", by=None, kind=audit.Kind.FILE, after=made)
    return _lacks(missing)


def restore(path: Path, progress: Progress, *, same_store: bool = False, key_file: Path | None = None) -> list[str]:
    """Into an empty clinic. Returns what the backup lacked, in sentences."""
    files.require_store()
    try:
        with (
            working_folder(settings.SCRATCH) as folder,
            ZipFile(encryption.readable(path, key_file, folder)) as archive,
        ):
            about = _manifest_of(archive)
            call_command("migrate", verbosity=0)
            _require_empty()
            files.remove_unrecorded()  # what a killed restore left
            if not (same_store or files.store_is_empty()):
                raise Refused(
                    "The store has files, and two clinics must not share one. Point IVFCLINIC_STORE at an empty one. "
                    "If this clinic takes the place of the one that used it, add --same-store."
                )
            progress(0, "Reading the records")
            with snapshot.opened(Path(archive.extract(RECORDS, folder))):
                names = sorted(files.recorded_names(snapshot.SNAPSHOT))
                progress(0.2, f"Restoring {len(names):,} files")
                try:
                    missing = [name for name in names if not _restore_file(archive, name, folder)]
                    progress(0.5, "Restoring the records")
                    _restore_records(about)
                finally:
                    files.remove_unrecorded()
    except (BadZipFile, zlib.error, EOFError):
        raise Refused(f"{path} is damaged, or is not a backup of ivfclinic. No record was restored.") from None
    bulk.analyse()
    if connection.vendor == "postgresql" and (settings.DATA / RECORDS).exists():
        (settings.DATA / MOVED_MARK).touch()
    return _lacks(missing)


def _lacks(missing: list[str]) -> list[str]:
    lacks = []
    if missing:
        lacks.append(f"The store has lost {len(missing):,} of the clinic's files, such as {missing[0]}.")
    if not second_factor.secrets_are_readable():
        lacks.append(
            "Users' second factors cannot be read: the backup was not made under the clinic's IVFCLINIC_SECRET."
        )
    if erased.unreadable():
        lacks.append(erased.UNREADABLE)
    return lacks


@clinical_write()
def _restore_records(about: manifest.Manifest) -> None:
    _require_empty()
    snapshot.load()
    LooseFile.objects.all().delete()
    second_factor.take_over(about.second_factor_key)
    erased.take_over(about.second_factor_key)
    audit.record("backup.restored", by=None, kind=audit.Kind.FILE, after={"made_at": about.made_at})


def _manifest_of(archive: ZipFile) -> manifest.Manifest:
    if not {MANIFEST, RECORDS}.issubset(archive.namelist()):
        raise BadZipFile
    return manifest.read(archive.read(MANIFEST))


def _require_empty() -> None:
    if any(model._base_manager.exists() for model in snapshot.kept_models()):
        raise Refused(
            "This installation has data, and a restore never overwrites any. "
            "Point IVFCLINIC_DATA at a new folder, and DATABASE_URL, if you use it, at a new database."
        )


def _add_file(archive: ZipFile, name: str) -> bool:
    try:
        file = default_storage.open(name)
    except FileNotFoundError:
        return False
    with file, archive.open(FILES + name, "w", force_zip64=True) as copy:
        shutil.copyfileobj(file, copy, PIECE)
    return True


def _restore_file(archive: ZipFile, name: str, folder: Path) -> bool:
    """The store may have it already: a clinic that moves to another database keeps its store."""
    try:
        entry = archive.getinfo(FILES + name)
    except KeyError:
        return default_storage.exists(name)
    if not default_storage.exists(name):
        LooseFile.objects.create(name=name, remove_at=timezone.now() + LONGEST_RESTORE)
    elif _is_same(entry, name):
        return True
    with archive.open(entry) as file, (folder / "file").open("w+b") as whole:
        shutil.copyfileobj(file, whole, PIECE)  # damage shows at the end, before anything is replaced
        whole.flush()
        default_storage.delete(name)
        default_storage.save(name, File(whole))
    return True


def _is_same(entry: ZipInfo, name: str) -> bool:
    checksum = 0
    with default_storage.open(name) as file:
        for piece in file.chunks(PIECE):
            checksum = zlib.crc32(piece, checksum)
    return checksum == entry.CRC


@contextmanager
def _whole(path: Path) -> Iterator[BinaryIO]:
    with working_folder(path.parent) as folder:
        with (draft := folder / "part").open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
