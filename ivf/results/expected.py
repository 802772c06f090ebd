"""What the published models give each case. A clinic's own models would compare it with itself."""

from collections.abc import Iterator, Sequence

import numpy as np

from ivf.chance.coverage import bearing_on_the_eggs, why_not_learnt_from
from ivf.chance.national import Woman, national
from ivf.chance.start import start_of, starts
from ivf.record.alerts import Thresholds
from ivf.record.treatment import Treatment
from ivf.results.cases import Case
from ivf.results.measures import Event, Measure, Per
from ivf.transfer import candidates
from ivf.transfer.embryo_uterus import reference
from ivf.transfer.table import chosen_table, why_not_rateable
from ivf.validation.interface import Array

ByEvent = dict[Event, float]


def expected(measure: Measure, cases: Sequence[Case], thresholds: Thresholds) -> Iterator[ByEvent]:
    """For each of one measure's cases. Empty where no model covers it."""
    treatments = [case.treatment for case in cases]
    if measure.per is Per.TRANSFER and measure.cycle_type != "frozen_eggs":
        covered, model = [_is_rateable(each) for each in treatments], _per_transfer
    elif measure in (Measure("own", "fresh", Per.START), Measure("own", "fresh", Per.CUMULATIVE)):
        covered = [not why_not_learnt_from(each, thresholds) for each in treatments]
        model = _per_start if measure.per is Per.START else _cumulative
    else:
        covered = [False] * len(cases)

    chosen = [each for each, is_covered in zip(treatments, covered, strict=True) if is_covered]
    columns = model(chosen) if chosen else {}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    for is_covered in covered:
        yield dict(zip(columns, next(rows), strict=True)) if is_covered else {}


def _is_rateable(treatment: Treatment) -> bool:
    as_transferred = candidates.Case(treatment, candidates.embryos_of(treatment))
    return treatment.work_up.doubted_egg_age is None and not why_not_rateable(as_transferred)


def _per_transfer(treatments: Sequence[Treatment]) -> dict[Event, Array]:
    predicted = reference().predict(chosen_table(treatments))
    return {
        Event.PREGNANCY: predicted["pregnancy"],
        Event.LIVE_BIRTH: predicted["live_birth"],
        Event.TWIN_PREGNANCY: predicted["twins_per_pregnancy"],
    }


def _per_start(treatments: Sequence[Treatment]) -> dict[Event, Array]:
    ages = np.array([each.work_up.age for each in treatments], float)
    steps = starts([bearing_on_the_eggs(each) for each in treatments], ages, frozen=np.zeros(len(ages), bool))
    return {Event.PREGNANCY: steps[start_of("pregnancy")], Event.LIVE_BIRTH: steps[start_of("live_birth")]}


def _cumulative(treatments: Sequence[Treatment]) -> dict[Event, Array]:
    return {Event.LIVE_BIRTH: np.array([national(Woman.of(each)).live_birth for each in treatments])}
