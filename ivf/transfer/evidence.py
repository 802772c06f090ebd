"""The parts of the report that are particular to transfers."""

from collections.abc import Iterator
from itertools import product
from math import erfc, exp

import numpy as np

from ivf.record.values import p_value
from ivf.transfer.design import LEAST_TO_LEARN_A_TERM
from ivf.transfer.report import GradeClass, Grades, OddsRatio
from ivf.validation.interface import Array, Sample
from ivf.validation.metrics import Z_95, wilson

LEAST_CASES = 10


def viability_by_grade(sample: Sample) -> Grades:
    """From the transfers whose embryos were all of one class, so that no model is needed to say which implanted."""
    inputs, heartbeats = sample.inputs, sample.observed["heartbeats"]
    present, counts = inputs["present"], inputs["present"].sum(axis=1)
    names = {1: ("Non-top", "Top", "Top+"), 0: ("With a C", "BB, AB or BA", "AA")}
    classes = []
    for cleavage, rank in product(names, (2, 1, 0)):
        members = (inputs["unrated"] == 0) & (inputs["cleavage"] == cleavage) & (inputs["embryo_class"] == rank)
        if (rows := (members | ~present).all(axis=1)).any():
            embryos, implanted = int(counts[rows].sum()), float(np.minimum(heartbeats, counts)[rows].sum())
            label = f"{'Cleavage stage' if cleavage else 'Blastocyst'}: {names[cleavage][rank]}"
            classes.append(GradeClass(label, embryos, implanted / embryos, wilson(implanted, embryos)))

    graded = ((inputs["unrated"] == 0) | ~present).all(axis=1)
    means = [(inputs[name] * present).sum(axis=1) / counts for name in ("embryo_class", "egg_age", "cleavage")]
    effect = odds_ratios(np.column_stack([*means, counts]), np.where(graded, heartbeats > 0, np.nan)).get(0)
    if effect is None:
        verdict = "Too few embryos are graded, or the grades vary too little, to say whether they predict anything."
    else:
        finding = "show no clear link with pregnancy"
        if effect.low > 1:
            finding = "predict pregnancy"
        elif effect.high < 1:
            finding = "go the wrong way: check which day-3 grade is set as the best"
        verdict = f"Allowing for age, stage and number, the laboratory's grades {finding} ({p_value(effect.p)})."
    return Grades(classes, verdict)


def not_learnt(sample: Sample) -> Iterator[str]:
    inputs, observed = sample.inputs, sample.observed
    after_two, followed = ~np.isnan(observed["twins_per_pregnancy"]), ~np.isnan(observed["births_per_pregnancy"])
    graded, measured = inputs["present"] & (inputs["unrated"] == 0), ~np.isnan(inputs["endometrium_mm"])
    lacking = {
        "pregnancies after a double transfer, so twin risks stay near the UK's, with wider ranges": after_two,
        "graded embryos, so the effects of grade stay as published": graded,
        "pregnancies with a known birth, so the step to a live birth stays near the UK's": followed,
        "measurements of the endometrium, so it has no effect": measured,
    }
    for consequence, cases in lacking.items():
        if cases.sum() < LEAST_TO_LEARN_A_TERM:
            yield f"The clinic has {cases.sum() or 'no'} {consequence}."
    if len(sample.patients) < 500:
        yield f"With {len(sample.patients)} transfers, most of what this model knows still comes from the UK's."


def odds_ratios(matrix: Array, outcome: Array) -> dict[int, OddsRatio]:
    """By column: for yes against no, or else for one standard deviation. A missing value is taken as the mean."""
    from ivf.transfer import fitting  # SciPy takes longer to import than a page may take

    matrix, outcome = matrix[~np.isnan(outcome)], outcome[~np.isnan(outcome)]
    usable = [
        at
        for at, values in enumerate(matrix.T)
        if (~np.isnan(values)).sum() >= LEAST_TO_LEARN_A_TERM and np.nanstd(values) > 1e-9
    ]
    if not usable or min(outcome.sum(), (1 - outcome).sum()) < LEAST_CASES:
        return {}
    columns = matrix[:, usable]
    is_yes_no = (np.isin(columns, [0, 1]) | np.isnan(columns)).all(axis=0)
    scaled = np.nan_to_num((columns - np.nanmean(columns, axis=0)) / np.where(is_yes_no, 1, np.nanstd(columns, axis=0)))
    size = len(usable) + 1
    vague, free = fitting.Normal(np.zeros(size), 25 * np.eye(size)), (np.full(size, -np.inf), np.full(size, np.inf))
    mean, covariance = fitting.posterior(
        fitting.logistic(np.column_stack([np.ones(len(outcome)), scaled])), outcome, vague, free
    )
    return {
        at: OddsRatio(exp(b), exp(b - Z_95 * se), exp(b + Z_95 * se), erfc(abs(b) / se / 2**0.5))
        for at, b, se in zip(usable, mean[1:], np.sqrt(covariance.diagonal()[1:]), strict=True)
    }
