import datetime

from django.db import models
from django.db.models import Q

from apps.clinic.models import Record
from apps.clinic.sources import Source
from apps.cycles.models import Cycle
from apps.embryos.models.embryos import Embryo
from ivf.record.transfers import due_date
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


class Transfer(Record):
    """One from a history file may have no date, and has no embryos if the file did not count them."""

    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="transfers")
    date = models.DateField(null=True)
    day = models.PositiveSmallIntegerField(null=True)  # of the embryos' development
    reason = models.CharField(max_length=500, blank=True)  # for going ahead against an alert

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cycle"], condition=Q(entered_in_error=""), name="one_transfer_a_cycle")
        ]

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @classmethod
    def of(cls, cycle: Cycle) -> "Transfer | None":
        return transfers_of(cycle.patient_id).get(cycle.pk)

    @property
    def is_imported(self) -> bool:
        return self.source == Source.FILE

    @property
    def due_date(self) -> datetime.date | None:
        return due_date(self.date, self.day) if self.date and self.day else None


@once_a_page
def transfers_of(patient_pk: int) -> dict[int, Transfer]:
    """By cycle."""
    return {transfer.cycle_id: transfer for transfer in _transfers([patient_pk])}


@statements.records
def _transfers(patients: Keys) -> models.QuerySet[Transfer]:
    return Transfer.objects.valid().filter(cycle__patient__in=patients)


class Placement(models.Model):
    """An embryo in a transfer. The embryo is the primary key, so the database refuses a second transfer."""

    embryo = models.OneToOneField(Embryo, models.PROTECT, primary_key=True, related_name="placement")
    transfer = models.ForeignKey(Transfer, models.PROTECT, related_name="placements")
