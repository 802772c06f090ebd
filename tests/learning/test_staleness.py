import pytest
from django.urls import reverse

from apps.chance import advice as chance
from apps.clinic.models import Policy
from apps.clinic.policy import revise_policy
from apps.cycles.actions import save_cycle
from apps.dashboard.worklist import worklist
from apps.dosing import advice as dosing
from apps.dosing.actions import prescribe
from apps.embryos.actions import record_transfer
from apps.embryos.dish import Entry, dish_of, dish_version, save_dish
from apps.learning.staleness import changes_since, stale_among
from apps.planning import advice as planning
from apps.planning import monitoring
from apps.planning.actions import decide
from ivf.errors import Refused
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle, make_embryos, warm

pytestmark = pytest.mark.django_db


def decided(cycle, *embryos, reason="The couple's wish"):
    advice = planning.advise(cycle, by=None)
    return decide(advice, seen=advice.pk, embryo_pks=[each.pk for each in embryos], reason=reason, by=None)


def changes(decision):
    return [change.text for change in changes_since(decision.advice, decision)]


def change_dish(cycle, *entries):
    save_dish(cycle, entries, version=dish_version(dish_of(cycle)), by=None)


def revise(**values):
    revise_policy(values, reason="Yearly review", version=Policy.current().version, by=None)


@pytest.mark.parametrize("chosen", [0, 2], ids=["followed", "departed"])
def test_freezing_the_spares_and_revising_other_policy_are_quiet_and_a_regrading_is_named(chosen):
    cycle, grades = make_cycle(), ["4AA", "4AB", "4BB"]
    decision = decided(cycle, make_embryos(cycle, " ".join(grades))[chosen])
    change_dish(cycle, *(Entry(at + 1, {5: grades[at]}, storage="frozen") for at in range(3) if at != chosen))
    revise(twin_limit_pct=14)
    assert changes(decision) == []
    assert stale_among([decision], "test") == set()

    change_dish(cycle, Entry(chosen + 1, {5: "2CC"}))
    assert changes(decision)[0] == f"Embryo {chosen + 1} was {grades[chosen]}, day 5, and is now 2CC, day 5."
    assert stale_among([decision], "test") == {decision.pk}


def test_freezing_all_as_was_decided_is_quiet_and_so_is_warming_the_chosen_embryo():
    cycle = make_cycle(oocytes=30, start_date=days_ago(100))
    [embryo] = make_embryos(cycle, "4AA")
    decision = decided(cycle)
    change_dish(cycle, Entry(1, {5: "4AA"}, storage="frozen"))
    assert changes(decision) == []

    frozen = make_cycle(cycle.patient, cycle_type="frozen")
    decision = decided(frozen, embryo)
    warm(frozen, (embryo, "survived"))
    assert changes(decision) == []


def test_a_corrected_amh_is_named_above_the_prescription(signed_in, clinician):
    cycle = make_cycle(amh_ng_ml=0.45)
    advice = dosing.advise(cycle, by=None)
    decision = prescribe(advice, seen=advice.pk, dose_iu=225, reason="Her wish", version=cycle.version, by=None)
    assert changes(decision) == []
    cycle.refresh_from_db()
    save_cycle(cycle, {"amh_ng_ml": (Reading(4.5), "ng/mL")}, version=cycle.version, by=None)
    page = signed_in(clinician).get(reverse("dose", args=[cycle.pk])).text
    assert "AMH was 0.45 ng/mL, and is now 4.5 ng/mL." in page
    assert "notice success" not in page


def test_a_handout_is_marked_by_the_donors_corrected_age_and_not_by_a_change_of_unit(signed_in, clinician):
    own = chance.advise(make_cycle(amh_ng_ml=2), by=None)
    revise(amh_unit="pmol/L")
    assert changes_since(own) == []

    cycle = make_cycle(age=44, egg_source="donor", egg_age=24)
    handout = reverse("handout", args=[chance.advise(cycle, by=None).pk])
    save_cycle(cycle, {"egg_age": 42}, by=None)
    assert "was 24 years, and is now 42 years" in signed_in(clinician).get(handout).text


def test_today_checks_again_only_the_patient_whose_records_changed(monkeypatch, import_file):
    cycles = [make_cycle() for _ in range(3)]
    for cycle in cycles:
        decided(cycle, *make_embryos(cycle, "4AA"))
    worklist(days_ago(0))
    checked = []
    monkeypatch.setattr("apps.learning.staleness.changes_since", lambda advice, _: checked.append(advice.cycle))
    make_embryos(cycles[1], "4BB")
    for _ in ("new", "and again, unchanged"):
        import_file("patient_id,start_date,age\nOTHER,2022-01-01,30\n")
    worklist(days_ago(0))
    assert checked == [cycles[1]]


def test_a_transfer_that_differs_from_the_decision_needs_a_reason_and_is_a_departure(signed_in, clinician):
    cycle = make_cycle()
    first, second = make_embryos(cycle, "4AA 4BB")
    decided(cycle, first)
    with pytest.raises(Refused, match="not what the clinician decided"):
        record_transfer(cycle, [second.pk], on=days_ago(0), by=None)
    record_transfer(cycle, [second.pk], on=days_ago(0), reason="The first collapsed", by=None)
    page = signed_in(clinician).get(cycle.get_absolute_url()).text
    assert ("The transfer departed from the decision" in page, "This followed" in page) == (True, False)
    assert monitoring.adherence() == (1, 0, [("The first collapsed", 1)])


def test_her_page_lists_each_advice_with_its_decision_and_opens_it_as_it_was(signed_in, clinician):
    cycle, browser = make_cycle(amh_ng_ml=2), signed_in(clinician)
    dose = dosing.advise(cycle, by=None)
    decided(cycle, make_embryos(cycle, "4AA 4BB")[1])
    save_cycle(cycle, {"amh_ng_ml": (Reading(9), "ng/mL")}, by=None)
    page, told = browser.get(cycle.patient.get_absolute_url()).text, f"Start at {dose.outputs['suggested_iu']:g} IU"
    assert all(said in page for said in (told, "Transfer one embryo: no. 1 (4AA)", "Transfer no. 2 (4BB)", "Departure"))
    stored = browser.get(reverse("stored_advice", args=[dose.pk])).text
    assert (told in stored, told.replace("Start", "The advice was to start") in stored) == (False, True)
