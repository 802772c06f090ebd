"""Validates and fits each link of the chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ivf.chance.age_alone import fit_egg_age_alone
from ivf.chance.candidates import CANDIDATES, METHODS, Difference, Level
from ivf.chance.chain import Chain, Link, for_step, kind_of_cycle
from ivf.chance.past_cases import NO_CASES, PastCases
from ivf.chance.report import ChanceReport, LaterLink
from ivf.validation import history
from ivf.validation.chances import Chances, ChanceTrial, needs_of_a_chance
from ivf.validation.checks import check, excused
from ivf.validation.follow_up import BIRTHS
from ivf.validation.interface import Endpoint, Learner, Model, Progress, Sample, Table
from ivf.validation.report import Code, Verdict
from ivf.validation.trial import Contestant, Trial, within

LABELS = {
    "pregnancy": "Pregnancy from a cycle's first transfer",
    "live_birth": "Live birth from a cycle's first transfer",
    BIRTHS: "Live birth per pregnancy",
    "later_birth": "Live birth from a retrieval's later transfers",
}
LEAST_PATIENTS = {BIRTHS: 20, "later_birth": 50}
LEAST_OF_A_KIND = 10


@dataclass(frozen=True, kw_only=True)
class ChanceLearner(Learner[ChanceReport]):
    methods: tuple[type[Model], ...] = CANDIDATES
    report_type: type[ChanceReport] = ChanceReport
    comparisons: tuple[Contestant, ...] = ()  # validated and shown beside the methods, but never served

    def needs(self, observed: Sequence[Mapping[str, float]], rows_are: str) -> dict[str, tuple[int, int]]:
        return needs_of_a_chance([each.get("pregnancy", each.get("live_birth", 0)) for each in observed], rows_are)

    def validate(self, sample: Sample, active_method: str | None, progress: Progress) -> ChanceReport:
        """A failure in the step to a birth bars the model. One in the later transfers only leaves that link out."""
        first = "pregnancy" if "pregnancy" in sample.observed else "live_birth"
        steps = (BIRTHS, "later_birth") if first == "pregnancy" else ("later_birth",)
        later_links = {step: self._later_link(sample, step) for step in steps}

        endpoint, rows, scoring = Endpoint(first, LABELS[first]), _for_link(sample, first), _scoring(first)
        of_the_history = [
            *history.first_step_followed_up(endpoint, sample),
            *history.believable(endpoint, rows.observed["success"], rows.inputs["start"]),
            *(later_links[BIRTHS].checks if BIRTHS in later_links else ()),
        ]
        trial = Trial(
            scoring,
            rows,
            candidates=[*self._candidates(), *self.comparisons],
            rivals=[Contestant.age_alone(fit_egg_age_alone)],
            active_method=active_method,
            further_checks=lambda _: of_the_history,
            progress=within(progress, 0, 0.9),
        )
        progress(0.9, "Describing the history")
        report = ChanceReport(
            **vars(scoring.report(trial)), first_link=first, past_cases=_past_cases(trial), later_links=later_links
        )
        return self.with_papers(report, trial)

    def with_papers(self, report: ChanceReport, trial: ChanceTrial) -> ChanceReport:
        """For a learner that compares the papers' methods to add what they show."""
        return report

    def fit(self, sample: Sample, report: ChanceReport) -> Chain:
        links = {report.first_link: Link(self._fitted(sample, report.first_link, report.chosen), report.past_cases)}
        for step, link in report.later_links.items():
            if link.passed:
                links[step] = Link(self._fitted(sample, step, link.method), link.past_cases)
            elif step == BIRTHS:
                links[step] = Link(Level.none(), NO_CASES)
        return Chain(links, _kinds(sample.inputs), float(np.median(sample.inputs["egg_age"])))

    def load(self, method: str, stored: Mapping[str, Any]) -> Chain:
        return Chain.from_json(stored)

    def _candidates(self) -> list[Contestant]:
        return [Contestant.serving(method, excused_where_thin=True) for method in self.methods]

    def _fitted(self, sample: Sample, step: str, method: str) -> Difference:
        rows = _for_link(sample, step)
        return METHODS[method].fit(rows.inputs, rows.observed)

    def _later_link(self, sample: Sample, step: str) -> LaterLink:
        """These have fewer rows, so only the methods that may serve are tried, and with no rival."""
        label, rows = LABELS[step], _for_link(sample, step)
        found = [
            *history.later_step_followed_up(Endpoint(step, label), sample),
            *history.believable(Endpoint(step, label), rows.observed["success"], rows.inputs["start"]),
        ]
        if (patients := len(set(rows.patients))) < LEAST_PATIENTS[step]:
            text = f"It is known for {patients} patients, and {LEAST_PATIENTS[step]} are needed."
            too_few = f"Too few to tell for {label.lower()}, so the published figures stand. {text}"
            found.append(excused(check(Code.CALIBRATED, Verdict.TOO_FEW, too_few, step)))
            return LaterLink(label=label, text=text, checks=found)

        trial = Trial(_scoring(step), rows, candidates=self._candidates(), further_checks=lambda _: found)
        return LaterLink(
            label=label,
            text=f"{trial.chosen.label}, on {len(rows.patients):,} cycles.",
            method=trial.chosen.method,
            passed=trial.chosen.passed,
            checks=trial.chosen.checks,
            past_cases=_past_cases(trial),
        )


def _past_cases(trial: ChanceTrial) -> PastCases:
    sample, predicted, _ = trial.tested[trial.chosen.method]
    return PastCases.of(predicted["success"].round(3), sample.observed["success"])


def _scoring(step: str) -> Chances:
    return Chances([Endpoint("success", LABELS[step])])


def _for_link(sample: Sample, step: str) -> Sample:
    outcome = sample.observed.get(step, np.full(len(sample.patients), np.nan))
    rows = replace(sample, inputs=for_step(sample.inputs, step), observed={"success": outcome})
    return rows.where(~np.isnan(outcome))


def _kinds(inputs: Table) -> list[str]:
    return [
        kind_of_cycle(frozen=frozen, donor=donor)
        for frozen, donor in product([False, True], repeat=2)
        if np.sum((inputs["frozen"] == frozen) & (inputs["donor"] == donor)) >= LEAST_OF_A_KIND
    ]
