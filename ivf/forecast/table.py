"""The chain's inputs, and the cycles that it can learn from."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from math import isnan, nan

import numpy as np

from ivf.dose import table as dose_table
from ivf.forecast.known import Counts, contradiction, counts_of
from ivf.forecast.stages import STAGES, ChainStage
from ivf.record.as_of import RETRIEVAL_DUE
from ivf.record.catalogue import FIELDS, Catalogue
from ivf.record.earlier import Culture
from ivf.record.treatment import Treatment
from ivf.validation.interface import Array, Table

EARLIER_CYCLES = 3  # her latest so many shift her rates


def tabulate(treatments: Sequence[Treatment], catalogue: Catalogue = FIELDS) -> Table:
    """`earlier` has the counts of her earlier cycles with her own eggs, as rows × cycles × the fields of `Counts`."""
    table = dose_table.tabulate(treatments, catalogue)
    table["egg_age"] = np.array([each.assumed_egg_age for each in treatments], float)
    table["donor"] = np.array([each.has_donor_eggs for each in treatments])
    table["follicles"] = np.array([each.trigger.trigger_follicles for each in treatments], float)
    table["counted_at_trigger"] = np.array([each.has("trigger_follicles") for each in treatments])
    table["triggered"] = np.array([bool(each.trigger.trigger_date or each.trigger.trigger_drug) for each in treatments])
    table["earlier"] = np.full((len(treatments), EARLIER_CYCLES, len(Counts._fields)), nan)
    table["earlier_egg_age"] = np.full((len(treatments), EARLIER_CYCLES), nan)
    for row, treatment in enumerate(treatments):
        for at, culture in enumerate(earlier_cultures(treatment)):
            table["earlier"][row, at] = _as_numbers(teachable(Counts.of(culture)))
            table["earlier_egg_age"][row, at] = culture.egg_age
    return table


def training_table(treatments: Sequence[Treatment]) -> Table:
    """With the cycle's own counts. A stage is predicted only from those `before` it."""
    return tabulate(treatments) | {
        "counted": np.array([_as_numbers(teachable(counts_of(each))) for each in treatments])
    }


def counts_before(stage: ChainStage, inputs: Table) -> list[Counts]:
    rows = ([None if isnan(count) else int(count) for count in row] for row in inputs["counted"].tolist())
    return [Counts._make(row).before(stage) for row in rows]


def teaches(stage: ChainStage, inputs: Table, observed: Table) -> Array:
    """The rows with this count, and with something before it to draw it from."""
    counted = ~np.isnan(observed[stage])
    if stage is ChainStage.OOCYTES:
        return counted
    earlier = [each.biopsied or (each.last and each.at(each.last)) for each in counts_before(stage, inputs)]
    return counted & np.array([bool(count) for count in earlier])


def earlier_cultures(treatment: Treatment) -> Sequence[Culture]:
    return () if treatment.has_donor_eggs else treatment.past.cultures[-EARLIER_CYCLES:]


def teachable(counts: Counts) -> Counts:
    """Without the counts that are no fair draw from the one before."""
    if (counts.through_warming or counts.set_aside or counts.warmed) and counts.fertilised is not None:
        counts = counts._replace(oocytes=None, mature_oocytes=None)
    if counts.blastocysts is None:
        return counts._replace(usable=None, euploid=counts.euploid if counts.biopsied else None)
    if counts.usable is not None:  # a morula may have been transferred too
        return counts._replace(usable=min(counts.usable, counts.blastocysts))
    return counts


def observe(treatments: Sequence[Treatment], today: date) -> Iterator[Mapping[str, float] | str]:
    for treatment in treatments:
        counts = teachable(counts_of(treatment))
        if treatment.cycle_type == "frozen":
            yield "It made no embryos of its own."
        elif not treatment.is_due(RETRIEVAL_DUE, today):
            yield "Its counts are not yet due."
        elif contradiction(treatment):
            yield "Its counts contradict each other."
        elif counts.last is None:
            yield "It has no count of eggs or embryos."
        else:
            yield dict(zip(Counts._fields, _as_numbers(counts), strict=True))


def count_before(stage: ChainStage) -> str:
    """The field of `Counts` that this stage is drawn from."""
    return "biopsied" if stage is ChainStage.EUPLOID else STAGES[STAGES.index(stage) - 1]


def _as_numbers(counts: Counts) -> list[float]:
    return [nan if count is None else float(count) for count in counts]
