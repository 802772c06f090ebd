import io
from contextlib import nullcontext
from itertools import product

import pytest
from django.db import transaction

from apps.cycles.models import Cycle
from apps.embryos.actions import record_outcome, record_transfer
from apps.embryos.models import Outcome, Transfer
from apps.imports.mapping.sheet import read_sheet
from apps.imports.models import Import
from apps.imports.reading.rows import read_lines
from apps.imports.saving.undoing import undo_import
from apps.learning.cohort import clinic_treatments
from ivf.errors import Refused
from ivf.record.as_of import complete
from ivf.record.catalogue import OUTCOME_STEPS
from ivf.record.treatment import from_row
from tests.building import as_rows, days_ago, make_cycle, make_embryos, to_row
from tests.dashboard.test_indicators import scores, shares
from tests.imports.test_importing import counts

STEPS = f"cycle_id,age,embryos_transferred,{','.join(OUTCOME_STEPS)}\n"


def lines_in(file):
    return read_lines(read_sheet(io.BytesIO(file.encode())), 1)


def steps_of(treatment):
    return [treatment.value(name) for name in OUTCOME_STEPS]


@pytest.fixture
def outcome(db):
    cycle = make_cycle(clinic_id="A", start_date=days_ago(320))
    return record_transfer(cycle, [make_embryos(cycle, "4AA")[0].pk], on=days_ago(300), by=None).outcome


@pytest.mark.parametrize(
    ("cells", "results", "reported"),
    [
        ("pos NEG Positive negative Y n +ve -ve", [True, False] * 4, 0),
        ("1 0", [True, False], 0),
        ("+ - –", [True, False, False], 0),
        ("pos neg -", [True, False, None], 0),
        ("+ neg -", [True, False, None], 0),
        ("pos -", [True, None], 1),
        ("1 0 250 <5 neg", [None, None, None, None, False], 4),
        ("1 2", [None, None], 2),
        ("+/- pos", [None, True], 1),
    ],
)
def test_a_pregnancy_test_is_read_as_clinics_write_it_and_a_level_never_is(cells, results, reported):
    lines = lines_in("age,hcg_positive\n" + "".join(f"33,{cell}\n" for cell in cells.split()))
    assert [line.row.get("hcg_positive") for line in lines] == results
    assert sum(bool(line.problems) for line in lines) == reported


@pytest.mark.parametrize(
    ("header", "cells", "field"),
    [
        ("Preg test", "pos neg", "hcg_positive"),
        ("β-hCG", "+ -", "hcg_positive"),
        ("hCG", "1 0 0 312", None),
        ("hCG", "5000 10000", None),
        ("hCG (IU/L)", "312 1.2", "hcg_iu_l"),
        ("No. of sacs", "0 1 2", "sacs"),
        ("FH", "0 1", "heartbeats"),
        ("Trigger", "hCG Agonist dual", "trigger_drug"),
        ("Trigger", "2024-01-05 2024-02-07", None),
        ("Follicles >=11 mm", "8 21", "trigger_follicles"),
        ("P4 at trigger (nmol/L)", "1.9 2.4", {"field": "trigger_progesterone_ng_ml", "unit": "nmol/L"}),
        ("Trigger P4", "1.9 2.4 3.8 5.1", {"field": "trigger_progesterone_ng_ml", "unit": "?"}),
    ],
)
def test_a_column_is_proposed_only_where_its_values_bear_out_its_name(proposed, header, cells, field):
    file = f"age,{header}\n" + "".join(f"33,{cell}\n" for cell in cells.split())
    assert proposed(file)["columns"][header] == field


@pytest.mark.parametrize(
    ("cells", "known"),
    [
        ("neg,,,,", [False, 0, 0, 0, 0]),
        ("pos,0,,,", [True, 0, 0, 0, 0]),
        ("pos,,,,", [True, None, None, None, None]),
        (",,1,0,", [None, None, 1, 0, None]),
    ],
)
def test_files_and_records_imply_the_same(import_file, cells, known):
    import_file(file := f"{STEPS}A,33,1,{cells}\n")
    assert steps_of(*clinic_treatments()) == steps_of(*complete(line.row for line in lines_in(file))) == known
    assert Outcome.objects.filter(Outcome.SCANNED).exists() == (known[2] is not None)


def test_a_file_is_refused_exactly_what_the_form_is(outcome):
    refused = 0
    for values in product([None, False, True], [None, 0, 1], [None, 0, 1], [None, 1], [None, 1]):
        cells = ",".join("" if value is None else str(int(value)) for value in values)
        [line] = lines_in(f"{STEPS}A,33,1,{cells}\n")
        with transaction.atomic():
            with pytest.raises(Refused, match="cannot follow") if line.is_rejected else nullcontext():
                record_outcome(outcome, dict(zip(OUTCOME_STEPS, values, strict=True)), version=1, by=None)
            refused += line.is_rejected
            transaction.set_rollback(True)
    # Four pairs of first steps rule out the 10 of 12 later steps with a fetus. A sac after a negative test always is.
    assert refused == 4 * 10 + 12


def test_a_file_cannot_add_a_birth_to_a_negative_test_in_the_app(import_file, outcome):
    record_outcome(outcome, {"hcg_positive": False}, version=1, by=None)
    assert "negative pregnancy test" in import_file("cycle_id,age,live_births\nA,34,1\n")["rejected"][0]["reason"]


def test_an_export_spells_out_a_negative_test_and_is_no_news_when_imported(import_file, export, outcome):
    record_outcome(outcome, {"hcg_positive": False}, version=1, by=None)
    assert steps_of(from_row(*as_rows(export()))) == ["no", "0", "0", "0", "0"]
    assert counts(import_file(export())) == counts(import_file("cycle_id,age,heartbeats\nA,34,0\n")) == (0, 0, 1, 0)
    assert Outcome.objects.get().row == {"hcg_positive": False}


def test_correcting_a_negative_test_takes_back_what_it_implied_and_can_be_undone(import_file):
    import_file(f"{STEPS}A,33,1,neg,,,,\n")
    report = import_file(f"{STEPS}A,33,1,pos,,1,,\n")
    assert (counts(report), report["warnings"]) == ((0, 1, 0, 0), [])
    assert steps_of(*clinic_treatments()) == [True, None, 1, None, None]
    undo_import(Import.objects.last(), by=None)
    assert Outcome.objects.get().row == {"hcg_positive": False}


def test_a_test_in_a_cycle_with_no_embryo_transferred_makes_no_transfer(import_file):
    assert counts(import_file(file := f"{STEPS}A,33,0,neg,,,,\nB,33,0,pos,,,,\n")) == (1, 0, 0, 1)
    assert counts(import_file(file)) == (0, 0, 1, 1)
    assert (Cycle.objects.get().no_transfer, Transfer.objects.count()) == ("no_embryo", 0)


def test_the_findings_at_trigger_come_in_raise_alerts_and_go_out(import_file, export, predict):
    file = "age,trigger_drug,trigger_follicles,trigger_progesterone_ng_ml\n33,Agonist,7+8,4.77 nmol/L\n33,hCG,9,<0.2\n"
    assert [answer["alerts"] for answer in predict("chance", file)] == [["ohss_risk", "high_progesterone"], []]
    import_file(file)
    found = [[cell for name, cell in row.items() if name.startswith("trigger")] for row in as_rows(export())]
    assert found == [["1.5", "15", "agonist"], ["<0.2", "9", "hcg"]]


def transfers():
    return "".join(Transfer.objects.valid().order_by("pk").values_list("cycle__clinic_id", flat=True))


def test_a_sheet_with_no_scan_after_a_negative_test_is_read_rightly_as_proposed(import_mapped, proposed, samples):
    file = (samples / "saved-as" / "negative-tests.csv").read_text()
    assert import_mapped(file, **proposed(file))["warnings"] == []
    rows = list(map(to_row, clinic_treatments()))
    assert [row["heartbeats"] for row in rows] == [1, 0, 0, 0] * 3
    assert [row["patient_id"] for row in rows if row["cycle_type"] == "frozen"] == ["T1", "T6", "T11"]
    assert shares(scores())["implantation_blastocyst"] == (3, 9)


def test_a_column_of_only_ivf_and_icsi_is_not_taken_for_the_cycle_type(proposed):
    assert proposed("age,Treatment\n33,IVF\n34,ICSI\n")["columns"]["Treatment"] == "insemination"


def test_a_freeze_all_with_no_birth_is_no_transfer(import_mapped, proposed, samples):
    file = (samples / "saved-as" / "log-january.csv").read_text()
    [warning] = import_mapped(file, **proposed(file))["warnings"]
    assert (warning["row"], warning["column"], "shows no transfer" in warning["reason"]) == (4, "Live birth", True)
    assert [transfer.cycle.patient.clinic_id for transfer in Transfer.objects.order_by("pk")] == ["H001", "H002"]
    assert counts(import_mapped(file, **proposed(file))) == (0, 0, 3, 0)


BARE = "cycle_id,age,fertilised,embryos_frozen,embryos_transferred,transfer_day,hcg_positive,live_births\n"


@pytest.mark.parametrize(
    ("cells", "is_transfer", "ending", "births", "reported"),
    [
        ("5,,1,,,0", True, "", 0, 0),
        ("5,,,5,,0", True, "", 0, 0),
        ("5,,,,pos,0", True, "", 0, 0),
        ("5,,,,,1", True, "", 1, 0),
        ("5,,,,,0", False, "", None, 1),
        ("5,,,,neg,", False, "", None, 1),
        ("5,3,,,,0", False, "", None, 1),
        ("5,3,0,,,0", False, "deferred", None, 1),
        ("5,0,,,,0", False, "no_embryo", 0, 0),
        ("5,,0,,,0", False, "no_embryo", 0, 0),
        ("0,,,,neg,", False, "no_embryo", 0, 0),
    ],
)
def test_only_an_embryo_a_day_or_a_pregnancy_proves_a_transfer(
    import_file, export, cells, is_transfer, ending, births, reported
):
    assert len(import_file(file := f"{BARE}A,33,{cells}\n")["warnings"]) == reported
    [row] = map(to_row, clinic_treatments())
    assert (bool(transfers()), Cycle.objects.get().no_transfer, row.get("live_births")) == (is_transfer, ending, births)
    assert counts(import_file(file)) == counts(import_file(export())) == (0, 0, 1, 0)


def test_a_history_of_outcomes_alone_is_one_of_transfers_unless_there_was_no_embryo(import_file):
    assert import_file("cycle_id,age,oocytes,live_births\nA,33,9,0\nB,33,0,0\nC,33,9,\n")["warnings"] == []
    assert transfers() == "A"


@pytest.mark.parametrize(("failures", "kept"), [(3, 3), (30, 0)])
def test_failures_without_embryos_are_kept_where_pregnancies_lack_them_too(import_file, failures, kept):
    report = import_file(f"{BARE}A,33,,,1,5,,0\nB,33,,,,,,1\n" + "".join(f"{n},33,,,,,,0\n" for n in range(failures)))
    assert Transfer.objects.count() == 2 + kept
    assert len(report["warnings"]) == (1 if kept else failures)


def test_a_later_file_adds_an_outcome_or_a_transfer_and_takes_none_away(import_file):
    import_file(f"{BARE}A,33,,,1,5,,\nB,33,,,,,,0\n")
    import_file("cycle_id,age,live_births\nC,33,0\n")
    report = import_file(f"{BARE}A,33,,,,,,0\nB,33,,,1,5,,0\nC,33,,,,,,0\n")
    assert (counts(report), sorted(transfers())) == ((0, 2, 1, 0), ["A", "B", "C"])
    assert "one is on record" in report["warnings"][-1]["reason"]


def test_no_birth_does_not_turn_a_freeze_all_on_record_into_a_failure(import_file):
    make_cycle(clinic_id="A", no_transfer="deferred")
    assert "has not failed" in import_file("cycle_id,age,live_births\nA,34,0\n")["warnings"][0]["reason"]
    assert Cycle.objects.get().no_transfer == "deferred"
