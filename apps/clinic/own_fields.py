"""Fields that a clinic adds to the catalogue."""

from typing import TypedDict

from django.dispatch import Signal

from apps.clinic import audit, records
from apps.clinic.models import OwnField, User
from ivf.errors import Refused
from ivf.record.values import code_of, is_blank
from ivfclinic.plumbing.turns import clinical_write

MOST_OWN_FIELDS = 300
FIXED = {"name", "kind", "unit"}

# Sent with `field`, as it is stored, before it is retired or said to be known later. A receiver may return a warning.
change_proposed = Signal()


class Definition(TypedDict, total=False):
    """What is left out stays as it is."""

    label: str
    name: str
    kind: str
    known: int
    unit: str
    lowest: float | None
    highest: float | None
    options: str
    prominent: bool
    retired: bool


@clinical_write()
def save_own_field(field: OwnField, definition: Definition, *, by: User | None) -> OwnField:
    """Its name, kind and unit are fixed, and its choices only grow, so that stored values keep their meaning."""
    before, after = audit.differences(field, definition)
    if field.pk and (fixed := after.keys() & FIXED):
        raise Refused("This cannot be changed. Retire the field and add another.", fixed.pop())
    old_choices = field.choices
    for name, value in after.items():
        setattr(field, name, value)

    others = OwnField.objects.exclude(pk=field.pk)
    if others.filter(name=field.name).exists():
        raise Refused("This name is in use. Choose another.", "name")
    if others.count() >= MOST_OWN_FIELDS:
        raise Refused(f"A clinic can add at most {MOST_OWN_FIELDS} fields.")
    if field.kind == OwnField.Kind.CHOICE:
        _require_choices(field.choices, old_choices)
    if field.lowest is not None and field.highest is not None and field.lowest >= field.highest:
        raise Refused("This must be above the lowest value.", "highest")

    action = "field.changed" if field.pk else "field.added"
    field.save()
    records.changed.send(OwnField, record=field, names=after.keys())
    audit.record(action, field, by=by, before=before, after=after)
    return field


def _require_choices(choices: list[str], old: list[str]) -> None:
    if len(choices) < 2 or len(set(map(code_of, choices))) < len(choices):
        raise Refused("Give at least two different choices, one on each line.", "options")
    if blank := next(filter(is_blank, choices), None):
        raise Refused(f'"{blank}" is read as a blank, so it cannot be a choice.', "options")
    if removed := [choice for choice in old if choice not in choices]:
        raise Refused(f'"{removed[0]}" may be in the records, so it cannot be removed or respelt.', "options")
