"""The simulated patients that are worth opening."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from apps.clinic.models import User
from apps.cycles.models import Cycle
from apps.demo.entering import FIRST_TRY, add_cycle, add_patient, years_before
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_version, save_dish
from apps.embryos.models import Embryo
from apps.embryos.warming import EggsWarmed, EmbryoWarmed, record_warming, warming_version
from apps.patients.models import Patient


def add_cases(today: date, clinician: User, embryologist: User) -> None:
    def patient(number: int, name: str, age: float) -> Patient:
        return add_patient(f"DEMO{number}", name, years_before(today, age), by=clinician)

    def cycle(of: Patient, days_ago: int, **values: Any) -> Cycle:
        return add_cycle(of, today - timedelta(days=days_ago), by=clinician, **FIRST_TRY | values)

    def dish(of: Cycle, day: int, grades: str, pgt: Mapping[int, str] = {}, frozen: Sequence[int] = ()) -> list[Embryo]:
        entries = [
            Entry(number, {day: grade}, pgt.get(number, ""), "frozen" if number in frozen else "in_culture")
            for number, grade in enumerate(grades.split(), 1)
        ]
        return save_dish(of, entries, version=dish_version([]), by=embryologist)

    young = patient(1, "Ada Young (good blastocysts)", 30.4)
    stimulated = cycle(
        young,
        17,
        amh_ng_ml=3.1,
        afc=18,
        bmi=22.8,
        weight_kg=62,
        diagnoses="male",
        retrieval_date=today - timedelta(days=5),
        oocytes=14,
        fertilised=9,
        endometrium_mm=10.5,
    )
    dish(stimulated, 5, "4AB 4AA 3BB 4BC EB")

    older = patient(2, "Beatriz Later (over 40, day-3 embryos)", 42.2)
    stimulated = cycle(
        older,
        16,
        amh_ng_ml=0.7,
        afc=5,
        bmi=26,
        diagnoses="diminished_reserve",
        previous_cycles=2,
        retrieval_date=today - timedelta(days=3),
        oocytes=5,
        fertilised=3,
        endometrium_mm=8.6,
    )
    dish(stimulated, 3, "8C2 7C2 5C3")

    recipient = patient(3, "Chloe Gift (donor eggs)", 45.1)
    dish(cycle(recipient, 15, egg_source="donor", egg_age=26, bmi=24, endometrium_mm=9), 5, "4AA 4BB 4BB")

    tested = patient(4, "Dara Tested (PGT)", 39.6)
    retrieval = cycle(
        tested,
        90,
        amh_ng_ml=2.2,
        afc=13,
        bmi=23,
        diagnoses="unexplained",
        oocytes=12,
        fertilised=8,
        no_transfer="deferred",
    )
    results = {1: "aneuploid", 2: "euploid", 3: "mosaic", 4: "euploid", 5: "pending"}
    dish(retrieval, 5, "5AA 4BB 4AB 4BC 3BB", pgt=results, frozen=range(1, 6))
    cycle(tested, 14, cycle_type="frozen", previous_cycles=1, endometrium_mm=9.4)

    again = patient(5, "Elif Again (a failed first transfer)", 38.9)
    retrieval = cycle(again, 100, amh_ng_ml=1.6, afc=10, bmi=27, diagnoses="tubal", oocytes=9, fertilised=6)
    best, *_ = dish(retrieval, 5, "4AB 4BB 3BC 3CB", frozen=(2, 3, 4))
    transfer = record_transfer(retrieval, [best.pk], on=today - timedelta(days=82), by=embryologist)
    record_outcome(transfer.outcome, {"hcg_positive": False}, version=1, by=clinician)
    cycle(again, 13, cycle_type="frozen", previous_cycles=1, endometrium_mm=8.8)

    new = patient(6, "Farah First (about to start)", 33.3)
    cycle(new, -10, amh_ng_ml=4.6, afc=22, bmi=24.5, weight_kg=66, diagnoses="ovulatory")

    def warm(of: Cycle, days_ago: int, **what: Any) -> None:
        record_warming(of, **what, on=today - timedelta(days=days_ago), version=warming_version(of), by=embryologist)

    saved = patient(7, "Greta Saved (frozen eggs)", 39.4)
    lot = cycle(
        saved,
        2000,
        cycle_type="egg_freezing",
        retrieval_date=today - timedelta(days=1987),
        amh_ng_ml=2.6,
        oocytes=16,
        mature_oocytes=13,
    )
    thaw = cycle(saved, 18, cycle_type="frozen_eggs", insemination="icsi", endometrium_mm=9.1)
    warm(thaw, 3, eggs=[EggsWarmed(lot.pk, warmed=6, survived=5)])
    days = [{1: "2PN", 3: "8C1"}, {1: "2PN", 3: "7C2"}, {1: "2PN", 3: "arrested"}, {1: "3PN"}]
    entries = [Entry(n, typed, storage="in_culture" if n < 3 else "discarded") for n, typed in enumerate(days, 1)]
    save_dish(thaw, entries, version=dish_version([]), by=embryologist)

    expecting = patient(8, "Hana Warmed (pregnant from a frozen embryo)", 35.7)
    retrieval = cycle(expecting, 150, amh_ng_ml=3.4, oocytes=13, fertilised=8, no_transfer="deferred")
    lost, used, _ = dish(retrieval, 5, "4AA 4AB 3BB", frozen=(1, 2, 3))
    frozen = cycle(expecting, 60, cycle_type="frozen", endometrium_mm=9.8, endometrium_preparation="programmed")
    warm(frozen, 41, embryos=[EmbryoWarmed(lost.pk, "lost"), EmbryoWarmed(used.pk, "survived", "5AB")])
    transfer = record_transfer(frozen, [used.pk], on=today - timedelta(days=41), by=embryologist)
    test = {"hcg_positive": True, "hcg_iu_l": 412, "hcg_date": today - timedelta(days=30)}
    scan = {"sacs": 1, "heartbeats": 1, "scan_date": today - timedelta(days=8)}
    record_outcome(transfer.outcome, test | scan, version=1, by=clinician)
