import numpy as np
import pytest
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.learning.models import Decision
from ivf.record.values import Reading
from tests.building import days_ago, form_data, make_cycle
from tests.dosing.confounded import confounded_clinic, stat2data_file, true_effect
from tests.remembering import built_once

pytestmark = pytest.mark.xdist_group("dose model")


@pytest.fixture
@built_once
def report(import_file, train):
    import_file(confounded_clinic().file)
    report = train("dose", "--activate")
    assert report["activated"]
    return report


def test_a_confounded_clinic_is_learnt_with_the_right_dose_effect(report, predict):
    assert report["dose_slope"]["from_data"] < 0.05 < report["dose_slope"]["used"]
    fresh = confounded_clinic(seed=1, cancelling=False)
    answers = predict("dose", fresh.file)
    curves = np.array([[point["oocytes"] for point in answer["curve"]] for answer in answers])
    assert (np.diff(curves) > 0).all()
    assert curves[:, 10] / curves[:, 1] == pytest.approx(true_effect(225) / true_effect(112.5), rel=0.2)
    assert (
        0.75
        <= np.mean([a["low"] <= actual <= a["high"] for a, actual in zip(answers, fresh.oocytes, strict=True)])
        <= 0.88
    )

    advised = fresh.yields_at(np.array([answer["suggested_iu"] for answer in answers]))
    assert (advised > 18).mean() < min((fresh.yields_at(doses) > 18).mean() for doses in (fresh.doses, 225))
    assert advised.mean() == pytest.approx(12, rel=0.15)


def test_a_marker_that_the_clinics_model_does_not_know_falls_to_the_reference(import_file, train, predict):
    random = np.random.default_rng(0)
    follicles = random.integers(3, 25, 150)
    rows = [f"{random.integers(25, 43)},{afc},{random.poisson(0.6 * afc)}\n" for afc in follicles]
    asked = "age,amh_ng_ml,afc\n34,2,\n34,2,12\n"
    published, _ = predict("dose", asked)
    import_file("age,afc,oocytes\n" + "".join(rows))
    assert train("dose", "--activate")["activated"]
    amh_only, both = predict("dose", asked)
    assert amh_only | {"notes": [], "note_codes": []} == published
    assert "the reference curve is used" in amh_only["notes"][0]
    assert (both["model"][:6], "not learnt from her AMH" in both["notes"][0]) == ("Clinic", True)


def test_a_column_of_something_else_than_oocytes_cannot_be_activated(import_file, train):
    random = np.random.default_rng(0)
    rows = [f"{random.integers(25, 43)},{random.integers(3, 25)},{random.poisson(2)}\n" for _ in range(150)]
    import_file("age,afc,oocytes\n" + "".join(rows))
    report = train("dose", "--activate")
    assert not report["activated"]
    assert "times the reference's" in report["reason"]


def test_real_cycles_without_a_starting_dose(samples, import_file, train):
    assert import_file(stat2data_file(samples))["imported"] == 333
    report = train("dose", "--activate")
    errors = {candidate["method"]: candidate["mae"] for candidate in report["candidates"]}
    assert report["activated"]
    assert errors["count_model"] <= 4.25
    assert errors["count_model"] < report["rivals"][0]["mae"] < report["rivals"][1]["mae"]
    assert errors[report["at_trigger"]["served"]] <= 3.75


def test_trigger_values_give_a_yield_but_never_move_the_dose(report, predict):
    before, low, high = predict(
        "dose", "age,amh_ng_ml,afc,trigger_e2_pg_ml\n33,2.5,14,\n33,2.5,14,800\n33,2.5,14,6000\n"
    )
    assert before["curve"] == low["curve"] == high["curve"]
    assert (before["at_trigger"], before["oocytes"]) == (None, None)
    assert low["at_trigger"]["high"] < high["at_trigger"]["low"]
    assert (low["at_trigger"]["ohss_warning"], high["at_trigger"]["ohss_warning"]) == (False, True)


def test_her_previous_response_moves_the_curve(report, predict):
    header = "patient_id,start_date,age,amh_ng_ml,starting_dose_iu,oocytes,cancelled\n"
    earlier = "A,2020,33,2.5,150,,poor_response\nB,2020,33,2.5,150,24,\n"
    *_, poor, high, new = predict("dose", header + earlier + "A,2021,34,,,,\nB,2021,34,,,,\nC,2021,34,2.5,,,\n")
    assert poor["curve"][0]["oocytes"] < new["curve"][0]["oocytes"] < high["curve"][0]["oocytes"]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(12, 70), st.floats(0, 80), st.integers(0, 200), st.floats(0, 200), st.integers(25, 750))
def test_no_input_gives_a_dose_outside_the_policy_or_fewer_eggs_for_a_better_reserve(
    report, predict, age, amh, afc, fsh, dose
):
    rows = f"{age},{amh / 2:.2f},{afc // 2},{fsh:.1f},{dose}\n{age},{amh:.2f},{afc},{fsh:.1f},{dose}\n"
    lesser, better = predict("dose", "age,amh_ng_ml,afc,fsh_iu_l,starting_dose_iu\n" + rows)
    assert {lesser["suggested_iu"], better["suggested_iu"]} <= set(np.arange(100, 301, 12.5))
    assert lesser["curve"][0]["oocytes"] <= better["curve"][0]["oocytes"]


def test_doses_and_amh_in_the_wrong_unit_are_caught_and_never_trained_on(import_file, train):
    header = "age,amh_ng_ml,afc,starting_dose_iu,total_dose_iu,oocytes\n"
    warnings = import_file(header + "33,2,12,2250,,9\n33,2,12,11.33,113,9\n33,14.3,12,150,,9\n")["warnings"]
    assert [w["column"] for w in warnings] == ["starting_dose_iu", "starting_dose_iu", "total_dose_iu", "amh_ng_ml"]
    assert list(Cycle.objects.values_list("starting_dose_iu", "total_dose_iu")[:2]) == [(None, None)] * 2
    assert train("dose")["left_out"] == {"The AMH looks as if it is in the other unit.": 1}


def test_the_page_redraws_for_her_target_and_stores_both_doses(report, signed_in, clinician):
    client, cycle = signed_in(clinician), make_cycle(age=33, amh_ng_ml=2.2, afc=12, start_date=days_ago(0))
    address = reverse("dose", args=[cycle.pk])
    usual = client.get(address).context["answer"].suggested_iu
    client.post(address, {"target": 8, "protocol": ""})
    page = client.get(address)
    assert page.context["answer"].suggested_iu < usual
    point = page.context["point"]
    assert point.poor + point.short + point.on_target + point.excessive == pytest.approx(1)

    assert "reason" in client.post(address, form_data(page, starting_dose_iu="300")).context["form"].errors
    assert Cycle.objects.get(pk=cycle.pk).starting_dose_iu is None
    client.post(address, form_data(page, starting_dose_iu="300", reason="Her last clinic's letter"))
    decision, cycle = Decision.objects.get(), Cycle.objects.get(pk=cycle.pk)
    assert (decision.advice.outputs["target"], decision.choice, cycle.starting_dose_iu) == (8, 300, 300)

    assert "At trigger" not in client.get(cycle.get_absolute_url()).text
    save_cycle(cycle, {"trigger_e2_pg_ml": (Reading(6000), "pg/mL")}, version=cycle.version, by=None)
    assert "Risk of OHSS" in client.get(cycle.get_absolute_url()).text
    assert "Pearson" in client.get(reverse("model_version", args=[report["version"]])).text


def test_she_stays_under_a_dose_that_has_overstimulated_her(report, predict):
    header = "patient_id,start_date,age,amh_ng_ml,afc,starting_dose_iu,oocytes,ohss\n"
    *_, now = predict("dose", header + "A,2020,34,1.8,10,150,12,yes\nA,2021,35,,,100,5,\nA,2022,36,,,,,\n")
    assert (now["suggested_iu"], now["finding"], now["ohss_warning"]) == (100, "held_back", True)


@pytest.mark.parametrize("markers", ["0.7,35", ">1.5,"], ids=["AMH in the wrong unit", "AMH as a limit"])
def test_a_high_response_that_the_model_cannot_see_keeps_to_the_guideline(report, predict, markers):
    [answer] = predict("dose", f"age,amh_ng_ml,afc\n30,{markers}\n")
    assert answer["suggested_iu"] < 150
    assert answer["ohss_warning"]


def test_a_year_with_amh_in_the_other_unit_is_left_out_whole(import_file, train):
    amhs = np.random.default_rng(0).lognormal(0.7, 0.8, 60)
    rows = [
        f"{year},33,{min(79, amh * factor):.1f},9\n" for year, factor in {2019: 7.14, 2020: 1}.items() for amh in amhs
    ]
    import_file("start_date,age,amh_ng_ml,oocytes\n" + "".join(rows))
    assert train("dose")["rows_used"] == 60


def test_without_a_model_a_very_high_e2_is_flagged_and_a_finished_cycle_takes_no_prescription(signed_in, clinician):
    client, cycle = signed_in(clinician), make_cycle(afc=12, trigger_e2_pg_ml=6000, starting_dose_iu=150, oocytes=20)
    assert "Risk of OHSS" in client.get(cycle.get_absolute_url()).text
    address = reverse("dose", args=[cycle.pk])
    client.post(address, form_data(client.get(address), starting_dose_iu="187.5"))
    assert Cycle.objects.get().starting_dose_iu == 150
