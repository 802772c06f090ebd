"""Simulated patients for the forecast: one in mid-cycle, one whose cycle failed, and one who may freeze eggs."""

from datetime import date, timedelta
from typing import Any

from apps.clinic.models import User
from apps.demo.entering import FIRST_TRY, add_cycle, add_patient, years_before


def add_forecasts(today: date, clinician: User) -> None:
    def add(number: int, name: str, age: float, days_ago: int, amh_ng_ml: float, **values: Any) -> None:
        her = add_patient(f"DEMO{number}", name, years_before(today, age), by=clinician)
        add_cycle(her, today - timedelta(days=days_ago), by=clinician, amh_ng_ml=amh_ng_ml, **FIRST_TRY, **values)

    add(21, "Uma Waiting (fertilised yesterday)", 36.4, 14, 2.1, oocytes=11, mature_oocytes=9, fertilised=7)
    failed = {"oocytes": 12, "mature_oocytes": 10, "fertilised": 2, "blastocysts": 0, "no_transfer": "no_embryo"}
    add(22, "Vera Review (no blastocyst)", 37.8, 45, 2.4, **failed)
    add(23, "Wren Perhaps (asking about egg freezing)", 36.2, -30, 1.7, cycle_type="egg_freezing")
