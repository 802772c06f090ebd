"""The transfer's learner with the papers' methods beside it, compared as the papers compare them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from ivf.papers import ROWS_FOR_THE_OTHERS, ROWS_FOR_TREES
from ivf.papers.dunn import dunn
from ivf.papers.hierarchy import CartHierarchy, LogisticHierarchy, PrintedHierarchy
from ivf.papers.networks import Aode, AveragedNetwork, MostProbableNetwork
from ivf.transfer.evidence import LEAST_CASES, odds_ratios
from ivf.transfer.inputs import OF_THE_EMBRYO, OF_THE_PATIENT, embryo_matrix
from ivf.transfer.learner import TransferLearner
from ivf.transfer.report import Implantations, InputEffect, Repeated, RepeatedAuc, RepeatedMethod, TransferReport
from ivf.validation.chances import ChanceTrial
from ivf.validation.folds import FOLDS, grouped_folds, held_out, some_rows
from ivf.validation.interface import Array, Progress, Sample, take
from ivf.validation.metrics import auc
from ivf.validation.trial import Contestant, attempt

# Each of the paper's three tasks: the outcome observed, and the figure that predicts it.
TASKS = {"pregnancy_single": "pregnancy", "pregnancy_double": "pregnancy", "twins": "twins"}
COMPARISONS = (
    *(Contestant.compared(method, ROWS_FOR_TREES) for method in (PrintedHierarchy, LogisticHierarchy, CartHierarchy)),
    *(Contestant.compared(method, ROWS_FOR_THE_OTHERS) for method in (AveragedNetwork, MostProbableNetwork, Aode)),
)


@dataclass(frozen=True, kw_only=True)
class TransferBesidePapers(TransferLearner):
    comparisons: tuple[Contestant, ...] = COMPARISONS
    repeats: int = FOLDS

    def with_papers(self, report: TransferReport, trial: ChanceTrial, progress: Progress) -> TransferReport:
        return replace(
            report,
            implantations=implantation_aucs(trial),
            repeated=repeated_comparison(trial, report.chosen, self.repeats, progress),
            inputs=importance_and_regression(trial.sample),
        )


def implantation_aucs(trial: ChanceTrial) -> list[Implantations]:
    """For 0, 1 and 2 heartbeats, and for 3 or more. `None` where there are too few, or the method has no figure."""
    heartbeats, found = np.minimum(trial.sample.observed["heartbeats"], 3), []
    for name, (_, predicted, folds) in trial.tested.items():
        pregnancy, triplets = predicted["pregnancy"], predicted.get("triplets")
        twins = np.where(trial.sample.inputs["chosen_for_two"], predicted["twins"], 0)
        chances = [1 - pregnancy, pregnancy - twins, twins - (0 if triplets is None else triplets), triplets]
        areas = [
            _area((heartbeats == count).astype(float), chance, folds) if chance is not None else None
            for count, chance in enumerate(chances)
        ]
        found.append(Implantations(trial.entries[name].label, areas))
    return found


def repeated_comparison(trial: ChanceTrial, chosen: str, repeats: int, progress: Progress) -> Repeated:
    """Each repeat holds out another fifth of the patients. The first five are the trial's own folds."""
    sample, areas = trial.sample, {task: defaultdict[str, list[float]](list) for task in TASKS}
    splits = [split for seed in range(ceil(repeats / FOLDS)) for split in grouped_folds(sample.patients, seed)][
        :repeats
    ]
    for number, (train, test) in enumerate(splits):
        progress(number / len(splits), f"Comparing the methods: repeat {number + 1} of {len(splits)}")
        for name, (_, known, _) in trial.tested.items():
            fit = trial.fit_of(name)
            predicted = (
                take(known, test) if number < FOLDS else attempt(name, partial(held_out, fit, sample, train, test))
            )
            if isinstance(predicted, str):
                continue
            for task, figure in TASKS.items():
                if area := _area(sample.observed[task][test], predicted[figure], np.zeros(len(test))):
                    areas[task][name].append(area)

    tests = {task: dunn(groups) if groups else {} for task, groups in areas.items()}

    def cell(task: str, name: str) -> RepeatedAuc | None:
        values, p = areas[task].get(name), tests[task].get((name, chosen), tests[task].get((chosen, name)))
        return RepeatedAuc(float(np.mean(values)), float(np.std(values)), p) if values else None

    methods = [RepeatedMethod(trial.entries[name].label, [cell(task, name) for task in TASKS]) for name in trial.tested]
    return Repeated(len(splits), methods)


def importance_and_regression(sample: Sample) -> list[InputEffect]:
    """Side by side, as in the paper: how often its trees split on an input, and that input's adjusted odds ratio."""
    inputs, labels = sample.inputs, [*OF_THE_PATIENT.values(), *OF_THE_EMBRYO.values()]
    matrix, counts = embryo_matrix(inputs), inputs["present"].sum(axis=1)
    by_transfer = np.add.reduceat(matrix, np.cumsum(counts) - counts) / counts[:, None]
    regressions = [odds_ratios(by_transfer, sample.observed[task]) for task in TASKS]

    some = sample.where(some_rows(len(counts), ROWS_FOR_THE_OTHERS))
    trees = attempt("importance", partial(PrintedHierarchy.first_level, some.inputs, some.observed))
    splits = {} if isinstance(trees, str) else trees.get_booster().get_score(importance_type="weight")
    total = sum(splits.values())
    rows = [
        InputEffect(label, splits.get(f"f{at}", 0) / total if total else None, [each.get(at) for each in regressions])
        for at, label in enumerate(labels)
    ]
    return sorted((row for row in rows if any(row.odds)), key=lambda row: -(row.importance or 0))


def _area(observed: Array, predicted: Array, folds: Array) -> float | None:
    known = ~np.isnan(observed)
    if min(np.nansum(observed), np.nansum(1 - observed)) < LEAST_CASES:
        return None
    found = auc(observed[known], predicted[known], folds[known])
    return found[0] if found else None
