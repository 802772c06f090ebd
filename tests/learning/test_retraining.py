from pathlib import Path

import pytest
from django.urls import reverse

from apps.imports.models import Import
from apps.imports.saving.undoing import undo_import
from apps.jobs.models import Job
from apps.learning import serving
from apps.learning.models import Activation, ModelVersion
from apps.planning.question import TRANSFER
from ivf.errors import Refused
from ivf.validation import trial as validation
from tests.building import days_ago, simulated_file


@pytest.fixture
def client(signed_in, administrator):
    return signed_in(administrator)


@pytest.fixture
def clinic(import_file):
    import_file(simulated_file(800))


def test_too_little_data_says_how_much_is_missing_and_the_active_model_stays(import_file, train, client):
    import_file("age,embryos_transferred,heartbeats\n" + "35,1,1\n" * 30 + "35,1,\n" * 5)
    report = train("transfer", "--activate")
    assert (report["activated"], report["candidates"], report["rows_used"]) == (False, [], 30)
    assert "needs 70 more" in report["reason"]
    assert report["reason"] in client.get(reverse("retraining")).text
    assert not Activation.objects.exists()


def test_a_history_of_failures_alone_cannot_be_learnt(import_file, train):
    import_file("age,embryos_transferred,heartbeats\n" + "35,1,0\n" * 200)
    assert "10 successes" in train("transfer")["reason"]


def test_an_early_failure_does_not_count_before_a_success_could_be_known(import_file, train):
    import_file(f"start_date,age,embryos_transferred,heartbeats\n{days_ago(35)},35,1,0\n{days_ago(120)},35,1,0\n")
    report = train("transfer")
    assert (report["rows_used"], report["left_out"]) == (1, {"The scan is not yet due.": 1})


@pytest.mark.long
def test_training_activating_and_rolling_back_from_the_page(clinic, client, run_jobs):
    for _ in range(2):
        client.post(reverse("train", args=["transfer"]))
    run_jobs()
    version = ModelVersion.objects.get()
    assert "passed its checks" in client.get(Job.objects.get().result_url).text
    assert version.report["latest_period"]["rows"] >= 100
    assert serving.active_version(TRANSFER) is None

    client.post(reverse("activate", args=["transfer", version.pk]))
    assert serving.active_version(TRANSFER) == version
    client.post(reverse("activate_reference", args=["transfer"]))
    assert serving.active_version(TRANSFER) is None


def test_a_model_that_fails_a_check_cannot_be_activated_by_command_or_button(clinic, train, client, monkeypatch):
    monkeypatch.setattr(validation, "no_worse", lambda *losses: False)
    report = train("transfer", "--activate")
    assert not report["activated"]
    response = client.post(reverse("activate", args=["transfer", report["version"]]), follow=True)
    assert "cannot be activated. Worse than" in response.text
    assert not Activation.objects.exists()


def test_the_active_model_is_refitted_in_the_folds_and_does_not_win_by_memory(clinic, train):
    train("transfer", "--activate")
    report = train("transfer", "--activate")
    [active] = [rival for rival in report["rivals"] if rival["active"]]
    assert active["log_loss"] == report["candidates"][0]["log_loss"]
    assert report["activated"]


def test_a_damaged_model_gives_no_advice(clinic, train):
    train("transfer", "--activate")
    file = Path(ModelVersion.objects.get().file.path)
    file.write_text(file.read_text().replace("1", "2"))
    serving._read.cache_clear()
    with pytest.raises(Refused, match="damaged"):
        serving.models_for(TRANSFER)


@pytest.mark.parametrize(("unscanned_failures", "used"), [(0, 50), (60, 20)])
def test_a_pregnancy_known_only_from_its_birth_counts_unless_failures_lack_scans_too(
    import_file, train, unscanned_failures, used
):
    import_file(
        "age,embryos_transferred,heartbeats,live_births\n"
        + "35,1,0,0\n" * 20
        + "35,1,,1\n" * 30
        + "35,1,,0\n" * unscanned_failures
    )
    assert train("transfer")["rows_used"] == used


def test_a_model_of_rows_that_have_since_been_undone_cannot_be_activated(clinic, train):
    train("transfer")
    undo_import(Import.objects.get(), by=None)
    assert "has been undone" in serving.objection(ModelVersion.objects.get())


def test_a_large_clinics_page_opens_at_once_and_then_counts(signed_in, administrator, import_file, monkeypatch):
    monkeypatch.setattr("apps.cycles.counting.FEW_CYCLES", 0)
    import_file("age,embryo_grades,heartbeats\n30,4AA,1\n31,4AB,0\n")
    browser = signed_in(administrator)
    assert "Being counted" in browser.get(reverse("retraining")).text
    browser.get(reverse("retraining"), headers={"HX-Request": "true"})
    assert browser.get(reverse("retraining")).context["counted"].figures["transfer"].usable == 2
