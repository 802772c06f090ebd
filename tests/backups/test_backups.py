import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path
from zipfile import ZipFile

import pytest
from allauth.mfa.models import Authenticator
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.urls import reverse

from apps.backups import archive, manifest, snapshot
from apps.chance import advice as chance
from apps.chance.question import CHANCE
from apps.clinic.files import recorded_names
from apps.clinic.models import AuditEvent, Revision, User
from apps.clinic.signin.second_factor import Adapter
from apps.clinic.wording import day
from apps.cycles.models import Cycle
from apps.dosing import advice as dose
from apps.imports.actions import discard, keep_upload
from apps.imports.mapping.document import Mapping
from apps.learning.models import Advice, ModelVersion
from apps.learning.serving import activate
from apps.patients.models import Patient
from apps.planning import advice as transfer
from apps.privacy.erasing import erase_patient
from apps.tvus import advice as motion
from apps.tvus.actions import store_recording
from apps.tvus.models import Analysis
from ivf.errors import Refused
from tests.building import enrol, make_cycle, make_embryos, make_patient, sign_in, simulated_file, totp
from tests.installation import ON_SERVERS, Installation

STORED = sorted(Path(__file__).with_name("stored").glob("*.zip"))
assert STORED

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("store"),
    pytest.mark.xdist_group("backups"),
]


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


def everything():
    """The second factors are encrypted anew, and the trail and everyone's revision gain the backup and the restore."""
    tables = {model: model._base_manager.order_by("pk") for model in snapshot.kept_models() if model != Authenticator}
    tables[AuditEvent] = tables[AuditEvent].exclude(action__startswith="backup.")
    tables[Revision] = tables[Revision].filter(patient_pk__gt=0)
    rows = {model._meta.label: repr(list(rows.values_list())) for model, rows in tables.items()}
    return rows | {name: default_storage.open(name).read() for name in recorded_names()}


def lose_everything(store):
    call_command("flush", interactive=False)
    for path in store():
        path.unlink()


def figures(value, path=""):
    """Every number, and every yes or no, by its path. Wording may change."""
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {inner: number for key, part in parts for inner, number in figures(part, f"{path}/{key}").items()}
    return {path: float(value)} if isinstance(value, int | float) else {}


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_a_stored_clinic_opens_and_gives_the_same_advice(stored, settings, command, upgraded_once):
    settings.SIMULATED = True
    command("restore", stored)
    assert all(map(default_storage.exists, recorded_names()))
    given = list(Advice.objects.filter(cycle__patient__clinic_id__startswith="DEMO").exclude(question="motion"))
    given += Advice.objects.filter(question="motion")
    assert {advice.question for advice in given if advice.model_version} == {"chance", "dose", "transfer", "motion"}
    # The first release's chance models are retired, so those figures are meant to change.
    served = [advice for advice in given if not (advice.model_version and advice.model_version.retired)]
    assert {advice.question for advice in served} >= {"dose", "transfer", "motion"}
    for then in {(advice.question, advice.cycle_id): advice for advice in sorted(served, key=lambda a: a.pk)}.values():
        if then.question == "motion":
            now = motion.advise(Analysis.objects.get(pk=then.inputs["analysis"]), by=None)
        else:
            now = {"chance": chance, "dose": dose, "transfer": transfer}[then.question].advise(then.cycle, by=None)
        expected = figures(then.outputs)
        if then.question == "dose" and then.outputs["guideline"]["response"] == "high":
            expected["/ohss_warning"] = 1  # a high marker warns with every model
        if then.question == "transfer":
            # Blastocysts are now rated by their expansion too, which also moves every range a little.
            assert now.outputs["recommended"]["name"] == then.outputs["recommended"]["name"]
            if then.cycle.clinic_id != "DEMO2-1":  # hers are of day 3
                continue
            expected = {path: figure for path, figure in expected.items() if path.endswith("/value")}
        assert expected
        assert {path: figures(now.outputs).get(path) for path in expected} == pytest.approx(expected, abs=1e-4)

    browser = sign_in("ben")
    secret = Adapter().decrypt(Authenticator.objects.get(type="totp").data["secret"])
    browser.post(reverse("mfa_authenticate"), {"code": totp(secret)})
    assert browser.get(given[0].cycle.get_absolute_url()).status_code == 200
    for then in given:
        page = unescape(browser.get(reverse("stored_advice", args=[then.pk])).text)
        assert "as it was given" in page
        assert all(said in page for said in [then.outputs.get("reason", ""), *then.outputs.get("notes", ())])
        assert reverse("stored_advice", args=[then.pk]) in browser.get(then.cycle.patient.get_absolute_url()).text
    assert make_patient().pk == Patient.objects.count()

    own_parts = {"chance": "SERA against k", "dose": "its 80% range held", "transfer": "Dunn", "motion": "ROC curves"}
    for version in ModelVersion.objects.all():
        page = unescape(browser.get(version.get_absolute_url()).text)
        assert own_parts[version.question] in page
        assert all(candidate["label"] in page for candidate in version.report["candidates"])
        assert all(check.text in page for check in version.summary.candidate.checks)
        assert version.question == "motion" or f"from {day(version.report['latest_period']['from'])} on" in page


@pytest.mark.long
def test_the_first_releases_chance_model_is_retired_and_stays_readable_with_its_advice(
    settings, command, signed_in, upgraded_once
):
    settings.SIMULATED = True
    command("restore", STORED[0])
    browser, version = signed_in(User.objects.get(username="ana")), ModelVersion.objects.get(question="chance")
    assert "Retrain “Chance before treatment”" in browser.get("/").text
    assert "It has been retired" in browser.get(version.get_absolute_url()).text
    with pytest.raises(Refused, match="retired"):
        activate(CHANCE, version, by=None)

    for then in Advice.objects.filter(model_version=version):
        handout = browser.get(reverse("handout", args=[then.pk])).text
        told = then.outputs["clinic"]["live_birth_per_retrieval"] or then.outputs["clinic"]["live_birth"]
        assert f"About {round(100 * told['value'])} in 100" in handout
        assert "has been retired" in handout
    assert chance.advise(Cycle.objects.get(clinic_id="DEMO6-1"), by=None).model_name == "SART pretreatment model"

    command("train", "chance", "--activate")
    assert "Retrain “" not in browser.get("/").text


def test_a_restore_gives_back_every_row_and_file(command, store, backup, settings, upgraded_once):
    settings.SIMULATED = True
    command("restore", STORED[-1])
    keep_upload(ContentFile(b"age\n33", "waiting.csv"), mapping=Mapping(), by=None)
    before = everything()
    command("backup", backup)
    lose_everything(store)
    command("restore", backup)
    assert everything() == before


def test_a_clinic_moves_from_sqlite_to_this_database_and_back(command, predict, backup, tmp_path):
    first, last = Installation(tmp_path / "first").migrated(), Installation(tmp_path / "last")
    (history := tmp_path / "rows.csv").write_bytes(simulated_file(700))
    for arguments in (["import_history", history], ["train", "dose", "--activate"], ["backup", backup]):
        first.output(*arguments)
    exported, advised = first.output("export_history"), first.output("predict", "dose", history)
    assert "Clinic model 1" in advised

    command("restore", backup)
    assert (command("export_history"), command("predict", "dose", history)) == (exported, advised)
    command("backup", tmp_path / "again.zip")
    last.output("restore", tmp_path / "again.zip")
    assert (last.output("export_history"), last.output("predict", "dose", history)) == (exported, advised)


def test_a_backup_taken_while_people_work_is_of_one_moment(command, store, backup, scan):
    finished, started = threading.Event(), threading.Event()

    def work():
        try:
            while not finished.is_set():
                make_embryos(make_cycle(bmi=22), "4AA 3BB")
                started.set()
        finally:
            connection.close()

    store_recording(make_cycle(), io.BytesIO(scan), len(scan), by=None)
    with ThreadPoolExecutor() as threads:
        working = threads.submit(work)
        started.wait(30)
        try:
            command("backup", backup)
        finally:
            finished.set()
        working.result()
    lose_everything(store)
    command("restore", backup)
    for model in (Patient, Cycle):  # each record and its audit event are written together
        created = AuditEvent.objects.filter(action=f"{model._meta.model_name}.created")
        assert model.objects.count() == created.count() > 1
    assert scan in [default_storage.open(name).read() for name in recorded_names()]


def test_a_file_discarded_during_a_backup_does_not_spoil_it(command, store, backup, monkeypatch):
    sources, take = [keep_upload(ContentFile(b"age\n33", "a.csv"), mapping=Mapping(), by=None)], snapshot.take

    def take_and_discard(path):
        take(path)
        if sources:
            discard(sources.pop(), by=None)

    monkeypatch.setattr(snapshot, "take", take_and_discard)
    command("backup", backup)
    lose_everything(store)
    command("restore", backup)
    assert (recorded_names(), AuditEvent.objects.filter(action="history.discarded").count()) == (set(), 1)


def test_a_backup_fails_loudly_if_the_store_has_lost_a_file_and_never_overwrites(command, backup):
    default_storage.delete(keep_upload(ContentFile(b"age\n33", "a.csv"), mapping=Mapping(), by=None).upload.name)
    with pytest.raises(CommandError, match="has lost 1 of"):
        command("backup", backup)
    content = backup.read_bytes()
    with pytest.raises(CommandError, match="never overwritten"):
        command("backup", backup)
    assert (backup.read_bytes(), backup.stat().st_mode & 0o077) == (content, 0)


def test_a_restore_refuses_a_clinic_with_data_and_a_backup_that_is_damaged_or_foreign(command, store, backup):
    keep_upload(ContentFile(b"age\n3333333333", "a.csv"), mapping=Mapping(), by=None)
    make_patient()
    command("backup", backup)
    with pytest.raises(CommandError, match="never overwrites"):
        command("restore", backup)

    lose_everything(store)

    def saying(text):
        with ZipFile(file := io.BytesIO(), "w") as written:
            written.writestr(archive.MANIFEST, text)
            written.writestr(archive.RECORDS, "")
        return file.getvalue()

    whole = backup.read_bytes()
    for content, said in [
        (whole[:-200], "is damaged"),
        (whole.replace(b"3333333333", b"3333343333"), "is damaged"),
        (b"age\n33", "not a backup"),
        (saying(json.dumps({"format": manifest.FORMAT + 1})), "a later version"),
        (saying(json.dumps({"format": 1})), "not a backup"),
        (saying("notes"), "not a backup"),
        (STORED[0].read_bytes(), "never share data"),
    ]:
        with pytest.raises(CommandError, match=said):
            command("restore", file=content)
        assert (Patient.objects.count(), store()) == (0, [])
    command("restore", backup)
    assert Patient.objects.count() == 1


def test_an_erased_records_number_is_not_given_out_again_after_a_restore(command, store, backup):
    erased = make_cycle(make_patient(clinic_id="gone"))
    erase_patient("gone", reason="Asked", by=None)
    command("backup", backup)
    lose_everything(store)
    command("restore", backup)
    assert make_cycle().pk == erased.pk + 1


def test_a_restore_does_not_share_a_store_that_is_in_use_unless_it_is_told_to(command, backup):
    keep_upload(ContentFile(b"age\n33", "a.csv"), mapping=Mapping(), by=None)
    command("backup", backup)
    call_command("flush", interactive=False)
    with pytest.raises(CommandError, match="must not share"):
        command("restore", backup)
    command("restore", backup, "--same-store")
    assert [default_storage.open(name).read() for name in recorded_names()] == [b"age\n33"]


def test_a_backup_under_the_wrong_secret_fails(command, backup, clinician, settings):
    enrol(sign_in("clinician"))
    settings.SECRET_KEY = "another"
    with pytest.raises(CommandError, match="IVFCLINIC_SECRET"):
        command("backup", backup)


@pytest.mark.long
@pytest.mark.skipif(not ON_SERVERS, reason="It needs PostgreSQL, in DATABASE_URL.")
def test_after_a_move_the_old_records_are_not_used_by_mistake(clinic, backup):
    before = Installation(clinic.folder).migrated()
    before.output("backup", backup)
    clinic.output("restore", backup)
    assert "has moved to PostgreSQL" in before.run("backup", backup.with_name("nightly.zip")).stderr
