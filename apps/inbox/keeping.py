"""Keeps what has arrived. Once one of these returns, it is stored and may be acknowledged."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from django.core.files import File
from django.utils import timezone

from apps.clinic import audit, files
from apps.inbox.filing import versions
from apps.inbox.filing.attempts import attempt
from apps.inbox.filing.matching import was_erased
from apps.inbox.models import Door, Feed, Item, Kind, LabCode, Status
from apps.inbox.reading.analytes import BY_LOINC
from apps.inbox.reading.statements import LabResult, Scan, Who
from ivf.errors import Refused
from ivf.record.values import id_key
from ivfclinic.plumbing.turns import clinical_write

ERASED = "This patient's data was erased, and is not brought back."
MOST_REASONS = 5
REPEAT = "It had been received before."


class NoRoom(Refused):
    """The sender should try again later."""


class Receipt(NamedTuple):
    status: str
    reason: str = ""
    is_all_kept: bool = True

    @classmethod
    def of(cls, item: Item) -> "Receipt":
        return cls(item.status, item.reason)

    @classmethod
    def of_a_repeat(cls, item: Item) -> "Receipt":
        is_open = item.status in (Status.NEW, Status.WAITING, Status.REFUSED)
        return cls.of(item) if is_open else cls(Status.UNCHANGED, REPEAT)

    @classmethod
    def of_all(cls, parts: Sequence["Receipt"]) -> "Receipt":
        """The status is that of the part that most needs saying."""
        order = (Status.WAITING, Status.NEW, Status.FILED, Status.REFUSED)
        status = next((each for each in order if any(part.status == each for part in parts)), Status.UNCHANGED)
        said = [part for part in parts if part.status != Status.UNCHANGED] or parts
        reasons = list(dict.fromkeys(part.reason for part in said if part.reason))
        return cls(status, " ".join(reasons[:MOST_REASONS]), all(part.is_all_kept for part in parts))


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def new_item(door: str, kind: Kind, who: Who, content: object, **values: Any) -> Item:
    names = {"ids": list(who.ids), "id_key": id_key(who.ids[0]) if who.ids else "", "name": who.name, "born": who.born}
    return Item(door=door, kind=kind, content=msgspec.to_builtins(content), **names, **values)


@clinical_write()
def keep_results(results: Sequence[LabResult], door: str) -> Receipt:
    """A message's results are kept and filed in one transaction."""
    note_delivery(door)
    receipts = [
        _keep_version(door, Kind.RESULT, result, (result.sender, result.code, result.part)) for result in results
    ]
    return Receipt.of_all(receipts) if receipts else Receipt(Status.UNCHANGED, "It holds no result.")


@clinical_write()
def keep_scan(scan: Scan, door: str) -> Receipt:
    note_delivery(door)
    return _keep_version(door, Kind.SCAN, scan, ())


def keep_file(path: Path, item: Item) -> Item:
    """A cine or a sheet, to be read later. Returns the earlier item instead if this is a repeat."""
    note_delivery(item.door)
    if earlier := Item.objects.filter(digest=item.digest).first():
        return earlier
    if item.ids and was_erased(item.who):
        raise Refused(ERASED)
    if not files.has_room(2 * path.stat().st_size):
        raise NoRoom("The server has too little disk space for this file.")
    item.file = name = files.new_name("inbox")
    with path.open("rb") as file, files.stored({name: File(file)}), clinical_write():
        if earlier := Item.objects.filter(digest=item.digest).first():
            return earlier
        item.save()
        files.keep(name)
        _audit_arrival(item)
    return item


@clinical_write()
def note_refusal(door: str, reason: str) -> Receipt:
    """Nothing of it is kept but why, and when that last happened."""
    values = {"door": door, "kind": Kind.UNREAD, "status": Status.REFUSED, "reason": reason}
    Item.objects.filter(digest=fingerprint(door, reason)).delete()
    Item.objects.create(digest=fingerprint(door, reason), **values)
    return Receipt(Status.REFUSED, reason, is_all_kept=False)


def note_delivery(door: str) -> None:
    if door != Door.COMMAND:
        Feed.note(door, delivered_at=timezone.now())


def _keep_version(door: str, kind: Kind, statement: LabResult | Scan, test: tuple[str, ...]) -> Receipt:
    # A message that is sent again keeps its control ID, and may be given a new time.
    is_numbered = isinstance(statement, LabResult) and statement.message
    digest = fingerprint(replace(statement, issued=None) if is_numbered else statement)
    if earlier := Item.objects.filter(digest=digest).first():
        return Receipt.of_a_repeat(earlier)
    who = statement.who
    if was_erased(who):
        return note_refusal(door, ERASED)
    whose = id_key(who.ids[0]) if who.ids else who
    item = new_item(door, kind, who, {}, digest=digest, key=fingerprint(kind, whose, statement.order, test))
    item.content = msgspec.to_builtins(versions.succeed(item, statement))
    if isinstance(statement, LabResult):
        item.code = _code_of(statement)
    item.save()
    if item.status == Status.NEW:
        attempt(item)
    if item.status != Status.FILED:
        _audit_arrival(item)
    return Receipt.of(item)


def _code_of(result: LabResult) -> LabCode:
    known = {"label": result.label, "unit": result.unit, "analyte": BY_LOINC.get(result.loinc, "")}
    return LabCode.objects.get_or_create(sender=result.sender, code=result.code, defaults=known)[0]


def _audit_arrival(item: Item) -> None:
    after = {"door": item.door}
    audit.record("inbox.received", item, by=None, kind=audit.Kind.FILE, patient_pk=item.patient_id, after=after)
