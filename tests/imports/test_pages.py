from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import AuditEvent, OwnField
from apps.cycles.models import Cycle
from apps.imports.asking.page import key_of
from apps.imports.models import Import, SavedMapping
from apps.jobs import upkeep
from apps.jobs.models import Job
from tests.building import as_rows
from tests.workbooks import xlsx

OURS = "Ref,Alter,Datum,Endo,Quelle,Labor\nA,33,03/04/2023,0.9,1,Nord\nB,41,05/06/2023,1.1,2,Süd\n"


@pytest.fixture
def browser(signed_in, administrator, run_jobs):
    client = signed_in(administrator)

    class Browser:
        def upload(self, content, **more):
            file = SimpleUploadedFile("ours.csv", content.encode() if isinstance(content, str) else content)
            return self.post(reverse("history"), {"file": file, **more})

        def post(self, address, data=None):
            response = client.post(address, data, follow=True)
            if "job" in response.context:
                run_jobs()
                return client.get(Job.objects.last().result_url)
            return response

        def answer(self, response, button="check", fields=None, **answers):
            """Posts the page of columns as it stands, but for these changes."""
            mapping = response.context["page"].mapping
            chosen = {header: column.field for header, column in mapping.columns.items()} | (fields or {})
            data = {f"field-{key_of(header)}": field for header, field in chosen.items()}
            data |= {name: getattr(mapping, name) for name in ("rows_are", "date_order", "sheet", "encoding")}
            return self.post(response.wsgi_request.path, {**data, "name": "Ours", button: "", **answers})

        def press(self, action):
            return self.post(reverse(f"{action}_file", args=[Import.objects.last().pk]))

        get = staticmethod(client.get)

    return Browser()


def test_a_history_file_is_checked_and_then_imported_by_a_job_that_is_safe_to_repeat(browser, run_jobs, administrator):
    checked = browser.upload("age\n33\n<b>\n")
    assert "Nothing is saved yet" in checked.text
    assert "&lt;b&gt;" in checked.text
    assert not Cycle.objects.exists()
    upload = Import.objects.get().upload

    browser.press("import")
    Job.objects.update(state="queued")
    run_jobs()
    assert "imported or discarded already" in browser.press("import").text
    assert Cycle.objects.count() == 1
    upkeep.tidy()
    assert not upload.storage.exists(upload.name)
    assert list(AuditEvent.objects.filter(kind="file").values_list("action", "by")) == [
        ("history.uploaded", administrator.pk),
        ("history.imported", administrator.pk),
    ]
    assert "The import is undone" in browser.press("undo").text
    assert not Cycle.objects.valid().exists()


def test_what_the_file_does_not_settle_is_asked_and_the_answers_are_saved_and_used_again(browser, export):
    page = browser.upload(OURS)
    assert [place for place, _ in page.context["page"].questions] == [f"field-{key_of('Endo')}", "date_order"]
    assert ("2 cannot be read" in page.text, "Write the dates as" in page.text) == (True, False)
    page = browser.answer(page, fields={"Ref": "cycle_id", "Quelle": "egg_source", "Labor": "+"})
    assert len(page.context["page"].questions) == 3
    assert "Check the file first" in browser.press("import").text

    answers = {f"unit-{key_of('Endo')}": "cm", f"known-{key_of('Labor')}": "4", "date_order": "day_first"}
    answers |= {f"code-{key_of('Quelle1')}": "own", f"code-{key_of('Quelle2')}": "donor"}
    page = browser.answer(page, "show", **answers)
    assert "9 mm" in page.text
    assert "3 Apr 2023" in page.text
    assert browser.answer(page).context["report"]["imported"] == 2
    assert not OwnField.objects.exists()
    browser.press("import")
    second = as_rows(export())[1]
    assert [second[name] for name in ("start_date", "endometrium_mm", "egg_source", "labor")] == [
        *("2023-06-05", "11", "donor", "Süd")
    ]

    later = OURS.replace("0.9", "1.2")
    page = browser.upload(later)
    assert "The saved mapping “Ours” is used" in page.text
    report = browser.answer(page)
    assert report.context["changes"] == [{"row": 2, "column": "Endo", "before": "9", "after": "12"}]
    assert Cycle.objects.count() == 2


def test_a_downloaded_mapping_is_accepted_by_the_command_and_the_page(browser, import_mapped):
    browser.answer(browser.upload("Alter,Eizellen\n33,7\n"))
    browser.press("import")
    address = reverse("saved_mapping", args=[SavedMapping.objects.get().pk])
    downloaded = browser.get(address)
    assert import_mapped("Alter,Eizellen\n34,9\n", **downloaded.json())["imported"] == 1
    assert "The mapping is deleted" in browser.post(address).text
    page = browser.upload(
        "Alter,Eizellen\n35,9\n", mapping=SimpleUploadedFile("m.json", b'{"columns": {"Eizellen": null}}')
    )
    assert page.context["page"].mapping.columns["Eizellen"].field == ""


def test_every_problem_can_be_downloaded_and_stays_text(browser):
    browser.answer(browser.upload("years,=SUM(A1)\n" + "33,1\n" * 300), fields={"=SUM(A1)": "age"})
    rows = as_rows(browser.get(reverse("import_problems", args=[Import.objects.get().pk])).content.decode("utf-8-sig"))
    assert len(rows) == 300
    assert (rows[-1]["row"], rows[-1]["column"], rows[-1]["kind"]) == ("301", "'=SUM(A1)", "rejected")


def test_the_sheet_is_asked_for_and_its_columns_are_then_proposed(browser):
    page = browser.upload(xlsx(A=[["Age", "Eggs"], [33, 7]], B=[["Alter", "MII"], [34, 6], [35, 5]]))
    assert page.context["page"].questions[0][0] == "sheet"
    page = browser.answer(page, sheet="B")
    assert page.context["page"].mapping.columns["MII"].field == "mature_oocytes"
    assert "no sheet named" in browser.answer(page, sheet="C").text
    assert "within the first 50 rows" in browser.answer(page, header_row="x").text
    assert browser.answer(page, name="ours").context["report"]["imported"] == 2
    browser.press("import")
    assert "“ours” is used" in browser.upload(xlsx(Later=[["Alter", "MII"], [36, 4]])).text
    assert browser.upload("Age,Eggs\n33,7\n").context["source"].mapping_name == "ours 2"


@pytest.mark.parametrize(
    ("content", "mapping", "cause"), [(b"%PDF-1.4", None, "is a PDF"), (b"age\n33\n", b"{", "not JSON")]
)
def test_a_file_that_cannot_be_read_is_refused_at_once_and_not_kept(browser, content, mapping, cause):
    more = {"mapping": SimpleUploadedFile("m.json", mapping)} if mapping else {}
    assert cause in browser.upload(content, **more).text
    assert not Import.objects.exists()


def test_the_page_of_columns_reads_no_file_and_still_knows_the_whole_of_it(browser):
    page = browser.upload("Age,Start,Eggs\n" + "33,03/04/2023,7\n" * 500 + "34,14/04/2023,many\n" * 3)
    source = Import.objects.get()
    source.upload.storage.delete(source.upload.name)
    page = browser.answer(page, "show")
    assert page.context["page"].questions == []
    assert all(said in page.text for said in ("It has 503 rows", "<b>3 cannot be read", "3 Apr 2023"))
    browser.press("discard")
    assert Import.objects.get().excerpt == {}


def test_the_preview_joins_columns_that_have_different_numbers_of_values(browser):
    page = browser.upload("Age,Grade 1,Grade 2,AFC 1,AFC 2\n33,4AA,3BB,5,6\n34,4AB,3BB,7,6\n")
    assert "4AB+3BB" in page.text


def test_an_upload_that_has_no_excerpt_gets_one(browser):
    address = browser.upload(OURS).wsgi_request.path
    Import.objects.update(excerpt={})
    assert "Nord" in browser.get(address).text
    assert Import.objects.get().excerpt["height"] == 2


def test_a_wide_sheets_columns_are_shown_in_parts_and_the_others_keep_their_answers(browser):
    page = browser.upload("Alter," + ",".join(f"x{n}" for n in range(70)) + ",Endo\n33" + ",1" * 70 + ",0.9\n")
    assert (f"?part=1#field-{key_of('Endo')}" in page.text, ">x69<" in page.text) == (True, False)
    page = browser.post(page.wsgi_request.path, {"part": "1"})
    assert ">x69<" in page.text
    assert page.context["page"].mapping.columns["Alter"].field == "age"


def test_an_encoding_in_doubt_is_asked_about_and_the_answer_is_kept_for_next_month(browser):
    plain = "".join(f"P{number},33\n" for number in range(600))  # which are all that the page would otherwise see
    file = f"patient_id,age\n{plain}Muńoz,33\n".encode("cp1250")
    page = browser.answer(browser.upload(file))
    [(place, question)] = page.context["page"].questions
    assert (place, "Muñoz" in question, "Muńoz" in question, "--" in question) == ("encoding", True, True, False)
    page = browser.answer(page, encoding="cp1250")
    assert ("Muñoz" in page.text, "Muńoz" in page.text) == (False, True)
    assert "Windows-1250" in browser.answer(page).text
    browser.press("import")
    assert browser.answer(browser.upload(file)).context["report"]["unchanged"] == 601


def test_a_column_can_be_read_as_a_second_field_and_then_not(browser):
    page = browser.answer(browser.upload("Alter\n33\n"), **{f"again-{key_of('Alter')}": "on"})
    page = browser.answer(page, "show", fields={"Alter (second field)": "partner_age"})
    assert Import.objects.get().mapping["columns"] == {"Alter": ["age", "partner_age"]}
    browser.answer(page, "show", fields={"Alter (second field)": ""})
    assert Import.objects.get().mapping["columns"] == {"Alter": "age"}


def test_the_page_and_the_check_say_that_a_number_format_is_not_part_of_an_id(browser):
    page = browser.upload(xlsx([["Hosp No", "Age"], [1500, 33]]))
    assert "001500 is read as 1500" in page.text
    assert "cannot be shown" in browser.answer(page, name="a\0b").text
    assert "001500 is read as 1500" in browser.answer(page).text


def test_a_file_that_is_discarded_or_forgotten_leaves_the_disk(browser):
    uploads = []
    for _ in range(2):
        browser.upload("age\n33\n")
        uploads.append(Import.objects.last().upload)
    browser.press("discard")
    Import.objects.update(at=timezone.now() - timedelta(days=8))
    upkeep.tidy()
    assert "No file has been imported" in browser.get(reverse("history")).text
    assert not any(upload.storage.exists(upload.name) for upload in uploads)


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_an_export_is_audited_and_reads_back(signed_in, administrator, import_file, kind):
    import_file("patient_id,cycle_id,age\nMüller,A,33\n")
    response = signed_in(administrator).post(reverse("export"), {"format": kind})
    assert response["Content-Disposition"].endswith(f'.{kind}"')
    assert import_file(response.content)["unchanged"] == 1
    assert AuditEvent.objects.get(action="history.exported").by == administrator
