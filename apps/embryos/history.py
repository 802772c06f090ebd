"""The clinic's records as rows of the history file. Exports, training and advice all start here."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import Any

from django.db.models import F, QuerySet

from apps.clinic.sources import Source
from apps.cycles.history import Patients, belonging_to, cycle_rows
from apps.embryos.counts import Traced, counts_by_cycle, traced_embryos
from apps.embryos.donors_dishes import donors_dishes
from apps.embryos.models import EggWarming, Outcome, Placement, Warming
from apps.patients.models import Link
from ivf.record.catalogue import OUTCOME_FIELDS, SOURCES
from ivf.record.dish import Fate
from ivf.record.grades import as_transferred
from ivf.record.rows import Row
from ivf.record.sections import Course
from ivf.record.treatment import from_row
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


def history(patients: Patients = None) -> dict[int, Row]:
    """Each cycle's row by its primary key. The number of queries does not depend on the number of records."""
    if patients is None:
        return with_events(cycle_rows(), None)
    return {pk: row.copy() for pk, row in _history_of(frozenset(patients)).items()}


@once_a_page
def _history_of(patients: frozenset[int]) -> dict[int, Row]:
    return with_events(cycle_rows(patients), patients)


def with_events(rows: dict[int, Row], patients: Patients) -> dict[int, Row]:
    """Adds the laboratory's events, transfers and outcomes to these patients' `cycle_rows`, in place."""
    wanted = list(rows)
    has_donor_eggs = any(row["egg_source"] == "donor" for row in rows.values())
    if patients is not None and has_donor_eggs and (givers := _givers(patients)):
        rows |= cycle_rows(givers)
        patients = {*patients, *givers}

    _add_warmed_eggs(rows, patients)
    embryos = traced_embryos(patients)
    for cycle, counts in counts_by_cycle(embryos, rows).items():
        rows[cycle] = counts | rows[cycle]
    _add_dishes(rows, embryos)
    _add_transfers(rows, embryos, patients)
    if has_donor_eggs:
        _mark_who_carries(rows, patients)
        for row, dish in donors_dishes(rows[pk] for pk in wanted):
            _note(row, donors_dish=dish)
    return {pk: rows[pk] for pk in wanted}


@statements.rows
def _owners_of_what_was_used(patients: Keys) -> QuerySet[Placement, Any]:
    placed = Placement.objects.filter(transfer__cycle__patient__in=patients).exclude(embryo__cycle=F("transfer__cycle"))
    embryos = placed.values_list("embryo__cycle__patient")
    return embryos.union(EggWarming.objects.valid().filter(cycle__patient__in=patients).values_list("lot__patient"))


def _givers(patients: Collection[int]) -> set[int]:
    """The other patients whose eggs or embryos these have had, and those from whom they had them in turn."""
    known = set(patients)
    while True:
        if not (new := {giver for (giver,) in _owners_of_what_was_used(known) if giver} - known):
            return known - set(patients)
        known |= new


@statements.records
def _egg_warmings(patients: Keys) -> QuerySet[EggWarming]:
    return EggWarming.objects.valid().filter(belonging_to(patients, "cycle__patient"), cycle__isnull=False)


def _add_warmed_eggs(rows: dict[int, Row], patients: Patients) -> None:
    if all(row["cycle_type"] != "frozen_eggs" for row in rows.values()):
        return
    by_cycle = defaultdict(list)
    for warming in _egg_warmings(patients):
        by_cycle[warming.cycle_id or 0].append(warming)
    for cycle in by_cycle.keys() & rows.keys():
        row, warmings = rows[cycle], by_cycle[cycle]
        row.setdefault("eggs_warmed", sum(warming.warmed for warming in warmings))
        _note(row, warming_date=max(filter(None, (warming.date for warming in warmings)), default=None))
        if all(warming.survived is not None for warming in warmings):
            row.setdefault("eggs_survived", sum(warming.survived or 0 for warming in warmings))
        if all(warming.lot_id in rows for warming in warmings):
            _trace_eggs(row, [rows[warming.lot_id or 0] for warming in warmings for _ in range(warming.warmed)])


def _note(row: Row, **course: Any) -> None:
    row["course"] = row.get("course", Course())._replace(**course)


def _add_dishes(rows: dict[int, Row], embryos: list[Traced]) -> None:
    dishes, warmed = defaultdict(list), defaultdict(list)
    for embryo in embryos:
        if embryo.source != Source.FILE:
            dishes[embryo.origin].append(embryo)
        for warming in embryo.warmings:
            is_out = warming.result == Warming.Result.SURVIVED and not embryo.transferred_in
            warmed[warming.cycle_id].append((warming.date, is_out))
    for cycle in dishes.keys() & rows.keys():
        growing = tuple(embryo.last_graded for embryo in dishes[cycle] if embryo.fate is Fate.IN_CULTURE)
        _note(rows[cycle], embryos=len(dishes[cycle]), in_culture=growing)
    for cycle in warmed.keys() & rows.keys():
        days, are_out = zip(*warmed[cycle], strict=True)
        _note(rows[cycle], warming_date=max(days), out_of_storage=sum(are_out))


@statements.rows
def _outcomes(patients: Keys) -> QuerySet[Outcome, Any]:
    outcomes = Outcome.objects.filter(belonging_to(patients, "transfer__cycle__patient"), transfer__entered_in_error="")
    of_the_transfer = "transfer__cycle_id", "transfer__source", "transfer__date", "transfer__day"
    return outcomes.values_list(*of_the_transfer, "lost_to_follow_up", "hcg_comparator", *OUTCOME_FIELDS)


def _add_transfers(rows: dict[int, Row], embryos: list[Traced], patients: Patients) -> None:
    placed = defaultdict(list)
    for embryo in embryos:
        placed[embryo.transferred_in].append(embryo)
    for cycle, source, on, day, is_lost, comparator, *steps in _outcomes(patients):
        if (row := rows.get(cycle)) is None:
            continue  # recorded while this function was reading
        row.update(Outcome.from_columns(steps, comparator))
        # The app follows every other pregnancy to its birth. In a file with no births, only the losses would count.
        if source != Source.FILE and row.get("ongoing") == 0:
            row.setdefault("live_births", 0)
        if is_lost:
            _note(row, is_lost_to_follow_up=True)
        if on:
            row["transfer_date"] = on
        if day:
            row["transfer_day"] = day
        if transferred := placed.get(cycle):
            _describe_embryos(row, transferred)
            _trace_eggs(row, [rows[embryo.origin] for embryo in transferred if embryo.origin in rows])


def _describe_embryos(row: Row, embryos: list[Traced]) -> None:
    row["embryos_transferred"] = len(embryos)
    if grades := as_transferred(tuple(embryo.grade for embryo in embryos), row.get("transfer_day")):
        row["embryo_grades"] = grades
    if any(embryo.pgt for embryo in embryos):
        results = [embryo.pgt or "untested" for embryo in embryos]
        row["pgt"] = results[0] if len(set(results)) == 1 else "+".join(results)


def _trace_eggs(row: Row, origins: list[Row]) -> None:
    """Where its eggs or embryos come from other cycles, those say whose eggs they were, and how old."""
    if all(origin is row for origin in origins):
        return
    first = origins[0]
    row["egg_source"] = first["egg_source"] if first["patient_pk"] == row["patient_pk"] else "donor"
    if all(origin is first for origin in origins) and first["cycle_type"] in SOURCES.get(row["cycle_type"], ()):
        row["source_cycle_id"] = first["cycle_id"]
    ages = [age for origin in origins if (age := from_row(origin).age_of_eggs)]
    if len(ages) == len(origins):
        row["egg_age"] = round(fmean(ages), 2)


@statements.rows
def _carriers(patients: Keys) -> QuerySet[Link, Any]:
    return Link.objects.valid().filter(belonging_to(patients, "other"), role=Link.Role.CARRIER).values_list("other")


def _mark_who_carries(rows: dict[int, Row], patients: Patients) -> None:
    """In a row, `gestational_carrier` says that someone else carries. In a carrier's own record, nobody else does."""
    if flagged := [row for row in rows.values() if row.get("gestational_carrier") and row["egg_source"] == "donor"]:
        carriers = {carrier for (carrier,) in _carriers(patients)}
        for row in flagged:
            row["gestational_carrier"] = row["patient_pk"] not in carriers
