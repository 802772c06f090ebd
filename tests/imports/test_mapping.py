import csv
import json
import re
from collections import Counter
from datetime import date
from pathlib import Path

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from apps.clinic.models import OwnField
from apps.clinic.policy import revise_policy
from apps.cycles.models import Cycle
from apps.imports.mapping.targets import targets
from ivf.record.catalogue import FIELDS
from ivf.record.dates import BirthDate
from ivf.record.values import Notation
from tests.building import as_rows


@pytest.fixture
def imported(proposed, import_mapped, export):
    """The records that a file gives under the mapping that is proposed for it."""

    def run(file, *names, **changes):
        assert import_mapped(file, **proposed(file) | changes)["rejected"] == []
        return [tuple(row.get(name) for name in names) for row in as_rows(export())]

    return run


def test_a_german_sheet_with_its_own_names_units_and_codes(imported):
    file = (
        "Pat-Nr.;Geburtsdatum;Beginn;AMH (pmol/l);Raucherin;Zyklusart;Eizellen;Herzaktion;Bemerkung\n"
        "007;14.03.1990;14.03.2023;14,28;ja;frisch;999;nein;gut\n"
        "008;01.07.75;02.07.2015;<0,714;nein;Kryo;7;ja;\n"
    ).encode("cp1252")
    assert imported(file, "patient_id", "age", "amh_ng_ml", "smoker", "cycle_type", "oocytes", "heartbeats") == [
        ("007", "33", "2", "yes", "fresh", None, "0"),
        ("008", "40", "<0.1", "no", "frozen", "7", "1"),
    ]


@pytest.mark.parametrize(
    ("file", "grades"),
    [
        ("Age,Day,Exp,ICM,TE\n33,5,4,A,b\n34,5,2,,\n35,5,,,\n", ["4AB", "BL2", None]),
        ("Age,Day,Exp,ICM,TE\n33,5,4,1,2\n34,5,6,3,1\n", ["4AB", "6CA"]),
        ("Age,Day,Exp,ICM,TE\n33,5,3,0,1\n34,5,0,3,3\n", ["4AB", "BL1"]),
        ("Age,Day,Cells,Grade,Frag %\n33,3,8,1,\n34,3,7,2,10\n35,3,6,,\n", ["8C1", "7C2 10%", "6-cell"]),
        ("Age,Day,Cells,Exp,ICM,TE\n33,3,8,4,A,A\n34,5,8,4,A,A\n", ["8-cell", "4AA"]),
        ("Age,Embryo 1,Embryo 2\n33,4AA,3bb\n34,4AB,\n35,,5AA\n", ["4AA+3BB", "4AB", "ungraded+5AA"]),
        ("Age,Exp1,ICM1,TE1,Exp2,ICM2,TE2\n33,4,A,A,3,B,C\n34,5,B,A,,,\n", ["4AA+3BC", "5BA"]),
        ("Age,What went in\n33,4AA\n34,3BB\n", ["4AA", "3BB"]),
    ],
    ids=["letters", "from 1", "from 0", "cleavage", "both", "each embryo", "each embryo split", "by values"],
)
def test_grades_are_put_together(imported, file, grades):
    assert imported(file, "embryo_grades") == [(grade,) for grade in grades]


def test_half_a_grade_or_an_unlisted_code_is_reported(import_mapped):
    codes = {"field": "embryo.expansion", "codes": {"0": "1", "3": "4"}}
    columns = {"E": codes, "I": "embryo.inner_cell_mass", "T": "embryo.trophectoderm"}
    first, second = import_mapped("age,E,I,T\n33,3,A,\n34,5,A,A\n", columns=columns)["warnings"]
    assert (first["column"], "only one of its two letters" in first["reason"]) == ("E + I + T", True)
    assert (second["column"], "not among the codes" in second["reason"]) == ("E", True)


def test_one_embryos_pgt_result_is_not_given_to_the_other(imported):
    file = "Age,Grade 1,PGT 1,Grade 2,PGT 2\n33,4AA,euploid,4BB,\n34,4AA,mosaic,,\n"
    assert imported(file, "pgt") == [("euploid+untested",), ("mosaic",)]


def test_two_pgt_results_in_the_first_embryos_column_stand_only_if_the_other_is_blank(imported, import_mapped):
    header = "Age,Grade 1,PGT 1,Grade 2,PGT 2\n"
    assert imported(header + "33,4AA,euploid+mosaic,4BB,\n", "pgt") == [("euploid+mosaic",)]
    columns = {"Age": "age", "Grade 1": "embryo_grades", "Grade 2": "embryo_grades", "PGT 1": "pgt", "PGT 2": "pgt"}
    [rejected] = import_mapped(header + "34,4AA,euploid+mosaic,4BB,aneuploid\n", columns=columns)["rejected"]
    assert rejected["reason"] == "There are 3 PGT results for 2 embryos."


def test_a_row_for_each_embryo(imported):
    file = (
        "Cycle,Age,Day,Grade,Transferred,Heartbeats\n"
        "A,33,5,4AA,yes,2\nB,40,3,8C1,no,\nA,33,6,4CC,no,2\nA,33,5,3BB,yes,\nB,40,3,6C2,no,\n"
    )
    assert imported(file, "cycle_id", "embryos_transferred", "embryo_grades", "transfer_day", "heartbeats") == [
        ("A", "2", "4AA+3BB", "5", "2"),
        ("B", "0", None, None, None),
    ]


@pytest.mark.parametrize("again", ["A,33,4AA", "A,41,3BB", ",33,3BB\n,33,4BB"])
def test_a_cycle_id_given_twice_is_not_taken_for_a_second_embryo(proposed, again):
    assert proposed(f"cycle_id,age,embryo_grades\nA,33,4AA\n{again}\n")["rows_are"] == "cycles"


def test_embryo_rows_that_disagree_about_their_cycle_are_rejected(import_mapped):
    file = "patient_id,start_date,age,embryo_grades\nP,2020-01-01,33,4AA\nP,2020-01-01,34,4AB\nP,2021-01-01,34,4AA\n"
    report = import_mapped(file, rows_are="embryos")
    assert report["imported"] == 1
    assert [(entry["row"], entry["column"]) for entry in report["rejected"]] == [(2, "age")]


def test_columns_for_each_ovary_or_diagnosis_and_a_value_for_every_row(imported):
    ticks = {name: {"field": "diagnoses", "codes": {"1": name, "0": ""}} for name in ("male", "tubal")}
    columns = {"Age": "age", "L": "afc", "R": "afc", **ticks}
    file = "Age,L,R,male,tubal\n33,7,8,1,1\n34,7,,0,0\n"
    found = imported(file, "afc", "diagnoses", "cycle_type", columns=columns, constants={"cycle_type": "frozen"})
    assert found == [("15", "tubal+male", "frozen"), (None, None, "frozen")]


def test_a_column_becomes_a_field_of_the_clinics_own_only_with_the_import(import_mapped, export):
    new = {"vitamin_d": {"label": "Vitamin D", "kind": "number", "known": 1}}
    mapping = {"columns": {"Vit D": "vitamin_d"}, "new_fields": new}
    assert import_mapped("age,Vit D\n33,41.5\n", "--dry-run", **mapping)["warnings"] == []
    assert not OwnField.objects.exists()
    for _ in range(2):
        import_mapped("age,Vit D\n33,41.5\n", **mapping)
    assert [row["vitamin_d"] for row in as_rows(export())] == ["41.5"]


@pytest.mark.parametrize(
    ("file", "setting", "name", "value"),
    [
        ("age,start_date\n33,03/04/2023\n", {"date_order": "day_first"}, "start_date", "2023-04-03"),
        ("age,start_date\n33,03/04/2023\n", {"date_order": "month_first"}, "start_date", "2023-03-04"),
        ("age,start_date\n33,03/14/2023\n", {"date_order": "day_first"}, "start_date", "2023-03-14"),
        ("age;trigger_e2_pg_ml\n33;12,500\n", {"decimal_mark": "."}, "trigger_e2_pg_ml", "12500"),
        ("age;trigger_e2_pg_ml\n33;12,500\n", {"decimal_mark": ","}, "trigger_e2_pg_ml", "12.5"),
        ("start_date,date_of_birth\n03/04/2023,04/23/1990\n", {}, "start_date", "2023-03-04"),
        ("start_date,date_of_birth\n3. März 2023,1990-03-03\n", {}, "age", "33"),
    ],
)
def test_notation_is_settled_by_the_column_or_the_mapping_or_the_file(
    import_mapped, export, file, setting, name, value
):
    import_mapped(file, **setting)
    assert as_rows(export())[0][name] == value


@pytest.mark.parametrize(
    ("header", "cells", "unit"),
    [
        ("Endo", "0.9 1.1 0.8", "?"),
        ("Endo (cm)", "0.9 1.1", "cm"),
        ("Endo", "9 11 8", "mm"),
        ("AMH", "22 8 35 17", "?"),
        ("AMH", "2.2 0.8 3.5", "ng/mL"),
        ("Weight_lbs", "130 150", "lb"),
    ],
)
def test_a_unit_is_asked_for_unless_the_name_or_the_values_settle_it(proposed, header, cells, unit):
    file = f"Age,{header}\n" + "".join(f"33,{cell}\n" for cell in cells.split())
    assert proposed(file)["columns"][header]["unit"] == unit


def test_a_clinic_that_works_in_other_units_is_asked(proposed):
    revise_policy({"amh_unit": "pmol/L"}, reason="Ours", version=0, by=None)
    assert proposed("Age,AMH\n33,4\n")["columns"]["AMH"]["unit"] == "?"


def test_nothing_is_proposed_where_two_columns_claim_a_field_or_the_values_do_not_fit(proposed):
    columns = proposed("Age,Eggs,COC,Day,MaxDailyGn\n33,7,8,Monday,300\n34,7,8,14,300\n")["columns"]
    assert columns == {"Age": "age", "Eggs": None, "COC": None, "Day": None, "MaxDailyGn": None}


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"colums": {}}, '"colums", which is not one of'),
        ({"columns": []}, "not an object"),
        ({"columns": {"X": {"field": "bmi", "codes": {"1": 2}}}}, "not text"),
        ({"columns": {"X": "height"}}, "not a field"),
        ({"columns": {"Y": "bmi"}}, "which the file lacks"),
        ({"columns": {"X": "age", "age": "age"}}, "both read as Age"),
        ({"columns": {"X": {"field": "amh_ng_ml", "unit": "?"}}}, "Give the unit"),
        ({"columns": {"X": {"field": "amh_ng_ml", "unit": "kg"}}}, "ng/mL or pmol/L"),
        ({"columns": {"X": "date_of_birth", "age": None}}, "only with the start date"),
        ({"columns": {"X": "x"}, "new_fields": {"x": {"label": "X", "kind": "number"}}}, "Say when"),
        ({"columns": {"X": "x"}, "new_fields": {"x": {"label": "X", "kind": "essay", "known": 1}}}, "kind"),
        ({"columns": {"X": "x"}, "new_fields": {"x": {"label": "X", "kind": "choice", "known": 1}}}, "two different"),
        ({"constants": {"cycle_type": "warm"}}, "not one of: fresh, frozen"),
        ({"constants": {"age": "33"}}, "from a column too"),
        ({"rows_are": "embryos"}, "a cycle ID is needed"),
        ({"date_order": "dmy"}, "day_first"),
        ({"header_row": 9}, "Row 9 is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mapping_that_cannot_be_followed_names_the_cause(import_mapped, mapping, cause):
    with pytest.raises(CommandError, match=cause):
        import_mapped("age,X\n33,22\n", **mapping)
    assert not Cycle.objects.exists()


def test_the_manual_names_every_column_and_its_mapping_works(import_mapped, export):
    manual = (Path(__file__).parents[2] / "docs/running/history-file.md").read_text()
    assert [name for name in targets(FIELDS) if f"`{name}`" not in manual] == []
    mapping = json.loads(re.search(r"```json(.*?)```", manual, re.DOTALL)[1])
    assert import_mapped("Alter,AMH,Exp,ICM,TE,Vit D,Notes\n33,14.28,4,1,2,50,x\n", **mapping)["warnings"] == []
    expected = {"amh_ng_ml": "2", "embryo_grades": "4AB", "vitamin_d": "50", "cycle_type": "frozen"}
    assert as_rows(export())[0].items() >= expected.items()


def test_a_separator_that_the_file_does_not_settle_is_asked_for(import_mapped):
    with pytest.raises(CommandError, match="by a comma or by a semicolon"):
        import_mapped("age;x,bmi\n33;1,22\n")
    assert import_mapped("age;x,bmi\n33;1,22\n", separator=";")["imported"] == 1


@given(st.dates(date(1945, 1, 1), date(2005, 1, 1)), st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%d-%b-%y", "%Y%m%d"]))
def test_a_date_of_birth_reads_back_in_its_own_century(day, spelling):
    assert BirthDate().read(day.strftime(spelling), Notation(day_first=True)) == day


def test_the_kromp_sample_gives_its_known_counts_and_no_misread_value(samples, proposed, import_mapped, export, train):
    content = (samples / "spreadsheets" / "kromp-2023.csv").read_bytes()
    report = import_mapped(content, **proposed(content))
    dated = Counter(entry["column"] for entry in report["warnings"] if "Excel turned" in entry["reason"])
    assert (report["imported"], report["rejected"], dated) == (754, [], {"AMH": 501, "Endo": 144})

    rows = as_rows(export())
    assert [sum(row[name] == "1" for row in rows) for name in ("heartbeats", "live_births")] == [261, 234]
    for row, typed in zip(rows, csv.DictReader(content.decode("cp1252").splitlines(), delimiter=";"), strict=True):
        for name, cell in {"amh_ng_ml": typed["AMH"], "endometrium_mm": typed["Endo"]}.items():
            assert row.get(name, "") == ("" if re.search("[A-Z]", cell) else cell.replace(" ", ""))
        letters = "".join("ABC"[int(code)] for code in (typed["ICM_silver"], typed["TE_silver"]) if code != "3")
        assert row["embryo_grades"].removeprefix("BL") == f"{int(typed['EXP_silver']) + 1}{letters}"
    assert "no better than age alone" in train("transfer")["verdict"]


def test_the_stat2data_sample_goes_in_without_its_highest_dose_as_a_starting_dose(samples, imported):
    content = (samples / "spreadsheets" / "stat2data-fertility.csv").read_bytes()
    rows = imported(content, "age", "afc", "trigger_e2_pg_ml", "total_dose_iu", "oocytes", "starting_dose_iu")
    assert (len(rows), rows[0]) == (333, ("40", "51.5", "1427", "2700", "25", None))


# By line of typed-values.csv: what is exported, or a part of the reason for leaving it out.
TYPED_VALUES = [
    *("4AA", "4AB", "4BB", "5AB", "5AB", "4CC", "4C2", "8C1", "8C2", "8C 10%", "EB", "morula", "4BB+4BB", "4AA+3BB"),
    *("Give the day", "Excel turned", "<0.01", "<0.01", "1.25", "2.1008", None, "Excel turned", ">3000", "1250", "15"),
    *("total dose", "centimetres", "2023-03-14", "day or the month first", "2023-04-03", "2023-04-03"),
    *("code for missing", None),
]


@pytest.mark.parametrize(("place", "expected"), list(enumerate(TYPED_VALUES)))
def test_each_line_of_the_typed_values_reads_as_it_says(samples, import_file, export, place, expected):
    lines = list(csv.DictReader((samples / "spreadsheets" / "typed-values.csv").read_text("utf-8").splitlines()))
    names = {"grade": "embryo_grades", "amh": "amh_ng_ml", "trigger_e2": "trigger_e2_pg_ml", "date": "start_date"}
    names |= {"starting_dose": "starting_dose_iu", "endometrium": "endometrium_mm"}
    name = names.get(lines[place]["field"], lines[place]["field"])
    cells = {"age": "33", name: lines[place]["typed"]}
    try:
        report = import_file("\t".join(cells) + "\n" + "\t".join(cells.values()))
        reasons = [entry["reason"] for entry in report["warnings"] + report["rejected"]]
    except CommandError as refusal:
        reasons = [str(refusal)]
    row = next(iter(as_rows(export())), {})
    assert len(lines) == len(TYPED_VALUES)
    assert row.get(name) == expected if not reasons else name not in row and expected in reasons[0]
    assert row.get("transfer_day") == ("6" if "d6" in lines[place]["typed"].lower() else None)


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Age (partner)", 41),
        ("Oocytes (MII)", 9),
        ("AFC (left)", 7),
        ("Duration of infertility (months)", 18),
        ("Prolactin (mU/L)", 90),
    ],
)
def test_words_or_a_foreign_unit_in_brackets_are_not_passed_over(proposed, header, value):
    columns = json.dumps(proposed(f"DOB,Start date,{header}\n1992-01-01,2023-01-01,{value}\n")["columns"])
    assert not any(f'"{name}"' in columns for name in ("age", "oocytes", "afc", "infertility_years", "prolactin_ng_ml"))


def test_a_unit_that_is_not_known_is_asked_about_and_a_known_one_is_not(proposed):
    columns = proposed("Age (years),AMH (pM)\n33,7.1\n")["columns"]
    assert "age" in json.dumps(columns["Age (years)"])
    assert columns["AMH (pM)"]["unit"] not in ("ng/mL", "")


def test_an_age_that_her_date_of_birth_contradicts_is_rejected(import_file):
    report = import_file("age,date_of_birth,start_date\n45,1990-01-01,2021-03-14\n31,1990-01-01,2021-03-14\n")
    assert [(entry["row"], entry["column"]) for entry in report["rejected"]] == [(2, "age")]


def test_outcomes_for_each_embryo_are_refused_since_they_would_hide_twins(import_mapped):
    with pytest.raises(CommandError, match="each embryo's"):
        import_mapped(
            "cycle_id,age,embryo_grades,heartbeats\nA,33,4AA,1\nA,33,4BB,1\nB,34,4AA,1\nB,34,4BB,0\n",
            rows_are="embryos",
        )
