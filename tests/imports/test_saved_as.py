"""Files as clinics save them: in other encodings, calendars and shapes."""

import io
import zipfile
from contextlib import suppress
from datetime import date

import pytest
import xlsxwriter
import xlwt
from django.core.management import CommandError

from apps.imports.models import Import
from apps.privacy.erasing import erase_patient
from ivf.errors import Ambiguous
from tests.building import as_rows
from tests.imports.test_reading import rows
from tests.workbooks import ods, xlsx

TEXTS = {
    "cp1250": "Ł-101;34;długi\nŻ-102;36;krótki łagodny\n",
    "cp1251": "К-101;34;антагонист\nК-102;36;длинный\n",
    "gbk": "P1;34;拮抗剂\nP2;36;长方案\n",
    "cp1252": "Müller;34;verlängert\nSøren;36;süd\n",
    "cp1257": "Bērziņa;34;īss\nĶēniņa;36;garš\n",
}
HEADER = "patient_id;age;protocol\n"


def lines(export):
    return [f"{row['patient_id']};{row['age']};{row['protocol']}" for row in as_rows(export())]


@pytest.mark.parametrize(
    ("encoding", "named"),
    [*((f"cp{page}", f"Windows-{page}") for page in (1250, 1251, 1252, 1257)), ("gbk", "GBK")],
)
def test_text_that_is_not_unicode_is_read_and_its_encoding_is_named(import_file, export, encoding, named):
    [warning] = import_file((HEADER + TEXTS[encoding]).encode(encoding))["warnings"]
    assert named in warning["reason"]
    assert lines(export) == TEXTS[encoding].splitlines()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Hélène modifié Muñoz Peña Niccolò Irène Ibáñez à José Müller Gonçalves"),
        ("cp1250", "Kovačić Kamińska Bălan Dvořák Győző"),
        ("cp1254", "Şahin Ayşe Doğan"),
        ("cp1251", "К-101 Б-7 да"),
        ("mac-roman", "Hélène Müller"),
    ],
)
def test_a_few_accents_are_read_rightly_or_asked_about(encoding, words):
    for word in words.split():
        with suppress(Ambiguous):
            assert rows(f"patient_id,age\n{word},33\n".encode(encoding))[0]["patient_id"] == word


def test_an_encoding_in_doubt_is_asked_for_only_if_it_changes_what_is_kept(import_file, export):
    assert import_file("cycle_id,age,notes\nC1,33,Muñoz\n".encode("cp1252"))["imported"] == 1
    file = f"{HEADER}Muñoz;34;long\n".encode("cp1252")
    with pytest.raises(CommandError, match=r'"Muñoz" in Windows-1252.*"Muńoz" in Windows-1250.*--encoding cp1252'):
        import_file(file)
    assert import_file(file, "--encoding", "cp1252")["warnings"] == []
    assert as_rows(export())[-1]["patient_id"] == "Muñoz"


@pytest.mark.parametrize("saved_as", ["cp1257", "utf-8", "utf-16"])
def test_a_mapping_sets_the_encoding_of_whatever_is_not_unicode(import_mapped, export, saved_as):
    assert import_mapped(f"{HEADER}Bērziņa;34;īss\n".encode(saved_as), encoding="Windows-1257")["warnings"] == []
    assert lines(export) == ["Bērziņa;34;īss"]


@pytest.mark.parametrize("encoding", ["nonsense", "hex", "utf\0"])
def test_an_unknown_encoding_is_refused(import_mapped, encoding):
    with pytest.raises(CommandError, match="encoding"):
        import_mapped("age\n33\n", encoding=encoding)


@pytest.mark.parametrize("plain_rows", [0, 9000])
def test_utf_8_is_never_taken_for_anything_else_and_an_accent_is_found_however_late(plain_rows):
    start = "age,amh_ng_ml,notes\n" + "33,1,nothing of note\n" * plain_rows
    assert [row["amh_ng_ml"] for row in rows(f"{start}27,≥23,\n41,≤0.1,\n".encode())[-2:]] == [(23, ">"), (0.1, "<")]
    assert rows(f"{start.replace('notes', 'protocol')}33,1,длинный\n".encode("cp1251"))[-1]["protocol"] == "длинный"


@pytest.mark.parametrize("typed", ["2023年3月14日", "２０２３年３月１４日", "2023년 3월 14일", "２０２３／３／１４"])
def test_east_asian_dates_and_full_width_signs_are_read(typed):
    [row] = rows(f"start_date,age,amh_ng_ml,embryo_grades,protocol\n{typed},３４．５,＜０．１,４ＡＡ,\\N\n".encode())
    assert row == rows(b"start_date,age,amh_ng_ml,embryo_grades\n2023-03-14,34.5,<0.1,4AA\n")[0]


def test_spaces_that_do_not_break_and_accents_that_are_stored_apart_make_no_difference():
    header = "age,total_dose_iu,protocol\n"
    typed = f"{header}33,2\u00a0250,tre\u0300s\u00a0long\n33,1\u202f875,\uff4c\uff4f\uff4e\uff47\n"
    assert rows(typed.encode()) == rows(f"{header}33,2250,très long\n33,1875,long\n".encode())


def xlsx_from_1904(cells):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"date_1904": True}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(cells):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def xls_from_1904(cells):
    workbook = xlwt.Workbook()
    workbook.dates_1904, sheet = True, workbook.add_sheet("Cycles")
    for number, row in enumerate(cells):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def ods_from_1904(cells):
    start = b"<office:spreadsheet>"
    setting = (
        b'<table:calculation-settings><table:null-date table:date-value="1904-01-01"/></table:calculation-settings>'
    )
    with zipfile.ZipFile(io.BytesIO(ods(cells))) as plain, zipfile.ZipFile(content := io.BytesIO(), "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(start, start + setting))
    return content.getvalue()


@pytest.mark.parametrize(
    ("write", "serial"),
    [(xlsx, 44999.0), (xlsx_from_1904, 43537.0), (xls_from_1904, 43537.0), (ods_from_1904, 43537.0)],
)
def test_a_date_held_as_a_plain_number_counts_from_the_workbooks_own_first_day(write, serial):
    assert rows(write([["start_date", "age"], [serial, 33.0]]))[0]["start_date"] == date(2023, 3, 14)


def test_sheets_for_several_years_go_in_together_and_a_problem_names_its_sheet(import_file, command):
    header = ["patient_id", "age", "bmi"]
    years = {"IVF 2021": [header, ["A", 33, 22]], "IVF 2022": [["Title"], header[::-1], [23, 34, "B"], ["x", 35, "C"]]}
    file = xlsx(**years, Notes=[["Read me"]])
    assert 'Warning: row 4 of sheet "IVF 2022", bmi' in command("import_history", "--dry-run", file=file)
    report = import_file(file)
    skipped, problem = report["warnings"]
    assert (report["imported"], problem["sheet"], problem["row"]) == (3, "IVF 2022", 4)
    assert 'not "Notes"' in skipped["reason"]
    erase_patient("C", reason="She asked", by=None)
    assert Import.objects.get().report["warnings"] == [skipped]


def test_other_sheets_go_in_together_on_request_and_a_missing_column_is_named(import_mapped):
    first = [["cycle_id", "age", "bmi"], ["A", 33, 22], ["B", 33, 22]]
    file = xlsx(**{"2021": first, "2022": [["cycle_id", "age"], ["B", 34], ["C", 35]]})
    with pytest.raises(CommandError, match="for all of them together"):
        import_mapped(file)
    report = import_mapped(file, sheet="*")
    assert report["imported"] == 2
    assert 'Sheet "2022" has no such column' in report["warnings"][0]["reason"]
    assert 'Rows 3 of sheet "2021", 2 of sheet "2022" have the same cycle ID' in report["rejected"][0]["reason"]


def test_columns_with_one_heading_are_numbered_and_only_grades_are_joined(proposed, import_mapped, export):
    file = "Age,Grade,Grade,Eggs,Eggs,Notes,Notes\n33,4AA,3BB,7,7,a,b\n"
    mapping = proposed(file)
    assert (mapping["columns"]["Grade (2)"], mapping["columns"]["Eggs (1)"]) == ("embryo_grades", None)
    import_mapped(file, **mapping)
    assert as_rows(export())[0]["embryo_grades"] == "4AA+3BB"


@pytest.mark.parametrize("header", ["Treatment", "Method", "Type"])
def test_one_column_feeds_both_the_type_of_cycle_and_the_insemination(proposed, import_mapped, export, header):
    file = f"Hosp No,Age,{header}\nA,33,IVF\nB,33,ICSI\nC,33,FET\n"
    report = import_mapped(file, **proposed(file))
    assert report["warnings"] == report["cautions"] == []
    found = [(row["patient_id"], row["cycle_type"], row.get("insemination")) for row in as_rows(export())]
    assert found == [("A", "fresh", "ivf"), ("B", "fresh", "icsi"), ("C", "frozen", None)]


@pytest.mark.parametrize(
    ("cells", "field"),
    [("1 2 3", None), ("1 1 2", None), ("1st 2nd", None), ("C1 C2", "cycle_id"), ("1001 1002", "cycle_id")],
)
def test_a_count_of_her_cycles_is_not_proposed_as_the_cycle_id(proposed, cells, field):
    assert proposed("Age,Cycle\n" + "".join(f"33,{cell}\n" for cell in cells.split()))["columns"]["Cycle"] == field


def test_a_long_note_is_no_fault_of_a_quotation_mark():
    assert rows(b"age,notes\n33," + b"x" * 200_000 + b"\n") == [{"age": 33}]
