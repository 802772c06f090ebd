import base64
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template import Context, Template
from django.test import RequestFactory
from django.urls import reverse
from PIL import Image

from apps.backups.snapshot import kept_models
from apps.clinic.failures import failure
from apps.clinic.models import Letterhead, Policy
from apps.clinic.policy import revise_policy
from tests.building import form_data, make_cycle, make_own_field


@pytest.fixture
def save(signed_in, administrator):
    client = signed_in(administrator)

    def post(page, **changes):
        return client.post(reverse(page), form_data(client.get(reverse(page))) | changes, follow=True)

    return post


def test_settings_are_asked_for_in_the_clinics_units(save):
    revise_policy({"amh_unit": "pmol/L", "e2_unit": "pmol/L"}, reason="Ours", version=0, by=None)
    page = save("settings", reason="Audit", high_amh_ng_ml="28.56").text
    assert "High response: AMH over (pmol/L): 24.28 → 28.56" in page
    policy = Policy.current()
    assert (policy.low_amh_ng_ml, policy.high_amh_ng_ml, policy.ohss_e2_pg_ml) == (1.2, 4, 5000)
    assert "from 7342 to 29368" in save("settings", reason="A slip", ohss_e2_pg_ml="5000").text


def test_a_change_of_unit_leaves_the_thresholds_where_they_were(save):
    assert 'value="8.57"' in save("settings", reason="New assay", amh_unit="pmol/L").text
    assert Policy.current().low_amh_ng_ml == 1.2


def test_a_report_calls_the_clinics_own_field_by_its_label(db):
    key = make_own_field("dfi", label="DNA fragmentation", unit="%").key
    template = Template("{% clinic_fields as fields %}{{ key|label:fields }} {{ key|unit:fields }}")
    assert template.render(Context({"key": key})) == "DNA fragmentation %"


def jpeg():
    Image.new("RGB", (1800, 300), "teal").save(content := BytesIO(), "JPEG", comment="a hidden remark")
    return content.getvalue()


def test_a_handout_carries_the_name_the_logo_and_the_next_steps(save, signed_in, clinician):
    save("letterhead", name="Rowan & Ash", next_steps="Ring <us>.", logo=SimpleUploadedFile("a.jpg", jpeg()))
    logo = Letterhead.current().logo
    stored = base64.b64decode(logo.removeprefix("data:image/png;base64,"))
    assert Image.open(BytesIO(stored)).size == (900, 150)
    assert b"hidden remark" not in stored
    assert Letterhead in kept_models()

    save("letterhead", next_steps="Ring <us> today.")
    client = signed_in(clinician)
    advice = client.get(reverse("consultation", args=[make_cycle().pk])).context["advice"]
    page = client.get(reverse("handout", args=[advice.pk])).text
    for words in ("Rowan &amp; Ash", logo, "Ring &lt;us&gt; today."):
        assert words in page

    save("letterhead", remove_logo="on")
    assert Letterhead.current().logo == ""


@pytest.mark.parametrize(
    "content", [b"<svg xmlns='http://www.w3.org/2000/svg'/>", jpeg()[:900]], ids=["SVG", "cut off"]
)
def test_a_logo_that_is_not_a_whole_raster_picture_is_refused(save, content):
    page = save("letterhead", name="Rowan", logo=SimpleUploadedFile("logo.png", content)).text
    assert "Save the logo as a PNG" in page
    assert 'value="Rowan"' in page
    assert not Letterhead.objects.exists()


def test_a_server_error_keeps_what_was_typed_unless_it_has_a_password():
    def page(body):
        return failure(RequestFactory().post("/", body, "application/x-www-form-urlencoded")).text

    assert 'name="reason" value="Her &quot;wish&quot;"' in page("reason=Her+%22wish%22")
    assert "Send it again" not in page("login=ana&password=secret")
