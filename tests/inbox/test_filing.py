import json
from itertools import permutations
from zipfile import ZipFile

import pytest
from django.db import transaction

from apps.clinic.models import AuditEvent
from apps.cycles.models import Measurement, Visit
from apps.cycles.results import correct_result, record_results
from apps.cycles.visits import save_visit
from apps.embryos.actions import record_transfer
from apps.embryos.models import Outcome
from apps.inbox import actions
from apps.inbox.backlog import catch_up
from apps.inbox.keeping import keep_results
from apps.inbox.models import Item, LabCode
from apps.inbox.reading.messages import read_results
from apps.privacy.erasing import erase_patient
from apps.privacy.exporting import export_patient
from apps.privacy.holdings import Holdings, look_up
from apps.tvus.models import Recording
from ivf.record import stimulation
from ivf.record.values import Reading
from tests.building import days_ago, make_cycle, make_embryos, make_patient, row_of
from tests.inbox.sending import E2, HCG, LH, PROGESTERONE, follicle, oru, ovary, report
from tests.tvus.files import jpeg_dicom, scan_pictures


def results():
    return list(Measurement.objects.valid().values_list("name", "value"))


def waiting():
    return Item.objects.waiting().get()


def settle(given, by):
    return actions.answer(item := waiting(), item.question, given, by=by)


def test_a_result_reaches_advice_with_its_source_and_a_repeat_changes_nothing(take_in, cycle):
    message = oru(" p 1", value="14.28", unit="pmol/L", ago=30, order="A")
    assert take_in(message) == "filed"
    assert row_of(cycle)["amh_ng_ml"] == Reading(2)
    assert Measurement.objects.values_list("source", "date").get() == ("feed", days_ago(30))
    assert AuditEvent.objects.filter(action="inbox.filed", patient=cycle.patient).count() == 1
    again = oru(" p 1", value="14.28", unit="pmol/L", ago=30, order="A", at="1100")
    assert [take_in(message), take_in(again), Measurement.objects.get().version] == ["unchanged", "unchanged", 1]


def test_a_result_goes_to_the_baseline_or_a_visit_by_its_date(take_in, cycle):
    assert take_in(oru(code=E2, value="40", unit="pg/mL", ago=8) + oru(code=E2, value=">3000", unit="pg/mL")) == "filed"
    assert take_in(oru(code=PROGESTERONE, value="3.18", unit="nmol/L")) == take_in(report()) == "filed"
    assert results() == [("baseline_e2_pg_ml", 40)]
    expected = stimulation.Visit(
        days_ago(0), (15,), (18, 14), e2_pg_ml=Reading(3000, ">"), progesterone_ng_ml=Reading(1)
    )
    assert Visit.objects.get().event == expected


def test_a_luteal_result_is_no_baseline_unless_her_next_cycle_had_started(take_in, anna):
    make_cycle(anna, retrieval_date=days_ago(6))
    assert take_in(oru(code=E2, value="150", unit="pg/mL")) == "refused"
    assert (results(), Visit.objects.count()) == ([], 0)
    make_cycle(anna, start_date=days_ago(1))
    catch_up()
    assert results() == [("baseline_e2_pg_ml", 150)]


@pytest.mark.parametrize(
    ("message", "hold"),
    [
        ({"patient": "P2"}, "unknown_patient"),
        ({"patient": ""}, "unknown_patient"),
        ({"name": "Meier^Anna"}, "identity"),
        ({"born": "19900413"}, "identity"),
        ({"code": "AMH2^AMH^L"}, "unmapped"),
        ({"status": "P"}, "preliminary"),
        ({"status": ""}, "preliminary"),
        ({"value": "40"}, "questioned"),
        ({"value": "400"}, "unfit"),
        ({"unit": ""}, "unfit"),
        ({"taken": ""}, "unfit"),
        ({"ago": -2}, "unfit"),
        ({"code": PROGESTERONE}, "no_place"),
        ({"code": HCG, "unit": "IU/L"}, "no_place"),
    ],
)
def test_nothing_is_filed_on_a_guess(take_in, anna, message, hold):
    assert take_in(oru(**message)) == "waiting"
    assert (waiting().hold, results()) == (hold, [])
    assert "unexpected" not in take_in.reason


def test_a_test_message_and_another_type_are_refused(take_in, anna):
    assert take_in(oru(rest="T|2.5")) == take_in(oru(type="ADT^A01")) == take_in(b"%PDF-1.4\n\0\1") == "refused"
    assert take_in(b"") == take_in("Dear colleague\n") == "refused"


@pytest.mark.parametrize(("last", "standing"), [("C", [("amh_ng_ml", 3)]), ("W", [])])
def test_a_late_message_does_not_undo_a_correction(anna, last, standing):
    versions = [("P", "1", "0800"), ("F", "2", "0900"), (last, "3", "1000")]
    messages = [read_results(oru(value=value, status=status, at=at, order="A")) for status, value, at in versions]
    resent = read_results(oru(value="2", at="1200", order="A"))
    for order in permutations(messages):
        with transaction.atomic():
            for message in (*order, resent):
                keep_results(message, "laboratory")
            assert results() == standing
            transaction.set_rollback(True)


def test_a_correction_is_made_in_place_and_one_of_the_date_moves_it(take_in, cycle):
    take_in(oru(code=LH, value="5", unit="IU/L", ago=8, order="A"))
    take_in(oru(code=LH, value="6", unit="IU/L", ago=8, order="A", status="C", at="1000"))
    assert list(Measurement.objects.values_list("value", "version")) == [(6, 2)]
    assert take_in(oru(code=LH, value="6", unit="IU/L", ago=1, order="A", status="C", at="1100")) == "filed"
    assert (results(), Visit.objects.valid().get().lh_iu_l) == ([], 6)
    assert take_in(oru(code=LH, value="", order="A", status="D", at="1200", taken="")) == "filed"
    assert not Visit.objects.valid().exists()


def test_a_value_known_to_be_wrong_goes_while_its_correction_waits(take_in, anna, nurse):
    take_in(oru(order="A"))
    assert (take_in(oru(order="A", value="21", status="C")), results()) == ("waiting", [])
    settle("yes", nurse)
    assert results() == [("amh_ng_ml", 21)]


def test_a_preliminary_result_is_filed_when_it_is_made_final(take_in, anna):
    take_in(oru(order="A", status="P"))
    assert take_in(oru(order="A", status="U", value="", unit="")) == "filed"
    assert (results(), Item.objects.waiting().count()) == ([("amh_ng_ml", 2.1)], 0)


def test_what_someone_typed_is_never_overwritten_or_doubled_silently(take_in, cycle, nurse):
    record_results(cycle.patient, {"amh_ng_ml": (Reading(2.1), "ng/mL")}, on=days_ago(30), by=nurse)
    assert take_in(oru(value="15", unit="pmol/L", ago=30, order="A")) == "unchanged"
    assert take_in(oru(ago=30, order="A", status="W")) == "waiting"
    assert results() == [("amh_ng_ml", 2.1)]
    settle("yes", nurse)
    assert results() == []

    save_visit(Visit(cycle=cycle), stimulation.Visit(days_ago(0), (12,), e2_pg_ml=Reading(900)), by=nurse)
    assert (take_in(report()), take_in.reason) == ("waiting", "Her record has left ovary 12 mm.")
    settle("yes", nurse)
    assert Visit.objects.get().event == stimulation.Visit(days_ago(0), (15,), (18, 14), e2_pg_ml=Reading(900))


def test_a_correction_asks_before_it_replaces_an_edit(take_in, anna, nurse):
    take_in(oru(order="A"))
    correct_result(Measurement.objects.get(), (Reading(2.5), "ng/mL"), on=days_ago(0), version=1, by=nurse)
    assert take_in(oru(order="A", at="0930")) == "unchanged"
    assert take_in(oru(order="A", value="3", status="C", at="1000")) == "waiting"
    assert results() == [("amh_ng_ml", 2.5)]


@pytest.fixture
def transferred(anna):
    cycle = make_cycle(anna, start_date=days_ago(30))
    record_transfer(cycle, [make_embryos(cycle, "4AA")[0].pk], on=days_ago(14), by=None)
    return lambda: Outcome.objects.values_list("hcg_positive", "hcg_iu_l", "hcg_date").get()


def hcg(value, ago=3, **more):
    return oru(code=HCG, value=value, unit="IU/L", ago=ago, **more)


def test_the_first_pregnancy_test_stands_and_can_be_corrected(take_in, transferred):
    assert (take_in(hcg("<1", order="A")), transferred()) == ("filed", (False, 1, days_ago(3)))
    assert Outcome.objects.get().hcg_comparator == "<"
    assert (take_in(hcg("210", order="A", status="C")), transferred()) == ("filed", (True, 210, days_ago(3)))
    assert [take_in(hcg("480", ago=1)), take_in(hcg("2", ago=0))] == ["unchanged", "waiting"]
    assert transferred() == (True, 210, days_ago(3))


@pytest.mark.parametrize(("value", "ago"), [("12", 3), ("<10", 3), ("2", 7)])
def test_a_person_reads_a_borderline_or_early_test(take_in, transferred, nurse, value, ago):
    assert (take_in(hcg(value, ago)), transferred()) == ("waiting", (None, None, None))
    settle("negative", nurse)
    assert transferred()[0] is False


def test_a_code_is_mapped_once_and_a_wrong_mapping_leaves_nothing_behind(take_in, anna, administrator):
    take_in(oru(code="G1^Gonadotrophin^L", value="6", unit="U/L"))
    for analyte, expected in (("lh", [("lh_iu_l", 6)]), ("none", []), ("fsh", [("fsh_iu_l", 6)])):
        actions.map_code(LabCode.objects.get(), analyte, by=administrator)
        catch_up()
        assert results() == expected
    assert take_in(oru(code="G1^Gonadotrophin^L", value="7", unit="U/L", ago=40)) == "filed"


def test_what_waits_is_filed_once_she_and_her_cycle_are_recorded(take_in, db):
    take_in(report())
    her = make_patient(clinic_id="P1")
    catch_up()
    assert waiting().hold == "no_place"
    make_cycle(her, start_date=days_ago(8))
    catch_up()
    assert Visit.objects.get().source == "feed"


def test_a_spelling_of_her_name_is_confirmed_once(take_in, anna, nurse):
    take_in(oru(name="Mueller^Anna") + oru(name="Mueller^Anna", ago=9))
    actions.answer(item := Item.objects.first(), item.question, "yes", by=nurse)
    assert (take_in(oru(name="Mueller^Anna", ago=20)), len(results())) == ("filed", 3)
    assert take_in(oru(name="Mueller^Anna", born="19910101", ago=30)) == "waiting"


def test_a_later_report_of_a_study_replaces_the_earlier_in_any_order(take_in, cycle):
    take_in(report())
    assert take_in(report([ovary("left", follicle(16))], ContentTime="0830")) == "filed"
    assert take_in(report(ContentTime="0810")) == "unchanged"
    assert Visit.objects.get().event == stimulation.Visit(days_ago(0), (16,))


def test_a_cine_becomes_one_recording_that_waits_for_its_marks(take_in, anna, store, tmp_path):
    named = {"PatientID": "P1", "StudyDate": f"{days_ago(0):%Y%m%d}"}
    assert take_in(jpeg_dicom(tmp_path / "short", scan_pictures()[:9], **named).read_bytes()) == "refused"
    cine = jpeg_dicom(tmp_path / "cine", scan_pictures(), **named).read_bytes()
    assert take_in(cine) == "waiting"
    cycle = make_cycle(anna)
    assert [take_in(cine), take_in(cine)] == ["filed", "unchanged"]
    recording = Recording.objects.get()
    assert (recording.cycle, recording.source, recording.marking) == (cycle, "feed", None)
    assert not Item.objects.exclude(file="").exists()


def test_someone_known_only_to_the_inbox_can_be_erased_and_is_not_brought_back(take_in, db):
    take_in(oru("OTHER-1~P9"))
    assert look_up("p9")
    erase_patient("p9", reason="Asked", by=None)
    assert not Item.objects.exists()
    assert take_in(oru("P9")) == take_in(report(patient="P9")) == "refused"
    assert "P9" not in str(Item.objects.values_list())


def test_her_copy_has_no_result_that_names_another_woman_under_her_id(take_in, anna):
    another = {"name": "Lopez^Berta", "born": "19850102", "value": "7.77"}
    assert take_in(oru()) == "filed"
    take_in(oru(order="A", status="P", **another))
    take_in(oru(order="A", at="1000", **another))
    take_in(oru(code="X1^Unmapped^L", **another))
    copied = json.loads(ZipFile(export_patient(Holdings("P1"), by=None)).read("records.json"))["inbox"]
    assert (Item.objects.count(), [item["content"]["value"] for item in copied]) == (4, ["2.1"])


def test_erasure_takes_every_version_of_what_names_her_under_another_patients_id(take_in, anna):
    make_patient(clinic_id="P2", name="Berta Lopez")
    twin = make_patient(clinic_id="P3", name=anna.name, date_of_birth=anna.date_of_birth)
    take_in(oru("P2", order="A", status="P"))
    take_in(oru("P2", order="A", at="1000"))
    take_in(oru("P3", status="P"))
    erase_patient("P1", reason="Asked", by=None)
    assert [item.patient for item in Item.objects.all()] == [twin]
