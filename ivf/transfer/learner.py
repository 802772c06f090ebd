from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ivf.fitting.age_alone import fit_age_alone
from ivf.transfer import evidence
from ivf.transfer.embryo_uterus import EmbryoUterus, reference
from ivf.transfer.endpoints import ENDPOINTS
from ivf.transfer.repaired import RepairedHierarchy
from ivf.transfer.report import TransferReport
from ivf.validation import history
from ivf.validation.chances import Chances, ChanceTrial, needs_of_a_chance
from ivf.validation.checks import either
from ivf.validation.folds import FOLDS
from ivf.validation.follow_up import BIRTHS
from ivf.validation.interface import Learner, Model, Progress, Sample, Table
from ivf.validation.report import Check, Code
from ivf.validation.trial import Contestant, Trial, within

LEAST_TWINS_TO_MISS = 5
ROWS_IF_BARRED = 5000


@dataclass(frozen=True, kw_only=True)
class TransferLearner(Learner[TransferReport]):
    methods: tuple[type[Model], ...] = (EmbryoUterus, RepairedHierarchy)
    reference: Callable[[], Model] = reference
    report_type: type[TransferReport] = TransferReport
    comparisons: tuple[Contestant, ...] = ()  # validated and shown beside the methods, but never served

    def needs(self, observed: Sequence[Mapping[str, float]], rows_are: str) -> dict[str, tuple[int, int]]:
        return needs_of_a_chance([each["pregnancy"] for each in observed], rows_are)

    def validate(self, sample: Sample, active_method: str | None, progress: Progress) -> TransferReport:
        scoring, published = Chances(ENDPOINTS), self.reference()
        of_the_history = list(_history_checks(sample, published.predict(sample.inputs)))
        serving = [_contestant(method, scoring.is_too_thin(sample), active_method) for method in self.methods]
        by_age = partial(fit_age_alone, [each for each in ENDPOINTS if not each.part_of])
        share = 0.9 * FOLDS / max(FOLDS, self.repeats)
        trial = Trial(
            scoring,
            sample,
            candidates=[*serving, *self.comparisons],
            rivals=[Contestant.published(published), Contestant.age_alone(by_age)],
            active_method=active_method,
            further_checks=lambda method: [*of_the_history, *_graded_enough(method, sample.inputs)],
            progress=within(progress, 0, share),
        )
        report = TransferReport(
            **vars(scoring.report(trial)),
            not_learnt=list(evidence.not_learnt(sample)),
            grades=evidence.viability_by_grade(sample),
        )
        return self.with_papers(report, trial, within(progress, share, 1))

    def with_papers(self, report: TransferReport, trial: ChanceTrial, progress: Progress) -> TransferReport:
        """For a learner that compares the papers' methods to add what they show."""
        return report


def _contestant(method: type[Model], is_too_thin: bool, active_method: str | None) -> Contestant:
    """One that a thin age band is sure to bar is in effect only compared, unless it is the one to beat."""
    contestant = Contestant.serving(method, excused_where_thin=method is EmbryoUterus)
    if is_too_thin and not contestant.excused_where_thin and method.name != active_method:
        return replace(contestant, most_rows=ROWS_IF_BARRED)
    return contestant


def _history_checks(sample: Sample, published: Table) -> Iterator[Check]:
    endpoints = {each.name: each for each in ENDPOINTS}
    yield from history.first_step_followed_up(endpoints["pregnancy"], sample)
    yield from history.later_step_followed_up(endpoints[BIRTHS], sample)
    for step in ("pregnancy", BIRTHS):
        yield from history.believable(endpoints[step], sample.observed[step], published[step])

    expected = published["twins_per_pregnancy"][~np.isnan(sample.observed["twins_per_pregnancy"])].sum()
    if expected >= LEAST_TWINS_TO_MISS and not (sample.observed["heartbeats"] > 1).any():
        text = f"No twins are recorded, where {expected:.0f} are expected. Heartbeats may hold only yes or no."
        yield either(Code.BELIEVABLE, False, text, "twins")


def _graded_enough(method: str, inputs: Table) -> Iterator[Check]:
    """Trees cannot fall back on the published effects of grade."""
    if method == RepairedHierarchy.name and (inputs["unrated"] == 0)[inputs["present"]].mean() < 0.5:
        yield either(Code.SUITS_THE_DATA, False, "It may serve only where most embryos are graded.")
