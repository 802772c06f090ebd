"""Takes in a sheet that has been kept. It is safe to repeat at any point."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeVar
from uuid import uuid4

import msgspec
from django.core.files.storage import default_storage
from django.db.models import Model

from apps.clinic.models import Policy
from apps.embryos.models import Embryo, Observation, Outcome, Placement, Transfer
from apps.imports.actions import import_history
from apps.imports.asking.proposing import saved_for
from apps.imports.checking.reports import Report
from apps.imports.mapping.document import Column, Mapping
from apps.imports.mapping.names import fields_named
from apps.imports.mapping.sheet import Sheet, open_sheet
from apps.imports.mapping.visits import holds_visits, visit_field_named
from apps.imports.models import Import
from apps.imports.saving.giving_way import PAUSE_SECONDS
from apps.imports.saving.journal import Journal
from apps.imports.saving.sequels import sequel
from apps.inbox.filing.attempts import attempt, conclude, is_still_new, save, stopping_short
from apps.inbox.filing.questions import HasNoUse, Waits
from apps.inbox.forgetting import DISCARDED
from apps.inbox.keeping import fingerprint, new_item
from apps.inbox.models import PARTS_OF_A_SHEET, Hold, Item, Kind, Status
from apps.inbox.reading.statements import AnyPart, SheetTally
from apps.inbox.sheets import names
from apps.inbox.sheets.following import Following, Part, scope
from apps.jobs.actions import Progress, silently
from ivf.errors import Refused
from ivf.record.values import code_of, quote
from ivfclinic.plumbing.turns import clinical_write

Each = TypeVar("Each")
Done = TypeVar("Done")

TURN_SECONDS = 0.1  # for which others may be kept from saving
MOST_NEW_ROWS = 200  # to wait for a person. The others are in the import's report
# The tables that filing a dish writes, each with its path to the cycle.
OF_A_DISH: dict[type[Model], str] = {
    Embryo: "cycle",
    Observation: "embryo__cycle",
    Transfer: "cycle",
    Placement: "transfer__cycle",
    Outcome: "transfer__cycle",
}


def attempt_sheet(item: Item, progress: Progress = silently) -> None:
    with stopping_short(item):
        try:
            with default_storage.open(item.file.name) as file:
                sheet = open_sheet(file, Policy.current().catalogue, Mapping())
        except Refused as refusal:
            raise HasNoUse(str(refusal)) from None
        item.key = fingerprint(list(sheet.table.columns))
        if Item.objects.filter(key=item.key, pk__gt=item.pk, source__isnull=False).exists():
            raise HasNoUse("A later sheet with these columns has been taken in, and this one could undo its changes.")
        mapping = _mapping_for(sheet)
        del sheet
        _import(item, mapping, progress)
    with clinical_write():
        if is_still_new(item):
            save(item, None)


def _mapping_for(sheet: Sheet) -> Mapping:
    """A column that looks like a field's and is not read would be missed every night, with nobody told."""
    if saved := saved_for(sheet):
        return replace(Mapping.from_json(saved.content), separator="", header_row=0)
    if len(sheet.table.columns) < 2 or not sheet.table.numbers:
        raise HasNoUse("This is not an HL7 message, a DICOM file or a sheet with rows.")
    fields: Callable[[str], object] = fields_named
    if holds_visits(sheet.table):
        sheet, fields = replace(sheet, mapping=sheet.mapping.for_visits()), visit_field_named
    named = {header: Column("patient_name") for header in sheet.unknown if code_of(header) == "name"}
    likely = [quote(header) for header in sheet.unknown if header not in named and fields(header)]
    if likely:
        raise Waits(Hold.UNMAPPED, f"No saved mapping fits its columns, such as {', '.join(likely[:3])}.")
    if sheet.headers_of.keys().isdisjoint({"patient_id", "cycle_id"}):
        raise Waits(Hold.UNMAPPED, "No saved mapping fits it, and no column is named patient_id or cycle_id.")
    return replace(sheet.mapping, columns=named)


def _import(item: Item, mapping: Mapping, progress: Progress) -> None:
    source, following = Import(file_name=item.file_name, mapping=mapping.to_json()), Following()
    with default_storage.open(item.file.name) as file:
        try:
            report = import_history(file, source, progress, following)
        except Refused as refusal:
            raise Waits(Hold.UNMAPPED, str(refusal)) from None
    item.source = source
    named = list(following.introduced.values())
    batches = [named[first : first + names.AT_ONCE] for first in range(0, len(named), names.AT_ONCE)]
    introduced = sum(_in_turns(item, batches, names.introduce))
    _finish(item, report, introduced, _file_parts(item, following))


def _finish(item: Item, report: Report, introduced: int, parts: Sequence[str]) -> None:
    filed, waiting, left_out = parts.count(Status.FILED), parts.count(Status.WAITING), len(report["rejected"])
    item.content = msgspec.to_builtins(SheetTally(waiting, left_out))
    rows = "Rows: {imported:,} new, {updated:,} updated, {unchanged:,} unchanged".format(**report)
    others = {
        "Names or birth dates filed": introduced,
        "Dishes filed": filed,
        "Warnings in its report": len(report["warnings"]),
        "Waiting in the inbox": waiting,
    }
    said = [f"{rows}, {left_out:,} left out.", *(f"{what}: {count:,}." for what, count in others.items() if count)]
    has_changed = report["imported"] or report["updated"] or introduced or filed
    conclude(item, Status.FILED if has_changed else Status.UNCHANGED, " ".join(said))


def _file_parts(sheet: Item, following: Following) -> list[str]:
    """Returns the status of each. What this sheet no longer says of its cycles stops waiting."""
    parts = (_item_of(sheet, part) for row in following.parts.values() for part in row)
    items = {item.key: item for item in parts}
    standing = Item.objects.filter(kind__in=PARTS_OF_A_SHEET, is_superseded=False)
    earlier = {item.key: item for item in standing if _scope_of(item) in following.scopes}
    gone = [item.pk for key, item in earlier.items() if key not in items and item.kind != Kind.DISH]
    _in_turns(sheet, gone, lambda pk, _: _supersede(pk))

    same = {key for key, old in earlier.items() if key in items and _says_the_same(old, items[key])}
    new = [item for key, item in items.items() if key not in same]
    rows = [item for item in new if item.kind == Kind.ROW][:MOST_NEW_ROWS]
    statuses = _in_turns(sheet, [item for item in new if item.kind != Kind.ROW] + rows, _file_part)
    return statuses + [Status.WAITING for key in same if earlier[key].status == Status.WAITING]


def _item_of(sheet: Item, part: Part) -> Item:
    item = new_item(sheet.door, part.kind, part.who, part.content, source=sheet.source)
    item.key = fingerprint(part.kind, _scope_of(item), item.says(AnyPart).field)
    item.digest = uuid4().hex  # a value may come back after another, so only the latest counts as a repeat
    return item


def _scope_of(item: Item) -> tuple[str, str]:
    part = item.says(AnyPart)
    return scope(part.cycle_id, item.who, part.day)


def _says_the_same(old: Item, new: Item) -> bool:
    return old.who == new.who and old.content == msgspec.json.decode(msgspec.json.encode(new.content))


def _file_part(item: Item, journal: Journal) -> str:
    if earlier := Item.objects.filter(key=item.key).order_by("pk").last():
        item.filing = earlier.filing
        _supersede(earlier.pk)
    item.save()
    with ExitStack() as watched:
        if item.kind == Kind.DISH:
            for model, cycle in OF_A_DISH.items():
                rows = model._default_manager.filter(**{f"{cycle}__clinic_id": item.says(AnyPart).cycle_id})
                watched.enter_context(journal.watching(rows))
        attempt(item)
    if item.status == Status.FILED and item.patient_id:
        journal.concern([item.patient_id])
    return Status.UNCHANGED if item.status == Status.REFUSED else item.status


def _supersede(pk: int) -> None:
    Item.objects.filter(pk=pk).waiting().update(status=Status.UNCHANGED, hold="", reason="A later sheet has come.")
    Item.objects.filter(pk=pk).update(is_superseded=True)


def _in_turns(sheet: Item, many: Sequence[Each], write: Callable[[Each, Journal], Done]) -> list[Done]:
    """In short transactions, with a pause between them in which others can save."""
    assert sheet.source
    done: list[Done] = []
    while len(done) < len(many):
        if done:
            time.sleep(PAUSE_SECONDS)
        with sequel(sheet.source) as journal:
            if not is_still_new(sheet):
                raise HasNoUse(DISCARDED)
            until = time.monotonic() + TURN_SECONDS
            while len(done) < len(many) and time.monotonic() < until:
                done.append(write(many[len(done)], journal))
    return done
