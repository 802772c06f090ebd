"""Every feature through page, API and command, on a simulated clinic of the size given: `everywhere 60000`.

`everywhere 60000 pages` leaves out the commands that the pages do not need.
"""

import json
import sys
import time
from itertools import count, cycle
from typing import NamedTuple

import numpy as np
import psutil
from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext, setup_test_environment
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import User
from apps.clinic.users import set_up_key
from apps.cycles.models import Dose, Measurement, Visit
from apps.demo.advised import add_advised_transfers
from apps.demo.morning import Morning
from apps.demo.motion import add_cohort
from apps.embryos.models import Embryo, Transfer
from apps.imports.models import Import, SavedMapping
from apps.jobs.models import Job
from apps.learning.models import ModelVersion
from apps.patients.actions import link_patients
from apps.patients.models import Patient
from apps.tvus.models import Analysis
from benchmarks.measuring import command, new_clinic, scratch_file, seconds, show
from tests.building import (
    PASSWORD,
    days_ago,
    enrol,
    form_data,
    make_cycle,
    make_embryos,
    make_own_field,
    make_patient,
    simulated_file,
)
from tests.installation import installed
from tests.servers import wait_for
from tests.staff import Staff, hire
from tests.test_routes import PAGES
from tests.tvus.files import SCAN, jpeg_dicom

SEED = 2027  # used nowhere else
TIMES, WARM_UP = 40, 6
FIRST_VISITS = ("patient", "cycle", "open_cycle", "consultation", "forecast", "dose", "embryo_grid", "plan")
# Timed apart, since each opens only at one step of signing in.
SIGNED_OUT = ("account_login", "account_inactive")
WITH_A_SECOND_FACTOR = (
    "mfa_reauthenticate",
    "mfa_view_recovery_codes",
    "mfa_generate_recovery_codes",
    "mfa_deactivate_totp",
)
OF_SIGNING_IN = ("set_up", *SIGNED_OUT, "mfa_activate_totp", *WITH_A_SECOND_FACTOR, "mfa_authenticate")
OF_THE_PROVIDER = ("go_to_provider", "provider_answer", "link_provider")  # whose time is the hospital's server's
HTMX = {"HX-Request": "true"}

_ids = count(1)


class Call(NamedTuple):
    path: str
    data: dict | None = None
    headers: dict = {}


def import_and_train(clinic, size):
    history = scratch_file("history.csv", simulated_file(size, seed=SEED))
    show("command: import_history", command(clinic, "import_history", history))
    add_cohort(None)
    for question in ("chance", "dose", "transfer", "forecast", "motion"):
        trained = command(clinic, "train", question, "--activate", "--json")
        show(
            f"command: train {question}", f"{trained}{'' if json.loads(trained.printed)['activated'] else ', refused'}"
        )


def other_commands(clinic, size):
    others = simulated_file(size, seed=SEED + 1)
    one, many = scratch_file("one.csv", b"\n".join(others.splitlines()[:2])), scratch_file("many.csv", others)
    show("command: import_history --dry-run", command(clinic, "import_history", many, "--dry-run"))
    show("command: export_history", command(clinic, "export_history"))
    for question in ("chance", "dose", "transfer", "plan", "forecast"):
        show(f"command: predict {question}, one row", min(command(clinic, "predict", question, one) for _ in range(3)))
        show(f"command: predict {question}, as many rows as the clinic", command(clinic, "predict", question, many))
    show("command: export_motion", command(clinic, "export_motion"))
    show("command: backup", command(clinic, "backup", settings.DATA / "backup.zip"))
    with installed(settings.DATA / "restored") as empty:
        show("command: restore", command(empty, "restore", settings.DATA / "backup.zip"))


def recent_work(clinic, size, user):
    """Eight weeks of open cycles at this clinic's rate, half a year of outcomes not chased, and a year of advice."""
    rows = [f"open-{n},34,{days_ago(n % 56)},{n % 12 or ''}," for n in range(size // 37)]
    rows += [f"waiting-{n},34,{days_ago(20 + n % 180)},9,4AB" for n in range(size // 20)]
    file = "\n".join(["cycle_id,age,start_date,oocytes,embryo_grades", *rows])
    command(clinic, "import_history", scratch_file("recent.csv", file.encode()))
    add_advised_transfers(size // 30, timezone.localdate(), user, user)
    Morning(timezone.localdate()).add()
    make_own_field("vitamin_d")


def new_cycles(size):
    """Each with a dish of twelve, for a patient who has a history here. Advice on them has never been asked for."""
    patients = Patient.objects.filter(clinic_id__startswith="SIM0")
    for patient in cycle(patients[next(_ids) :: size // 150]):
        made = make_cycle(patient, age=38, amh_ng_ml=2.2, afc=12, bmi=24, oocytes=14, fertilised=12)
        make_embryos(made, "4AA 4AB 3BB 5BA 4BC 3CB EB 4CC 5AA morula 3AB 4BB")
        yield made


class Timer:
    def __init__(self, staff):
        self.staff = staff
        self.here = Client(SERVER_NAME="localhost", headers={"Authorization": staff.headers["Authorization"]})

    def sign_in(self):
        self.staff.sign_in()
        self.staff.headers["X-CSRFToken"] = self.staff.hidden_fields("/")["csrfmiddlewaretoken"]
        self.share_session()

    def share_session(self):
        """With this process, which counts the queries."""
        self.here.cookies.load(self.staff.cookies.get_dict())

    def page(self, name, *arguments):
        path = reverse(name, args=arguments)
        assert self.staff.get(path, allow_redirects=False).status_code == 200, f"{name} does not open."
        self.share_session()
        is_slow = seconds(lambda: self.staff.get(path)) > 0.5
        self(f"page: {name}", lambda: path, 3 if is_slow else TIMES)

    def __call__(self, name, make, times=TIMES):
        """`make` gives a path or a `Call` for each turn, outside the time. One more turn counts the queries."""
        calls = [made if isinstance(made := make(), Call) else Call(made) for _ in range(times + WARM_UP + 1)]
        taken = [seconds(lambda call=call: self.send(call).raise_for_status()) for call in calls[1:]][WARM_UP:]
        path, data, headers = calls[0]
        self.here.get("/session/")  # or else noting the session's activity would count now and then
        with CaptureQueriesContext(connection) as queries:
            if data is None:
                self.here.get(path, headers=headers)
            else:
                self.here.post(
                    path, data, **{"content_type": "application/json"} if "/v1/" in path else {}, headers=headers
                )
        show(name, f"{1000 * np.percentile(taken, 95):.0f} ms, {len(queries)} queries")

    def send(self, call):
        body = {"json" if "/v1/" in call.path else "data": call.data}
        method = "GET" if call.data is None else "POST"
        return self.staff.request(method, call.path, **body, headers=call.headers, allow_redirects=False)

    def once(self, name, call):
        show(name, f"{seconds(lambda: self.send(call).raise_for_status()):.2f} s")


def signing_in(timer):
    """As a user meets them, from signing in to having a second factor."""
    staff = timer.staff
    for name in SIGNED_OUT:
        timer.page(name)
    timer.sign_in()
    staff.submit(reverse("account_reauthenticate"), password=PASSWORD)
    timer.page("mfa_activate_totp")
    enrol(timer.here)
    for name in WITH_A_SECOND_FACTOR:
        timer.page(name)
    staff.sign_in()
    timer.page("mfa_authenticate")


def pages(timer, size, fresh):
    """Every page that opens, found from the addresses themselves."""
    staff, shown = timer.staff, next(fresh)
    scan = jpeg_dicom(settings.DATA / "scan.dcm", list(SCAN.pictures()), PatientID="").read_bytes()
    start = time.perf_counter()
    recording = staff.upload(shown.pk, scan).json()["id"]
    assert staff.ending(staff.mark(recording)) == "done"
    show("API: a two-minute recording, from upload to analysis", f"{time.perf_counter() - start:.1f} s")
    earlier_analysis = Analysis.objects.last().pk
    assert staff.ending(staff.mark(recording, SCAN.midline[::-1])) == "done"
    renamed = simulated_file(size, seed=SEED).replace(b",age,", b",Alter,", 1)
    uploading = seconds(lambda: staff.submit("/history/", files={"file": renamed}).raise_for_status())
    show("page: from uploading a history to its columns", f"{uploading:.1f} s")

    advice = {
        name: staff.api("POST", "advice", {"cycle": shown.pk, "question": name})["id"]
        for name in ("chance", "transfer", "forecast")
    }
    transferred, visit = Transfer.objects.last().cycle_id, Visit.objects.valid().last()
    arguments = {
        **dict.fromkeys(("import_report", "import_problems", "import_mapping"), (Import.objects.first().pk,)),
        **dict.fromkeys(("outcome", "correct_transfer", "withdraw_transfer"), (transferred,)),
        "import_columns": [Import.objects.last().pk],
        "worklist": ["outcomes"],
        "indicator": ["multiple_pregnancy"],
        "handout": [advice["chance"]],
        "stored_advice": [advice["transfer"]],
        **dict.fromkeys(("edit_result", "withdraw_result"), (Measurement.objects.filter(name="afc").last().pk,)),
        "recording_replay": [recording, Analysis.objects.last().pk],
        "recording_analysis": [recording, earlier_analysis],
        "recording_frame": [recording, 0],
        "saved_mapping": [SavedMapping.objects.create(name="Ours", content=Import.objects.first().mapping).pk],
        "withdraw_link": [link_patients(make_patient(), make_patient(), "partner", by=None).pk],
        "join_patients": [Patient.objects.create(clinic_id=make_patient().clinic_id.lower(), shares_id=True).pk],
        "warmed-eggs": [make_cycle(cycle_type="frozen_eggs").pk],
        "model_version": [ModelVersion.objects.get(question="transfer").pk],
        "job": [Job.objects.last().pk],
        **dict.fromkeys(("chart", "add_visit", "add_dose", "trigger"), (visit.cycle_id,)),
        **dict.fromkeys(("edit_visit", "withdraw_visit"), (visit.pk,)),
        **dict.fromkeys(("edit_dose", "withdraw_dose"), (Dose.objects.valid().last().pk,)),
        "egg_freezing": [make_cycle(cycle_type="egg_freezing", oocytes=12, mature_oocytes=9).pk],
        "warming": [make_cycle(Embryo.objects.stored().last().cycle.patient, cycle_type="frozen").pk],
        "forecast_handout": [advice["forecast"]],
        "review": [Transfer.objects.filter(outcome__heartbeats=0, cycle__embryos_frozen=0).first().cycle_id],
    }
    by_path = {
        "cycles": shown.pk,
        "patients": shown.patient_id,
        "patient-requests": shown.patient_id,
        "recordings": recording,
    }
    for name in ("clinic_results", "indicators", "retraining"):
        timer.once(f"page: {name}, the first visit ever", Call(reverse(name)))
        timer.once(f"page: {name}, its counts catching up behind it", Call(reverse(name), None, HTMX))
    timer("page: today, after a change to one cycle", lambda: next(fresh) and "/")

    def first_visit(name):
        new = next(fresh)
        return reverse(name, args=[new.patient_id if name == "patient" else new.pk])

    not_opened = []
    for route in PAGES:
        name, pattern = route.name, str(route.pattern)
        if name in FIRST_VISITS:
            timer(f"page: {name}, first visits", lambda name=name: first_visit(name))
        elif name not in (*OF_SIGNING_IN, *OF_THE_PROVIDER):
            given = arguments.get(name, [by_path.get(pattern.split("/")[0], 1)] * pattern.count("<"))
            status = staff.get(reverse(name, args=given), allow_redirects=False).status_code
            if status == 200:
                timer.page(name, *given)
            elif status != 405:  # which only takes a form
                not_opened.append(name)
    show("Did not open as a page in this clinic:", " ".join(not_opened) or "none")


def forms(timer, fresh):
    queries = cycle(["no such patient", "1", *Patient.objects.values_list("clinic_id", flat=True)[::500]])
    timer("form: search", lambda: Call("/patients/", {"query": next(queries)}, HTMX))
    timer("form: audit trail of a patient", lambda: Call("/audit/", {"patient_id": next(queries)}))
    timer("form: audit trail of sign-ins", lambda: Call("/audit/", {"kind": "access"}))
    timer("form: register a patient", lambda: Call("/patients/new/", {"clinic_id": f"B{next(_ids)}", "version": 1}))

    def filled(page, **changes):
        path = reverse(page, args=[next(fresh).pk] * (page != "twin_policy"))
        return Call(path, form_data(timer.here.get(path), **changes))

    timer("form: save a work-up", lambda: filled("work-up", infertility_years=3))
    timer("form: save a dish of twelve", lambda: filled("embryo_grid"))
    timer("form: decide on a plan", lambda: filled("plan", reason="Her wish"))
    limits = cycle(range(5, 40))
    policy = filled("twin_policy").data
    timer.once("form: preview a twin limit, the first after a change", Call("/twin-policy/preview/", policy, HTMX))
    timer(
        "form: preview a twin limit",
        lambda: Call("/twin-policy/preview/", policy | {"twin_limit_pct": next(limits)}, HTMX),
    )
    timer.once("form: export the history", Call("/history/export/", {"format": "csv"}))
    patient = next(fresh).patient
    timer.once("form: a patient's copy", Call(reverse("export_patient", args=[patient.pk]), {"x": 1}))
    erasure = {"patient_id": patient.clinic_id, "reason": "Asked"}
    timer.once("form: erase a patient", Call(reverse("patient_data", args=[patient.pk]), erasure))


def api(timer, fresh):
    shown = next(fresh)
    for path in [
        *("patients/", "cycles/", "results/", "embryos/", "transfers/", "advice/", "recordings/", "models/", "jobs/"),
        *("embryos/?state=frozen", "transfers/?outcome=pending", f"cycles/?started_from={days_ago(30)}"),
        *(f"cycles/?patient={shown.patient_id}", f"cycles/{shown.pk}/", f"dishes/{shown.pk}/", "models/1/"),
    ]:
        timer(f"API: {path}", lambda path=path: f"/api/v1/{path}")
    timer("API: register a patient", lambda: Call("/api/v1/patients/", {"clinic_id": f"A{next(_ids)}"}))
    for question in ("chance", "dose", "transfer"):
        timer(
            f"API: advice on {question}",
            lambda q=question: Call("/api/v1/advice/", {"cycle": next(fresh).pk, "question": q}),
        )


def memory(clinic, when):
    time.sleep(6)
    sizes = [process.memory_full_info() for process in (psutil.Process(clinic.process.pid), *clinic.children())]
    shared, apart = (sum(getattr(size, kind) for size in sizes) / 2**20 for kind in ("pss", "rss"))
    show(
        f"memory of all {len(sizes)} processes, {when}",
        f"{shared:.0f} MB ({apart:.0f} MB if shared pages count each time)",
    )


def main(size, only=""):
    setup_test_environment()  # so that a page gives its form
    clinic = new_clinic()
    import_and_train(clinic, size)
    if only != "pages":
        other_commands(clinic, size)
    recent_work(clinic, size, User.objects.create(username="simulated"))
    with clinic.serving():
        stranger = Staff(clinic.address, "", "")
        wait_for(lambda: stranger.health()["status"] == "ok")
        memory(clinic, "idle after starting")
        Timer(stranger).page("set_up", set_up_key())
        staff, newcomer = hire(clinic, "benchmark", "newcomer")
        signing_in(Timer(newcomer))
        timer, fresh = Timer(staff), new_cycles(size)
        timer.sign_in()
        pages(timer, size, fresh)
        api(timer, fresh)
        forms(timer, fresh)
        memory(clinic, "idle after all this")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 6000, *sys.argv[2:])
