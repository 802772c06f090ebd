"""Numbers that rise with every write to the records, so that what was worked out from them can be kept."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from apps.clinic.models import Revision
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import read_afresh
from ivfclinic.plumbing.statements import Keys

EVERYONE = 0
MOST_NAMED = 2000


def advance(patient_pks: Collection[int], number: int) -> None:
    """A write that names no patient, such as a new policy, may bear on any. So may one that names very many."""
    if not 0 < len(patient_pks) <= MOST_NAMED:
        patient_pks = [EVERYONE]
    revisions = [Revision(patient_pk=pk, number=number) for pk in patient_pks]
    Revision.objects.bulk_create(
        revisions, update_conflicts=True, unique_fields=["patient_pk"], update_fields=["number"]
    )


def latest_revision() -> int:
    read_afresh()  # what is kept under a number must have been read after it
    return max((number for (number,) in _latest(None)), default=0)


def changed_since(revision: int) -> set[int] | None:
    """The patients whose records have been written since, or `None` if that may be anyone's."""
    changed = set(Revision.objects.filter(number__gt=revision).values_list("patient_pk", flat=True))
    return None if EVERYONE in changed else changed


def revisions_of(patient_pks: Collection[int]) -> dict[int, int]:
    read_afresh()
    numbers = dict(_numbers([EVERYONE, *patient_pks]))
    return {pk: max(numbers.get(pk, 0), numbers.get(EVERYONE, 0)) for pk in patient_pks}


@statements.rows
def _numbers(patients: Keys) -> QuerySet[Revision, Any]:
    return Revision.objects.filter(patient_pk__in=patients).values_list("patient_pk", "number")


@statements.rows
def _latest(_: Keys) -> QuerySet[Revision, Any]:
    return Revision.objects.order_by("-number").values_list("number")[:1]
