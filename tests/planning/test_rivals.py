import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kruskal

from apps.demo.simulation import SimulatedClinic, history_file
from apps.jobs.actions import silently
from apps.planning.advice import advise
from apps.planning.question import TRANSFER
from ivf.papers import networks
from ivf.papers.dunn import dunn
from ivf.papers.hierarchy import CartHierarchy
from ivf.transfer import learner
from ivf.transfer.embryo_uterus import EmbryoUterus
from ivf.transfer.outcomes import Outlook, three_or_more
from ivf.transfer.repaired import RepairedHierarchy
from ivf.transfer.table import chosen_table
from ivf.validation import trial
from ivf.validation.chances import Chances
from ivf.validation.trial import Contestant, Trial
from tests.building import make_cycle, make_embryos, rows_of, simulated_file
from tests.planning.fitted import fit_on, network_cycles, transfer_sample, transfers

SLIDES = np.array([0.78, 0.58, 0.26, 0.07, 0.21, 0.39])
PAIR = "age,previous_cycles,transfer_day,embryo_grades\n39,0,5,4BB+4BB\n"


def test_the_networks_known_answer():
    expected = [0.85652342, 0.11424374, 0.02774226, 0.00149058]
    assert networks.implantation_chances(SLIDES, np.array([[2, 0, 1, 2]]))[0] == pytest.approx(expected)
    assert three_or_more(Outlook(np.array([0.26]), SLIDES[None, 3:], *[None] * 3)) == pytest.approx(expected[3])


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(5, 300))
def test_em_never_lowers_the_posterior(seed, count):
    random = np.random.default_rng(seed)
    runs = networks.expectation_maximisation(*network_cycles(random, random.uniform(0.05, 0.95, 6), count), steps=40)
    assert (np.diff(runs.log_posteriors, axis=0) > -1e-9).all()


def test_em_recovers_the_slides_parameters_and_weights_its_runs_in_logs():
    runs = networks.expectation_maximisation(*network_cycles(np.random.default_rng(0), SLIDES, 60_000))
    assert np.exp(runs.log_posteriors[-1].max()) == 0
    assert runs.averaged == pytest.approx(SLIDES, abs=0.03)
    assert runs.most_probable == pytest.approx(SLIDES, abs=0.03)


def test_dunns_test_of_two_groups_is_kruskal_and_wallis_and_more_groups_are_corrected():
    a, b, c = [1, 2, 2, 5, 7], [4, 5, 8, 9, 9, 11], [12, 13, 14, 15]
    assert dunn({"a": a, "b": b})["a", "b"] == pytest.approx(kruskal(a, b).pvalue)
    # Without ties, ranks 1-3, 4-6 and 7-9 give z = 3 / √5 and 6 / √5.
    assert list(dunn({"a": [1, 2, 3], "b": [4, 5, 6], "c": c[:3]}).values()) == pytest.approx(
        [0.17971, 0.02187, 0.17971], abs=1e-5
    )


@pytest.mark.long
def test_every_method_is_validated_on_the_same_folds_and_only_two_may_serve(
    import_file, train_beside_the_papers, signed_in, clinician
):
    import_file(simulated_file(2500))
    report = train_beside_the_papers("transfer", "--repeats", "10")
    candidates = {candidate["method"]: candidate for candidate in report["candidates"]}
    assert [name for name in candidates if candidates[name]["may_serve"]] == ["embryo_uterus", "repaired_hierarchy"]
    assert len(candidates) == 8
    assert all(candidate["endpoints"]["pregnancy"]["auc"] > 0.52 for candidate in candidates.values())
    assert candidates["printed_hierarchy"]["log_loss"] > candidates["repaired_hierarchy"]["log_loss"]
    assert report["repeated"]["repeats"] == 10
    assert "grades predict pregnancy" in report["grades"]["verdict"]
    [age] = [row for row in report["inputs"] if row["label"] == "Age"]
    assert age["odds"][0]["high"] < 1
    assert "Dunn" in signed_in(clinician).get(reverse("model_version", args=[report["version"]])).text


def test_one_method_failing_does_not_fail_the_run(monkeypatch):
    monkeypatch.setattr(CartHierarchy, "fit", lambda *_: 1 / 0)
    report = replace(TRANSFER.learner, comparisons=(Contestant.compared(CartHierarchy),)).validate(
        transfer_sample(rows_of(transfers(300))), None, silently
    )
    assert "ZeroDivisionError" in report.candidates[-1].failure
    assert report.chosen == "embryo_uterus"


@pytest.mark.parametrize(("active", "sampled"), [(None, 500), (RepairedHierarchy.name, None)])
def test_a_method_that_a_thin_band_must_bar_is_sampled_unless_it_is_the_one_to_beat(monkeypatch, active, sampled):
    monkeypatch.setattr(learner, "ROWS_IF_BARRED", 500)
    monkeypatch.setattr(RepairedHierarchy, "fit", EmbryoUterus.fit)
    sample = transfer_sample(rows_of(transfers(700)))
    served, barred = replace(TRANSFER.learner, comparisons=()).validate(sample, active, silently).candidates
    assert (served.sampled_rows, barred.sampled_rows, barred.passed) == (None, sampled, False)


def test_the_repaired_hierarchy_serves_if_it_wins(import_file, train, predict, monkeypatch):
    monkeypatch.setattr(Trial, "beats", lambda self, name, rival: name == RepairedHierarchy.name)
    monkeypatch.setattr(Chances, "checks", lambda *_: [])  # it would need many cases at every age
    monkeypatch.setattr(trial, "no_worse", lambda *_: True)
    import_file(simulated_file(2500))
    report = train("transfer", "--activate")
    assert (report["chosen"], report["activated"]) == (RepairedHierarchy.name, True)

    cycle = make_cycle(age=39, previous_cycles=0)
    make_embryos(cycle, "4BB 4BB")
    page, [line] = advise(cycle, by=None).outputs, predict("plan", PAIR)
    assert page["comparison"]["together"]["twins"]["value"] == pytest.approx(line["options"][-1]["twins"], abs=1e-4)
    assert 0 < predict("transfer", PAIR)[0]["twins"] < 0.3


def test_the_repaired_hierarchy_answers_the_same_after_being_stored():
    cycles = transfers(1500)
    model, table = fit_on(cycles, RepairedHierarchy), chosen_table(rows_of(cycles))
    stored = RepairedHierarchy.from_json(json.loads(json.dumps(model.to_json())))
    assert list(stored.predict(table)["twins"]) == list(model.predict(table)["twins"])


def test_twins_are_stated_truly_where_sibling_embryos_share_a_frailty():
    doubles = [cycle for cycle in transfers(8000, seed=1, frailty=0.8) if cycle.cells["embryos_transferred"] == 2]
    chances = fit_on(transfers(4000, frailty=0.8)).predict(chosen_table(rows_of(doubles)))
    truth = sum(cycle.twins for cycle in doubles) / sum(cycle.pregnancy for cycle in doubles)
    assert chances["twins"].sum() / chances["pregnancy"].sum() == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize(
    ("count", "clinic", "dropped", "said"),
    [
        (3000, {"given_two": -30, "receptive": -0.3}, None, "no pregnancies after a double"),
        (600, {}, "embryo_grades", "no graded embryos"),
        (150, {}, None, "still comes from the UK"),
    ],
    ids=["only singles", "no grades", "150 cycles"],
)
def test_a_thin_history_says_what_it_could_not_learn_and_stays_near_the_reference(
    import_file, train, predict, signed_in, clinician, count, clinic, dropped, said
):
    def pairs():
        """The mean twin risk, and its mean margin, over a spread of patients."""
        grades = ["5,4AA+4BB", "5,4BB+4BC", "3,8C1+7C2"]
        file = "age,transfer_day,embryo_grades\n" + "".join(
            f"{age},{each}\n" for age in (30, 35, 40) for each in grades
        )
        found = [
            (o["twins_per_pregnancy"], o["held_against_limit"])
            for o in (plan["options"][-1] for plan in predict("plan", file))
        ]
        risk, top = np.mean(found, axis=0)
        return risk, top - risk

    published, _ = pairs()
    cycles = list(islice(SimulatedClinic(**clinic).cycles(timezone.localdate()), count))
    for cycle in cycles:
        cycle.cells.pop(dropped, None)
    import_file(history_file(cycles))
    report = train("transfer", "--activate")
    assert report["activated"] or count == 150  # so few may lose to the reference, which then stays
    assert said in signed_in(clinician).get(reverse("model_version", args=[report["version"]])).text
    stated, margin = pairs()
    assert stated == pytest.approx(published, abs=0.1 if dropped else 0.05)
    assert margin > 0.03


def test_a_history_whose_heartbeats_say_only_yes_or_no_cannot_teach_that_twins_never_happen(import_file, train):
    cycles = transfers(600)
    for cycle in cycles:
        cycle.cells.update(heartbeats=min(1, cycle.cells["heartbeats"]), live_births=None)
    import_file(history_file(cycles))
    report = train("transfer", "--activate")
    assert not report["activated"]
    assert "only yes or no" in report["reason"]
