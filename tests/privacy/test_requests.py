import io
import json
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import connection
from django.urls import reverse

from apps.api.tokens import issue_token
from apps.clinic import records
from apps.clinic.models import AuditEvent
from apps.cycles.models import Cycle, Dose, Visit
from apps.embryos.actions import record_transfer
from apps.embryos.history import history
from apps.imports.actions import keep_upload, start_job
from apps.imports.mapping.document import Mapping
from apps.imports.models import Import
from apps.imports.saving.undoing import obstacle
from apps.inbox.keeping import keep_results
from apps.inbox.reading.messages import read_results
from apps.patients.actions import update_patient
from apps.patients.models import Link, Patient
from apps.privacy.erasing import erase_patient
from apps.privacy.exporting import export_patient
from apps.privacy.holdings import TABLES, Holdings
from apps.tvus.actions import start_analysis, start_decoding, store_recording
from ivf.errors import Refused
from tests.building import as_rows, days_ago, make_cycle, make_embryos, make_patient, warm
from tests.inbox.sending import oru
from tests.tvus.files import SCAN, jpeg_dicom, scan_pictures

FILE = """\
patient_id,cycle_id,age,start_date,cycle_type,source_cycle_id,egg_source,amh_ng_ml,afc,embryo_grades,heartbeats
HERS-7,HERS-7-a,27,2020-01-05,fresh,,own,4.321,herafc,4AA,1
HERS-7,HERS-7-b,herage,2021-01-05,fresh,,own,,,,
OTHER,OTHER-a,44,2020-06-05,frozen,HERS-7-a,donor,0.2,zzafc,4AB,0
"""
# Each is somewhere in the installation before the erasure.
TRACES = ["HERS-7", "Quennell", "quennell", "1993-04-17", "4.321", "herafc", "herage", "her own reason", "23.45"]
HOLD_NONE = {
    *("clinic.User", "clinic.OwnField", "clinic.Policy", "clinic.LooseFile", "jobs.Job", "jobs.Watch", "api.Token"),
    *("learning.ModelVersion", "learning.Activation", "imports.SavedMapping", "patients.ErasedId"),
    *("inbox.Feed", "inbox.LabCode", "imports.Draft", "learning.UndoneImport"),
    *("clinic.Letterhead", "clinic.Revision"),
}
CLEARED_IN_PLACE = {"patients.Patient", "clinic.AuditEvent", "imports.Import", "api.Receipt"}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return jpeg_dicom(tmp_path_factory.mktemp("scan") / "a.dcm", scan_pictures(), PatientID="HERS-7").read_bytes()


@pytest.fixture
def her(transactional_db, store, import_file, clinician, signed_in, client, scan, run_jobs):
    """A donor with a row in every table, and a recording of hers that went to another patient's record."""
    import_file(FILE)
    patient = Patient.objects.get(clinic_id="HERS-7")
    patient = update_patient(
        patient, {"name": "Zoë Quennell", "date_of_birth": days_ago(0).replace(1993, 4, 17)}, version=1, by=clinician
    )
    Link.objects.create(patient=Patient.objects.get(clinic_id="OTHER"), other=patient, role="donor")
    cycle = make_cycle(patient, bmi=23.45)
    Visit.objects.create(cycle=cycle, date=cycle.start_date, follicles_left=[8])
    Dose.objects.create(cycle=cycle, date=cycle.start_date, amount=150, unit="IU")
    embryos = make_embryos(cycle, "4AA 3BB")
    browser, plan = signed_in(clinician), reverse("plan", args=[cycle.pk])
    advice = browser.get(plan).context["advice"]
    headers = {"Authorization": f"Bearer {issue_token(clinician, 'Tests', by=None)}", "Idempotency-Key": "k"}
    decision = {"embryos": [embryos[1].pk], "reason": "her own reason"}
    assert client.post(f"/api/v1/advice/{advice.pk}/decision/", decision, "application/json", headers=headers).json()[
        "id"
    ]
    record_transfer(cycle, [embryos[1].pk], on=days_ago(0), by=None)
    earlier = make_cycle(patient, start_date=days_ago(400), oocytes=9, eggs_frozen=4)
    warm(make_cycle(patient, cycle_type="frozen"), (make_embryos(earlier, "4AA", storage="frozen")[0], "lost"))
    warm(make_cycle(patient, cycle_type="frozen_eggs"), eggs=[(earlier, 2, 1)])
    recording = store_recording(cycle, io.BytesIO(scan), len(scan), by=clinician)
    start_decoding(recording, by=clinician)
    start_analysis(recording, midline=SCAN.midline, swap_walls=False, ruler=[], ruler_mm=None, by=clinician)
    run_jobs()
    store_recording(Cycle.objects.get(clinic_id="OTHER-a"), io.BytesIO(scan), len(scan), by=clinician)
    keep_upload(ContentFile(FILE.encode(), "later.csv"), mapping=Mapping(), by=None)
    keep_results(read_results(oru("HERS-7", name="Quennell^Zoë", born="19930417", code="X^Unmapped")), "laboratory")
    keep_results(read_results(oru("HERS-77", name="Quennell^Zoë", born="19930417")), "laboratory")
    assert [model for model in TABLES if not Holdings("HERS-7").rows(model)] == []
    return patient


def everything():
    rows = [list(model._base_manager.values_list()) for model in apps.get_models()]
    return json.dumps(rows, default=str, ensure_ascii=False)


def test_every_table_is_known_to_hold_her_data_or_not():
    ours = {model._meta.label for model in apps.get_models() if model.__module__.startswith("apps.")}
    assert ours == {model._meta.label for model in TABLES} | HOLD_NONE | CLEARED_IN_PLACE


def test_erasure_leaves_no_trace_but_its_audit_record(her, store, signed_in, administrator, settings):
    assert [trace for trace in TRACES if trace not in everything()] == []
    browser, events = signed_in(administrator), AuditEvent.objects.filter(patient=her).count()
    page = browser.post(reverse("patient_requests"), {"patient_id": "HERS-7"}).url
    assert "not the ID" in browser.post(page, {"patient_id": "OTHER", "reason": "Asked"}).text
    assert "Her data is erased" in browser.post(page, {"patient_id": "HERS-7", "reason": "Asked"}, follow=True).text

    assert [trace for trace in TRACES if trace in everything()] == []
    assert store() == []
    if connection.vendor == "sqlite":
        disk = b"".join(path.read_bytes() for path in settings.DATA.glob("test.sqlite3*"))
        assert [trace for trace in ("HERS-7", "Quennell", "her own reason") if trace.encode() in disk] == []
    erasure = AuditEvent.objects.get(action="patient.erased")
    assert (erasure.by, erasure.patient, erasure.after["reason"]) == (administrator, her, "Asked")
    assert AuditEvent.objects.filter(patient=her).count() == events + 2
    assert "was erased on" in browser.post(reverse("patient_requests"), {"patient_id": "HERS-7"}).text

    (recipient,) = history().values()
    assert (recipient["egg_source"], recipient["egg_age"], recipient["heartbeats"]) == ("donor", 26.7, 0)
    source = Import.objects.published().get()
    assert "zzafc" in str(source.report)
    assert "erased" in obstacle(source)
    assert browser.get(source.get_absolute_url()).status_code == 200


def test_her_copy_has_her_records_and_recording_and_nobody_elses(her, scan, signed_in, administrator):
    def copy_of(patient):
        response = signed_in(administrator).post(reverse("export_patient", args=[patient.pk]))
        return ZipFile(io.BytesIO(b"".join(response.streaming_content)))

    hers, others = copy_of(her), copy_of(Patient.objects.get(clinic_id="OTHER"))
    held = json.loads(hers.read("records.json"))
    assert (held["patient"][0]["name"], held["decisions"][0]["reason"]) == ("Zoë Quennell", "her own reason")
    rows = as_rows(hers.read("cycles.csv").decode("utf-8-sig"))
    assert [row["embryo_grades"] for row in rows if "embryo_grades" in row] == ["4AA", "3BB"]
    assert (held["embryos_warmed"][0]["result"], held["eggs_warmed"][0]["warmed"]) == ("lost", 2)
    assert [hers.read(name) for name in hers.namelist() if name.endswith(".dcm")] == [scan]
    assert not any(b"OTHER" in hers.read(name) for name in hers.namelist())
    assert not any(b"HERS-7" in others.read(name) for name in others.namelist())
    assert AuditEvent.objects.filter(action="patient.exported", by=administrator, patient=her).exists()


def test_a_history_file_does_not_bring_her_back_unless_she_is_registered_again(import_file):
    import_file(FILE)
    erase_patient("HERS-7", reason="Asked", by=None)
    report = import_file(FILE)
    assert [(entry["row"], "erased" in entry["reason"]) for entry in report["rejected"]] == [(2, True), (3, True)]
    assert "HERS-7" not in everything()
    make_patient(clinic_id="HERS-7")
    assert import_file(FILE)["imported"] == 1


def test_it_waits_for_a_file_that_is_being_read(db):
    make_patient(clinic_id="HERS-7")
    start_job(keep_upload(ContentFile(FILE.encode(), "a.csv"), mapping=Mapping(), by=None), dry_run=False, by=None)
    with pytest.raises(Refused, match="when that job has finished"):
        erase_patient("HERS-7", reason="Asked", by=None)
    assert Patient.objects.get().clinic_id == "HERS-7"


def test_a_retry_after_an_erasure_is_not_done_twice(client, clinician):
    headers = {"Authorization": f"Bearer {issue_token(clinician, 'Tests', by=None)}", "Idempotency-Key": "k"}

    def register():
        return client.post("/api/v1/patients/", {"clinic_id": "HERS-7"}, "application/json", headers=headers).json()

    register()
    erase_patient("HERS-7", reason="Asked", by=None)
    assert register()["code"] == "done"
    assert not Patient.objects.valid().exists()


def test_nor_does_a_file_with_her_former_id_or_with_cycle_ids_alone(import_file, clinician):
    import_file(FILE)
    patient = Patient.objects.get(clinic_id="HERS-7")
    for clinic_id in ("MISTYPED", "NEW"):
        patient = update_patient(patient, {"clinic_id": clinic_id}, version=patient.version, by=clinician)
    someone_elses = "patient_id,cycle_id,age,afc\nMISTYPED,M-1,30,theirafc\n"
    import_file(someone_elses)
    erase_patient("NEW", reason="Asked", by=None)
    assert [import_file(file)["imported"] for file in (FILE, "cycle_id,age\nHERS-7-a,27\n")] == [0, 0]
    assert "HERS-7" not in everything()
    assert "theirafc" in everything()
    assert import_file(someone_elses)["unchanged"] == 1


def test_a_save_that_was_under_way_does_not_write_her_back(clinician):
    patient = make_patient(clinic_id="HERS-7")
    erase_patient("HERS-7", reason="Asked", by=None)
    with pytest.raises(Refused, match="Someone saved"):
        update_patient(patient, {"clinic_id": "HERS-7"}, version=1, by=clinician)
    with pytest.raises(Refused, match="just been erased"):
        make_cycle(patient)
    assert "HERS-7" not in everything()


@pytest.mark.parametrize("later_source", ["HERS-7-a", "SECOND-a"])
def test_a_recipients_later_import_keeps_no_trace_of_an_erased_donor(import_file, later_source):
    import_file(FILE + "SECOND,SECOND-a,25,2020-01-05,fresh,,own,,,,\n")
    assert import_file(f"cycle_id,age,source_cycle_id,bmi\nOTHER-a,44,{later_source},22\n")["updated"] == 1
    erase_patient("HERS-7", reason="Asked", by=None)
    assert "HERS-7" not in everything()
    assert all("eras" in obstacle(source) for source in Import.objects.all())


def test_someone_whose_rows_were_all_rejected_can_be_erased(import_file, signed_in, administrator):
    import_file("patient_id,age\nHERS-7,herage\nOTHER,30\n")
    browser = signed_in(administrator)
    page = browser.post(reverse("patient_requests"), {"patient_id": "HERS-7"}).url
    assert b"herage" in ZipFile(export_patient(Holdings("HERS-7"), by=None)).read("records.json")
    browser.post(page, {"patient_id": "HERS-7", "reason": "Asked"})
    assert [trace for trace in TRACES if trace in everything()] == []


def test_a_scan_in_the_wrong_record_is_in_nobodys_copy_and_goes_with_her(transactional_db, store, scan):
    make_patient(clinic_id="hers-7")
    cycle = make_cycle(make_patient(clinic_id="OTHER"))
    misfiled, _ = (
        store_recording(cycle, io.BytesIO(s), len(s), by=None) for s in (scan, scan.replace(b"HERS-7", b"OTHER "))
    )
    records.withdraw(misfiled, "Wrong patient", version=1, by=None)
    records.withdraw(cycle, "Wrong patient", version=1, by=None)
    assert ZipFile(export_patient(Holdings("OTHER"), by=None)).namelist() == ["records.json", "cycles.csv"]
    erase_patient("hers-7", reason="Asked", by=None)
    assert [b"HERS-7" in path.read_bytes() for path in store()] == [False, False]
