"""What each permitted dose is expected to give one woman."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ivf.dose.count_model import dose_effect
from ivf.dose.counts import spread
from ivf.dose.guideline import STANDARD_IU, Limits
from ivf.dose.models import YieldModels, reference_models
from ivf.validation.interface import Array, Table

WOMEN_AT_ONCE = 500


class Curve(NamedTuple):
    """One entry in each for each dose, from the lowest up."""

    iu: Sequence[float]
    oocytes: Sequence[float]
    low: Sequence[int]  # the 80% range
    high: Sequence[int]
    poor: Sequence[float]  # the chance of 3 or fewer
    on_target: Sequence[float]  # from the target to 18
    excessive: Sequence[float]  # more than 18


class Prospect(NamedTuple):
    """All that the dose rules need from the models."""

    curve: Curve
    reference_excessive: float = 0  # the reference curve's chance of more than 18 at the standard dose
    is_published: bool = True  # the reference curve, and not a clinic's own
    first: "Prospect | None" = None  # by her markers alone, where her last yield has moved her curve
    shift: float = 1  # what her last yield multiplies it by


def prospects(model: YieldModels, inputs: Table, limits: Limits) -> Iterator[Prospect]:
    """For each row, which must have a marker."""
    own, published = model.predict(inputs), reference_models().predict(inputs)
    is_published = own["first_level"] == published["first_level"]  # also where a clinic's model has fallen back

    def by(level: str, size: str, rows: Array | slice) -> Iterator[tuple[Curve, float, bool]]:
        standard = spread(published[level][rows] * dose_effect(np.array(STANDARD_IU)), published[size][rows])
        found = curves(own[level][rows], own[size][rows], limits)
        return zip(found, standard.excessive.round(4).tolist(), is_published[rows].tolist(), strict=True)

    again = ~np.isnan(inputs["previous_oocytes"])
    firsts, shifts = by("first_level", "first_size", again), (own["level"] / own["first_level"]).tolist()
    for hers, is_again, shift in zip(by("level", "size", slice(None)), again.tolist(), shifts, strict=True):
        yield Prospect(*hers, first=Prospect(*next(firsts)) if is_again else None, shift=shift)


def curves(level: Array, size: Array, limits: Limits) -> Iterator[Curve]:
    """For each woman, from her mean yield at 200 IU and its negative binomial `size`."""
    for start in range(0, len(level), WOMEN_AT_ONCE):
        women = slice(start, start + WOMEN_AT_ONCE)
        oocytes = level[women, None] * dose_effect(np.array(limits.doses))
        found = spread(oocytes, size[women, None])
        on_target = np.maximum(0, 1 - found.excessive - found.at_most[limits.target_oocytes - 1])
        columns = oocytes, found.low, found.high, found.poor, on_target, found.excessive
        for hers in zip(*(column.round(4).tolist() for column in columns), strict=True):
            yield Curve(limits.doses, *hers)
