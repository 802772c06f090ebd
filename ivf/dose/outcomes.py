"""The stimulations that can be learnt from, and the yield of each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from ivf.record.as_of import RETRIEVAL_DUE
from ivf.record.checks import amh_looks_misread
from ivf.record.dates import earliest_day
from ivf.record.looking_back import STAND_IN_OOCYTES
from ivf.record.treatment import Treatment

HIGH_AMH, MOST_HIGH = 10, 0.2  # few women are over 10 ng/mL, and most are over 10 pmol/L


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
