"""Writes a staged file into the records. `drafts.py` says in which transactions."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from django.db.models import Max

from apps.clinic import audit
from apps.clinic.sources import Source, through
from apps.cycles.models import CYCLE_COLUMNS, EXTRAS, Cycle, Measurement
from apps.embryos.models import Embryo, Observation, Outcome, Placement, Transfer
from apps.imports.checking.staging import Change, Stage
from apps.imports.models import Import, ImportedRow
from apps.imports.reading.spelling import spelling_of
from apps.imports.saving.journal import Journal
from apps.patients.models import Patient
from ivf.record.catalogue import EMBRYO_FIELDS, OUTCOME_FIELDS, RESULTS
from ivf.record.grades import Grade
from ivf.record.own import own_values
from ivf.record.rows import Row, by_name, has_own_fields, outcome_in
from ivf.record.stage import is_history
from ivf.record.values import id_key
from ivfclinic.plumbing import bulk
from ivfclinic.plumbing.keys import among

REPLACED = {"entered_in_error": "Replaced by a later import"}
AT_ONCE = 5000


@through(Source.FILE)
def add_patients(journal: Journal, staged: Stage, made: dict[str, int]) -> None:
    """`made` has the primary keys of the patients that the file has added so far, and gains these."""
    flags = staged.twins_unsafe
    unknown = dict.fromkeys(change.row["patient_id"] for change in staged.changes if not change.patient)
    bulk.update(Patient, {made[id_]: {"twins_unsafe": flags[id_]} for id_ in unknown if id_ in made and id_ in flags})
    new = [id_ for id_ in unknown if id_ not in made]
    keys = journal.insert(
        Patient, [{"clinic_id": id_, "id_key": id_key(id_), "twins_unsafe": flags.get(id_)} for id_ in new]
    )
    made.update(zip(new, keys, strict=True))
    for change in staged.changes:
        change.row["patient_pk"] = change.patient.pk if change.patient else made[change.row["patient_id"]]


@through(Source.FILE)
def publish(journal: Journal, changes: Sequence[Change], source: Import) -> None:
    writes = [change for change in changes if change.names]
    _cycles(journal, writes)
    for start in range(0, len(writes), AT_ONCE):
        batch = writes[start : start + AT_ONCE]
        _measurements(journal, batch)
        _transfers(journal, [change for change in batch if change.has_transfer])
    _provenance(journal, changes, source)


def _cycles(journal: Journal, writes: Sequence[Change]) -> None:
    new = [change for change in writes if not change.before]
    columns = [{"patient_id": c.row["patient_pk"], "clinic_id": c.row["cycle_id"], **_cycle_columns(c)} for c in new]
    for change, pk in zip(new, journal.insert(Cycle, columns), strict=True):
        change.row["cycle_pk"] = pk

    updates = {change.row["cycle_pk"]: _cycle_columns(change) for change in writes if change.before}
    for change in writes:
        if change.source and "source_cycle_id" in change.names:
            updates.setdefault(change.row["cycle_pk"], {})["source_cycle_id"] = change.source["cycle_pk"]
    journal.update(Cycle, updates)


def _cycle_columns(change: Change) -> dict[str, Any]:
    row, values = change.row, by_name(change.row)
    columns = {name: values[name] for name in change.names.intersection(CYCLE_COLUMNS)}
    from_the_chart = set(row.get("worked_out", ())) - change.names
    if extras := EXTRAS.intersection(row) - from_the_chart:
        columns["extras"] = {name: values[name] for name in sorted(extras)}
    if has_own_fields(row):
        columns["own"] = own_values(row)
    if "start_date" in change.names:
        start = row["start_date"]
        columns["start_date"], columns["start_year"] = (start, None) if isinstance(start, date) else (None, start)
    if not change.before or ("start_date" in change.names and "course" not in row):
        columns["is_history"] = is_history(row.get("start_date"), outcome_in(row), date.today())
    if row.get("embryos_transferred") == 0:
        columns["no_transfer"] = (
            Cycle.NoTransfer.NO_EMBRYO if "heartbeats" in row else Cycle.NoTransfer.DEFERRED
        ).value
    elif "embryos_transferred" in change.names:
        columns["no_transfer"] = ""
    return columns


def _measurements(journal: Journal, writes: Sequence[Change]) -> None:
    changed = {change.row["cycle_pk"]: change.names for change in writes if change.before}
    stored = Measurement.objects.valid().filter(cycle__in=among(changed.keys())).values_list("pk", "cycle", "name")
    journal.update(Measurement, {pk: REPLACED for pk, cycle, name in stored if name in changed[cycle]})
    journal.insert(Measurement, [result for change in writes for result in _results(change)])


def _results(change: Change) -> Iterator[bulk.Columns]:
    row, readings = change.row, by_name(change.row)
    for name, kind in RESULTS.items():
        if name in change.names:
            yield {
                "patient_id": row["patient_pk"],
                "cycle_id": row["cycle_pk"],
                "name": name,
                "unit": kind.unit,
                "value": readings[name].value,
                "comparator": readings[name].comparator,
            }


def _transfers(journal: Journal, writes: Sequence[Change]) -> None:
    new = [change.row for change in writes if not change.transfer]
    keys = journal.insert(
        Transfer,
        [
            {"cycle_id": row["cycle_pk"], "day": row.get("transfer_day"), "date": row.get("transfer_date")}
            for row in new
        ],
    )
    made = list(zip(keys, new, strict=True))
    journal.insert(Outcome, [{"transfer_id": pk, **_outcome_columns(row, row)} for pk, row in made])

    outcomes, regraded = {}, []
    corrections: dict[int, dict[str, Any]] = defaultdict(dict)
    for change in writes:
        if transfer := change.transfer:
            if steps := _outcome_columns(change.row, change.names):
                outcomes[transfer.outcome_pk] = steps
            if "transfer_date" in change.names:
                corrections[transfer.pk]["date"] = change.row["transfer_date"]
            if not change.names.isdisjoint(EMBRYO_FIELDS):
                corrections[transfer.pk]["day"] = change.row.get("transfer_day")
                regraded.append((transfer.pk, change.row))
    journal.update(Outcome, outcomes)
    journal.update(Transfer, corrections)
    replaced = Placement.objects.filter(transfer__in=[pk for pk, _ in regraded])
    journal.update(Embryo, dict.fromkeys(replaced.values_list("embryo", flat=True), REPLACED))
    journal.delete(replaced)

    numbered = Embryo.objects.filter(cycle__in=[c.row["cycle_pk"] for c in writes if c.before])
    _embryos(journal, made + regraded, dict(numbered.values_list("cycle").annotate(Max("number"))))


def _outcome_columns(row: Row, names: Container[str]) -> bulk.Columns:
    values = by_name(row)
    return Outcome.to_columns({name: values[name] for name in OUTCOME_FIELDS if name in names})


def _embryos(journal: Journal, transfers: Sequence[tuple[int, Row]], last_numbers: dict[int, int]) -> None:
    """Only embryos that were transferred: a count of frozen ones does not say what is in storage today."""
    embryos, placed_in, observations = [], [], []
    for transfer_pk, row in transfers:
        results, day = row.get("pgt", "").split("+"), row.get("transfer_day")
        for position, grade in enumerate(row.get("embryo_grades") or [Grade()] * row.get("embryos_transferred", 0)):
            number = last_numbers.get(row["cycle_pk"], 0) + position + 1
            embryos.append({"cycle_id": row["cycle_pk"], "number": number, "pgt": results[position % len(results)]})
            placed_in.append(transfer_pk)
            observations.append(_observation(grade, day) if grade.stage or grade.day else None)
    keys = journal.insert(Embryo, embryos)
    journal.insert(Placement, [{"embryo_id": pk, "transfer_id": at} for pk, at in zip(keys, placed_in, strict=True)])
    journal.insert(
        Observation, [{"embryo_id": pk, **seen} for pk, seen in zip(keys, observations, strict=True) if seen]
    )


@lru_cache(maxsize=4096)  # a file has few distinct grades
def _observation(grade: Grade, transfer_day: int | None) -> bulk.Columns:
    return grade._asdict() | {"day": grade.day or transfer_day, "typed": grade.spelling}


def _provenance(journal: Journal, changes: Sequence[Change], source: Import) -> None:
    def remembered(change: Change) -> dict[str, Any]:
        typed = change.line.typed_grades or (change.last.typed_grades if change.last else "")
        return {"source_id": source.pk, "number": change.line.number, "cells": change.cells, "typed_grades": typed}

    journal.insert(ImportedRow, [{"cycle_id": c.row["cycle_pk"], **remembered(c)} for c in changes if not c.last])
    journal.update(ImportedRow, {c.last.pk: remembered(c) for c in changes if c.last and c.cells != c.last.cells})


def audit_entries(changes: Sequence[Change]) -> Iterator[audit.Entry]:
    """For what changes a patient who was here before. New patients are covered by the import's own event."""
    for change in changes:
        if change.names and change.patient:
            before, after = (
                {name: text for name in change.names if (text := spelling_of(name, row)) is not None}
                for row in (change.before or Row(), change.row)
            )
            action = "cycle.changed_by_import" if change.before else "cycle.imported"
            yield audit.Entry(
                action, audit.subject_name(Cycle, change.row["cycle_pk"]), change.patient.pk, before, after
            )
