"""Clinical writes take turns, and nothing else waits for them."""

import ast
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection

from apps.clinic import audit
from apps.patients.models import Patient
from ivfclinic.plumbing import turns
from ivfclinic.plumbing.turns import clinical_write
from tests.building import make_cycle, make_embryos, make_patient, sign_in
from tests.installation import MANAGE, ON_SERVERS
from tests.servers import wait_for

# The transactions that may go without the turn, and why.
NOT_CLINICAL = {
    "backups.take": "It writes to the snapshot, which is another database.",
    "clinic.reset_second_factor": "Signing in never waits.",
    "imports._step": "It writes only rows that nobody else can see.",
    "imports.revealed": "It takes the turn once the slow part, which touches only hidden rows, is done.",
    "inbox.attempt": "It is a savepoint, inside a clinical write.",
    "learning.store_advice": "Reading a page stores what it shows.",
    "tvus.start_decoding": "Reading a page starts it, and twice does no harm.",
}

on_postgresql = pytest.mark.skipif(not ON_SERVERS, reason="It needs PostgreSQL, in DATABASE_URL.")
pytestmark = pytest.mark.django_db(transaction=True)


def test_every_transaction_is_a_clinical_write_or_says_why_not():
    bare = {
        f"{path.relative_to(MANAGE.parent).parts[1]}.{function.name}"
        for path in (MANAGE.parent / "apps").rglob("*.py")
        if "migrations" not in path.parts and "atomic" in (source := path.read_text())
        for function in ast.walk(ast.parse(source))
        if isinstance(function, ast.FunctionDef)
        if any(getattr(node, "attr", getattr(node, "id", "")) == "atomic" for node in ast.walk(function))
    }
    assert bare == set(NOT_CLINICAL), "Use `clinical_write()` in place of `transaction.atomic`."


def apart(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


@contextmanager
def held_by_another():
    """Gives the future of a clinical write that has stopped half-way."""
    holding, released = threading.Event(), threading.Event()

    @clinical_write()
    def hold():
        make_patient(clinic_id="held")
        holding.set()
        released.wait(60)

    with ThreadPoolExecutor() as threads:
        holder = threads.submit(apart, hold)
        try:
            assert holding.wait(30)
            yield holder
        finally:
            released.set()


def test_of_two_people_who_register_one_patient_at_the_same_moment_one_is_told(clinician, signed_in):
    together = threading.Barrier(2)

    def register(browser, clinic_id):
        together.wait(30)
        return browser.post("/patients/new/", {"clinic_id": clinic_id, "version": 1}).status_code

    browsers = [signed_in(clinician) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        for clinic_id in "ABCDE":
            answers = threads.map(apart, [register] * 2, browsers, [clinic_id] * 2)
            assert sorted(answers) == [200, 302]
    assert Patient.objects.count() == 5


@on_postgresql
def test_a_stuck_write_is_reported_and_holds_up_only_other_writes(clinician, monkeypatch):
    make_embryos(cycle := make_cycle(amh_ng_ml=2.5), "4AA")
    with held_by_another():
        browser = sign_in("clinician")
        assert browser.get("/health/").json()["writes"]
        monkeypatch.setattr(turns, "WAIT_SECONDS", 0.05)
        for page in ("/", *(f"{cycle.get_absolute_url()}{tab}" for tab in ("", "consultation/", "dose/", "plan/"))):
            assert browser.get(page).status_code == 200

        refused = browser.post("/patients/new/", {"clinic_id": "typed-1", "version": 1}).text
        assert "Another save is taking too long" in refused
        assert "typed-1" in refused
        health = browser.get("/health/").json()
        assert (health["status"], health["writes"]) == ("degraded", False)
    assert browser.get("/health/").json()["writes"]


@on_postgresql
def test_a_change_that_is_audited_waits_its_turn_even_if_its_action_never_asked(monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0.05)
    with held_by_another(), pytest.raises(OperationalError, match="lock timeout"):
        audit.record("patient.changed", by=None)


@on_postgresql
def test_a_holder_that_has_stopped_loses_its_turn_and_saves_nothing(monkeypatch):
    monkeypatch.setattr(turns, "SILENT_SECONDS", 1)
    with held_by_another() as holder:
        monkeypatch.undo()
        make_patient(clinic_id="next")
    assert wait_for(holder.exception)
    assert list(Patient.objects.values_list("clinic_id", flat=True)) == ["next"]
