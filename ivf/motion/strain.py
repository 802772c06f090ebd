"""From the markers' movements to signed strain rates in both walls, and what could not be followed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ivf.motion.grid import MIDLINE_MARKERS, WALLS, Grid
from ivf.validation.interface import Array

STEP_SECONDS = 0.2
AXES = ("longitudinal", "radial")
LEAST_CORRELATION = 0.8
LEAST_SHARE_FOLLOWED = 0.75  # of the grid in a step, and of a pair's steps in the recording
STEADY_STEPS = 8  # fewer between two losses are not trusted
FROZEN_STEPS = 15
FROZEN_MM = 0.01  # in that many steps
FROZEN_SHARE = 0.05  # of the movement in the rest of the recording


class Signal(NamedTuple):
    """One wall's strain in one direction."""

    rate: Array  # (step, place), a second; NaN where it was not followed
    positions: Array  # of the places, in millimetres from the cervical end


Signals = dict[tuple[str, str], Signal]  # by wall and axis


@dataclass(frozen=True)
class Tracks:
    grid: Grid
    seconds: Array  # of each frame
    flows: Array  # (step, marker): complex millimetres, turned back to the grid as it was marked
    correlations: Array  # (step, marker)
    repeats: Array  # for each step, whether the picture stayed the same

    @cached_property
    def frozen(self) -> Array:
        """Steps in a long run of repeats. A short run only means that the scanner is slower than the video."""
        frozen = np.zeros(len(self.repeats), bool)
        for start, stop in runs(self.repeats):
            frozen[start:stop] = stop - start >= FROZEN_STEPS
        return frozen | self._motionless()

    def _motionless(self) -> Array:
        """Stretches without breathing or the hand's sway: a frozen picture to which a video capture added noise."""
        if len(self.flows) < FROZEN_STEPS:
            return np.zeros(len(self.flows), bool)
        path = np.r_[0, np.median(self.flows.real, axis=1) + 1j * np.median(self.flows.imag, axis=1)].cumsum()
        sway = np.lib.stride_tricks.sliding_window_view(path, FROZEN_STEPS + 1).std(axis=1)
        inner = np.pad(np.ones(FROZEN_STEPS - 2), 1)  # a window's first or last step may move and hardly count
        return np.convolve(sway < min(FROZEN_MM, FROZEN_SHARE * np.quantile(sway, 0.75)), inner) > 0

    @cached_property
    def share_followed(self) -> Array:
        return (self.correlations[:, MIDLINE_MARKERS:] >= LEAST_CORRELATION).mean(axis=1) * ~self.frozen

    @cached_property
    def lost(self) -> Array:
        """Steps that are left out whole, with their neighbours: a shadow's edge drags the markers that it passes."""
        lost = self.share_followed < LEAST_SHARE_FOLLOWED
        for start, stop in runs(~lost):
            lost[start:stop] = stop - start < STEADY_STEPS
        return np.convolve(lost, np.ones(3), "same") > 0

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        return [(float(self.seconds[start]), float(self.seconds[stop])) for start, stop in runs(self.lost)]

    @property
    def seconds_lost(self) -> int:
        return sum(round(stop) - round(start) for start, stop in self.gaps)

    @property
    def mean_correlation(self) -> float:
        """Over the grid, in the steps that are kept if there are any."""
        return float(self.correlations[~self.lost | self.lost.all(), MIDLINE_MARKERS:].mean())

    def signals(self) -> Signals:
        """Longitudinal strain is the mean of a wall's two rows. A place that was seldom followed is left out."""
        followed = (self.correlations >= LEAST_CORRELATION) & ~self.lost[:, None]
        markers = np.arange(MIDLINE_MARKERS, followed.shape[1]).reshape(self.grid.walls.shape[:-1])
        signals = {}
        for wall, own, positions in zip(WALLS, markers, self.grid.positions, strict=True):
            rest = (self.grid.markers[own] @ (1, 1j)).astype(np.complex64)
            flows = np.where(followed[:, own], self.flows[:, own], np.nan)
            along = np.ma.masked_invalid(stretch(rest, flows, -1)).mean(axis=1).filled(np.nan)
            across = stretch(rest, flows, -2)[:, 0]
            between = (positions[1:] + positions[:-1]) / 2
            for axis, steps, places in zip(AXES, (along, across), (between, positions), strict=True):
                kept = np.isfinite(steps[~self.lost]).mean(axis=0) >= LEAST_SHARE_FOLLOWED
                signals[wall, axis] = Signal(self._even_rate(steps[:, kept]), places[kept])
        return signals

    def _even_rate(self, steps: Array) -> Array:
        """Frames are not evenly spaced, so the running total is resampled."""
        even = np.arange(self.seconds[0], self.seconds[-1] + 1e-6, STEP_SECONDS)

        def resampled(values: Array) -> Array:
            totals = np.pad(values.cumsum(axis=0), ((1, 0), (0, 0)))
            by_place = [np.interp(even, self.seconds, total) for total in totals.T]
            return np.diff(np.reshape(by_place, (-1, len(even)))).T

        return np.where(resampled(np.isnan(steps)) > 0.01, np.nan, resampled(np.nan_to_num(steps)) / STEP_SECONDS)


def stretch(rest: Array, flows: Array, axis: int) -> Array:
    """The natural strain between neighbouring markers. It keeps its sign: rectifying would double the frequency."""
    return np.log(np.abs(np.diff(rest + flows, axis=axis)) / np.abs(np.diff(rest, axis=axis)))


def runs(flags: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False]))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
