"""From upload to result, with the real worker."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from apps.demo.ultrasound import SimulatedScan, as_dicom
from tests.installation import Installation
from tests.journeys.conftest import Visitor

SCAN = SimulatedScan(seconds=130, per_minute=2, mm_per_s=1, upper=-1, lower=-1, tilt_degrees=0)
# Each repeat takes seconds. The button joins a training that is under way.
TRAIN_BRIEFLY = """
from apps.learning.training import QUESTIONS, start_training
start_training(QUESTIONS["motion"], by=None, repeats=1)
"""


def open_recordings(visitor, patient_id):
    visitor.sign_in("clinician")
    visitor.page.get_by_label("Find a patient").fill(patient_id)
    visitor.page.locator("#found").get_by_role("link", name=patient_id, exact=True).click()
    visitor.follow(f"{patient_id}-1")
    visitor.follow("Uterine motion")


def upload(visitor, content):
    (path := visitor.server.folder / "Müller, Zoë.dcm").write_bytes(content)  # Playwright is slow to send bytes
    visitor.page.get_by_label("Recording file").set_input_files(path)
    visitor.press("Upload")


def on_screen(visitor, x, y):
    picture = visitor.page.locator("#picture")
    picture.scroll_into_view_if_needed()
    return picture.evaluate(
        "(svg, [x, y]) => { const p = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [p.x, p.y] }",
        [x + 0.5, y + 0.5],
    )


def marked(visitor):
    text = visitor.page.get_by_label("Midline points").input_value()
    return [float(number) for point in text.split() for number in point.split(",")]


def test_a_clinician_uploads_marks_reads_the_result_and_runs_it_again(visitor):
    page = visitor.page
    open_recordings(visitor, "DEMO2")
    visitor.sees("There is none yet")
    visitor.checks("motion-empty")

    upload(visitor, replace(SCAN, seconds=10).dicom("DEMO2"))
    visitor.sees("too short: 10 seconds")
    visitor.checks("motion-refused")

    upload(visitor, SCAN.dicom("H-1234"))
    visitor.sees("This file may be another patient's")
    visitor.checks("motion-identity")
    visitor.press("it is hers")

    visitor.sees("Start at the cervical end")
    visitor.press("Analyse")
    visitor.sees("There is a problem")
    visitor.checks("motion-no-marks")
    for point in SCAN.midline:
        page.mouse.click(*on_screen(visitor, *point))
    visitor.sees("The grid follows 34 mm")
    assert marked(visitor) == pytest.approx([number for point in SCAN.midline for number in point], abs=1)
    assert page.locator("circle.anterior").first.bounding_box()["y"] < page.locator(".point").first.bounding_box()["y"]
    visitor.checks("motion-marked")

    visitor.press("Analyse")
    visitor.sees("2.0 contractions a minute, fundus to cervix")
    visitor.sees("no classifier has passed its checks")
    expect(page.locator("#moment")).not_to_have_value("0")
    visitor.checks("motion-result")

    visitor.follow("Move the marks and run again")
    visitor.sees("The grid follows")
    page.mouse.move(*on_screen(visitor, *SCAN.midline[1]))
    page.mouse.down()
    page.mouse.move(*on_screen(visitor, 160, 125), steps=3)
    page.mouse.up()
    assert marked(visitor)[2:4] == pytest.approx([160, 125], abs=1)
    assert len(marked(visitor)) == 6
    visitor.press("Analyse")
    visitor.sees("2.0 contractions a minute, fundus to cervix")
    page.get_by_role("region", name="Analyses of this recording").get_by_role("link").click()
    visitor.checks("motion-earlier")
    visitor.press("Use this analysis again")
    visitor.sees("This analysis is in use again")
    with page.expect_download() as download:
        visitor.press("Export the whole clinic")
    assert "\nDEMO2,DEMO2-1," in download.value.path().read_text()


def test_without_a_scale_the_ruler_is_measured_and_all_is_done_by_keyboard(visitor):
    keyboard = visitor.page.keyboard

    def keys(*presses):
        for key, times in presses:
            for _ in range(times):
                keyboard.press(key)

    open_recordings(visitor, "DEMO3")
    upload(visitor, as_dicom(replace(SCAN, strain=0).pictures(), SCAN.fps, None))
    visitor.sees("The file gives no scale")
    visitor.page.locator("#picture").focus()
    keys(("ArrowLeft", 25), ("Enter", 1), ("ArrowRight", 25), ("Enter", 1), ("ArrowRight", 25), ("Enter", 1))
    visitor.sees("The scale is unknown")
    keys(("Tab", 2), ("Delete", 1), ("Tab", 1), ("Shift+ArrowDown", 2))
    assert marked(visitor) == [85, 122, 235, 120]

    visitor.page.get_by_role("button", name="Mark the ruler").press("Enter")
    keys(("Enter", 1), ("ArrowUp", 30), ("Enter", 1))
    visitor.fill({"Distance between the ruler points (mm)": "18"})
    visitor.sees("at 0.200 mm a pixel")
    visitor.checks("motion-ruler")

    ruler = visitor.page.get_by_label("Ruler points", exact=True)
    measured = ruler.input_value()
    visitor.press("Mark the ruler")
    keys(("Enter", 1))
    visitor.press("Mark the ruler")
    expect(ruler).to_have_value(measured)
    visitor.press("Remove the last point")
    visitor.sees("Mark the second tick")
    assert marked(visitor) == [85, 122, 235, 120]
    visitor.page.locator("#picture").press("Enter")
    expect(ruler).to_have_value(measured)

    visitor.page.get_by_label("Frame to mark", exact=True).press("ArrowRight")
    expect(visitor.page.locator("image[href$='/frames/1/']:not(.loading)")).to_be_visible()
    visitor.page.get_by_label("Distance between the ruler points (mm)").focus()
    keyboard.press("Enter")
    visitor.sees("No contraction wave was found")
    visitor.checks("motion-still")


def test_on_a_tablet_taps_mark_it_and_a_long_shadow_is_shown(browser, demo):
    with browser.new_context(viewport={"width": 820, "height": 1100}, has_touch=True) as context:
        visitor = Visitor(context.new_page(), demo)
        open_recordings(visitor, "DEMO6")
        upload(visitor, replace(SCAN, shadow=(40, 90)).dicom("DEMO6"))
        visitor.sees("Start at the cervical end")
        for point in SCAN.midline:
            visitor.page.touchscreen.tap(*on_screen(visitor, *point))
        visitor.sees("The grid follows")
        visitor.checks("motion-tablet")
        visitor.press("Analyse")
        visitor.sees("This recording cannot be used")
        visitor.sees("0:40 to 1:30")
        expect(visitor.page.locator("main")).not_to_contain_text("The 25 features")
        visitor.checks("motion-unusable")


def test_the_demo_has_a_recording_to_open_and_a_cohort_to_train_on(visitor):
    open_recordings(visitor, "DEMO1")
    visitor.checks("motion-recordings")
    visitor.follow("Recording 1")
    visitor.sees("1.5 contractions a minute, cervix to fundus")
    visitor.sees("that time was bridged")
    visitor.checks("motion-demo")

    visitor.sign_in("administrator")
    visitor.follow("Models")
    Installation(visitor.server.folder / "simulated-demo").python(TRAIN_BRIEFLY)
    visitor.press("Train on 62 recordings")
    expect(visitor.page.locator("main")).to_contain_text("This model passed its checks", timeout=240_000)
    visitor.sees("The features by outcome")
    visitor.checks("motion-report")
    visitor.press("Activate")
    visitor.sees("Now in use")

    open_recordings(visitor, "DEMO1")
    visitor.follow("Recording 1")
    visitor.sees("in 100 transfers after such a recording were ongoing")
    visitor.checks("motion-research")
