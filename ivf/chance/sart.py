"""The pretreatment model of the US Society for Assisted Reproductive Technology, for women with an AMH.

McLernon and others 2022, doi 10.1016/j.fertnstert.2021.09.015.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Collection
from functools import cache, lru_cache
from pathlib import Path

NAME = "SART pretreatment model"
AGES, BMIS, AMHS_NG_ML = (18, 50), (16, 50), (0.01, 16)
DIAGNOSES = ("male", "uterine", "unexplained")
# For each restricted cubic spline: its centre, and its outer knots.
SPLINES = {"age": (25, *AGES), "bmi": (25, *BMIS), "amh_ng_ml": (2.5, *AMHS_NG_ML)}


def live_births(
    age: float, bmi: float, amh_ng_ml: float, *, previous_birth: bool = False, diagnoses: Collection[str] = ()
) -> list[float]:
    """From her first, second and third retrieval with all its transfers, if those before it failed.

    This is the bare formula. `national.national` knows whom it covers.
    """
    log_odds = _of_her_history(previous_birth, tuple(diagnoses)) + _spline("age", age) + _spline("bmi", bmi)
    log_odds += _spline("amh_ng_ml", amh_ng_ml)
    return [1 / (1 + math.exp(-log_odds - fall)) for fall in _falls()]


@cache
def _falls() -> tuple[float, float, float]:
    return 0, _coefficient("second_cycle"), _coefficient("third_cycle")


@cache
def _of_her_history(previous_birth: bool, diagnoses: tuple[str, ...]) -> float:
    terms = ["intercept", *(diagnosis for diagnosis in DIAGNOSES if diagnosis in diagnoses)]
    if previous_birth:
        terms.append("previous_full_term_birth")
    return sum(map(_coefficient, terms))


@lru_cache(maxsize=8192)
def _spline(term: str, value: float) -> float:
    centre, low, high = SPLINES[term]

    def basis(x: float, knot: float | None) -> float:
        if knot is None:
            return x
        beyond_knot, beyond_low, beyond_high = (max(0, x - each) ** 3 for each in (knot, low, high))
        return beyond_knot - ((high - knot) * beyond_low + (knot - low) * beyond_high) / (high - low)

    return sum(each * (basis(value, knot) - basis(centre, knot)) for knot, each in _table()[term].items())


def _coefficient(term: str) -> float:
    return _table()[term][None]


@cache
def _table() -> dict[str, dict[float | None, float]]:
    """The coefficients by term and knot."""
    table: dict[str, dict[float | None, float]] = defaultdict(dict)
    with Path(__file__).with_name("sart-pretreatment.csv").open(newline="") as file:
        for line in csv.DictReader(file):
            table[line["term"]][float(line["knot"]) if line["knot"] else None] = float(line["coefficient"])
    return dict(table)
