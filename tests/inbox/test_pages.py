from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from apps.cycles.models import Measurement
from apps.demo.feeds import add_inbox
from apps.inbox.models import Feed, Item, LabCode
from apps.inbox.upkeep import tidy
from apps.patients.models import Patient
from ivfclinic import health
from ivfclinic.environment import Feeds
from tests.building import days_ago
from tests.inbox.sending import oru


def click(browser, route="settle_item", **data):
    item = Item.objects.order_by("pk").last()
    return browser.post(reverse(route, args=[item.pk]), {"question": item.question, **data}, follow=True).text


def test_the_demo_has_items_waiting_and_each_role_sees_its_own(clinician, administrator, signed_in):
    add_inbox(days_ago(0), clinician)
    assert {item.hold for item in Item.objects.waiting()} == {"clash", "unmapped", "identity", "unknown_patient"}
    hers, theirs = signed_in(clinician), signed_in(administrator)
    assert "3 items wait in the inbox" in hers.get(reverse("today")).text
    assert "1 item waits in the inbox" in theirs.get(reverse("today")).text
    assert "Her record has E2 98 pg/mL" in hers.get(reverse("inbox")).text
    page = theirs.get(reverse("inbox")).text
    assert ("PROG" in page, "Freya" in page, "Nora" in page) == (True, False, False)
    theirs.post(reverse("map_code", args=[LabCode.objects.get(code="PROG").pk]), {"analyte": "progesterone"})
    assert not Item.objects.for_administrators().exists()


def test_an_unknown_patient_is_registered_in_one_click(take_in, clinician, signed_in):
    take_in(oru(name="<b>Müller^Anna"))
    browser = signed_in(clinician)
    assert "&lt;b&gt;" in browser.get(reverse("inbox")).text
    assert "Anna &lt;b&gt;Müller, AMH 2.1 ng/mL. It is filed" in click(browser, "register_from_inbox")
    assert Measurement.objects.get().patient.clinic_id == "P1"


def test_a_mistyped_id_is_given_to_its_patient_after_she_is_read_back(take_in, anna, clinician, signed_in):
    take_in(oru("P11"))
    browser = signed_in(clinician)
    assert "same name and date of birth" in click(browser, "register_from_inbox")
    assert "No patient has the ID &quot;P7&quot;" in click(browser, patient_id="P7")
    assert "Anna Muller, born 14 Mar 1990, ID P1" in click(browser, patient_id="p1")
    assert not Measurement.objects.exists()
    click(browser, answer="yes")
    assert (Measurement.objects.get().patient, Patient.objects.count()) == (anna, 1)
    assert take_in(oru("P11", ago=9)) == "waiting"


def test_an_item_that_still_waits_comes_first_under_the_message_about_it(take_in, nurse, signed_in):
    take_in(oru("P7") + oru("P8") + oru("P9"))
    item = Item.objects.earliest("pk")
    answer = {"question": item.question, "patient_id": "P6"}
    page = signed_in(nurse).post(reverse("settle_item", args=[item.pk]), answer, follow=True)
    assert [line.item.ids for line in page.context["lines"]] == [["P7"], ["P9"], ["P8"]]


def test_an_answer_settles_only_what_was_shown_and_setting_aside_can_be_undone(take_in, anna, nurse, signed_in):
    take_in(oru(value="40", status="P"))
    browser, first = signed_in(nurse), Item.objects.get().question
    assert "Something waits in the inbox" in browser.get(anna.get_absolute_url()).text
    assert "is unusual" in click(browser, answer="yes")
    assert "Nothing was done" in click(browser, answer="yes", question=first)
    assert "Bring it back" in click(browser, set_aside="")
    click(browser)
    click(browser, answer="yes")
    assert Measurement.objects.get().value == 40
    assert "Something waits in the inbox" not in browser.get(anna.get_absolute_url()).text


def test_what_was_set_aside_is_not_kept_for_ever(take_in, nurse, signed_in):
    take_in(oru("P8") + oru("P9"))
    click(signed_in(nurse), set_aside="")
    Item.objects.update(received_at=timezone.now() - timedelta(days=91))
    tidy()
    assert Item.objects.get().ids == ["P8"]


def test_the_pages_queries_do_not_grow(take_in, anna, nurse, signed_in):
    browser, counts = signed_in(nurse), []
    for first in (0, 10):
        take_in(b"".join(oru(value=value, ago=first + n) for n, value in enumerate(("2", "40", "41"))))
        browser.get(reverse("inbox"))
        with CaptureQueriesContext(connection) as queries:
            browser.get(reverse("inbox"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_health_and_today_report_a_feed_that_has_stopped_or_gone_quiet(settings, nurse, signed_in):
    assert "feeds" not in health.report().working
    settings.FEEDS, browser = Feeds(hl7_port=2575), signed_in(nurse)
    assert health.report().working["feeds"] is False
    assert "is not running" in browser.get(reverse("today")).text
    for hours, is_well in ((71, True), (73, False)):
        Feed.note("laboratory", open_at=timezone.now(), delivered_at=timezone.now() - timedelta(hours=hours))
        assert (health.report().working["feeds"], health.report().working["laboratory_feed"]) == (True, is_well)
    assert "has gone quiet" in browser.get(reverse("today")).text
    assert "tell your IT" in browser.get(reverse("inbox")).text
