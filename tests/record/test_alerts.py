from datetime import date, timedelta
from itertools import pairwise

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from apps.clinic.policy import revise_policy
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.cycles.results import record_results
from ivf.errors import Refused
from ivf.record.alerts import Thresholds, alerts
from ivf.record.as_of import complete
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle, make_patient

TODAY = date(2026, 6, 1)


def codes(*others, **values):
    """Of a cycle that starts today, beside her other cycles."""
    rows = [{"patient_id": "P", "age": 34, **row} for row in (*others, {"start_date": TODAY, **values})]
    return {alert.code for alert in alerts(complete(rows)[-1], Thresholds(), TODAY)}


@pytest.mark.parametrize(
    ("code", "name", "safe", "unsafe"),
    [
        ("ohss", "ohss", False, True),
        ("ohss_risk", "oocytes", 18, 19),
        ("ohss_risk", "fertilised", 18, 19),
        ("ohss_risk", "trigger_follicles", 18, 19),
        ("ohss_risk", "trigger_e2_pg_ml", Reading(4999), Reading(5000)),
        ("ohss_risk", "trigger_e2_pg_ml", Reading(3000), Reading(3000, ">")),
        ("ohss_risk", "trigger_drug", "dual", "agonist"),
        ("high_progesterone", "trigger_progesterone_ng_ml", Reading(1.49), Reading(1.5)),
        ("high_progesterone", "trigger_progesterone_ng_ml", Reading(1.5, "<"), Reading(1.2, ">")),
        ("thin_endometrium", "endometrium_mm", Reading(7), Reading(6.9)),
        ("thin_endometrium", "endometrium_mm", Reading(7, ">"), Reading(7, "<")),
        ("hydrosalpinx", "tubes", "both_blocked", "hydrosalpinx"),
        ("cavity", "cavity", "normal", "adhesions"),
        ("twins_unsafe", "twins_unsafe", False, True),
        ("very_low_reserve", "amh_ng_ml", Reading(0.1), Reading(0.1, "<")),
        ("very_low_reserve", "afc", Reading(1), Reading(0)),
        ("very_low_reserve", "fsh_iu_l", Reading(25), Reading(25, ">")),
    ],
)
def test_each_alert_begins_at_its_line(code, name, safe, unsafe):
    assert (codes(**{name: safe}), codes(**{name: unsafe})) == (set(), {code})


def test_a_donors_signs_and_a_recipients_reserve_raise_nothing():
    assert not codes(egg_source="donor", oocytes=30, trigger_e2_pg_ml=Reading(9000), amh_ng_ml=Reading(0.01, "<"))


def test_her_own_uterus_says_nothing_of_a_carriers():
    hers = {"cavity": "fibroid", "tubes": "hydrosalpinx", "oocytes": 25, "endometrium_mm": Reading(5)}
    assert codes(gestational_carrier=True, **hers) == {"ohss_risk", "thin_endometrium"}


def test_a_high_fsh_beside_a_normal_marker_is_no_alert_unless_that_marker_is_old():
    assert not codes(fsh_iu_l=Reading(30), amh_ng_ml=Reading(2))
    assert codes({"start_date": 2020, "amh_ng_ml": Reading(2)}, fsh_iu_l=Reading(30)) == {
        "very_low_reserve",
        "old_result",
    }


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ({"ohss": True}, {"earlier_ohss"}),
        ({"oocytes": 3}, {"earlier_poor_response"}),
        ({"cancelled": "poor_response"}, {"earlier_poor_response"}),
        ({"cancelled": "other", "oocytes": 0}, set()),
        ({"egg_source": "donor", "oocytes": 2, "ohss": True}, set()),
        ({"oocytes": 9, "mature_oocytes": 3, "fertilised": 0}, {"earlier_failed_fertilisation"}),
        ({"oocytes": 9, "mature_oocytes": 2, "fertilised": 0}, set()),
        ({"oocytes": 9, "fertilised": 0}, {"earlier_failed_fertilisation"}),
        ({"tubes": "hydrosalpinx"}, {"hydrosalpinx"}),
    ],
)
def test_what_an_earlier_cycle_raises(earlier, expected):
    assert codes({"start_date": 2025, **earlier}) == expected


def test_a_finding_lasts_until_it_is_found_otherwise():
    assert not codes({"start_date": 2025, "cavity": "polyp"}, cavity="normal")


@pytest.mark.parametrize(
    ("when", "is_raised"), [({}, True), ({"start_date": 2026}, True), ({"start_date": 2027}, False)]
)
def test_ohss_counts_as_earlier_unless_its_date_proves_it_later(when, is_raised):
    assert ("earlier_ohss" in codes({"ohss": True, **when})) == is_raised


@pytest.mark.parametrize(
    ("weeks", "outcome", "is_pregnant"),
    [
        (5, {"hcg_positive": True}, True),
        (44, {"heartbeats": 1}, True),
        (45, {"heartbeats": 1}, False),
        (12, {"hcg_positive": True, "sacs": 0}, False),
        (20, {"heartbeats": 1, "ongoing": 0}, False),
        (40, {"heartbeats": 1, "live_births": 1}, False),
        (12, {"heartbeats": 1, "gestational_carrier": True}, False),
    ],
)
def test_she_is_pregnant_from_a_positive_step_until_an_end_or_44_weeks(weeks, outcome, is_pregnant):
    earlier = {"start_date": TODAY - timedelta(weeks=weeks), "embryos_transferred": 1, **outcome}
    assert ("pregnant" in codes(earlier, cycle_type="frozen")) == is_pregnant


# Each runs from better to worse.
LADDERS = {
    "ohss": [False, True],
    "oocytes": [10, 18, 19, 40],
    "trigger_follicles": [8, 19, 30],
    "trigger_e2_pg_ml": [Reading(900), Reading(5000), Reading(5000, ">")],
    "trigger_progesterone_ng_ml": [Reading(0.05, "<"), Reading(1.5), Reading(40, ">")],
    "endometrium_mm": [Reading(11), Reading(6), Reading(3, "<")],
    "amh_ng_ml": [Reading(3), Reading(0.5), Reading(0.05), Reading(0.01, "<")],
    "afc": [Reading(12), Reading(3), Reading(0)],
    "fsh_iu_l": [Reading(6), Reading(26), Reading(100, ">")],
    "tubes": ["both_open", "hydrosalpinx"],
    "cavity": ["normal", "fibroid"],
    "twins_unsafe": [False, True],
}
findings = st.fixed_dictionaries(
    {"egg_source": st.sampled_from(["own", "donor"]), "cycle_type": st.sampled_from(["fresh", "frozen"])},
    optional={name: st.sampled_from(ladder) for name, ladder in LADDERS.items()},
)


@given(findings, st.sampled_from(list(LADDERS)))
def test_no_worse_finding_removes_an_alert(known, name):
    raised = [codes(**known | {name: value}) for value in LADDERS[name]]
    assert all(better <= worse for better, worse in pairwise(raised))


@pytest.mark.parametrize("question", ["chance", "dose", "transfer", "plan"])
def test_every_question_gives_the_same_alerts_without_a_model(predict, question):
    file = "patient_id,start_date,age,amh_ng_ml,oocytes,ohss,tubes,embryo_grades,heartbeats\n"
    _, answer = predict(question, file + "P,2024,30,3,12,yes,,,\nP,2025,31,3,24,,hydrosalpinx,4AA,1\n")
    assert answer["alerts"] == ["ohss_risk", "earlier_ohss", "hydrosalpinx"]


def test_a_cell_that_cannot_be_read_never_hides_an_alert_silently(predict):
    file = "patient_id,start_date,age,amh_ng_ml,ohss,embryo_grades\nP,2024,30,3,sever,4AA\nP,2025,31,3,,4AA\n"
    assert all("Row 2, ohss" in answer["declined"] for answer in predict("plan", file))
    assert all("An alert may be missing. Row 2, ohss" in answer["notes"][-1] for answer in predict("chance", file))


def test_the_banner_has_her_alerts_on_every_page_in_the_clinics_units(signed_in, clinician):
    revise_policy({"e2_unit": "pmol/L", "ohss_e2_pg_ml": 4000}, reason="Audit", version=0, by=None)
    cycle, client = make_cycle(trigger_e2_pg_ml=4000), signed_in(clinician)
    for address in (cycle.get_absolute_url(), cycle.patient.get_absolute_url(), reverse("dose", args=[cycle.pk])):
        assert "Risk of OHSS: <span>E2 at trigger 14684 pmol/L" in client.get(address).text


def test_between_cycles_her_page_has_the_alerts_for_the_next(signed_in, clinician):
    patient = make_cycle(start_date=days_ago(200), oocytes=30, ohss=True).patient
    page = signed_in(clinician).get(patient.get_absolute_url()).text
    assert ("Earlier OHSS" in page, "Risk of OHSS" in page) == (True, False)
    assert "Twins are medically" in signed_in(clinician).get(make_patient(twins_unsafe=True).get_absolute_url()).text


def test_a_result_is_old_by_the_day_that_it_was_taken(signed_in, clinician):
    patient = make_patient()
    record_results(patient, {"amh_ng_ml": (Reading(2), "ng/mL")}, on=date(2021, 3, 4), by=clinician)
    assert "AMH of 4 Mar 2021" in signed_in(clinician).get(make_cycle(patient).get_absolute_url()).text


def test_an_egg_age_that_contradicts_the_cycle_stands_only_where_it_is_stored_already(import_file):
    cycle = make_cycle(age=43, egg_source="donor", egg_age=25)
    with pytest.raises(Refused, match="contradicts the cycle"):
        save_cycle(cycle, {"egg_source": "own"}, version=1, by=None)

    report = import_file("cycle_id,age,egg_age,egg_source\nJ,43,25,\nK,43,25,donor\nL,43.9,43,\n")
    [rejected] = report["rejected"]
    assert (report["imported"], rejected["row"], "contradicts" in rejected["reason"]) == (2, 2, True)

    Cycle.objects.filter(clinic_id="K").update(egg_source="own")  # as the first release allowed
    report = import_file("cycle_id,age,egg_age\nK,43,25\n")
    [warning] = report["warnings"]
    assert (report["unchanged"], warning["column"], "contradicts" in warning["reason"]) == (1, "egg_age", True)
    assert save_cycle(Cycle.objects.get(clinic_id="K"), {"oocytes": 4}, version=1, by=None).egg_age == 25


@pytest.mark.parametrize(
    "cycle",
    [{"start_date": days_ago(100), "trigger_date": days_ago(1)}, {"oocytes": 30, "no_transfer": "deferred"}],
    ids=["triggered long after its start", "just ended"],
)
def test_her_page_warns_of_a_risk_of_ohss_wherever_the_cycle_stands(cycle, signed_in, clinician):
    her = make_cycle(trigger_follicles=25, **cycle).patient
    make_cycle(her, cycle_type="frozen", start_date=days_ago(-60))
    assert "Risk of OHSS" in [
        alert.title for alert in signed_in(clinician).get(her.get_absolute_url()).context["banner"].alerts
    ]
