import re

from playwright.sync_api import expect

from tests.building import days_ago


def new_couple(visitor, patient_id, values):
    visitor.sign_in("clinician")
    visitor.follow("New patient")
    visitor.fill({"Patient ID": patient_id, "Name": "Ines Journey"})
    visitor.press("Save")
    visitor.follow("New cycle")
    visitor.tick("Fresh", "Own eggs", "Male factor")
    visitor.page.get_by_text("more fields").click()
    visitor.fill(values)
    visitor.checks("cycle-form")
    visitor.press("Save")


def test_from_a_new_couple_to_the_printed_handout(visitor):
    visitor.sign_in("administrator")
    visitor.follow("Fields")
    visitor.follow("Add a field")
    visitor.fill({"Label": "Vitamin D", "Column name": "vitamin_d", "Unit": "nmol/L"})
    visitor.page.get_by_label("Kind").select_option("Number")
    visitor.page.get_by_label("When it is known").select_option("Before treatment")
    visitor.checks("own-field")
    visitor.press("Save")
    visitor.checks("own-fields")
    visitor.follow("Models")
    visitor.follow("Clinic model 1")
    visitor.sees("What goes with success here")
    visitor.checks("chance-report")

    new_couple(
        visitor,
        "00901",
        {"Age (years)": "39", "AMH (ng/mL)": "0.9", "Partner's age (years)": "41", "Vitamin D (nmol/L)": "48"},
    )
    visitor.sees("48 nmol/L")
    visitor.follow("Consultation")
    visitor.sees("most similar past couples")
    visitor.checks("consultation")
    visitor.follow("Handout")
    visitor.sees("Your chance with IVF")
    visitor.checks("handout")
    assert len(re.findall(rb"/Type\s*/Page\b", visitor.page.pdf(format="A4"))) == 1


def test_dose_trigger_and_retrieval(visitor):
    page = visitor.page
    new_couple(
        visitor,
        "00902",
        {"Age (years)": "31", "AMH (ng/mL)": "4", "Antral follicle count": "19", "Start date": str(days_ago(13))},
    )
    visitor.follow("Dose")
    visitor.sees("the target of 12")
    visitor.checks("dose")
    page.get_by_label("Reason, if it is not").fill("She is light")
    page.get_by_label("Target oocytes").select_option("8")
    visitor.sees("the target of 8")
    assert page.get_by_label("Reason, if it is not").input_value() == "She is light"
    page.wait_for_function(
        "() => Chart.getChart(document.querySelector('canvas'))?.data.datasets.some(set => set.label === 'Target (8)')"
    )
    protocol, record = page.get_by_label("Protocol"), page.get_by_role("button", name="Record the dose")
    protocol.select_option("antagonist")
    expect(protocol.locator("[selected]")).to_have_text("antagonist")
    visitor.sees("the target of 8")
    page.evaluate("scrollTo(0, 0)")
    button = record.bounding_box()
    assert protocol.bounding_box()["y"] < button["y"] < 768 - button["height"]
    visitor.press("Record the dose")
    visitor.sees("Prescribed:")

    visitor.page.get_by_role("link", name="Record", exact=True).click()
    visitor.sees("antagonist")
    visitor.follow("Change stimulation")
    visitor.fill({"E2 at trigger (pg/mL)": "5200", "Days of stimulation": "10", "Total dose (IU)": "1250"})
    visitor.press("Save")
    visitor.sees("Risk of OHSS")
    visitor.checks("cycle-at-trigger")
    visitor.follow("Enter retrieval")
    visitor.fill({"Oocytes": "11+10"})
    visitor.press("Save")
    visitor.follow("Ines Journey")
    visitor.sees("21 oocytes")

    visitor.sign_in("administrator")
    visitor.follow("Models")
    visitor.follow("Clinic model 2")
    visitor.sees("from randomised trials")
    visitor.checks("dose-report")
