"""What the result page draws. It is stored as JSON under these names."""

from typing import TypedDict


class WallWave(TypedDict):
    has_wave: bool
    per_minute: float | None
    mm_per_s: float | None
    both_ways: bool


class StrainMap(TypedDict):
    wall: str
    axis: str
    interval: float  # in seconds, between its rows
    mm: list[float]  # of each place, from the cervical end
    strain: list[list[float | None]]  # in per cent, by time and then place. What was not seen is none


class Quality(TypedDict):
    """Of the tracking. The first three have one entry for each point of its chart."""

    seconds: list[float]
    correlation: list[float]
    followed: list[float]
    mean_correlation: float
    gaps: list[list[float]]  # the start and the end of each
    seconds_lost: int


class Tiles(TypedDict):
    """How the replay's pictures lie in their JPEG."""

    width: int
    height: int
    columns: int
    interval: int
    seconds: list[float]
    markers: list[list[int]]  # x and y in turn, in thousandths of a tile


class Details(TypedDict, total=False):
    # Of a recording that is usable.
    walls: dict[str, WallWave]
    share_in_step: float | None
    maps: list[StrainMap]
    # Of one that was tracked to its end.
    quality: Quality
    replay: Tiles
