"""What a cycle's values must satisfy together. Only the impossible is refused; the unusual is pointed out."""

from collections.abc import Iterable, Iterator
from datetime import date
from enum import Enum
from functools import lru_cache
from math import inf
from typing import NamedTuple

from ivf.errors import Refused
from ivf.record import transfers
from ivf.record.catalogue import CYCLE_TYPES, FIELDS, OUTCOME_STEPS, WITH_RETRIEVAL, Row
from ivf.record.dates import earliest_day, said
from ivf.record.outcomes import ENDINGS, ending_of, implied
from ivf.record.treatment import from_row
from ivf.record.values import Number, Reading


class Severity(Enum):
    IMPOSSIBLE = "the row cannot stand"
    UNREADABLE = "the cell is left blank"
    UNUSUAL = "the value is kept"


class Problem(NamedTuple):
    column: str | None
    reason: str
    severity: Severity


USUAL = {name: field.kind for name, field in FIELDS.items() if isinstance(field.kind, Number) and field.kind.usual}
IS_USUAL = {name: lru_cache(4096)(kind.is_usual) for name, kind in USUAL.items()}  # a file has few distinct values
DOUBTED_EGG_AGE = "The egg age contradicts the cycle."
MISREAD_AMH = "Her AMH looks as if it is in the other unit. Check whether it is ng/mL or pmol/L."

# (the smaller, the larger, how bad the reverse is)
ORDERED = (
    ("fertilised", "oocytes", Severity.IMPOSSIBLE),
    ("embryos_frozen", "oocytes", Severity.UNUSUAL),
    ("embryos_transferred", "oocytes", Severity.UNUSUAL),
    ("mature_oocytes", "oocytes", Severity.UNUSUAL),
    ("fertilised", "mature_oocytes", Severity.UNUSUAL),
    ("eggs_frozen", "oocytes", Severity.IMPOSSIBLE),
    ("blastocysts", "oocytes", Severity.IMPOSSIBLE),
    ("blastocysts", "fertilised", Severity.UNUSUAL),  # one can grow from an egg that showed no pronuclei
    ("biopsied", "fertilised", Severity.UNUSUAL),
    ("biopsied", "blastocysts", Severity.UNUSUAL),
    ("euploid", "biopsied", Severity.IMPOSSIBLE),
    ("euploid", "blastocysts", Severity.UNUSUAL),
    ("eggs_survived", "eggs_warmed", Severity.IMPOSSIBLE),
    ("oocytes_damaged", "oocytes", Severity.IMPOSSIBLE),
    ("biopsies_with_dna", "biopsied", Severity.IMPOSSIBLE),
    ("blastocysts_survived", "blastocysts_warmed", Severity.IMPOSSIBLE),
    ("starting_dose_iu", "total_dose_iu", Severity.UNUSUAL),
    ("previous_births", "previous_pregnancies", Severity.UNUSUAL),
    ("ongoing", "heartbeats", Severity.UNUSUAL),
    ("live_births", "heartbeats", Severity.UNUSUAL),
    ("live_births", "ongoing", Severity.UNUSUAL),
)
CYCLE_DATES = ("start_date", "trigger_date", "retrieval_date")
# (the earlier, the later, the usual days between them)
IN_ORDER = (
    ("start_date", "trigger_date", range(4, 61)),
    ("start_date", "retrieval_date", range(6, 63)),
    ("trigger_date", "retrieval_date", range(1, 4)),
)
USES_OF_EGGS = ("eggs_by_ivf", "eggs_by_icsi", "eggs_frozen")
OF_A_RETRIEVAL = (
    *("starting_dose_iu", "starting_dose_ug", "total_dose_iu", "stimulation_days"),
    *("trigger_date", "retrieval_date", "oocytes", "eggs_frozen"),
)


def problems(row: Row) -> Iterator[Problem]:
    for name, is_usual in IS_USUAL.items():
        if name in row and not is_usual(row[name]):
            yield Problem(name, f"{FIELDS[name].label} of {USUAL[name].say(row[name])} is unusual.", Severity.UNUSUAL)
    for smaller, larger, severity in ORDERED:
        if smaller in row and larger in row and row[smaller] > row[larger]:
            yield Problem(smaller, f"{_said(row, smaller)} is more than {_said(row, larger)}.", severity)
    if "afc" in row and amh_looks_misread(row.get("amh_ng_ml"), row["afc"]):
        yield Problem("amh_ng_ml", MISREAD_AMH, Severity.UNUSUAL)
    if _has_contradictory_egg_age(row):  # a stored cycle may; `problems_of_a_change` lets no new one in
        yield Problem("egg_age", about_the_egg_age(row["egg_age"], row["age"]), Severity.UNUSUAL)
    for column, reason in _contradictions(row):
        yield Problem(column, reason, Severity.IMPOSSIBLE)
    if "trigger_date" in row or "retrieval_date" in row:
        yield from _of_the_dates(row)
    if "eggs_by_ivf" in row or "eggs_by_icsi" in row:
        yield from _of_the_eggs_used(row)
    for column, reason, is_impossible in transfers.findings(row):
        yield Problem(column, reason, Severity.IMPOSSIBLE if is_impossible else Severity.UNUSUAL)


def problems_of_a_change(before: Row, after: Row) -> Iterator[Problem]:
    """Of what may stand in a stored cycle, but should not be made so. For a new cycle, `before` is empty."""
    if _has_contradictory_egg_age(after):
        was_so = _has_contradictory_egg_age(before) and before["egg_age"] == after["egg_age"]
        if not was_so:
            yield Problem("egg_age", about_the_egg_age(after["egg_age"], after["age"]), Severity.IMPOSSIBLE)

    # Sheets often repeat a retrieval's counts on its frozen cycles, so it is the change of type that is questioned.
    was, now = before.get("cycle_type"), after.get("cycle_type", "fresh")
    if was not in WITH_RETRIEVAL or now in WITH_RETRIEVAL:
        return
    if recorded := [_said(after, name) for name in OF_A_RETRIEVAL if name in after]:
        reason = (
            f"This cycle records a stimulation: {', '.join(recorded)}. As a cycle of the type "
            f"{CYCLE_TYPES[now].lower()}, it will no longer count as one, nor warn of a risk of OHSS."
        )
        yield Problem("cycle_type", reason, Severity.UNUSUAL)


def _has_contradictory_egg_age(row: Row) -> bool:
    return "egg_age" in row and from_row(row).has_contradictory_egg_age


def about_the_egg_age(egg_age: float, age: float) -> str:
    return (
        f"The egg age of {egg_age:g} contradicts the cycle: fresh eggs of her own are her age, {age:g}. "
        "Clear it, or correct the egg source or the cycle type."
    )


def amh_looks_misread(amh: Reading | None, follicles: Reading | None) -> bool:
    """There is about 0.2 ng/mL for each follicle, and the other unit is seven times off."""
    if amh is None or follicles is None:
        return amh is not None and not USUAL["amh_ng_ml"].is_usual(float(amh))
    level, count = float(amh), float(follicles)
    each = level / (count + 1)
    return (level > 4 and each > 0.75) or (count >= 12 and each < 0.03)


def require_possible(row: Row) -> None:
    refuse_impossible(problems(row))


def refuse_impossible(found: Iterable[Problem]) -> None:
    for problem in found:
        if problem.severity is Severity.IMPOSSIBLE:
            raise Refused(problem.reason, problem.column)


def unusual_among(found: Iterable[Problem]) -> list[str]:
    return [problem.reason for problem in found if problem.severity is Severity.UNUSUAL]


def _of_the_dates(row: Row) -> Iterator[Problem]:
    for earlier, later, usual in IN_ORDER:
        if earlier in row and later in row:
            days = (row[later] - earliest_day(row[earlier])).days
            if days < 0:
                yield Problem(later, f"{_said(row, later)} is before {_said(row, earlier)}.", Severity.IMPOSSIBLE)
            elif days not in usual and isinstance(row[earlier], date):
                gap = f"{days} day{'' if days == 1 else 's'}"
                yield Problem(later, f"{_said(row, later)} is {gap} after {_said(row, earlier)}.", Severity.UNUSUAL)
    if "oocytes" in row and row.get("retrieval_date", date.min) > date.today():
        reason = f"Oocytes cannot be counted before the retrieval, on {said(row['retrieval_date'])}."
        yield Problem("retrieval_date", reason, Severity.IMPOSSIBLE)


def _of_the_eggs_used(row: Row) -> Iterator[Problem]:
    """Eggs that were frozen earlier may be warmed and used beside fresh ones."""
    uses = [name for name in USES_OF_EGGS if name in row]
    sources = [name for name in ("oocytes", "eggs_warmed") if name in row]
    if sources and sum(row[name] for name in uses) > sum(row[name] for name in sources):
        used, had = (" and ".join(_said(row, name) for name in names) for names in (uses, sources))
        yield Problem(uses[0], f"{used} cannot be more than {had}.", Severity.IMPOSSIBLE)
    inseminated = row.get("eggs_by_ivf", inf) + row.get("eggs_by_icsi", inf)
    if row.get("fertilised", 0) > inseminated:
        reason = f"{_said(row, 'fertilised')} is more than the {inseminated} that had IVF or ICSI."
        yield Problem("fertilised", reason, Severity.IMPOSSIBLE)


def _said(row: Row, name: str) -> str:
    return f"{FIELDS[name].label} ({FIELDS[name].kind.say(row[name])})"


def _contradictions(row: Row) -> Iterator[tuple[str, str]]:
    own_eggs = row.get("egg_source", "own") == "own"
    # The year of slack allows for an age that was rounded down.
    if own_eggs and "age" in row and row.get("egg_age", 0) > row["age"] + 1:
        yield "egg_age", f"Her own eggs cannot be older than she is ({FIELDS['age'].kind.say(row['age'])})."
    if row.get("cycle_type") == "frozen_eggs" and row.get("fertilised", 0) > row.get("eggs_warmed", inf):
        yield "fertilised", f"{_said(row, 'fertilised')} is more than {_said(row, 'eggs_warmed')}."
    if row.get("cycle_type") == "egg_freezing":
        for name in ("fertilised", "blastocysts", "embryos_frozen", "embryos_transferred", *OUTCOME_STEPS):
            if row.get(name):
                yield name, f"{_said(row, name)} cannot be part of egg freezing. Is it a fresh cycle?"
    if row.get("embryos_transferred"):
        if "cancelled" in row:
            yield "cancelled", "A cycle with a transfer cannot be cancelled."
        if row.get("oocytes") == 0 and own_eggs and row.get("cycle_type", "fresh") == "fresh":
            yield "oocytes", "A fresh cycle with a transfer cannot have had no oocytes."
    elif row.get("embryos_transferred") == 0 or "cancelled" in row:
        for name in OUTCOME_STEPS:
            if row.get(name):
                yield name, f"{_said(row, name)} cannot follow a cycle with no embryo transferred."
    if ending := ending_of(row):
        for name in implied(row):
            if row.get(name):
                yield name, f"{_said(row, name)} cannot follow {ENDINGS[ending]}."
