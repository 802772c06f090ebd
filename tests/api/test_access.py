import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.api.endpoints import router
from apps.api.models import Token
from apps.api.resources.patients import Patients
from apps.clinic.models import AuditEvent, User
from tests.building import form_data, make_cycle, make_embryos

OPERATIONS = sorted(
    (method.upper(), re.sub(r"\(.*\)", "1", str(route.pattern)).strip("^$"))
    for route in router.urls
    for method in route.callback.actions
)
CLINICAL, ADMINISTRATOR = {"clinician", "embryologist", "nurse"}, {"administrator"}


def roles_for(method, path):
    """As the design gives them to the pages."""
    kind = path.split("/")[0]
    if kind in ("jobs", "models"):
        return CLINICAL | ADMINISTRATOR if (method, path) == ("GET", "models/1/") else ADMINISTRATOR
    shared = {
        "patients/search/",
        "cycles/search/",
        "transfers/1/outcome/",
        "advice/",
        "recordings/1/advice/",
    }
    if method == "GET" or path in shared:
        return CLINICAL
    if kind in ("visits", "doses"):
        return {"clinician", "nurse"}
    if kind == "transfers" or path == "cycles/1/":
        return {"clinician", "embryologist"}
    if kind in ("dishes", "warmings"):
        return {"embryologist"}
    return {"clinician", "nurse"} if kind == "results" else {"clinician"}


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
@pytest.mark.long
def test_each_operation_needs_a_token_and_its_role(
    calling, signed_in, clinician, embryologist, nurse, administrator, method, path
):
    assert signed_in(clinician).generic(method, f"/api/v1/{path}").status_code == 401
    for user in (clinician, embryologist, nurse, administrator):
        headers = {"Authorization": f"Bearer {calling(user).token}"}
        status = signed_in(user).generic(method, f"/api/v1/{path}", headers=headers).status_code
        assert (status != 403) == (user.username in roles_for(method, path))


def test_an_operation_that_declares_no_role_is_refused(api, monkeypatch):
    monkeypatch.delattr(Patients.list, "allowed")
    api("GET", "patients/", expect=403)


def test_an_embryologist_writes_only_the_laboratorys_part_of_a_cycle(calling, embryologist):
    path, api = f"cycles/{make_cycle().pk}/", calling(embryologist)
    assert (
        "bmi is for the clinician" in api("PATCH", path, {"version": 1, "oocytes": 9, "bmi": 22}, expect=403)["detail"]
    )
    assert api("PATCH", path, {"version": 1, "oocytes": 9})["oocytes"] == 9
    assert api("PATCH", path, {"version": 2, "cancelled": "other"})["cancelled"] == "other"


def test_a_token_is_shown_once_kept_as_a_digest_and_stops_when_revoked(client, signed_in, administrator, clinician):
    page = signed_in(administrator)
    secret = page.post(reverse("tokens"), {"name": "Records", "user": clinician.pk}).context["secret"]

    def status():
        return client.get("/api/v1/patients/", headers={"Authorization": f"Bearer {secret}"}).status_code

    assert status() == 200
    assert secret not in page.get(reverse("tokens")).text + str([*Token.objects.values(), *AuditEvent.objects.values()])
    User.objects.filter(pk=clinician.pk).update(is_active=False)
    assert status() == 401
    User.objects.update(is_active=True)
    page.post(reverse("revoke_token", args=[Token.objects.get().pk]))
    assert status() == 401
    assert AuditEvent.objects.filter(action__startswith="token.", by=administrator).count() == 2
    assert signed_in(clinician).get(reverse("tokens")).status_code == 403


@pytest.mark.parametrize(
    "path",
    ["patients/", "patients/{patient}/", "cycles/", "cycles/{cycle}/", "dishes/{cycle}/", "embryos/", "results/"],
)
def test_each_read_is_audited_against_its_patient(api, path):
    cycle = make_cycle(bmi=22)
    make_embryos(cycle, "4AA")
    api("GET", path.format(patient=cycle.patient_id, cycle=cycle.pk))
    event = AuditEvent.objects.last()
    assert (event.kind, event.by, event.patient_id) == ("read", api.user, cycle.patient_id)


def test_a_wrong_address_or_method_or_body_gets_json(api):
    assert "slash" in api("POST", "patients", {}, expect=404)["detail"]
    assert api("DELETE", "patients/1/", expect=405)["code"] == "method_not_allowed"
    assert api("POST", "patients/", b"{", expect=400)["code"] == "parse_error"
    assert api("POST", "patients/", b"[" * 100_000, expect=400)["code"] == "invalid"
    assert api("POST", "patients/", b'{"\\ud800": 1}', expect=400)["code"] == "invalid"
    assert api("POST", "patients/", b'{"name": "' + b"x" * 3_000_000 + b'"}', expect=400)["code"] == "invalid"
    assert api("POST", "patients/", b"a=1", expect=415, content_type="text/plain")


def test_a_new_token_expires_and_one_with_no_date_goes_on(client, signed_in, administrator, clinician, monkeypatch):
    page, now = signed_in(administrator), timezone.now()
    month, year, old = (
        page.post(reverse("tokens"), {"name": name, "user": clinician.pk, **days}).context["secret"]
        for name, days in {"Month": {"days": 30}, "Year": {}, "Old": {}}.items()
    )
    Token.objects.filter(name="Old").update(expires_at=None)

    def answer(secret, days):
        monkeypatch.setattr(timezone, "now", lambda: now + timedelta(days=days))
        return client.get("/api/v1/patients/", headers={"Authorization": f"Bearer {secret}"})

    assert "expires on" not in page.get(reverse("today")).text
    assert answer(month, 29).status_code == 200
    assert "“Month” expires on" in signed_in(administrator).get(reverse("today")).text
    assert answer(month, 31).status_code == 401
    assert [answer(year, days).status_code for days in (364, 366)] == [200, 401]
    assert "expired on" in answer(year, 366).json()["detail"]
    assert answer(old, 5000).status_code == 200


@pytest.mark.parametrize("off_before_the_upgrade", [False, True])
def test_switching_a_user_back_on_revives_no_token(off_before_the_upgrade, calling, signed_in, administrator, nurse):
    api, page, address = calling(nurse), signed_in(administrator), reverse("edit_user", args=[nurse.pk])
    api("GET", "patients/")
    if off_before_the_upgrade:
        User.objects.filter(pk=nurse.pk).update(is_active=False)
    else:
        page.post(address, form_data(page.get(address), is_active=False))
    page.post(address, form_data(page.get(address), is_active=True))
    api("GET", "patients/", expect=401)
    calling(nurse)("GET", "patients/")


def test_the_audit_trail_names_the_token_of_each_write_and_read(api, signed_in):
    token, cycle = Token.objects.get(), make_cycle()
    earlier = AuditEvent.objects.last().pk
    api("PATCH", f"cycles/{cycle.pk}/", {"version": 1, "oocytes": 9})
    api("PATCH", f"dishes/{cycle.pk}/", {"embryos": [{"number": 1, "grades": {"5": "4AA"}}]})
    api("GET", "patients/")
    api("POST", "models/train/", {"question": "chance"})
    events = AuditEvent.objects.filter(pk__gt=earlier)
    assert set(events.values_list("token", flat=True)) == {
        f"{token.name}, ending {api.token[-4:]}, issued by an administrator"
    }
    assert events.last().action == "model.training_asked"
    signed_in(User.objects.get(pk=api.user.pk)).get(cycle.get_absolute_url())
    assert AuditEvent.objects.last().token == ""


def test_an_administrator_cannot_write_as_a_clinician_unnoticed(client, signed_in, administrator, clinician, nurse):
    secret = signed_in(administrator).post(reverse("tokens"), {"name": "Mine", "user": clinician.pk}).context["secret"]
    embryos, hers = make_embryos(cycle := make_cycle(), "4AA"), signed_in(clinician)
    advice = hers.get(plan := reverse("plan", args=[cycle.pk])).context["advice"]

    def decide():
        address, headers = f"/api/v1/advice/{advice.pk}/decision/", {"Authorization": f"Bearer {secret}"}
        return client.post(address, {"embryos": [embryos[0].pk]}, "application/json", headers=headers).status_code

    assert decide() == 201
    signature = f"Mine, ending {secret[-4:]}, issued by {administrator}"
    assert f"a program acting as {clinician} (token {signature})" in hers.get(plan).text
    assert AuditEvent.objects.get(action="decision.recorded").token == signature

    revoke = reverse("revoke_own_token", args=[Token.objects.get().pk])
    assert [revoke in browser.get(reverse("today")).text for browser in (hers, signed_in(nurse))] == [True, False]
    assert signed_in(nurse).post(revoke).status_code == 404
    assert revoke not in hers.post(revoke, follow=True).text
    assert decide() == 401
