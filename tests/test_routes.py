"""Every page, for each role and for a stranger. `tests/api/test_access.py` does the same for the API's operations."""

import re
from http.cookies import SimpleCookie

import pytest
from django.http import HttpResponse
from django.urls import URLResolver, get_resolver, path, reverse

from apps.api import endpoints
from apps.clinic.models import User
from ivfclinic import urls
from tests.remembering import built_once

CLINICIAN, EMBRYOLOGIST, NURSE, ADMINISTRATOR = {"clinician"}, {"embryologist"}, {"nurse"}, {"administrator"}
STAFF = CLINICIAN | EMBRYOLOGIST | NURSE | ADMINISTRATOR
SIGNED_IN = STAFF | {"roleless"}
ANYONE = SIGNED_IN | {"stranger"}

# Written from the roles in docs/running/security.md, and not read from the views.
RULES = {
    name: roles
    for roles, names in [
        (
            ANYONE,
            """account_inactive account_login account_logout go_to_provider health mfa_authenticate
            provider_answer set_up""",
        ),
        (
            SIGNED_IN,
            """account_change_password account_reauthenticate api_reference indicator indicators
            link_provider mfa_activate_totp mfa_deactivate_totp mfa_generate_recovery_codes mfa_index mfa_reauthenticate
            mfa_view_recovery_codes model_version revoke_own_token session today twin_policy""",
        ),
        (SIGNED_IN, "clinic_results results_sheet signed_in_again"),
        (ADMINISTRATOR, "letterhead"),
        (STAFF, "export_motion monitoring"),
        (STAFF, "inbox"),
        (CLINICIAN | EMBRYOLOGIST | NURSE, "settle_item"),
        (CLINICIAN, "register_from_inbox"),
        (ADMINISTRATOR, "map_code settle_sheet"),
        (
            CLINICIAN | EMBRYOLOGIST | NURSE,
            """consultation cycle dose enter_outcome handout outcome patient patients plan recording
            recording_analysis recording_file recording_progress recording_replay recording_still
            recordings stored_advice worklist open_cycle what_if
            egg_freezing family forecast forecast_handout review""",
        ),
        (
            CLINICIAN,
            """before-transfer edit_patient identify_recording mark_recording preview_grid
            register_patient start_cycle stimulation upload_recording withdraw_cycle withdraw_patient
            add_link withdraw_link enquiry
            bring_back_analysis recording_frame trigger use_frozen_eggs withdraw_recording work-up""",
        ),
        (CLINICIAN | NURSE, "add_results edit_result withdraw_result"),
        (CLINICIAN | NURSE, "add_visit edit_visit withdraw_visit read_follicles add_dose edit_dose withdraw_dose"),
        (CLINICIAN | EMBRYOLOGIST | NURSE, "chart"),
        (CLINICIAN | EMBRYOLOGIST, "ending laboratory retrieval warmed-eggs"),
        (CLINICIAN | EMBRYOLOGIST, "transfer correct_transfer withdraw_transfer"),
        (EMBRYOLOGIST, "embryo_grid warming grade_meaning preview_policy"),
        (
            ADMINISTRATOR,
            """activate activate_reference add_own_field add_user audit discard_file edit_own_field edit_user export
            export_patient history import_columns import_file import_mapping import_problems import_report job jobs
            own_fields patient_data patient_requests remove_second_factor retraining revoke_token saved_mapping
            duplicates join_patients settings tokens train undo_file unlink_user users""",
        ),
    ]
    for name in names.split()
}


def routes(patterns):
    for each in patterns:
        yield from routes(each.url_patterns) if isinstance(each, URLResolver) else [each]


PAGES = list(routes(urls.urlpatterns))


def test_every_route_declares_a_rule_and_is_listed_here():
    assert [route for route in routes(endpoints.urlpatterns) if not getattr(route.callback, "allowed", None)] == []
    assert sorted(route.name for route in PAGES) == sorted(RULES)


def test_the_api_has_only_its_operations_its_schema_and_its_answer_for_a_wrong_address(client, db):
    others = set(routes(endpoints.urlpatterns)) - {*PAGES, *endpoints.router.urls}
    assert sorted(str(route.pattern) for route in others) == ["^api/v1/", "api/v1/schema/"]
    assert client.get("/api/v1/schema/").status_code == 401


@pytest.fixture
@built_once
def cookies(db, signed_in):
    """Of each kind of visitor's browser."""
    users = [User.objects.create_user(role, password="x", **{f"is_{role}": True}) for role in sorted(STAFF)]
    users.append(User.objects.create_user("roleless", password="x"))
    return {"stranger": SimpleCookie()} | {user.username: signed_in(user).cookies for user in users}


@pytest.mark.parametrize("route", PAGES, ids=lambda route: route.name)
def test_a_page_opens_only_for_its_roles_and_is_never_cached(route, client, cookies):
    address = "/" + re.sub(r"<[^>]+>", "99", str(route.pattern))
    for who in cookies:
        client.cookies = cookies[who]
        for response in [client.get(address)] + ([] if who in RULES[route.name] else [client.post(address)]):
            is_refused = response.status_code == 403 or response.get("Location", "").startswith("/sign-in/?next=")
            assert is_refused == (who not in RULES[route.name]), who
            assert "no-store" in response["Cache-Control"]
            policy = response["Content-Security-Policy"]
            assert "default-src 'self'" in policy
            assert not re.search(r"unsafe|\*|http", policy)


def test_a_view_that_declares_no_rule_is_refused_to_everyone(monkeypatch, signed_in, administrator):
    monkeypatch.setattr(get_resolver(), "url_patterns", [*urls.urlpatterns, path("new/", lambda _: HttpResponse())])
    assert signed_in(administrator).get("/new/").status_code == 403


def test_opening_a_buttons_address_says_that_it_is_not_a_page(signed_in, administrator):
    response = signed_in(administrator).get(reverse("train", args=["dose"]))
    assert (response.status_code, "has changed nothing" in response.text) == (405, True)
