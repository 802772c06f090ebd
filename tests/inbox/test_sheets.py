from datetime import date

from django.urls import reverse

from apps.clinic.files import remove_loose
from apps.clinic.models import AuditEvent, Policy
from apps.clinic.revisions import changed_since, latest_revision
from apps.cycles.actions import save_cycle
from apps.cycles.models import Cycle, Dose, Visit
from apps.cycles.visits import save_dose, save_visit
from apps.embryos.actions import record_transfer
from apps.embryos.dish import Entry, dish_of, dish_version, save_dish
from apps.embryos.models import Outcome, Transfer
from apps.embryos.reading import transferred_by
from apps.imports.actions import import_history, start_job
from apps.imports.models import Import
from apps.imports.saving.undoing import obstacle, undo_import
from apps.inbox import actions
from apps.inbox.backlog import catch_up
from apps.inbox.models import Item
from apps.inbox.presenters import line_of
from apps.patients.models import Link, Patient
from apps.privacy.erasing import erase_patient
from tests.building import days_ago, make_cycle, make_patient


def export(**cells):
    row = {"patient_id": "P1", "cycle_id": "C1", "patient_name": "Anna Muller", "date_of_birth": "1990-03-14"}
    row |= {"start_date": days_ago(30), "amh_ng_ml": 2.1, "afc": 14, "oocytes": 9} | cells
    return f"{','.join(row)}\n{','.join(map(str, row.values()))}\n"


def dish():
    return [(embryo.grade.spelling, embryo.state) for embryo in dish_of(Cycle.objects.get(clinic_id="C1"))]


def agree(by):
    item = Item.objects.waiting().get()
    return actions.answer(item, item.question, "yes", by=by)


def test_nightly_exports_give_every_piece_of_advice_and_the_outcome_with_nothing_typed(take_in, signed_in, clinician):
    assert take_in(export(dish_day=3, dish_grades="8C1+8C2+6C3")) == "filed"
    assert Patient.objects.values_list("name", "date_of_birth").get() == ("Anna Muller", date(1990, 3, 14))
    day_5 = {"dish_day": 5, "dish_grades": "4AA+3BB+arrested"}
    assert [take_in(export(**day_5)), take_in(export(**day_5, oocytes="9.0"))] == ["filed", "unchanged"]
    browser, cycle = signed_in(clinician), Cycle.objects.get()
    assert all(browser.get(reverse(page, args=[cycle.pk])).status_code == 200 for page in ("consultation", "dose"))
    assert "4AA" in browser.get(reverse("plan", args=[cycle.pk])).text

    done = day_5 | {"dish_states": "transferred+frozen+discarded", "transferred_numbers": 1}
    done |= {"transfer_date": days_ago(12), "embryos_transferred": 1, "embryo_grades": "4AA", "transfer_day": 5}
    assert take_in(export(**done)) == "filed"
    assert dish() == [("4AA", "Transferred"), ("3BB", "Frozen on day 5"), ("arrested", "Discarded")]
    assert take_in(export(**done, hcg_positive="pos")) == "filed"
    assert Outcome.objects.get().hcg_positive is True

    frozen = {
        "cycle_id": "C2",
        "cycle_type": "frozen",
        "source_cycle_id": "C1",
        "start_date": days_ago(5),
        "oocytes": "",
    }
    take_in(export(**done, hcg_positive="neg"))
    assert take_in(export(**frozen, transferred_numbers="2.0", transfer_date=days_ago(0))) == "filed"
    assert [embryo.number for embryo in transferred_by(Transfer.objects.get(cycle__clinic_id="C2"))] == [2]


def test_an_old_copy_of_a_sheet_undoes_nothing(take_in):
    assert [take_in(export()), take_in(export(oocytes=10)), take_in(export())] == ["filed", "filed", "unchanged"]
    assert Cycle.objects.get().oocytes == 10


def test_a_clash_with_what_was_typed_waits_once_and_either_side_can_win(take_in, clinician):
    take_in(export())
    save_cycle(cycle := Cycle.objects.get(), {"oocytes": 11}, version=cycle.version, by=clinician)
    assert [take_in(export(oocytes=10)), take_in(export(oocytes=10, afc=15))] == ["waiting", "waiting"]
    item = Item.objects.waiting().get()
    assert (item.reason, Cycle.objects.get().oocytes) == ("Her record has 11.", 11)
    actions.set_aside(item, item.question, by=clinician)
    assert take_in(export(oocytes=10, afc=16)) == "filed"
    assert take_in(export(oocytes=12)) == "waiting"
    agree(clinician)
    assert Cycle.objects.get().oocytes == 12


def test_an_embryologists_change_stands_until_someone_says_otherwise(take_in, embryologist):
    take_in(export(dish_day=5, dish_grades="4AA+3BB"))
    cycle = Cycle.objects.get()
    save_dish(cycle, [Entry(1, {5: "4AB"})], version=dish_version(dish_of(cycle)), by=embryologist)
    assert take_in(export(dish_day=5, dish_grades="4AA+4BB")) == "filed"
    assert take_in(export(dish_day=5, dish_grades="5AA+4BB")) == "waiting"
    assert [grade for grade, _ in dish()] == ["4AB", "4BB"]
    agree(embryologist)
    assert [grade for grade, _ in dish()] == ["5AA", "4BB"]
    assert take_in(export(dish_day=5, dish_grades="4BB")) == "waiting"


def test_a_row_of_another_name_or_birth_date_is_left_out_until_it_is_confirmed(take_in, anna, nurse):
    assert take_in(export(date_of_birth="1990-04-13")) == take_in(export(patient_name="Anna Meier")) == "waiting"
    assert not Cycle.objects.exists()
    agree(nurse)
    assert take_in(export(patient_name="Anna Meier")) == "filed"
    assert Patient.objects.get().name == "Anna Muller"


def test_her_name_and_birth_date_under_a_new_id_make_no_second_patient(take_in, anna):
    assert (take_in(export(patient_id="P11")), Patient.objects.count()) == ("waiting", 1)


def test_nor_do_they_under_two_new_ids_of_one_sheet(take_in, db):
    second, double = (
        export(**ids).partition("\n")[2] for ids in ({"cycle_id": "C2"}, {"patient_id": "P2", "cycle_id": "C3"})
    )
    assert (take_in(export() + second + double), Patient.objects.count(), Cycle.objects.count()) == ("waiting", 1, 2)


def test_names_are_filed_together_under_the_rules_of_the_form(take_in, db, django_assert_max_num_queries):
    def sheet(numbers):
        rows = "".join(f"P{n},C{n},Zoë Number{n},1990-03-14,{days_ago(30)}\n" for n in numbers)
        return f"patient_id,cycle_id,patient_name,date_of_birth,start_date\n{rows}"

    make_cycle(make_patient(clinic_id="P0", name="", date_of_birth=None), start_date=date(1999, 1, 1))
    with django_assert_max_num_queries(200):
        assert take_in(sheet(range(300))) == "filed"
    assert Patient.objects.matching("zoe").filter(date_of_birth=date(1990, 3, 14)).count() == 299
    assert Patient.objects.values_list("name", "date_of_birth").get(clinic_id="P0") == ("", None)
    assert AuditEvent.objects.get(action="patient.changed", patient__clinic_id="P7").after["name"] == "Zoë Number7"


def test_a_nightly_sheet_makes_today_think_again_only_of_those_it_changed(take_in, db):
    other = export(patient_id="P2", cycle_id="C2", patient_name="Eva Lind").partition("\n")[2]
    take_in(export() + other)
    last_night = latest_revision()
    take_in(export(oocytes=10) + other)
    assert changed_since(last_night) == {Patient.objects.get(clinic_id="P1").pk}


def undo_the_last():
    undo_import(Import.objects.published().filter(journal__isnull=False).latest("revision"), by=None)


def test_sheets_with_names_embryos_and_a_transfer_are_undone_in_turn_and_can_come_again(take_in, db):
    her = make_patient(clinic_id="P1", name="", date_of_birth=None)
    make_cycle(her, clinic_id="C1", start_date=days_ago(30), age=36)
    day_3 = export(dish_day=3, dish_grades="8C1+8C2")
    day_5 = export(
        dish_day=5,
        dish_grades="4AA+3BB+3BC",
        dish_states="transferred+frozen+frozen",
        transferred_numbers=1,
        transfer_date=days_ago(12),
    )
    assert [take_in(day_3), take_in(day_5)] == ["filed", "filed"]
    whole = dish()
    undo_the_last()
    assert (dish(), Transfer.objects.valid().count()) == ([("8C1", "In culture"), ("8C2", "In culture")], 0)
    undo_the_last()
    assert (dish(), Patient.objects.values_list("name", "folded_name", "date_of_birth").get()) == ([], ("", "", None))

    assert [take_in(day_3), take_in(day_5)] == ["filed", "filed"]
    assert (dish(), Patient.objects.get().name) == (whole, "Anna Muller")
    assert [embryo.number for embryo in dish_of(Cycle.objects.get())] == [1, 2, 3]


def test_a_sheet_is_not_undone_from_under_later_work(take_in, embryologist):
    take_in(export(dish_day=5, dish_grades="4AA+3BB", dish_states="frozen"))
    source, cycle = Import.objects.get(), Cycle.objects.get()
    recipient = make_cycle(make_patient(clinic_id="R"), cycle_type="frozen", egg_source="donor")
    Link.objects.create(patient=recipient.patient, other=cycle.patient, role="donor")
    assert obstacle(source) == ""
    record_transfer(recipient, [dish_of(cycle)[1].pk], on=days_ago(0), by=embryologist)
    assert "transferred to patient R" in obstacle(source)
    save_dish(cycle, [Entry(1, {5: "4AB"}, storage="frozen")], version=dish_version(dish_of(cycle)), by=embryologist)
    assert "changed in the app" in obstacle(source)


def test_a_rejected_row_waits_until_a_later_sheet_puts_it_right(take_in):
    assert take_in(export(fertilised=12)) == "waiting"
    assert "more than Oocytes" in Item.objects.waiting().get().reason
    assert (take_in(export(fertilised=7)), Item.objects.waiting().count()) == ("filed", 0)


def test_a_value_that_cannot_be_read_is_not_lost_in_silence(take_in, db):
    assert take_in(export(amh_ng_ml="#VALUE!", start_date="2019-01-05", cycle_id="OLD")) == "filed"
    assert take_in(export(amh_ng_ml="#VALUE!")) == "waiting"
    assert (Item.objects.waiting().get().reason[:10], Cycle.objects.get(clinic_id="C1").oocytes) == ("amh_ng_ml:", 9)
    assert (take_in(export()), Item.objects.waiting().count()) == ("filed", 0)
    assert take_in(f"cycle_id,date,follicles_left,e2_pg_ml\nC1,{days_ago(22)},18 17,about 6400\n") == "waiting"
    assert Visit.objects.get().follicles_left == [18, 17]


def test_a_row_whose_birth_date_cannot_be_read_is_not_filed_on_its_id_alone(take_in, anna):
    assert (take_in(export(age=36, date_of_birth="1990-13-41")), Cycle.objects.count()) == ("waiting", 0)


def test_a_sheet_waits_for_its_mapping_and_later_ones_use_it(take_in, signed_in, administrator, run_jobs):
    sheet = "MRN;Cycle;Patient name;DOB;Cycle start;Eggs\nP1;C1;Anna Muller;14.03.1990;20.01.2026;{}\n"
    assert take_in(sheet.format(9)) == "waiting"
    browser = signed_in(administrator)
    page = browser.post(reverse("settle_sheet", args=[Item.objects.get().pk]), {"map": ""}, follow=True)
    source = page.context["source"]
    source.refresh_from_db()
    start_job(source, dry_run=False, by=administrator)
    run_jobs()
    catch_up()
    run_jobs()
    assert (Patient.objects.get().name, Item.objects.waiting().count()) == ("Anna Muller", 0)
    assert (take_in(sheet.format(10)), Cycle.objects.get().oocytes) == ("filed", 10)


def test_a_sheet_that_waited_does_not_undo_a_later_one(take_in):
    older = export(start_date="03/04/2026")
    assert [take_in(older), take_in(export(oocytes=10)), take_in(older)] == ["waiting", "filed", "refused"]


def test_erasure_discards_sheets_that_wait(take_in, anna, store):
    assert take_in("MRN,Alter\nP1,34\n") == "waiting"
    erase_patient("P1", reason="Asked", by=None)
    remove_loose()
    assert (store(), Item.objects.get().status) == ([], "refused")


def test_an_erasure_between_a_sheets_rows_and_its_embryos_is_not_written_over(take_in, db, monkeypatch):
    def import_and_erase(*arguments):
        report = import_history(*arguments)
        erase_patient("P1", reason="Asked", by=None)
        return report

    monkeypatch.setattr("apps.inbox.sheets.filing.import_history", import_and_erase)
    assert take_in(export(dish_day=5, dish_grades="4AA")) == "refused"
    assert [item.kind for item in Item.objects.all()] == ["sheet"]


def test_a_visits_sheet_is_checked_filed_and_never_clashes_silently(take_in, cycle, nurse):
    def visits(name="Anna Muller", left="14 12", dose=150):
        return f"patient_id,name,date,follicles_left,dose_iu\nP1,{name},{days_ago(1)},{left},{dose}\n"

    assert (take_in(visits(name="Berta Huber")), Visit.objects.count()) == ("waiting", 0)
    assert (take_in(visits()), Item.objects.waiting().count()) == ("filed", 0)
    visit, dose = Visit.objects.get(), Dose.objects.get()
    save_visit(visit, visit.event._replace(follicles_left=(15, 12)), version=visit.version, by=nurse)
    save_dose(dose, dose.event._replace(amount=175), version=dose.version, by=nurse)
    assert take_in(visits(left="16 12", dose=200)) == "waiting"
    for item in Item.objects.waiting():
        assert "visit of" in line_of(item, Policy()).detail
        actions.answer(item, item.question, "yes", by=nurse)
    assert (Visit.objects.get().follicles_left, Dose.objects.get().amount) == ([16, 12], 200)
