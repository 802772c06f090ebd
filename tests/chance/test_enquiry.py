import pytest
from django.urls import reverse

from apps.chance.advice import CONSULTATION, advise
from apps.chance.presenters import headline
from apps.clinic.models import AuditEvent, Policy
from apps.cycles.models import Cycle, Dose
from apps.cycles.results import record_results
from apps.dashboard.worklist import worklist
from apps.learning.advice import situation_of, treatments_around
from apps.learning.models import Advice
from apps.patients.models import Patient
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle, make_patient

ENQUIRY = {"clinic_id": "E1", "name": "Ada Young", "egg_source": "own", "amh_ng_ml": "2,4", "version": 1}


def test_one_form_leads_from_nothing_to_her_handout(signed_in, clinician):
    page = signed_in(clinician).post(reverse("enquiry"), ENQUIRY | {"date_of_birth": days_ago(12_500)}, follow=True)
    assert page.redirect_chain[-1][0] == reverse("handout", args=[Advice.objects.get().pk])
    assert "in 100" in page.text
    assert Cycle.objects.values_list("age", "start_date").get() == (pytest.approx(34.2), None)
    assert list(worklist(days_ago(-400)).lines) == ["waiting"]


def test_a_dated_result_is_taken_and_ages_while_a_cycle_waits_for_its_start(signed_in, clinician):
    browser = signed_in(clinician)
    browser.post(reverse("enquiry"), ENQUIRY | {"age": 34, "amh_ng_ml": 1.5, "results_date": days_ago(500)})
    assert "old_result" in Advice.objects.get().outputs["note_codes"]
    for prescribed in (None, 150):
        Cycle.objects.update(starting_dose_iu=prescribed)
        dose = browser.get(reverse("dose", args=[Cycle.objects.get().pk])).context["answer"]
        assert (dose.follitropin_delta.ug, dose.alerts) == (None, ("old_result",))
        assert "last 12 months" in dose.follitropin_delta.declined


def test_a_chance_of_under_one_in_100_is_not_called_about_that(signed_in, clinician):
    page = signed_in(clinician).post(reverse("enquiry"), ENQUIRY | {"age": 49, "amh_ng_ml": 0.2}, follow=True)
    assert "Under 1 in 100 have a baby" in page.text
    assert "about under" not in page.text.lower()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "either her date of birth or her age"),
        ({"age": 34, "clinic_id": "taken"}, "Another patient has this ID"),
        ({"age": 40, "egg_age": 25}, "egg"),
        ({"age": 34, "amh_ng_ml": 30}, "is unusual"),
    ],
)
def test_an_enquiry_that_is_refused_or_questioned_saves_nothing(signed_in, clinician, changes, message):
    make_patient(clinic_id="TAKEN")
    form = signed_in(clinician).post(reverse("enquiry"), ENQUIRY | changes).context["form"]
    assert message in f"{form.errors} {form.warnings}"
    assert (Patient.objects.count(), Cycle.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    "changes", [{"age": 41}, {"amh_ng_ml": 0.6, "bmi": 33}, {"egg_source": "donor"}, {"amh_ng_ml": 0.01}]
)
def test_what_if_gives_the_figure_of_such_a_woman_and_saves_nothing(signed_in, clinician, changes):
    hers = {"age": 36, "amh_ng_ml": 2.4, "bmi": 23}
    cycle, other = make_cycle(**hers), advise(make_cycle(**hers | changes), by=None)
    client, writes = signed_in(clinician), AuditEvent.objects.filter(kind="change").count()
    (_, now), (_, then) = client.post(reverse("what_if", args=[cycle.pk]), changes).context["tried"].rows
    assert now != then == headline(CONSULTATION.read(other).answer)
    assert (Advice.objects.count(), AuditEvent.objects.filter(kind="change").count()) == (1, writes)


@pytest.mark.parametrize(("changes", "message"), [({}, "at least one"), ({"egg_age": 25}, "have her age")])
def test_what_if_says_why_it_cannot_answer(signed_in, clinician, changes, message):
    address = reverse("what_if", args=[make_cycle().pk])
    assert message in signed_in(clinician).post(address, changes, headers={"HX-Request": "true"}).text


def test_what_if_asks_for_amh_in_the_unit_that_the_clinic_has_now(signed_in, clinician):
    page, browser = reverse("consultation", args=[make_cycle().pk]), signed_in(clinician)
    for unit in ("ng/mL", "pmol/L"):
        Policy.objects.create(amh_unit=unit)
        assert f">AMH ({unit})</label>" in browser.get(page).content.decode()


def test_a_result_that_arrives_after_an_enquiry_is_used(signed_in, clinician):
    browser = signed_in(clinician)
    browser.post(reverse("enquiry"), ENQUIRY | {"age": 34, "amh_ng_ml": 3, "results_date": days_ago(500)})
    cycle = Cycle.objects.get()
    page = reverse("consultation", args=[cycle.pk])
    assert [alert.code for alert in browser.get(page).context["banner"].alerts] == ["old_result"]
    record_results(cycle.patient, {"amh_ng_ml": (Reading(0.7), "ng/mL")}, on=days_ago(1), by=None)
    assert treatments_around(cycle)[cycle.pk].work_up.amh_ng_ml == Reading(0.7)
    assert browser.get(page).context["banner"].alerts == ()
    Dose.objects.create(cycle=cycle, date=days_ago(0), amount=150, unit="IU")
    assert treatments_around(cycle)[cycle.pk].work_up.amh_ng_ml == Reading(0.7)


def test_a_cycle_with_no_start_follows_her_others_and_takes_no_result_from_them(db):
    patient = make_patient()
    make_cycle(patient, start_date=days_ago(200), starting_dose_iu=150, oocytes=2, amh_ng_ml=0.9)
    unstarted, put_off = make_cycle(patient, start_date=None), make_cycle(patient, start_date=days_ago(30))
    record_results(patient, {"amh_ng_ml": (Reading(3), "ng/mL")}, on=days_ago(900), by=None)
    record_results(patient, {"afc": (Reading(6), "")}, on=days_ago(5), by=None)
    hers = treatments_around(unstarted)
    for each in (hers[unstarted.pk], hers[put_off.pk]):
        assert (each.work_up.afc, each.work_up.previous_cycles, each.past.previous_oocytes) == (Reading(6), 1, 2)
    assert hers[unstarted.pk].work_up.amh_ng_ml == hers[put_off.pk].work_up.amh_ng_ml


def test_she_grows_older_while_a_cycle_waits_for_its_start(db):
    cycle = make_cycle(make_patient(date_of_birth=days_ago(round(41.5 * 365.25))), start_date=None, age=39.9)
    work_up = situation_of(CONSULTATION, cycle).treatment.work_up
    assert work_up.age == work_up.egg_age == pytest.approx(41.5, abs=0.1)
