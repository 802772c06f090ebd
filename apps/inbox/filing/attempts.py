"""One try at filing an item. It is filed whole, or it waits and says why."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.core.files.storage import default_storage
from django.db import transaction

from apps.clinic import audit, files
from apps.clinic.models import User
from apps.clinic.revisions import latest_revision
from apps.clinic.sources import Source, through
from apps.inbox.filing import writing
from apps.inbox.filing.matching import identify, require_cycle, require_day
from apps.inbox.filing.measurements import file_result, file_scan
from apps.inbox.filing.questions import HasNoUse, Waits
from apps.inbox.filing.rows import file_dish, file_disputed, file_row
from apps.inbox.models import Hold, Item, Kind, Status
from apps.inbox.reading.statements import Cine
from apps.tvus.actions import keep_recording, received
from ivf.errors import Refused
from ivfclinic.plumbing.outages import outage, unexpected
from ivfclinic.plumbing.turns import clinical_write

logger = logging.getLogger(__name__)

# Each returns whether the records changed.
FILERS: dict[str, Callable[[Item, User | None], bool]] = {
    Kind.RESULT: file_result,
    Kind.SCAN: file_scan,
    Kind.ROW: file_row,
    Kind.DISPUTED: file_disputed,
    Kind.DISH: file_dish,
}
BEFORE_IT_IS_HERS = (Hold.UNKNOWN_PATIENT, Hold.IDENTITY)


def attempt(item: Item, by: User | None = None) -> None:
    """Call it in a `clinical_write`, with the item as it is now."""
    filing = item.filing
    with through(Source.FEED):
        with stopping_short(item), transaction.atomic():
            conclude(item, Status.FILED if FILERS[item.kind](item, by) else Status.UNCHANGED)
        if item.status in (Status.WAITING, Status.REFUSED):
            item.filing = filing
            # What a correction replaces is known to be wrong, even while the correction waits.
            if item.kind == Kind.RESULT and item.hold not in BEFORE_IT_IS_HERS and not item.is_in_doubt:
                with suppress(Refused), transaction.atomic():
                    writing.take_back(item, by)
    save(item, by)


def attempt_cine(item: Item) -> None:
    """The file is examined and copied while others work."""
    with through(Source.FEED), stopping_short(item):
        cycle = require_cycle(require_day(item.says(Cine).day), identify(item))
        name = item.file.name
        with (
            default_storage.open(name) as file,
            received(cycle, file, default_storage.size(name)) as recording,
            clinical_write(),
        ):
            if is_still_new(item):
                recording.unconfirmed_id, recording.unconfirmed_name, recording.unconfirmed_born = "", "", None
                keep_recording(recording, by=item.settled_by)
                conclude(item, Status.FILED)
                save(item, item.settled_by)
        return
    with clinical_write():
        if is_still_new(item):
            save(item, item.settled_by)


def is_still_new(item: Item) -> bool:
    """While a file was read, it may have been erased, or filed by another process."""
    return Item.objects.filter(pk=item.pk, status=Status.NEW).exists()


@contextmanager
def stopping_short(item: Item) -> Iterator[None]:
    """An outage is not the item's fault, and is left to the caller."""
    try:
        yield
    except Waits as waits:
        conclude(item, Status.WAITING, str(waits), waits.hold)
    except Refused as refusal:
        conclude(item, Status.WAITING, str(refusal), Hold.UNFIT)
    except HasNoUse as why:
        conclude(item, Status.REFUSED, str(why))
    except Exception as error:
        if outage(error):
            raise
        logger.exception("Item %s of the inbox could not be filed.", item.pk)
        conclude(item, Status.WAITING, unexpected(error), Hold.UNFIT)


def conclude(item: Item, status: Status, reason: str = "", hold: str = "") -> None:
    item.status, item.reason, item.hold = status, reason, hold


def save(item: Item, by: User | None) -> None:
    if item.status == Status.FILED:
        after = {"door": item.door}
        audit.record("inbox.filed", item, by=by, kind=audit.Kind.FILE, patient_pk=item.patient_id, after=after)
    if item.status in (Status.WAITING, Status.REFUSED):
        item.revision = latest_revision()
    if item.file and item.status in (Status.FILED, Status.UNCHANGED, Status.REFUSED):
        files.discard(item.file.name)
        item.file = ""
    item.save()
