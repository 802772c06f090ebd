"""Cycles that she has not yet had: the next retrieval, a later one, and as many as a wanted chance takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil

import numpy as np

from ivf.forecast.known import Standing, Stock
from ivf.forecast.outlook import MOST_EGGS, TARGETS, Outlook
from ivf.forecast.stages import COUNTS, ChainStage, added, exactly
from ivf.record.as_of import first_day
from ivf.record.dates import earliest_day
from ivf.record.looking_back import YEAR, look_back
from ivf.record.outdated import without_outdated
from ivf.record.sections import WorkUp
from ivf.record.treatment import Treatment
from ivf.record.values import Reading

# What is left of each marker after a year. Both are assumptions.
AFTER_A_YEAR = {"amh_ng_ml": 0.92, "afc": 0.96}
MOST_CYCLES = 6


def next_cycle(hers: Sequence[Treatment], today: date, results: Sequence[tuple[str, Reading, date]] = ()) -> Treatment:
    """A retrieval of her own eggs after all her cycles. `results` are markers from since then, the latest last."""
    last = max(hers, key=first_day)
    start = max(today, first_day(last) + timedelta(days=1))
    age = round(last.work_up.age + ((start - first_day(last)) / YEAR if last.start_date else 0), 1)
    work_up = WorkUp(age, "own", age, diagnoses=last.work_up.diagnoses, sperm_source=last.work_up.sperm_source)
    # An undated cycle is no proof of what came before another, but all of them come before this one.
    dated = [each._replace(start_date=first_day(each)) for each in hers]
    cycle = look_back([*dated, Treatment(last.patient_id, start_date=start, work_up=work_up)])[-1]
    taken = {name: day for name, day in cycle.taken.items() if day != date.min}
    if "partner_age" not in taken:
        cycle = cycle.with_values({"partner_age": None})
    for name, reading, day in results:
        cycle, taken[name] = cycle.with_values({name: reading}), day
    return without_outdated(cycle._replace(taken=taken))


def years_on(cycle: Treatment, years: int) -> Treatment:
    """With her markers lowered for each whole year from when they were taken."""
    age = cycle.work_up.age + years
    values: dict[str, object] = {"age": age, "egg_age": age}
    for name, left in AFTER_A_YEAR.items():
        since = int((first_day(cycle) - earliest_day(cycle.taken.get(name, first_day(cycle)))) / YEAR)
        if cycle.has(name) and years + since > 0:
            values[name] = Reading(float(cycle.value(name)) * left ** (years + since))
    return cycle.with_values(values)


def using(stock: Stock, her: Treatment, *, egg_age: float | None = None, donor: bool = False) -> Standing:
    """Stored eggs and embryos, for her as she is now. Each has its own age."""
    ages = [*(lot.egg_age for lot in stock.lots), *(each.egg_age for each in stock.frozen if each.egg_age)]
    values = {"egg_source": "donor" if donor else "own", "egg_age": egg_age or min(ages, default=None)}
    return Standing.of(her.with_values(values)._replace(cycle_type="frozen"))._replace(stock=stock)


@dataclass(frozen=True)
class Target:
    """What a chance of one child takes, beyond the eggs that she has stored. `None` is out of reach."""

    chance: float
    eggs: int | None
    cycles: int | None


def chance_by_cycles(cycle: Outlook, by_eggs: Outlook, stored: float) -> list[float]:
    """After none, one and more egg-freezing cycles like this one, on top of eggs that give the chance `stored`."""
    mature = np.pad(chances := cycle.stages[ChainStage.MATURE].chances, (0, len(COUNTS) - len(chances)))
    curve = np.maximum(stored, np.interp(COUNTS + _worth(by_eggs, stored), COUNTS, by_eggs.by_mature_eggs[:, 0]))
    eggs, found = exactly(0), []
    for _ in range(MOST_CYCLES + 1):
        found.append(float(eggs @ curve))
        eggs = added(eggs, mature)
    return found


def targets(by_eggs: Outlook, by_cycles: Sequence[float], stored: float) -> list[Target]:
    found = []
    for chance in TARGETS:
        needed = by_eggs.eggs_for(chance)
        if stored >= chance:
            found.append(Target(chance, 0, 0))
            continue
        more = None if needed is None else max(1, ceil(round(needed - _worth(by_eggs, stored), 6)))
        cycles = next((count for count, reached in enumerate(by_cycles) if reached >= chance), None)
        found.append(Target(chance, more, cycles))
    return found


def _worth(by_eggs: Outlook, stored: float) -> float:
    """How many eggs of her present age would give the same chance as those in storage."""
    return float(np.interp(stored, by_eggs.by_mature_eggs[: MOST_EGGS + 1, 0], COUNTS[: MOST_EGGS + 1]))
