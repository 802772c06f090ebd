"""From what is known before treatment to the candidates' inputs."""

from collections.abc import Sequence

import numpy as np

from ivf.chance.coverage import bearing_on_the_eggs
from ivf.chance.start import STEPS, start_of, starts
from ivf.fitting.columns import columns_of, input_fields, numbers
from ivf.record.catalogue import Catalogue, Field, Moment
from ivf.record.treatment import Treatment
from ivf.record.values import Number
from ivf.validation.interface import Table

# The first three are for validation's subgroups. The features say the same in other ways.
NOT_FEATURES = frozenset({"age", "donor", "frozen", "start", *map(start_of, STEPS)})
# Whether more of a feature raises the chance or lowers it, where that is not in doubt.
DIRECTIONS = {
    **dict.fromkeys(["egg_age", "years_older_than_eggs", "fsh_iu_l", "infertility_years", "previous_cycles"], -1),
    **dict.fromkeys(["amh_ng_ml", "afc", "sperm_million_ml", "sperm_motility_pct", "sperm_morphology_pct"], 1),
}
YEARS = Number(0, 60, "years")
# Age enters as the eggs' age and the years since, because two copies of it would each look unimportant.
# It counts for less once there are frozen embryos, which have already shown that they can grow.
AGES = (
    Field("egg_age", "Age when the eggs are collected", YEARS),
    Field("years_older_than_eggs", "Years older than the eggs", YEARS),
    Field("frozen_over_35", "Years over 35, with embryos already frozen", YEARS),
)


def feature_fields(catalogue: Catalogue) -> list[Field]:
    names = [
        name for name in catalogue.known_at(Moment.BEFORE_TREATMENT) if name not in ("age", "egg_age", "twins_unsafe")
    ]
    return [*AGES, *input_fields(catalogue, ["cycle_type", *names])]


def feature_names(table: Table) -> list[str]:
    return [name for name in table if name not in NOT_FEATURES]


def tabulate(treatments: Sequence[Treatment], catalogue: Catalogue) -> Table:
    """For rows that the published figures cover."""
    treatments = [bearing_on_the_eggs(treatment) for treatment in treatments]
    table = (
        _ages(treatments)
        | columns_of(treatments, feature_fields(catalogue)[len(AGES) :])
        | {
            "age": numbers(treatments, "age"),
            "donor": np.array([treatment.has_donor_eggs for treatment in treatments], bool),
            "frozen": np.array([treatment.cycle_type == "frozen" for treatment in treatments], bool),
        }
    )
    return table | starts(treatments, table["egg_age"], table["frozen"])


def _ages(treatments: Sequence[Treatment]) -> Table:
    ages = np.array([_ages_of(treatment) for treatment in treatments], float).reshape(-1, len(AGES))
    return {field.name: values.copy() for field, values in zip(AGES, ages.T, strict=True)}


def _ages_of(treatment: Treatment) -> tuple[float, float, float]:
    age, egg_age = treatment.work_up.age, treatment.assumed_egg_age
    frozen_over_35 = max(0, round(egg_age - 35, 1)) if treatment.cycle_type == "frozen" else 0
    return egg_age, max(0, round(age - egg_age, 1)), frozen_over_35
