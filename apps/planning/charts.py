"""The charts of the twin policy's replay, and of the review of outcomes."""

from apps.learning.charts import Plot, plot, series
from apps.planning.monitoring import Quarter, Rate
from apps.planning.replay import Replay


def replay_chart(replay: Replay) -> Plot:
    limits = replay.limits
    return plot(
        "What each twin limit would have given",
        "Twin limit (%)",
        "In 100",
        series("Single transfers", [[each.limit, 100 * each.singles] for each in limits]),
        series("Pregnancy per transfer", [[each.limit, 100 * each.pregnancy] for each in limits]),
        series("Twins per pregnancy", [[each.limit, 100 * each.twins_per_pregnancy] for each in limits]),
        y_min=0,
        y_max=100,
    )


def control_charts(quarters: list[Quarter]) -> list[Plot]:
    pregnancies = {each.label: each.pregnancy for each in quarters if each.pregnancy}
    twins = {each.label: each.twins for each in quarters if each.twins}
    return [
        _control_chart("Pregnancies in 100 transfers", pregnancies),
        _control_chart("Twins in 100 pregnancies", twins),
    ]


def _control_chart(title: str, by_quarter: dict[str, Rate]) -> Plot:
    rates = by_quarter.items()
    expected = series(
        "Expected", [(at, 100 * its.expected, 100 * its.low, 100 * its.high) for at, its in rates], "band"
    )
    expected["band"] = "Control limits"
    observed = series("Observed", [(at, 100 * its.observed) for at, its in rates], "dots")
    return plot(title, "Quarter", title, expected, observed, y_min=0)
