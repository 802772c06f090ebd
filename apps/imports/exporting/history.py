"""The clinic's records as a history file."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from apps.clinic import audit
from apps.clinic.models import Policy, User
from apps.embryos.history import history
from apps.imports.exporting.deidentifying import deidentify
from apps.imports.mapping.targets import column_names
from apps.imports.reading.columns import can_be_read
from apps.imports.reading.spelling import spelled, writer_of
from ivf.record.catalogue import Catalogue, Field
from ivf.record.outcomes import implied
from ivf.record.rows import Row, by_name, outcome_in
from ivf.record.values import UNSETTLED, Number, unmistakable
from ivfclinic.plumbing.cells import escape

if TYPE_CHECKING:
    from _typeshed import SupportsWrite


def export_history(file: "SupportsWrite[str]", *, by: User | None, deidentified: bool = False) -> None:
    catalogue, rows = _export("csv", deidentified, by)
    write_history(file, rows, catalogue)


def write_history(file: "SupportsWrite[str]", rows: Sequence[Row], catalogue: Catalogue) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(column_names(catalogue).values())
    writer.writerows(zip(*(_column(field, rows) for field in catalogue.values()), strict=True))


def export_workbook(*, by: User | None, deidentified: bool = False) -> bytes:
    """Numbers and dates are cells of their kind. All else is text, so that an ID keeps its leading zeros."""
    from xlsxwriter import Workbook  # slow to import

    catalogue, rows = _export("xlsx", deidentified, by)
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet, places = workbook.add_worksheet("History"), {name: place for place, name in enumerate(catalogue)}
        numeric = {name for name, field in catalogue.items() if isinstance(field.kind, Number)}
        sheet.write_row(0, 0, list(column_names(catalogue).values()), workbook.add_format({"bold": True}))
        sheet.set_column(0, len(catalogue), 14)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows, 1):
            for name, text in spelled(row).items():
                if isinstance(day := row.get(name), date):
                    sheet.write_datetime(number, places[name], day)
                elif name in numeric and text[0] not in "<>":
                    sheet.write_number(number, places[name], float(text))
                elif text.startswith("<r>"):  # the library would take this for its own markup
                    sheet.write_rich_string(number, places[name], text[0], text[1], text[2:])
                else:
                    sheet.write_string(number, places[name], escape(text))
    return content.getvalue()


def _export(kind: str, deidentified: bool, by: User | None) -> tuple[Catalogue, list[Row]]:
    catalogue, rows = Policy.current().catalogue, list(history().values())
    for row in rows:
        for name in implied(outcome_in(row)):
            by_name(row).setdefault(name, 0)
    details = {"rows": len(rows), "format": kind, "deidentified": deidentified}
    audit.record("history.exported", by=by, kind=audit.Kind.FILE, after=details)
    return catalogue, deidentify(rows, catalogue) if deidentified else rows


def _column(field: Field, rows: Sequence[Row]) -> Iterator[str]:
    @cache  # most columns have few distinct values
    def cell(value: object) -> str:
        if value is None:
            return ""
        text = writer_of(field.name)(value)
        if (
            isinstance(field.kind, Number)
            and unmistakable(text) != text
            and not can_be_read(field.kind, text, UNSETTLED)
        ):
            return unmistakable(text)
        return escape(text)

    return map(cell, [row.get(field.name) for row in rows])
