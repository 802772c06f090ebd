"""Describes a chart for `static/charts.js`. `templates/learning/_chart.html` shows it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NotRequired, TypedDict, Unpack

# x and y, then for `band` and `ranges` a low and a high. An x that is a word makes the axis one of categories.
Point = Sequence[float | str | None]


class Series(TypedDict):
    label: str
    style: str  # one of those in `charts.js`
    points: list[Point]
    band: NotRequired[str]  # what the band is, if not an 80% range


class Axes(TypedDict, total=False):
    x_min: float | None
    x_max: float | None
    y_min: float | None
    y_max: float | None
    x_is_year: bool


class Plot(Axes):
    kind: Literal["plot"]
    title: str
    x: str
    y: str
    series: Sequence[Series]


class BarGroup(TypedDict):
    label: str
    values: Sequence[float | None]


class Bars(TypedDict):
    kind: Literal["bars"]
    title: str
    x: str
    labels: Sequence[str]
    groups: list[BarGroup]


Chart = Plot | Bars


def series(label: str, points: Iterable[Point], style: str = "line") -> Series:
    return Series(label=label, style=style, points=[list(point) for point in points])


def plot(title: str, x: str, y: str, *drawn: Series, **axes: Unpack[Axes]) -> Plot:
    return {"kind": "plot", "title": title, "x": x, "y": y, "series": drawn, **axes}


def against_actual(title: str, x: str, y: str, sample_label: str, points: Sequence[Sequence[float]]) -> Plot:
    """Predicted counts against the actual ones, with the line on which the two are equal."""
    top = max(map(max, points))
    return plot(title, x, y, series(sample_label, points, "points"), series("Perfect", [[0, 0], [top, top]], "guide"))


def bars(title: str, axis: str, labels: Sequence[str], *groups: tuple[str, Sequence[float | None]]) -> Bars:
    """Horizontal bars, with a named group of values for each colour."""
    named = [BarGroup(label=label, values=values) for label, values in groups]
    return Bars(kind="bars", title=title, x=axis, labels=labels, groups=named)
