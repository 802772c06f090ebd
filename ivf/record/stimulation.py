"""Visits and doses."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from ivf.record.catalogue import RESULTS, Field
from ivf.record.dates import Start
from ivf.record.values import Number, Reading, plain

IU, UG = "IU", "µg"
STARTING_DOSES = {IU: "starting_dose_iu", UG: "starting_dose_ug"}
SIDES = ("follicles_left", "follicles_right")
COUNTED_FROM_MM = 11
FOLLICLE = Number(2, 45, "mm", usual=(2, 30), too_low="Is it in centimetres?")
MOST_FOLLICLES = 100  # in one ovary
TRIGGER_TO_RETRIEVAL = timedelta(days=2)  # where only one of them is dated
LATE_FIRST_DOSE, GROWN_MM = timedelta(days=3), 10
LAST_SCAN = timedelta(days=1)  # one from longer before the trigger does not describe it

# What a visit measures besides the follicles.
VISIT_RESULTS = {
    "endometrium_mm": replace(RESULTS["endometrium_mm"], low=0.5, usual=(1, 20)),
    "e2_pg_ml": replace(RESULTS["trigger_e2_pg_ml"], low=0, usual=(0, 10000)),
    "lh_iu_l": replace(RESULTS["lh_iu_l"], usual=(0, 120)),
    "progesterone_ng_ml": replace(RESULTS["trigger_progesterone_ng_ml"], usual=(0, 60)),
}
VISIT_FIELDS = {
    name: Field(name, label, VISIT_RESULTS[name])
    for name, label in zip(VISIT_RESULTS, ("Endometrium", "E2", "LH", "Progesterone"), strict=True)
}


class Visit(NamedTuple):
    """Diameters are in mm. An ovary that was not measured is `None`, and one with no follicle is empty."""

    date: date
    follicles_left: tuple[float, ...] | None = None
    follicles_right: tuple[float, ...] | None = None
    leading_only: bool = False
    endometrium_mm: Reading | None = None
    e2_pg_ml: Reading | None = None
    lh_iu_l: Reading | None = None
    progesterone_ng_ml: Reading | None = None
    next_visit: datetime.date | None = None
    no_blood: bool = False  # none was taken, so no result is to come

    @property
    def has_blood_results(self) -> bool:
        return bool(self.e2_pg_ml or self.lh_iu_l or self.progesterone_ng_ml)

    @property
    def follicles(self) -> tuple[float, ...]:
        return (*(self.follicles_left or ()), *(self.follicles_right or ()))

    @property
    def follicles_11(self) -> int | None:
        """How many are 11 mm or more, if the scan can tell."""
        if self.leading_only or self.follicles_left is None or self.follicles_right is None:
            return None
        return self.least_follicles_11

    @property
    def least_follicles_11(self) -> int:
        return sum(size >= COUNTED_FROM_MM for size in self.follicles)


class Dose(NamedTuple):
    """A daily amount of a gonadotrophin. The doses of one date replace all earlier ones, and 0 is a pause."""

    date: date
    amount: float
    unit: str = IU
    drug: str = ""


class Measured(NamedTuple):
    date: date
    reading: Reading


def series(visits: Sequence[Visit], name: str) -> list[Measured]:
    """One of `VISIT_RESULTS`, at each visit that has it."""
    return [Measured(visit.date, reading) for visit in visits if (reading := getattr(visit, name))]


def latest(visits: Sequence[Visit], name: str) -> Measured | None:
    return max(series(visits, name), default=None)


def doses_on(day: date, doses: Sequence[Dose]) -> list[Dose]:
    """Those that are in force."""
    changed = max((dose.date for dose in doses if dose.date <= day), default=None)
    return [dose for dose in doses if dose.date == changed]


def say_doses(doses: Sequence[Dose]) -> str:
    return " + ".join(f"{plain(dose.amount)} {dose.unit}" for dose in doses)


def day_one(doses: Sequence[Dose], visits: Sequence[Visit], start: Start | None) -> date | None:
    """That of the first dose or, where that is not recorded, of the cycle's start."""
    first = None if began_before_the_doses(doses, visits, start) else first_dose_on(doses)
    return first or (start if isinstance(start, date) else None)


def first_dose_on(doses: Sequence[Dose]) -> date | None:
    return min((dose.date for dose in doses if dose.amount), default=None)


def is_late(first_dose: date, start: Start | None) -> bool:
    return isinstance(start, date) and first_dose - start > LATE_FIRST_DOSE


def began_before_the_doses(doses: Sequence[Dose], visits: Sequence[Visit], start: Start | None) -> bool:
    """Follicles that had grown by the first recorded dose show that it was not her first."""
    if (first := first_dose_on(doses)) is None or not is_late(first, start):
        return False
    return any(sum(size >= GROWN_MM for size in visit.follicles) >= 3 for visit in visits if visit.date <= first)
