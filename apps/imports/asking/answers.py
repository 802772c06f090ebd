"""From the answers on the page of columns to a mapping."""

from typing import Any

from django.http import QueryDict

from apps.clinic.models import OwnField
from apps.imports.asking.page import SETTINGS, UNKNOWN, MappingPage, key_of
from apps.imports.asking.proposing import column_for, new_field
from apps.imports.mapping.document import AGAIN, Column, Mapping, NewField
from ivf.record.catalogue import FIELDS

NEW = "+"


def answered(page: MappingPage, data: QueryDict) -> tuple[Mapping, bool]:
    """The mapping that the posted page describes, and whether it now holds something that has not been seen."""
    header_row = data.get("header_row", "").strip() or "0"
    settings: dict[str, Any] = {name: data.get(name, "") for name in SETTINGS}
    settings["header_row"] = int(header_row) if header_row.isdecimal() and len(header_row) < 5 else -1
    mapping = Mapping.from_json({name: value for name, value in settings.items() if value})
    if mapping.of_visits != page.mapping.of_visits:  # it has other fields, which are proposed anew
        return mapping, True
    mapping.constants = {n: text for n in page.sheet.targets if (text := data.get(f"every-{n}", ""))}

    has_news = False
    for header in page.sheet.cells:
        key, old = key_of(header), page.mapping.columns.get(header, Column())
        chosen = data.get(f"field-{key}", old.field)  # a wide sheet's other columns are not on the page
        if chosen == NEW:
            chosen, about = new_field(page.sheet, header, {*page.sheet.targets, *FIELDS, *mapping.new_fields})
            mapping.new_fields[chosen], column, has_news = about, Column(chosen), True
        elif chosen not in page.sheet.targets:
            column = Column()
        elif chosen != old.field:
            column = column_for(page.sheet, header, page.sheet.targets[chosen], page.policy)
            has_news |= column != Column(chosen)
        else:
            column = Column(chosen, data.get(f"unit-{key}", old.unit), _codes_answered(page, header, old, data))
        if chosen in page.mapping.new_fields:
            known = data.get(f"known-{key}", "")
            when = NewField(known=int(known)) if known in map(str, OwnField.MOMENTS) else NewField()
            mapping.new_fields[chosen] = page.mapping.new_fields[chosen] | when
        if column.field or header in page.sheet.table.columns:
            mapping.columns[header] = column
        if f"again-{key}" in data:
            mapping.columns[header + AGAIN], has_news = Column(), True
    return mapping, has_news


def _codes_answered(page: MappingPage, header: str, old: Column, data: QueryDict) -> dict[str, str]:
    codes = dict(old.codes)
    if f"field-{key_of(header)}" not in data:
        return codes
    for code in page.shown(header).codes:
        if answer := data.get(code.key, code.means).strip():
            codes[code.cell] = "" if answer == UNKNOWN else answer
        else:
            codes.pop(code.cell, None)
    return codes
