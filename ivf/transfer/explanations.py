"""A plan's reason, and what its figures rest on, in words."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ivf.fitting.columns import numbers
from ivf.record.alert_kinds import Code
from ivf.record.catalogue import FIELDS, YOUNG_DONOR_AGE
from ivf.record.grades import EARLY, MORULA
from ivf.record.notes import Note
from ivf.record.values import about_in_100, in_100, plain
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.design import unknown_terms
from ivf.transfer.planner import Objection, Plan, Reason, Rules, SingleOnly
from ivf.transfer.repaired import TransferModel
from ivf.transfer.safety import Hold, Review, explained
from ivf.transfer.terms import TERMS
from ivf.validation.interface import Table

GUIDELINES = (
    "ESHRE 2024 finds no factor that alone justifies two embryos. ASRM 2021 allows more than one untested embryo "
    "from an egg age of 38, or from 35 with a poor prognosis."
)
HIGH_RISK_AGE = 50
VERY_POOR_CHANCE = 0.02
HEADLINES = {Hold.FREEZE_ALL: "Freeze all: no fresh transfer", Hold.NO_TRANSFER: "No transfer now"}
OBJECTIONS = {
    Objection.SINGLE_ONLY: "One embryo only",
    Objection.OVER_LIMIT: "Over the twin limit",
    Objection.LITTLE_GAIN: "Adds too little",
    Objection.GOES_ALONE: "One of them goes alone",
    Objection.OUT_OF_TURN: "Another goes first",
}
SINGLE_ONLY = {
    SingleOnly.TWINS_UNSAFE: "twins are medically unsafe for her",
    SingleOnly.CARRIER: "a gestational carrier will carry the pregnancy",
    SingleOnly.MALFORMED_UTERUS: "her uterus is malformed",
    SingleOnly.DONOR_EGGS: "the eggs are a donor's",
    SingleOnly.EUPLOID: "a euploid embryo is available",
    SingleOnly.YOUNG_EGGS: "the eggs were collected under the age of {0.single_at_any_stage_under:g}",
    SingleOnly.GOOD_BLASTOCYST: "a good blastocyst is available from eggs aged under {0.single_under_egg_age:g}",
    SingleOnly.EGG_AGE_MISSING: (
        "the age of the frozen eggs is not recorded (enter the egg age to have pairs considered)"
    ),
    SingleOnly.EGG_AGE_DOUBTED: "the recorded egg age contradicts the cycle",
}
NO_DONORS_AGE = f"The donor's age is not recorded, and is taken as {YOUNG_DONOR_AGE}."
NO_EGG_AGE = "The age of the frozen eggs is not recorded, so the figures are for frozen transfers at her age."
OF_AN_EMBRYO = {
    "ungraded": "An ungraded embryo is rated as a typical one, with a wider range, and waits for the good ones.",
    "early_stage": "No figures are published for a morula or an early blastocyst, so its range is wider.",
    "mosaic": "A mosaic embryo needs genetic counselling before its transfer. Its figures are from Viotti 2021.",
    "no_pgt_result": "An embryo whose PGT gave no result is rated as untested.",
    "doubtful_fertilisation": "A 1PN or 0PN embryo comes last. It is rated by its grade alone, which may be too high.",
}


def why_held(review: Review) -> str:
    """A risk of OHSS is not worth saying beside OHSS itself."""
    has_ohss = any(alert.code is Code.OHSS for alert in review.holds)
    return " ".join(explained(alert) for alert in review.holds if not (has_ohss and alert.code is Code.OHSS_RISK))


@cache
def not_checked(unchecked: tuple[str, ...]) -> str:
    """Of a review's fields."""
    if not unchecked:
        return ""
    lacking = ", ".join(FIELDS[name].label for name in unchecked)
    of_ohss = " The risk of OHSS may be unseen." if "oocytes" in unchecked else ""
    return f"Not recorded, so not checked: {lacking}.{of_ohss}"


def reason(plan: Plan, rules: Rules) -> str:
    said = _one_or_two(plan, rules)
    if plan.recommended.live_birth < VERY_POOR_CHANCE:
        return f"{said} A birth is very unlikely, and she should know that before she decides."
    return said


def why_single_only(plan: Plan, rules: Rules) -> list[str]:
    return [SINGLE_ONLY[code].format(rules) for code in plan.single_only]


def _one_or_two(plan: Plan, rules: Rules) -> str:
    best, pair, recommended = plan.options[0], plan.best_two, plan.recommended
    if pair is None:
        return "It is the only embryo that can be transferred now."
    among = "pregnancies" if rules.per_pregnancy else "transfers"
    limit = f"the clinic's limit of {plain(100 * rules.twin_limit)} in 100"
    match plan.reason:
        case Reason.SINGLE_ONLY:
            return f"One embryo, because {', and '.join(why_single_only(plan, rules))}."
        case Reason.TWO_WITHIN_LIMIT:
            passed_over = " The best two together would be over it." if pair.objection is Objection.OVER_LIMIT else ""
            return (
                f"Two embryos raise the chance of pregnancy from {about_in_100(best.pregnancy)} to "
                f"{about_in_100(recommended.pregnancy)} in 100. Twins would be up to "
                f"{in_100(recommended.held_against_limit)} in 100 {among}, within {limit}.{passed_over}"
            )
        case Reason.OVER_LIMIT:
            twins = pair.twins_per_pregnancy if rules.per_pregnancy else pair.twins
            weaker = any(option.objection is Objection.LITTLE_GAIN for option in plan.options)
            return (
                f"One embryo, because the best two would give twins in {about_in_100(twins)} in 100 {among}, "
                f"and up to {math.ceil(100 * pair.held_against_limit)}, which is over {limit}."
                + (" The pairs under the limit add too little to the best embryo alone." if weaker else "")
            )
        case Reason.GOES_ALONE:
            return (
                "One embryo, because one of the best two is mosaic, 1PN or 0PN, "
                "and such an embryo is transferred alone."
            )
        case _:
            return (
                f"One embryo, because a second would raise the chance of pregnancy only from "
                f"{about_in_100(best.pregnancy)} to {about_in_100(pair.pregnancy)} in 100. "
                f"The clinic asks for a gain of at least {plain(100 * rules.least_gain)}%."
            )


def assumptions(case: Case) -> Iterator[Note]:
    treatment, embryos, _ = case
    if None in [embryo.egg_age for embryo in embryos]:
        yield Note("egg_age_missing", NO_DONORS_AGE if treatment.has_donor_eggs else NO_EGG_AGE)
    if doubted := [embryo for embryo in embryos if embryo.doubted_egg_age]:
        yield Note(
            "doubted_egg_age",
            f"An egg age of {doubted[0].doubted_egg_age:g} is recorded for a fresh cycle of her own eggs. The figures "
            f"are for her age then, {doubted[0].egg_age:g}. If the eggs came from elsewhere, correct that cycle.",
        )
    if treatment.outcome.ohss and treatment.has_donor_eggs:
        yield Note("donors_ohss", "OHSS is recorded in this donor-egg cycle, and is taken to be the donor's.")
    if treatment.work_up.gestational_carrier:
        text = "Nothing is recorded of the carrier's uterus, tubes or own pregnancies, so check those yourself."
        yield Note("carrier_unchecked", text)
    elif treatment.work_up.age >= HIGH_RISK_AGE:
        yield Note("high_risk_age", "A pregnancy at her age carries serious risks, which these figures do not show.")
    if codes := {code for embryo in embryos for code in _unusual_in(embryo)}:
        yield from (Note(code, text) for code, text in OF_AN_EMBRYO.items() if code in codes)


def _unusual_in(embryo: Candidate) -> Iterator[str]:
    if embryo.is_ungraded:
        yield "ungraded"
    if embryo.grade.stage in (MORULA, EARLY):
        yield "early_stage"
    if embryo.is_mosaic:
        yield "mosaic"
    if embryo.pgt == "no_result":
        yield "no_pgt_result"
    if embryo.has_doubtful_fertilisation:
        yield "doubtful_fertilisation"


def fields_in_use(model: TransferModel) -> set[str]:
    return {"age", "egg_source", "egg_age", "cycle_type"} | {
        t.field for t in TERMS if t.field and t.name in model.typical
    }


def missing_fields(model: TransferModel, table: Table) -> list[list[str]]:
    """For each row, the inputs that this model would have used had they been recorded."""
    missing: list[list[str]] = [[] for _ in table["age"]]
    for term, unknown in unknown_terms(table, model.typical):
        for at in np.flatnonzero(unknown).tolist():
            if term.field not in missing[at]:
                missing[at].append(term.field)
    return missing


def outside_ranges(model: TransferModel, cases: Sequence[Case]) -> list[list[str]]:
    """For each case, notes on its inputs that are unlike any that the model has seen."""
    treatments = [case.treatment for case in cases]
    notes: list[list[str]] = [[] for _ in cases]
    for name, (low, high) in model.ranges.items():
        if name == "egg_age":  # where it is her own age, that has been said
            outside = [
                at
                for at, (treatment, embryos, _) in enumerate(cases)
                if embryos[0].egg_age != treatment.work_up.age
                and any(embryo.egg_age is not None and not low <= embryo.egg_age <= high for embryo in embryos)
            ]
        else:
            values = numbers(treatments, name)
            outside = np.flatnonzero((values < low) | (values > high)).tolist()
        span = f"{plain(low)} to {plain(high)} {getattr(FIELDS[name].kind, 'unit', '')}".strip()
        for at in outside:
            notes[at].append(f"{FIELDS[name].label} is outside what this model has seen ({span}).")
    return notes
