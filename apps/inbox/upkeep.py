"""Clearing the inbox of what is no longer needed, whether or not a feed is on."""

from datetime import timedelta

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from apps.clinic import files
from apps.imports.models import Import, taken_back
from apps.inbox.models import PARTS_OF_A_SHEET, Item, Kind, Status
from apps.jobs.upkeep import tidying
from ivfclinic.plumbing.turns import clinical_write

UNUSED_KEPT_FOR = timedelta(days=90)


@receiver(taken_back)
def forget_its_parts(source: Import, **details: object) -> None:
    """So that the next sheet is compared with the one before this."""
    Item.objects.filter(source=source, kind__in=PARTS_OF_A_SHEET).delete()
    Item.objects.filter(source=source).update(status=Status.UNCHANGED, reason="Its import was undone.")


@receiver(tidying)
def tidy(**details: object) -> None:
    is_nobodys = Q(status=Status.UNCHANGED, kind__in=[Kind.RESULT, Kind.SCAN], patient=None)
    unused = Item.objects.filter(Q(status__in=[Status.REFUSED, Status.DISMISSED]) | is_nobodys, filing__isnull=True)
    # A sheet's part is kept, or it would be asked about again.
    old = unused.filter(received_at__lt=timezone.now() - UNUSED_KEPT_FOR).exclude(kind__in=[Kind.ROW, Kind.DISPUTED])
    if old.exists():
        with clinical_write():
            files.discard(*old.values_list("file", flat=True))
            old.delete()
    due = Item.objects.worth_another_try(), Item.objects.perhaps_mapped()
    if Item.objects.filter(status=Status.NEW).exists() or any(each.exists() for each in due):
        from apps.inbox.backlog import catch_up  # brings in the readers, which an idle worker does not need

        catch_up()
