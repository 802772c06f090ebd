import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from drf_spectacular import drainage
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from apps.chance.advice import advise
from apps.cycles.models import Dose, Visit
from apps.embryos.actions import record_transfer
from apps.jobs.models import Job
from apps.patients.actions import link_patients
from apps.planning import advice as planning
from apps.tvus.models import Recording
from tests.building import days_ago, make_cycle, make_embryos, make_patient
from tests.remembering import built_once

SCHEMA = SchemaGenerator(urlconf="apps.api.endpoints").get_schema(public=True)
OPERATIONS = [(method.upper(), path) for path, methods in SCHEMA["paths"].items() for method in methods]
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("IVFCLINIC_API_EXAMPLES", 15))

pytestmark = pytest.mark.xdist_group("schema")


def test_the_schema_is_valid_and_complete_and_needs_a_user(api, client, signed_in, clinician):
    validate_schema(SCHEMA)
    assert not drainage.GENERATOR_STATS
    assert api("GET", "schema/")["paths"].keys() == SCHEMA["paths"].keys()
    assert (client.get("/api/v1/schema/").status_code, signed_in(clinician).get("/api/v1/schema/").status_code) == (
        401,
        200,
    )


@pytest.fixture
def application():
    """As Django's own test client does, it keeps the test's connection open between requests."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
@built_once
def records(db):
    """The ID of one record of each kind, so that generated requests get past "not found"."""
    done, waiting = make_cycle(make_patient(date_of_birth=days_ago(12_000)), amh_ng_ml=2), make_cycle(diagnoses="male")
    transfer = record_transfer(done, [make_embryos(done, "4AA 3BB")[0].pk], on=days_ago(1), by=None)
    embryo, _ = make_embryos(waiting, "4AB 4BB")
    advise(waiting, by=None)
    found = {
        "patients": waiting.patient,
        "cycles": waiting,
        "dishes": waiting,
        "embryos": embryo,
        "transfers": transfer,
    }
    found |= {"results": done.measurements.get(), "advice": planning.advise(waiting, by=None)}
    found["links"] = link_patients(waiting.patient, done.patient, "donor", by=None)
    found["visits"] = Visit.objects.create(cycle=waiting, date=days_ago(12), follicles_left=[14, 12], e2_pg_ml=900)
    found["doses"] = Dose.objects.create(cycle=waiting, date=days_ago(20), amount=150, unit="IU")
    found["recordings"] = Recording.objects.create(cycle=waiting, seconds=200, width=640, height=480, file="none")
    return {kind: record.pk for kind, record in (found | {"jobs": Job.objects.create(title="A job")}).items()}


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
@pytest.mark.long
def test_schemathesis_finds_no_server_error_or_mismatch(records, api, application, method, path):
    operation = schemathesis.openapi.from_dict(SCHEMA)[path][method]
    token = {"Authorization": f"Bearer {api.token}"}  # or examples would be spent on tokens that are never sent
    cases = st.one_of([operation.as_strategy(mode, headers=token) for mode in schemathesis.GenerationMode])
    real = {"patient": records["patients"], "cycle": records["cycles"], "version": 1}

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(cases, st.booleans())
    def check(case, is_aimed):
        if is_aimed and "id" in (case.path_parameters or {}):
            case.path_parameters["id"] = records.get(path.split("/")[3], 1)
        if is_aimed and isinstance(case.body, dict) and "dishes" not in path:
            case.body |= {name: real[name] for name in real.keys() & case.body.keys()}
        with transaction.atomic():
            response = case.call(app=application, headers=token)
            transaction.set_rollback(True)
        case.validate_response(response, checks=CHECKS)

    check()


@pytest.mark.long
def test_the_documented_example_takes_a_new_patient_to_a_plan(clinic):
    page = (Path(__file__).parents[2] / "docs/running/api.md").read_text()
    issue = (
        "from apps.api.tokens import issue_token; from apps.clinic.models import User; "
        "print(issue_token(User.objects.create(is_clinician=True, is_embryologist=True), 'Example', by=None))"
    )
    with clinic.serving_pages() as server:
        token = server.run("shell", "-c", issue).stdout.split()[-1]
        environment = {"IVFCLINIC_ADDRESS": server.address, "IVFCLINIC_TOKEN": token}
        example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
        printed = subprocess.check_output([sys.executable, "-c", example], env=environment, text=True)
    assert printed.splitlines()[0] == re.search(r"It prints `(.*?)`", page)[1] == "Transfer no. 2 (4AA)"
