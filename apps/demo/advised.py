"""Simulated transfers that were planned in the app, so that there is advice to monitor."""

import random
from datetime import date, timedelta

from apps.clinic.models import User
from apps.demo.entering import add_cycle
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_version, save_dish
from apps.embryos.models import Embryo
from apps.patients.actions import register_patient
from apps.planning.actions import decide
from apps.planning.advice import PLAN, advise

GRADES = {5: ["4AA", "4AB", "4BB", "3BB", "4BC"], 3: ["8C1", "8C2", "7C2", "6C3"]}
REASONS = ["The couple asked for two", "Several failed transfers", "The couple asked for two"]


def add_advised_transfers(
    count: int, today: date, clinician: User, embryologist: User, pregnancy_factor: float = 1
) -> None:
    """Each outcome is drawn from the plan's own chances."""
    draw = random.Random(0)
    for number in range(count):
        start, day = today - timedelta(days=430 - 340 * number // count), draw.choice([5, 5, 3])
        patient = register_patient({"clinic_id": f"SIMPLAN{number:04}"}, by=clinician)
        cycle = add_cycle(patient, start, by=clinician, age=draw.randint(29, 43))
        entries = [Entry(place, {day: draw.choice(GRADES[day])}) for place in range(1, draw.randint(3, 5))]
        save_dish(cycle, entries, version=dish_version([]), by=embryologist)

        advice = advise(cycle, by=clinician)
        plan = PLAN.read(advice).answer
        pair = next(option for option in plan.options if len(option.embryos) == 2)
        chosen = pair if draw.random() < 0.12 else plan.best
        reason = "" if chosen == plan.best else draw.choice(REASONS)
        decide(advice, seen=advice.pk, embryo_pks=chosen.embryos, reason=reason, by=clinician)
        transfer = record_transfer(cycle, chosen.embryos, on=start + timedelta(days=13 + day), by=embryologist)

        Embryo.objects.filter(cycle=cycle).in_culture().update(storage=Embryo.Storage.FROZEN)

        luck = draw.random() / pregnancy_factor
        heartbeats = (luck < chosen.pregnancy.value) + (luck < chosen.twins.value)
        steps = {"hcg_positive": heartbeats > 0, "heartbeats": heartbeats}
        for name, weeks in {"ongoing": 12, "live_births": 42}.items():
            if heartbeats and start + timedelta(weeks=weeks) <= today:
                steps[name] = heartbeats
        record_outcome(transfer.outcome, steps, version=1, by=clinician)
