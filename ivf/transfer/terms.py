"""Every term of the embryo-uterus model. A term adds its value times a coefficient to the log odds of its part."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import pairwise
from math import inf

import numpy as np

from ivf.transfer.table import MOSAICS
from ivf.validation.interface import Array, Table

SMALL = 0.02  # the least that a better grade, or a failed attempt, may count
LEAST_PER_MM = 0.1  # and the least that a thin lining may
EGG_AGE_KNOTS = (31, 36, 38.5, 41, 43.5, 50)


class Part(Enum):
    UTERUS = "receptive uterus"
    EMBRYO = "viable embryo"
    BIRTH = "live birth after a heartbeat"
    TWO = "given two embryos"


OF_A_HEARTBEAT = (Part.UTERUS, Part.EMBRYO)


class Source(Enum):
    REGISTER = "fitted to the UK counts"
    PUBLISHED = "taken from a publication"
    CLINIC = "no effect until a clinic's data shows one"


@dataclass(frozen=True)
class Term:
    part: Part
    label: str
    value: Callable[[Table], Array]
    between_clinics: float = 0.1  # how far one clinic's coefficient may lie from the reference's, as an SD
    lowest: float = -inf
    highest: float = inf
    source: Source = Source.REGISTER
    fresh_only: bool = False
    field: str = ""  # the catalogue's field that is missing when the value is NaN
    leeway: float = 0  # an SD by which a clinic's data may move it further. It widens no range

    @cached_property
    def name(self) -> str:
        """A model's file stores coefficients under this name."""
        return f"{self.part.name.lower()}: {self.label}"

    @property
    def direction(self) -> int:
        """1 if it may only raise the chance, −1 if it may only lower it, and else 0."""
        if self.lowest >= 0:
            return 1
        return -1 if self.highest <= 0 else 0


def between(values: Array, low: float, high: float) -> Array:
    """How much of the stretch from `low` to `high` has been passed, in units of five years."""
    return (values.clip(low, high) - low) / 5


def constant(table: Table) -> Array:
    return np.ones(len(table["age"]))


def attempts(table: Table) -> Array:
    """A frozen cycle follows at least one retrieval."""
    counted = np.where(table["frozen"] & np.isnan(table["previous_cycles"]), 1, table["previous_cycles"])
    return np.log2(1 + np.minimum(counted, 7))


def thinness(table: Table) -> Array:
    return np.clip(8 - table["endometrium_mm"], 0, 4)


def no_blastocyst(table: Table) -> Array:
    return np.where(table["present"], table["cleavage"], 1).min(axis=1)


def untested_egg_age(low: float, high: float) -> Callable[[Table], Array]:
    """Eggs lose viability with age mostly through aneuploidy, which a euploid result rules out."""
    return lambda t: between(t["egg_age"], low, high) * (1 - t["euploid"])


def _leeway(egg_age: float) -> float:
    """The register's bands are wide from 41, so a large clinic knows the slope there better."""
    return 0.75 if egg_age >= 41 else 0


def _logged(name: str, low: float, typical: float, high: float) -> Callable[[Table], Array]:
    return lambda t: np.log(np.clip(t[name], low, high) / typical)


def _clinic(
    part: Part,
    label: str,
    field: str,
    value: Callable[[Table], Array],
    sd: float,
    *,
    highest: float = inf,
    fresh_only: bool = False,
) -> Term:
    return Term(part, label, value, sd, highest=highest, source=Source.CLINIC, fresh_only=fresh_only, field=field)


def _published(label: str, column: str, sd: float, *, better: bool) -> Term:
    lowest, highest = (SMALL, inf) if better else (-inf, -SMALL)
    return Term(Part.EMBRYO, label, lambda t: t[column], sd, lowest, highest, Source.PUBLISHED)


U, E, B, T = Part

TERMS = (
    Term(U, "baseline", constant, 0.35),
    Term(U, "chosen for two", lambda t: t["chosen_for_two"], 0.25),
    Term(U, "chosen for two, frozen", lambda t: t["chosen_for_two"] * t["frozen"], 0.15),
    Term(U, "chosen for two, by age", lambda t: t["chosen_for_two"] * between(t["age"], 33, 43) * ~t["donor"]),
    Term(U, "frozen", lambda t: t["frozen"], 0.25),
    Term(U, "age from 35", lambda t: between(t["age"], 35, 50), 0.05, highest=0),
    Term(U, "earlier attempts", attempts, highest=-SMALL, field="previous_cycles"),
    Term(U, "no blastocyst", no_blastocyst, 0.15, highest=0, field="transfer_day"),
    Term(U, "surplus embryos", lambda t: t["surplus"], 0.15, lowest=0, fresh_only=True, field="embryos_frozen"),
    _clinic(U, "failed transfers", "", lambda t: np.log2(1 + np.minimum(t["failed_transfers"], 7)), 0.3, highest=0),
    _clinic(U, "endometrium", "endometrium_mm", lambda t: (np.clip(t["endometrium_mm"], 8, 14) - 10) / 2, 0.15),
    Term(U, "thin endometrium", thinness, 0.2, highest=-LEAST_PER_MM, source=Source.PUBLISHED, field="endometrium_mm"),
    Term(U, "high progesterone", lambda t: t["high_progesterone"], 0.25, highest=-SMALL, source=Source.PUBLISHED),
    _clinic(U, "trilaminar", "endometrium_pattern", lambda t: t["trilaminar"] - 0.8, 0.25),
    _clinic(U, "E2", "trigger_e2_pg_ml", _logged("trigger_e2_pg_ml", 300, 2000, 8000), 0.2, fresh_only=True),
    _clinic(U, "BMI over 25", "bmi", lambda t: between(t["bmi"], 25, 45), 0.15),
    _clinic(U, "earlier birth", "previous_births", lambda t: np.minimum(t["previous_births"], 1) - 0.2, 0.2),
    _clinic(U, "uterine factor", "diagnoses", lambda t: t["uterine"], 0.25),
    Term(E, "baseline", constant, 0.25),
    *(
        Term(E, f"egg age {low} to {high}", untested_egg_age(low, high), highest=0, leeway=_leeway(low))
        for low, high in pairwise(EGG_AGE_KNOTS)
    ),
    _clinic(E, "egg age under 31", "", lambda t: between(t["egg_age"], 26, 31) - 1, 0.1, highest=0),
    Term(E, "donor eggs", lambda t: t["donor"], 0.2),
    Term(E, "frozen", lambda t: t["frozen"], 0.2),
    Term(
        E,
        "frozen at an unknown, younger age",
        lambda t: untested_egg_age(31, 41)(t) * t["egg_age_unknown"],
        0.05,
        lowest=0,
    ),
    Term(E, "cleavage stage", lambda t: t["cleavage"], 0.2, highest=0, field="transfer_day"),
    Term(E, "surplus embryos", lambda t: t["surplus"], 0.15, lowest=0, fresh_only=True, field="embryos_frozen"),
    Term(E, "euploid", lambda t: t["euploid"], 0.2, lowest=SMALL),
    _published("top+", "top_plus", 0.25, better=True),
    _published("non-top", "non_top", 0.3, better=False),
    _published("inner cell mass A", "inner_a", 0.2, better=True),
    _published("inner cell mass C", "inner_c", 0.3, better=False),
    _published("trophectoderm A", "outer_a", 0.2, better=True),
    _published("trophectoderm C", "outer_c", 0.3, better=False),
    _published("day 6 or 7", "late", 0.2, better=False),
    _published("day 7", "day_7", 0.35, better=False),
    _published("expansion 3 or less", "unexpanded", 0.2, better=False),
    _published("not yet expanded", "early", 0.35, better=False),
    _published("hatched", "hatched", 0.35, better=False),
    *(_published(result, result, 0.25, better=False) for result in MOSAICS),
    _clinic(
        E, "fertilisation rate", "fertilised", lambda t: (t["fertilisation_rate"] - 0.7) / 0.2, 0.1, fresh_only=True
    ),
    _clinic(E, "oocytes", "oocytes", _logged("oocytes", 2, 10, 30), 0.15, fresh_only=True),
    _clinic(E, "AMH", "amh_ng_ml", _logged("amh_ng_ml", 0.2, 2, 10), 0.1, fresh_only=True),
    _clinic(E, "ICSI", "insemination", lambda t: t["icsi"] - 0.5, 0.15, fresh_only=True),
    Term(B, "baseline", constant, 0.3),
    Term(B, "egg age", untested_egg_age(31, 46), highest=0),
    Term(B, "frozen", lambda t: t["frozen"]),
    Term(B, "twins", lambda t: t["twin_pregnancy"], 0.2, lowest=0),
    Term(T, "baseline", constant, 0.7),
    Term(T, "age", lambda t: between(t["age"], 31, 41) * ~t["donor"], 0.3),
    Term(T, "donor eggs", lambda t: t["donor"], 0.5),
    Term(T, "frozen", lambda t: t["frozen"], 0.5),
    Term(T, "no blastocyst", no_blastocyst, 0.5),
)
