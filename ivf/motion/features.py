"""The 25 features of the strain signals. One that would only describe noise is `None`."""

from functools import cached_property

import numpy as np

from ivf.motion import waves
from ivf.motion.catalogue import FEATURES
from ivf.motion.grid import SPACING_MM, WALLS, WINDOW_MM
from ivf.motion.strain import AXES, STEP_SECONDS, Signal, Signals
from ivf.motion.waves import STEPS_A_MINUTE, Peak, Spectrum, Wave
from ivf.validation.interface import Array

LEAST_RATIO = 0.1
SHORTEST_WAVE_MM = 15
DEAD_BAND = 0.25  # of the standard deviation: a crossing counts once the strain is this far past zero


class Strain:
    """One wall's band-passed strain in one direction."""

    def __init__(self, signal: Signal, spectrum: Spectrum, wave: Wave) -> None:
        self.positions, self.wave = signal.positions, wave
        self.seen = np.isfinite(signal.rate)
        self.shows_wave = wave.is_present and spectrum.power.max() >= waves.LEAST_PROMINENCE
        self.values = waves.band_passed(waves.bridged(signal, wave).cumsum(axis=0) * STEP_SECONDS)

    def features(self, gain: float) -> dict[str, float | None]:
        """Each is the mean over the places. Bridged steps count towards frequency, but not amplitude."""
        strain, whole = waves.without_noise(self.values, self.positions, self.wave) / gain
        spread = np.std(whole, axis=0, where=self.seen)
        mean_frequency = _mean_frequency(strain)
        return {
            "cf": float(np.mean([_contraction_frequency(each) for each in strain.T])) if self.shows_wave else None,
            "mf": float(mean_frequency.mean()) if self.shows_wave else None,
            "std": float(spread.mean()),
            "ufm": float((mean_frequency * spread**2).mean()),
        }


class Wall:
    def __init__(self, longitudinal: Signal, radial: Signal) -> None:
        # Neighbouring longitudinal strains share a marker, so their noise cancels everywhere but at the ends.
        along, across = waves.spectrum_of(longitudinal, tapered=True), waves.spectrum_of(radial, tapered=False)
        self.wave = waves.find_wave(along, across)
        self.longitudinal, self.radial = Strain(longitudinal, along, self.wave), Strain(radial, across, self.wave)

    @property
    def main_peak(self) -> Peak | None:
        return max(self.wave.travelling.values(), key=lambda peak: peak.power, default=None)

    @property
    def wavelength_mm(self) -> float:
        return self.main_peak.wavelength_mm if self.main_peak else np.inf

    @cached_property
    def features(self) -> dict[str, dict[str, float | None]]:
        """By axis. What the filter takes from a quick wave, and the grid's windows from a short one, is put back."""
        by_filter = float(waves.band_gain(self.wave.per_minute)) if self.wave.is_present else 1
        by_window, by_spacing = np.sinc(np.array([WINDOW_MM, SPACING_MM]) / max(self.wavelength_mm, SHORTEST_WAVE_MM))
        return {
            "longitudinal": self.longitudinal.features(by_filter * by_window * by_spacing),
            "radial": self.radial.features(by_filter * by_window),
        }

    @cached_property
    def energies(self) -> Array:
        """Of the radial strain, as in the paper, unless only the longitudinal shows the wave."""
        strain = self.radial if self.radial.shows_wave else self.longitudinal
        return waves.energies(strain.values, strain.positions)

    @property
    def direction(self) -> str:
        ratio = waves.energy_ratio(self.energies.sum(axis=0))
        direction = "c2f" if ratio > 0 else "f2c"
        return direction if abs(ratio) > LEAST_RATIO and direction in self.wave.travelling else "none"


class Motion:
    def __init__(self, signals: Signals) -> None:
        self.walls = {wall: Wall(*(signals[wall, axis] for axis in AXES)) for wall in WALLS}

    @property
    def wave_detected(self) -> bool:
        return any(wall.wave.is_present for wall in self.walls.values())

    @cached_property
    def ratios(self) -> Array | None:
        """(wall, window): each wall's direction over time, if a wave travels in both."""
        if not all(wall.wave.travelling for wall in self.walls.values()):
            return None
        return np.array([waves.energy_ratio(wall.energies) for wall in self.walls.values()])

    @property
    def share_in_step(self) -> float | None:
        """Of the windows, those in which both walls have a direction and it is the same."""
        if self.ratios is None:
            return None
        return float(np.mean((self.ratios > LEAST_RATIO).all(axis=0) | (self.ratios < -LEAST_RATIO).all(axis=0)))

    @property
    def features(self) -> dict[str, float | None]:
        found: dict[str, float | None] = dict.fromkeys(FEATURES)
        for name, wall in self.walls.items():
            for axis in AXES:
                found |= {f"{kind}_{name}_{axis}": value for kind, value in wall.features[axis].items()}
            found |= {f"velocity_{name}_{way}": peak.mm_per_s for way, peak in wall.wave.travelling.items()}
        if self.ratios is not None:
            found |= {f"coordination_{kind}": value for kind, value in coordination(*self.ratios).items()}
        return found


def coordination(anterior: Array, posterior: Array) -> dict[str, float]:
    covariance = np.mean((anterior - anterior.mean()) * (posterior - posterior.mean()))
    spread = anterior.var() + posterior.var() + (anterior.mean() - posterior.mean()) ** 2
    either_way = [(anterior, posterior), (posterior, anterior)]
    measures = {
        "cc": covariance / max(anterior.std() * posterior.std(), 1e-12),
        "mse": np.mean((anterior - posterior) ** 2),
        "hd": max(np.abs(others - value).min() for values, others in either_way for value in values),
        "ed": np.linalg.norm(anterior - posterior),
        "ccc": 2 * covariance / max(spread, 1e-12),
    }
    return {name: float(value) for name, value in measures.items()}


def _contraction_frequency(strain: Array) -> float:
    """Half the zero crossings a minute."""
    clear = np.flatnonzero(np.abs(strain) > DEAD_BAND * strain.std())
    return np.count_nonzero(np.diff(strain[clear] > 0)) / 2 / (len(strain) / STEPS_A_MINUTE)


def _mean_frequency(strain: Array) -> Array:
    """For each place. The window keeps the recording's cut ends from spreading power upwards."""
    power = np.abs(np.fft.rfft(strain * np.hanning(len(strain))[:, None], axis=0)) ** 2
    return np.fft.rfftfreq(len(strain), 1 / STEPS_A_MINUTE) @ power / np.maximum(power.sum(axis=0), 1e-30)
