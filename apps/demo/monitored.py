"""A simulated stimulation that was recorded day by day."""

from datetime import date, time, timedelta

from apps.clinic.models import User
from apps.cycles.models import Dose, Visit
from apps.cycles.results import record_results
from apps.cycles.visits import save_dose, save_visit
from apps.demo.entering import add_cycle, add_patient, results_among
from apps.patients.actions import link_patients, register_patient
from ivf.record import stimulation
from ivf.record.values import Reading

FINAL_SIZES = (20, 18, 17, 15, 13, 10), (19, 18, 16, 14, 12, 9)
GROWTH_MM = 1.5
E2_BY_DAY = {5: 420, 8: 1150, 10: 2300}


def add_egg_freezing(today: date, clinician: User) -> None:
    def day(number: int) -> date:
        return today - timedelta(days=25 - number)

    her = add_patient("DEMO9", "Iris Ahead (egg freezing)", today - timedelta(days=12_500), by=clinician)
    partner = register_patient({"clinic_id": "DEMO9B", "name": "Jo Ahead (her partner)"}, by=clinician)
    link_patients(her, partner, "partner", by=clinician)
    record_results(her, results_among({"amh_ng_ml": 2.9}), on=day(-700), by=clinician)
    record_results(her, results_among({"amh_ng_ml": 2.4, "height_cm": 168, "weight_kg": 63}), on=day(-40), by=clinician)

    cycle = add_cycle(
        her,
        day(0),
        by=clinician,
        cycle_type="egg_freezing",
        protocol="antagonist",
        trigger_date=day(10),
        trigger_time=time(21, 30),
        trigger_drug="hcg",
        retrieval_date=day(12),
        oocytes=11,
        mature_oocytes=9,
        eggs_frozen=9,
    )
    for number, amount in {0: 150, 5: 187.5}.items():
        save_dose(Dose(cycle=cycle), stimulation.Dose(day(number), amount, drug="follitropin alfa"), by=clinician)
    for number, e2 in E2_BY_DAY.items():
        left, right = (tuple(max(3, size - GROWTH_MM * (10 - number)) for size in ovary) for ovary in FINAL_SIZES)
        save_visit(Visit(cycle=cycle), stimulation.Visit(day(number), left, right, e2_pg_ml=Reading(e2)), by=clinician)
