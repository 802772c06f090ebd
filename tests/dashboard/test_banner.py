import io

import pytest
from django.urls import reverse

from apps.clinic.policy import revise_policy
from apps.cycles.models import Cycle
from apps.embryos.actions import record_outcome, record_transfer
from apps.tvus.actions import store_recording
from ivf.errors import Refused
from tests.building import days_ago, make_cycle, make_embryos, make_patient


def test_the_banner_follows_her_through_a_cycle(signed_in, clinician):
    patient, client = make_patient(name="Ada Young", date_of_birth=days_ago(11_200)), signed_in(clinician)

    def banner():
        return client.get(patient.get_absolute_url()).text.split('aria-label="Patient"')[1].split("</section>")[0]

    assert "Age <strong>30<" in banner()
    cycle = make_cycle(patient, retrieval_date=days_ago(5), oocytes=24)
    assert "In the laboratory, day 5" in banner()
    assert "Risk of OHSS" in banner()
    embryo, _ = make_embryos(cycle, "4AA 3BB")
    assert "To transfer, embryo day 5" in banner()
    transfer = record_transfer(cycle, [embryo.pk], on=days_ago(0), reason="She insisted", by=None)
    assert "Awaiting a result, transferred today" in banner()
    record_outcome(transfer.outcome, {"lost_to_follow_up": True}, version=1, by=None)
    assert 'class="stage"' not in banner()


def test_an_enquiry_with_no_start_has_its_alerts_on_her_page(signed_in, nurse):
    cycle = make_cycle(start_date=None, amh_ng_ml=0.01)
    assert "Very low ovarian reserve" in signed_in(nurse).get(cycle.patient.get_absolute_url()).text


def test_only_the_tabs_that_apply_show_and_research_can_be_switched_off(signed_in, clinician):
    client = signed_in(clinician)

    def tabs(cycle):
        page = client.get(cycle.get_absolute_url()).text.split('aria-label="Cycle"')[1].split("</nav>")[0]
        return [name for name in ("dose", "plan", "recordings") if reverse(name, args=[cycle.pk]) in page]

    fresh = make_cycle()
    assert tabs(fresh) == ["dose", "plan", "recordings"]
    assert tabs(make_cycle(cycle_type="egg_freezing")) == ["dose"]
    assert tabs(make_cycle(egg_source="donor", egg_age=25)) == ["plan", "recordings"]
    revise_policy({"shows_research": False}, reason="No study", version=0, by=None)
    assert tabs(fresh) == ["dose", "plan"]
    with pytest.raises(Refused, match="switched off"):
        store_recording(fresh, io.BytesIO(), 0, by=None)


def test_a_files_cycle_is_followed_only_if_it_was_under_way(import_file):
    rows = f"now,{days_ago(10)},\nold,{days_ago(100)},\npregnant,{days_ago(100)},1\nyear,2020,1\nundated,,\n"
    import_file("cycle_id,start_date,heartbeats,age\n" + rows.replace("\n", ",33\n"))
    assert sorted(Cycle.objects.filter(is_history=False).values_list("clinic_id", flat=True)) == ["now", "pregnant"]
