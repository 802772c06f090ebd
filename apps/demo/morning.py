"""A simulated morning: women at every stage of a cycle, whose dates keep pace with the calendar."""

import itertools
import random
from datetime import date, time, timedelta
from typing import Any

from django.db.models import DateField, Q
from django.utils import timezone

from apps.clinic import audit
from apps.clinic.models import AuditEvent, Role, User
from apps.cycles.models import Cycle, Dose, Measurement, Visit
from apps.cycles.visits import save_dose, save_visit
from apps.demo.entering import add_cycle, add_patient
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_version, save_dish
from apps.embryos.models import EggWarming, Embryo, Outcome, Transfer, Warming
from apps.patients.models import Patient
from apps.planning.actions import decide
from apps.planning.advice import PLAN, advise
from ivf.record import stimulation
from ivf.record.values import Reading

NAMES = (
    "Amara Okafor, Bea Lindqvist, Carmen Ruiz, Dina Haddad, Eva Novak, Fen Zhao, Gwen Parry, Hedy Vogel, Ines Costa, "
    "Jaya Nair, Kira Sokol, Lena Moreau, Mina Sato, Nora Quinn, Olga Petrov, Pia Rossi, Rana Aziz, Sara Berg, "
    "Tess Walker, Uma Rao, Vera Kovac, Wren Ellis, Yara Demir, Zita Nagy"
)
SCAN_DAYS = (5, 8, 10)  # of stimulation
TRIGGER_DAY, RETRIEVAL_DAY = 10, 12
# For each table with dates, the way to its patient.
DATED: dict[Any, str] = {
    Patient: "pk",
    **dict.fromkeys((Cycle, Measurement), "patient"),
    **dict.fromkeys((Visit, Dose, Warming, EggWarming, Transfer), "cycle__patient"),
    Outcome: "transfer__cycle__patient",
}


def keep_the_morning_live(today: date) -> None:
    """Adds it or, on a later day, moves every date of the named patients on. What visitors entered moves with them."""
    named = Patient.objects.filter(Q(clinic_id__startswith="DEMO") | Q(clinic_id__startswith="LIVE"))
    last_change = AuditEvent.objects.filter(kind=AuditEvent.Kind.CHANGE, patient__in=named).last()
    if last_change and (days := today - timezone.localdate(last_change.at)).days > 0:
        _move_on(list(named.values_list("pk", flat=True)), days)
    if not named.filter(clinic_id__startswith="LIVE").exists():
        Morning(today).add()


def _move_on(patients: list[int], days: timedelta) -> None:
    for model, path in DATED.items():
        names = [field.name for field in model._meta.fields if type(field) is DateField]
        # The latest first, since no two visits of a cycle may ever share a day.
        for row in model.objects.filter(**{f"{path}__in": patients}).order_by(f"-{names[0]}").values("pk", *names):
            if moved := {name: row[name] + days for name in names if row[name]}:
                model.objects.filter(pk=row["pk"]).update(**moved)
    for patient in patients:
        audit.record("dates.moved", by=None, patient_pk=patient, after={"days": days.days})


class Morning:
    """Each woman is placed by today's day of her stimulation."""

    def __init__(self, today: date) -> None:
        self.today, self.draw = today, random.Random(0)
        self.names = enumerate(itertools.cycle(NAMES.split(", ")), 1)
        self.clinician, self.embryologist, self.nurse = (
            User.objects.filter(username=role.value).first() for role in (Role.CLINICIAN, Role.EMBRYOLOGIST, Role.NURSE)
        )

    def add(self) -> None:
        self.cycle(day=-2, amh_ng_ml=1.9, afc=11)
        for day in range(1, TRIGGER_DAY):
            self.stimulating(day, is_seen_today=day == 5)
        self.stimulating(10, is_seen_today=True)
        self.stimulating(10, is_seen_today=True, follicles=30, amh_ng_ml=6.8, afc=32)
        self.stimulating(9, follicles=3, dose=300, amh_ng_ml=1.9, afc=11)
        for day, hour in ((10, 21), (10, 22), (11, 21), (12, 20), (12, 21)):
            self.triggered(day, time(hour, 30))

        self.retrieved(1)
        self.dish(self.retrieved(3), {1: "2PN 2PN 2PN 2PN 2PN 2PN"})
        self.dish(self.retrieved(5), {1: "2PN 2PN 2PN 2PN", 3: "8C1 8C2 7C2 6C3"})
        self.dish(decided := self.retrieved(5), {3: "8C1 8C2 8C2", 5: "4AA 4BB 3BC"})
        advice = advise(decided, by=self.clinician)
        decide(advice, seen=advice.pk, embryo_pks=PLAN.read(advice).answer.best.embryos, reason="", by=self.clinician)
        self.transferred(14)
        self.transferred(36, hcg_positive=True, hcg_iu_l=286, hcg_date=self.today - timedelta(days=23))

    def cycle(self, day: int, **values: Any) -> Cycle:
        number, name = next(self.names)
        born = self.today - timedelta(days=self.draw.randint(29 * 365, 39 * 365))
        her = add_patient(f"LIVE{number:02}", name, born, by=self.clinician)
        values = {"amh_ng_ml": round(self.draw.uniform(1.8, 3), 1), "afc": self.draw.randint(11, 16), **values}
        values |= {"bmi": round(self.draw.uniform(20, 29), 1), "weight_kg": self.draw.randint(56, 78)}
        return add_cycle(her, self.today - timedelta(days=day - 1), by=self.clinician, **values)

    def stimulating(
        self, day: int, *, is_seen_today: bool = False, follicles: int = 12, dose: float = 187.5, **values: Any
    ) -> Cycle:
        cycle, first = self.cycle(day, protocol="antagonist", **values), self.today - timedelta(days=day - 1)
        save_dose(Dose(cycle=cycle), stimulation.Dose(first, dose, drug="follitropin alfa"), by=self.clinician)
        at_trigger = [19, 18, 17.5, *(self.draw.uniform(10, 17) for _ in range(follicles - 3))]
        for number, following in zip(SCAN_DAYS, (*SCAN_DAYS[1:], None), strict=True):
            if number > day or (number == day and not is_seen_today):
                break
            sizes = [max(4, round(size - 1.5 * (TRIGGER_DAY - number))) for size in at_trigger]
            e2 = Reading(round(sum(size**2 for size in sizes) * number / 12))
            e2_is_awaited = number == day and follicles == 12 and "trigger_date" not in values
            visit = stimulation.Visit(
                first + timedelta(days=number - 1),
                tuple(sizes[::2]),
                tuple(sizes[1::2]),
                endometrium_mm=Reading(round(4 + 0.6 * number, 1)),
                e2_pg_ml=None if e2_is_awaited else e2,
                next_visit=first + timedelta(days=following - 1) if following else None,
            )
            save_visit(Visit(cycle=cycle), visit, by=self.nurse)
        return cycle

    def triggered(self, day: int, at: time, **values: Any) -> Cycle:
        on = self.today - timedelta(days=day - TRIGGER_DAY)
        return self.stimulating(day, is_seen_today=True, trigger_date=on, trigger_time=at, trigger_drug="hcg", **values)

    def retrieved(self, days_ago: int) -> Cycle:
        on = self.today - timedelta(days=days_ago)
        eggs = self.draw.randint(8, 12)
        return self.triggered(
            RETRIEVAL_DAY + days_ago, time(21), retrieval_date=on, oocytes=eggs, mature_oocytes=eggs - 2
        )

    def dish(self, cycle: Cycle, grades: dict[int, str], frozen_from: int = 99) -> list[Embryo]:
        by_embryo = zip(*(typed.split() for typed in grades.values()), strict=True)
        entries = [
            Entry(
                number,
                dict(zip(grades, typed, strict=True)),
                storage="frozen" if number >= frozen_from else "in_culture",
            )
            for number, typed in enumerate(by_embryo, 1)
        ]
        return save_dish(cycle, entries, version=dish_version([]), by=self.embryologist)

    def transferred(self, days_ago: int, **outcome: Any) -> None:
        best, *_ = self.dish(cycle := self.retrieved(days_ago + 5), {5: "4AB 4BB 3BB"}, frozen_from=2)
        transfer = record_transfer(cycle, [best.pk], on=self.today - timedelta(days=days_ago), by=self.embryologist)
        if outcome:
            record_outcome(transfer.outcome, outcome, version=1, by=self.nurse)
