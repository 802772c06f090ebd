"""A running clinic is broken in the ways that machines break. On the servers it has its own, and an S3 store."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
import requests

from tests.building import simulated_file
from tests.installation import ON_SERVERS, Installation, new_database
from tests.servers import Bucket, Postgres, Redis, wait_for
from tests.staff import hire

on_servers = pytest.mark.skipif(not ON_SERVERS, reason="The embedded set-up has no such server.")


@contextmanager
def small_disk():
    """One that can be filled, where this user may mount one."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=900m,mode=711", "tmpfs", folder], capture_output=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], capture_output=True)


@pytest.fixture(scope="module")
def clinic():
    with ExitStack() as stack:
        clinic = Installation((disk := stack.enter_context(small_disk())) / "data")
        if ON_SERVERS:
            disk.chmod(0o711)
            clinic.database, clinic.broker, clinic.store = (stack.enter_context(s()) for s in (Postgres, Redis, Bucket))
            (disk / "tables").mkdir()
            clinic.database.own(disk / "tables")
            with psycopg.connect(clinic.database.url, autocommit=True) as server:
                server.execute(f"CREATE TABLESPACE small LOCATION '{disk / 'tables'}'")
            url = stack.enter_context(new_database(clinic.database.url, "TABLESPACE small"))
            clinic.environment |= {"DATABASE_URL": url, "REDIS_URL": clinic.broker.url, **clinic.store.environment}
        stack.enter_context(clinic.migrated().serving())
        (disk / "history.csv").write_bytes(simulated_file(700))
        clinic.output("import_history", disk / "history.csv")
        yield clinic


@pytest.fixture(scope="module")
def ana(clinic):
    (ana,) = hire(clinic, "ana")
    ana.sign_in()
    return ana


@pytest.fixture(scope="module")
def dose_model(clinic, ana):
    """Its number and its file's name. One that an earlier test has trained will do."""
    trained = "select id, file from learning_modelversion where question = 'dose' order by id"
    if not clinic.query(trained):
        assert ana.ending(ana.train("dose")) == "done"
    return clinic.query(trained)[-1]


def rows(clinic, table, where="true"):
    return clinic.query(f"select count(*) from {table} where {where}")[0][0]


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def assert_the_store_has_just_what_the_records_name(clinic):
    if ON_SERVERS:
        held = [each.key.removeprefix("ivf/") for each in clinic.store.bucket.objects.all()]
    else:
        held = [f"{path.parent.name}/{path.name}" for path in clinic.folder.glob("files/*/*")]
    assert (
        sorted(held) == clinic.python("from apps.clinic import files; print(*sorted(files.recorded_names()))").split()
    )


def start_import(ana, content):
    checking = ana.submit("/history/", files={"file": content})
    job = urlsplit(checking.url).path.split("/")[2]
    assert ana.ending(job) == "done"
    report = ana.job(job)["page"]
    return urlsplit(ana.submit(report, to=f"{report}import/").url).path.split("/")[2]


@pytest.mark.long
def test_workers_killed_during_import_training_and_tracking_do_each_job_once(clinic, ana, scan):
    patients, models = rows(clinic, "patients_patient"), rows(clinic, "learning_modelversion")
    recording = ana.upload(ana.new_cycle(), scan).json()["id"]
    file = "cycle_id,age,embryo_grades\n" + "".join(f"K{number},33,4AA\n" for number in range(8000))
    jobs = []
    for start, queue, step in [
        (lambda: start_import(ana, file), "training", "Saving"),
        (lambda: ana.train("transfer"), "training", ""),
        (lambda: ana.mark(recording), "tracking", ""),
    ]:
        jobs.append(job := start())
        running = f"id = {job} and state = 'running' and step like '{step}%'"
        wait_for(partial(rows, clinic, "jobs_job", running), longest_pause=0.02)
        kill(clinic.children(queue))
        assert ana.job(job)["state"] == "running"
        assert rows(clinic, "patients_patient", "entered_in_error = ''") in (patients + 1, patients + 8001)

    assert [ana.ending(job) for job in jobs] == ["done"] * 3
    assert all(rows(clinic, "jobs_job", f"id = {job} and attempts > 1") for job in jobs)
    assert rows(clinic, "patients_patient") == patients + 8001  # the first attempt's hidden rows have gone
    assert rows(clinic, "learning_modelversion") == models + 1
    assert ana.api("GET", f"recordings/{recording}")["analysis"]["usable"]
    assert_the_store_has_just_what_the_records_name(clinic)


@pytest.mark.long
def test_an_upload_whose_web_process_is_killed_can_be_sent_again(clinic, ana, scan):
    cycle, port = ana.new_cycle(), urlsplit(clinic.address).port
    head = (
        f"POST /api/v1/cycles/{cycle}/recordings/ HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: again\r\n"
        f"Authorization: {ana.headers['Authorization']}\r\nContent-Type: application/octet-stream\r\n"
        f"Content-Length: {len(scan)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(head.encode() + scan[:-1000])
        (part,) = wait_for(lambda: list(clinic.folder.glob("scratch/*.upload")))
        kill(clinic.children("gunicorn"))

    assert [ana.upload(cycle, scan, "again").status_code for _ in range(2)] == [201, 201]
    assert rows(clinic, "tvus_recording", f"cycle_id = {cycle}") == 1
    assert_the_store_has_just_what_the_records_name(clinic)
    os.utime(part, (0, 0))
    clinic.python("from apps.jobs.upkeep import tidy; tidy()")
    assert not part.exists()


@pytest.mark.long
def test_a_recording_does_not_wait_for_training(clinic, ana, scan):
    wait_for(lambda: ana.health()["status"] == "ok")
    with ExitStack() as locks:  # so that it is not stopped while it holds one
        for path in clinic.folder.glob("*.sqlite3"):
            locks.enter_context(closing(sqlite3.connect(path, timeout=60))).execute("BEGIN EXCLUSIVE")
        for process in (stopped := clinic.children("training")):
            process.suspend()
    try:
        training = ana.train("dose")
        assert ana.ending(ana.mark(ana.upload(ana.new_cycle(), scan).json()["id"])) == "done"
        assert ana.job(training)["state"] == "queued"
    finally:
        for process in stopped:
            process.resume()
    assert ana.ending(training) == "done"


@on_servers
def test_with_redis_down_pages_and_advice_work_and_jobs_wait_for_it(clinic, ana):
    clinic.broker.stop()
    try:
        assert "Today" in ana.sign_in().text
        cycle = ana.new_cycle()
        assert "Transfer" in ana.get(f"/cycles/{cycle}/plan/").text
        assert ana.api("POST", "advice", {"cycle": cycle, "question": "chance"})["outputs"]
        job = ana.train("dose")
        assert (ana.health()["status"], ana.health()["broker"]) == ("degraded", False)
        wait_for(lambda: "No training worker is connected" in ana.get(f"/jobs/{job}/").text)
    finally:
        clinic.broker.start()
    assert ana.ending(job) == "done"
    wait_for(lambda: ana.health()["status"] == "ok")


@on_servers
def test_a_store_that_hangs_is_reported_and_holds_up_no_other_page(clinic, ana):
    psutil.Process(clinic.store.process.pid).suspend()
    try:
        assert (ana.health()["store"], ana.get("/").status_code) == (False, 200)
    finally:
        psutil.Process(clinic.store.process.pid).resume()
    wait_for(lambda: ana.health()["store"])


def test_a_crash_of_the_database_loses_and_doubles_nothing_that_was_accepted(clinic, ana):
    """Embedded, the database is in every process, so all of them are killed."""
    accepted, finished = [], threading.Event()

    def enter_patients():
        while not finished.is_set():
            name = f"crash-{len(accepted)}"
            with suppress(requests.RequestException):
                answer = ana.post("/api/v1/patients/", json={"clinic_id": name}, headers={"Idempotency-Key": name})
                assert answer.status_code in (201, 503), answer.text
                accepted.extend([name] * answer.ok)

    models, job = rows(clinic, "learning_modelversion"), ana.train("dose")
    with ThreadPoolExecutor() as threads:
        entering = threads.submit(enter_patients)
        try:
            wait_for(lambda: len(accepted) > 5 and ana.job(job)["state"] != "queued", longest_pause=0.05)
            if ON_SERVERS:
                clinic.database.stop()
                page, health = ana.get("/"), ana.get("/health/")
                clinic.database.start()
                assert (page.status_code, health.status_code, health.json()["status"]) == (503, 503, "down")
                assert "The database is not answering" in page.text
            else:
                kill(clinic.children())
            before = len(accepted)
            wait_for(lambda: len(accepted) > before + 5 or entering.done())
        finally:
            finished.set()
        entering.result()
    held = clinic.query("select clinic_id from patients_patient where clinic_id like 'crash-%' order by id")
    assert [name for (name,) in held] == accepted
    assert (ana.ending(job), rows(clinic, "learning_modelversion")) == ("done", models + 1)


@pytest.mark.long
def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(clinic, ana, scan):
    if not os.path.ismount(disk := clinic.folder.parent):
        pytest.skip("Only root can mount a small disk to fill.")
    cycle, accepted = ana.new_cycle(), []
    models, job = rows(clinic, "learning_modelversion"), ana.train("dose")
    with (disk / "filler").open("wb") as filler:
        while free := shutil.disk_usage(disk).free:
            with suppress(OSError):
                os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), free)
    try:
        assert "too little disk space" in ana.upload(cycle, scan).text
        for number in count():
            answer = ana.post("/api/v1/patients/", json={"clinic_id": f"full-{number}", "name": "é" * 200})
            if not answer.ok:
                break
            accepted.append(answer.json()["clinic_id"])
        assert (answer.status_code, answer.json()["detail"]) == (503, "The server's disk is full. Try again later.")
        assert not ana.health()["disk"]
        assert "disk is full" in clinic.run("backup", disk / "backup.zip").stderr
        assert not [*disk.glob("backup.zip*"), *disk.glob(".ivfclinic*")]
    finally:
        (disk / "filler").unlink()

    held = clinic.query("select clinic_id from patients_patient where clinic_id like 'full-%' order by id")
    assert [name for (name,) in held] == accepted
    ending = ana.ending(job)
    assert ending == "done" or "disk is full" in ending
    assert rows(clinic, "learning_modelversion") == models + (ending == "done")
    assert ana.upload(ana.new_cycle(), scan).status_code == 201


def test_of_two_administrators_who_switch_models_at_once_one_is_told(clinic, ana, dose_model):
    version, _ = dose_model
    (ben,) = hire(clinic, "ben", signed_in=True)
    ana.api("POST", "models/use-published", {"question": "dose"})
    together, activations = threading.Barrier(2), rows(clinic, "learning_activation")

    def activate(user):
        form = user.hidden_fields(f"/models/{version}/")
        together.wait(30)
        return user.post(f"/models/dose/activate/{version}/", data=form).text

    with ThreadPoolExecutor() as threads:
        pages = list(threads.map(activate, (ana, ben)))
    assert sorted("Someone has just changed the model" in page for page in pages) == [False, True]
    assert rows(clinic, "learning_activation") == activations + 1


@pytest.mark.long
def test_a_damaged_model_file_gives_no_advice_until_it_is_rolled_back(clinic, ana, dose_model):
    cycle = ana.new_cycle()
    version, name = dose_model
    ana.api("POST", f"models/{version}/activate")
    if ON_SERVERS:
        clinic.store.bucket.put_object(Key=f"ivf/{name}", Body=b'{"half')
    else:
        (clinic.folder / "files" / name).write_bytes(b'{"half')
    kill(clinic.children("gunicorn"))  # a process that has read the whole file may go on using it

    assert "missing or damaged" in ana.get(f"/cycles/{cycle}/dose/").text
    assert ana.post("/api/v1/advice/", json={"cycle": cycle, "question": "dose"}).json()["code"] == "declined"
    assert rows(clinic, "learning_advice", f"cycle_id = {cycle}") == 0
    ana.api("POST", "models/use-published", {"question": "dose"})
    assert ana.api("POST", "advice", {"cycle": cycle, "question": "dose"})["model_version"] is None


@pytest.mark.long
def test_twenty_users_entering_and_reading_during_training_get_no_error(clinic, ana):
    staff = hire(clinic, *(f"user{number}" for number in range(20)), signed_in=True)
    cycles = rows(clinic, "cycles_cycle")

    def work(user):
        made = 0
        while made < 1 or (made < 2 and user.job(job)["state"] != "done"):
            assert "/patients/new/" not in user.submit("/patients/new/", clinic_id=f"{user.name}-{made}").url
            cycle = user.new_cycle()
            for path in ("/", *(f"/cycles/{cycle}/{page}" for page in ("", "consultation/", "dose/", "plan/"))):
                assert (page := user.get(path)).status_code == 200
                assert page.url.endswith(path)
            made += 1
        return made

    with ThreadPoolExecutor(20) as threads:
        job = ana.train("chance")
        wait_for(lambda: ana.job(job)["state"] != "queued", longest_pause=0.05)
        made = sum(threads.map(work, staff))
    assert (ana.ending(job), rows(clinic, "cycles_cycle")) == ("done", cycles + made)
