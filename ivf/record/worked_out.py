"""The figures of a stimulation that follow from its visits and doses."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import SupportsFloat

from ivf.record.catalogue import FIELDS
from ivf.record.dates import Start
from ivf.record.rows import Row, by_name, known
from ivf.record.stimulation import IU, LAST_SCAN, UG, Dose, Visit, began_before_the_doses, first_dose_on
from ivf.record.values import Number


def worked_out(doses: Sequence[Dose], visits: Sequence[Visit], trigger: date | None, start: Start | None = None) -> Row:
    """A figure that the catalogue could not hold is left unknown."""
    figures = _from_doses(doses, None if began_before_the_doses(doses, visits, start) else trigger)
    if trigger:
        figures.update(_at_trigger(visits, trigger))
    return known({name: value for name, value in by_name(figures).items() if _is_possible(name, value)})


def _from_doses(doses: Sequence[Dose], trigger: date | None) -> Row:
    """Micrograms have no value in IU, so a stimulation that has both has no figure in IU."""
    if (first := first_dose_on(doses)) is None:
        return {}
    daily: dict[date, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for dose in doses:
        daily[dose.date][dose.unit] += dose.amount
    figures = Row(starting_dose_ug=daily[first][UG]) if daily[first][UG] else Row(starting_dose_iu=daily[first][IU])
    if trigger is None or trigger < first:
        return figures

    changes = sorted(day for day in daily if first <= day <= trigger)
    takes_one_at_trigger = trigger in daily and any(daily[trigger].values())
    end = trigger + timedelta(days=1) if takes_one_at_trigger else trigger
    figures["stimulation_days"] = (end - first).days
    if not any(daily[day][UG] for day in changes):
        spans = zip(changes, [*changes[1:], end], strict=True)
        figures["total_dose_iu"] = sum(daily[day][IU] * (until - day).days for day, until in spans)
    return figures


def _at_trigger(visits: Sequence[Visit], trigger: date) -> Row:
    figures = Row()
    for visit in sorted(visits, key=lambda visit: visit.date):
        if not trigger - LAST_SCAN <= visit.date <= trigger:
            continue
        if visit.endometrium_mm:
            figures["endometrium_mm"] = visit.endometrium_mm
        if visit.e2_pg_ml:
            figures["trigger_e2_pg_ml"] = visit.e2_pg_ml
        if visit.progesterone_ng_ml:
            figures["trigger_progesterone_ng_ml"] = visit.progesterone_ng_ml
        if visit.follicles_11 is not None:
            figures["trigger_follicles"] = visit.follicles_11
    return figures


def _is_possible(name: str, value: SupportsFloat) -> bool:
    kind = FIELDS[name].kind
    return isinstance(kind, Number) and kind.low <= float(value) <= kind.high
