import pytest
from django.urls import reverse

from apps.chance.advice import advise
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from ivf.record.values import Reading
from tests.building import make_cycle, simulated_file


@pytest.fixture
def trained(import_file, train):
    import_file(simulated_file(2500, seed=3))
    assert train("chance", "--activate")["activated"]


def test_the_consultation_and_its_handout(trained, signed_in, clinician, train):
    young = advise(make_cycle(age=29, amh_ng_ml=4, afc=20, previous_cycles=0), by=None).outputs
    cycle = make_cycle(age=42, amh_ng_ml=0.4, afc=4, previous_cycles=2)
    advice = advise(cycle, by=None)
    older, clinic = advice.outputs, advice.outputs["clinic"]
    assert clinic["pregnancy"]["high"] < young["clinic"]["pregnancy"]["low"]
    assert clinic["live_birth"]["value"] == pytest.approx(older["live_birth"])
    assert clinic["lowers"][0]["label"].startswith("Age")
    assert clinic["similar_successes"] == pytest.approx(100 * older["pregnancy"], abs=12)
    with_a_cause = advise(make_cycle(age=33, amh_ng_ml=2, diagnoses="male+tubal"), by=None).outputs["clinic"]
    assert "Diagnoses" not in [effect["label"] for effect in with_a_cause["raises"]]
    a_year, donor = older["what_if"]
    assert a_year["clinic"] <= older["live_birth"] < donor["clinic"]

    one, two, three = young["tries"]["cumulative"]
    assert one == pytest.approx(young["live_birth_per_retrieval"])
    assert one < two < three < 1 - (1 - one) ** 3

    client = signed_in(clinician)
    assert "most similar past couples" in client.get(reverse("consultation", args=[cycle.pk])).text
    before = client.get(reverse("handout", args=[advice.pk])).text
    train("chance", "--activate")
    assert client.get(reverse("handout", args=[advice.pk])).text.count("filled") == before.count("filled")
    assert before.count('class="filled"') == round(100 * older["live_birth_per_retrieval"])


def test_on_day_one_the_national_figure_stands_alone_and_names_what_is_missing(signed_in, clinician):
    page = signed_in(clinician).get(reverse("consultation", args=[make_cycle(age=36, previous_cycles=1).pk]))
    assert "in the United States" in page.text
    assert page.context["answer"].missing == ["bmi", "previous_pregnancies", "previous_births", "diagnoses"]
    assert len(page.context["answer"].tries.cumulative) == 3


def test_a_handout_says_when_her_record_has_changed_since(signed_in, clinician):
    cycle, browser = make_cycle(age=35, bmi=22), signed_in(clinician)
    handout = reverse("handout", args=[browser.get(reverse("consultation", args=[cycle.pk])).context["advice"].pk])
    assert "out of date" not in browser.get(handout).text
    save_cycle(cycle, {"age": 42}, by=clinician)
    assert "out of date" in browser.get(handout).text


def pages(browser, cycle):
    consultation = browser.get(reverse("consultation", args=[cycle.pk]))
    return consultation, browser.get(reverse("handout", args=[consultation.context["advice"].pk]))


def test_a_very_low_reserve_gets_a_handout_with_no_figure(signed_in, clinician):
    consultation, handout = pages(signed_in(clinician), make_cycle(age=32, amh_ng_ml=0.01, afc=0, fsh_iu_l=45))
    assert consultation.context["answer"].alerts == ("very_low_reserve",)
    assert "No figure for her own eggs" in consultation.text
    assert "cannot give you a reliable number" in handout.text
    assert "in 100" not in handout.text


def test_the_handout_names_what_was_given_but_not_used(signed_in, clinician):
    _, handout = pages(signed_in(clinician), make_cycle(age=35, amh_ng_ml=2, afc=3, diagnoses="male+tubal"))
    used, unused = handout.text.split("Given, but not used")
    assert "AMH: 2" in used
    assert ("ubal" in unused, "ubal" in used.split("took into account")[1]) == (True, False)
    assert "Your own chance may be lower" in used


@pytest.mark.parametrize(("diagnoses", "rows"), [("male+tubal", 1), ("tubal", 0)])
def test_a_diagnosis_is_listed_as_used_or_as_not_used_and_never_as_both(signed_in, clinician, diagnoses, rows):
    consultation, _ = pages(signed_in(clinician), make_cycle(age=35, amh_ng_ml=2, diagnoses=diagnoses))
    used, unused = consultation.text.split("What this rests on")[1].split("Given, but not used")
    assert ("ubal" in used, "ubal" in unused) == (False, True)
    assert (used.count("<dt>Diagnoses"), used.count("Male factor")) == (rows, rows)


def test_beside_the_forecasts_headline_a_contradictory_egg_age_is_still_named(signed_in, clinician):
    cycle = make_cycle(age=43, oocytes=6)
    Cycle.objects.update(egg_age=31)  # as the first release allowed
    page = signed_in(clinician).get(reverse("consultation", args=[cycle.pk]))
    assert "in 100 have a baby" in page.text
    assert "The egg age of 31 contradicts the cycle" in page.text


def test_a_handout_is_outdated_by_a_finding_for_which_no_figure_is_given(signed_in, clinician):
    cycle, browser = make_cycle(age=35, amh_ng_ml=0.5), signed_in(clinician)
    address = reverse("handout", args=[advise(cycle, by=None).pk])
    save_cycle(cycle, {"afc": (Reading(0), "")}, by=clinician)
    assert "in 100, and is now not given" in browser.get(address).text
