from datetime import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.clinic.policy import revise_policy
from apps.cycles.models import Dose, Visit
from apps.learning.advice import give
from apps.learning.advisers import ADVISERS
from apps.learning.models import Decision
from apps.stimulation.waiting import waiting_among
from ivf.record.values import Reading
from tests.building import days_ago, form_data, make_cycle, row_of

READY = {"follicles_left": "19 18 15 13", "follicles_right": "18x16 14 12(2)"}
AT_RISK = {"follicles_left": "19 18 14(9)", "follicles_right": "17 13(9)"}


def chart(browser, cycle):
    return browser.get(reverse("chart", args=[cycle.pk]))


def decide(browser, cycle, **typed):
    chosen = {"trigger_date": days_ago(-1).isoformat(), "trigger_time": "21:30", "trigger_drug": "hcg"} | typed
    return browser.post(reverse("chart", args=[cycle.pk]), form_data(chart(browser, cycle), **chosen))


def test_the_dose_days_and_trigger_values_are_never_typed_twice(cycle, record, clinician, signed_in):
    record(cycle, 4, follicles_left="12 11 9", follicles_right="11 8(3)", dose="225")
    record(cycle, **READY, e2_pg_ml="7342 pmol/L", endometrium_mm="9")
    assert decide(signed_in(clinician), cycle).status_code == 302
    row = row_of(cycle)
    assert (row["stimulation_days"], row["total_dose_iu"]) == (10, 5 * 150 + 5 * 225)
    assert (row["trigger_follicles"], row["trigger_e2_pg_ml"].value) == (8, 2000)


def test_the_trigger_gives_the_retrievals_time_and_the_dishs_days(cycle, record, clinician, signed_in):
    record(cycle, **READY)
    decide(browser := signed_in(clinician), cycle)
    page = chart(browser, cycle)
    assert (page.context["timetable"].retrieval_on, Decision.objects.get().followed) == (days_ago(-3), True)
    assert page.context["timetable"].retrieval_at.time() == time(9, 30)
    assert dict(page.context["dish_days"])[5] == days_ago(-8)
    assert not page.context["changed"]
    stored = browser.get(reverse("stored_advice", args=[Decision.objects.get().advice_id]))
    assert "She meets the trigger rule" in stored.text


def test_a_late_result_reopens_the_decision(cycle, record, clinician, signed_in):
    record(cycle, **READY)
    decide(browser := signed_in(clinician), cycle)
    address = reverse("edit_visit", args=[Visit.objects.get().pk])
    browser.post(address, form_data(browser.get(address), e2_pg_ml="5200"))
    assert "The risk of OHSS was no sign, and is now raised" in chart(browser, cycle).text
    assert decide(browser, cycle, trigger_drug="agonist").status_code == 302
    assert not chart(browser, cycle).context["changed"]


@pytest.mark.parametrize(
    ("protocol", "follicles", "drug", "cause"),
    [
        ("antagonist", AT_RISK, "hcg", "risk of OHSS"),
        ("long agonist", AT_RISK, "agonist", "may fail"),
        ("antagonist", {"follicles_left": "13 12 12", "follicles_right": "12"}, "hcg", "not expected to meet"),
    ],
)
def test_departing_from_the_advice_needs_a_reason(protocol, follicles, drug, cause, record, clinician, signed_in):
    record(cycle := make_cycle(start_date=days_ago(9), protocol=protocol), **follicles)
    browser = signed_in(clinician)
    assert cause in decide(browser, cycle, trigger_drug=drug).context["form"].errors["reason"][0]
    decide(browser, cycle, trigger_drug=drug, reason="Agreed with her")
    assert Decision.objects.get().followed is False


def test_a_decision_on_advice_that_has_changed_is_refused(cycle, record, clinician, nurse, signed_in):
    record(cycle, 1, **READY)
    seen = chart(browser := signed_in(clinician), cycle).context["advice"].pk
    record(cycle, **AT_RISK)
    assert "Read the new advice" in decide(browser, cycle, advice=seen).text
    assert signed_in(nurse).post(reverse("chart", args=[cycle.pk])).status_code == 403
    assert not Decision.objects.exists()


@pytest.mark.parametrize(
    ("ago", "typed", "field"),
    [
        (0, {"follicles_left": "18 1.8"}, "follicles_left"),
        (0, {"follicles_right": "180"}, "follicles_right"),
        (10, {}, "date"),
        (3, {}, "date"),
        (0, {"dose": "12"}, "dose"),
    ],
)
def test_what_is_impossible_is_refused_beside_its_field_and_the_rest_is_kept(ago, typed, field, cycle, record):
    record(cycle, 3, **READY)
    form = record(cycle, ago, lh_iu_l="2.5", **typed).context["form"]
    assert (list(form.errors), form["lh_iu_l"].value(), Visit.objects.count()) == ([field], "2.5", 1)


@pytest.mark.parametrize(
    ("ago", "typed", "field"),
    [
        (1, {"follicles_left": "20", "follicles_right": "19"}, "leading_only"),
        (1, {**READY, "e2_pg_ml": "7300"}, "e2_pg_ml"),
        (1, {"progesterone_ng_ml": "3.5"}, "progesterone_ng_ml"),
        (1, {"dose": "10 µg"}, "dose"),
        (0, {}, "date"),
    ],
)
def test_what_is_unlikely_is_questioned_beside_its_field(ago, typed, field, cycle, record):
    record(cycle, 3, **READY, next_visit=days_ago(1))
    assert (list(record(cycle, ago, **typed).context["form"].questioned), Visit.objects.count()) == ([field], 1)
    assert record(cycle, ago, confirm=True, **typed).status_code == 302


def test_a_visits_dose_is_corrected_moved_and_taken_back_with_it(cycle, record, nurse, signed_in):
    record(cycle, 3, **READY, dose="225")
    browser, address = signed_in(nurse), reverse("edit_visit", args=[Visit.objects.get().pk])

    def after(**typed):
        opened = browser.get(address)
        browser.post(address, form_data(opened, **typed) | {"initial-dose": opened.context["form"]["dose"].value()})
        return list(Dose.objects.valid().order_by("date").values_list("date", "amount"))[1:]

    assert after(lh_iu_l="2") == [(days_ago(3), 225)]
    assert after(date=days_ago(2)) == [(days_ago(2), 225)]
    assert after(dose="187.5") == [(days_ago(2), 187.5)]
    assert after(dose="") == []


def test_follicles_are_shown_back_as_they_are_read(nurse, signed_in):
    def read(text):
        named = {"HX-Trigger-Name": "follicles_left"}
        return signed_in(nurse).post(reverse("read_follicles"), {"follicles_left": text}, headers=named).text

    assert "4 in all, 3 of 11 mm or more: 17 12 12 8" in read("12(2) 18x16 9/7")
    assert "&lt;b&gt;" in read("<b>")


def test_a_frozen_cycle_has_a_chart_of_its_lining_and_her_last_one_is_a_click_away(record, nurse, signed_in):
    earlier = make_cycle(cycle_type="frozen", start_date=days_ago(60))
    cycle = make_cycle(earlier.patient, cycle_type="frozen", start_date=days_ago(9))
    record(earlier, 50, endometrium_mm="6.5")
    record(cycle, endometrium_mm="8.2")
    page = chart(signed_in(nurse), cycle)
    assert ("answer" in page.context, page.context["drawing"].is_of_follicles) == (False, False)
    assert "8.2" in [cell.text for cell in page.context["drawing"].cells]
    assert reverse("chart", args=[earlier.pk]) in page.text


def test_the_charts_queries_do_not_grow_with_its_visits(cycle, record, clinician, signed_in):
    browser, counts = signed_in(clinician), []
    for days in ([5], [4, 3, 2]):
        for ago in days:
            record(cycle, ago, **READY)
        chart(browser, cycle)
        with CaptureQueriesContext(connection) as queries:
            chart(browser, cycle)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_her_last_scan_feeds_the_forecast_once_it_can_tell(cycle, record):
    def oocytes():
        return give(ADVISERS["forecast"], cycle, by=None).outputs["stages"]["oocytes"]["mean"]

    by_markers = oocytes()
    record(cycle, 5, follicles_left="8 7", follicles_right="7")
    assert oocytes() == by_markers
    record(cycle, follicles_left="16 15", follicles_right="14 12")
    assert 2.5 < oocytes() <= 4 * 0.65 / 0.81 < by_markers


def test_today_names_a_cyst_and_asks_for_no_trigger(record, clinician, signed_in):
    record(make_cycle(start_date=days_ago(1)), follicles_left="25 5(4)", follicles_right="5(4)", confirm=True)
    today = signed_in(clinician).get(reverse("today")).text
    assert "Possible cyst of 25 mm today" in today
    assert "Trigger or wait" not in today


def test_today_has_the_risk_that_her_chart_expects_by_now(cycle, record, clinician, signed_in):
    record(cycle, 2, follicles_left="13 12 10(9)", follicles_right="13 10(9)")
    browser = signed_in(clinician)
    assert "Risk of OHSS: about 21 follicles" in chart(browser, cycle).text
    assert "Risk of OHSS (likely about 21 follicles" in browser.get(reverse("today")).text


@pytest.mark.parametrize(("rule_mm", "days_to_trigger"), [(17, 0), (20, 2)])
def test_the_forecast_expects_the_charts_mature_eggs_under_the_clinics_rule(
    rule_mm, days_to_trigger, cycle, record, clinician, signed_in
):
    revise_policy({"ready_mm": rule_mm}, reason="Our rule", version=0, by=None)
    record(cycle, follicles_left="19 18 14(9)", follicles_right="18 13(9)")
    browser = signed_in(clinician)
    expected = chart(browser, cycle).context["answer"].days[days_to_trigger].mature_oocytes
    stages = browser.get(reverse("forecast", args=[cycle.pk])).context["answer"].stages
    # Until the trigger, about 5 in 100 reach no retrieval.
    assert stages["mature_oocytes"].mean == pytest.approx(0.952 * expected, rel=0.01)


def test_a_decision_to_wait_books_a_scan_and_leaves_today_until_something_changes(cycle, record, clinician, signed_in):
    record(cycle, **READY)
    browser = signed_in(clinician)

    def is_to_decide():
        return "Trigger or wait: 3 follicles of 17 mm or more" in browser.get(reverse("today")).text

    def wait(**typed):
        data = form_data(chart(browser, cycle), wait=days_ago(-1).isoformat(), **typed)
        return browser.post(reverse("chart", args=[cycle.pk]), data)

    assert is_to_decide()
    wait()
    assert (is_to_decide(), Visit.objects.get().next_visit) == (False, days_ago(-1))
    assert waiting_among([cycle.pk], days_ago(-1)) == {}
    address = reverse("edit_visit", args=[Visit.objects.get().pk])
    browser.post(address, form_data(browser.get(address), lh_iu_l="25"))
    assert (is_to_decide(), "Look at this decision again" in chart(browser, cycle).text) == (True, True)
    assert "could ovulate" in wait().context["form"].errors["reason"][0]


def test_a_visits_results_are_typed_and_corrected_in_the_clinics_units(cycle, record, nurse, signed_in):
    revise_policy({"e2_unit": "pmol/L", "progesterone_unit": "nmol/L"}, reason="Ours", version=0, by=None)
    record(cycle, e2_pg_ml="1500", progesterone_ng_ml="3.18")
    browser, address = signed_in(nurse), reverse("edit_visit", args=[Visit.objects.get().pk])
    opened, before = form_data(browser.get(address), lh_iu_l="2"), Visit.objects.get().event
    assert (opened["e2_pg_ml"], before.progesterone_ng_ml.value) == ("1500 pmol/L", 1)
    browser.post(address, opened)
    assert Visit.objects.get().event == before._replace(lh_iu_l=Reading(2))


def test_small_follicles_that_vanish_are_questioned_before_she_is_called_a_poor_responder(cycle, record):
    record(cycle, 3, follicles_left="12 10 7 5 4(2)", follicles_right="10 7 5(2) 4(2)")
    questioned = record(cycle, follicles_left="16", follicles_right="15").context["form"].questioned
    assert "There were 12 follicles" in questioned["leading_only"]
    assert record(cycle, follicles_left="16 14 11", follicles_right="15 11").status_code == 302


def test_her_charts_lead_to_each_other_and_an_ended_one_asks_for_no_scan(cycle, nurse, signed_in):
    earlier = make_cycle(cycle.patient, start_date=days_ago(120), no_transfer="no_embryo")
    for each, day in ((earlier, 112), (cycle, 0)):
        Visit.objects.create(cycle=each, date=days_ago(day), follicles_left=[15], follicles_right=[13])
    now, then = (chart(signed_in(nurse), each) for each in (cycle, earlier))
    assert (now.context["last_cycle"].cycle_pk, then.context["next_cycle"].cycle_pk) == (earlier.pk, cycle.pk)
    assert "Scan her again" not in then.text
