import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.clinic.policy import revise_policy
from apps.cycles.models import Cycle, Visit
from apps.cycles.visits import save_visit
from apps.embryos.actions import record_outcome, record_transfer
from apps.learning.models import Advice, Decision
from apps.patients.actions import update_patient
from apps.planning.advice import PLAN, advise
from ivf.errors import Refused
from ivf.record import stimulation
from ivf.record.values import Reading
from tests.building import days_ago, form_data, make_cycle, make_embryos, simulated_file, warm


@pytest.fixture
def cycle(db):
    return make_cycle(age=33, previous_cycles=0)


@pytest.fixture
def client(signed_in, clinician):
    return signed_in(clinician)


def plan_of(cycle):
    return reverse("plan", args=[cycle.pk])


def test_the_page_and_the_command_give_the_same_figures(cycle, predict):
    make_embryos(cycle, "4BB 4AA 3BC")
    [line] = predict("plan", "age,previous_cycles,transfer_day,embryo_grades\n33,0,5,4BB+4AA+3BC\n")
    page = advise(cycle, by=None).outputs
    assert page["recommended"]["name"] == "no. 2 (4AA)"
    assert [o["twins"]["value"] for o in page["options"]] == pytest.approx(
        [o["twins"] for o in line["options"]], abs=1e-4
    )


def test_twenty_embryos_take_as_many_queries_as_two(client):
    def queries(count):
        cycle = make_cycle()
        make_embryos(cycle, "4BB " * count)
        with CaptureQueriesContext(connection) as captured:
            assert len(client.get(plan_of(cycle)).context["chart"]["points"]) == count + min(
                15, count * (count - 1) / 2
            )
        return len(captured)

    queries(2)  # a statement's first use counts twice
    assert queries(20) == queries(2)


def test_an_embryo_that_stopped_at_day_3_is_not_offered_on_day_5(cycle):
    make_embryos(cycle, "8C1", day=3)
    make_embryos(cycle, "3CC", day=5)
    advice = advise(cycle, by=None)
    assert advice.outputs["recommended"]["name"] == "no. 2 (3CC)"
    assert advice.outputs["notes"] == ["Embryo 1 has no grade for day 5, so it is left out."]


def test_nor_is_it_offered_once_its_siblings_are_frozen(cycle):
    make_embryos(cycle, "8C1", day=3)
    make_embryos(cycle, "4AA", storage="frozen")
    with pytest.raises(Refused, match="no grade for day 5"):
        advise(cycle, by=None)


def test_a_blastocyst_stays_in_the_plan_when_a_sibling_is_graded_a_day_later(cycle):
    make_embryos(cycle, "4AA")
    make_embryos(cycle, "3CC", day=6)
    assert advise(cycle, by=None).outputs["recommended"]["name"] == "no. 1 (4AA)"


def test_an_egg_age_given_in_a_later_cycle_is_used(db):
    first = make_cycle(cycle_type="frozen", age=44)
    make_embryos(first, "4AA 4BB", storage="frozen")
    advice = advise(make_cycle(first.patient, cycle_type="frozen", age=44, egg_age=31), by=None)
    assert advice.inputs["cycle"][-1]["value"] == "31 years"
    assert advice.outputs["recommended"]["pregnancy"]["value"] > 0.3


def test_a_warning_comes_before_the_table_which_could_push_it_off_the_screen(client, db):
    make_embryos(cycle := make_cycle(age=43), "4AA 4BB")
    Cycle.objects.update(egg_age=31)  # as the first release allowed
    assert "An egg age of 31 is recorded" in client.get(plan_of(cycle)).text.split("The best options")[0]


def test_a_decision_that_has_become_unsafe_says_so_wherever_it_shows(client, clinician, db):
    cycle = make_cycle(age=43)
    make_embryos(cycle, "8C2 8C2", day=3)
    client.post(plan_of(cycle), form_data(client.get(plan_of(cycle))))
    assert "decide again" not in client.get(cycle.get_absolute_url()).text
    update_patient(cycle.patient, {"twins_unsafe": True}, version=1, by=clinician)
    for address in (plan_of(cycle), cycle.get_absolute_url()):
        assert "decide again" in client.get(address).text


def test_one_now_and_one_later_is_the_first_chance_and_then_the_frozen_one(cycle):
    make_embryos(cycle, "4AA 4AA")
    plan = advise(cycle, by=None).outputs
    now, later = plan["recommended"]["pregnancy"]["value"], plan["order"][0]["pregnancy"]["value"]
    in_turn = plan["comparison"]["in_turn"]
    assert later < now
    assert in_turn["pregnancy"]["value"] == pytest.approx(now + (1 - now) * 0.95 * later, abs=1e-3)
    assert in_turn["twins_per_pregnancy"]["value"] == pytest.approx(0.025)


def test_after_a_failure_the_rest_are_replanned_as_foretold(cycle):
    best, *_ = make_embryos(cycle, "4AA")
    make_embryos(cycle, "3BC 4AB 4AB", storage="frozen")
    foretold = advise(cycle, by=None).outputs["order"]
    assert [embryo["description"][:13] for embryo in foretold] == ["Embryo 3: 4AB", "Embryo 4: 4AB", "Embryo 2: 3BC"]
    assert foretold[1]["pregnancy"]["value"] < foretold[0]["pregnancy"]["value"]

    outcome = record_transfer(cycle, [best.pk], on=days_ago(10), by=None).outcome
    record_outcome(outcome, {"hcg_positive": False}, version=1, by=None)
    frozen = make_cycle(cycle.patient, cycle_type="frozen", age=33, start_date=days_ago(0))
    replanned = advise(frozen, by=None).outputs["recommended"]
    assert replanned["embryos"] == [foretold[0]["pk"]]
    assert replanned["pregnancy"]["value"] == foretold[0]["pregnancy"]["value"]


def test_departing_from_the_advice_needs_a_reason(client, cycle):
    both = [embryo.pk for embryo in make_embryos(cycle, "4AA 4BB")]
    page = client.get(plan_of(cycle))
    assert "reason" in client.post(plan_of(cycle), form_data(page, embryos=both)).context["form"].errors
    client.post(plan_of(cycle), form_data(page, embryos=both, reason="Her wish"))
    assert "recorded a decision after you opened" in client.post(plan_of(cycle), form_data(page)).text
    assert client.get(plan_of(cycle)).context["form"]["embryos"].value() == both
    client.post(plan_of(cycle), form_data(client.get(plan_of(cycle)), embryos=both[:1]))
    assert list(Decision.objects.values_list("choice", "followed")) == [(both, False), (both[:1], True)]
    assert Advice.objects.count() == 1


def test_a_decision_on_advice_that_has_changed_is_refused_once(client, cycle):
    make_embryos(cycle, "4AA 4BB")
    page = client.get(plan_of(cycle))
    revise_policy({"twin_limit_pct": 10}, reason="Audit", version=0, by=None)
    page = client.post(plan_of(cycle), form_data(page))
    assert "changed after you opened" in page.text
    client.post(plan_of(cycle), form_data(page))
    assert Decision.objects.get().advice.policy.twin_limit_pct == 10


def test_a_transfer_that_differs_from_the_decision_is_questioned(client, signed_in, embryologist, cycle):
    _, second = make_embryos(cycle, "4AA 4BB")
    client.post(plan_of(cycle), form_data(client.get(plan_of(cycle))))
    answers = {"date": days_ago(0), "embryos": second.pk, "reason": "The first collapsed"}
    response = signed_in(embryologist).post(reverse("transfer", args=[cycle.pk]), answers)
    assert response.context["form"].warnings == ["This is not what the clinician decided: Transfer no. 1 (4AA)."]


def test_retraining_changes_the_plan_but_not_the_stored_advice(client, cycle, import_file, train):
    make_embryos(cycle, "4AA 4BB")
    first = client.get(plan_of(cycle)).context["advice"]
    import_file(simulated_file(1000))
    train("transfer", "--activate")
    assert client.get(plan_of(cycle)).context["advice"].model_name.startswith("Clinic model")
    stored = client.get(reverse("stored_advice", args=[first.pk]))
    assert stored.context["answer"] == PLAN.read(first).answer
    assert "UK reference model" in stored.text


@pytest.mark.parametrize(("values", "said"), [({}, "no embryos to choose from"), ({"cancelled": "other"}, "Cancelled")])
def test_with_nothing_to_plan_the_page_says_why(client, values, said):
    assert said in client.get(plan_of(make_cycle(**values))).text


def test_a_large_dish_stores_few_pairs_and_any_pair_can_be_decided_on(client, cycle):
    *_, last_but_one, last = make_embryos(cycle, "4AA " * 10 + "3CC 3CC")
    page, pair = client.get(plan_of(cycle)), [last_but_one.pk, last.pk]
    plan = page.context["answer"]
    assert (len(plan.options), plan.pairs_left_out, plan.option_for(pair)) == (12 + 15, 66 - 15, None)
    client.post(plan_of(cycle), form_data(page, embryos=pair, reason="The couple's wish"))
    page = client.get(plan_of(cycle))
    assert "Decided: Transfer no. 11 (3CC) + no. 12 (3CC)" in page.text
    assert page.context["advice"] == Decision.objects.get().advice


@pytest.mark.parametrize(("fresh", "is_said"), [("3CC", True), ("5AA", False)])
def test_a_fresh_plan_mentions_a_better_embryo_in_storage(client, db, fresh, is_said):
    earlier = make_cycle(start_date=days_ago(200))
    make_embryos(earlier, "5AA", storage="frozen")
    make_embryos(cycle := make_cycle(earlier.patient), fresh)
    assert ("A better embryo is in storage" in client.get(plan_of(cycle)).text) == is_said


def test_with_her_only_embryo_lost_the_plan_does_not_ask_for_embryos(client, db):
    earlier = make_cycle(start_date=days_ago(200))
    [embryo] = make_embryos(earlier, "5AA", storage="frozen")
    warm(cycle := make_cycle(earlier.patient, cycle_type="frozen"), (embryo, "lost"))
    page = client.get(plan_of(cycle)).text
    assert ("No embryo can be transferred" in page, "enters them" in page) == (True, False)


def test_a_lining_from_a_visit_gives_the_same_plan_as_one_that_was_typed(db):
    scanned, typed, unknown = (make_cycle(cycle_type="frozen", **each) for each in ({}, {"endometrium_mm": 6}, {}))
    save_visit(Visit(cycle=scanned), stimulation.Visit(days_ago(5), endometrium_mm=Reading(6)), by=None)
    chances = []
    for cycle in (scanned, typed, unknown):
        make_embryos(cycle, "4AA", storage="frozen")
        chances.append(PLAN.read(advise(cycle, by=None)).answer.best.pregnancy.value)
    assert chances[0] == chances[1] < chances[2]


def test_the_embryologist_sees_the_decision_as_she_warms(client, embryologist, signed_in):
    make_embryos(cycle := make_cycle(cycle_type="frozen"), "3BB 4AA", storage="frozen")
    client.post(plan_of(cycle), form_data(client.get(plan_of(cycle))))
    assert "Decided: Transfer no. 2 (4AA)" in signed_in(embryologist).get(reverse("warming", args=[cycle.pk])).text
