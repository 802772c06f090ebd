from django.urls import reverse

from apps.clinic.models import AuditEvent, Policy, User
from apps.clinic.users import set_up_key
from tests.building import PASSWORD, form_data, make_cycle, make_embryos


def test_only_the_clinician_decides_and_only_the_embryologist_sets_the_twin_policy(signed_in, clinician, embryologist):
    cycle = make_cycle()
    make_embryos(cycle, "4AA")
    assert signed_in(embryologist).post(reverse("plan", args=[cycle.pk])).status_code == 403
    assert signed_in(clinician).post(reverse("twin_policy")).status_code == 403


def test_the_first_administrator_needs_the_printed_link_and_can_be_made_only_once(client, db):
    address = reverse("set_up", args=[set_up_key()])
    answers = {"username": "ana", "password": PASSWORD, "password_again": PASSWORD, "amh_unit": "pmol/L"}
    assert "not set up yet" in client.get(reverse("today"), follow=True).text
    assert "not the set-up link" in client.post(reverse("set_up", args=["guess"]), answers, follow=True).text
    assert "with no spaces" in client.post(address, answers | {"username": "ana silva"}).text
    assert "best_cleavage_grade" in client.post(address, answers).context["form"].errors

    client.post(address, answers | {"best_cleavage_grade": 4, "e2_unit": "pg/mL", "progesterone_unit": "ng/mL"})
    assert User.objects.get().roles == ["administrator"]
    assert (Policy.current().best_cleavage_grade, Policy.current().amh_unit) == (4, "pmol/L")
    assert "has been set up already" in client.get(address, follow=True).text
    client.logout()
    assert "not set up yet" not in client.get(reverse("account_login")).text


def test_the_last_administrator_cannot_be_removed(signed_in, administrator):
    client, address = signed_in(administrator), reverse("edit_user", args=[administrator.pk])
    response = client.post(address, form_data(client.get(address), is_administrator=False))
    assert "at least one active administrator" in response.text
    assert User.objects.get().is_administrator


def test_a_mistyped_username_stays_out_of_the_audit_trail(client, clinician):
    client.post(reverse("account_login"), {"login": PASSWORD, "password": "x"})
    client.post(reverse("account_login"), {"login": "clinician", "password": PASSWORD})
    assert list(AuditEvent.objects.values_list("action", "by")) == [
        ("user.sign_in_failed", None),
        ("user.signed_in", clinician.pk),
    ]


def test_a_stale_form_does_not_switch_a_leaver_back_on(signed_in, administrator, clinician):
    client, address = signed_in(administrator), reverse("edit_user", args=[clinician.pk])
    page = client.get(address)
    client.post(address, form_data(page, is_active=False))
    assert "nothing was overwritten" in client.post(address, form_data(page, first_name="Bo")).text
    assert not User.objects.get(pk=clinician.pk).is_active
