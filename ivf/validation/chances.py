"""How a trial judges predicted chances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ivf.validation.chance_scores import (
    ChanceScores,
    EndpointDetails,
    EndpointScores,
    ProbabilityReport,
    by_subgroup,
    curves,
    endpoint_scores,
)
from ivf.validation.checks import FINDINGS, by_age, cases, check
from ivf.validation.folds import HeldOut
from ivf.validation.follow_up import BIRTHS
from ivf.validation.groups import age_bands
from ivf.validation.interface import Array, Endpoint, Sample, Table
from ivf.validation.metrics import log_losses
from ivf.validation.report import Check, Code, Verdict
from ivf.validation.trial import Losses, Scoring, Trial

# The sum of p(1 − p) at which odds that are off by a factor of two are caught nine times in ten.
LEAST_INFORMATION = 40
BY_CHANCE = 0.001  # on each side, in each band
NEGLIGIBLE_GAP, NEGLIGIBLE_ODDS = 0.01, 1.25

ChanceTrial = Trial[HeldOut, ChanceScores]


@dataclass(frozen=True)
class Chances(Scoring[HeldOut, ChanceScores]):
    """A method predicts each endpoint under its name. The inputs include `age`."""

    entry_type = ChanceScores

    endpoints: Sequence[Endpoint]

    def judge(self, held: HeldOut) -> HeldOut:
        return held

    def scores(self, tested: HeldOut, method: str, label: str) -> ChanceScores:
        sample, predicted, folds = tested
        endpoints = {
            name: endpoint_scores(own_label, sample.observed[name], predicted.get(part_of or name), folds)
            for name, own_label, _, part_of in self.endpoints
        }
        return ChanceScores(
            method=method, label=label, log_loss=float(self._losses(tested).mean()), endpoints=endpoints
        )

    def checks(self, tested: HeldOut, scores: ChanceScores) -> Iterator[Check]:
        sample, predicted, _ = tested
        for endpoint in self.endpoints:
            name = endpoint.name
            if (endpoint.part_of or name) not in predicted:
                continue
            yield calibrated(name, scores.endpoints[name])
            if endpoint.scored or name == BIRTHS:
                yield from by_age(name, endpoint.label, _bands(sample.inputs, sample.observed[name], predicted[name]))

    def losses(self, ours: HeldOut, theirs: HeldOut) -> Losses:
        return Losses(self._losses(ours), self._losses(theirs))

    def report(self, trial: ChanceTrial) -> ProbabilityReport:
        """The trial's, with the chosen method's curves and subgroups."""
        (sample, predicted, folds), details = trial.tested[trial.chosen.method], {}
        for endpoint in self.endpoints:
            figures = sample.observed[endpoint.name], predicted[endpoint.part_of or endpoint.name], folds
            details[endpoint.name] = EndpointDetails(curves(*figures), by_subgroup(sample.inputs, *figures))
        return ProbabilityReport(**vars(trial.report()), details=details)

    def is_too_thin(self, sample: Sample) -> bool:
        """Whether some age band is sure to have too few to tell, whatever is predicted: p(1 − p) is at most ¼."""
        return any(
            np.sum(members & ~np.isnan(sample.observed[endpoint.name])) / 4 < LEAST_INFORMATION
            for endpoint in self.endpoints
            if endpoint.scored
            for _, members in age_bands(sample.inputs)
        )

    def _losses(self, tested: HeldOut) -> Array:
        scored = [endpoint.name for endpoint in self.endpoints if endpoint.scored]
        return np.sum([log_losses(tested.sample.observed[name], tested.predicted[name]) for name in scored], axis=0)


def needs_of_a_chance(outcomes: Sequence[float], rows_are: str) -> dict[str, tuple[int, int]]:
    """As `Learner.needs`."""
    successes = sum(outcome == 1 for outcome in outcomes)
    return {
        f"{rows_are} with a known outcome": (100, len(outcomes)),
        f"successes among the {rows_are}": (10, successes),
        f"failures among the {rows_are}": (10, len(outcomes) - successes),
    }


def calibrated(name: str, scores: EndpointScores) -> Check:
    outcome = scores.label.lower()
    if scores.calibrated is None:
        return check(Code.CALIBRATED, Verdict.TOO_FEW, f"Too few to tell for {outcome}: {cases(scores.rows)}.", name)
    verdict = _verdict(not scores.calibrated, scores.information)
    text = (
        f"{FINDINGS[verdict]} for {outcome}: {scores.predicted:.1%} predicted and {scores.observed:.1%} "
        f"observed in {cases(scores.rows)}, with a mean gap of {scores.calibration_error:.3f} "
        f"where {scores.calibration_allowed:.3f} is allowed."
    )
    return check(Code.CALIBRATED, verdict, text, name)


def _bands(inputs: Table, observed: Array, predicted: Array) -> Iterator[tuple[Verdict, str]]:
    for band, members in age_bands(inputs):
        rows = members & ~np.isnan(observed)
        if not rows.any():
            yield Verdict.TOO_FEW, f"{band.lower()}, no cases"
            continue
        seen, chances = observed[rows], predicted[rows]
        figures = f"{chances.mean():.1%} predicted and {seen.mean():.1%} observed in {cases(len(seen))}"
        yield _verdict(_is_off(seen, chances), float(chances @ (1 - chances))), f"{band.lower()}, {figures}"


def _verdict(is_off: bool, information: float) -> Verdict:
    if is_off:
        return Verdict.FAILED
    return Verdict.PASSED if information >= LEAST_INFORMATION else Verdict.TOO_FEW


def _is_off(observed: Array, predicted: Array) -> bool:
    """By more than chance, and by enough to matter. The test is exact, since a band may have no success at all."""
    from scipy.stats import binom  # SciPy takes longer to import than a page may take

    rows, successes, chance = len(observed), observed.sum(), predicted.mean()
    by_chance = min(binom.cdf(successes, rows, chance), binom.sf(successes - 1, rows, chance))
    odds = (successes + 0.5) / (rows - successes + 0.5) / (chance / (1 - chance))
    matters = abs(successes / rows - chance) > NEGLIGIBLE_GAP and max(odds, 1 / odds) > NEGLIGIBLE_ODDS
    return bool(by_chance < BY_CHANCE and matters)
