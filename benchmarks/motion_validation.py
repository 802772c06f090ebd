"""The nested validation on a simulated 62 × 25 table, beside the same search written plainly with scikit-learn."""

import time

import numpy as np
from sklearn.metrics import roc_auc_score

from apps.jobs.actions import silently
from apps.tvus.question import MOTION
from benchmarks.measuring import seconds, show
from ivf.motion.selection import folds
from ivf.motion.validation import features_by_fold
from ivf.validation.interface import Sample
from tests.tvus.plain_search import NAMES, held_out, search, simulated_cohort, unseen_chances

SHUFFLES = 20


def compare(method, inputs, observed):
    table, outcome = np.column_stack([inputs[name] for name in NAMES]), observed["ongoing"] == 1
    start = time.process_time()
    own = [np.array(NAMES)[used].tolist() for used in features_by_fold(held_out(method, inputs, observed))]
    middle = time.process_time()
    plain = [search(method, table[train], outcome[train])[0] for train, _ in folds(outcome, seed=0)]
    return middle - start, time.process_time() - middle, sum(set(a) == set(b) for a, b in zip(own, plain, strict=True))


def main():
    learner, (inputs, observed) = MOTION.learner, simulated_cohort()
    sample = Sample(inputs, observed, np.arange(62), np.full(62, np.nan))
    show(
        "The whole validation: three classifiers, ten repeats",
        f"{seconds(lambda: learner.validate(sample, None, silently)):.1f} s",
    )

    results = {method.label: compare(method, inputs, observed) for method in learner.methods}
    for label, (own, plain, same) in (results | {"All three": np.sum(list(results.values()), axis=0)}).items():
        figures = f"{own:.2f} s against {plain:.1f} s, {plain / own:.0f} times; the same features in {same:.0f} folds"
        show(f"{label}, processor time of one repeat", figures)

    shuffles = [np.random.default_rng(seed).permutation(observed["ongoing"]) for seed in range(SHUFFLES)]
    for method in learner.methods:
        areas = [roc_auc_score(each, unseen_chances(method, inputs, {"ongoing": each})) for each in shuffles]
        show(
            f"{method.label}, AUC over {SHUFFLES} shuffles of the labels", f"{np.mean(areas):.3f} ± {np.std(areas):.3f}"
        )


if __name__ == "__main__":
    main()
