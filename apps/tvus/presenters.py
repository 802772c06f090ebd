"""An analysis in the words and tables of its page."""

from statistics import mean
from typing import IO, NamedTuple, TypedDict

import numpy as np

from apps.learning.charts import plot, series
from apps.tvus.models import Analysis, Recording
from ivf.motion.catalogue import DIRECTIONS, FEATURES
from ivf.motion.containers import START_BYTES, container_of
from ivf.motion.details import Details, StrainMap, WallWave
from ivf.motion.grid import MIDLINE_MARKERS, WALLS, Grid
from ivf.motion.strain import LEAST_CORRELATION


class Measure(NamedTuple):
    label: str
    digits: int
    least: float
    most: float


class WallShown(NamedTuple):
    name: str
    way: str  # its direction, in words
    wave: WallWave


class MapShown(StrainMap):
    start: int  # the second of the recording at which tracking began


class GridPreview(TypedDict):
    walls: list[list[list[float]]]  # each marker's pixel
    summary: str


# The ranges are those of healthy women: doi 10.1016/j.rbmo.2022.08.104
FREQUENCY, SPEED = Measure("Contractions a minute", 1, 1.3, 1.6), Measure("Speed (mm/s)", 2, 0.6, 0.8)
ALIKE_PER_MINUTE = 0.3
LEAST_STRAIN_LIMIT = 6  # per cent: on a finer scale, the noise of a still uterus would look like motion


def summary(recording: Recording) -> str:
    if recording.unconfirmed_id:
        return "Whose it is needs confirming"
    if (marking := recording.marking) is None:
        return "Not yet marked"
    if not hasattr(marking, "analysis"):
        return "The analysis failed" if marking.job and marking.job.is_finished else "Being analysed"
    return finding(marking.analysis)


def finding(analysis: Analysis) -> str:
    return _headline(_walls(analysis)) if analysis.usable else "It cannot be used"


def result(analysis: Analysis) -> dict[str, object]:
    details: Details = analysis.details
    context: dict[str, object] = {"marking": analysis.marking, "analysis": analysis}
    if "quality" in details:
        context |= _tracking(details)
    if not analysis.usable:
        return context
    walls = _walls(analysis)
    strains = np.concatenate([np.array(each["strain"], float) for each in details["maps"]], axis=None)
    return context | {
        "headline": _headline(walls),
        "walls": walls,
        "measures": [
            _compared(FREQUENCY, [wall.wave["per_minute"] for wall in walls]),
            _compared(SPEED, [wall.wave["mm_per_s"] for wall in walls]),
        ],
        "coordination": _coordination(details["share_in_step"]),
        "features": [{"name": name, "value": analysis.features[name], **f._asdict()} for name, f in FEATURES.items()],
        "maps": [MapShown(**each, start=analysis.marking.start_seconds) for each in details["maps"]],
        "strain_limit": max(LEAST_STRAIN_LIMIT, round(np.nanquantile(abs(strains), 0.98))),
    }


def preview(grid: Grid) -> GridPreview:
    length = grid.positions[:, -1].mean()
    return {
        "walls": grid.in_pixels(grid.walls).reshape(len(WALLS), -1, 2).round(1).tolist(),
        "summary": f"The grid follows {length:.0f} mm of each wall, at {grid.pixel_mm[0]:.3f} mm a pixel.",
    }


def suffix(file: IO[bytes]) -> str:
    container = container_of(file.read(START_BYTES))
    file.seek(0)
    return container.value if container else ""


def _tracking(details: Details) -> dict[str, object]:
    quality = details["quality"]
    rows = list(zip(quality["seconds"], quality["correlation"], quality["followed"], strict=True))
    end = rows[-1][0]
    drawn = [
        series("Correlation", [(seconds, max(0, correlation)) for seconds, correlation, _ in rows]),
        series("Share of the grid followed", [(seconds, followed) for seconds, _, followed in rows]),
        series("Least correlation", [(0, LEAST_CORRELATION), (end, LEAST_CORRELATION)], "guide"),
    ]
    return {
        "quality": quality,
        "quality_rows": rows,
        "quality_chart": plot("Quality of the tracking", "Seconds", "", *drawn, x_max=round(end + 1), y_min=0, y_max=1),
        "replay": {**details.get("replay", {}), "gaps": quality["gaps"], "midline": MIDLINE_MARKERS},
    }


def _walls(analysis: Analysis) -> list[WallShown]:
    details: Details = analysis.details
    waves = details["walls"]
    return [WallShown(name, _way(waves[name], analysis.direction[name]), waves[name]) for name in WALLS]


def _way(wall: WallWave, direction: str) -> str:
    if direction in DIRECTIONS:
        return f"mostly {DIRECTIONS[direction]}" if wall["both_ways"] else DIRECTIONS[direction]
    if wall["both_ways"]:
        return "both ways"
    return "no clear direction" if wall["has_wave"] else "no wave"


def _compared(measure: Measure, by_wall: list[float | None]) -> dict[str, object]:
    return {**measure._asdict(), "walls": [(value, _against(value, measure)) for value in by_wall]}


def _against(value: float | None, measure: Measure) -> str:
    """Judged as it is shown."""
    shown = round(value or 0, measure.digits)
    return "below" if shown < measure.least else "above" if shown > measure.most else "within"


def _headline(walls: list[WallShown]) -> str:
    moving = [wall for wall in walls if wall.wave["has_wave"]]
    if not moving:
        return "No contraction wave was found"
    rates = [wall.wave["per_minute"] or 0 for wall in moving]
    rate = f"{mean(rates):.1f}" if max(rates) - min(rates) < ALIKE_PER_MINUTE else "{:.1f} and {:.1f}".format(*rates)
    if len(moving) == 1:
        return f"{rate} contractions a minute, in the {moving[0].name} wall only"
    ways = {wall.way.removeprefix("mostly ") for wall in moving}
    if len(ways) > 1:
        return f"{rate} contractions a minute, and the walls differ in direction"
    return f"{rate} contractions a minute, {max((wall.way for wall in moving), key=len)}"


def _coordination(share: float | None) -> str:
    if share is None:
        return "Not measured: it needs a travelling wave in both walls"
    return f"The walls' waves ran the same way for {share:.0%} of the time"
