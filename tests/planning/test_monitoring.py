import numpy as np
import pytest
from django.urls import reverse

from apps.clinic.models import Policy
from apps.demo.advised import add_advised_transfers
from apps.embryos.actions import record_outcome, record_transfer
from apps.learning.models import Activation
from apps.planning import monitoring
from apps.planning.advice import advise
from apps.planning.replay import replay
from ivf.transfer import drift
from tests.building import days_ago, form_data, make_cycle, make_embryos, simulated_file


@pytest.mark.parametrize(("factor", "least", "most"), [(0.75, 0.8, 1), (1, 0, 0.06)])
def test_a_drop_of_a_quarter_is_flagged_within_400_transfers_and_no_change_rarely_is(factor, least, most):
    random, flagged = np.random.default_rng(0), []
    for _ in range(300):
        expected = random.uniform(0.15, 0.6, 400)
        observed = random.random(400) < factor * expected
        flagged.append(
            any(watch.first_signal(observed, expected) for watch in (drift.FEWER_PREGNANCIES, drift.MORE_PREGNANCIES))
        )
    assert least <= np.mean(flagged) <= most


@pytest.mark.long
def test_drift_raises_a_notice_and_activates_nothing(signed_in, administrator, clinician, embryologist):
    add_advised_transfers(60, days_ago(0), clinician, embryologist, pregnancy_factor=0.15)
    client = signed_in(administrator)
    page = client.get(reverse("monitoring"))
    assert page.context["followed"] == 60
    assert 40 < page.context["adherence"].followed < 60
    assert "The couple asked for two" in page.text
    for name in ("today", "retraining"):
        assert "fewer pregnancies" in client.get(reverse(name)).text
    assert not Activation.objects.exists()


def test_a_failure_is_not_counted_before_a_success_could_be(db):
    for days in (20, 70):
        cycle = make_cycle(start_date=days_ago(90))
        [embryo] = make_embryos(cycle, "4AA")
        expected = advise(cycle, by=None).outputs["recommended"]["pregnancy"]["value"]
        outcome = record_transfer(cycle, [embryo.pk], on=days_ago(days), by=None).outcome
        record_outcome(outcome, {"hcg_positive": False}, version=1, by=None)
    assert [(each.date, each.pregnancy, each.heartbeats) for each in monitoring.followed_up()] == [
        (days_ago(70), expected, 0)
    ]


def test_enough_new_outcomes_raise_a_notice_until_the_next_training(import_file, train):
    import_file(simulated_file(300))
    assert "has not been trained on" in monitoring.review_outcomes().notices[0]
    train("transfer")
    assert monitoring.review_outcomes().notices == []


def test_the_replay_agrees_with_the_planner_and_says_what_it_could_not_replay(import_file, predict):
    header = "age,transfer_day,embryo_grades,embryos_frozen,heartbeats\n"
    pairs = "41,3,8C2+8C2,0,2\n43,3,8C2+7C2,0,0\n30,5,4AA+4BB,0,1\n"
    import_file(header + 10 * pairs + "35,5,4AA,3,1\n")
    replayed = replay(Policy())
    assert (replayed.transfers, replayed.replayed) == (31, 30)
    assert replayed.really == {
        "singles": (0, 30),
        "pregnancy": (20, 30),
        "twins": (10, 30),
        "twins_per_pregnancy": (10, 20),
    }

    chosen = [
        next(o for o in plan["options"] if o["embryos"] == plan["recommended"])
        for plan in predict("plan", header + pairs)
    ]
    by_limit = {each.limit: each for each in replayed.limits}
    assert by_limit[15].pregnancy == pytest.approx(np.mean([option["pregnancy"] for option in chosen]))
    assert [by_limit[limit].singles for limit in (2, 15, 50)] == pytest.approx([1, 2 / 3, 1 / 3])


def test_a_recorded_dish_is_replayed_with_the_embryos_that_were_not_transferred(signed_in, embryologist):
    def preview(transfers):
        for _ in range(transfers):
            cycle = make_cycle(age=43)
            first, _ = make_embryos(cycle, "8C2 8C2", day=3)
            record_transfer(cycle, [first.pk], on=days_ago(1), by=None)
        form = form_data(client.get(reverse("twin_policy")), twin_limit_pct=12.5)
        return client.post(reverse("preview_policy"), form)

    client = signed_in(embryologist)
    assert "too few to tell" in preview(1).text
    replayed = preview(29).context["replay"]
    assert (replayed.whole_dishes, replayed.really["singles"]) == (30, (30, 30))
    assert {each.limit: each.singles for each in replayed.limits}[12.5] == 0
    assert not Policy.objects.exists()


@pytest.mark.parametrize(
    ("twins", "singletons", "said"),
    [(1, 2, "too few to tell"), (30, 170, "is near"), (20, 20, "is over"), (2, 98, "is under")],
)
def test_the_twin_rate_has_its_count_and_is_not_judged_on_too_few(
    signed_in, clinician, import_file, twins, singletons, said
):
    import_file(
        "age,start_date,embryos_transferred,heartbeats\n"
        + f"35,{days_ago(200)},2,2\n" * twins
        + f"35,{days_ago(200)},2,1\n" * singletons
    )
    page = signed_in(clinician).get(reverse("monitoring")).text
    assert f"{twins} of {twins + singletons}" in page
    assert said in page
