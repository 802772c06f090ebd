"""The one way in, for the listeners, the watched folder and `take_in`."""

import hashlib
from pathlib import Path

from django.utils import timezone

from apps.imports.files.limits import require_size
from apps.inbox.backlog import read_file
from apps.inbox.keeping import NoRoom, Receipt, fingerprint, keep_file, keep_results, keep_scan, new_item, note_refusal
from apps.inbox.models import Door, Item, Kind, Status
from apps.inbox.reading import messages
from apps.inbox.reading.objects import read_object
from apps.inbox.reading.statements import Scan, SheetTally, Who
from ivf.errors import Refused
from ivf.motion.containers import START_BYTES, Container, container_of

LARGEST_BATCH = 50 * 2**20


def receive_file(path: Path, door: Door) -> Receipt:
    """By its content, whatever it is called. A command also reads a cine or a sheet; the other doors leave that."""
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    try:
        if messages.is_hl7(start):
            return _receive_batch(path, door)
        if (container := container_of(start)) is Container.DICOM:
            return receive_object(path, door)
        if container:
            raise Refused("A video names no patient. Upload it on her cycle's page.")
        if not start:
            raise Refused("The file is empty.")
        return _receive_sheet(path, door)
    except NoRoom:
        raise
    except Refused as refusal:
        return note_refusal(door, str(refusal))


def receive_object(path: Path, door: Door) -> Receipt:
    read = read_object(path)
    if isinstance(read, Scan):
        return keep_scan(read, door)
    return _keep(path, new_item(door, Kind.CINE, read.who, read, digest=fingerprint(read)))


def is_a_refused_sheet(path: Path) -> bool:
    """That is known only once a worker has read it."""
    return Item.objects.filter(digest=_digest(path), status=Status.REFUSED).exists()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receive_batch(path: Path, door: Door) -> Receipt:
    if path.stat().st_size > LARGEST_BATCH:
        raise Refused(f"The file of messages is larger than {LARGEST_BATCH // 2**20} MB.")
    receipts = []
    for content in messages.split(path.read_bytes()):
        try:
            receipts.append(keep_results(messages.read_results(content), door))
        except Refused as refusal:
            receipts.append(note_refusal(door, str(refusal)))
    if not receipts:
        raise Refused("The batch holds no message.")
    return Receipt.of_all(receipts)


def _receive_sheet(path: Path, door: Door) -> Receipt:
    """One that was taken whole is not read again, so an old copy undoes nothing."""
    require_size(path.stat().st_size)
    digest = _digest(path)
    earlier = Item.objects.filter(digest=digest).select_related("source").defer("source__report", "source__journal")
    if (last := earlier.first()) and _may_bring_more(last):
        earlier.update(digest=fingerprint(digest, last.pk))
    name = "".join(letter for letter in path.name if letter.isprintable())[:255]
    return _keep(path, new_item(door, Kind.SHEET, Who(), {}, digest=digest, file_name=name))


def _may_bring_more(sheet: Item) -> bool:
    if sheet.status == Status.REFUSED or (sheet.source and sheet.source.undone_at):
        return True
    is_the_latest = not Item.objects.filter(kind=Kind.SHEET, key=sheet.key, pk__gt=sheet.pk).exists()
    return bool(sheet.says(SheetTally).left_out) and is_the_latest


def _keep(path: Path, new: Item) -> Receipt:
    is_awaited = new.door == Door.COMMAND
    new.claimed_at = timezone.now() if is_awaited else None
    item = keep_file(path, new)
    if is_awaited and item.status in (Status.NEW, Status.WAITING):
        item.status, item.claimed_at, item.attempts = Status.NEW, timezone.now(), 0
        item.save(update_fields=["status", "claimed_at", "attempts"])
        read_file(item)
    elif item is not new:
        return Receipt.of_a_repeat(item)
    return Receipt(Status.WAITING if item.says(SheetTally).waiting else item.status, item.reason)
