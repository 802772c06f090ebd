"""What the clinic already holds of the patients and cycles that some rows of a file name."""

from collections.abc import Collection, Sequence
from datetime import date
from functools import cached_property
from typing import NamedTuple

import msgspec
from django.db.models import F, Q, QuerySet, TextField
from django.db.models.functions import Cast

from apps.clinic.sources import Source
from apps.cycles.models import Cycle, Dose, Visit
from apps.embryos.history import history
from apps.embryos.models import EggWarming, Embryo, Outcome, Placement, Transfer, Warming
from apps.imports.checking.identity import own_patient_id
from apps.imports.models import ImportedRow
from apps.patients.models import Patient
from ivf.record.rows import Row
from ivfclinic.plumbing.keys import Among, among


class KnownPatient(NamedTuple):
    pk: int
    twins_unsafe: bool | None


class KnownTransfer(NamedTuple):
    pk: int
    outcome_pk: int
    is_imported: bool  # and so are its embryos, which a later file may then replace


class Use(NamedTuple):
    """A dated transfer of embryos that another cycle made. Both are named by their IDs."""

    origin: str
    user: str
    on: date
    is_imported: bool


class KnownWarming(NamedTuple):
    """Its cycles are named by their IDs. One is `None` if its patient has been erased."""

    origin: str | None
    user: str | None
    on: date | None
    eggs: int = 0


class LastImport(NamedTuple):
    pk: int
    cells: dict[str, str]
    typed_grades: str


class Existing:
    """Read outside any transaction, so it may be out of date by the time that the file is saved."""

    def __init__(self, rows: Sequence[Row]) -> None:
        cycle_ids = [id_ for row in rows for id_ in (row.get("cycle_id"), row.get("source_cycle_id")) if id_]
        self.patients = _patients(rows, cycle_ids)
        self._wanted = [patient.pk for patient in self.patients.values()]
        self.rows = {row["cycle_id"]: row for row in history(self._wanted).values()}

        self._cycles = cycles = among([self.rows[id_]["cycle_pk"] for id_ in cycle_ids if id_ in self.rows])
        self._warmed = dict(Warming.objects.valid().filter(cycle__in=cycles).values_list("cycle", "cycle__clinic_id"))
        self.last_imports = _last_imports(cycles)
        self.transfers = _transfers(cycles, self._warmed.keys())
        self.warmings = _warmings(cycles)

    # Only a row that changes something needs the rest, and most of a nightly sheet's do not.

    @cached_property
    def monitored(self) -> set[int]:
        return {
            cycle
            for model in (Visit, Dose)
            for cycle in model.objects.filter(cycle__in=self._cycles).values_list("cycle", flat=True)
        }

    @cached_property
    def uses(self) -> list[Use]:
        return _uses(among([row["cycle_pk"] for row in self.rows.values()]))

    @cached_property
    def with_embryos_waiting(self) -> set[str]:
        waiting = Embryo.objects.valid().filter(cycle__patient__in=among(self._wanted), placement=None)
        return set(self._warmed.values()).union(
            waiting.exclude(storage=Embryo.Storage.DISCARDED).values_list("cycle__clinic_id", flat=True)
        )


def _patients(rows: Sequence[Row], cycle_ids: list[str]) -> dict[str, KnownPatient]:
    """By ID: those whom the rows name, and those whose cycles they name."""
    named = Cycle.objects.valid().filter(clinic_id__in=among(cycle_ids))
    found = _known(Patient.objects.valid().filter(pk__in=named.values("patient")))
    others = {row.get("patient_id") or own_patient_id(row["cycle_id"]) for row in rows} - found.keys()
    return found | _known(Patient.objects.valid().filter(clinic_id__in=among(others)))


def _known(patients: QuerySet[Patient]) -> dict[str, KnownPatient]:
    found = patients.values_list("clinic_id", "pk", "twins_unsafe")
    return {id_: KnownPatient(pk, twins_unsafe) for id_, pk, twins_unsafe in found}


def _last_imports(cycles: Among) -> dict[int, LastImport]:
    """Django would take three times as long to parse the cells."""
    found = ImportedRow.objects.filter(cycle__in=cycles).values_list(
        "cycle", "pk", Cast("cells", TextField()), "typed_grades"
    )
    return {cycle: LastImport(pk, msgspec.json.decode(cells), typed) for cycle, pk, cells, typed in found}


def _transfers(cycles: Among, with_a_warming: Collection[int]) -> dict[int, KnownTransfer]:
    placed = Placement.objects.filter(transfer__cycle__in=cycles).exclude(embryo__source=Source.FILE)
    in_the_app = {*placed.values_list("transfer__cycle", flat=True), *with_a_warming}
    outcomes = Outcome.objects.filter(transfer__cycle__in=cycles, transfer__entered_in_error="")
    return {
        cycle: KnownTransfer(pk, outcome, source == Source.FILE and cycle not in in_the_app)
        for cycle, pk, outcome, source in outcomes.values_list("transfer__cycle", "transfer", "pk", "transfer__source")
    }


def _uses(cycles: Among) -> list[Use]:
    """Of these cycles' embryos, by anyone."""
    named = Transfer.objects.valid().filter(date__isnull=False, cycle__source_cycle__in=cycles)
    placed = Placement.objects.filter(transfer__date__isnull=False, embryo__cycle__in=cycles)
    found = [
        *named.values_list("cycle__source_cycle__clinic_id", "cycle__clinic_id", "date", "source"),
        *placed.exclude(embryo__cycle=F("transfer__cycle")).values_list(
            "embryo__cycle__clinic_id", "transfer__cycle__clinic_id", "transfer__date", "transfer__source"
        ),
    ]
    return [Use(origin, user, on, source == Source.FILE) for origin, user, on, source in found if on]


def _warmings(cycles: Among) -> list[KnownWarming]:
    """In these cycles, or of what they froze."""
    embryos = Warming.objects.valid().filter(Q(cycle__in=cycles) | Q(embryo__cycle__in=cycles))
    eggs = EggWarming.objects.valid().filter(Q(cycle__in=cycles) | Q(lot__in=cycles))
    return [
        *(KnownWarming(*each) for each in embryos.values_list("embryo__cycle__clinic_id", "cycle__clinic_id", "date")),
        *(KnownWarming(*each) for each in eggs.values_list("lot__clinic_id", "cycle__clinic_id", "date", "warmed")),
    ]
