import pytest
from django.urls import reverse

from apps.clinic.policy import revise_policy
from ivf.dose.follitropin_delta import Recipient, daily_dose_ug
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle

RANGES = {"low": (150, 300), "normal": (150, 225), "high": (100, 137.5)}


@pytest.mark.parametrize(
    ("amh", "afc", "response", "disagree"),
    [
        ("5", "30", "high", False),
        ("1.2", "5", "normal", False),
        ("<0.01", "", "low", False),
        ("<1.2", "4", "low", False),
        ("0.8", "12", "normal", True),
        ("0.8", "28", "high", True),
        ("", ">20", "high", False),
    ],
)
def test_the_dose_is_within_the_guidelines_range_for_her(predict, amh, afc, response, disagree):
    [answer] = predict("dose", f"age,amh_ng_ml,afc\n34,{amh},{afc}\n")
    least, most = RANGES[response]
    assert least <= answer["suggested_iu"] <= most
    assert (answer["guideline"]["response"], answer["ohss_warning"]) == (response, response == "high")
    assert ("disagree" in answer["guideline"]["finding"]) == disagree


def test_an_empty_clinic_has_a_curve_and_a_yield_at_her_own_dose(predict):
    dosed, blank = predict("dose", "age,amh_ng_ml,starting_dose_iu\n35,0.9,200\n35,0.9,\n")
    assert dosed["oocytes"] == pytest.approx(8.18, abs=0.01)  # 0.85 × exp(2.264)
    assert dosed["curve"][8].items() >= {name: dosed[name] for name in ("oocytes", "low", "high")}.items()
    assert (len(blank["curve"]), blank["oocytes"], blank["at_trigger"], blank["missing"]) == (17, None, None, ["afc"])


def test_the_page_of_an_empty_clinic_has_a_target_and_says_how_her_last_cycle_counts(signed_in, clinician):
    last = make_cycle(start_date=days_ago(200), amh_ng_ml=2, afc=12, starting_dose_iu=225, oocytes=11, ohss=True)
    cycle = make_cycle(last.patient, start_date=days_ago(0))
    page = signed_in(clinician).get(reverse("dose", args=[cycle.pk]))
    assert page.context["answer"].alerts == ("earlier_ohss",)
    for said in ("Start at 137.5 IU", "Target oocytes", "11 oocytes and led to OHSS on 225 IU", "volunteers elsewhere"):
        assert said in page.text


@pytest.mark.parametrize("earlier", ["19,,", ",over_response,", "10,,yes"])
@pytest.mark.parametrize("dates", [(2020, 2021), ("", "")], ids=["dated", "undated"])
def test_an_earlier_excessive_response_counts_as_high(predict, earlier, dates):
    header = "patient_id,start_date,age,amh_ng_ml,oocytes,cancelled,ohss\n"
    first, second = predict("dose", f"{header}P,{dates[0]},34,2,{earlier}\nP,{dates[1]},35,2,,,\n")
    assert second["suggested_iu"] < 150 <= first["suggested_iu"]


def test_an_earlier_row_that_may_hide_ohss_declines_the_dose(predict):
    _, second = predict("dose", "patient_id,start_date,age,amh_ng_ml,ohss\nP,2020,34,2,severe?\nP,2021,35,2,\n")
    assert "Row 2, ohss" in second["declined"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("P,2021,32,<0.01,0,,,,", "Rule out ovarian failure"),
        ("P,2021,32,,>20,,,,", "may understate her yield"),
        ("P,2021,47,2,9,,,,", "at her age"),
        ("P,2019,34,2,,,,,\nP,2021,36,,,,,,", "Her AMH dates from 2019"),
        ("P,2021-01-01,30,2,,150,9,,1\nP,2021-05-01,30,2,,,,,", "not pregnant"),
        ("P,2020,30,6,,150,2,,\nP,2021,31,6,,,,,", "You may judge that she needs more"),
        ("P,2013,30,4,,150,24,,\nP,2021,38,0.5,,,,,", "If her reserve has fallen"),
        ("P,2020,30,2.5,,200,0,,\nP,2021,31,2.5,,,,,", "whether that trigger worked"),
        ("P,2020,36,1.3,,225,14,,\nP,2021,37,1.3,,,,,", "She did well last time"),
        ("P,2020,30,2,,150,,,\nP,2021,31,2,,,,,", "no yield on record"),
        ("P,2021,31,2,,,,2,", "No earlier stimulation of hers is on record"),
        ("P,2020,41,0.5,,450,1,,\nP,2021,42,0.5,,,,,", "highest dose"),
    ],
)
def test_what_the_curve_and_the_rules_cannot_allow_for_is_said(predict, rows, said):
    header = "patient_id,start_date,age,amh_ng_ml,afc,starting_dose_iu,oocytes,previous_cycles,heartbeats\n"
    *_, answer = predict("dose", f"{header}{rows}\n")
    assert said in " ".join([answer["reason"], answer["earlier_cycles"], *answer["notes"]])


def test_the_reference_says_that_it_does_not_use_an_unusual_weight(predict):
    light, usual, heavy = predict("dose", "age,amh_ng_ml,weight_kg\n33,2,45\n33,2,70\n33,2,115\n")
    assert ("need less" in light["notes"][0], usual["notes"], "need more" in heavy["notes"][0]) == (True, [], True)


def test_with_neither_marker_there_is_no_dose(predict):
    assert "AMH or an antral follicle count" in predict("dose", "age,bmi\n34,22\n")[0]["declined"]


def test_the_dose_stays_within_the_policy(predict):
    revise_policy(
        {"lowest_dose_iu": 150, "highest_dose_iu": 210, "dose_step_iu": 25}, reason="Pens", version=0, by=None
    )
    high, low = predict("dose", "age,afc\n30,26\n42,2\n")
    assert (high["suggested_iu"], low["suggested_iu"]) == (150, 150)
    assert [point["iu"] for point in high["curve"]] == [150, 175, 200]
    assert "above the guideline" in high["disagreement"]
    assert "may still be too much" in high["notes"][0]


@pytest.mark.parametrize(
    ("pmol_l", "kg", "ug"), [(10, 70, 12), (16, 60, 11.33), (30, 60, 7.33), (14.5, 50, 9.66), (16, 90, 12)]
)
def test_follitropin_delta_follows_its_label(pmol_l, kg, ug):
    assert daily_dose_ug(Recipient(Reading(round(pmol_l / 7.14, 4)), Reading(kg))) == ug


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("P,2021-01-01,30,1,,,\nP,2021-12-01,31,,,,", {"ug": 12}),
        ("P,2021-01-01,30,1,,,\nP,2022-01-03,31,,,,", {"declined": "last 12 months"}),
        ("P,2020,30,1,,8,\nP,2021,31,1,,,", {"declined": "first cycle"}),
        ("P,2020,30,1,,8,yes\nP,2021,31,1,,,", {"declined": "by a third"}),
        ("P,2021,30,0.5,35,,", {"declined": "other unit"}),
        ("P,2021,30,>3,,,", {"declined": "exact AMH"}),
        ("P,2021,30,1,30,,", {"ug": 12, "caution": "risk of OHSS"}),
        ("P,2021,30,<0.01,,,", {"ug": 12, "caution": "ovarian failure"}),
    ],
)
def test_follitropin_delta_is_dosed_only_where_its_label_holds(predict, rows, said):
    found = predict("dose", f"patient_id,start_date,age,amh_ng_ml,afc,oocytes,ohss\n{rows}\n")[-1]["follitropin_delta"]
    assert (found.keys(), found.get("ug")) == (said.keys(), said.get("ug"))
    assert all(said[key] in found[key] for key in said.keys() - {"ug"})


def test_changing_the_target_keeps_a_typed_dose_and_reason_but_not_a_dose_that_was_only_offered(signed_in, clinician):
    browser, address = signed_in(clinician), reverse("dose", args=[make_cycle(amh_ng_ml=2.5).pk])
    offered = browser.get(address).context["offered_iu"]
    aim = {"target": 5, "offered_iu": offered, "reason": "She is light"}
    form = browser.post(address, aim | {"starting_dose_iu": "137.5"}).context["form"]
    assert (form["starting_dose_iu"].value(), form["reason"].value()) == ("137.5", "She is light")
    page = browser.post(address, aim | {"starting_dose_iu": offered})
    assert (
        float(page.context["form"]["starting_dose_iu"].value()) == page.context["answer"].suggested_iu < float(offered)
    )
