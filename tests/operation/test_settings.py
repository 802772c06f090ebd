import os
import re
from importlib.metadata import distributions

import pytest

from ivfclinic import environment
from tests.installation import MANAGE, ON_SERVERS, Installation, new_database
from tests.servers import free_port

KEYS = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "hunter2"}


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"DATABASE_URL": "mysql://a:hunter2@localhost/ivf"}, "DATABASE_URL must have the form postgresql://"),
        ({"DATABASE_URL": "postgresql://a:hunter2#x@localhost/ivf"}, "percent-encoded"),
        ({"DATABASE_URL": "postgresql://a:hunter2@localhost"}, "names no database"),
        (
            {"DATABASE_URL": "postgresql://a:hunter2@127.0.0.1:{port}/ivf"},
            "The database in DATABASE_URL cannot be used",
        ),
        ({"REDIS_URL": "localhost:6379"}, "REDIS_URL must have the form redis://"),
        ({"REDIS_URL": "redis://:hunter2@localhost/ivf"}, "the number of a Redis database"),
        ({"IVFCLINIC_URL": "http://ivf.example.org"}, "IVFCLINIC_URL must have the form https://"),
        ({"IVFCLINIC_URL": "https://example.org/ivf"}, "with no path"),
        ({"IVFCLINIC_SECRET": "hunter2"}, "50 or more random characters"),
        ({"IVFCLINIC_STORE": "s3://bucket", **KEYS}, "also needs AWS_ENDPOINT_URL"),
        ({"IVFCLINIC_STORE": "s3://bucket", "AWS_ENDPOINT_URL": "http://127.0.0.1:{port}", **KEYS}, "cannot be stored"),
        ({"IVFCLINIC_STORE": f"{MANAGE}/files"}, "Check IVFCLINIC_STORE"),
        ({"IVFCLINIC_DATA": f"{MANAGE}/data"}, "Set IVFCLINIC_DATA"),
        ({"IVFCLINIC_IDLE_MINUTES": "0"}, "from 2 to 480"),
        ({"IVFCLINIC_SECOND_FACTOR": "yes"}, "required or optional"),
        ({"TIME_ZONE": "London"}, "such as Europe/London"),
    ],
)
def test_a_bad_setting_is_explained_in_one_line_without_its_password(tmp_path, variables, said):
    variables = {name: value.format(port=free_port()) for name, value in variables.items()}
    clinic = Installation(tmp_path).migrated()
    clinic.environment |= variables
    started = clinic.run("serve", "--port", 0)
    assert (started.returncode, len(started.stderr.splitlines())) == (1, 1)
    assert said in started.stderr
    assert "hunter2" not in started.stderr


@pytest.mark.skipif(not ON_SERVERS, reason="It needs PostgreSQL, in DATABASE_URL.")
def test_a_database_that_cannot_hold_every_name_is_refused(db, tmp_path):
    with new_database(os.environ["DATABASE_URL"], "TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'") as url:
        assert "encoding UTF8" in Installation(tmp_path, DATABASE_URL=url).run("migrate").stderr


def test_redis_over_tls_checks_its_certificate(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "rediss://localhost/0")
    assert environment.redis_url() == "rediss://localhost/0?ssl_cert_reqs=required"


def test_check_deploy_is_clean_on_a_network_with_nothing_silenced(tmp_path):
    clinic = Installation(tmp_path, IVFCLINIC_URL="https://ivf.example.org")
    assert clinic.output("check", "--deploy").strip() == "System check identified no issues (0 silenced)."


def test_the_demo_never_uses_the_clinics_servers_or_store(tmp_path):
    (tmp_path / "SIMULATED").touch()
    theirs = {"DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/ivf", "IVFCLINIC_STORE": str(tmp_path / "real")}
    places = Installation(tmp_path, **theirs).python(
        "from django.conf import settings as s; print(s.DATABASES['default']['NAME'], s.STORAGES['default'])"
    )
    assert str(tmp_path / "clinic.sqlite3") in places
    assert "real" not in places.replace(str(tmp_path), "")


def test_every_dependency_is_listed_with_the_licence_that_it_declares():
    pinned = set(re.findall(r"^[\w.-]+", (MANAGE.parent / "requirements.txt").read_text(), re.MULTILINE))
    rows = re.findall(
        r"^\| (.+?) \| (`.+`) \|$", (MANAGE.parent / "docs/running/licences.md").read_text(), re.MULTILINE
    )
    listed = {name: licence for licence, names in rows for name in re.findall(r"`(.+?)`", names)}
    assert listed.keys() == pinned
    for package in distributions():
        name = package.name.lower().replace("_", "-")
        if name in pinned and (declared := package.metadata.get("License-Expression")):
            assert listed[name] == declared, name
