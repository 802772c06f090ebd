"""Large history files in and out, as CSV and as workbooks, and those that are too large."""

import io
import subprocess
import time
import zipfile
from functools import partial
from itertools import cycle, islice
from statistics import median

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from apps.clinic.models import User
from apps.imports.files.limits import MOST_ROWS
from apps.imports.models import Import
from apps.imports.saving.undoing import undo_import
from benchmarks.measuring import command, new_clinic, scratch_file, seconds, show
from benchmarks.register import as_file, shuffled_rows
from tests.building import simulated_file
from tests.installation import Installation
from tests.workbooks import typed_rows, xlsx

ROWS = 60_000


def imports(clinic):
    """Each into an empty clinic. The last stays, to be exported and undone."""
    simulated = simulated_file(ROWS)
    files = {"the UK register": as_file(shuffled_rows()), "simulated, with grades and results": simulated}
    for name, content in files.items():
        for kind, saved in {"XLSX": xlsx(typed_rows(content.decode())), "CSV": content}.items():
            into = clinic if saved is simulated else Installation(settings.DATA / f"{len(content)}-{kind}")
            into.run("migrate")
            run = command(into, "import_history", scratch_file("history", saved))
            show(f"import_history, {run.printed.splitlines()[-1].split(':')[0]}, {kind} ({name})", run)
    show("import_history, the same file again", command(clinic, "import_history", settings.DATA / "history"))
    show("export_history, CSV", command(clinic, "export_history"))
    show("export_history, XLSX", command(clinic, "export_history", "--xlsx", settings.DATA / "export.xlsx"))


def page_of_columns():
    """In this process, for the largest sheet and for the widest."""
    browser = Client(headers={"host": "localhost"})
    browser.force_login(User.objects.create_user("columns", is_administrator=True))
    header, *rows = simulated_file(ROWS // 10).replace(b"age", b"Alter", 1).splitlines(keepends=True)
    files = {
        f"{MOST_ROWS:,} rows": header + b"".join(islice(cycle(rows), MOST_ROWS)),
        "1,000 columns": b"Alter" + b",x%d" * 999 % tuple(range(999)) + (b"\n33" + b",12" * 999) * 500,
    }
    for name, content in files.items():
        address = browser.post(reverse("history"), {"file": SimpleUploadedFile("sheet.csv", content)}).url
        assert b"Alter" in browser.get(address).content
        times = [seconds(partial(browser.get, address)) for _ in range(11)]
        show(f"the page of columns, median, for {name}", f"{1000 * median(times):.0f} ms")


def refusals(clinic):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(201 * 2**20))
    files = {
        "a CSV of 201 MB": lambda: b"age\n" + bytes(201 * 2**20),
        "a CSV of 1,500,000 rows (190 MB)": lambda: (
            b"age" + b",x%d" * 41 % tuple(range(41)) + (b"\n33" + b",12" * 41) * 1_500_000
        ),
        "a CSV of 52,000 rows and 1,000 columns": lambda: (
            b"age" + b",x%d" * 999 % tuple(range(999)) + (b"\n33" + b",12" * 999) * 52_000
        ),
        "a CSV of 1,001 columns": lambda: b"age" + b",x%d" * 1000 % tuple(range(1000)),
        "a workbook of 201 MB unpacked": packed.getvalue,
        "a workbook of 500,100 rows": lambda: xlsx([["age"], *[[33]] * 500_100]),
        "a workbook with one cell in its far corner": lambda: xlsx(
            [["age"]], lambda sheet: sheet.write(2**20 - 1, 2**14 - 1, 1)
        ),
    }
    for name, make in files.items():
        path, start = scratch_file("refused", make()), time.perf_counter()
        try:
            command(clinic, "import_history", path)
        except subprocess.CalledProcessError as refusal:
            megabytes = int(refusal.stderr.split()[-1]) / 1024
            show(f"refusing {name}", f"{time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")
        else:
            show(f"refusing {name}", "IT WAS NOT REFUSED")


def main():
    clinic = new_clinic()
    imports(clinic)
    refusals(clinic)
    undoing = seconds(lambda: undo_import(Import.objects.first(), by=None))
    show(f"undoing the import of {ROWS:,} rows", f"{undoing:.1f} s")
    page_of_columns()


if __name__ == "__main__":
    main()
