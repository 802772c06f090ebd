from django import template

from apps.tvus.presenters import MapShown, finding, summary
from ivf.motion.header import clock

register = template.Library()

register.filter(clock)
register.filter(finding)
register.filter(summary)


@register.filter
def figure(value: float | None) -> str:
    """Three significant digits, since the features differ in size by four orders."""
    if value is None:
        return "—"
    if abs(value) < 5e-7:
        return "0"
    return f"{value:.6f}" if abs(value) < 1e-3 else f"{value:#.3g}"


@register.filter
def every_fifth(strain_map: MapShown) -> list[tuple[float, list[float | str]]]:
    """Rows for the table behind a map."""
    rows = list(enumerate(strain_map["strain"]))[::5]
    start, interval = strain_map["start"], strain_map["interval"]
    return [(start + n * interval, ["—" if value is None else value for value in row]) for n, row in rows]
