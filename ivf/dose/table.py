"""From what is known of a stimulation to the yield models' inputs."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

from ivf.fitting.columns import columns_of, input_fields, numbers
from ivf.record.catalogue import Catalogue, Field, Moment
from ivf.record.outdated import without_outdated
from ivf.record.treatment import Treatment
from ivf.record.values import Number
from ivf.validation.interface import Array, Table

NOT_INPUTS = {"egg_source", "egg_age", "twins_unsafe", "gestational_carrier", "cancelled"}
PREVIOUS = (
    Field("previous_oocytes", "Oocytes in her last stimulation", Number(0, 120)),
    Field("previous_dose_iu", "Dose in her last stimulation", Number(0, 750, "IU")),
)
DAILY_IU = 50, 600


def dose_fields(catalogue: Catalogue) -> list[Field]:
    names = catalogue.known_at(Moment.BEFORE_TREATMENT, Moment.START, Moment.TRIGGER)
    return [*input_fields(catalogue, (name for name in names if name not in NOT_INPUTS)), *PREVIOUS]


def for_a_dose(treatment: Treatment, today: date | None = None) -> Treatment:
    return without_outdated(treatment, today, even_if_poor=True)


def tabulate(treatments: Sequence[Treatment], catalogue: Catalogue, wanted: Collection[str] | None = None) -> Table:
    """Training is offered every field, and a model needs only its own. A daily dose that may be a total is unknown."""
    fields = [field for field in dose_fields(catalogue) if wanted is None or field.name in wanted]
    table = columns_of(treatments, fields)
    table |= {
        name: numbers(treatments, name) for name in ("age", "starting_dose_iu", "previous_dose_iu", "previous_oocytes")
    }
    for name in ("starting_dose_iu", "previous_dose_iu"):
        table[name][(table[name] < DAILY_IU[0]) | (table[name] > DAILY_IU[1])] = np.nan
    table["starting_dose_iu"][table["starting_dose_iu"] == numbers(treatments, "total_dose_iu")] = np.nan
    return table


def has_all(table: Table, needed: Sequence[str]) -> Array:
    known = np.ones(len(table["age"]), bool)
    for name in needed:
        known &= ~np.isnan(table.get(name, np.nan))
    return known
