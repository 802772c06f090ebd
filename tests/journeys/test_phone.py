"""Every page that a link in the demo leads to, on a phone."""

import html
import re
from collections import Counter, defaultdict
from urllib.parse import urljoin, urlsplit

from django.urls import resolve
from playwright.sync_api import expect

WIDTH = 390
TRIES_OF_A_PAGE = 3
MUCH_LONGER = 1.5  # a page that another role has seen is looked at again if it shows this much more
ROLES = ("clinician", "embryologist", "nurse", "administrator")
# Swagger UI draws the first. The others end or change the session.
NOT_VISITED = {"api_reference", "account_logout", "go_to_provider"}


def fullest_pages(visitor, seen):
    """By each page's name, the length and address of the longest found. Reading them needs no browser."""
    waiting, tries, found = [visitor.page.url], Counter(), {}
    for address in waiting:
        name = resolve(urlsplit(address).path).url_name
        tries[name] += 1
        if name in NOT_VISITED or tries[name] > (1 if name in seen else TRIES_OF_A_PAGE):
            continue
        answer = visitor.page.request.get(address)
        assert answer.ok, address
        if not answer.headers["content-type"].startswith("text/html"):
            continue
        text = answer.text()
        found[name] = max(found.get(name, (0, "")), (len(text), address))
        links = [urljoin(address, html.unescape(link)) for link in re.findall(r'<a [^>]*href="([/?][^"#]*)', text)]
        waiting.extend(link for link in dict.fromkeys(links) if link not in waiting)
    return {name: longest for name, longest in found.items() if longest[0] > MUCH_LONGER * seen.get(name, 0)}


def test_no_page_scrolls_sideways_or_has_a_serious_accessibility_finding(visitor, tmp_path):
    page, faults, seen = visitor.page, defaultdict(list), {}

    def look(name):
        try:
            visitor.checks(f"phone-{name}", colours=False)  # the slowest rule, and the same at any width
        except AssertionError as finding:
            faults[name].append(str(finding))
        if (width := page.evaluate("document.documentElement.scrollWidth")) > WIDTH:
            faults[name].append(f"{width} px wide")
        if re.search(r"\b(she|her)\b", " ".join(page.locator(".handout > :not(.notice)").all_inner_texts()), re.I):
            faults[name].append("It speaks of the patient, and not to her.")

    page.set_viewport_size({"width": WIDTH, "height": 800})
    for role in ROLES:
        visitor.sign_in(role)
        assert page.locator(".site > .container").bounding_box()["height"] < 60
        for name, (length, address) in fullest_pages(visitor, seen).items():
            seen[name] = length
            page.goto(address)
            look(name)

    visitor.press("Menu")
    look("menu")
    visitor.follow("History files")
    expect(page.locator("#menu")).to_be_hidden()
    (history := tmp_path / "phone.csv").write_text("Pt no,Age at OPU,Eggs,Remarks\nA1,34,12,none\nA2,38,7,none\n")
    page.get_by_label("History file").set_input_files(history)
    visitor.press("Upload")
    expect(page.locator(".mapping").first).to_be_visible()
    look("import_columns")

    assert seen.keys() >= {"patient", "plan", "handout", "clinic_results", "twin_policy", "settings", "audit"}
    assert faults == {}
