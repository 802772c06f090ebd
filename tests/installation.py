"""A real installation for tests and benchmarks: the `ivfclinic` command in processes of its own."""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import psycopg

from tests.servers import Redis

MANAGE = Path(__file__).resolve().parent.parent / "manage.py"
CACHE = MANAGE.parent / ".pytest_cache"
ON_SERVERS = bool(os.environ.get("DATABASE_URL"))


def forget_the_real_clinic():
    """Whoever runs tests may have one in the environment. `DATABASE_URL` stays, as a place to make new databases."""
    for name in list(os.environ):
        if name.startswith("IVFCLINIC_") and name not in ("IVFCLINIC_SAMPLES", "IVFCLINIC_SCREENSHOTS"):
            del os.environ[name]


@cache
def migrated_database():
    """An empty SQLite database to copy. It is made again only when the apps or a migration have changed."""
    sources = [MANAGE.parent / "ivfclinic" / "settings.py", *sorted(MANAGE.parent.glob("apps/*/migrations/*.py"))]
    migrations = [path.read_bytes() for path in sources]
    digest = hashlib.sha256(repr([migrations, version("django"), version("django-allauth")]).encode()).hexdigest()
    (kept := CACHE / "migrated").mkdir(parents=True, exist_ok=True)
    with (kept / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=kept) as folder:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path := kept / f"{digest[:16]}.sqlite3").exists():
            Installation(folder).output("migrate")
            (Path(folder) / "clinic.sqlite3").rename(path)
    return path


@contextmanager
def new_database(server_url, options=""):
    name = f"ivfclinic_test_{uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} {options}")
    try:
        yield urlsplit(server_url)._replace(path=name).geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def installed(folder, **variables):
    """An empty clinic in the set-up that the tests are running on."""
    with ExitStack() as servers:
        if ON_SERVERS:
            variables["DATABASE_URL"] = servers.enter_context(new_database(os.environ["DATABASE_URL"]))
            variables["REDIS_URL"] = servers.enter_context(Redis()).url
        yield Installation(folder, **variables)


class Installation:
    """It is embedded unless `variables` name servers."""

    def __init__(self, folder, program=(sys.executable, MANAGE), **variables):
        self.folder, self.program = Path(folder), program
        inherited = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self.environment = inherited | {"IVFCLINIC_DATA": str(folder)} | variables

    def migrated(self):
        if "DATABASE_URL" in self.environment:
            self.output("migrate")
        else:
            self.folder.mkdir(0o700, exist_ok=True)
            shutil.copy(migrated_database(), self.folder / "clinic.sqlite3")
        return self

    def start(self, *arguments, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, text=True, stdout=subprocess.PIPE, **options)

    def run(self, *arguments):
        with self.start(*arguments, stderr=subprocess.PIPE) as process:
            printed, errors = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, printed, errors)

    def output(self, *arguments):
        """Of a command that must succeed."""
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def python(self, code):
        return self.output("shell", "--no-imports", "--command", code).strip()

    def query(self, sql):
        url = self.environment.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.folder / "clinic.sqlite3")) as database:
            return database.execute(sql).fetchall()

    @contextmanager
    def running(self, *arguments, **options):
        with self.start(*arguments, start_new_session=True, **options) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def serving(self, command="serve", *arguments, port=0):
        """Sets `process`, `banner` and `address` while the server runs. Visitors keep their cookies in `sessions`."""
        with self.running(command, *arguments, "--port", port) as self.process:
            self.banner, self.sessions = "", {}
            while "Ctrl-C" not in self.banner:
                line = self.process.stdout.readline()
                assert line, "The server stopped before it announced itself."
                self.banner += line
            self.address = re.search(r"http://[\d.:]+", self.banner)[0]
            yield self

    def serving_pages(self):
        """With no workers, which are half the cost of starting."""
        return self.migrated().serving("web", "--processes", 1)

    def children(self, named=None):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [child] if named is None or named in child.cmdline() else []
        return found
