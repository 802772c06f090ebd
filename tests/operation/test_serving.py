"""Starting and stopping, as an operator does it."""

import json
import re
import signal
import socket
import stat
import subprocess
import sys
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from tests.installation import MANAGE, Installation
from tests.servers import wait_for


def health(clinic):
    return json.load(urlopen(f"{clinic.address}/health/"))


def is_alive(process):
    return process.is_running() and process.status() != "zombie"


@pytest.mark.long
def test_serve_starts_a_private_empty_clinic_and_ctrl_c_stops_every_process(clinic):
    with clinic.serving():
        assert clinic.address.startswith("http://127.0.0.1:")
        assert "/set-up/" in clinic.banner
        assert clinic.query("select * from clinic_user") == []
        assert "Simulated" not in urlopen(clinic.address).read().decode()
        with pytest.raises(HTTPError) as missing:
            urlopen(f"{clinic.address}/nowhere/")
        assert "Nothing is here" in missing.value.read().decode()

        wait_for(lambda: health(clinic)["status"] == "ok")
        assert [path for path in clinic.folder.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
        children = clinic.children()
        clinic.process.send_signal(signal.SIGINT)
        assert clinic.process.wait(30) == 0
        wait_for(lambda: not any(map(is_alive, children)))


def test_a_folder_has_one_serve_which_keeps_its_secret_and_whose_children_die_with_it(tmp_path):
    with Installation(tmp_path).migrated().serving("serve", "--processes", 1) as clinic:
        assert "is already serving" in clinic.run("serve", "--port", 0).stderr

        link = re.search(r"http\S+/set-up/\S+", clinic.banner)[0]  # it is signed with the secret
        (tmp_path / "secret").rename(tmp_path / "aside")
        clinic.children("gunicorn")[-1].kill()
        assert urlopen(link).url == link
        assert (health(clinic)["status"], health(clinic)["secret"]) == ("degraded", False)
        (tmp_path / "aside").rename(tmp_path / "secret")

        children, port = clinic.children(), urlsplit(clinic.address).port
        clinic.process.kill()
        with Installation(tmp_path).serving("serve", "--processes", 1, port=port):
            assert not any(map(is_alive, children))


@pytest.mark.long
def test_commands_explain_themselves_without_a_traceback(clinic):
    for command in (["export_history"], ["web", "--port", 0], ["worker", "tracking"]):
        unmigrated = clinic.run(*command)
        assert (unmigrated.returncode, unmigrated.stdout) == (1, "")
        assert unmigrated.stderr.strip().endswith("Run the `migrate` command first.")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in clinic.run("serve", "--port", taken.getsockname()[1]).stderr
    assert "unencrypted" in clinic.run("serve", "--host", "0.0.0.0").stderr


@pytest.mark.long
def test_an_older_version_will_not_touch_a_newer_database(clinic):
    clinic.migrated()
    recorder = "from django.db import connection as c; from django.db.migrations.recorder import MigrationRecorder as R"
    clinic.python(f"{recorder}; R(c).record_applied('cycles', '9999_later')")
    assert "a later version of ivfclinic" in clinic.run("serve", "--port", 0).stderr


def test_the_wheel_serves_and_advises_outside_the_checkout(tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--quiet", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", MANAGE.parent], check=True)
    monkeypatch.chdir(tmp_path)
    clinic = Installation("data", [tmp_path / "site" / "bin" / "ivfclinic"], PYTHONPATH=str(tmp_path / "site"))
    (tmp_path / "row.csv").write_text("age,amh_ng_ml,weight_kg,embryo_grades\n33,2.5,60,4AA\n")
    with clinic.migrated().serving():  # it would refuse the database if the wheel lacked a migration
        assert "Sign in" in urlopen(clinic.address).read().decode()
        for name in ("clinic.css", "vendor/chart.min.js", "tvus/marks.js"):
            assert urlopen(f"{clinic.address}/static/{name}").read() == (MANAGE.parent / "static" / name).read_bytes()
    for question in ("chance", "dose", "plan"):
        assert "model" in json.loads(clinic.output("predict", question, "row.csv"))
    assert clinic.python("import apps; print(apps.__file__)").startswith(str(tmp_path))
