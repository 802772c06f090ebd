"""Enters simulated patients through the same actions as real ones."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from apps.clinic.models import User
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.cycles.results import Typed
from apps.patients.actions import register_patient
from apps.patients.models import Patient
from ivf.record.catalogue import RESULTS
from ivf.record.values import Reading

FIRST_TRY = {"previous_cycles": 0, "previous_pregnancies": 0, "previous_births": 0}


def years_before(day: date, years: float) -> date:
    return day - timedelta(days=round(years * 365.25))


def add_patient(clinic_id: str, name: str, born: date, *, by: User | None) -> Patient:
    return register_patient({"clinic_id": clinic_id, "name": name, "date_of_birth": born}, by=by)


def add_cycle(patient: Patient, start_date: date | None, *, by: User | None, **values: Any) -> Cycle:
    """With her own eggs, unless `values` say otherwise."""
    start = {"clinic_id": "", "egg_source": "own", "start_date": start_date}
    return save_cycle(Cycle(patient=patient), start | values | results_among(values), by=by)


def results_among(values: Mapping[str, float]) -> dict[str, Typed]:
    """As a form gives them, from numbers in their standard units."""
    return {name: (Reading(value), RESULTS[name].unit) for name, value in values.items() if name in RESULTS}
