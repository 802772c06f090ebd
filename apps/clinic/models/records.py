from typing import Any, NoReturn, Self, TypeVar

from django.db import models
from django.utils import timezone

from apps.clinic.models.users import User
from apps.clinic.sources import Source, current_source

M = TypeVar("M", bound=models.Model)


class RecordQuerySet(models.QuerySet[M]):
    def valid(self) -> Self:
        return self.filter(entered_in_error="")


class Record(models.Model):
    """A clinical record. It is corrected or marked as entered in error, never deleted."""

    NOT_YET = "Its import has not finished"  # in place of a reason, on rows that are still hidden
    UNDONE = "Its import was undone"

    version = models.PositiveIntegerField(default=1)
    entered_in_error = models.CharField(max_length=200, blank=True)  # the reason
    source = models.CharField(max_length=4, choices=Source, blank=True, default=current_source)  # of its first entry

    objects = RecordQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def patient_pk(self) -> int:
        raise NotImplementedError


class AppendOnlyQuerySet(models.QuerySet[M]):
    def update(self, **values: Any) -> NoReturn:
        raise TypeError(f"{self.model.__name__} rows are never changed.")

    def delete(self) -> NoReturn:
        raise TypeError(f"{self.model.__name__} rows are never deleted.")


class AppendOnly(models.Model):
    """Something that happened, with who did it and when. `by` is empty for a command."""

    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"{type(self).__name__} rows are never changed.")
        super().save(**options)

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} rows are never deleted.")


class Revision(models.Model):
    """The number of the last write that could bear on a patient's advice. See `apps.clinic.revisions`."""

    patient_pk = models.BigIntegerField(unique=True)
    number = models.BigIntegerField(db_index=True)
    edited = models.BigIntegerField(db_default=0)  # that of the last which was no part of an import
