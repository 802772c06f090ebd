"""`python -m tests.backups.store_a_clinic FILE` backs up a small simulated clinic that has something in every table.

Add one to `stored/` with each release that changes what is stored. Never replace one that is there.
"""

import io
import os
import sys
import tempfile
from itertools import islice
from pathlib import Path

import django


def squeeze(stream):
    stream.options = {"crf": "45"}


def build(folder):
    from django.test import Client
    from django.utils import timezone

    from apps.api.tokens import issue_token
    from apps.clinic.models import User
    from apps.clinic.users import set_up_clinic
    from apps.cycles.models import Cycle
    from apps.demo.advised import add_advised_transfers
    from apps.demo.cases import add_cases
    from apps.demo.motion import add_cohort
    from apps.demo.simulation import SimulatedClinic, history_file
    from apps.demo.ultrasound import SimulatedScan
    from apps.imports.actions import import_history
    from apps.imports.models import Import
    from apps.jobs import worker
    from apps.jobs.actions import silently
    from apps.learning.cohort import census
    from apps.learning.registry import QUESTIONS
    from apps.learning.serving import activate
    from apps.learning.training import train
    from apps.tvus.actions import start_analysis, store_recording
    from apps.tvus.models import Recording
    from tests.building import PASSWORD, enrol, make_own_field, sign_in
    from tests.tvus.files import video

    account = {"username": "ana", "is_clinician": True, "is_embryologist": True}
    ana = set_up_clinic(account=account, password=PASSWORD, settings={"twin_limit_pct": 20})
    User.objects.create_user("ben", password=PASSWORD, is_clinician=True)
    enrol(sign_in("ben"))
    issue_token(ana, "Record system", by=ana)
    make_own_field("vitamin_d")
    today = timezone.localdate()
    file = io.BytesIO(history_file(islice(SimulatedClinic().cycles(today), 800)))
    import_history(file, Import(file_name="simulated.csv", by=ana, mapping_name="Ours"))
    add_cohort(ana)
    for question in QUESTIONS.values():
        if not census(today)[question.name].shortfall:
            activate(question, train(question, silently, by=ana), by=ana)
    add_advised_transfers(3, today, ana, ana)
    add_cases(today, ana, ana)

    scan = SimulatedScan(seconds=124, width=240, height=180, mm_per_px=0.25, hiss=0)
    content = video(Path(folder) / "scan.mp4", list(scan.pictures()), prepare=squeeze).read_bytes()
    cycles = Cycle.objects.filter(patient__clinic_id__startswith="DEMO")
    recording = store_recording(cycles.first(), io.BytesIO(content), len(content), by=ana)
    ruler = {"ruler": [[0, 0], [0, 160]], "ruler_mm": 40}
    worker.run(start_analysis(recording, midline=scan.midline, swap_walls=False, by=ana, **ruler).job_id)
    (browser := Client()).force_login(ana)
    browser.get(Recording.objects.first().get_absolute_url())
    for cycle in cycles:
        for page in ("consultation", "dose", "plan"):
            browser.get(f"{cycle.get_absolute_url()}{page}/")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "SIMULATED").touch()
        os.environ.update(IVFCLINIC_DATA=folder, DJANGO_SETTINGS_MODULE="ivfclinic.settings")
        django.setup()
        from django.core.management import call_command
        from django.test.utils import setup_test_environment

        setup_test_environment()
        call_command("migrate", verbosity=0)
        build(folder)
        call_command("backup", sys.argv[1])
