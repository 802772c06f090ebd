"""A result of her reserve that is too old to act on. After a year it only raises an alert."""

from collections.abc import Iterator
from datetime import date, timedelta

from ivf.record.alerts import MARKERS, RAISED_FSH_IU_L, Thresholds, is_old
from ivf.record.catalogue import FIELDS
from ivf.record.notes import Note
from ivf.record.treatment import Treatment

OUTDATED = timedelta(days=2 * 365)
SET_ASIDE = "outdated_result"  # the code of its note


def without_outdated(treatment: Treatment, today: date | None = None, *, even_if_poor: bool = False) -> Treatment:
    """A reserve does not come back, so a poor result is kept: without it her chance would rise.

    A dose sets that aside too, since it would lead to more drug. `taken` keeps the day of each. A cycle that is
    followed here and has no start yet is taken to start `today`.
    """
    if not treatment.taken:
        return treatment
    dated = treatment
    if treatment.start_date is None and treatment.course.is_followed:
        dated = treatment._replace(start_date=today)
    outdated = [name for name in MARKERS if treatment.has(name) and is_old(dated, name, OUTDATED)]
    aside = [name for name in outdated if even_if_poor or not _is_poor(treatment, name)]
    return treatment.with_values(dict.fromkeys(aside)) if aside else treatment


def set_aside(treatment: Treatment) -> Iterator[Note]:
    """For one that is `without_outdated`."""
    for name in MARKERS:
        if name in treatment.taken and treatment.is_stimulated and not treatment.has(name):
            text = f"{FIELDS[name].label} of {treatment.when_taken(name)} is over two years old, and is not used."
            yield Note(SET_ASIDE, f"{text} Measure it again.")


def _is_poor(treatment: Treatment, name: str) -> bool:
    if name == "fsh_iu_l":
        return bool(treatment.value(name).may_be_over(RAISED_FSH_IU_L))
    low = Thresholds.low_amh_ng_ml if name == "amh_ng_ml" else Thresholds.low_afc
    return bool(treatment.value(name).may_be_under(low))
