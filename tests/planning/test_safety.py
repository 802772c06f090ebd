"""Whether a transfer is safe now, and which embryos may be transferred."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest
from django.urls import reverse
from hypothesis import example, given
from hypothesis import strategies as st

from apps.clinic.models import Policy
from apps.clinic.policy import revise_policy
from apps.cycles.actions import save_cycle
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.dish import Entry, dish_version, save_dish
from apps.embryos.models import Transfer
from apps.learning.models import Decision
from apps.learning.results import to_json
from apps.planning.advice import advise
from apps.planning.predicting import answer_plans
from ivf.errors import Refused
from ivf.record.alerts import Thresholds, alerts
from ivf.record.as_of import complete
from ivf.record.grades import read_grades
from ivf.record.values import Reading
from ivf.transfer.embryo_uterus import NAMES, EmbryoUterus, reference
from tests.building import days_ago, form_data, make_cycle, make_embryos, simulated_file

CASES = Path(__file__).with_name("cases.csv").read_text()
# By case: the embryos to transfer, and the alerts.
EXPECTED = {
    "ohss": ([], ["ohss", "ohss_risk"]),
    "many-eggs": ([], ["ohss_risk"]),
    "e2-off-scale": ([], ["ohss_risk"]),
    "donor-many-eggs": ([0], []),
    "arrested": ([0], []),
    "all-arrested": (None, []),
    "malformed": ([0], []),
    "young-day-3": ([0], []),
    "thin": ([0], ["thin_endometrium"]),
    "hydrosalpinx": ([0], ["hydrosalpinx"]),
    "day-7": ([1], []),
    "expansion": ([2], []),
    "ungraded": ([1], []),
    "mosaic": ([0], []),
}


@pytest.mark.parametrize("is_trained", [False, True])
def test_the_invented_cases_get_advice_that_a_doctor_would_sign(predict, import_file, train, is_trained):
    if is_trained:
        import_file(simulated_file(1000))
        assert train("transfer", "--activate")["activated"]
    plans = {plan["cycle_id"]: plan for plan in predict("plan", CASES)}
    assert {name: (plan.get("recommended"), plan["alerts"]) for name, plan in plans.items()} == EXPECTED
    assert (len(plans["ohss"]["options"]), plans["many-eggs"]["hold"]) == (3, "freeze_all")
    young = plans["young-day-3"]
    assert (young["reason_code"], young["single_only_codes"]) == ("single_only", ["young_eggs"])
    assert (young["options"][-1]["objection_code"], plans["ohss"]["reason_code"]) == ("single_only", "held")
    assert "No embryo to transfer" in plans["all-arrested"]["declined"]
    assert plans["thin"]["options"][0]["pregnancy"] < 0.9 * plans["hydrosalpinx"]["options"][0]["pregnancy"]
    best, second = (option["pregnancy"] for option in plans["expansion"]["options"][:2])
    assert second < 0.9 * best
    assert any("counselling" in note for note in plans["mosaic"]["notes"])


def plan_for(models, grades, **values):
    [cycle] = complete([{"age": 33, "embryo_grades": read_grades(grades), **values}])
    [plan] = answer_plans([cycle._replace(alerts=alerts(cycle, Thresholds(), date.today()))], models, Policy())
    return plan if isinstance(plan, Refused) else to_json(plan)


def births(models, grades, **values):
    return plan_for(models, grades, **values)["options"][0]["live_birth"]


VIABLE = ["D5 4AA", "D5 3BB", "D6 4BC", "D7 5AA", "D5 EB", "D3 8C1", "D3 5C3", "D5 ungraded", "D5 4AA 1PN"]
STOPPED = ["D5 4C1", "D6 8C1", "D4 3C1", "D5 arrested", "D5 4AA 3PN", "D1 2PN", "D2 1-cell"]
RESULTS = ["untested", "untested", "euploid", "mosaic", "mosaic_high", "no_result", "aneuploid", "affected", "pending"]
dishes = st.lists(st.tuples(st.sampled_from(VIABLE + STOPPED), st.sampled_from(RESULTS)), min_size=1, max_size=6)
dangers = st.sampled_from(
    [
        {"ohss": True},
        {"oocytes": 19},
        {"trigger_follicles": 25},
        {"trigger_e2_pg_ml": Reading(3000, ">")},
        {"trigger_drug": "agonist"},
    ]
)


@given(dishes, st.integers(24, 46))
@example([("D5 4AA 1PN", "untested"), ("D3 5C3", "untested")], 43)
def test_no_model_recommends_an_embryo_that_is_unfit_or_out_of_turn(models, dish, age):
    grades, results = zip(*dish, strict=True)
    plan = plan_for(models, "+".join(grades), pgt="+".join(results), age=age)
    fit = [at for at, (grade, pgt) in enumerate(dish) if grade in VIABLE and pgt not in RESULTS[-3:]]
    if not fit:
        assert isinstance(plan, Refused)
        return
    assert {at for option in plan["options"] for at in option["embryos"]} == set(fit)
    chosen, left = [dish[at] for at in plan["recommended"]], [dish[at] for at in fit if at not in plan["recommended"]]
    normal = [(grade, pgt) for grade, pgt in left if "1PN" not in grade]
    assert len(chosen) == 1 or (age >= 35 and not any("mosaic" in pgt or "1PN" in grade for grade, pgt in chosen))
    for grade, pgt in chosen:
        assert not ("1PN" in grade and normal)
        assert not ("mosaic" in pgt and "euploid" in [other for _, other in normal])
        assert not (grade == "D5 ungraded" and {("D5 3BB", pgt), ("D5 4AA", pgt)} & set(normal))


@given(dangers, st.integers(24, 46), st.sampled_from(VIABLE))
def test_no_model_advises_a_fresh_transfer_to_the_woman_at_risk_of_ohss(models, danger, age, grade):
    plan = plan_for(models, f"{grade}+{grade}", age=age, **danger)
    assert (plan["recommended"], len(plan["options"])) == ([], 3)
    assert plan_for(models, grade, age=age, gestational_carrier=True, **danger)["recommended"] == [0]
    assert plan_for(models, grade, age=age, egg_source="donor", **danger)["recommended"] == [0]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"grades": "D5 4AA"}, {"grades": "D5 3AA"}),
        ({"grades": "D5 5AA"}, {"grades": "D5 6AA"}),
        ({"grades": "D6 4AA"}, {"grades": "D7 4AA"}),
        ({"endometrium_mm": Reading(8)}, {"endometrium_mm": Reading(5)}),
        ({"trigger_progesterone_ng_ml": Reading(1)}, {"trigger_progesterone_ng_ml": Reading(2)}),
        ({"pgt": "mosaic_segmental"}, {"pgt": "mosaic_high"}),
    ],
)
def test_every_model_has_the_published_effects(models, better, worse):
    assert births(models, **{"grades": "D5 4AA"} | worse) < 0.95 * births(models, **{"grades": "D5 4AA"} | better)


@pytest.mark.parametrize("models", ["reference"], indirect=True)
def test_the_reference_gives_the_published_odds_and_ratios(models):
    def odds(*grades, **values):
        chance = births(models, "+".join(grades * 3), **values)
        return chance / (1 - chance)

    for grade, published in {"D5 3BB": 0.55, "D5 6BB": 0.56, "D6 4BB": 0.65, "D7 4BB": 0.21, "D5 4CB": 0.75}.items():
        assert odds(grade) / odds("D5 4BB") == pytest.approx(published, abs=0.04)
    high = {"trigger_progesterone_ng_ml": Reading(1.5)}
    assert odds("D5 4BB", **high) / odds("D5 4BB") == pytest.approx(0.64, abs=0.04)
    assert odds("D5 4BB", cycle_type="frozen", **high) == odds("D5 4BB", cycle_type="frozen")
    thin, normal = (births(models, "3xD5 4BB", endometrium_mm=Reading(mm)) for mm in (5, 9))
    assert thin / normal == pytest.approx(18.1 / 33.7, abs=0.08)
    for age in (30, 43):
        mosaic, euploid = (births(models, "3xD5 4BB", age=age, pgt=pgt) for pgt in ("mosaic", "euploid"))
        assert mosaic / euploid == pytest.approx(37.0 / 52.3, abs=0.04)


def test_a_stored_model_takes_the_published_effects_that_it_has_not_learnt():
    stored, kept = reference().to_json(), [at for at, name in enumerate(NAMES) if name != "embryo: day 7"]
    stored["covariance"] = np.array(stored["covariance"])[np.ix_(kept, kept)]
    for part in ("coefficients", "typical"):
        stored[part] = {name: value for name, value in stored[part].items() if name != "embryo: day 7"}
    assert EmbryoUterus.from_json(stored).coefficients == pytest.approx(reference().coefficients)


def test_a_plan_says_what_it_could_not_check(predict):
    [plan] = predict("plan", "age,embryo_grades\n30,4AA\n")
    assert {"oocytes", "endometrium_mm"} <= set(plan["missing"])
    assert "The risk of OHSS may be unseen" in plan["notes"][-1]


def test_a_clinic_can_rule_out_mosaics(predict):
    revise_policy({"transfers_mosaics": False}, reason="Ethics committee", version=0, by=None)
    [plan] = predict("plan", "age,embryo_grades,pgt\n42,4AA+3CC,mosaic_low+untested\n")
    assert [option["embryos"] for option in plan["options"]] == [[1]]


def test_a_contradictory_egg_age_gives_one_embryo_at_her_own_age_also_once_frozen(predict):
    file = "cycle_id,cycle_type,source_cycle_id,age,egg_age,transfer_day,embryo_grades\n"
    doubted, frozen, hers = predict("plan", file + "A,,,43,25,3,2x8C2\nB,frozen,A,43,,3,2x8C2\nC,,,43,,3,2x8C2\n")
    assert (doubted["recommended"], frozen["recommended"], hers["recommended"]) == ([0], [0], [0, 1])
    assert doubted["options"][0]["pregnancy"] == pytest.approx(hers["options"][0]["pregnancy"], rel=1e-12)


def test_an_abnormal_fertilisation_in_the_grid_follows_the_embryo(db):
    cycle = make_cycle()
    entries = [Entry(1, {1: "3PN", 5: "5AA"}), Entry(2, {1: "1pn", 5: "4AA"}), Entry(3, {1: "2PN", 5: "3CC"})]
    save_dish(cycle, entries, version=dish_version([]), by=None)
    advice = advise(cycle, by=None)
    assert advice.outputs["recommended"]["name"] == "no. 3 (3CC)"
    assert advice.inputs["excluded"] == ["Embryo 1 fertilised abnormally (3PN)."]


@pytest.fixture
def at_risk(db):
    cycle = make_cycle(age=28, oocytes=34, ohss=True)
    return cycle, make_embryos(cycle, "4AA 4BB")


def test_freezing_all_is_a_decision_like_any_other(signed_in, clinician, at_risk):
    client, address = signed_in(clinician), reverse("plan", args=[at_risk[0].pk])
    page = client.get(address)
    assert "Freeze all: no fresh transfer" in page.text
    assert len(page.context["answer"].order) == 2
    client.post(address, form_data(page))
    assert list(Decision.objects.values_list("choice", "followed")) == [([], True)]


def test_a_transfer_against_an_alert_needs_a_reason(signed_in, embryologist, at_risk):
    cycle, (best, _) = at_risk
    client, address = signed_in(embryologist), reverse("transfer", args=[cycle.pk])
    answers = {"date": days_ago(0), "embryos": best.pk}
    assert "Moderate or severe OHSS" in client.post(address, answers).context["form"].errors["reason"][0]
    assert not Transfer.objects.exists()
    assert "Freezer broken" in client.post(address, answers | {"reason": "Freezer broken"}, follow=True).text


def test_a_clinicians_reason_serves_until_there_is_a_new_alert(signed_in, clinician):
    cycle = make_cycle(endometrium_mm=6)
    [embryo] = make_embryos(cycle, "4AA")
    client, address = signed_in(clinician), reverse("plan", args=[cycle.pk])
    assert "reason" in client.post(address, form_data(client.get(address))).context["form"].errors
    client.post(address, form_data(client.get(address), reason="Never thicker in three cycles"))

    cycle = save_cycle(cycle, {"ohss": True}, version=1, by=None)
    assert "There is a new alert: Moderate or severe OHSS" in client.get(cycle.get_absolute_url()).text
    with pytest.raises(Refused, match="Moderate or severe OHSS"):
        record_transfer(cycle, [embryo.pk], on=days_ago(0), by=None)
    save_cycle(cycle, {"ohss": False}, version=2, by=None)
    assert record_transfer(cycle, [embryo.pk], on=days_ago(0), by=None).reason == ""


def test_no_transfer_is_advised_while_she_is_pregnant(db):
    first = make_cycle(start_date=days_ago(80))
    best, _ = make_embryos(first, "4AA 4BB", storage="frozen")
    outcome = record_transfer(first, [best.pk], on=days_ago(60), by=None).outcome
    outcome = record_outcome(outcome, {"heartbeats": 1}, version=1, by=None)
    frozen = make_cycle(first.patient, cycle_type="frozen", start_date=days_ago(0))
    assert advise(frozen, by=None).outputs["hold"] == "no_transfer"
    record_outcome(outcome, {"ongoing": 0}, version=2, by=None)
    assert advise(frozen, by=None).outputs["recommended"]["embryos"]
