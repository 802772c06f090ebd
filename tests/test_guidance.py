"""A page that is empty or refuses says why, and what to do or who can do it."""

import pytest
from django.urls import reverse

from apps.clinic.letterhead import save_letterhead
from apps.clinic.models import User
from apps.embryos.actions import record_outcome, record_transfer
from tests.building import days_ago, form_data, make_cycle, make_embryos


def submit(client, page, *arguments, **changes):
    address = reverse(page, args=arguments)
    return client.post(address, form_data(client.get(address), **changes))


def test_an_administrators_first_steps_stay_until_they_are_done(signed_in, administrator):
    client, steps = signed_in(administrator), ("Add your colleagues", "name on its handouts")
    assert "a clinical role" in client.get(reverse("today")).text
    make_cycle()
    assert all(step in client.get(reverse("today")).text for step in steps)
    User.objects.create_user("bo")
    save_letterhead(name="Riverside", next_steps="", logo=None, by=administrator)
    assert not any(step in client.get(reverse("today")).text for step in steps)
    assert "No role yet" in client.get(reverse("users")).text


@pytest.mark.parametrize("page", ["clinic_results", "indicators"])
def test_a_clinic_with_no_cycles_is_told_who_imports_them(signed_in, nurse, administrator, page):
    assert "An administrator imports" in signed_in(nurse).get(reverse(page)).text
    assert "Import the clinic" in signed_in(administrator).get(reverse(page)).text


def test_a_nurse_is_told_who_enters_what_she_cannot(signed_in, nurse):
    client, cycle = signed_in(nurse), make_cycle()
    record = client.get(cycle.get_absolute_url()).text
    assert "The clinician or embryologist enters it" in record
    assert "The embryologist grades them" in record
    assert "records the warming" in client.get(make_cycle(cycle_type="frozen").get_absolute_url()).text
    assert "A clinician uploads it" in client.get(reverse("recordings", args=[cycle.pk])).text
    assert "a clinician registers her" in client.post(reverse("patients"), {"query": "nobody"}).text


def test_a_setting_out_of_range_is_named_before_a_reason_is_given(signed_in, embryologist):
    client = signed_in(embryologist)
    page = submit(client, "twin_policy", twin_limit_pct=150)
    assert page.context["form"].errors.keys() == {"twin_limit_pct", "reason"}
    preview = reverse("preview_policy")
    assert "Twin limit (%): Enter a number from 0 to 100" in client.post(preview, form_data(page)).text
    assert "no past transfer" in client.post(preview, form_data(page, twin_limit_pct=10)).text


def test_a_triggers_time_needs_its_day(signed_in, clinician):
    page = submit(signed_in(clinician), "trigger", make_cycle().pk, trigger_time="21:00")
    assert page.context["form"].errors.keys() == {"trigger_date"}


def test_a_cycle_ends_in_one_way_and_can_be_opened_again(signed_in, clinician):
    client, cycle = signed_in(clinician), make_cycle()
    assert "Choose why it ended" in submit(client, "ending", cycle.pk).text
    both = submit(client, "ending", cycle.pk, cancelled="poor_response", no_transfer="no_embryo")
    assert "Choose only one" in both.text
    for chosen in ("poor_response", ""):
        submit(client, "ending", cycle.pk, cancelled=chosen)
        cycle.refresh_from_db()
        assert cycle.cancelled == chosen


def test_taking_back_a_transfer_warns_that_its_outcome_goes_too(signed_in, clinician):
    client, cycle = signed_in(clinician), make_cycle(start_date=days_ago(40))
    transfer = record_transfer(cycle, [make_embryos(cycle, "4AA")[0].pk], on=days_ago(20), by=None)
    address = reverse("withdraw_transfer", args=[cycle.pk])
    assert "Its outcome goes with it" not in client.get(address).text
    record_outcome(transfer.outcome, {"hcg_positive": True}, version=1, by=None)
    assert "Its outcome goes with it" in client.get(address).text


def test_a_recipient_is_not_told_of_her_own_eggs(signed_in, clinician):
    client, cycle = signed_in(clinician), make_cycle(age=45, egg_source="donor", egg_age=26)
    make_embryos(cycle, "4AA 4BB")
    consultation = client.get(reverse("consultation", args=[cycle.pk]))
    handout = client.get(reverse("handout", args=[consultation.context["advice"].pk]))
    for page in (consultation, handout):
        assert "eggs or embryos" in page.text
        assert "own eggs" not in page.text


def test_an_aneuploid_embryo_stands_out_and_her_handout_says_that_it_is_not_counted(signed_in, embryologist):
    client, retrieval = signed_in(embryologist), make_cycle(start_date=days_ago(90), no_transfer="deferred")
    make_embryos(retrieval, "5AA", pgt="aneuploid", storage="frozen")
    make_embryos(retrieval, "4BB", pgt="euploid", storage="frozen")
    frozen = make_cycle(retrieval.patient, cycle_type="frozen")
    assert '<span class="tag failed">Aneuploid' in client.get(reverse("warming", args=[frozen.pk])).text
    advice = client.get(reverse("family", args=[frozen.pk])).context["advice"]
    assert "any embryo that cannot be transferred" in client.get(reverse("forecast_handout", args=[advice.pk])).text
