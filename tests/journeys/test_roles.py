import re

from playwright.sync_api import expect

from tests.building import PASSWORD, days_ago, simulated_file


def test_from_a_new_patient_to_her_outcome(visitor):
    page = visitor.page
    visitor.sign_in("clinician")
    expect(page.locator("header")).to_contain_text("Simulated clinic")
    visitor.checks("today")
    visitor.follow("New patient")
    visitor.fill({"Patient ID": "00731", "Name": "Zoë Journey", "Date of birth": str(days_ago(12_000))})
    visitor.press("Save")
    visitor.checks("patient-empty")
    visitor.follow("New cycle")
    visitor.tick("Fresh", "Own eggs", "Tubal factor")
    visitor.fill({"Start date": str(days_ago(18)), "AMH (ng/mL)": "2,4", "BMI (kg/m²)": "230", "Weight (kg)": "60"})
    visitor.press("Save")
    expect(page.get_by_role("alert")).to_be_focused()
    visitor.checks("cycle-form-error")
    visitor.fill({"BMI (kg/m²)": "23"})
    visitor.press("Save")
    visitor.sees("2.4 ng/mL")
    visitor.follow("Consultation")
    visitor.sees("in 100 have a baby")
    visitor.follow("Dose")
    visitor.sees("IU a day")
    visitor.follow("Transfer plan")
    visitor.sees("no embryos to choose from")
    visitor.checks("plan-empty")
    plan = page.url

    visitor.sign_in("embryologist")
    page.get_by_label("Find a patient").press_sequentially("zoe")
    page.locator("#found").get_by_role("link", name="00731").click()
    visitor.follow("Open the cycle")
    visitor.follow("Embryo grid")
    page.get_by_label("Embryo 1, day 5").focus()
    page.keyboard.type("3 bb\n4aa\n4xx\nmorula\n")
    visitor.sees("inner cell mass A, trophectoderm A")
    page.keyboard.press("Control+Enter")
    visitor.sees("There is a problem")
    visitor.checks("grid-error")
    page.get_by_label("Embryo 3, day 5").fill("4BC")
    visitor.press("Save the embryos")
    visitor.sees("The embryos are saved")

    visitor.sign_in("clinician")
    page.goto(plan)
    visitor.sees("Transfer one embryo: no. 2 (4AA)")
    assert page.evaluate("Chart.getChart('options').data.datasets.flatMap(set => set.data).length") == 10 + 2
    visitor.checks("plan")
    visitor.press("Record the decision")
    visitor.sees("Decided: Transfer no. 2 (4AA)")

    visitor.sign_in("embryologist")
    page.goto(plan)
    visitor.follow("Record the transfer")
    visitor.tick("Embryo 1")
    visitor.press("Record the transfer")
    visitor.sees("not what the clinician decided")
    visitor.checks("transfer-warning")
    page.get_by_label("Embryo 1").uncheck()
    visitor.tick("Embryo 2")
    visitor.press("Record the transfer")
    visitor.follow("Enter the outcome")
    page.get_by_label("Pregnancy test (hCG)").select_option("Negative")
    visitor.checks("outcome")
    visitor.press("Save")
    visitor.sees("only 0 days after the transfer")
    visitor.tick("I have checked")
    visitor.press("Save")
    visitor.checks("cycle")
    visitor.follow("Zoë Journey")
    visitor.sees("No clinical pregnancy")
    visitor.checks("patient")


def test_a_new_enquiry_reaches_her_handout_and_the_doctor_tries_what_if(visitor):
    page = visitor.page
    visitor.sign_in("clinician")
    visitor.follow("New enquiry")
    visitor.fill({"Patient ID": "00732", "Date of birth": str(days_ago(13_000)), "AMH (ng/mL)": "1.8"})
    visitor.tick("Own eggs")
    visitor.checks("enquiry")
    visitor.press("Save and show her handout")
    visitor.sees("in 100")
    visitor.follow("Consultation")
    page.locator("#try").get_by_label("Age (years)", exact=True).fill("41")
    visitor.press("Try it")
    expect(page.locator("#try")).to_contain_text("Age: 41")
    visitor.checks("what-if")


def test_the_nurse_finds_her_morning(visitor):
    visitor.sign_in("nurse")
    expect(visitor.page.locator("#alerts")).to_contain_text("Risk of OHSS")
    visitor.checks("today-nurse")
    visitor.page.locator("#alerts").get_by_role("link", name="Lena Moreau").click()
    expect(visitor.page.get_by_role("link", name="Stimulation", exact=True)).to_have_attribute("aria-current", "page")


def test_the_embryologist_sets_the_twin_limit(visitor):
    visitor.sign_in("embryologist")
    for limit, advice in {"5": "Transfer one embryo", "15": "Transfer two embryos"}.items():
        visitor.follow("Twin policy")
        visitor.fill({"Twin limit (%)": limit, "Reason for the change": "Annual review"})
        visitor.press("Save the policy")
        visitor.sees(f"→ {limit}")
        visitor.sees("could be replayed")
        visitor.checks("twin-policy")
        visitor.follow("Today")
        visitor.page.locator("#decisions").get_by_role("link", name="Beatriz Later").click()
        visitor.follow("Transfer plan")
        visitor.sees(advice)
    visitor.checks("plan-two")
    visitor.follow("Advice review")
    visitor.sees("Observed against expected")
    visitor.checks("monitoring")


def test_an_administrator_sets_up_a_clinic_imports_trains_and_rolls_back(visit, clinic, tmp_path):
    (history := tmp_path / "history.csv").write_bytes(simulated_file(1200) + b"X,X1,,,,999\n")
    with clinic.migrated().serving() as server:
        visitor = visit(server)
        page = visitor.page
        page.goto(re.search(r"\S+/set-up/\S+", server.banner)[0])
        visitor.fill({"Username": "ana", "Password": PASSWORD, "Password again": PASSWORD})
        visitor.tick("1 is best", "ng/mL", "pg/mL", "nmol/L")
        visitor.checks("set-up")
        visitor.press("Set up")
        visitor.checks("today-new-clinic")
        visitor.follow("Models")
        visitor.sees("needs 100 more")
        visitor.checks("models-empty")

        visitor.follow("History files")
        page.get_by_label("History file").set_input_files({"name": "x.csv", "mimeType": "text/csv", "buffer": b"%PDF"})
        visitor.press("Upload")
        visitor.sees("The file is a PDF")
        visitor.checks("history-error")
        visitor.follow("History files")
        page.get_by_label("History file").set_input_files(history)
        visitor.checks("history")
        visitor.press("Upload")
        visitor.press("Import the file")
        visitor.sees("1,201 rows read")
        visitor.checks("import-report")

        visitor.follow("Retrain")
        visitor.press(re.compile(r"Train on .* transfers"))
        visitor.sees("passed its checks")
        visitor.checks("model-report")
        visitor.press("Activate")
        visitor.sees("Now in use: Clinic model 1")
        visitor.checks("models")
        visitor.press("Go back to the first day")
        visitor.sees("Now in use: UK reference model")

        for link in ("Advice review", "Users", "Settings", "Jobs", "Audit"):
            visitor.follow(link)
            visitor.checks(f"{link.lower()}-new-clinic")
        visitor.sees("Model: activated")
        visitor.press("Sign out")
        visitor.sees("An administrator can give you a new password")
        visitor.checks("sign-in")


def test_the_demo_keeps_its_data_apart_from_the_clinics(demo):
    assert len(demo.run("export_history").stdout.splitlines()) == 1
