"""What makes a tracked recording unusable, and what its reader should be warned of."""

from collections.abc import Iterator, Sequence

import numpy as np

from ivf.errors import Refused
from ivf.motion.features import SHORTEST_WAVE_MM, Motion, Wall
from ivf.motion.header import clock
from ivf.motion.reading import FROZEN
from ivf.motion.strain import LEAST_CORRELATION, Signals, Tracks
from ivf.motion.waves import BAND, find_wave, spectrum_of

LONGEST_GAP_SECONDS = 30
MOST_LOST = 0.25
LEAST_PLACES = 6
DOPPLER_COVER = 0.005  # of the grid
DOPPLER_SECONDS = 5
WEAKEST_PEAK_STRAIN = 0.034
PER_MINUTE = (0.9, 4.2)
LONGEST_SURE_WAVE_MM = 70
COARSEST_MM = 0.3
GAPS_NAMED = 3
QUICKEST_LOOKED_FOR = 9  # a minute: beyond this is breathing

DOPPLER = "Colour Doppler covers the uterus and hides its speckle. Record again in plain B-mode."


def require_no_doppler(covers: Sequence[float]) -> None:
    """`covers` has the share of the grid under colour, for each second in which there was any colour."""
    if sum(cover > DOPPLER_COVER for cover in covers) > DOPPLER_SECONDS:
        raise Refused(DOPPLER)


def require_followed(tracks: Tracks) -> None:
    lengths = [stop - start for start, stop in tracks.gaps]
    if max(lengths, default=0) <= LONGEST_GAP_SECONDS + 1 and sum(lengths) <= MOST_LOST * np.ptp(tracks.seconds):
        if tracks.mean_correlation <= LEAST_CORRELATION:
            raise Refused(f"Tracking is unreliable: its mean correlation is not above {LEAST_CORRELATION}.")
        return
    is_frozen = tracks.frozen.sum() > tracks.lost.sum() / 2
    if tracks.lost.mean() < 0.9:
        cause = "the picture is frozen" if is_frozen else "a shadow or the probe's movement hides the uterus"
        raise Refused(
            f"For too long, {cause}: {_gaps(tracks)}. At most {LONGEST_GAP_SECONDS} seconds at a time, "
            "and a quarter of the recording, can be bridged."
        )
    if is_frozen and tracks.mean_correlation > 0.5:
        raise Refused(FROZEN)
    raise Refused(
        "The tissue under the grid cannot be followed. Check that the grid lies on the uterus, out of shadow."
    )


def require_both_walls(signals: Signals) -> None:
    for (wall, _), signal in signals.items():
        if len(signal.positions) < LEAST_PLACES:
            raise Refused(f"Too little of the {wall} wall can be followed. Move the grid out of shadow.")


def require_within_band(signals: Signals) -> None:
    """A quicker wave is filtered away, and the uterus would be called still."""
    for (_, axis), signal in signals.items():
        if axis == "longitudinal":
            wave = find_wave(spectrum_of(signal, tapered=True, band=(BAND[0], QUICKEST_LOOKED_FOR)))
            if wave.is_present and wave.per_minute > BAND[1]:
                raise Refused(
                    f"The wall moves about {wave.per_minute:.1f} times a minute, "
                    f"and only {BAND[0]:g} to {BAND[1]:g} can be measured."
                )


def tracking_warnings(tracks: Tracks, signals: Signals) -> Iterator[str]:
    if tracks.gaps:
        cause = "A frozen picture" if tracks.frozen.sum() > tracks.lost.sum() / 2 else "A shadow or a sudden movement"
        yield f"{cause} hid the uterus, and that time was bridged: {_gaps(tracks)}."
    columns = tracks.grid.walls.shape[2]
    for (wall, axis), signal in signals.items():
        if axis == "radial" and (missing := columns - len(signal.positions)):
            yield f"In the {wall} wall, {missing} of {columns} places could not be followed and were left out."
    if tracks.grid.pixel_mm.max() > COARSEST_MM:
        yield f"The picture is coarse, at {tracks.grid.pixel_mm.max():.2f} mm a pixel, so strain is less certain."


def wave_warnings(motion: Motion) -> Iterator[str]:
    walls_by_warning: dict[str, list[str]] = {}
    for name, wall in motion.walls.items():
        for warning in _doubts(wall) if wall.wave.is_present else ():
            walls_by_warning.setdefault(warning, []).append(name)
    for warning, names in walls_by_warning.items():
        yield warning.format(f"the {names[0]} wall" if len(names) == 1 else "both walls")


def _doubts(wall: Wall) -> Iterator[str]:
    if max(features["std"] or 0 for features in wall.features.values()) * np.sqrt(2) < WEAKEST_PEAK_STRAIN:
        yield "The wave is weak in {}: its peak strain is under 0.04, so its figures are less certain."
    if wall.wavelength_mm < 0.96 * SHORTEST_WAVE_MM:
        yield "The wave is short in {}: the grid flattens a wavelength under 15 mm, so its strain reads low."
    if LONGEST_SURE_WAVE_MM < wall.wavelength_mm < np.inf:
        yield "The wave is long in {}: its wavelength is over 60 mm, so its speed is less certain."
    if not PER_MINUTE[0] <= wall.wave.per_minute <= PER_MINUTE[1]:
        yield "The wave in {} is outside 1 to 4 a minute, near the filter's edge, so its figures are less certain."


def _gaps(tracks: Tracks) -> str:
    seconds = max(1, tracks.seconds_lost)
    if len(tracks.gaps) > GAPS_NAMED:
        return f"{seconds} seconds in {len(tracks.gaps)} stretches"
    spans = ", ".join(f"{clock(start)} to {clock(stop)}" for start, stop in tracks.gaps)
    return f"{seconds} seconds ({spans})" if seconds > 1 else f"1 second ({spans})"
