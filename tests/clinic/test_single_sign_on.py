"""Against a real OpenID provider on loopback."""

import subprocess
import sys
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
import requests
from allauth.socialaccount.adapter import get_adapter
from django.test import Client
from django.urls import reverse

from apps.clinic.models import AuditEvent, User
from ivfclinic import environment
from tests import openid_provider
from tests.building import PASSWORD, sign_in, totp
from tests.installation import Installation


@pytest.fixture(scope="module")
def registered():
    command = [sys.executable, openid_provider.__file__, "http://testserver/sign-in/provider/answer/"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        issuer = server.stdout.readline().strip()
        yield environment.OpenIdProvider(issuer, openid_provider.CLIENT_ID, openid_provider.CLIENT_SECRET, "St Anne")
        server.terminate()


@pytest.fixture
def provider(registered, settings, db, monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    settings.SINGLE_SIGN_ON = registered
    return registered


def answer_to(address, sub):
    """Fills in the provider's page. Returns where that sends the browser."""
    with requests.Session() as web:
        for method in ("GET", "POST", "GET"):
            moved = web.request(method, address, data={"sub": sub}, allow_redirects=False)
            address = urljoin(address, moved.headers["Location"])
    return address


def link(browser, subject):
    browser.post(reverse("account_reauthenticate"), {"password": PASSWORD})
    address = browser.get(reverse("link_provider")).context["address"]
    return browser.get(answer_to(address, sub=subject), follow=True)


def through_provider(subject, browser=None, **query):
    browser = browser or Client()
    return browser.get(answer_to(browser.get(reverse("go_to_provider"), query).url, sub=subject), follow=True)


def who(browser):
    page = browser.get(reverse("indicators"))
    return page.context["user"] if page.status_code == 200 else None


def test_a_user_links_once_and_then_signs_in_only_with_the_provider(provider, nurse):
    assert "From now on, sign in with St Anne" in link(sign_in("nurse"), "71").text
    page = through_provider("71", next="/patients/")
    assert (page.request["PATH_INFO"], page.context["user"]) == ("/patients/", nurse)
    assert AuditEvent.objects.filter(action="user.signed_in").last().after == {"provider": "St Anne"}
    assert who(browser := sign_in("nurse")) is None
    assert "You sign in with St Anne now" in browser.get(reverse("account_login")).text


def test_the_provider_is_asked_for_a_fresh_sign_in_and_no_more_than_who_it_is(provider, client):
    asked = parse_qs(urlsplit(client.get(reverse("go_to_provider"), {"auth_params": "prompt=none"}).url).query)
    assert (asked["prompt"], asked["scope"], asked["code_challenge_method"]) == (["login"], ["openid"], ["S256"])


def test_no_account_makes_itself_and_a_matching_name_opens_none(provider, nurse):
    User.objects.update(username=str(nurse.pk))
    page = through_provider(str(nurse.pk))
    assert "is not linked to a user here" in page.text
    assert (who(page.client), User.objects.count()) == (None, 1)


def test_linking_needs_the_password_again_and_neither_side_links_twice(provider, nurse, clinician):
    hers = sign_in("nurse")
    assert hers.get(reverse("link_provider")).url.startswith(reverse("account_reauthenticate"))
    link(hers, "71")
    assert "linked to St Anne already" in link(hers, "72").text
    assert "linked to another user" in link(sign_in("clinician"), "71").text
    assert [who(through_provider(subject).client) for subject in ("71", "72")] == [nurse, None]


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(provider, nurse, client):
    link(sign_in("nurse"), "71")
    answer = answer_to(client.get(reverse("go_to_provider")).url, sub="71")
    assert "was not finished" in (other := Client()).get(answer, follow=True).text
    client.get(answer)
    assert (who(other), who(client)) == (None, nurse)
    client.post(reverse("account_logout"))
    client.get(answer)
    assert who(client) is None


def test_a_switched_off_user_stays_out_and_links_nothing(provider, nurse, clinician):
    link(sign_in("nurse"), "71")
    (linking := sign_in("clinician")).post(reverse("account_reauthenticate"), {"password": PASSWORD})
    address = linking.get(reverse("link_provider")).context["address"]
    User.objects.update(is_active=False)
    page = through_provider("71")
    assert ("switched off" in page.text, who(page.client)) == (True, None)
    assert "nothing was linked" in linking.get(answer_to(address, sub="74"), follow=True).text


def test_the_second_factor_is_still_required_and_is_set_up_without_the_password(
    provider, nurse, settings, minutes_pass
):
    link(sign_in("nurse"), "71")
    settings.SECOND_FACTOR_REQUIRED = True
    page = through_provider("71")
    assert page.request["PATH_INFO"] == reverse("mfa_activate_totp")
    page.client.post(reverse("mfa_activate_totp"), {"code": totp(key := page.context["form"].secret)})

    page = through_provider("71")
    assert (page.request["PATH_INFO"], who(page.client)) == (reverse("mfa_authenticate"), None)
    minutes_pass(2)
    page.client.post(reverse("mfa_authenticate"), {"code": totp(key)})
    assert who(page.client) == nurse
    minutes_pass(4)
    confirming = page.client.get(reverse("mfa_generate_recovery_codes"), follow=True)
    assert f"{reverse('go_to_provider')}?next=/account/codes/new/" in confirming.text


def test_while_the_provider_is_down_an_administrator_gets_in_and_can_let_others_in(
    provider, administrator, nurse, monkeypatch, client
):
    link(sign_in("administrator"), "73")
    link(hers := sign_in("nurse"), "71")

    def unreachable(*arguments, **options):
        raise requests.ConnectionError

    monkeypatch.setattr(requests.Session, "send", unreachable)
    assert "No usable answer came from St Anne" in client.get(reverse("go_to_provider"), follow=True).text
    sign_in("administrator").post(reverse("unlink_user", args=[nurse.pk]))
    assert (who(hers), who(sign_in("nurse"))) == (None, nurse)


def test_a_refusal_at_the_provider_leads_back_to_signing_in(provider, client):
    (state,) = parse_qs(urlsplit(client.get(reverse("go_to_provider")).url).query)["state"]
    page = client.get(reverse("provider_answer"), {"state": state, "error": "access_denied"}, follow=True)
    assert (page.request["PATH_INFO"], "cancelled or refused" in page.text) == (reverse("account_login"), True)


@pytest.mark.parametrize(("wrong", "logged"), [("client_secret", "OAuth2Error"), ("issuer", "InvalidIssuerError")])
def test_a_wrong_setting_lets_nobody_in_and_is_named_in_the_log(wrong, logged, provider, settings, caplog):
    settings.SINGLE_SIGN_ON = provider._replace(**{wrong: getattr(provider, wrong) + "/"})
    assert "No usable answer" in through_provider("71").text
    assert logged in caplog.text


def test_a_link_means_nothing_at_another_provider_or_while_it_is_off(provider, nurse, settings):
    link(sign_in("nurse"), "71")
    settings.SINGLE_SIGN_ON = provider._replace(issuer=provider.issuer.replace("127.0.0.1", "localhost"))
    assert "is not linked" in through_provider("71").text
    settings.SINGLE_SIGN_ON = None
    assert who(sign_in("nurse")) == nurse
    assert Client().get(reverse("go_to_provider")).status_code == 404
    settings.SINGLE_SIGN_ON = provider
    assert who(through_provider("71").client) == nurse


def test_a_provider_behind_tls_is_never_called_without_it(provider, settings):
    settings.SINGLE_SIGN_ON = provider._replace(issuer=provider.issuer.replace("http:", "https:"))
    with pytest.raises(requests.exceptions.InvalidSchema):
        get_adapter().get_requests_session().get(provider.issuer)


@pytest.mark.parametrize(
    ("issuer", "said"),
    [
        ("", "IVFCLINIC_OIDC_ISSUER must be set too"),
        ("http://id.example.org", "must begin with https"),
        ("id.example.org", "must have the form"),
        ("https://id.example.org/.well-known/openid-configuration", "must be the `issuer`"),
    ],
)
def test_a_bad_issuer_is_explained(issuer, said, monkeypatch):
    for name, value in {"ISSUER": issuer, "CLIENT_ID": "ivf", "SECRET": "hunter2"}.items():
        monkeypatch.setenv(f"IVFCLINIC_OIDC_{name}", value)
    with pytest.raises(SystemExit, match=said):
        environment.single_sign_on()


@pytest.mark.django_db(transaction=True)
@pytest.mark.long
def test_a_backup_with_links_restores_where_it_is_off_and_nothing_of_it_is_loaded(provider, nurse, command, tmp_path):
    link(sign_in("nurse"), "71")
    command("backup", tmp_path / "backup.zip")
    (other := Installation(tmp_path / "other").migrated()).output("restore", tmp_path / "backup.zip")
    assert other.query("SELECT provider, uid FROM socialaccount_socialaccount") == [(provider.issuer, "71")]
    signing_in = (
        "import sys; from django.test import Client; page = Client(SERVER_NAME='localhost').get('/sign-in/');"
        "print(page.status_code, {'requests', 'jwt', 'oauthlib', 'hl7', 'pynetdicom'} & sys.modules.keys())"
    )
    assert other.python(signing_in) == "200 set()"
