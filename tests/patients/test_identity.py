from datetime import date

import pytest
from django.db import IntegrityError
from django.urls import reverse

from apps.clinic.models import AuditEvent
from apps.cycles.models import Cycle, Measurement
from apps.learning.advice import treatments_around
from apps.patients.actions import link_patients, update_patient
from apps.patients.joining import join_patients, shared_ids
from apps.patients.models import Link, Patient, whose_embryos_she_may_receive
from apps.privacy.erasing import erase_patient
from ivf.errors import Refused
from tests.building import make_cycle, make_patient, row_of

pytestmark = pytest.mark.django_db

BORN = date(1990, 5, 1)


@pytest.fixture
def pair():
    """As an upgrade leaves them."""
    second = Patient.objects.create(clinic_id="p100", name="Ana Lee", twins_unsafe=True, shares_id=True)
    return Patient.objects.create(clinic_id="P100", date_of_birth=BORN), second


def test_an_id_in_other_case_or_spacing_is_the_same_id_through_every_door(signed_in, clinician, api, import_file):
    patient = make_patient(clinic_id="Ö100")
    page = signed_in(clinician).post(reverse("register_patient"), {"clinic_id": "ö 100", "version": 1})
    assert "written Ö100" in page.text
    api("POST", "patients/", {"clinic_id": "ö100"}, expect=400)
    assert [each["id"] for each in api("POST", "patients/search/", {"clinic_id": "ö 100"})] == [patient.pk]
    assert list(Patient.objects.matching("ö1 00")) == [patient]
    assert import_file("patient_id,cycle_id,age\nö100,A,30\nq7,B,31\nQ 7,C,32\n")["imported"] == 3
    assert list(Cycle.objects.order_by("pk").values_list("patient__clinic_id", flat=True)) == ["Ö100", "q7", "q7"]
    assert update_patient(patient, {"clinic_id": "ö100"}, version=1, by=None).clinic_id == "ö100"
    with pytest.raises(IntegrityError):
        Patient.objects.create(clinic_id="Q7")


def test_predict_sees_her_earlier_cycle_under_another_spelling(predict):
    answers = predict("dose", "patient_id,start_date,age,afc,ohss\nP1,2022-01-01,30,20,yes\np 1,2023-01-01,31,20,\n")
    assert "earlier_ohss" in answers[1]["alerts"]


def test_the_same_name_and_birth_date_under_a_new_id_is_questioned(api):
    make_patient(clinic_id="A1", name="Jörg Müller", date_of_birth=BORN)
    body = {"clinic_id": "B2", "name": "MULLER, Jorg", "date_of_birth": str(BORN)}
    question = api("POST", "patients/", body, expect=409)
    assert "Patient A1" in question["warnings"][0]
    second = api("POST", "patients/", body | {"confirmed": question["confirmation"]})
    api("PATCH", f"patients/{second['id']}/", {"version": 1, "twins_unsafe": True})


def test_old_duplicates_stay_apart_and_usable_until_they_are_joined(pair, import_file):
    report = import_file("patient_id,cycle_id,age\nP100,A,30\np100,B,31\nP 100,C,32\n")
    assert (report["imported"], "Join them" in report["rejected"][0]["reason"]) == (2, True)
    assert [patient.cycles.get().clinic_id for patient in pair] == ["A", "B"]
    update_patient(pair[1], {"clinic_id": "p100", "name": "Ana Li"}, version=1, by=None)
    with pytest.raises(Refused, match="would be left behind"):
        erase_patient("P100", reason="Asked", by=None)
    update_patient(Patient.objects.get(pk=pair[1].pk), {"clinic_id": "P101"}, version=2, by=None)
    assert shared_ids() == []


def test_an_administrator_joins_them_and_erasure_then_covers_both(pair, signed_in, administrator, import_file):
    first, second = pair
    old_sheet = "patient_id,cycle_id,start_date,age,afc,ohss\np100,B,2020-05-01,30,22,yes\n"
    import_file(old_sheet)
    now, partner = make_cycle(first), make_patient()
    for one, other in ((first, partner), (partner, second), (first, second)):
        link_patients(one, other, "partner", by=None)

    browser = signed_in(administrator)
    assert "1 patient ID has more than one record" in browser.get(reverse("today")).text
    address = reverse("join_patients", args=[second.pk])
    assert address in browser.get(reverse("duplicates")).text
    assert "is_one_woman" in browser.post(address, {"kept": first.pk}).context["form"].errors
    assert "Every ID has one" in browser.post(address, {"kept": first.pk, "is_one_woman": "on"}, follow=True).text

    row = row_of(now)
    assert (row["twins_unsafe"], row["afc"].value) == (True, 22)
    assert treatments_around(now)[now.pk].past.stimulations[0].ohss
    assert (Patient.objects.with_id("p100").get().name, Link.objects.valid().count()) == ("Ana Lee", 1)
    assert import_file(old_sheet)["unchanged"] == 1

    erase_patient("P100", reason="Asked", by=None)
    assert [model.objects.count() for model in (Cycle, Measurement, Link)] == [0, 0, 0]
    left = f"{list(Patient.objects.values())} {list(AuditEvent.objects.values('before', 'after'))}"
    assert "p100" not in left.casefold()
    assert "erased" in import_file("patient_id,age\np 100,33\n")["rejected"][0]["reason"]


def test_records_with_different_birth_dates_are_not_joined(pair):
    second = update_patient(pair[1], {"date_of_birth": date(1985, 1, 1)}, version=1, by=None)
    with pytest.raises(Refused, match="dates of birth differ"):
        join_patients(pair[0], second, by=None)


def test_a_link_is_read_back_shown_from_both_sides_and_can_be_removed(edit, api, signed_in, clinician):
    her, donor = make_patient(), make_patient(clinic_id="D1", name="Dora Giver")
    question = edit(her, "add_link", role="donor", other="d1").context["form"]
    assert "Dora Giver" in question.warnings[0]
    edit(her, "add_link", role="donor", other="d1", confirmed=question.confirmation)
    assert "Recipient of her donation" in signed_in(clinician).get(donor.get_absolute_url()).text
    assert (whose_embryos_she_may_receive(her.pk), whose_embryos_she_may_receive(donor.pk)) == ({donor.pk}, set())

    for other in (donor, her):
        api("POST", "links/", {"patient": her.pk, "other": other.pk, "role": "donor"}, expect=400)
    api("POST", "links/", {"patient": her.pk, "other": make_patient().pk, "role": "carrier"})
    assert [link["role"] for link in api("GET", f"links/?patient={donor.pk}")["results"]] == ["donor"]
    edit(Link.objects.get(role="donor"), "withdraw_link", reason="Wrong donor")
    assert whose_embryos_she_may_receive(her.pk) == set()
