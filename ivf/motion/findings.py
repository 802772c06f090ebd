"""What an analysis found, as plain values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ivf.motion.details import Details, Quality, StrainMap, WallWave
from ivf.motion.features import Motion, Strain
from ivf.motion.grid import MIDLINE_MARKERS, WALLS
from ivf.motion.strain import AXES, STEP_SECONDS, Tracks
from ivf.validation.interface import Array

MOST_POINTS = 300  # in a chart


@dataclass(frozen=True)
class Findings:
    usable: bool = False
    problems: list[str] = field(default_factory=list)  # why it is unusable, or else what to beware of
    wave_detected: bool = False
    direction: dict[str, str] = field(default_factory=lambda: dict.fromkeys(WALLS, "none"))
    features: dict[str, float | None] = field(default_factory=dict)
    details: Details = field(default_factory=lambda: Details())
    replay: bytes = b""

    def to_json(self) -> dict[str, object]:
        """As the command prints it."""
        return {name: getattr(self, name) for name in ("usable", "problems", "wave_detected", "direction", "features")}


def describe(motion: Motion, warnings: Iterable[str]) -> Findings:
    maps = [_strain_map(name, axis, getattr(wall, axis)) for name, wall in motion.walls.items() for axis in AXES]
    walls = {
        name: WallWave(
            has_wave=wall.wave.is_present,
            per_minute=wall.features["radial"]["cf"] or wall.features["longitudinal"]["cf"],
            mm_per_s=wall.main_peak.mm_per_s if wall.main_peak else None,
            both_ways=len(wall.wave.travelling) > 1,
        )
        for name, wall in motion.walls.items()
    }
    return Findings(
        usable=True,
        problems=list(warnings),
        wave_detected=motion.wave_detected,
        direction={name: wall.direction for name, wall in motion.walls.items()},
        features=motion.features,
        details=Details(walls=walls, share_in_step=motion.share_in_step, maps=maps),
    )


def quality_trace(tracks: Tracks) -> Quality:
    """Each point is the worst of its steps, so that no loss is averaged away."""
    starts = np.arange(0, len(tracks.lost), _stride(len(tracks.lost)))

    def worst(values: Array) -> list[float]:
        return np.minimum.reduceat(values, starts).astype(float).round(2).tolist()

    return Quality(
        seconds=tracks.seconds[starts].round(1).tolist(),
        correlation=worst(tracks.correlations[:, MIDLINE_MARKERS:].mean(axis=1)),
        followed=worst(tracks.share_followed),
        mean_correlation=tracks.mean_correlation,
        gaps=np.round(tracks.gaps, 1).tolist(),
        seconds_lost=tracks.seconds_lost,
    )


def _strain_map(wall: str, axis: str, strain: Strain) -> StrainMap:
    stride = _stride(len(strain.values))
    values = np.where(strain.seen, (100 * strain.values).round(1), None)[::stride]  # type: ignore[call-overload]
    places = strain.positions.round(1).tolist()
    return StrainMap(wall=wall, axis=axis, interval=stride * STEP_SECONDS, mm=places, strain=values.tolist())


def _stride(steps: int) -> int:
    return round(1 / STEP_SECONDS) * math.ceil(steps * STEP_SECONDS / MOST_POINTS)
