"""How a trial judges predicted yields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ivf.dose.counts import at_most, at_most_by_errors, error_percentiles
from ivf.record.catalogue import EXCESSIVE_OOCYTES, POOR_OOCYTES
from ivf.validation.checks import either
from ivf.validation.counts import Counts, CountScores, Ranked, agree, believable_ratio
from ivf.validation.folds import HeldOut
from ivf.validation.interface import Array, CannotFit, Table
from ivf.validation.report import Check, Code

BELIEVABLE = 0.4, 2.5  # times the reference's yield: over four standard deviations of the spread between clinics


@dataclass(frozen=True, kw_only=True)
class Yields(Counts):
    outcome: str = "oocytes"
    unit: str = "oocytes"

    def gives_a_distribution(self, predicted: Table) -> bool:
        return "size" in predicted

    def at_most(self, counts: Array, held: HeldOut) -> Array:
        """A model that gives only a mean takes each fold's range from its errors in the other folds."""
        mean, observed = held.predicted[self.outcome], held.sample.observed[self.outcome]
        if self.gives_a_distribution(held.predicted):
            return at_most(counts, mean, held.predicted["size"])
        if not np.ptp(held.folds):
            raise CannotFit("It has no other errors to make a range from.")
        chances = np.empty(len(counts))
        for fold in np.unique(held.folds):
            own = held.folds == fold
            chances[own] = at_most_by_errors(counts[own], mean[own], error_percentiles(observed[~own], mean[~own]))
        return chances

    def bounds(self, observed: Table) -> tuple[Array, Array]:
        """A cancelled cycle's yield is known only to have been poor, or excessive."""
        oocytes, cancelled = observed[self.outcome], [observed["censored"] < 0, observed["censored"] > 0]
        least = np.select(cancelled, [0, EXCESSIVE_OOCYTES + 1], oocytes)
        return least, np.select(cancelled, [POOR_OOCYTES, np.inf], oocytes)

    def checks(self, tested: Ranked, scores: CountScores) -> Iterator[Check]:
        """The cap and the warning at trigger rest on the chance of an excessive response."""
        yield from super().checks(tested, scores)
        predicted = 1 - self.at_most(np.full(len(tested.mean), EXCESSIVE_OOCYTES), tested.held)
        observed = tested.observed > EXCESSIVE_OOCYTES
        figures = f"{predicted.mean():.1%} predicted and {observed.mean():.1%} observed"
        text = f"More than {EXCESSIVE_OOCYTES} oocytes: {figures}."
        yield either(Code.CALIBRATED, agree(predicted, observed, 0.03), text, "excessive_response")


def believable(observed: Array, published: Array) -> Check:
    return believable_ratio(
        "oocytes",
        float(observed.mean() / published.mean()),
        BELIEVABLE,
        finding="The clinic's yields are {:.2f} times the reference's",
        advice="Check the oocytes, the markers and their units.",
    )


def age_alone(inputs: Table, observed: Table) -> Callable[[Table], Table]:
    curve = np.polynomial.Polynomial.fit(inputs["age"], observed["oocytes"], min(2, len(set(inputs["age"])) - 1))
    low, high = inputs["age"].min(), inputs["age"].max()
    return lambda table: {"oocytes": np.maximum(0.3, curve(np.clip(table["age"], low, high)))}
