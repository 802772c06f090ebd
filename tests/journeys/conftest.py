"""Journeys drive a real browser against the real `demo` or `serve` command, worker and all."""

import os
import re
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.installation import Installation

expect.set_options(timeout=60_000)

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the first is the lightest
# Chromium heeds one list only, so this has what is needed of Playwright's, and then parts of a window that nobody sees.
FEATURES_OFF = (
    "AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,AutofillServerCommunication,"
    "InitialWebUI,PreloadTopChromeWebUI,RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton"
)
FLAGS = (
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={FEATURES_OFF}",
    # Fewer processes, which keep what they have compiled.
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-site-isolation-trials",
    "--process-per-site",
    # No page is open for long enough to repay an optimising compiler.
    "--js-flags=--no-turbofan --no-maglev --single-threaded --min-semi-space-size=32",
)
DESK = {"width": 1280, "height": 800}
# Sent to a tab once, and run only on the pages that are checked. A finding is as serious as its rule.
AXE = f"""window.axeViolations = async rules => {{
    {Axe().axe_script}
    for (const rule of axe._audit.rules) {{
        if (["minor", "moderate"].includes(rule.impact)) rules[rule.id] = {{ enabled: false }};
    }}
    return (await axe.run({{ rules, resultTypes: ["violations"], selectors: false }})).violations;
}}"""


class Visitor:
    """One person's browser."""

    def __init__(self, page, server):
        self.page, self.server, self.problems = page, server, []
        page.add_init_script(AXE)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.problems.append(line.text))
        page.on(
            "request", lambda r: r.url.startswith((server.address, "data:", "blob:")) or self.problems.append(r.url)
        )

    def sign_in(self, username, password=None):
        """Through the form the first time, and with the same session after that."""
        context, sessions = self.page.context, self.server.sessions
        self.page.goto("about:blank")  # or an answer that is on its way could set a cookie again
        context.clear_cookies()
        context.add_cookies(sessions.get(username, []))
        self.page.goto(self.server.address)
        if "/sign-in/" in self.page.url:
            password = password or re.search(r"password: (\S+)", self.server.banner)[1]
            self.fill({"Username": username, "Password": password})
            self.press("Sign in")
        expect(self.page.locator("h1")).to_have_text("Today")
        sessions[username] = context.cookies()

    def follow(self, link):
        self.page.get_by_role("link", name=link).first.click()
        self.waits_for_the_page()

    def waits_for_the_page(self):
        """Some pages fetch a part of themselves as they open, and that replaces its links and buttons."""
        self.page.wait_for_load_state()
        expect(self.page.locator("[hx-trigger=load], .htmx-request[hx-trigger^=load]")).to_have_count(0)

    def press(self, button):
        self.page.get_by_role("button", name=button).first.click()
        expect(self.page.locator("form[data-sending]")).to_have_count(0)

    def fill(self, values):
        for label, value in values.items():
            self.page.get_by_label(re.compile(rf"^{re.escape(label)}:?$")).fill(value)

    def tick(self, *labels):
        for label in labels:
            self.page.get_by_label(label).first.check()

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def checks(self, name, colours=True):
        """No serious accessibility finding or script error. `IVFCLINIC_SCREENSHOTS` names a folder for pictures."""
        self.waits_for_the_page()
        violations = self.page.evaluate("rules => axeViolations(rules)", {"color-contrast": {"enabled": colours}})
        serious = [v for v in violations if v["impact"] in ("serious", "critical")]
        assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []
        assert self.problems == []
        if folder := os.environ.get("IVFCLINIC_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


@pytest.fixture(scope="package")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not executable:
        pytest.skip("The browser journeys were skipped: there is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=FLAGS)


@pytest.fixture(scope="package")
def demo(browser, tmp_path_factory):
    """Beside an empty clinic."""
    with Installation(tmp_path_factory.mktemp("demo")).migrated().serving("demo") as server:
        yield server


@pytest.fixture
def visit(browser):
    with browser.new_context(viewport=DESK) as context:
        yield lambda server: Visitor(context.new_page(), server)


@pytest.fixture(scope="package")
def demo_window(browser, demo):
    """One tab stays open at the demo, so that its scripts are fetched and compiled once."""
    with browser.new_context(viewport=DESK) as context:
        context.new_page().goto(f"{demo.address}/health/")
        yield context


@pytest.fixture
def visitor(demo_window, demo):
    yield Visitor(demo_window.new_page(), demo)
    for page in demo_window.pages[1:]:
        page.close()
    demo_window.clear_cookies()
    demo_window.set_offline(False)
