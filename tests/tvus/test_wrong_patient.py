import json
from datetime import date
from zipfile import ZipFile

import pytest
from django.urls import reverse

from apps.api.tokens import issue_token
from apps.clinic import files, records
from apps.clinic.models import AuditEvent
from apps.jobs.models import Job
from apps.learning.models import Advice
from apps.patients.identity import is_in_doubt
from apps.patients.models import Patient
from apps.privacy.erasing import erase_patient
from apps.privacy.exporting import export_patient
from apps.privacy.holdings import Holdings
from apps.tvus.models import Analysis, Recording
from apps.tvus.withdrawing import take_back
from ivf.motion import analysis
from ivf.motion.reading import open_recording
from tests.building import make_patient
from tests.tvus.files import jpeg_dicom

pytestmark = pytest.mark.usefixtures("store")

OTHER = {"PatientName": "OKAFOR^ADA", "PatientBirthDate": "19850607"}


def her_copy():
    with export_patient(Holdings("p-1"), by=None) as file:
        return ZipFile(file).read("records.json").decode()


@pytest.fixture(scope="module")
def others_file(pictures, tmp_path_factory):
    return jpeg_dicom(tmp_path_factory.mktemp("other") / "a.dcm", pictures, **OTHER)


@pytest.mark.parametrize(
    ("patient_id", "name", "born", "in_doubt"),
    [
        ("", "", "", False),
        ("", "OKAFOR^ADA", "19850607", True),
        ("", "OKAFOR^ZOE", "", True),
        ("", "OKAFOR^ADA", "19900102", True),
        ("", "MULLER^ZOE", "19850607", True),
        ("", "MULLER", "", True),
        ("", "MULLER^ZOE^ANNA^^", "", False),
        ("", "MULLER^Z", "19900102", True),
        ("", "^^^^", "19900102", False),
        ("P 1", "MUELLER^Z", "19900102", False),
        ("p1", "MULLER^ZOE", "19850607", True),
        ("P2", "MULLER^ZOE", "19900102", True),
    ],
)
def test_a_file_is_questioned_when_it_may_name_another_woman(pictures, path, patient_id, name, born, in_doubt):
    jpeg_dicom(path, pictures[:1], PatientID=patient_id, PatientName=name, PatientBirthDate=born)
    patient = Patient(clinic_id="P1", name="Zoë Müller", date_of_birth=date(1990, 1, 2))
    assert is_in_doubt(*open_recording(path).header.named, patient) == in_doubt


@pytest.mark.parametrize("answer", [{"is_hers": "yes"}, {}])
def test_the_other_womans_name_is_shown_for_the_question_and_kept_nowhere(upload, others_file, doctor, answer):
    upload(others_file)
    recording = Recording.objects.get()
    assert "OKAFOR ADA" in doctor.get(recording.get_absolute_url()).text
    assert (Job.objects.count(), "OKAFOR" in her_copy(), "1985-06-07" in her_copy()) == (0, False, False)
    doctor.post(reverse("identify_recording", args=[recording.pk]), {"version": 1} | answer)
    kept = str([list(model.objects.values()) for model in (Recording, AuditEvent)])
    assert ("OKAFOR" in kept, "1985, 6, 7" in kept, "1985-06-07" in kept) == (False, False, False)


def test_erasing_the_other_woman_discards_a_file_that_has_only_her_name(upload, others_file):
    upload(others_file)
    make_patient(clinic_id="A-2", name="Ada Okafor", date_of_birth=date(1985, 6, 7))
    erase_patient("A-2", reason="Asked", by=None)
    assert Recording.objects.values_list("file", "unconfirmed_name").get() == ("", "")


def test_a_withdrawn_recording_leaves_the_store_her_copy_and_the_api(
    recording, mark, doctor, clinician, store, django_capture_on_commit_callbacks
):
    mark(recording)
    Advice.objects.create(
        question="motion", cycle=recording.cycle, inputs={"analysis": Analysis.objects.get().pk}, outputs={}
    )
    Advice.objects.create(question="dose", cycle=recording.cycle, inputs={}, outputs={})
    token = {"Authorization": f"Bearer {issue_token(clinician, 'Tests', by=None)}"}

    def given_out():
        copy, listed = json.loads(her_copy()), doctor.get("/api/v1/advice/", headers=token).json()["results"]
        return [len(rows) for rows in (copy["recording_marks"], copy["recording_analyses"], copy["advice"], listed)]

    assert (len(store()), given_out()) == (4, [1, 1, 2, 2])
    address = reverse("withdraw_recording", args=[recording.pk])
    assert "deleted for good" in doctor.get(address).text
    with django_capture_on_commit_callbacks(execute=True):
        doctor.post(address, {"version": 1, "reason": "Another patient's"})
    assert (store(), files.recorded_names(), given_out()) == ([], set(), [0, 0, 1, 1])


def test_the_results_of_a_recording_in_a_withdrawn_cycle_are_not_in_her_copy(recording, mark, cycle):
    mark(recording)
    records.withdraw(cycle, "Wrong patient", version=cycle.version, by=None)
    assert json.loads(her_copy())["recording_analyses"] == []


def test_a_recording_that_is_withdrawn_while_it_is_tracked_gets_no_result(recording, mark, monkeypatch):
    analyse = analysis.analyse

    def interrupted(*arguments, **options):
        findings = analyse(*arguments, **options)
        take_back(recording, "Another patient's", version=1, by=None)
        return findings

    monkeypatch.setattr(analysis, "analyse", interrupted)
    mark(recording)
    assert (Analysis.objects.count(), files.recorded_names()) == (0, set())
    assert "entered in error" in recording.marking.job.failure
