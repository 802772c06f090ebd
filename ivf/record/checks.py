"""What a cycle's values must satisfy together."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from math import isnan

from ivf.record.catalogue import CYCLE_TYPES, FIELDS, OUTCOME_STEPS, WITH_RETRIEVAL
from ivf.record.dates import earliest_day, in_days, said
from ivf.record.outcomes import ENDINGS, ending_of, implied
from ivf.record.problems import IMPOSSIBLE, UNUSUAL, Problem, Severity, refuse_impossible
from ivf.record.transfers import transfer_problems
from ivf.record.treatment import READ, SECTIONS, Treatment
from ivf.record.values import Number, Reading

USUAL = {name: field.kind for name, field in FIELDS.items() if isinstance(field.kind, Number) and field.kind.usual}
# By section, each field with its place in it and its test, which remembers since a file has few distinct values.
IS_USUAL = {
    part: [
        (name, blank._fields.index(name), lru_cache(4096)(USUAL[name].is_usual))
        for name in USUAL
        if name in blank._fields
    ]
    for part, blank in SECTIONS.items()
}
DOUBTED_EGG_AGE = "The egg age contradicts the cycle."
MISREAD_AMH = "Her AMH looks as if it is in the other unit. Check whether it is ng/mL or pmol/L."

# Pairs of counts, the smaller first.
ALWAYS_WITHIN = (
    ("fertilised", "oocytes"),
    ("eggs_frozen", "oocytes"),
    ("blastocysts", "oocytes"),
    ("euploid", "biopsied"),
    ("eggs_survived", "eggs_warmed"),
    ("oocytes_damaged", "oocytes"),
    ("biopsies_with_dna", "biopsied"),
    ("blastocysts_survived", "blastocysts_warmed"),
)
USUALLY_WITHIN = (
    ("embryos_frozen", "oocytes"),
    ("embryos_transferred", "oocytes"),
    ("mature_oocytes", "oocytes"),
    ("fertilised", "mature_oocytes"),
    ("blastocysts", "fertilised"),  # one can grow from an egg that showed no pronuclei
    ("biopsied", "fertilised"),
    ("biopsied", "blastocysts"),
    ("euploid", "blastocysts"),
    ("starting_dose_iu", "total_dose_iu"),
    ("previous_births", "previous_pregnancies"),
    ("ongoing", "heartbeats"),
    ("live_births", "heartbeats"),
    ("live_births", "ongoing"),
)
CYCLE_DATES = ("start_date", "trigger_date", "retrieval_date")
# (the earlier, the later, the usual days between them)
IN_ORDER = (
    ("start_date", "trigger_date", range(4, 61)),
    ("start_date", "retrieval_date", range(6, 63)),
    ("trigger_date", "retrieval_date", range(1, 4)),
)
OF_EMBRYOS = ("fertilised", "blastocysts", "embryos_frozen", "embryos_transferred", *OUTCOME_STEPS)
USES_OF_EGGS = ("eggs_by_ivf", "eggs_by_icsi", "eggs_frozen")
OF_A_RETRIEVAL = (
    *("starting_dose_iu", "starting_dose_ug", "total_dose_iu", "stimulation_days"),
    *("trigger_date", "retrieval_date", "oocytes", "eggs_frozen"),
)


def problems(cycle: Treatment) -> list[Problem]:
    """Of a cycle as it was recorded, or of as much of one as a form has."""
    return [*_oddities(cycle), *conflicts(cycle)]


def conflicts(cycle: Treatment) -> Iterator[Problem]:
    """What the rules find that can refuse a cycle. They are enough where nobody will be asked about the unusual."""
    counts = cycle.laboratory
    if any(counts):
        yield from _out_of_order(cycle, ALWAYS_WITHIN, IMPOSSIBLE)
    for column, reason in _contradictions(cycle):
        yield Problem(column, reason, IMPOSSIBLE)
    if cycle.trigger.trigger_date or counts.retrieval_date:
        yield from _of_the_dates(cycle)
    if counts.eggs_by_ivf is not None or counts.eggs_by_icsi is not None:
        yield from _of_the_eggs_used(cycle)
    yield from transfer_problems(cycle)


def problems_of_a_change(before: Treatment | None, after: Treatment) -> Iterator[Problem]:
    """Of what may stand in a stored cycle, but should not be made so. A new cycle has no `before`."""
    if (egg_age := after.work_up.egg_age) and after.has_contradictory_egg_age:
        was_so = before and before.has_contradictory_egg_age and before.work_up.egg_age == egg_age
        if not was_so:
            yield Problem("egg_age", about_the_egg_age(egg_age, after.work_up.age), IMPOSSIBLE)

    # Sheets often repeat a retrieval's counts on its frozen cycles, so it is the change of type that is questioned.
    if before is None or before.cycle_type not in WITH_RETRIEVAL or after.cycle_type in WITH_RETRIEVAL:
        return
    if recorded := [_said(after, name) for name in OF_A_RETRIEVAL if after.has(name)]:
        reason = (
            f"This cycle records a stimulation: {', '.join(recorded)}. As a cycle of the type "
            f"{CYCLE_TYPES[after.cycle_type].lower()}, it will no longer count as one, nor warn of a risk of OHSS."
        )
        yield Problem("cycle_type", reason, UNUSUAL)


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


def require_possible(cycle: Treatment) -> None:
    refuse_impossible(conflicts(cycle))


def _oddities(cycle: Treatment) -> Iterator[Problem]:
    for part, fields in IS_USUAL.items():
        if (section := getattr(cycle, part)) is SECTIONS[part]:
            continue
        for name, at, is_usual in fields:
            if (value := section[at]) is not None and not is_usual(value) and not isnan(value):
                yield Problem(name, f"{FIELDS[name].label} of {USUAL[name].say(value)} is unusual.", UNUSUAL)
    yield from _out_of_order(cycle, USUALLY_WITHIN, UNUSUAL)
    work_up = cycle.work_up
    if work_up.afc is not None and amh_looks_misread(work_up.amh_ng_ml, work_up.afc):
        yield Problem("amh_ng_ml", MISREAD_AMH, UNUSUAL)
    if work_up.egg_age and cycle.has_contradictory_egg_age:  # `problems_of_a_change` lets no new one in
        yield Problem("egg_age", about_the_egg_age(work_up.egg_age, work_up.age), UNUSUAL)


def _out_of_order(cycle: Treatment, pairs: Sequence[tuple[str, str]], severity: Severity) -> Iterator[Problem]:
    for smaller, larger in pairs:
        count = READ[smaller](cycle)
        if count and (most := READ[larger](cycle)) is not None and count > most:
            yield Problem(smaller, f"{_said(cycle, smaller)} is more than {_said(cycle, larger)}.", severity)


def _of_the_dates(cycle: Treatment) -> Iterator[Problem]:
    for earlier, later, usual in IN_ORDER:
        if (first := cycle.value(earlier)) and (then := cycle.value(later)):
            days = (then - earliest_day(first)).days
            if days < 0:
                yield Problem(later, f"{_said(cycle, later)} is before {_said(cycle, earlier)}.", IMPOSSIBLE)
            elif days not in usual and isinstance(first, date):
                reason = f"{_said(cycle, later)} is {in_days(days)} after {_said(cycle, earlier)}."
                yield Problem(later, reason, UNUSUAL)
    retrieval = cycle.laboratory.retrieval_date
    if cycle.laboratory.oocytes is not None and retrieval and retrieval > date.today():
        reason = f"Oocytes cannot be counted before the retrieval, on {said(retrieval)}."
        yield Problem("retrieval_date", reason, IMPOSSIBLE)


def _of_the_eggs_used(cycle: Treatment) -> Iterator[Problem]:
    """Eggs that were frozen earlier may be warmed and used beside fresh ones."""
    uses, sources = list(filter(cycle.has, USES_OF_EGGS)), list(filter(cycle.has, ("oocytes", "eggs_warmed")))
    if sources and sum(map(cycle.value, uses)) > sum(map(cycle.value, sources)):
        used, had = (" and ".join(_said(cycle, name) for name in names) for names in (uses, sources))
        yield Problem(uses[0], f"{used} cannot be more than {had}.", IMPOSSIBLE)
    counts = cycle.laboratory
    if counts.eggs_by_ivf is None or counts.eggs_by_icsi is None:
        return
    if (counts.fertilised or 0) > (inseminated := counts.eggs_by_ivf + counts.eggs_by_icsi):
        reason = f"{_said(cycle, 'fertilised')} is more than the {inseminated} that had IVF or ICSI."
        yield Problem("fertilised", reason, IMPOSSIBLE)


def _said(cycle: Treatment, name: str) -> str:
    return f"{FIELDS[name].label} ({FIELDS[name].kind.say(cycle.value(name))})"


def _contradictions(cycle: Treatment) -> Iterator[tuple[str, str]]:
    work_up, counts, transferred = cycle.work_up, cycle.laboratory, cycle.transfer.embryos_transferred
    # The year of slack allows for an age that was rounded down.
    if work_up.egg_age and work_up.egg_age > work_up.age + 1 and not cycle.has_donor_eggs:
        yield "egg_age", f"Her own eggs cannot be older than she is ({FIELDS['age'].kind.say(work_up.age)})."
    warmed = counts.eggs_warmed if cycle.cycle_type == "frozen_eggs" else None
    if warmed is not None and (counts.fertilised or 0) > warmed:
        yield "fertilised", f"{_said(cycle, 'fertilised')} is more than {_said(cycle, 'eggs_warmed')}."
    if cycle.cycle_type == "egg_freezing":
        for name in filter(cycle.value, OF_EMBRYOS):
            yield name, f"{_said(cycle, name)} cannot be part of egg freezing. Is it a fresh cycle?"
    if transferred:
        if cycle.trigger.cancelled:
            yield "cancelled", "A cycle with a transfer cannot be cancelled."
        if counts.oocytes == 0 and cycle.cycle_type == "fresh" and not cycle.has_donor_eggs:
            yield "oocytes", "A fresh cycle with a transfer cannot have had no oocytes."
    elif transferred == 0 or cycle.trigger.cancelled:
        for name in filter(cycle.value, OUTCOME_STEPS):
            yield name, f"{_said(cycle, name)} cannot follow a cycle with no embryo transferred."
    if ending := ending_of(cycle.outcome):
        for name in filter(cycle.value, implied(cycle.outcome)):
            yield name, f"{_said(cycle, name)} cannot follow {ENDINGS[ending]}."
