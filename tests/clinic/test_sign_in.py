"""The second factor, the throttle and the idle sign-out."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from allauth.mfa.models import Authenticator
from django.db import connection
from django.test import Client
from django.urls import reverse

from apps.clinic.models import AuditEvent, User
from apps.clinic.signin.second_factor import secrets_are_readable
from tests.building import PASSWORD, enrol, form_data, make_cycle, sign_in, totp

POLL = {"headers": {"HX-Request": "true"}}


def is_in(browser):
    return browser.get(reverse("indicators")).status_code == 200


def with_code(code):
    browser = sign_in("clinician")
    browser.post(reverse("mfa_authenticate"), {"code": code})
    return browser


def test_the_tests_authenticator_gives_the_code_in_rfc_6238():
    assert totp("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", at=59) == "287082"


def test_once_it_is_on_a_password_is_not_enough_and_no_code_works_twice(clinician, minutes_pass):
    key, recovery = enrol(sign_in("clinician"))
    minutes_pass(2)
    assert not is_in(sign_in("clinician"))
    assert not is_in(with_code("abcdef"))
    for code in (totp(key), recovery[0]):
        assert is_in(with_code(code))
        assert not is_in(with_code(code))
    assert AuditEvent.objects.filter(action="user.code_refused", by=clinician).count() == 3


def test_recovery_codes_are_shown_once_and_the_secrets_are_encrypted(clinician, settings):
    key, recovery = enrol(browser := sign_in("clinician"))
    assert len(set(recovery)) == 10
    assert recovery[0] not in browser.get(reverse("mfa_view_recovery_codes")).text
    assert key not in str([*Authenticator.objects.values(), dict(browser.session)])
    assert secrets_are_readable()
    settings.SECRET_KEY = "another"
    assert not secrets_are_readable()


def test_where_it_is_required_nothing_else_opens_first(clinician, settings):
    settings.SECOND_FACTOR_REQUIRED = True
    browser = sign_in("clinician")
    for page in ("today", "patients", "account_change_password"):
        assert browser.post(reverse(page)).url == reverse("mfa_activate_totp")
    assert browser.get("/api/v1/patients/").status_code == 401
    enrol(browser)
    assert is_in(browser)


def test_an_administrator_or_the_command_removes_a_lost_second_factor(clinician, administrator, signed_in, command):
    for remove in (
        lambda: signed_in(administrator).post(reverse("remove_second_factor", args=[clinician.pk])),
        lambda: command("reset_second_factor", "Clinician"),
    ):
        enrol(sign_in("clinician"))
        assert not is_in(sign_in("clinician"))
        remove()
        assert is_in(sign_in("clinician"))
    resets = AuditEvent.objects.filter(action="user.second_factor_reset").order_by("pk")
    assert [event.by for event in resets] == [administrator, None]


def test_five_wrong_passwords_lock_that_username_for_five_minutes(clinician, embryologist, minutes_pass):
    for number in range(5):
        Client(REMOTE_ADDR=f"10.0.0.{number}").post(reverse("account_login"), {"login": "Clinician", "password": "x"})
    locked = Client().post(reverse("account_login"), {"login": "clinician", "password": PASSWORD})
    assert "Too many failed" in locked.text
    assert is_in(sign_in("embryologist"))
    minutes_pass(5.1)
    assert is_in(sign_in("clinician"))


def test_twenty_users_can_sign_in_from_one_address_at_the_same_moment(transactional_db, monkeypatch):
    names = [User.objects.create_user(f"user{number}", password=PASSWORD).username for number in range(20)]
    together, check_password = threading.Barrier(20), User.check_password

    def check_with_the_others(user, password):
        together.wait(60)
        return check_password(user, password)

    def open_today(name):
        try:
            return sign_in(name).get(reverse("today")).status_code
        finally:
            connection.close()

    monkeypatch.setattr(User, "check_password", check_with_the_others)
    with ThreadPoolExecutor(20) as threads:
        assert list(threads.map(open_today, names)) == [200] * 20


def test_guessing_codes_is_throttled_too(clinician, minutes_pass):
    key, _ = enrol(sign_in("clinician"))
    minutes_pass(2)
    for _ in range(5):
        with_code("abcdef")
    assert not is_in(with_code(totp(key)))


def test_an_idle_session_ends_although_its_page_keeps_polling(clinician, minutes_pass):
    browser = sign_in("clinician")
    assert is_in(browser)
    minutes_pass(29)
    assert browser.get(reverse("session"), **POLL).json()["seconds_left"] == pytest.approx(60, abs=15)
    minutes_pass(2)
    assert re.search(r"signed out after 30 minutes", browser.get(reverse("today"), follow=True).text)
    assert not is_in(browser)


def test_typing_keeps_a_session_alive(clinician, minutes_pass):
    browser = sign_in("clinician")
    assert is_in(browser)
    for _ in range(3):
        minutes_pass(20)
        browser.post(reverse("session"), **POLL)
    assert is_in(browser)


def test_switching_a_user_off_or_a_new_password_ends_her_sessions(clinician, embryologist):
    browsers = [sign_in("clinician"), sign_in("embryologist")]
    assert all(map(is_in, browsers))
    clinician.is_active = False
    embryologist.set_password("another long password")
    clinician.save()
    embryologist.save()
    assert not any(map(is_in, browsers))


def test_signing_out_is_audited(clinician):
    browser = sign_in("clinician")
    assert browser.post(reverse("account_logout")).url == reverse("account_login")
    assert (is_in(browser), AuditEvent.objects.last().action) == (False, "user.signed_out")


@pytest.fixture
def change(signed_in, administrator):
    """Changes a user on the administrator's page."""

    def post(user, **values):
        browser, address = signed_in(administrator), reverse("edit_user", args=[user.pk])
        return browser.post(address, form_data(browser.get(address), **values), follow=True)

    return post


def test_someone_else_can_sign_in_on_a_browser_that_awaits_a_code(clinician, embryologist):
    enrol(sign_in("clinician"))
    browser = sign_in("clinician")
    assert browser.get(reverse("account_login")).status_code == 200
    page = browser.post(reverse("account_login"), {"login": "embryologist", "password": PASSWORD}, follow=True)
    assert page.context["user"] == embryologist


def test_cancelling_at_the_code_page_forgets_the_password(clinician):
    _, recovery = enrol(sign_in("clinician"))
    browser = sign_in("clinician")
    browser.post(reverse("account_logout"))
    browser.post(reverse("mfa_authenticate"), {"code": recovery[0]})
    assert not is_in(browser)


@pytest.mark.parametrize("meanwhile", ["switched off", "off and on", "factor removed", "new password", "time passes"])
def test_a_sign_in_that_is_overtaken_at_the_code_page_starts_again(meanwhile, clinician, change, command, minutes_pass):
    _, recovery = enrol(sign_in("clinician"))
    browser = sign_in("clinician")
    {
        "switched off": lambda: change(clinician, is_active=False),
        "off and on": lambda: (change(clinician, is_active=False), change(clinician, is_active=True)),
        "factor removed": lambda: command("reset_second_factor", "clinician"),
        "new password": lambda: change(clinician, password="quite another one", password_again="quite another one"),
        "time passes": lambda: minutes_pass(16),
    }[meanwhile]()
    page = browser.post(reverse("mfa_authenticate"), {"code": recovery[0]}, follow=True)
    assert (page.request["PATH_INFO"], "Start again" in page.text) == (reverse("account_login"), True)
    assert AuditEvent.objects.filter(action="user.signed_in", by=clinician).count() == 1


def test_switching_a_user_back_on_revives_no_session(clinician, change):
    browser = sign_in("clinician")
    change(clinician, first_name="Ana")
    assert is_in(browser)
    change(clinician, is_active=False)
    change(clinician, is_active=True)
    assert "Your session has ended" in browser.get(reverse("today"), follow=True).text
    assert is_in(sign_in("clinician"))


def test_a_first_visit_is_not_told_that_a_session_ended(client, db):
    assert "session has ended" not in client.get(reverse("today"), follow=True).text


@pytest.mark.parametrize(
    ("referrer", "leads_to"),
    [("http://testserver/indicators/?year=2024", "/indicators/?year=2024"), ("http://other.test/a/", "/"), ("", "/")],
)
def test_a_form_sent_too_late_says_so_once_and_leads_back_to_its_page(referrer, leads_to, clinician, minutes_pass):
    browser = sign_in("clinician")
    minutes_pass(31)
    for _ in range(2):
        address = browser.post(reverse("enter_outcome", args=[1]), headers={"Referer": referrer}).url
    assert browser.get(address).text.count("must be entered again") == 1
    assert browser.post(address, {"login": "clinician", "password": PASSWORD}).url == leads_to


def test_signing_out_of_an_ended_session_does_not_sign_the_next_one_out(client, db):
    assert client.post(reverse("account_logout")).url == reverse("account_login")


def test_uploads_and_scripts_are_told_that_the_session_has_ended(clinician, minutes_pass):
    browser, address = sign_in("clinician"), reverse("upload_recording", args=[make_cycle().pk])
    minutes_pass(31)
    assert browser.post(reverse("patients"), **POLL)["HX-Refresh"] == "true"
    upload = browser.post(address, b"cine", content_type="application/octet-stream")
    for answer in (upload, browser.post(reverse("session"), headers={"Sec-Fetch-Dest": "empty"})):
        assert (answer.status_code, answer.json()["problem"][:23]) == (401, "Your session has ended.")
    assert "signed out after 30 minutes" in browser.get(reverse("patients"), follow=True).text


def test_a_lock_says_how_long_it_lasts_and_a_new_password_lifts_it(client, clinician, change):
    for _ in range(6):
        page = client.post(reverse("account_login"), {"login": "clinician", "password": "x"})
    assert "five minutes" in page.text
    change(clinician, password="quite another one", password_again="quite another one")
    client.post(reverse("account_login"), {"login": "clinician", "password": "quite another one"})
    assert is_in(client)


def test_the_same_password_is_no_change(clinician, change):
    same = {"oldpassword": PASSWORD, "password1": PASSWORD, "password2": PASSWORD}
    assert "This is the present password" in sign_in("clinician").post(reverse("account_change_password"), same).text
    assert "This is the present password" in change(clinician, password=PASSWORD, password_again=PASSWORD).text


def test_the_key_that_was_scanned_still_works_after_the_page_is_opened_again(clinician):
    browser, address = sign_in("clinician"), reverse("mfa_activate_totp")
    browser.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    key = browser.get(address).context["form"].secret
    assert "There is a problem" not in browser.get(address).text
    assert browser.post(address, {"code": totp(key)}).url == reverse("mfa_view_recovery_codes")


def test_a_used_recovery_code_is_not_blamed_on_the_clock(clinician):
    _, recovery = enrol(sign_in("clinician"))
    browser = with_code(recovery[0])
    for asker, page in ((sign_in("clinician"), "mfa_authenticate"), (browser, "mfa_reauthenticate")):
        assert "Each works once" in asker.post(reverse(page), {"code": recovery[0]}).text
        assert "clock" in asker.post(reverse(page), {"code": "12345"}).text


@pytest.mark.parametrize(("given_up", "lands_on"), [("is_administrator", "today"), ("is_active", "account_inactive")])
def test_an_administrator_who_steps_down_lands_on_a_page_that_opens(given_up, lands_on, administrator, nurse, change):
    change(nurse, is_administrator=True)
    page = change(administrator, **{given_up: False})
    assert (page.status_code, page.request["PATH_INFO"]) == (200, reverse(lands_on))
