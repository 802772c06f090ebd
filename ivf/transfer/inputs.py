"""The inputs that the papers' models use, beyond those of the embryo-uterus model."""

from collections.abc import Sequence
from math import nan

import numpy as np

from ivf.fitting.columns import numbers
from ivf.record.grades import Grade
from ivf.record.protocols import ProtocolKind, protocol_kind
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import embryos_of
from ivf.transfer.embryo_uterus import identical_twinning
from ivf.transfer.table import chosen_table
from ivf.validation.interface import Array, Table

# The hierarchical paper's 16 features of the patient, then what tells apart the cycles that it left out.
OF_THE_PATIENT = {
    "age": "Age",
    "previous_cycles": "Earlier attempts",
    "afc": "Antral follicle count",
    "fsh_iu_l": "FSH",
    "lh_iu_l": "LH",
    "trigger_e2_pg_ml": "E2 at trigger",
    "endometrium_mm": "Endometrium",
    "mature_oocytes": "Mature oocytes",
    "fertilised": "Fertilised",
    "oocytes": "Oocytes",
    "fertilisation_rate": "Fertilisation rate",
    "agonist": "Agonist protocol",
    "pattern_a": "Endometrial type A",
    "pattern_c": "Endometrial type C",
    "secondary": "Secondary infertility",
    "icsi": "ICSI",
    "donor": "Donor eggs",
    "frozen": "Frozen",
    "surplus": "Surplus embryos",
}
# Its 3 of the day-3 embryo, then the stage and the class, which stand for them in a blastocyst.
OF_THE_EMBRYO = {
    "cells": "Cells",
    "fragmentation": "Fragmentation",
    "uneven": "Uneven cells",
    "cleavage": "Cleavage stage",
    "embryo_class": "Grade",
    "euploid": "Euploid",
}


def training_table(treatments: Sequence[Treatment]) -> Table:
    table = chosen_table(treatments)
    table |= {
        name: numbers(treatments, name) for name in ("afc", "fsh_iu_l", "lh_iu_l", "mature_oocytes", "fertilised")
    }
    table["secondary"] = np.minimum(numbers(treatments, "previous_pregnancies"), 1)
    protocols = [treatment.regimen.protocol for treatment in treatments]
    table["agonist"] = np.array(
        [protocol_kind(each) is ProtocolKind.AGONIST if each else nan for each in protocols], float
    )
    patterns = [treatment.transfer.endometrium_pattern for treatment in treatments]
    for name, kind in {"pattern_a": "A", "pattern_c": "C"}.items():
        table[name] = np.array([pattern == kind if pattern else nan for pattern in patterns], float)

    parts = np.full((*table["present"].shape, 3), nan)
    parts[table["present"]] = [
        _day_3_parts(embryo.grade) for treatment in treatments for embryo in embryos_of(treatment)
    ]
    table |= dict(zip(("cells", "fragmentation", "uneven"), np.moveaxis(parts, -1, 0), strict=True))
    # The slides' classes, from 0 for non-top to 2 for top+. An AA blastocyst is top+, and one with a C is non-top.
    best = (table["top_plus"] > 0) | ((table["inner_a"] > 0) & (table["outer_a"] > 0))
    worst = (table["non_top"] > 0) | (table["inner_c"] > 0) | (table["outer_c"] > 0)
    table["embryo_class"] = np.select([best, worst], [2.0, 0.0], 1.0)
    return table


def patient_matrix(table: Table) -> Array:
    return np.column_stack([table[name] for name in OF_THE_PATIENT])


def embryo_matrix(table: Table) -> Array:
    """A row for each embryo that is present, with its patient's features first."""
    patients = patient_matrix(table)[np.nonzero(table["present"])[0]]
    return np.column_stack([patients, *(table[name][table["present"]] for name in OF_THE_EMBRYO)])


def as_endpoints(table: Table, pregnancy: Array, twins: Array) -> Table:
    """These models know nothing of identical twins or of births, so a single embryo is given the usual rate."""
    pregnancy = np.clip(pregnancy, 0.001, 0.999)
    twins = np.where(table["chosen_for_two"], twins, pregnancy * identical_twinning(table)[:, 0])
    return {"pregnancy": pregnancy, "twins": twins, "twins_per_pregnancy": np.clip(twins / pregnancy, 0.001, 0.999)}


def _day_3_parts(grade: Grade) -> tuple[float, float, float]:
    fragmentation = grade.fragmentation_pct
    if fragmentation is None:
        code = nan
    elif fragmentation < 5:
        code = 0
    else:
        code = 1 if fragmentation <= 15 else 2
    return grade.cells or nan, code, {"even": 0, "uneven": 1}.get(grade.evenness, nan)
