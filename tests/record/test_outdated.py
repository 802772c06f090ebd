"""A result of her reserve from over two years before the cycle."""

import pytest
from django.urls import reverse

from apps.cycles.models import Measurement
from tests.building import days_ago, make_cycle, make_patient

COLUMNS = "patient_id,start_date,age,amh_ng_ml,afc\n"


@pytest.fixture
def then_and_now(predict):
    """The answers for her cycle of 2024 after an AMH in an earlier year, and for a woman who never had one."""

    def ask(question, year, amh, afc=""):
        rows = f"1,{year}-06-01,30,{amh},\n1,2024-05-01,36,,{afc}\n2,{year}-06-01,30,,\n2,2024-05-01,36,,{afc}\n"
        return predict(question, COLUMNS + rows)[1::2]

    return ask


@pytest.mark.parametrize(("question", "figure"), [("chance", "live_birth_per_retrieval"), ("forecast", "live_birth")])
def test_it_never_raises_her_chance_and_a_poor_one_still_lowers_it(then_and_now, question, figure):
    hers, without = then_and_now(question, 2018, 5)
    assert hers[figure] == without[figure]
    assert ("outdated_result" in hers["note_codes"], hers["alerts"]) == (True, ["old_result"])

    hers, without = then_and_now(question, 2022, 5)
    assert hers[figure] > without[figure]
    hers, without = then_and_now(question, 2018, 0.4)
    assert hers[figure] < without[figure]
    assert then_and_now(question, 2018, 0.05)[0][figure] is None


@pytest.mark.parametrize("amh", [0.4, 5])
def test_no_dose_rests_on_it(then_and_now, amh):
    assert "1 Jun 2018 or earlier is over two years old" in then_and_now("dose", 2018, amh)[0]["declined"]
    hers, without = then_and_now("dose", 2018, amh, afc=12)
    assert (hers["suggested_iu"], hers["curve"]) == (without["suggested_iu"], without["curve"])
    assert "outdated_result" in hers["note_codes"]
    assert "last 12 months" in hers["follitropin_delta"]["declined"]


def test_a_failing_reserve_of_long_ago_is_still_said_beside_a_dose(then_and_now):
    assert "very_low_reserve" in then_and_now("dose", 2018, 0.05, afc=6)[0]["note_codes"]


def test_every_page_says_so_and_a_value_that_is_tried_out_counts(signed_in, clinician):
    patient, client = make_patient(), signed_in(clinician)
    make_cycle(patient, start_date=days_ago(6 * 365), age=30, amh_ng_ml=5)
    cycle = make_cycle(patient, age=36)
    for page in ("consultation", "dose", "forecast"):
        assert "is over two years old, and is not used" in client.get(reverse(page, args=[cycle.pk])).text
    advice = client.get(reverse("consultation", args=[cycle.pk])).context["advice"]
    assert "over two years old, so we did not use it" in client.get(reverse("handout", args=[advice.pk])).text

    rows = client.post(reverse("what_if", args=[cycle.pk]), {"amh_ng_ml": "5"}).context["tried"].rows
    assert rows[1][1].value > rows[0][1].value


@pytest.mark.parametrize("amh", [0.4, 5])
def test_a_planned_cycle_with_no_start_date_is_judged_from_today(signed_in, clinician, amh):
    cycle = make_cycle(start_date=None, age=36, amh_ng_ml=amh)
    Measurement.objects.update(date=days_ago(6 * 365))
    assert "over two years old" in str(signed_in(clinician).get(reverse("dose", args=[cycle.pk])).context["declined"])
