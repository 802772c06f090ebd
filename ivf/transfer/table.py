"""From what is known about a cycle and its embryos to the model's table of inputs."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from math import nan

import numpy as np

from ivf.fitting.columns import numbers
from ivf.record.catalogue import PGT_RESULTS
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Case, egg_age_of, embryos_of
from ivf.transfer.eligibility import why_not
from ivf.transfer.quality import Quality, is_freezable, quality
from ivf.validation.interface import Array, Table

OLDEST_EGG = 50

NUMBERS = (
    "age",
    "previous_cycles",
    "previous_births",
    "bmi",
    "amh_ng_ml",
    "trigger_e2_pg_ml",
    "oocytes",
    "endometrium_mm",
)
READS = frozenset(
    {*NUMBERS, "cycle_type", "source_cycle_id", "egg_source", "egg_age", "diagnoses", "mature_oocytes", "fertilised"}
    | {"insemination", "endometrium_pattern", "transfer_day", "embryos_transferred", "embryo_grades", "pgt"}
    | {"trigger_progesterone_ng_ml", "gestational_carrier"}
)
HIGH_PROGESTERONE_NG_ML = 1.5  # where its effect was measured, whatever a clinic alerts at
MOSAICS = tuple(result for result in PGT_RESULTS if result.startswith("mosaic"))
ICSI: dict[str | None, int] = {"icsi": 1, "ivf": 0}
TRILAMINAR: dict[str | None, int] = {"trilaminar": 1, "homogeneous": 0}


def why_not_rateable(case: Case) -> str:
    """Blank where the models have figures for it."""
    treatment, embryos, _ = case
    if not embryos:
        return "No transferred embryo is recorded."
    for embryo in embryos:
        if embryo.pgt != "pending" and (reason := why_not(embryo)):
            return f"There are no figures for an embryo that {reason}."
        if egg_age_of(treatment, embryo) > OLDEST_EGG:
            return f"There are no figures for eggs that are, or may be, older than {OLDEST_EGG}."
    return ""


def chosen_table(treatments: Sequence[Treatment]) -> Table:
    """For transfers that have been chosen: the number of embryos, and the number frozen, are known."""
    table = tabulate([Case(treatment, embryos_of(treatment)) for treatment in treatments])
    table["chosen_for_two"] = (table["present"].sum(axis=1) > 1).astype(float)
    table["surplus"] = np.minimum(numbers(treatments, "embryos_frozen"), 1)
    return table


def planning_table(cases: Sequence[Case]) -> Table:
    """For a choice still to be made."""
    return tabulate(cases) | {"surplus": _surplus(cases, np.array([len(case.reserve) for case in cases]))}


def as_planned_table(treatments: Sequence[Treatment]) -> Table:
    """For transfers that have been made, as a plan saw them."""
    cases = [Case(treatment, embryos_of(treatment)) for treatment in treatments]
    return tabulate(cases) | {"surplus": _surplus(cases, numbers(treatments, "embryos_frozen"))}


def _surplus(cases: Sequence[Case], in_reserve: Array) -> Array:
    """Two freezable embryos are half a surplus: one is left only after a single."""
    freezable = in_reserve + [sum(is_freezable(embryo.grade) for embryo in case.embryos) for case in cases]
    return np.clip((freezable - 1) / 2, 0, 1)


def tabulate(cases: Sequence[Case]) -> Table:
    """A cycle's inputs have one value for each row. An embryo's have a column for each embryo, padded with 0."""
    treatments = [case.treatment for case in cases]
    table = {name: numbers(treatments, name) for name in NUMBERS}
    table["frozen"] = np.array([treatment.cycle_type == "frozen" for treatment in treatments])
    table["donor"] = np.array([treatment.has_donor_eggs for treatment in treatments])
    table["high_progesterone"] = np.array([_has_high_progesterone(treatment) for treatment in treatments], float)
    table["icsi"] = np.array([ICSI.get(each.laboratory.insemination) for each in treatments], float)
    table["trilaminar"] = np.array([TRILAMINAR.get(each.transfer.endometrium_pattern) for each in treatments], float)
    diagnoses = [each.work_up.diagnoses for each in treatments]
    table["uterine"] = np.array(["uterine" in hers if hers else nan for hers in diagnoses], float)
    inseminated = np.array([each.laboratory.mature_oocytes or each.laboratory.oocytes or nan for each in treatments])
    table["fertilisation_rate"] = np.minimum(numbers(treatments, "fertilised") / inseminated, 1)
    table["failed_transfers"] = np.nan_to_num(numbers(treatments, "failed_transfers"))
    transfers = numbers(treatments, "earlier_transfers")
    table["previous_cycles"] = np.fmax(table["previous_cycles"], np.where(transfers > 0, transfers, nan))
    return table | _embryo_columns(cases, table["frozen"])


def _has_high_progesterone(treatment: Treatment) -> bool:
    """It acts on the lining of the woman who was stimulated, in that cycle."""
    measured = treatment.trigger.trigger_progesterone_ng_ml
    is_high = measured is not None and measured.may_reach(HIGH_PROGESTERONE_NG_ML)
    return is_high and treatment.is_stimulated and not treatment.work_up.gestational_carrier


@cache
def _pgt_columns(result: str) -> tuple[bool, ...]:
    """A mosaic embryo is rated against a euploid one, so it is `euploid` too."""
    return result in ("euploid", *MOSAICS), *(result == mosaic for mosaic in MOSAICS)


def _embryo_columns(cases: Sequence[Case], frozen: np.ndarray) -> Table:
    names = (*Quality._fields, "egg_age", "egg_age_unknown", "euploid", *MOSAICS)
    values = chain.from_iterable(
        (*quality(e.grade), egg_age_of(treatment, e), e.egg_age is None, *_pgt_columns(e.pgt))
        for treatment, embryos, _ in cases
        for e in embryos
    )
    counts = np.array([len(case.embryos) for case in cases])
    present = np.arange(counts.max()) < counts[:, None]
    padded = np.zeros((*present.shape, len(names)))
    padded[present] = np.fromiter(values, float).reshape(-1, len(names))
    columns = {name: padded[..., position].copy() for position, name in enumerate(names)}
    columns["stage_unknown"] = np.isnan(columns["cleavage"])
    # The register gives no stage for frozen embryos, so its frozen figures stand for blastocysts.
    columns["cleavage"][columns["stage_unknown"] & frozen[:, None]] = 0
    return columns | {"present": present}
