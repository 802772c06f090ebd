"""Numbers that rise with every write to the records. They put writes in order, whatever the clocks say.

What was worked out from the records is kept under one, and an import is undone only if no edit has a later one.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db.models import QuerySet

from apps.clinic.models import Revision
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import read_afresh
from ivfclinic.plumbing.statements import Keys

EVERYONE, IN_BULK = 0, -1  # in place of a patient's key
MOST_NAMED = 2000

_is_importing = ContextVar("is_importing", default=False)


def advance(patient_pk: int | None, number: int) -> None:
    """A write that names no patient, such as a new policy, may bear on any."""
    if patient_pk and not _is_importing.get():
        _set([Revision(patient_pk=patient_pk, number=number, edited=number)], "number", "edited")
    else:
        _set([Revision(patient_pk=patient_pk or EVERYONE, number=number)], "number")


def advance_in_bulk(patient_pks: Collection[int] | None, number: int) -> None:
    """For an import, an undoing, an erasure or a restore. One of unknown or very many patients bears on all."""
    if patient_pks is None or len(patient_pks) > MOST_NAMED:
        patient_pks = [EVERYONE]
    _set([Revision(patient_pk=pk, number=number) for pk in (IN_BULK, *patient_pks)], "number")


@contextmanager
def as_part_of_an_import() -> Iterator[None]:
    """What the block writes is undone with the import, so it is no edit that stands in the way of that."""
    token = _is_importing.set(True)
    try:
        yield
    finally:
        _is_importing.reset(token)


def _set(revisions: list[Revision], *fields: str) -> None:
    Revision.objects.bulk_create(revisions, update_conflicts=True, unique_fields=["patient_pk"], update_fields=fields)


def last_bulk_write() -> int:
    return Revision.objects.filter(patient_pk=IN_BULK).values_list("number", flat=True).first() or 0


def named_since(number: int) -> set[int]:
    """The patients whom a later write has named, with `EVERYONE` and `IN_BULK` if there has been such a write."""
    return set(Revision.objects.filter(number__gt=number).values_list("patient_pk", flat=True))


def edited_since(number: int) -> set[int]:
    """The patients whose records have been changed later, other than by an import."""
    return set(Revision.objects.filter(number__gt=number, edited__gt=number).values_list("patient_pk", flat=True))


def latest_revision() -> int:
    read_afresh()  # what is kept under a number must have been read after it
    return max((number for (number,) in _latest(None)), default=0)


def changed_since(revision: int) -> set[int] | None:
    """The patients whose records have been written since, or `None` if that may be anyone's."""
    changed = named_since(revision) - {IN_BULK}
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
