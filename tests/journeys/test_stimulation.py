from playwright.sync_api import expect

from tests.building import PASSWORD, days_ago
from tests.installation import installed

SET_UP = f"""
from tests.building import days_ago, make_cycle, make_patient
User.objects.create_user("nia", password={PASSWORD!r}, is_nurse=True)
User.objects.create_user("dora", password={PASSWORD!r}, is_clinician=True)
make_cycle(make_patient(clinic_id="S1"), start_date=days_ago(11), protocol="antagonist", starting_dose_iu=150)
"""


def test_a_nurse_and_a_doctor_take_her_from_the_first_scan_to_the_retrieval(visit, tmp_path):
    with installed(tmp_path / "clinic") as installation, installation.serving_pages() as server:
        server.run("shell", "-c", SET_UP)
        visitor = visit(server)
        page, keys = visitor.page, visitor.page.keyboard

        visitor.sign_in("nia", PASSWORD)
        page.get_by_label("Find a patient").press_sequentially("S1")
        page.locator("#found").get_by_role("link", name="S1").click()
        visitor.follow("S1-1")
        page.get_by_role("link", name="Stimulation", exact=True).click()
        chart = page.url
        visitor.follow("Record a visit")
        visitor.fill({"Date": str(days_ago(5)), "Left ovary (mm)": "13 12(3) 9/7", "Right ovary (mm)": "12x3"})
        visitor.sees("could be one follicle measured twice")
        visitor.fill({"Right ovary (mm)": "12(3) 9(8)", "Dose from this day (IU a day)": "112.5"})
        visitor.press("Save the visit")
        visitor.sees("Her last scan is 5 days old")

        visitor.follow("Record a visit")
        visitor.fill({"Date": str(days_ago(2))})
        page.get_by_label("Left ovary").focus()
        keys.type("18x16 17 16 15 11(3)")
        keys.press("Tab")
        keys.type("18 17 16 13(9)")
        visitor.sees("12 in all, 12 of 11 mm or more: 18 17 16 13 13")
        visitor.checks("visit")
        for key in ("Tab", "Tab", *"9.5", "Tab", *"4100", "Enter"):
            keys.press(key)
        visitor.sees("She met the trigger rule")

        visitor.sign_in("dora", PASSWORD)
        page.goto(chart)
        visitor.sees("use a GnRH agonist, and freeze all")
        expect(page.get_by_role("button", name="Record the trigger")).to_be_in_viewport()
        visitor.checks("chart")
        assert page.pdf(format="A4").count(b"/Type /Page\n") == 1
        page.get_by_label("Day", exact=True).select_option(str(days_ago(-1)))
        visitor.fill({"Time (24-hour)": "21:30"})
        page.get_by_label("Drug", exact=True).select_option("agonist")
        visitor.press("Record the trigger")
        visitor.sees(f"Retrieval on {days_ago(-3):%a} {days_ago(-3).day}")

        # The test cannot wait for days, so the trigger is moved back.
        visitor.follow("Correct or take back the trigger")
        visitor.fill({"Trigger date": str(days_ago(2))})
        visitor.press("Save")
        page.get_by_role("link", name="Enter retrieval").click()
        expect(page.get_by_label("Retrieval date")).to_have_value(str(days_ago(0)))
        visitor.fill({"Oocytes": "17", "Mature oocytes": "13"})
        visitor.press("Save")
        page.goto(chart)
        visitor.sees("Total dose: 1237.5 IU")
        visitor.sees("Mature oocytes: 13")
