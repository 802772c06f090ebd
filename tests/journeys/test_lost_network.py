import re

from playwright.sync_api import expect


def test_a_failed_request_is_said_at_once_and_what_was_typed_stays(visitor):
    page = visitor.page
    trouble = page.locator("#trouble")
    visitor.sign_in("embryologist")
    search = page.get_by_label("Find a patient")
    search.fill("DEMO1")
    expect(page.locator("#found")).to_contain_text("DEMO1")
    page.context.set_offline(True)
    search.fill("DEMO2")
    expect(trouble).to_contain_text("cannot be reached")
    expect(page.locator("#found")).to_have_text("The search did not work. Search again.")
    visitor.checks("search-offline")
    page.context.set_offline(False)
    visitor.press("Search")
    expect(page.locator("#found")).to_contain_text("DEMO2")
    expect(trouble).to_be_hidden()

    visitor.follow("Twin policy")
    limit, preview = page.get_by_label("Twin limit (%)"), page.locator("[data-if-failed]")
    limit.fill("120")
    expect(preview).to_contain_text("from 0 to 100")  # while she is still in the field
    page.route("**/preview/", lambda route: route.fulfill(status=500))
    limit.fill("130")
    expect(trouble).to_contain_text("could not do that")
    expect(preview).to_contain_text("could not be worked out")

    with page.expect_response("**/preview/"):  # it follows typing
        visitor.fill({"Reason for the change": "A slip"})
    visitor.waits_for_the_page()
    page.context.set_offline(True)
    visitor.press("Save the policy")
    expect(trouble).to_contain_text("Nothing was sent")
    expect(limit).to_have_value("130")
    visitor.checks("form-offline")
    page.context.set_offline(False)
    visitor.press("Save the policy")
    visitor.sees("There is a problem")

    page.context.clear_cookies()  # the session ends
    page.get_by_role("button", name="Save the policy").click()
    visitor.sees("Your session has ended")
    expect(limit).to_have_count(0)
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Sign in again").click()
    opened.value.get_by_label("Username").fill("embryologist")
    opened.value.get_by_label("Password").fill(re.search(r"password: (\S+)", visitor.server.banner)[1])
    opened.value.get_by_label("Password").press("Enter", no_wait_after=True)
    expect(limit).to_have_value("130")
    assert "A slip" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    visitor.press("Save the policy")
    visitor.sees("from 0 to 100")
