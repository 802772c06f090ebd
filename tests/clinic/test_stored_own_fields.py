"""A clinic of format 1 whose own fields have names that the product now uses itself. See `store_own_fields.py`."""

import json
from pathlib import Path

import pytest
from django.urls import reverse

from apps.api.tokens import issue_token
from apps.clinic.models import OwnField, Policy, User
from apps.cycles.models import Cycle
from apps.embryos.models import Embryo, Transfer
from apps.imports.models import Import, SavedMapping
from apps.imports.saving.undoing import undo_import
from apps.learning.cohort import clinic_treatments
from apps.learning.models import Advice, ModelVersion
from apps.learning.serving import load
from tests.building import as_rows, form_data
from tests.clinic.store_own_fields import FIELDS

STORED = Path(__file__).with_name("stored")
HISTORY = (STORED / "history.csv").read_text()

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("store"),
    pytest.mark.xdist_group("own fields"),
]


@pytest.fixture
def browser(upgraded_once, command, settings, signed_in):
    settings.SIMULATED = True
    command("restore", STORED / "clinic.zip")
    return signed_in(User.objects.create_user("ana", is_clinician=True, is_administrator=True))


def test_its_imported_transfers_are_known_as_such_and_gain_no_date(browser):
    assert set(Transfer.objects.values_list("source", "date", "outcome__hcg_date")) == {("file", None, None)}
    assert set(Embryo.objects.filter(placement__isnull=False).values_list("source", "observations__source")) <= {
        ("file", "file"),
        ("file", None),
    }


def test_its_values_and_files_go_on_working(browser, command, import_file, tmp_path):
    exported = as_rows(command("export_history"))
    for then, now in zip(as_rows(HISTORY), exported, strict=False):
        assert {name: now[name] for name in FIELDS} == {name: then[name] for name in FIELDS}
    assert not any(each.has(name) for each in clinic_treatments() for name in ("trigger_drug", "blastocysts", "sacs"))
    assert import_file(HISTORY)["unchanged"] == 260
    assert import_file(command("export_history"), "--dry-run")["unchanged"] == 262

    (mapping := tmp_path / "mapping.json").write_text(json.dumps(SavedMapping.objects.get().content))
    saved_anew = "AGE;Drug;Sacs\n31.0;Agonist;2\n"
    assert import_file(saved_anew, "--mapping", str(mapping), "--dry-run")["unchanged"] == 1
    proposal = json.loads(command("propose_mapping", file="age,Trigger drug,Trigger\n33,agonist,hCG\n"))["columns"]
    assert list(proposal.values()) == ["age", "trigger_drug", "standard.trigger_drug"]

    undo_import(Import.objects.filter(file_name="ours.csv").last(), by=None)
    assert Cycle.objects.get(clinic_id="LATE").own == {"trigger_drug": "agonist"}
    first, second, *_ = Import.objects.order_by("pk")
    assert all(first.revision < version.revision < second.revision for version in ModelVersion.objects.all())
    report = import_file("cycle_id,age,trigger_drug,standard.trigger_drug\nLATE,32,Ovitrelle,hcg\n")
    late = Cycle.objects.get(clinic_id="LATE")
    assert (report["warnings"], late.own, late.extras) == ([], {"trigger_drug": "Ovitrelle"}, {"trigger_drug": "hcg"})


def test_its_models_read_its_own_fields_and_retiring_one_is_questioned(browser, predict):
    then = [json.loads(line) for line in (STORED / "doses.jsonl").read_text().splitlines()]
    header, *lines = HISTORY.splitlines()[:7]
    asked = "\n".join([f"{header},standard.trigger_follicles", *(f"{line},1" for line in lines)])
    for old, new in zip(then, predict("dose", asked), strict=True):
        assert old.get("at_trigger", {}).get("oocytes") == new.get("at_trigger", {}).get("oocytes")

    chance, dose = ModelVersion.objects.order_by("pk")
    assert "own.trigger_follicles" in load(dose).at_trigger.features.names
    assert "Trigger follicles" in browser.get(dose.get_absolute_url()).text
    assert "own." not in browser.get(chance.get_absolute_url()).text
    catalogue = Policy.current().catalogue
    assert all(each["name"] in catalogue for each in Advice.objects.get().inputs["cycle"])

    field = OwnField.objects.get(name="trigger_follicles")
    address = reverse("edit_own_field", args=[field.pk])
    asking = browser.post(address, form_data(browser.get(address), retired=True))
    assert f"is an input of {dose.name}" in asking.text
    assert not OwnField.objects.filter(retired=True).exists()
    browser.post(address, form_data(asking, confirmed=asking.context["form"].confirmation))
    assert OwnField.objects.get(retired=True) == field
    address = reverse("edit_own_field", args=[OwnField.objects.get(name="blastocysts").pk])
    assert browser.post(address, form_data(browser.get(address), retired=True)).status_code == 302


def test_its_own_field_and_the_standard_one_are_both_on_the_form_and_in_the_api(browser, client):
    cycle, ana = Cycle.objects.get(clinic_id="LATE"), User.objects.get()
    assert "Trigger drug (our own field)" in browser.get(reverse("stimulation", args=[cycle.pk])).text
    page = browser.get(address := reverse("trigger", args=[cycle.pk]))
    browser.post(address, form_data(page, trigger_drug="dual"))

    token = {"Authorization": f"Bearer {issue_token(ana, 'Record system', by=ana)}"}

    def patch(**body):
        body["version"] = Cycle.objects.get(pk=cycle.pk).version
        return client.patch(f"/api/v1/cycles/{cycle.pk}/", body, "application/json", headers=token).json()

    answer = patch(trigger_follicles=9, own_fields={"trigger_follicles": 30})
    assert (answer["trigger_drug"], answer["trigger_follicles"]) == ("dual", 9)
    assert answer["own_fields"] == {"trigger_drug": "Ovitrelle", "trigger_follicles": 30}
    assert list(patch(own_fields={"motion": "brisk"})["errors"]) == ["motion"]
