"""The results as lines of a table, in words."""

from typing import NamedTuple

from ivf.results.counting import Results
from ivf.results.measures import BANDS, Event, Measure, Per
from ivf.results.rates import Rate, Standing
from ivf.results.register import National, national_figure

EVENTS = {
    Event.PREGNANCY: "Pregnancy",
    Event.LIVE_BIRTH: "Live birth",
    Event.TWIN_PREGNANCY: "Twins, of pregnancies",
    Event.TWIN_BIRTH: "Twins, of births",
}
KINDS = {"fresh": "fresh", "frozen": "frozen embryos", "frozen_eggs": "warmed eggs"}
PER = {
    Per.START: "per cycle started",
    Per.RETRIEVAL: "per retrieval",
    Per.TRANSFER: "per transfer",
    Per.CUMULATIVE: "cumulative, per cycle started",
}
AGES = dict(zip(BANDS, ["Under 35", "35 to 37", "38 to 39", "40 to 42", "43 to 44", "45 and over"], strict=True))
STANDINGS = {
    Standing.ABOVE: "Above the expected",
    Standing.BELOW: "Below the expected",
    Standing.WITHIN_CHANCE: "In line with the expected",
}


class Cell(NamedTuple):
    event: Event
    rate: Rate
    national: National | None

    @property
    def heading(self) -> str:
        return EVENTS[self.event]

    @property
    def counts(self) -> str:
        rate = self.rate
        parts = [f"{rate.events:,} of {rate.cases:,}"] if rate.cases else []
        if rate.unknown:
            parts.append(f"{rate.unknown:,} unknown")
        if rate.not_due:
            parts.append(f"{rate.not_due:,} {'more ' if rate.cases else ''}not due")
        return ", ".join(parts)

    @property
    def why_no_rate(self) -> str:
        if not self.rate.cases:
            return "None due yet" if self.rate.not_due else "No cases"
        if self.rate.is_too_few:
            return "Too few to tell"
        return "Too many unknown to tell" if self.rate.has_too_many_unknown else ""

    @property
    def standing(self) -> str:
        return STANDINGS[self.rate.standing] if self.rate.standing else ""

    @property
    def stands_out(self) -> bool:
        return self.rate.standing in (Standing.ABOVE, Standing.BELOW)


class Line(NamedTuple):
    label: str
    cells: list[Cell]
    link: str = ""  # the name of the measure that it opens

    @property
    def has_cycles(self) -> bool:
        return any(cell.rate.cases or cell.rate.not_due for cell in self.cells)


def name_of(measure: Measure) -> str:
    return "-".join(measure)


def title_of(measure: Measure) -> str:
    return f"{measure.eggs.capitalize()} eggs, {KINDS[measure.cycle_type]}: {PER[measure.per]}"


def year_in_words(year: int) -> str:
    return str(year or "Undated")


def cells(results: Results, measure: Measure, year: int | None, band: int | None) -> list[Cell]:
    return [
        Cell(event, results.rate(measure, event, year, band), national_figure(measure, band, event)) for event in EVENTS
    ]


def by_measure(results: Results, year: int | None) -> list[Line]:
    lines = [Line(title_of(each), cells(results, each, year, None), name_of(each)) for each in results.measures]
    return [line for line in lines if line.has_cycles]


def by_age(results: Results, measure: Measure, year: int | None) -> list[Line]:
    lines = [Line(label, cells(results, measure, year, band)) for band, label in AGES.items()]
    return [line for line in lines if line.has_cycles]


def by_year(results: Results, measure: Measure) -> list[Line]:
    lines = [Line(year_in_words(year), cells(results, measure, year, None)) for year in results.years]
    return [line for line in lines if line.has_cycles]
