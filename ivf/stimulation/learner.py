"""Validates the clinic's model of mature eggs, beside the published one and two plainer ways to guess."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ivf.stimulation.growth import WINDOW_MM
from ivf.stimulation.model import (
    PUBLISHED_EGGS,
    SCATTER,
    SIZES_MM,
    UNEVENNESS,
    FollicleModel,
    at_most,
    grown,
    log_loss,
    sd_of,
)
from ivf.validation.counts import CountDetails, Counts, CountScores, believable_ratio, count_details
from ivf.validation.folds import Fit, HeldOut
from ivf.validation.interface import Array, Learner, Progress, Sample, Table
from ivf.validation.report import Check, Report
from ivf.validation.trial import Contestant, Trial

LEAST_ROWS = 100
BELIEVABLE = 0.5, 2  # times the published model's eggs
EGGS = "mature_oocytes"


@dataclass(frozen=True)
class SizeEggs:
    size_mm: float
    clinic: float
    published: float


@dataclass(frozen=True, kw_only=True)
class StimulationReport(Report[CountScores]):
    details: CountDetails
    by_size: Sequence[SizeEggs]


@dataclass(frozen=True, kw_only=True)
class MatureEggs(Counts):
    outcome: str = EGGS
    unit: str = "mature eggs"

    def at_most(self, counts: Array, held: HeldOut) -> Array:
        return at_most(counts, held.predicted[EGGS], held.predicted["sd"])


@dataclass(frozen=True, kw_only=True)
class StimulationLearner(Learner[StimulationReport]):
    report_type: type[StimulationReport] = StimulationReport

    def needs(self, observed: Sequence[Mapping[str, float]], rows_are: str) -> dict[str, tuple[int, int]]:
        return {f"{rows_are} with a last scan and a count of mature oocytes": (LEAST_ROWS, len(observed))}

    def validate(self, sample: Sample, active_method: str | None, progress: Progress) -> StimulationReport:
        trial = Trial(
            MatureEggs(),
            sample,
            candidates=[Contestant.serving(FollicleModel, excused_where_thin=True)],
            rivals=[
                Contestant.published(FollicleModel()),
                Contestant.age_alone(_line_on(lambda inputs: inputs["age"])),
                Contestant("window_count", "Count of follicles of 12 to 19 mm", _line_on(window_counts)),
            ],
            active_method=active_method,
            further_checks=lambda _: [_believable(sample)],
            progress=progress,
        )
        report, model = trial.report(), FollicleModel.fit(sample.inputs, sample.observed)
        by_size = [
            SizeEggs(size, model.level * clinic, published)
            for size, clinic, published in zip(SIZES_MM, model.eggs, PUBLISHED_EGGS, strict=True)
        ]
        return StimulationReport(
            **vars(report), details=count_details(trial.tested[report.chosen]), by_size=by_size[1:]
        )


def window_counts(inputs: Table) -> Array:
    sizes = grown(inputs, inputs["mm_a_day"])
    return ((WINDOW_MM[0] <= sizes) & (sizes <= WINDOW_MM[1])).sum(axis=1).astype(float)


def _line_on(feature: Callable[[Table], Array]) -> Fit:
    def fit(inputs: Table, observed: Table) -> Callable[[Table], Table]:
        from scipy.optimize import minimize

        def design(table: Table) -> Array:
            return np.column_stack([np.ones(len(table["age"])), feature(table)])

        def predict(table: Table, spread: Array) -> Table:
            mean = np.maximum(0.1, design(table) @ line)
            return {EGGS: mean, "sd": sd_of(mean, table["days"], *spread)}

        line = np.linalg.lstsq(design(inputs), observed[EGGS])[0]
        start, bounds = np.array([SCATTER, UNEVENNESS]), [(0.05, 10), (0.02, 2)]
        spread = minimize(
            lambda each: log_loss(observed[EGGS], *predict(inputs, each).values()), start, bounds=bounds
        ).x
        return lambda table: predict(table, spread)

    return fit


def _believable(sample: Sample) -> Check:
    published = FollicleModel().predict(sample.inputs)[EGGS]
    return believable_ratio(
        EGGS,
        float(sample.observed[EGGS].mean() / max(published.mean(), 0.01)),
        BELIEVABLE,
        finding="Follicles here give {:.2f} times the published mature eggs",
        advice="Check the mature oocytes, and that the scans list every follicle.",
    )
