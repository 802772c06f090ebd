"""Counts every measure by year and age band."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from ivf.record.alerts import Thresholds
from ivf.record.treatment import Treatment
from ivf.results.cases import Case, cases, is_freeze_all, is_own_fresh, year_of, years_of_transfers_only
from ivf.results.expected import ByEvent, expected
from ivf.results.measures import MEASURES, Event, Measure, band_of
from ivf.results.rates import Rate, total

AMONG = {Event.TWIN_PREGNANCY: Event.PREGNANCY, Event.TWIN_BIRTH: Event.LIVE_BIRTH}
LEAST_TO_MISS_TWINS = 200  # with single embryos alone, one pregnancy in 50 is of twins


class Results(NamedTuple):
    """The year of an undated cycle is 0."""

    rates: dict[tuple[Measure, Event], dict[tuple[int, int], Rate]]  # and then by year and band
    freeze_alls: Counter[int]  # of her own fresh eggs, by year
    years_of_transfers_only: list[int]

    @property
    def measures(self) -> list[Measure]:
        return [measure for measure in MEASURES if (measure, Event.PREGNANCY) in self.rates]

    @property
    def years(self) -> list[int]:
        return sorted({year for rates in self.rates.values() for year, _ in rates}, reverse=True)

    def rate(self, measure: Measure, event: Event, year: int | None = None, band: int | None = None) -> Rate:
        """`None` is every year, or every age."""
        rates = self.rates.get((measure, event), {})
        return total(rate for key, rate in rates.items() if year in (None, key[0]) and band in (None, key[1]))


def count_results(treatments: Iterable[Treatment], today: date, thresholds: Thresholds) -> Results:
    treated = [each for each in treatments if each.was_treated]
    transfers_only = years_of_transfers_only(treated)
    by_measure = defaultdict(list)
    for case in cases(treated, transfers_only):
        by_measure[case.measure].append(case)

    rates = {}
    for measure, its_cases in by_measure.items():
        by_group = defaultdict(list)
        for case, chances in zip(its_cases, expected(measure, its_cases, thresholds), strict=True):
            by_group[year_of(case.treatment), band_of(case.treatment.work_up.age)].append((case, chances))
        for event in Event:
            rates[measure, event] = {key: total(_each(event, group, today)) for key, group in by_group.items()}

    freeze_alls = Counter(year_of(each) for each in treated if is_own_fresh(each) and is_freeze_all(each))
    return _doubting_no_twins(Results(rates, freeze_alls, transfers_only))


def _each(event: Event, group: Iterable[tuple[Case, ByEvent]], today: date) -> Iterator[Rate]:
    for case, chances in group:
        if event in AMONG and not case.happened[AMONG[event]]:
            continue
        counts = 1, int(case.happened[event] is True), int(case.happened[event] is None)
        if not case.is_due(event, today):
            yield Rate(not_due=1)
        elif event in chances:
            yield Rate(*counts, 0, *counts, chances[event])
        else:
            yield Rate(*counts)


def _doubting_no_twins(results: Results) -> Results:
    """A long history without any twins says only yes or no, and not how many. Its twins are unknown."""
    rates = dict(results.rates)
    for event in AMONG:
        overall = [results.rate(measure, event) for measure in results.measures]
        if any(rate.events for rate in overall) or all(rate.cases < LEAST_TO_MISS_TWINS for rate in overall):
            continue
        for measure in results.measures:
            rates[measure, event] = {
                key: rate._replace(unknown=rate.cases, covered_unknown=rate.covered)
                for key, rate in rates[measure, event].items()
            }
    return results._replace(rates=rates)
