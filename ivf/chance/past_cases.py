"""How past couples fared, by the score that each was given."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ivf.validation.interface import Array


def tally(column: Array, outcome: Array) -> tuple[Array, Array, Array]:
    """Each distinct known value, with its count and its successes."""
    known = ~np.isnan(column)
    values, which, counts = np.unique(column[known], return_inverse=True, return_counts=True)
    return values, counts, np.bincount(which, outcome[known], len(values))


class PastCases(NamedTuple):
    """Distinct scores in rising order, with how many past couples had each and how many of them succeeded."""

    scores: Sequence[float]
    counts: Sequence[int]
    successes: Sequence[float]

    @classmethod
    def of(cls, scores: Array, outcome: Array) -> "PastCases":
        return cls(*(each.tolist() for each in tally(scores.round(5), outcome)))

    def share_among_nearest(self, scores: Array, k: int) -> Array:
        """SERA. Couples with the same score count alike, so that their order does not matter."""
        past = np.repeat(self.scores, self.counts)
        running = np.r_[0, np.cumsum(np.repeat(np.divide(self.successes, self.counts), self.counts))]
        k = min(k, len(past))
        first = np.searchsorted((past[: len(past) - k] + past[k:]) / 2, scores)
        return np.clip((running[first + k] - running[first]) / k, 0, 1)

    def count_within(self, score: float, margin: float) -> int:
        low, high = np.searchsorted(self.scores, [score - margin, score + margin])
        return sum(self.counts[low:high])


NO_CASES = PastCases((), (), ())
