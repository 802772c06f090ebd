"""The second factor, a patient's requests and the idle sign-out, on a clinic of their own."""

import json
import re
import time
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.building import PASSWORD, totp
from tests.staff import hire


def set_idle(clinic, minutes):
    clinic.python(
        "from django.contrib.sessions.backends.db import SessionStore as S\n"
        "for row in S.get_model_class().objects.all():\n"
        f"    s = S(row.pk); s['active_at'] = {time.time() - 60 * minutes}; s.save()"
    )


def test_a_required_second_factor_from_set_up_to_a_lost_phone(visit, clinic):
    clinic.environment["IVFCLINIC_SECOND_FACTOR"] = "required"
    with clinic.serving_pages():
        hire(clinic, "ana")
        ana = visit(clinic)
        page = ana.page

        def give_the_password():
            ana.fill({"Username": "ana", "Password": PASSWORD})
            ana.press("Sign in")

        page.goto(clinic.address)
        give_the_password()
        ana.sees("This clinic asks everyone for a second factor")
        ana.checks("second-factor-required")
        ana.fill({"Password": PASSWORD})
        ana.press("Confirm")
        key = page.locator("#key").inner_text()
        ana.checks("second-factor-set-up")
        ana.fill({"Authenticator code": "abc"})
        ana.press("Switch it on")
        ana.sees("This code is wrong")
        ana.checks("second-factor-error")
        ana.fill({"Authenticator code": totp(key)})
        ana.press("Switch it on")
        ana.sees("they are not shown again")
        ana.checks("recovery-codes")
        codes = page.locator(".codes code").all_inner_texts()
        ana.follow("I have kept them")

        for code in (totp(key, time.time() + 30), codes[0]):
            ana.press("Sign out")
            give_the_password()
            ana.sees("Enter your code")
            ana.checks("sign-in-code")
            ana.fill({"Code": code})
            ana.press("Sign in")
            ana.sees("Today")
        page.get_by_role("link", name="ana", exact=True).click()
        ana.sees("Unused recovery codes: 9")
        ana.checks("account")
        ana.follow("Users")
        ana.checks("users")
        page.locator("main").get_by_role("link", name="ana").click()
        ana.checks("user-lost-phone")
        ana.press("Remove the second factor")
        expect(page).to_have_url(re.compile("/account/"))


def test_a_patient_gets_her_copy_and_is_erased_and_a_screen_left_alone_is_cleared(visit, clinic):
    with clinic.serving_pages():
        (staff,) = hire(clinic, "ana")
        patient = staff.api("GET", f"patients/{staff.api('GET', f'cycles/{staff.new_cycle()}')['patient']}")[
            "clinic_id"
        ]
        ana = visit(clinic)
        page = ana.page
        page.clock.install()
        ana.sign_in("ana", PASSWORD)
        ana.follow("Patient requests")
        ana.checks("patient-requests-empty")
        ana.fill({"Patient ID": "nobody"})
        ana.press("Find her data")
        ana.sees("No patient has this ID")
        ana.checks("patient-requests-error")
        ana.fill({"Patient ID": patient})
        ana.press("Find her data")
        ana.checks("patient-data")
        with page.expect_download() as download:
            ana.press("Download her data")
        assert len(json.loads(ZipFile(download.value.path()).read("records.json"))["embryos"]) == 2
        ana.fill({"Why is it being erased?": "Her request of today", "Type her ID to confirm": "x"})
        ana.press("Erase her data")
        ana.sees("not the ID of the patient")
        ana.checks("patient-data-error")
        ana.fill({"Type her ID to confirm": patient})
        page.get_by_role("button", name="Erase her data").evaluate("button => [button.click(), button.click()]")
        ana.sees("Her data is erased")
        ana.sees("Her request of today")
        ana.checks("patient-requests")
        ana.follow("Audit")
        ana.sees("Patient: erased")
        ana.checks("audit-erased")

        page.goto(f"{clinic.address}/cycles/{staff.new_cycle()}/plan/")
        with page.expect_response("**/session/"):  # the browser's clock is ahead, but the server has not timed out
            page.clock.fast_forward("31:00")
        ana.sees("Transfer one embryo")
        set_idle(clinic, minutes=29)
        page.clock.fast_forward("31:00")
        expect(page.get_by_role("alert")).to_contain_text("signed out within a minute")
        ana.checks("idle-warning")
        set_idle(clinic, minutes=31)
        page.clock.fast_forward("31:00")
        ana.sees("You were signed out after 30 minutes")
        ana.checks("signed-out-idle")
