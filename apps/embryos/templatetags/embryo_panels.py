"""What the patient's and the cycle's pages show of this app, without importing it."""

from django import template

from apps.cycles.models import Cycle
from apps.embryos.dish import dish_of
from apps.embryos.forms import describe
from apps.embryos.history import history
from apps.embryos.lots import Lot, lots_of, warmed_from_no_lot
from apps.embryos.models import Embryo, Transfer
from apps.embryos.reading import stored_by, transferred_by
from apps.embryos.warming import warmings_in
from apps.patients.models import Patient
from ivf.record.catalogue import FIELDS
from ivf.record.treatment import from_row

COUNTED = ("fertilised", "blastocysts", "biopsied", "euploid", "embryos_frozen")

register = template.Library()
register.simple_tag(dish_of)
register.filter("embryos", transferred_by)
register.simple_tag(warmings_in)
register.simple_tag(warmed_from_no_lot)
register.filter("described_in", describe)


@register.simple_tag
def transfer_of(cycle: Cycle) -> Transfer | None:
    return Transfer.of(cycle)


@register.simple_tag
def stored_embryos(patient: Patient) -> list[Embryo]:
    return stored_by(patient.pk)


@register.simple_tag
def stored_eggs(patient: Patient) -> list[Lot]:
    return [lot for lot in lots_of([patient.pk]) if lot.left]


@register.simple_tag
def counted_in_the_grid(cycle: Cycle) -> list[tuple[str, int]]:
    counted = from_row(history([cycle.patient_id])[cycle.pk])
    names = [name for name in COUNTED if counted.has(name) and getattr(cycle, name) is None]
    return [(FIELDS[name].label, counted.value(name)) for name in names]
