import hashlib
import io
import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.core.management import call_command
from django.db.models.signals import post_migrate
from django.test import Client
from hypothesis import settings as hypothesis_settings
from threadpoolctl import threadpool_limits

from apps.backups import snapshot
from apps.clinic.models import User
from apps.dashboard.keeping import KEPT
from apps.jobs import worker
from apps.jobs.models import Job
from apps.learning.registry import QUESTIONS
from tests.building import PASSWORD
from tests.installation import ON_SERVERS, installed, migrated_database
from tests.tvus.files import jpeg_dicom, scan_pictures

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# As the settings ask, but a plugin loads NumPy before they are read.
threadpool_limits(1, "blas")
# Roles use none of Django's permissions, which it would make again after each test that commits.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")


# These have SQL of their own, hand the database whatever was typed, or use the other servers.
CLOSE_TO_THE_SERVERS = {"api", "backups", "imports", "jobs", "operation", "patients", "privacy"}
# Their cases differ in a role, or in how a file is read.
EXCEPT_THESE = {"test_access", "test_mapping", "test_outcomes", "test_saved_as", "test_workbooks"}
# They have few queries of their own, and `test_routes` opens their pages on the servers.
ARITHMETIC = {"chance", "dosing", "forecast", "planning", "stimulation"}
LONGEST_FIRST = ("demo", "faults", "tvus", "journeys", None)
UPGRADED = {}


def can_differ_on_the_servers(item):
    """Elsewhere one case shows that a test's queries work, and the numbers are the same whatever stores them."""
    folder = item.path.parent.name
    if not touches_a_database(item) or folder in ("demo", "journeys"):  # the demo is always embedded
        return False
    if (folder in CLOSE_TO_THE_SERVERS and item.path.stem not in EXCEPT_THESE) or item.path.stem == "test_routes":
        return True
    is_a_later_case = hasattr(item, "callspec") and any(item.callspec.indices.values())
    return not is_a_later_case and {"train", "predict"}.isdisjoint(item.fixturenames)


def touches_a_database(item):
    if item.path.parent.name == "tvus" and item.path.stem not in ("test_pages", "test_question", "test_wrong_patient"):
        return False  # the commands that read a recording store nothing
    return bool({"db", "transactional_db", "clinic"} & set(item.fixturenames) or item.get_closest_marker("django_db"))


def long_group_of(item):
    """Each shares something that is slow to start, so one process runs it all."""
    if "demo" in item.fixturenames:
        return "demo"
    if item.path.stem == "test_faults":
        return "faults"
    return item.path.parent.name if item.path.parent.name in ("tvus", "journeys") else None


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests of running servers often wait."""
    return os.cpu_count() + 1


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if group := long_group_of(item):
            item.add_marker(pytest.mark.xdist_group(group))
        if item.path.parent.name in ARITHMETIC:
            item.add_marker(pytest.mark.long)
    same = [item for item in items if ON_SERVERS and not can_differ_on_the_servers(item)]
    config.hook.pytest_deselected(items=same)
    items[:] = [item for item in items if item not in same]
    yield
    items.sort(key=lambda item: LONGEST_FIRST.index(long_group_of(item)))


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Embedded, the tests' database is a copy of a migrated one."""
    return not ON_SERVERS


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    if not ON_SERVERS:
        shutil.copy(migrated_database(), django_settings.DATABASES["default"]["TEST"]["NAME"])


@pytest.fixture(autouse=True)
def no_heartbeat(monkeypatch):
    """A job that is run inside a test's transaction would wait a minute for its own heartbeat to get the database."""
    monkeypatch.setattr(worker, "HEARTBEAT_SECONDS", 3600)


@pytest.fixture(autouse=True)
def nothing_kept():
    """Each test's revisions start from the same number."""
    KEPT.clear()


@pytest.fixture
def clinic(tmp_path):
    with installed(tmp_path / "data") as installation:
        yield installation


@pytest.fixture
def store(settings, tmp_path):
    """An empty store and scratch folder. Gives a function that lists the files in both."""
    folders = tmp_path / "store", tmp_path / "scratch"
    moved = settings.STORAGES["default"] | {"OPTIONS": {"location": folders[0]}}
    settings.STORAGES = settings.STORAGES | {"default": moved}
    settings.SCRATCH = settings.FILE_UPLOAD_TEMP_DIR = folders[1]
    for folder in folders:
        folder.mkdir()
    return lambda: [path for folder in folders for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def upgraded_once(monkeypatch):
    """The records of the same old backup are brought up to date only once in a process."""
    opened = snapshot.opened

    @contextmanager
    def remembered(path):
        stored = hashlib.sha256(path.read_bytes()).digest() if path.exists() else None
        if stored in UPGRADED:
            path.write_bytes(UPGRADED[stored])
        with opened(path):
            if stored:
                UPGRADED[stored] = path.read_bytes()
            yield

    monkeypatch.setattr(snapshot, "opened", remembered)


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """The bytes of a simulated recording that names no patient."""
    return jpeg_dicom(tmp_path_factory.mktemp("scan") / "a.dcm", scan_pictures(), PatientID="").read_bytes()


def _user(role):
    return User.objects.create_user(role, password=PASSWORD, **{f"is_{role}": True})


@pytest.fixture
def clinician(db):
    return _user("clinician")


@pytest.fixture
def embryologist(db):
    return _user("embryologist")


@pytest.fixture
def nurse(db):
    return _user("nurse")


@pytest.fixture
def administrator(db):
    return _user("administrator")


@pytest.fixture
def signed_in():
    def client_of(user):
        client = Client()
        client.force_login(user)
        return client

    return client_of


@pytest.fixture
def run_jobs():
    """Does what the worker would."""

    def run():
        for pk in Job.objects.filter(state=Job.State.QUEUED).order_by("pk").values_list("pk", flat=True):
            worker.run(pk)

    return run


@pytest.fixture
def command(db, tmp_path):
    """Runs a command and returns what it printed. `file` is the content of a file to pass last."""

    def run(*arguments, file=None):
        if file is not None:
            path = tmp_path / "history.csv"
            path.write_bytes(file.encode() if isinstance(file, str) else file)
            arguments = (*arguments, str(path))
        printed = io.StringIO()
        call_command(*arguments, stdout=printed, stderr=io.StringIO())
        return printed.getvalue()

    return run


@pytest.fixture
def import_file(command):
    return lambda file, *options: json.loads(command("import_history", "--json", *options, file=file))


@pytest.fixture
def predict(command):
    return lambda question, file: [json.loads(line) for line in command("predict", question, file=file).splitlines()]


@pytest.fixture
def without_the_papers(monkeypatch):
    """Training leaves out the methods that are only compared, which are slow and never change what serves."""
    for name in ("chance", "transfer"):
        question = QUESTIONS[name]
        monkeypatch.setitem(QUESTIONS, name, replace(question, learner=replace(question.learner, comparisons=())))


@pytest.fixture
def train(train_beside_the_papers, without_the_papers):
    return train_beside_the_papers


@pytest.fixture
def train_beside_the_papers(command):
    return lambda question, *options: json.loads(command("train", question, "--json", *options))


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("IVFCLINIC_SAMPLES"):
        pytest.skip("IVFCLINIC_SAMPLES does not name the folder of other people's sample files.")
    return Path(os.environ["IVFCLINIC_SAMPLES"])
