"""The yield before stimulation. The reference or the clinic's data gives the level; trials give the dose's effect.

Doctors give more to poor responders, so a dose effect that was fitted to their cycles would point the wrong way.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ivf.dose import reference
from ivf.dose.counts import fit_counts
from ivf.dose.table import has_all
from ivf.fitting.features import Feature, Features
from ivf.validation.interface import Array, CannotFit, Table

# A Hill curve through the trials' yields against 200 IU: 0.65 at 100, 0.92 at 150 and 1.04 at 300.
HALF_EFFECT_IU, STEEPNESS, USUAL_IU = 88, 3.6, 200
MARKERS = ("amh_ng_ml", "afc")
INPUTS = ("age", "amh_ng_ml", "afc", "fsh_iu_l", "weight_kg", "protocol")
LEAST_ROWS = 50
LEVELS = 0.1, 80
# How much of an earlier surprise is expected again, until the clinic's repeat cycles say otherwise.
CARRY_OVER, CARRY_OVER_SD = 0.4, 0.2
# How far a clinic's slopes are expected to lie from the reference's. Its level differs as clinics do.
SLOPE_SD = 0.2

RISES, FALLS, FREE = (0, None), (None, 0), (None, None)


class Term(NamedTuple):
    field: str
    shape: Callable[[Array], Array]
    bounds: tuple[float | None, float | None]  # of its slope


TERMS = {
    "age": Term("age", lambda age: age / 10, FALLS),
    "age over 36": Term("age", lambda age: np.maximum(age - 36, 0) / 10, FALLS),
    "AMH": Term("amh_ng_ml", lambda amh: np.log(amh + 0.1), RISES),
    "follicle count": Term("afc", np.log1p, RISES),
    "FSH": Term("fsh_iu_l", lambda fsh: np.log(np.clip(fsh, 3, 40)), FALLS),
    "weight": Term("weight_kg", np.log, FREE),
}


def dose_effect(dose_iu: Array) -> Array:
    """The yield as a multiple of that at 200 IU."""
    return (1 + (HALF_EFFECT_IU / USUAL_IU) ** STEEPNESS) / (1 + (HALF_EFFECT_IU / dose_iu) ** STEEPNESS)


class Formula(NamedTuple):
    """For patients who have these markers. Another input that is missing is taken as typical."""

    markers: Sequence[str]
    centres: Mapping[str, float]
    coefficients: Sequence[float]
    size: float

    @classmethod
    def published(cls, markers: Sequence[str]) -> Self:
        found = reference.REGRESSIONS[tuple(markers)]
        slopes = {"age": 10 * found.by_year, "AMH": found.by_amh, "follicle count": found.by_afc}
        slopes = {name: slope for name, slope in slopes.items() if slope}
        centres = dict.fromkeys(slopes, 0.0) | {"age": reference.CENTRE_AGE / 10}
        intercept = found.intercept + math.log(reference.SHARE_AT_200_IU)
        return cls(markers, centres, [intercept, *slopes.values()], found.size)

    def coefficients_about(self, centres: Mapping[str, float]) -> Array:
        """The same formula for terms that are centred elsewhere. A term that it lacks has no effect."""
        intercept, slopes = self.coefficients[0], dict(zip(self.centres, self.coefficients[1:], strict=True))
        intercept += sum(slope * (centres[name] - self.centres[name]) for name, slope in slopes.items())
        return np.array([intercept, *(slopes.get(name, 0) for name in centres)])


@dataclass(frozen=True)
class CountModel:
    features: Features
    usual_effect: float  # for a cycle whose dose is not recorded
    formulas: Sequence[Formula] = ()
    carry_over: float = CARRY_OVER
    size_after_a_cycle: float | None = None

    @classmethod
    def published(cls) -> Self:
        """The range of its source's inputs is not known, so none is said to be outside it."""
        features = Features(Feature(name, (), (), (0, math.inf)) for name in ("age", *MARKERS))
        return cls(features, 1.0, [Formula.published(markers) for markers in reference.REGRESSIONS])

    @classmethod
    def fit(cls, inputs: Table, observed: Table) -> Self:
        effects = dose_effect(inputs["starting_dose_iu"])
        usual = 1.0 if np.isnan(effects).all() else float(np.exp(np.nanmean(np.log(effects))))
        model = cls(Features.of(inputs, [name for name in INPUTS if name in inputs]), usual)
        formulas = [
            model.formula(markers, inputs, observed)
            for markers in reference.REGRESSIONS
            if set(markers) <= set(model.features.names) and has_all(inputs, markers).sum() >= LEAST_ROWS
        ]
        if not formulas:
            raise CannotFit(f"Neither AMH nor the follicle count is known, and varies, in {LEAST_ROWS} stimulations.")
        model = replace(model, formulas=formulas)

        level, _ = model._from_markers(inputs)
        if not (again := ~np.isnan(level * inputs["previous_oocytes"])).any():
            return model
        surprise, offset = model._surprise(inputs, level)[again, None], np.log(level * model.effect(inputs))[again]
        outcome = observed["oocytes"][again], observed["censored"][again]
        fitted = fit_counts(surprise, offset, *outcome, bounds=[(0, 0.9)], prior=CARRY_OVER, prior_sd=CARRY_OVER_SD)
        size = fitted.size if again.sum() >= LEAST_ROWS else None
        return replace(model, carry_over=float(fitted.coefficients[0]), size_after_a_cycle=size)

    def formula(self, markers: Sequence[str], inputs: Table, observed: Table, *, free_dose: bool = False) -> Formula:
        """The reference's formula is its prior.

        With `free_dose`, the last coefficient is the effect of 75 IU as the data alone gives it.
        """
        rows = has_all(inputs, [*markers, "starting_dose_iu"] if free_dose else markers)
        terms = {name: values[rows] for name, values in self._terms(markers, inputs).items()}
        centres = {name: float(np.nanmean(values)) for name, values in terms.items() if not np.isnan(values).all()}
        design, offset = _design(terms, centres), np.log(self.effect(inputs))[rows]
        bounds = [FREE, *(TERMS[name].bounds if name in TERMS else FREE for name in centres)]
        prior = Formula.published(markers).coefficients_about(centres)
        prior_sd = np.r_[reference.BETWEEN_CLINICS_SD, np.full(len(centres), SLOPE_SD)]
        if free_dose:
            design, offset = np.c_[design, inputs["starting_dose_iu"][rows] / 75 - 3], np.zeros(len(offset))
            bounds, prior, prior_sd = [*bounds, FREE], np.r_[prior, 0], np.r_[prior_sd, 1]
        outcome = observed["oocytes"][rows], observed["censored"][rows]
        fitted = fit_counts(design, offset, *outcome, bounds=bounds, prior=prior, prior_sd=prior_sd)
        return Formula(markers, centres, fitted.coefficients.tolist(), fitted.size)

    def predict(self, inputs: Table) -> Table:
        """The yield is negative binomial, with the mean `oocytes` at the row's own dose, and `size`.

        `level` is the mean at 200 IU. `first_level` and `first_size` leave her last yield out.
        All are NaN without a marker that it knows.
        """
        first_level, first_size = self._from_markers(inputs)
        surprise = self._surprise(inputs, first_level)
        level = np.clip(first_level * np.exp(self.carry_over * np.nan_to_num(surprise)), *LEVELS)
        return {
            "oocytes": level * self.effect(inputs),
            "size": np.where(np.isnan(surprise), first_size, self.size_after_a_cycle or first_size),
            "level": level,
            "first_level": np.clip(first_level, *LEVELS),
            "first_size": first_size,
        }

    def markers_used(self, hers: Collection[str]) -> Sequence[str]:
        for formula in self.formulas:
            if set(formula.markers).issubset(hers):
                return formula.markers
        return ()

    def effect(self, inputs: Table, dose: str = "starting_dose_iu") -> Array:
        return np.nan_to_num(dose_effect(inputs[dose]), nan=self.usual_effect)

    def _from_markers(self, inputs: Table) -> tuple[Array, Array]:
        level, size = np.full((2, len(inputs["age"])), np.nan)
        for formula in reversed(self.formulas):
            rows = has_all(inputs, formula.markers)
            design = _design(self._terms(formula.markers, inputs), formula.centres)
            level[rows], size[rows] = np.exp(design @ formula.coefficients)[rows], formula.size
        return level, size

    def _surprise(self, inputs: Table, level: Array) -> Array:
        """Her last yield against what her markers would have led one to expect at that dose."""
        return np.log((inputs["previous_oocytes"] + 1) / (level * self.effect(inputs, "previous_dose_iu") + 1))

    def _terms(self, markers: Sequence[str], inputs: Table) -> Table:
        # Age keeps the reference's effect even where the clinic's patients are all of one age.
        columns = {"age": inputs["age"], **dict(zip(self.features.names, self.features.matrix(inputs).T, strict=True))}
        usable = columns.keys() - (set(MARKERS) - set(markers))
        terms = {name: term.shape(columns[term.field]) for name, term in TERMS.items() if term.field in usable}
        for code, protocol in enumerate(self.protocols):
            terms[f"protocol: {protocol}"] = np.where(
                np.isnan(columns["protocol"]), np.nan, columns["protocol"] == code
            )
        return terms

    @property
    def protocols(self) -> Sequence[str]:
        return next((feature.categories for feature in self.features if feature.name == "protocol"), ())

    @property
    def ranges(self) -> Mapping[str, Sequence[float]]:
        return self.features.ranges

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        parts = {
            "features": Features.from_json(stored["features"]),
            "formulas": [Formula(*f) for f in stored["formulas"]],
        }
        return cls(**{**stored, **parts})


def _design(terms: Table, centres: Mapping[str, float]) -> Array:
    centred = [np.nan_to_num(terms[name] - centre) for name, centre in centres.items()]
    return np.column_stack([np.ones(len(centred[0])), *centred])
