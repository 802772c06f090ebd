"""Where a patient's data is. A test fails if a new table is neither listed here nor known to hold none."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from django.db.models import Model, Q, QuerySet

from apps.clinic.models import AuditEvent
from apps.cycles.models import Cycle, Dose, Measurement, Visit
from apps.embryos.models import EggWarming, Embryo, Observation, Outcome, Placement, Transfer, Warming
from apps.imports.models import HIDDEN, UNDONE, ImportedRow
from apps.imports.saving.forgetting import reported
from apps.inbox.forgetting import naming
from apps.inbox.models import Item
from apps.learning.models import Advice, Decision
from apps.patients.models import Identity, Link, Patient
from apps.planning.models import Expectation
from apps.tvus.models import Analysis, Marking, Recording
from ivf.record.values import id_key

M = TypeVar("M", bound=Model)


class Table(NamedTuple):
    name: str  # in her copy
    to_her: str  # the path


# A table comes after those that it points to.
TABLES: dict[type[Model], Table] = {
    Link: Table("links", "patient"),
    Cycle: Table("cycles", "patient"),
    Measurement: Table("results", "patient"),
    Visit: Table("visits", "cycle__patient"),
    Dose: Table("doses", "cycle__patient"),
    ImportedRow: Table("imported_rows", "cycle__patient"),
    Embryo: Table("embryos", "cycle__patient"),
    Observation: Table("embryo_grades", "embryo__cycle__patient"),
    Warming: Table("embryos_warmed", "cycle__patient"),
    EggWarming: Table("eggs_warmed", "cycle__patient"),
    Transfer: Table("transfers", "cycle__patient"),
    Placement: Table("embryos_transferred", "transfer__cycle__patient"),
    Outcome: Table("outcomes", "transfer__cycle__patient"),
    Advice: Table("advice", "cycle__patient"),
    Decision: Table("decisions", "advice__cycle__patient"),
    Expectation: Table("expected_outcomes", "transfer__cycle__patient"),
    Recording: Table("recordings", "cycle__patient"),
    Marking: Table("recording_marks", "recording__cycle__patient"),
    Analysis: Table("recording_analyses", "marking__recording__cycle__patient"),
    Item: Table("inbox", "patient"),
}


class Counts(NamedTuple):
    cycles: int
    embryos: int
    transfers: int
    recordings: int
    advice: int
    stored: int  # of her embryos
    recipients: int  # other patients' cycles that used her eggs


@dataclass
class Holdings:
    """All that is held under one patient ID, with what was entered in error or undone."""

    clinic_id: str

    @cached_property
    def patients(self) -> list[Patient]:
        """The record in use comes first. While two in use share the ID, only its exact spelling is surely hers."""
        found = Patient.objects.filter(id_key=id_key(self.clinic_id), is_erased=False)
        if self.is_shared:
            found = found.filter(clinic_id=self.clinic_id)
        return list(found.exclude(entered_in_error=Patient.NOT_YET).order_by("entered_in_error", "pk"))

    @cached_property
    def is_shared(self) -> bool:
        return Patient.objects.with_id(self.clinic_id).count() > 1

    @cached_property
    def identity(self) -> Identity:
        """With the IDs that she had before a correction, but none that is now another patient's."""
        cycles = dict(self.rows(Cycle).values_list("pk", "clinic_id"))
        patient_ids = self._former_ids("patient.changed")
        cycle_ids = self._former_ids("cycle.changed") | set(cycles.values())
        patient_ids = {each for each in patient_ids if not Patient.objects.with_id(each).exists()}
        others = Cycle.objects.valid().filter(clinic_id__in=cycle_ids).exclude(patient__in=self.patients)
        cycle_ids -= set(others.values_list("clinic_id", flat=True))
        patient_ids.update(patient.clinic_id for patient in self.patients)
        return Identity(
            {patient.pk for patient in self.patients}, {self.clinic_id, *patient_ids}, set(cycles), cycle_ids
        )

    def _former_ids(self, action: str) -> set[str]:
        changes = AuditEvent.objects.filter(patient__in=self.patients, action=action).values_list("before", flat=True)
        return {before["clinic_id"] for before in changes if "clinic_id" in before}

    def rows(self, model: type[M]) -> QuerySet[M]:
        hers = Q(**{f"{TABLES[model].to_her}__in": self.patients})
        if model is Link:
            hers |= Q(other__in=self.patients)
        if model is Item:
            hers |= naming(self.identity)
        return model._base_manager.filter(hers).order_by("pk")

    @property
    def recipients(self) -> QuerySet[Cycle]:
        """Other patients' cycles that used her eggs."""
        return Cycle.objects.filter(source_cycle__patient__in=self.patients).exclude(patient__in=self.patients)

    def counts(self) -> Counts:
        """What an undone or unfinished import brought is erased too, but was never her treatment."""
        was_treatment = ~Q(entered_in_error__in=[UNDONE, HIDDEN])
        recipients = set(self.recipients.filter(was_treatment).values_list("pk", flat=True))
        return Counts(
            cycles=self.rows(Cycle).filter(was_treatment).count(),
            embryos=self.rows(Embryo).filter(was_treatment).count(),
            transfers=self.rows(Transfer).filter(was_treatment).count(),
            recordings=self.rows(Recording).filter(was_treatment).count(),
            advice=self.rows(Advice).count(),
            stored=Embryo.objects.stored().filter(cycle__patient__in=self.patients).count(),
            recipients=len(recipients | self._others_that_had_her_eggs()),
        )

    def _others_that_had_her_eggs(self) -> set[int]:
        """The cycles whose transfer or warming in the app says so."""
        uses = (
            Transfer.objects.valid().filter(placements__embryo__cycle__patient__in=self.patients),
            Warming.objects.valid().filter(embryo__cycle__patient__in=self.patients),
            EggWarming.objects.valid().filter(lot__patient__in=self.patients, cycle__isnull=False),
        )
        return {
            cycle
            for rows in uses
            for cycle in rows.exclude(cycle__patient__in=self.patients).values_list("cycle", flat=True)
        }


def look_up(clinic_id: str) -> Patient | None:
    """Someone may be in import reports or in the inbox alone. She gets a record, for the audit trail."""
    held = Holdings(clinic_id)
    if not held.patients and any(reported(held.identity)):
        return Patient.objects.create(clinic_id=clinic_id, entered_in_error="Her rows were rejected by an import")
    if not held.patients and held.rows(Item).exists():
        return Patient.objects.create(clinic_id=clinic_id, entered_in_error="She was named only in the inbox")
    return held.patients[0] if held.patients else None
