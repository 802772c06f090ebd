"""The stimulations that can be learnt from, and their inputs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from ivf.fitting.columns import columns_of, input_fields, numbers
from ivf.record.as_of import RETRIEVAL_DUE
from ivf.record.catalogue import Catalogue, Field, Moment
from ivf.record.checks import amh_looks_misread
from ivf.record.dates import earliest_day
from ivf.record.looking_back import STAND_IN_OOCYTES
from ivf.record.outdated import without_outdated
from ivf.record.treatment import Treatment
from ivf.record.values import Number
from ivf.validation.interface import Array, Table

NOT_INPUTS = {"egg_source", "egg_age", "twins_unsafe", "gestational_carrier", "cancelled"}
PREVIOUS = (
    Field("previous_oocytes", "Oocytes in her last stimulation", Number(0, 120)),
    Field("previous_dose_iu", "Dose in her last stimulation", Number(0, 750, "IU")),
)
DAILY_IU = 50, 600
HIGH_AMH, MOST_HIGH = 10, 0.2  # few women are over 10 ng/mL, and most are over 10 pmol/L


def dose_fields(catalogue: Catalogue) -> list[Field]:
    names = catalogue.known_at(Moment.BEFORE_TREATMENT, Moment.START, Moment.TRIGGER)
    return [*input_fields(catalogue, (name for name in names if name not in NOT_INPUTS)), *PREVIOUS]


def for_a_dose(treatment: Treatment, today: date | None = None) -> Treatment:
    return without_outdated(treatment, today, even_if_poor=True)


def tabulate(treatments: Sequence[Treatment], catalogue: Catalogue, wanted: Collection[str] | None = None) -> Table:
    """Training is offered every field, and a model needs only its own. A daily dose that may be a total is unknown."""
    fields = [field for field in dose_fields(catalogue) if wanted is None or field.name in wanted]
    table = columns_of(treatments, fields)
    table |= {
        name: numbers(treatments, name) for name in ("age", "starting_dose_iu", "previous_dose_iu", "previous_oocytes")
    }
    for name in ("starting_dose_iu", "previous_dose_iu"):
        table[name][(table[name] < DAILY_IU[0]) | (table[name] > DAILY_IU[1])] = np.nan
    table["starting_dose_iu"][table["starting_dose_iu"] == numbers(treatments, "total_dose_iu")] = np.nan
    return table


def has_all(table: Table, needed: Sequence[str]) -> Array:
    known = np.ones(len(table["age"]), bool)
    for name in needed:
        known &= ~np.isnan(table.get(name, np.nan))
    return known


def observe(treatments: Sequence[Treatment], today: date) -> Iterator[Mapping[str, float] | str]:
    misread_years = _years_in_the_other_unit(treatments)
    for treatment in treatments:
        if not treatment.is_stimulated:
            yield "Her ovaries were not stimulated."
        elif not treatment.is_due(RETRIEVAL_DUE, today):
            yield "The retrieval is not yet due."
        elif treatment.work_up.amh_ng_ml is None and treatment.work_up.afc is None:
            yield "There is neither an AMH nor a follicle count."
        elif treatment.work_up.amh_ng_ml is not None and (
            _year(treatment) in misread_years or amh_looks_misread(treatment.work_up.amh_ng_ml, treatment.work_up.afc)
        ):
            yield "The AMH looks as if it is in the other unit."
        else:
            yield _yield_of(treatment)


def _yield_of(treatment: Treatment) -> Mapping[str, float] | str:
    oocytes, cancelled = treatment.laboratory.oocytes, treatment.trigger.cancelled
    if cancelled in STAND_IN_OOCYTES and not oocytes:
        return {"oocytes": STAND_IN_OOCYTES[cancelled], "censored": 1 if cancelled == "over_response" else -1}
    if oocytes is None or (cancelled and oocytes == 0):
        return "The number of oocytes is not known."
    return {"oocytes": oocytes, "censored": 0}


def _years_in_the_other_unit(treatments: Sequence[Treatment]) -> set[int | None]:
    """A laboratory changes its unit on a date, and its lower values then look like any others."""
    high = defaultdict(list)
    for treatment in treatments:
        if treatment.work_up.amh_ng_ml is not None:
            high[_year(treatment)].append(float(treatment.work_up.amh_ng_ml) > HIGH_AMH)
    return {year for year, each in high.items() if len(each) >= 20 and np.mean(each) > MOST_HIGH}


def _year(treatment: Treatment) -> int | None:
    return earliest_day(treatment.start_date).year if treatment.start_date is not None else None
