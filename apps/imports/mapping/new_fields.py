"""Fields of the clinic's own that a mapping adds."""

from django.db import transaction

from apps.clinic.models import OwnField, User
from apps.clinic.own_fields import Definition, save_own_field
from apps.embryos.history import history
from apps.imports.mapping.sheet import Sheet
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write


def try_new_fields(sheet: Sheet) -> None:
    """Refuses, before anything is written, fields that could not be added."""
    if sheet.new_fields:
        with clinical_write():
            add_new_fields(sheet, by=None)
            transaction.set_rollback(True)


def add_new_fields(sheet: Sheet, by: User | None) -> None:
    for name in sheet.new_fields:
        field = sheet.mapping.own_field(name)
        definition = Definition(
            name=field.name,
            label=field.label,
            kind=field.kind,
            known=field.known,
            unit=field.unit,
            options=field.options,
        )
        try:
            if field.has_a_standard_name and any(name in row for row in history().values()):
                raise Refused("A standard field that is in use has this name. Read the column as that, or rename it.")
            save_own_field(OwnField(), definition, by=by)
        except Refused as refusal:
            raise Refused(f"The new field {name}: {refusal}", *sheet.headers_of.get(field.key, [])[:1]) from None
