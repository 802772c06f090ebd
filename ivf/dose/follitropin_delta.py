"""Follitropin delta has its own label, in micrograms. It is never converted to IU."""

import csv
import math
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from ivf.record.catalogue import RESULTS
from ivf.record.values import Reading

MOST_UG = 12
PEN_STEPS_IN_A_UG = 3


class Recipient(NamedTuple):
    amh_ng_ml: Reading | None = None
    weight_kg: Reading | None = None
    amh_is_old: bool = False
    amh_looks_misread: bool = False
    was_treated: bool = False
    over_responded: bool = False


class NoDose(StrEnum):
    OVER_RESPONDED = "over_responded"
    NOT_A_FIRST_CYCLE = "not_a_first_cycle"
    NO_AMH = "no_amh"
    OLD_AMH = "old_amh"
    MISREAD_AMH = "misread_amh"
    INEXACT_AMH = "inexact_amh"
    NO_WEIGHT = "no_weight"


class Line(NamedTuple):
    most_amh_pmol_l: float
    ug_per_kg: float
    fixed_ug: float


def daily_dose_ug(woman: Recipient) -> float | NoDose:
    if woman.over_responded:
        return NoDose.OVER_RESPONDED
    if woman.was_treated:
        return NoDose.NOT_A_FIRST_CYCLE
    if woman.amh_is_old:
        return NoDose.OLD_AMH
    if (amh := woman.amh_ng_ml) is None:
        return NoDose.NO_AMH
    if woman.amh_looks_misread:
        return NoDose.MISREAD_AMH
    line = _line(amh.value * RESULTS["amh_ng_ml"].other_units["pmol/L"])
    if amh.comparator and line != _table()[0 if amh.comparator == "<" else -1]:
        return NoDose.INEXACT_AMH
    if line.fixed_ug:
        return line.fixed_ug
    if (weight := woman.weight_kg) is None or weight.comparator:
        return NoDose.NO_WEIGHT
    steps = _nearest(line.ug_per_kg * weight.value * PEN_STEPS_IN_A_UG)
    return min(MOST_UG, math.floor(100 * steps / PEN_STEPS_IN_A_UG) / 100)  # the pen shows .33 and .66


def _nearest(value: float) -> int:
    """Halves go up, also after a conversion of units has left them a little short."""
    return math.floor(round(value, 2) + 0.5)


@lru_cache(maxsize=4096)
def _line(amh_pmol_l: float) -> Line:
    whole = _nearest(amh_pmol_l)
    return next(line for line in _table() if whole <= line.most_amh_pmol_l)


@cache
def _table() -> list[Line]:
    with Path(__file__).with_name("follitropin-delta.csv").open(newline="") as file:
        return [
            Line(
                float(cells["amh_pmol_l_max"] or math.inf),
                float(cells["ug_per_kg_per_day"] or 0),
                float(cells["fixed_ug_per_day"] or 0),
            )
            for cells in csv.DictReader(file)
        ]
