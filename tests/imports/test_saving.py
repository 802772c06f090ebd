"""An import is saved in hidden steps, and appears all at once or not at all."""

import signal
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.urls import reverse
from django.utils import timezone

from apps.api.tokens import issue_token
from apps.clinic.models import Record
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.imports.models import HIDDEN, Draft, Import
from apps.imports.saving import drafts, giving_way
from apps.imports.saving.undoing import undo_import
from apps.jobs import upkeep
from apps.patients.models import Patient
from apps.privacy.erasing import erase_patient
from ivf.errors import Refused
from tests.building import as_rows, make_cycle, make_patient, simulated_file
from tests.installation import installed

LISTS = ("patients", "cycles", "results", "embryos", "transfers")
FILE = """\
patient_id,cycle_id,start_date,age,cycle_type,source_cycle_id,twins_unsafe,amh_ng_ml,oocytes,embryo_grades,heartbeats
NEW,THAW,2021-06-01,34,frozen,NEW-1,no,,,4BB,1
OLD,OLD-2,2021-02-01,38,,,yes,1.5,6,3BB,0
OLD,OLD-1,2020-02-01,37,,,,,7,,
THIRD,BARE-1,2020-03-01,30,,,,,9,,0
THIRD,BARE-2,2020-09-01,30,,,,,9,,1
NEW,NEW-1,2021-01-01,33,,,yes,2.5,9,4AA,0
"""


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(drafts, "PAUSE_SECONDS", 0)


@pytest.fixture
def her(import_file, monkeypatch):
    """A patient who is here before the file, which is then saved two rows at a time."""
    import_file("patient_id,cycle_id,start_date,age\nOLD,OLD-1,2020-02-01,37\n")
    monkeypatch.setattr("apps.imports.reading.lines.AT_ONCE", 2)
    return Patient.objects.get()


@pytest.fixture
def after_each_step(monkeypatch):
    def arrange(act):
        add = drafts.Saving.add
        monkeypatch.setattr(drafts.Saving, "add", lambda *arguments: (add(*arguments), act()))

    return arrange


def stored_rows():
    tables = [model for model in apps.get_models() if issubclass(model, Record)]
    tables += map(apps.get_model, ["embryos.Placement", "imports.ImportedRow", "imports.Draft"])
    return {model: list(model.objects.values()) for model in tables}


@pytest.mark.parametrize("file", [FILE, simulated_file(60)], ids=["links", "simulated"])
def test_the_size_of_a_step_makes_no_difference(her, import_file, export, monkeypatch, file):
    found = []
    for at_once in (1, 7, 1000):
        monkeypatch.setattr("apps.imports.reading.lines.AT_ONCE", at_once)
        with transaction.atomic():
            before, report = export(), import_file(file)
            found.append((report, sorted(as_rows(export()), key=lambda row: row["cycle_id"])))
            undo_import(Import.objects.last(), by=None)
            assert export() == before
            transaction.set_rollback(True)
    assert found[0] == found[1] == found[2]
    assert report["rejected"] == []


def test_nothing_shows_until_everything_does(her, import_file, export, after_each_step, signed_in, clinician):
    browser, token = signed_in(clinician), {"Authorization": f"Bearer {issue_token(clinician, 'Ours', by=None)}"}

    def seen():
        lists = [browser.get(f"/api/v1/{name}/", headers=token).json() for name in LISTS]
        return export(), lists, "OLD-2" in browser.get(her.get_absolute_url()).text

    before, meanwhile = seen(), []
    after_each_step(lambda: meanwhile.append(seen()))
    assert import_file(FILE)["imported"] == 5
    assert meanwhile == [before] * 3
    assert all(now != then for now, then in zip(seen()[1], before[1], strict=True))
    assert browser.get(reverse("cycle", args=[Cycle.objects.get(clinic_id="THAW").pk])).status_code == 200
    assert not Draft.objects.exists()


@pytest.mark.parametrize("then", ["tidy", "erase", "again"])
def test_what_a_killed_import_leaves_is_hidden_and_then_removed(her, import_file, export, monkeypatch, then):
    before, exported = stored_rows(), export()
    with monkeypatch.context() as killed:
        killed.setattr(drafts, "_remove", lambda _: None)
        killed.setattr("apps.imports.actions.audit.record", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            import_file(FILE)
    upkeep.tidy()
    assert (export(), Cycle.objects.filter(entered_in_error=HIDDEN).count()) == (exported, 5)
    with pytest.raises(Refused, match="is being read"):
        erase_patient("OLD", reason="She asked", by=None)

    Draft.objects.update(last_seen_at=timezone.now() - timedelta(minutes=6))
    if then == "tidy":
        upkeep.tidy()
        assert stored_rows() == before
    elif then == "erase":
        erase_patient("OLD", reason="She asked", by=None)
        assert not Cycle.objects.exists()
    else:
        assert (import_file(FILE)["imported"], Cycle.objects.count()) == (5, 6)
    connection.check_constraints()


KILL_IN_THE_LAST_TRANSACTION = """
import os, signal
from django.core.management import call_command
from apps.imports.saving import drafts
drafts.take_turn = lambda: os.kill(os.getpid(), signal.SIGKILL)
call_command("import_history", {path!r})
"""


def test_a_process_that_is_killed_as_it_shows_its_rows_shows_none_and_can_be_run_again(tmp_path):
    (path := tmp_path / "history.csv").write_text(FILE)
    shown = "SELECT count(*) FROM cycles_cycle WHERE entered_in_error = ''"
    with installed(tmp_path / "clinic") as clinic:
        clinic.migrated()
        killed = clinic.run("shell", "--command", KILL_IN_THE_LAST_TRANSACTION.format(path=str(path)))
        assert (killed.returncode, clinic.query(shown)) == (-signal.SIGKILL, [(0,)])
        assert "6 imported" in clinic.output("import_history", path)
        assert clinic.query(shown) == [(6,)]


def test_an_import_that_is_given_up_for_dead_cannot_go_on(her, import_file, after_each_step):
    before = stored_rows()
    after_each_step(lambda: drafts._remove(Draft.objects.all()))
    with pytest.raises(Exception, match="given up for dead"):
        import_file(FILE)
    assert stored_rows() == before


def test_a_patient_who_is_registered_meanwhile_gets_the_files_cycles(her, import_file, after_each_step):
    after_each_step(
        lambda: Patient.objects.valid().filter(clinic_id="THIRD").exists() or make_patient(clinic_id="THIRD")
    )
    import_file(FILE)
    assert Patient.objects.get(clinic_id="THIRD").cycles.count() == 2
    assert Cycle.objects.count() == 6


def test_work_on_a_patient_whom_the_file_leaves_alone_does_not_start_it_again(her, import_file, after_each_step):
    after_each_step(lambda: make_cycle(her))
    after_each_step(lambda: save_cycle(c := her.cycles.first(), {"oocytes": c.version}, version=c.version, by=None))
    report = import_file("patient_id,cycle_id,start_date,age\nOLD,OLD-1,2020-02-01,37\nNEW,NEW-1,2021-01-01,33\n")
    assert (report["imported"], report["unchanged"], her.cycles.count()) == (1, 1, 2)


def rest_after_a_write(seconds, monkeypatch, *, others_write=False):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(giving_way, "time", clock)
    monkeypatch.setattr(giving_way, "_mark_of_others", count(step=int(others_write)).__next__)
    way = giving_way.GivingWay()
    with way.after_others():
        clock.sleep(seconds)
    with way.after_others():
        return clock.now - 100 - seconds


@pytest.mark.django_db
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues its writers.")
@pytest.mark.parametrize(("others_write", "rest"), [(False, 0.1), (True, 3)])
def test_a_long_write_leaves_others_as_long_again_but_only_if_they_are_at_work(monkeypatch, others_write, rest):
    assert rest_after_a_write(3, monkeypatch, others_write=others_write) == pytest.approx(rest)


@pytest.mark.django_db
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues its writers.")
@pytest.mark.parametrize(("waited", "next_look"), [(0.053, 0.025), (0.128, 0.05), (0.228, 0.1)])
def test_a_short_write_rests_until_whoever_waited_for_all_of_it_has_looked_again(monkeypatch, waited, next_look):
    """The times are those of `sqliteDefaultBusyCallback`, in SQLite's main.c."""
    assert next_look - 1e-9 <= rest_after_a_write(waited, monkeypatch) <= waited / 2 + 1e-9
