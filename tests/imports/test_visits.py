import json
from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import connection
from django.urls import reverse

from apps.cycles.models import Dose, Visit
from apps.cycles.visits import save_dose, save_visit
from apps.imports.models import Import
from apps.imports.saving.undoing import undo_import
from apps.patients import erased
from ivf.record import stimulation
from ivf.record.values import Reading
from tests.building import as_rows, make_cycle, make_patient, row_of

HEADER = "patient_id,cycle_id,date,follicles_left,follicles_right,endometrium_mm,e2_pg_ml,lh_iu_l,progesterone_ng_ml"
HEADER += ",dose_iu,dose_ug\n"
VISITS = f"""{HEADER}A,A-1,2025-03-01,,,,,,,150,
A,A-1,2025-03-06,12 9/7 10(2),11 11,7,600,,,225,
A,A-1,2025-03-10,18x16 19 15.5 12(2),18 14,10.5,>3000,2.1,0.8,,
"""


@pytest.fixture
def cycle(db):
    return make_cycle(make_patient(clinic_id="A"), start_date=date(2025, 3, 1), trigger_date=date(2025, 3, 10))


@pytest.fixture
def import_visits(command):
    return lambda file, *options: json.loads(command("import_visits", "--json", *options, file=file))


def counts(report):
    return report["imported"], report["updated"], report["unchanged"], len(report["rejected"])


def test_visits_come_in_once_and_go_out_as_they_were_read(cycle, import_visits, command):
    assert counts(import_visits(VISITS, "--dry-run")) == (3, 0, 0, 0)
    assert not Visit.objects.exists()
    assert counts(import_visits(VISITS)) == (3, 0, 0, 0)
    assert (row_of(cycle)["total_dose_iu"], row_of(cycle)["trigger_follicles"]) == (5 * 150 + 4 * 225, 7)
    exported = command("export_visits")
    assert exported.startswith(HEADER)
    assert [row.get("follicles_left") for row in as_rows(exported)] == [None, "12 10 10 8", "19 17 15.5 12 12"]
    assert counts(import_visits(exported)) == counts(import_visits(VISITS)) == (0, 0, 3, 0)


def test_a_later_file_corrects_its_own_values_and_can_be_undone(cycle, import_visits, command):
    import_visits(VISITS)
    before = command("export_visits")
    assert counts(import_visits(VISITS.replace("600,,,225", "650,3,,200"))) == (0, 1, 2, 0)
    assert [(each["column"], each["before"], each["after"]) for each in Import.objects.last().changes] == [
        ("e2_pg_ml", "600", "650"),
        ("lh_iu_l", "", "3"),
        ("dose_iu", "225", "200"),
    ]
    undo_import(Import.objects.last(), by=None)
    assert command("export_visits") == before
    undo_import(Import.objects.first(), by=None)
    assert (Visit.objects.valid().count(), Dose.objects.valid().count()) == (0, 0)
    assert counts(import_visits(VISITS)) == (3, 0, 0, 0)


def test_what_a_person_entered_is_kept_and_a_blank_is_filled(cycle, import_visits):
    save_visit(Visit(cycle=cycle), stimulation.Visit(date(2025, 3, 6), (13.0,)), by=None)
    import_visits(VISITS)
    last = Visit.objects.get(date=date(2025, 3, 10))
    save_visit(last, last.event._replace(lh_iu_l=Reading(12)), by=None)
    report = import_visits(VISITS.replace("600", "650"))
    assert [each["column"] for each in report["warnings"] if "is kept" in each["reason"]] == [
        "follicles_left",
        "lh_iu_l",
    ]
    first, last = Visit.objects.order_by("date")
    assert (first.follicles_left, first.e2_pg_ml, last.lh_iu_l) == ([13], 650, 12)


def test_a_visit_that_a_person_moved_or_cleared_is_not_brought_back(cycle, import_visits):
    import_visits(VISITS)
    first, last = Visit.objects.order_by("date")
    save_visit(first, first.event._replace(date=date(2025, 3, 7)), by=None)
    save_visit(last, last.event._replace(lh_iu_l=None), by=None)
    report = import_visits(VISITS)
    assert [(each["row"], each["column"]) for each in report["rejected"]] == [(3, "date")]
    assert [(visit.date.day, visit.lh_iu_l) for visit in Visit.objects.order_by("date")] == [(7, None), (10, None)]


def test_a_sign_that_a_person_added_to_a_result_is_kept(cycle, import_visits):
    import_visits(VISITS)
    last = Visit.objects.latest("date")
    save_visit(last, last.event._replace(lh_iu_l=Reading(2.1, "<")), by=None)
    assert counts(import_visits(VISITS)) == (0, 0, 3, 0)
    assert Visit.objects.latest("date").event.lh_iu_l == Reading(2.1, "<")


def test_an_upgrade_finds_earlier_corrections_in_the_audit_trail(cycle, import_visits, command):
    import_visits(VISITS.replace("10.5", "10"))
    import_visits(VISITS)
    first, last = Visit.objects.order_by("date")
    dose = Dose.objects.earliest("date")
    save_visit(first, first.event._replace(date=date(2025, 3, 7)), by=None)
    corrected = last.event._replace(e2_pg_ml=Reading(3000), lh_iu_l=None, progesterone_ng_ml=Reading(1.8))
    save_visit(last, corrected, version=last.version, by=None)
    save_dose(dose, dose.event._replace(amount=175), by=None)
    for model in (Visit, Dose):
        model.objects.update(entered_by_hand=None, moved_from=None)
    before = command("export_visits")

    migration = import_module("apps.cycles.migrations.0010_earlier_corrections")
    migration.read_the_audit_trail(apps, SimpleNamespace(connection=connection))

    import_visits(VISITS.replace("10.5", "11"))
    assert command("export_visits") == before.replace("10.5", "11")


def test_that_no_blood_was_taken_goes_out_and_comes_back_until_there_is_a_result(cycle, import_visits, command):
    visit = save_visit(Visit(cycle=cycle), stimulation.Visit(date(2025, 3, 6), (13.0,), no_blood=True), by=None)
    exported = command("export_visits")
    visit.delete()
    assert counts(import_visits(exported)) == (1, 0, 0, 0)
    assert Visit.objects.get().no_blood
    assert counts(import_visits("cycle_id,date,e2_pg_ml,no_blood\nA-1,2025-03-06,600,yes\n")) == (0, 1, 0, 0)
    assert counts(import_visits(exported)) == (0, 0, 1, 0)
    assert not Visit.objects.get().no_blood


@pytest.mark.parametrize(
    ("row", "kind", "column"),
    [
        ("A,A-9,2025-03-07,12", "rejected", "cycle_id"),
        ("B,A-1,2025-03-07,12", "rejected", "patient_id"),
        ("A,,2024-03-07,12", "rejected", "patient_id"),
        ("A,A-1,2025-02-27,12", "rejected", "date"),
        ("A,A-1,2025-03-06,12", "rejected", "date"),
        ("A,A-1,,12", "rejected", "date"),
        ("A,A-1,2025-03-07,12x3", "rejected", "follicles_left"),
        ("A,A-1,2025-03-07,1.8,12", "warnings", "follicles_left"),
        ("a,,2025-03-07,12,,,,,,12", "warnings", "dose_iu"),
    ],
)
def test_a_bad_row_is_named_and_the_others_stand(row, kind, column, cycle, import_visits):
    report = import_visits(VISITS + row + "," * (10 - row.count(",")))
    assert [(each["row"], each["column"]) for each in report[kind]] == [(5, column)]
    assert report["imported"] == (4 if kind == "warnings" else 3)


def test_doses_that_begin_midway_give_no_total(cycle, import_visits):
    report = import_visits(VISITS.replace("A,A-1,2025-03-01,,,,,,,150,\n", ""))
    assert "counts as her first" in report["warnings"][0]["reason"]
    assert row_of(cycle).keys().isdisjoint({"total_dose_iu", "stimulation_days"})


def test_an_erased_patients_ids_do_not_come_back_in_the_report(import_visits):
    erased.remember(make_patient(), "patient_id", ["A"])
    assert counts(import_visits(VISITS)) == (0, 0, 0, 3)
    assert "A-1" not in str(Import.objects.values().get())


def test_a_clinics_own_sheet_is_mapped_checked_and_imported_on_the_page(cycle, administrator, signed_in, run_jobs):
    sheet = "MRN;Scan date;Left ovary;Right ovary;E2 (pmol/L);P4 (nmol/L)\nA;06.03.2025;12 11,5 9;12,5;1835,5;1,59\n"
    browser = signed_in(administrator)
    page = browser.post(reverse("history"), {"file": SimpleUploadedFile("scans.csv", sheet.encode())}, follow=True)
    assert "12 11.5 9" in page.text
    source = Import.objects.get()
    browser.post(reverse("import_columns", args=[source.pk]), {"rows_are": "visits", "check": ""})
    run_jobs()
    assert "Each row is one visit" in browser.get(source.get_absolute_url()).text
    browser.post(reverse("import_file", args=[source.pk]))
    run_jobs()
    visit = Visit.objects.valid().get()
    assert (visit.follicles_right, visit.e2_pg_ml, visit.progesterone_ng_ml, visit.source) == ([12.5], 500, 0.5, "file")
    assert b"12 11.5 9" in browser.post(reverse("export"), {"format": "visits"}).content


def test_predict_answers_each_cycle_as_at_its_last_visit_without_any_record(predict):
    rows = "B,B-1,2025-03-09,13(3),0,5,,,,,\nA,A-1,2025-03-08,15 13,15,,,,1.6,,\nC,C-1,2025-03-09,12x3,12,,,,,,\n"
    first, second, third = predict("stimulation", VISITS.replace(HEADER, HEADER + rows))
    assert (first["cycle_id"], first["follicles_11"], first["trigger_ready"], first["alerts"]) == ("B-1", 3, False, [])
    assert (second["follicles_11"], second["trigger_ready"]) == (7, True)
    assert second["alerts"] == ["ohss_risk", "high_progesterone"]
    assert [day["in_window"] for day in first["days"]] == [3, 3, 3]
    assert all(day["low"] <= day["mature_oocytes"] <= day["high"] for day in second["days"])
    assert {day["trigger_drug"] for day in second["days"]} == {"none_chosen"}
    assert "Row 4, follicles_left" in third["declined"]


def test_a_file_that_is_not_of_visits_is_refused_by_its_cause(import_visits):
    with pytest.raises(CommandError, match="column named date"):
        import_visits("patient_id,age\nA,34\n")
