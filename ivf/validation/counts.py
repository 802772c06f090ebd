"""How a trial judges predicted counts. A question with several counts runs a trial for each `stage`."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ivf.validation.checks import by_age, cases, either
from ivf.validation.folds import HeldOut
from ivf.validation.groups import subgroups
from ivf.validation.interface import Array, Table
from ivf.validation.metrics import TAIL, mean_interval, pearson, standard_error
from ivf.validation.report import Check, Code, Entry, Verdict
from ivf.validation.trial import Losses, Scoring, Trial

NOISE = 3  # standard errors
LEAST_TO_TELL = 30
THIRDS = ("lowest", "middle", "highest")
POINTS_PLOTTED = 400


@dataclass(frozen=True, kw_only=True)
class CountScores(Entry):
    stage: str = ""
    rows: int = 0
    observed: float | None = None
    predicted: float | None = None
    rmse: float | None = None
    mae: float | None = None
    mae_interval: Sequence[float] | None = None
    r: float | None = None
    within_3: float | None = None
    within_5: float | None = None
    coverage: float | None = None  # of the 80% range


@dataclass(frozen=True)
class GroupCounts:
    label: str
    rows: int
    predicted: float
    observed: float
    mae: float


@dataclass(frozen=True, kw_only=True)
class CountDetails:
    points: Sequence[Sequence[float]]  # predicted against actual, for a sample of the rows
    subgroups: Sequence[GroupCounts]


class Ranked(NamedTuple):
    """One entry in each array for each row."""

    held: HeldOut
    mean: Array
    observed: Array
    counted: Array  # whether the count is known exactly
    under: Array  # how far it counts as under the 80% range, from 0 to 1
    over: Array
    log_losses: Array

    @property
    def coverage(self) -> float:
        return float(1 - self.under.mean() - self.over.mean())

    @property
    def errors(self) -> Array:
        """Only for the rows that were counted."""
        return np.abs(self.mean - self.observed)[self.counted]


CountTrial = Trial[Ranked, CountScores]


@dataclass(frozen=True, kw_only=True)
class Counts(Scoring[Ranked, CountScores]):
    """A method predicts the mean under the name of the `outcome`, which every row has. The inputs include `age`.

    A question says in `at_most` what distribution its methods' predictions stand for.
    """

    entry_type = CountScores

    outcome: str
    unit: str  # what is counted, in the plural
    stage: str = ""

    @abstractmethod
    def at_most(self, counts: Array, held: HeldOut) -> Array:
        """Each row's chance of its count or fewer. A count may be −1, or infinite."""

    def gives_a_distribution(self, predicted: Table) -> bool:
        """Rather than a mean, with a range made from its errors."""
        return True

    def bounds(self, observed: Table) -> tuple[Array, Array]:
        """The least and the most that each count may have been."""
        return observed[self.outcome], observed[self.outcome]

    def judge(self, held: HeldOut) -> Ranked:
        """A range of small whole numbers over-covers, so each count is judged by its randomised rank.

        That lies anywhere between the chance of fewer and the chance of no more. The draw is averaged out, not made.
        """
        least, most = self.bounds(held.sample.observed)
        fewer, no_more = self.at_most(least - 1, held), self.at_most(most, held)
        width = np.maximum(no_more - fewer, 1e-9)
        under, over = np.clip((TAIL - fewer) / width, 0, 1), np.clip((no_more - (1 - TAIL)) / width, 0, 1)
        mean, observed = held.predicted[self.outcome], held.sample.observed[self.outcome]
        return Ranked(held, mean, observed, least == most, under, over, -np.log(width))

    def scores(self, tested: Ranked, method: str, label: str) -> CountScores:
        """A row that was not counted enters only the means and the coverage."""
        errors = tested.errors
        return CountScores(
            method=method,
            label=label,
            stage=self.stage,
            rows=len(tested.mean),
            observed=float(tested.observed.mean()),
            predicted=float(tested.mean.mean()),
            rmse=float(np.sqrt(np.mean(errors**2))),
            mae=float(errors.mean()),
            mae_interval=mean_interval(errors),
            r=pearson(tested.mean[tested.counted], tested.observed[tested.counted]),
            within_3=float(np.mean(errors <= 3)),
            within_5=float(np.mean(errors <= 5)),
            coverage=tested.coverage,
        )

    def checks(self, tested: Ranked, scores: CountScores) -> Iterator[Check]:
        mean_holds = agree(tested.mean, tested.observed, 0.05 * tested.observed.mean())
        figures = f"{tested.mean.mean():.1f} predicted and {tested.observed.mean():.1f} observed"
        yield either(Code.CALIBRATED, mean_holds, f"Mean number of {self.unit}: {figures}.", self.outcome)
        yield from by_age(self.outcome, self.unit, _bands(tested))
        yield self._range_holds(tested)
        yield self._range_holds_throughout(tested)

    def losses(self, ours: Ranked, theirs: Ranked) -> Losses:
        """Counts are skewed, so the mean error favours whichever predicts too few. It is for want of a distribution."""
        if self.gives_a_distribution(ours.held.predicted) and self.gives_a_distribution(theirs.held.predicted):
            return Losses(ours.log_losses, theirs.log_losses)
        return Losses(ours.errors, theirs.errors, f"mean error {{:.2f}} against {{:.2f}} {self.unit}")

    def _range_holds(self, tested: Ranked) -> Check:
        wanted = 1 - 2 * TAIL
        allowed = _allowed(wanted, len(tested.mean), 0.05)
        text = (
            f"The 80% range held {tested.coverage:.0%} of counts, "
            f"where {wanted - allowed:.0%} to {wanted + allowed:.0%} is allowed."
        )
        return either(Code.RANGE_HOLDS, abs(tested.coverage - wanted) <= allowed, text, self.outcome)

    def _range_holds_throughout(self, tested: Ranked) -> Check:
        """A range made from past errors holds 80% of all counts even around random numbers, but not in each third."""
        thirds = np.array_split(np.argsort(tested.mean, kind="stable"), len(THIRDS))
        share, side, third = max(
            (float(outside[rows].mean()), side, third)
            for side, outside in (("under", tested.under), ("over", tested.over))
            for third, rows in zip(THIRDS, thirds, strict=True)
        )
        most = TAIL + _allowed(TAIL, len(thirds[-1]), 0.08)
        text = (
            f"The range missed most in the {third} third of predictions: {share:.0%} of counts were {side} it, "
            f"where {TAIL:.0%} is expected and {most:.0%} is allowed."
        )
        return either(Code.RANGE_HOLDS_THROUGHOUT, share <= most, text, self.outcome)


def count_details(tested: Ranked) -> CountDetails:
    shown = np.random.default_rng(0).permutation(np.flatnonzero(tested.counted))[:POINTS_PLOTTED]
    groups = []
    for label, members in subgroups(tested.held.sample.inputs):
        if (rows := members & tested.counted).any():
            mean, observed = tested.mean[rows], tested.observed[rows]
            error = float(np.abs(mean - observed).mean())
            groups.append(GroupCounts(label, len(mean), float(mean.mean()), float(observed.mean()), error))
    return CountDetails(
        points=np.column_stack([tested.mean.round(1), tested.observed])[shown].tolist(), subgroups=groups
    )


def _bands(tested: Ranked) -> Iterator[tuple[Verdict, str]]:
    for label, rows in subgroups(tested.held.sample.inputs):
        mean, observed = tested.mean[rows], tested.observed[rows]
        if len(observed) < LEAST_TO_TELL:
            yield Verdict.TOO_FEW, f"{label.lower()}, {cases(len(observed))}"
        else:
            verdict = Verdict.PASSED if agree(mean, observed, 0.1 * observed.mean()) else Verdict.FAILED
            yield verdict, f"{label.lower()}, {mean.mean():.1f} predicted and {observed.mean():.1f} observed"


def believable_ratio(outcome: str, times: float, limits: tuple[float, float], *, finding: str, advice: str) -> Check:
    """A model learns the wrong column as readily as the right one. `times` is the clinic's mean over the published."""
    least, most = limits
    passed, text = least <= times <= most, f"{finding.format(times)}, where {least} to {most} is believable."
    return either(Code.BELIEVABLE, passed, text if passed else f"{text} {advice}", outcome)


def agree(predicted: Array, observed: Array, negligible: float) -> bool:
    """Their means, within what is negligible or within sampling noise."""
    gaps = predicted - observed
    return bool(abs(gaps.mean()) <= max(negligible, NOISE * standard_error(gaps)))


def _allowed(share: float, rows: int, negligible: float) -> float:
    return max(negligible, NOISE * (share * (1 - share) / rows) ** 0.5)
