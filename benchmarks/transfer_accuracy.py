"""The served transfer model beside the paper's hierarchy on real cycles, and on simulated clinics."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import show
from benchmarks.register import shuffled_rows
from ivf.papers import networks
from ivf.papers.hierarchy import LogisticHierarchy, PrintedHierarchy
from ivf.record.as_of import complete
from ivf.transfer import drift
from ivf.transfer.candidates import Case, embryos_of
from ivf.transfer.embryo_uterus import reference
from ivf.transfer.register import fit_reference
from ivf.transfer.table import chosen_table, planning_table
from ivf.transfer.terms import OF_A_HEARTBEAT
from ivf.validation.interface import take
from ivf.validation.metrics import calibration_error
from tests.building import rows_of
from tests.planning.fitted import fit_on, network_cycles, transfer_sample, transfers

TRAINED_ON, LIMIT = 5828, 0.15


def one_sample(seed):
    register = [row for row in shuffled_rows(seed) if row["embryos_transferred"]]
    rows = complete(register)
    is_test = np.array(
        [place >= TRAINED_ON and row.transfer.embryos_transferred == 2 for place, row in enumerate(rows)]
    )
    sample = transfer_sample(rows)
    train, test = sample.where(slice(TRAINED_ON)), sample.where(is_test)
    priors = {
        "served": fit_reference([row for row, held_out in zip(register, is_test, strict=True) if not held_out]),
        "served, reference from the training rows alone": fit_reference(register[:TRAINED_ON]),
    }
    models = {name: prior.updated(train.inputs, train.observed) for name, prior in priors.items()}
    models["printed"] = PrintedHierarchy.fit(train.inputs, train.observed)
    models["logistic"] = LogisticHierarchy.fit(train.inputs, train.observed)
    profiles = np.unique(reference().predict(test.inputs)["twins"].round(9))
    yield "test rows", {"distinct profiles": len(profiles)}

    # What sampling alone costs: a model of all the rows, scaled to the twins that the training doubles had.
    oracle, doubles = reference().predict, train.where(train.inputs["chosen_for_two"] > 0)
    luck = doubles.observed["twins"].mean() / oracle(doubles.inputs)["twins"].mean()
    error = calibration_error(test.observed["twins"], luck * oracle(test.inputs)["twins"])
    yield "floor from sampling", {"twin calibration error": error}

    pregnant = test.observed["pregnancy"] == 1
    for name, model in models.items():
        chances, twins = model.predict(test.inputs), test.observed["twins"]
        allowed = chances["twins_per_pregnancy"] <= LIMIT
        if isinstance(model, PrintedHierarchy):
            below = chances["pregnancy"] < model.embryo_chances(test.inputs)[:, 0]
        else:
            cases = [Case(row, embryos_of(row)) for row, held_out in zip(rows, is_test, strict=True) if held_out][:3000]
            rating, pairs = model.rating(planning_table(cases)), np.arange(2 * len(cases)).reshape(-1, 2)
            singles = rating.outcomes_of(pairs.reshape(-1, 1)).pregnancy.reshape(-1, 2)
            below = rating.outcomes_of(pairs).pregnancy[0] < singles.max(axis=1)
        figures = {
            "twin calibration error": calibration_error(twins, chances["twins"]),
            "twin calibration error, per pregnancy": calibration_error(
                twins[pregnant], chances["twins_per_pregnancy"][pregnant]
            ),
            "twin AUC": roc_auc_score(twins, chances["twins"]),
            "share of pairs under the limit": allowed.mean(),
            "pairs rated below their better embryo": np.mean(below),
        }
        if allowed.any():
            stated = chances["twins"][allowed].sum() / chances["pregnancy"][allowed].sum()
            figures["twins per pregnancy stated for them"] = stated
            figures["twins per pregnancy that they had"] = np.nanmean(
                take(test.observed, allowed)["twins_per_pregnancy"]
            )
        yield name, figures


def real_cycles():
    samples = [dict(one_sample(seed)) for seed in range(5)]
    for name in samples[0]:
        for figure in dict.fromkeys(figure for sample in samples for figure in sample[name]):
            values = [sample[name][figure] for sample in samples if figure in sample[name]]
            show(f"{name}: {figure}", f"{np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


def simulated_clinics():
    for name, clinic in {
        "far from the UK": {"receptive": -0.3, "viable": 1.8},
        "shared frailty": {"frailty": 0.8},
    }.items():
        doubles = [cycle for cycle in transfers(10_000, seed=99, **clinic) if cycle.cells["embryos_transferred"] == 2]
        table = chosen_table(rows_of(doubles))
        show(
            f"simulated, {name}: true twins per pregnancy",
            f"{sum(c.twins for c in doubles) / sum(c.pregnancy for c in doubles):.3f}",
        )
        for history, models in {
            "the reference": [reference()],
            "trained on 4,000": [fit_on(transfers(4000, seed=seed, **clinic)) for seed in range(5)],
            "trained on 4,000 singles": [
                fit_on(transfers(4000, seed=seed, given_two=-30, **clinic)) for seed in range(5)
            ],
        }.items():
            stated = [(chances := model.predict(table))["twins"].sum() / chances["pregnancy"].sum() for model in models]
            cases = [Case(row, embryos_of(row)) for row in rows_of(doubles[:300])]
            rating = models[0].rating(planning_table(cases), OF_A_HEARTBEAT)
            draws = rating.outcomes_of(np.arange(2 * len(cases)).reshape(-1, 2)).twins_per_pregnancy
            width = np.ptp(np.quantile(draws, [0.1, 0.9], axis=0), axis=0).mean()
            show(
                f"  {history}",
                f"{np.mean(stated):.3f} ({min(stated):.3f} to {max(stated):.3f}), 80% range {width:.3f} wide",
            )


def slides_experiment(repeats=100):
    """Random parameters, incomplete cycles, and the KL divergence of each estimate from the truth."""

    def divergence(truth, estimate):
        each = truth * np.log(truth / estimate) + (1 - truth) * np.log((1 - truth) / (1 - estimate))
        return each[:3].mean() + 2 * each[3:].mean()  # one uterus, and two embryos on average

    random = np.random.default_rng(0)
    for cycles in range(100, 601, 100):
        found = []
        for seed in range(repeats):
            truth = random.uniform(0.05, 0.95, 6)
            runs = networks.expectation_maximisation(*network_cycles(random, truth, cycles), seed=seed)
            found.append([divergence(truth, runs.averaged), divergence(truth, runs.most_probable)])
        show(
            f"BN-EU, {cycles} simulated cycles: KL divergence",
            "averaged {:.4f}, MAP {:.4f}".format(*np.mean(found, axis=0)),
        )


def drift_alarms(seeds=1000):
    random = np.random.default_rng(0)
    for name, factor in {"a quarter fewer pregnancies": 0.75, "no change": 1}.items():
        flagged = []
        for expected in random.uniform(0.15, 0.6, (seeds, 400)):
            pregnant = random.random(400) < factor * expected
            twins = random.random(pregnant.sum()) < 0.08
            alarms = [
                watch.first_signal(pregnant, expected) for watch in (drift.FEWER_PREGNANCIES, drift.MORE_PREGNANCIES)
            ]
            flagged.append(any([*alarms, drift.MORE_TWINS.first_signal(twins, twins * 0 + 0.08)]))
        show(f"simulated, {name}: flagged within 400 transfers", f"{np.mean(flagged):.1%}")


if __name__ == "__main__":
    real_cycles()
    simulated_clinics()
    drift_alarms()
    slides_experiment()
