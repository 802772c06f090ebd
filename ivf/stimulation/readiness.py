"""Whether she meets the clinic's rule for the trigger, or when she likely will."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ivf.record.alerts import Thresholds
from ivf.record.as_of import as_of_day
from ivf.record.stimulation import series
from ivf.record.treatment import Treatment
from ivf.stimulation.growth import GIVE_OR_TAKE_MM_A_DAY, GROWING_FROM_MM, Extent, Scan, count_from_11, last_scan

HORIZON_DAYS = 10
# Assumptions.
TELLS_FROM_MM = 13  # of the leading follicle. Before that, the small ones are often not written down
TELLS_FROM_DAY = 8  # of stimulation, however small they are
BASELINE_DAYS, BASELINE_E2_PG_ML = 3, 80


@dataclass(frozen=True)
class Readiness:
    """Only what was measured makes her ready. A day may have passed, if her last scan is old."""

    is_ready: bool
    large: int  # how many follicles were measured at the rule's size or more
    by_the_leading_one: bool = False  # she is ready with fewer than the rule asks, since few are growing
    likely_on: date | None = None  # none where it is too early to say
    earliest: date | None = None
    latest: date | None = None  # none where it is beyond the horizon


def readiness(treatment: Treatment, thresholds: Thresholds, today: date) -> Readiness | None:
    """`None` until her follicles have been scanned."""
    treatment = as_of_day(today, treatment)
    scan = last_scan(treatment.visits)
    return her_readiness(scan, treatment, thresholds) if scan else None


def her_readiness(scan: Scan, treatment: Treatment, thresholds: Thresholds) -> Readiness:
    """What may be a cyst neither makes her ready nor says when she will be."""
    if may_be_a_cyst(scan, treatment):
        return Readiness(False, _large(scan.measured, thresholds))
    return readiness_at(scan, thresholds)


def may_be_a_cyst(scan: Scan, treatment: Treatment) -> bool:
    """Early in a cycle, one or two large follicles were there before if its first days saw them or E2 is resting."""
    start = treatment.start_date
    if scan.leading_mm < TELLS_FROM_MM or count_from_11(scan.sizes) > 2:
        return False
    if isinstance(start, date):
        if (scan.date - start).days + 1 >= TELLS_FROM_DAY:
            return False
        baseline = [visit for visit in treatment.visits if 0 <= (visit.date - start).days < BASELINE_DAYS]
        if any(size >= TELLS_FROM_MM for visit in baseline for size in visit.follicles):
            return True
    e2 = dict(series(treatment.visits, "e2_pg_ml")).get(scan.date)
    return e2 is not None and e2.is_under(BASELINE_E2_PG_ML)


def readiness_at(scan: Scan, thresholds: Thresholds) -> Readiness:
    large = _large(scan.measured, thresholds)
    if _meets_the_rule(large, scan.sizes, scan, thresholds):
        return Readiness(True, large, large < thresholds.ready_follicles, scan.date, scan.date, scan.date)
    if scan.leading_mm < GROWING_FROM_MM or not (likely := _first_day(scan, thresholds, 0)):
        return Readiness(False, large)
    earliest, latest = (_first_day(scan, thresholds, sign * GIVE_OR_TAKE_MM_A_DAY) for sign in (1, -1))
    return Readiness(False, large, False, likely, min(earliest or likely, likely), latest and max(latest, likely))


def _first_day(scan: Scan, thresholds: Thresholds, faster: float) -> date | None:
    for days in range(1, HORIZON_DAYS + 1):
        sizes = scan.grown(day := scan.date + timedelta(days=days), faster)
        if _meets_the_rule(_large(sizes, thresholds), sizes, scan, thresholds):
            return day
    return None


def _large(sizes: Sequence[float], thresholds: Thresholds) -> int:
    return sum(size >= thresholds.ready_mm for size in sizes)


def _meets_the_rule(large: int, sizes: Sequence[float], scan: Scan, thresholds: Thresholds) -> bool:
    """One is enough where few are growing, which a scan of the leading follicles alone cannot show."""
    has_few = scan.extent is not Extent.LEADING and count_from_11(sizes) < thresholds.ready_follicles
    return large >= thresholds.ready_follicles or (large > 0 and has_few)
