from datetime import date

import pytest
from django.urls import reverse

from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle, Measurement
from apps.cycles.results import record_results
from apps.learning.advice import treatments_around
from apps.patients.actions import update_patient
from ivf.errors import Refused
from ivf.record.catalogue import RESULTS
from ivf.record.values import Reading
from tests.building import days_ago, form_data, make_cycle, make_patient, row_of

pytestmark = pytest.mark.django_db


def add(patient, on, **values):
    typed = {name: (Reading(value), RESULTS[name].unit) for name, value in values.items()}
    return record_results(patient, typed, on=on, by=None)[0]


def listed():
    return list(Measurement.objects.valid().order_by("pk").values_list("value", "date"))


def test_the_work_up_corrects_a_result_from_her_list(edit):
    cycle = make_cycle(start_date=days_ago(-5))
    add(cycle.patient, days_ago(10), amh_ng_ml=0.45)
    edit(cycle, "work-up", amh_ng_ml="4.5")
    assert listed() == [(4.5, days_ago(10))]
    assert row_of(cycle)["amh_ng_ml"] == Reading(4.5)


def test_the_work_up_invents_no_date_and_a_dated_result_takes_its_place(edit):
    cycle = make_cycle(start_date=days_ago(-5))
    edit(cycle, "work-up", amh_ng_ml="2")
    assert listed() == [(2, None)]
    assert Measurement.objects.get().source == "form"
    add(cycle.patient, days_ago(30), amh_ng_ml=1.1)
    add(cycle.patient, days_ago(60), amh_ng_ml=1.4)
    assert row_of(cycle)["amh_ng_ml"] == Reading(1.1)


def test_a_result_from_years_ago_does_not_displace_the_work_ups_unless_it_is_that_one():
    cycle = make_cycle(amh_ng_ml=2, afc=9)
    add(cycle.patient, days_ago(1500), amh_ng_ml=5, afc=9)
    assert (row_of(cycle)["amh_ng_ml"], row_of(cycle)["taken"]) == (Reading(2), {"afc": days_ago(1500)})


def test_a_changed_value_with_a_date_is_a_new_test(edit):
    cycle = make_cycle(oocytes=8)
    add(cycle.patient, days_ago(60), amh_ng_ml=2)
    assert "results_date" in edit(cycle, "work-up", amh_ng_ml="1", results_date=days_ago(2)).context["form"].errors
    edit(cycle, "work-up", amh_ng_ml="1.5", results_date=days_ago(25))
    assert listed() == [(2, days_ago(60)), (1.5, days_ago(25))]
    assert row_of(cycle)["amh_ng_ml"] == Reading(1.5)


def test_an_old_result_shows_its_age_and_is_not_overwritten_by_a_new_work_up(edit, signed_in, clinician):
    patient = make_patient()
    add(patient, date(2021, 3, 4), amh_ng_ml=3)
    make_cycle(patient, start_date=date(2023, 1, 1), oocytes=9)
    second = make_cycle(patient, start_date=date(2024, 6, 1))
    for page in ("cycle", "work-up"):
        assert "4 Mar 2021, 3 years before" in signed_in(clinician).get(reverse(page, args=[second.pk])).text
    edit(second, "work-up", amh_ng_ml="1")
    assert listed() == [(3, date(2021, 3, 4)), (1, None)]


def test_a_blank_box_never_takes_back_a_result_that_it_did_not_show(edit, signed_in, clinician):
    patient = make_patient()
    add(patient, days_ago(3), amh_ng_ml=3)
    edit(patient, "start_cycle", cycle_type="fresh", egg_source="own", age=33)
    client, address = signed_in(clinician), reverse("work-up", args=[Cycle.objects.get().pk])
    opened = form_data(client.get(address))
    add(patient, days_ago(1), afc=12)
    assert "nothing was overwritten" in client.post(address, opened).text
    assert listed() == [(3, days_ago(3)), (12, days_ago(1))]


def test_a_hormone_from_a_stimulation_is_no_baseline_but_her_weight_is(signed_in, clinician):
    first = make_cycle(start_date=days_ago(100), starting_dose_iu=150, lh_iu_l=6)
    add(first.patient, days_ago(93), lh_iu_l=1.2, weight_kg=70)
    second = row_of(make_cycle(first.patient))
    assert (row_of(first)["lh_iu_l"], second["lh_iu_l"], second["weight_kg"]) == (Reading(6), Reading(6), Reading(70))
    assert signed_in(clinician).get(first.patient.get_absolute_url()).text.count("not a baseline") == 1


def test_a_result_needs_its_date_or_a_word_that_it_has_none(edit):
    patient = make_patient(date_of_birth=date(1990, 5, 1))
    assert "date" in edit(patient, "add_results", afc="9").context["form"].errors
    assert "before her birth" in edit(patient, "add_results", afc="9", date="1989-01-01").text
    edit(patient, "add_results", afc="9", date_unknown="on")
    assert listed() == [(9, None)]
    row = row_of(make_cycle(patient, start_date=days_ago(0)))
    assert (row["afc"], row["undated"]) == (Reading(9), ("afc",))


def test_a_birth_cannot_be_moved_to_after_a_result():
    patient = make_patient()
    add(patient, date(2005, 1, 1), afc=9)
    with pytest.raises(Refused, match="result from before"):
        update_patient(patient, {"date_of_birth": date(2006, 1, 1)}, version=1, by=None)


def test_a_result_is_corrected_in_place_on_its_page_and_through_the_api(edit, api):
    result = add(make_patient(), days_ago(9), amh_ng_ml=0.45)
    edit(result, "edit_result", amh_ng_ml="<7.14 pmol/L")
    answer = api("PATCH", f"results/{result.pk}/", {"version": 2, "date": None})
    assert (answer["comparator"], answer["value"], answer["date"]) == ("<", 1, None)
    api("PATCH", f"results/{result.pk}/", {"version": 3, "value": 4.5, "date": str(days_ago(20))})
    assert listed() == [(4.5, days_ago(20))]


def test_what_lasts_is_carried_over_and_her_cycles_are_counted_when_asked():
    first = make_cycle(
        start_date=date(2022, 1, 1), smoker=True, partner_age=40, height_cm=160, bmi=30, previous_cycles=0
    )
    second = make_cycle(first.patient, start_date=date(2024, 1, 1), weight_kg=64, previous_cycles=0)
    assert row_of(second)["previous_cycles"] == 0
    save_cycle(first, {"oocytes": 7}, version=1, by=None)
    row = row_of(second)
    assert [row[name] for name in ("previous_cycles", "smoker", "partner_age", "bmi")] == [1, True, 42, Reading(25)]


def test_clearing_a_corrected_date_of_birth_keeps_the_corrected_age():
    cycle = make_cycle(make_patient(date_of_birth=date(1994, 1, 1)), start_date=date(2024, 1, 1))
    patient = update_patient(cycle.patient, {"date_of_birth": date(1984, 1, 1)}, version=1, by=None)
    update_patient(patient, {"date_of_birth": None}, version=2, by=None)
    assert row_of(cycle)["age"] == 40


def test_an_undated_result_is_never_shown_with_a_day_until_it_is_given_one(edit, signed_in, clinician):
    first = make_cycle(start_date=date(2023, 1, 10), amh_ng_ml=2, oocytes=9)
    dose_page = reverse("dose", args=[make_cycle(first.patient, start_date=date(2023, 9, 1)).pk])
    assert "as of 10 Jan 2023 or earlier" in signed_in(clinician).get(dose_page).text
    edit(first, "work-up", results_date="2022-03-04")
    assert listed() == [(2, date(2022, 3, 4))]
    assert "as of 4 Mar 2022<" in signed_in(clinician).get(dose_page).text


def test_egg_freezing_is_an_earlier_stimulation_but_no_failed_attempt():
    first = make_cycle(start_date=days_ago(400), cycle_type="egg_freezing", oocytes=20, previous_cycles=0)
    second = make_cycle(first.patient)
    past = treatments_around(second)[second.pk].past
    assert (row_of(second)["previous_cycles"], past.cycles_set_aside, past.stimulations[0].oocytes) == (1, 1, 20)
