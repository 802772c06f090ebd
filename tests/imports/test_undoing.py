from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from apps.chance.advice import advise
from apps.clinic import revisions
from apps.clinic.models import AuditEvent, Revision
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle
from apps.imports.models import Import
from apps.imports.saving.undoing import undo_import
from apps.learning.decisions import record_decision
from apps.learning.models import Activation, Advice, ModelVersion
from apps.learning.serving import objection
from apps.patients.models import Patient
from ivf.errors import Refused
from tests.building import make_cycle, make_patient, simulated_file

HEADER = "patient_id,cycle_id,start_date,age,twins_unsafe,amh_ng_ml,smoker,transfer_day,embryo_grades,heartbeats\n"
FIRST = HEADER + "P,A,2020,33,,2.5,no,5,4AA,\nP,B,2021-01-05,34,,,,,,\n"
SECOND = HEADER + "P,A,2020-03-01,33,yes,2.6,yes,6,4AB+3BB,1\nP,B,2021-02-05,34,,1,,3,8C1,0\nQ,C,,40,,,,,,\n"


def undo(place=-1):
    undo_import(list(Import.objects.order_by("pk"))[place], by=None)


def decide(cycle):
    record_decision(advise(cycle, by=None), choice={}, summary="Go ahead", followed=True, reason="", by=None)


def test_undoing_gives_back_the_records_as_they_were_and_the_file_can_go_in_again(import_file, export):
    empty = export()
    import_file(FIRST)
    before = export()
    report = import_file(SECOND)
    after = export()
    undo()
    assert export() == before != after
    assert import_file(SECOND) == report
    assert export() == after
    undo()
    undo(0)
    assert export() == empty
    assert not Patient.objects.valid().exists()
    assert AuditEvent.objects.filter(action="history.undone").count() == 3


def test_a_patient_who_was_here_before_stays(import_file):
    make_cycle(make_patient(clinic_id="P"))
    import_file(FIRST)
    make_cycle()
    undo()
    assert (Patient.objects.valid().count(), Cycle.objects.valid().count()) == (2, 2)


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        (lambda cycle, _: save_cycle(cycle, {"oocytes": 9}, version=1, by=None), "patient P have been changed"),
        (lambda cycle, _: make_cycle(cycle.patient), "patient P have been changed"),
        (lambda cycle, _: decide(cycle), "patient P have been changed"),
        (lambda _, import_file: import_file(SECOND), "A later import"),
        (lambda _, file: file("age,cycle_type,egg_source,source_cycle_id\n45,frozen,donor,A\n"), "source of embryos"),
        (lambda *_: undo(), "undone already"),
    ],
)
def test_an_import_that_something_depends_on_stays(import_file, export, then, cause):
    import_file(FIRST)
    then(Cycle.objects.get(clinic_id="A"), import_file)
    before = export()
    with pytest.raises(Refused, match=cause):
        undo(0)
    assert export() == before


def test_an_upgrade_finds_in_the_audit_trail_which_patients_were_edited_after_an_import(import_file):
    import_file(FIRST)
    import_file(SECOND)
    save_cycle(Cycle.objects.get(clinic_id="C"), {"oocytes": 9}, version=1, by=None)
    Revision.objects.all().delete()
    import_module("apps.clinic.migrations.0010_edits").number_them(apps, SimpleNamespace(connection=connection))

    first, second = Import.objects.order_by("pk")
    assert revisions.edited_since(first.revision) == {Patient.objects.get(clinic_id="Q").pk}
    assert revisions.last_bulk_write() == second.revision < revisions.latest_revision()
    with pytest.raises(Refused, match="patient Q have been changed"):
        undo()


def test_the_same_file_again_is_nothing_to_undo_and_no_obstacle(import_file):
    import_file(FIRST)
    import_file(FIRST)
    with pytest.raises(Refused, match="changed nothing"):
        undo()
    undo(0)
    assert not Cycle.objects.valid().exists()


def test_opening_a_consultation_does_not_bar_undoing(import_file, signed_in, clinician):
    import_file(FIRST)
    assert signed_in(clinician).get(reverse("consultation", args=[Cycle.objects.first().pk])).status_code == 200
    assert Advice.objects.exists()
    undo()
    assert not Cycle.objects.valid().exists()


@pytest.mark.parametrize("hours", [1, -1])
def test_a_wrong_clock_makes_no_difference_to_undoing(import_file, hours):
    make_cycle(make_patient(clinic_id="P"))
    for file in (FIRST, "patient_id,age\nQ,40\n"):
        import_file(file)
    Import.objects.update(at=timezone.now() + timedelta(hours=hours))
    make_cycle(Patient.objects.get(clinic_id="Q"))
    with pytest.raises(Refused, match="patient Q have been changed"):
        undo()
    undo(0)


def test_a_model_is_bound_to_the_import_that_it_learnt_from_and_to_no_later_one(import_file, train):
    import_file(simulated_file(400))
    train("transfer")
    Activation.objects.create(question="transfer", version=(version := ModelVersion.objects.get()))
    import_file(FIRST)
    undo()
    assert objection(version) == ""
    with pytest.raises(Refused, match="is in use"):
        undo(0)
    Activation.objects.create(question="transfer")
    undo(0)
    assert "has been undone" in objection(version)
    assert not Cycle.objects.valid().exists()
