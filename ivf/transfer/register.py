"""Fits the reference model: counts from the UK register (HFEA, 2017), with the other effects from publications."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ivf.record.as_of import complete
from ivf.record.rows import Row, known
from ivf.record.sections import WorkUp
from ivf.record.treatment import Treatment
from ivf.transfer import published
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.design import Typical
from ivf.transfer.embryo_uterus import NAMES, EmbryoUterus
from ivf.transfer.endpoints import observed_outcomes
from ivf.transfer.outcomes import Outlook
from ivf.transfer.table import chosen_table, planning_table
from ivf.transfer.terms import TERMS, Source
from ivf.validation.interface import column

COUNTS_FILE = Path(__file__).with_name("uk-register-2017.csv")

TYPICAL_AGE = {"18-34": 31, "35-37": 36, "38-39": 38.5, "40-42": 41, "43-44": 43.5, "45-50": 46}
AGES_COVERED = [18, 50]
VAGUE_SD = 1.5

# An assumption, for a lining that is not recorded: about one in eight is under 8 mm.
TYPICAL_THINNESS = Typical(mean=0.15, variance=0.25)


def register_rows() -> list[Row]:
    """One history row for each cycle in the counts."""
    rows: list[Row] = []
    with COUNTS_FILE.open(newline="") as file:
        for group in csv.DictReader(file):
            values = {
                "cycle_type": group["cycle_type"],
                "age": TYPICAL_AGE[group["age_band"]],
                "egg_source": group["egg_source"],
                "previous_cycles": {"yes": 0, "no": 1}.get(group["first_cycle"]),
                "embryos_frozen": {"no": 0, "yes": 2}.get(group["surplus_frozen"]),
                "transfer_day": {"cleavage": 3, "blastocyst": 5}.get(group["stage"]),
                "embryos_transferred": int(group["embryos_transferred"]),
                "pgt": "euploid" if group["pgt"] == "euploid" else None,
            }
            row = known(values)
            for heartbeats in range(3):
                for births in range(heartbeats + 1):
                    count = int(group[f"h{heartbeats}_b{births}"])
                    rows += [row | {"heartbeats": heartbeats, "live_births": births}] * count
    return rows


def fit_reference(rows: Sequence[Row]) -> EmbryoUterus:
    transfers = complete(row for row in rows if row["embryos_transferred"])
    outcomes = [observed_outcomes(transfer, births_are_due=True) for transfer in transfers]
    observed = {name: column(outcomes, name) for name in ("heartbeats", "births_per_pregnancy")}

    from_counts = np.array([term.source is Source.REGISTER for term in TERMS])
    between_clinics = np.array([term.between_clinics for term in TERMS]) ** 2
    prior = np.diag(np.where(from_counts, VAGUE_SD**2, between_clinics))
    fitted = EmbryoUterus(np.zeros(len(TERMS)), prior, {}, {}, {}).updated(chosen_table(transfers), observed)

    coefficients = fitted.coefficients.copy()
    for name, effect in published.effects(
        _typical_outlook(fitted), coefficients[NAMES.index("embryo: euploid")]
    ).items():
        coefficients[NAMES.index(name)] = effect
    # The counts already hold the average lining.
    thin = "uterus: thin endometrium"
    coefficients[NAMES.index("uterus: baseline")] -= coefficients[NAMES.index(thin)] * TYPICAL_THINNESS.mean
    typical = {**fitted.typical, thin: TYPICAL_THINNESS}
    return replace(
        fitted,
        coefficients=coefficients,
        # Without this widening, 55,000 national transfers would drown any clinic's own.
        covariance=fitted.covariance + np.diag(between_clinics * from_counts),
        typical={term.name: typical[term.name] for term in TERMS if term.source is not Source.CLINIC},
        ranges={"age": AGES_COVERED, "egg_age": AGES_COVERED},
    )


def _typical_outlook(model: EmbryoUterus) -> Outlook:
    young = Treatment(work_up=WorkUp(age=33, egg_source="own"))
    table = planning_table([Case(young, [Candidate(egg_age=33)] * 3)]) | {"cleavage": np.zeros((1, 3))}
    return model.outlook(table)
