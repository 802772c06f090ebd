"""The paper's two steps. Markers on the midline give each frame's rigid motion, which carries the grid along;
the grid's own flow is measured only from one frame to the next, so that its errors do not pile up.
"""

from collections import deque
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from ivf.errors import Refused
from ivf.motion.frames import FINE_ENOUGH_MM, Frame
from ivf.motion.grid import MIDLINE_MARKERS, SPACING_MM, WINDOW_MM, Grid
from ivf.motion.header import clock
from ivf.motion.reading import is_repeat
from ivf.motion.refinding import refind
from ivf.motion.strain import LEAST_CORRELATION, LEAST_SHARE_FOLLOWED, STEADY_STEPS, Tracks, stretch
from ivf.validation.interface import Array

CERVIX, FUNDUS = 0, MIDLINE_MARKERS - 1
MARGIN_MM = 6
LONGEST_STEP_SECONDS = 1
SUDDEN_STRETCH = 0.02  # in one step and in both directions, which no muscle does
SHADED = 0.7  # of a marker's usual brightness, beside the rest of the grid
COARSER_LEVELS = 2
SETTLED_SHARE = 0.9
SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.01)
COLUMNS_COMPARED = 10  # of a window, and so 0.4 mm apart: speckle is wider than that across the beam

# The pictures are small, so OpenCV's own threads would only spin on the cores that decoding needs.
cv2.setNumThreads(1)


@dataclass
class Tracker:
    """Give it each frame in turn, and then take its `tracks`."""

    grid: Grid
    seconds: list[float] = field(default_factory=list)
    flows: bytearray = field(default_factory=bytearray)  # thousands of small arrays would take three times the room
    correlations: bytearray = field(default_factory=bytearray)
    brightness: bytearray = field(default_factory=bytearray)
    repeats: list[bool] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rest = self.grid.markers @ (1, 1j)
        self.markers = self.rest  # where the grid is now, as complex numbers, so that turning is multiplying
        # The latest unbroken run of pictures that were followed, with their markers, and one from before a loss.
        self.run: deque[tuple[Array, Array]] = deque(maxlen=STEADY_STEPS)
        self.before_loss: tuple[Array, Array] | None = None

    def add(self, frame: Frame) -> None:
        grey = frame.grey
        if (shrink := int(FINE_ENOUGH_MM * grey.shape[1] / self.grid.picture_mm[0])) > 1:
            grey = cv2.resize(grey, (grey.shape[1] // shrink, len(grey) // shrink), interpolation=cv2.INTER_AREA)
        self.mm_per_px = self.grid.picture_mm / grey.shape[::-1]
        self.seconds.append(frame.seconds)
        if len(self.seconds) > 1:
            self._step(self.previous, grey)
        if not self.repeats or not self.repeats[-1]:
            self.last_new: Array = grey  # slow motion adds up against this, and is not taken for a freeze
        self.previous: Array = grey

    @property
    def tracks(self) -> Tracks:
        flows = np.frombuffer(self.flows, np.complex64).reshape(-1, len(self.rest))
        correlations = np.frombuffer(self.correlations, np.float32).reshape(flows.shape)
        in_light = correlations * ~self._shaded(flows.shape)
        return Tracks(self.grid, np.array(self.seconds), flows, in_light, np.array(self.repeats))

    def _shaded(self, shape: tuple[int, ...]) -> Array:
        """Markers under a passing shadow, and beside it. Its edge correlates well, and holds them still."""
        brightness = np.frombuffer(self.brightness, np.uint8).reshape(shape).astype(np.float32)
        brightness /= np.maximum(np.median(brightness, axis=1, keepdims=True), 1)
        dark = brightness < SHADED * np.median(brightness, axis=0)
        return dark @ (np.abs(self.rest[:, None] - self.rest) < 1.2 * SPACING_MM)

    def _step(self, before: Array, after: Array) -> None:
        flow, correlation, brightness, repeat = self._flow(before, after)
        if self.seconds[-1] - self.seconds[-2] > LONGEST_STEP_SECONDS:
            correlation[:] = 0
        followed = correlation >= LEAST_CORRELATION
        heading = (self.markers[FUNDUS] - self.markers[CERVIX]) / (self.rest[FUNDUS] - self.rest[CERVIX])
        self.flows += (flow / heading).astype(np.complex64).tobytes()
        self.correlations += correlation.astype(np.float32).tobytes()
        self.brightness += brightness.astype(np.uint8).tobytes()
        self.repeats.append(repeat)
        if _share(followed[MIDLINE_MARKERS:]) < LEAST_SHARE_FOLLOWED:
            if len(self.run) == STEADY_STEPS:
                self.before_loss = self.run[0]
            self.run.clear()
            return
        if len(self.run) == STEADY_STEPS:
            self._require_same_zoom(flow, followed)
        self._carry(flow, followed)
        if len(self.run) == STEADY_STEPS - 1 and self.before_loss:
            self._find_again(after, *self.before_loss)
        self.run.append((after, self.markers))

    def _flow(self, before: Array, after: Array) -> tuple[Array, Array, Array, bool]:
        """Each marker's movement, its window's likeness to before and brightness, and whether the frame repeats."""
        points = self._pixels(self.markers)
        rows, columns = crop = _around(points, round(MARGIN_MM / self.mm_per_px[0]), before.shape)
        before, after = before[crop], after[crop]
        start = points - np.array([columns.start, rows.start], np.float32)
        side = round(WINDOW_MM / self.mm_per_px[0])
        earlier, _ = _windows(before, start, side)
        for levels in (0, COARSER_LEVELS):  # most steps are under a pixel, and need no coarser pictures
            end, found = _follow(before, after, start, side, levels)
            later, brightness = _windows(after, end, side)
            correlation, (right, down) = _pearson(earlier, later) * found, (end - start).T
            settled = (correlation >= LEAST_CORRELATION) & (np.maximum(abs(right), abs(down)) < 1)
            if _share(settled) >= SETTLED_SHARE:
                break
        flow = (end - start) @ (self.mm_per_px * (1, 1j))
        return flow, correlation, brightness, is_repeat(self.last_new[crop], after)

    def _carry(self, flow: Array, followed: Array) -> None:
        """By the shift and turn of the midline's markers, or of all where the midline is too dark."""
        used = followed[:MIDLINE_MARKERS].nonzero() if _share(followed[:MIDLINE_MARKERS]) >= 0.5 else followed
        centre, shift, factor = _fit(self.markers[used], flow[used])
        self.markers = (self.markers - centre) * (factor / abs(factor)) + (centre + shift)

    def _find_again(self, now: Array, then: Array, markers: Array) -> None:
        shift, zoomed = refind(then, now, self._pixels(markers), self.mm_per_px[0])
        if zoomed:
            raise self._zoom_changed()
        self.markers = markers + (shift * self.mm_per_px) @ (1, 1j)

    def _require_same_zoom(self, flow: Array, followed: Array) -> None:
        _, _, factor = _fit(self.markers[followed], flow[followed])
        if abs(abs(factor) - 1) < SUDDEN_STRETCH:
            return
        walls = self.markers[MIDLINE_MARKERS:].reshape(self.grid.walls.shape[:-1])
        flows = np.where(followed, flow, np.nan)[MIDLINE_MARKERS:].reshape(walls.shape)
        if abs(np.nanmedian(stretch(walls, flows, -2))) > SUDDEN_STRETCH / 2:
            raise self._zoom_changed()

    def _zoom_changed(self) -> Refused:
        return Refused(
            f"The zoom or depth changed at about {clock(self.seconds[-2])}, so no one scale holds throughout. "
            "Record again without changing it."
        )

    def _pixels(self, markers: Array) -> Array:
        return (markers.view(float).reshape(-1, 2) / self.mm_per_px - 0.5).astype(np.float32)


def _around(points: Array, margin: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of a picture that are near the points. There are two of each, even if they have left it."""
    left, top, width, height = cv2.boundingRect(points)

    def span(start: int, length: int, size: int) -> slice:
        first = min(max(start - margin, 0), size - 2)
        return slice(first, max(start + length + margin, first + 2))

    return span(top, height, shape[0]), span(left, width, shape[1])


def _follow(before: Array, after: Array, start: Array, side: int, levels: int) -> tuple[Array, Array]:
    """Where each point went, and whether it was found. The flag spares OpenCV a comparison of its own."""
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        start,
        start.copy(),
        winSize=(side, side),
        maxLevel=levels,
        criteria=SETTLED,
        flags=cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
    )
    return end, found.ravel()


def _windows(picture: Array, centres: Array, side: int) -> tuple[Array, Array]:
    """Each marker's pixels less their mean, and that mean."""
    x, y = centres.T[:, :, None] + _offsets(side)
    pixels = cv2.remap(picture.astype(np.float32), x, y, cv2.INTER_LINEAR)
    means = pixels.sum(axis=1) / pixels.shape[1]
    return pixels - means[:, None], means


@cache
def _offsets(side: int) -> Array:
    """(xy, 1, pixel)"""
    down = np.arange(side) - (side - 1) / 2
    across = np.linspace(down[0], down[-1], min(side, COLUMNS_COMPARED))
    return np.array(np.meshgrid(across, down), np.float32).reshape(2, 1, -1)


def _pearson(first: Array, second: Array) -> Array:
    """For each row, whose mean is zero. A blank window correlates with nothing."""
    spread = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.vecdot(first, second) / np.maximum(spread, first.shape[1])


def _fit(markers: Array, flow: Array) -> tuple[complex, complex, complex]:
    """Their centre, its shift, and the least-squares factor that turns and enlarges them about it."""
    centre = markers.sum() / len(markers)
    arms = markers - centre
    return centre, flow.sum() / len(flow), 1 + np.vdot(arms, flow) / np.vdot(arms, arms)


def _share(flags: Array) -> float:
    return np.count_nonzero(flags) / len(flags)
