"""The embryo-uterus assumption: a heartbeat needs a receptive uterus and a viable embryo."""

from typing import NamedTuple, Protocol

import numpy as np

from ivf.validation.interface import Array


class Outlook(NamedTuple):
    """The chances behind a transfer. Embryos lie along the last axis, which `receptive` does not have."""

    receptive: Array
    viable: Array
    splits: Array  # into identical twins
    born_if_one: Array  # the chance of a live birth after one heartbeat
    born_if_more: Array


class Outcomes(NamedTuple):
    """For each transfer. A pregnancy is at least one heartbeat, and twins are two or more."""

    pregnancy: Array
    twins: Array
    twins_per_pregnancy: Array
    live_birth: Array


class Rating(Protocol):
    """What a model says of a table's embryos, which are numbered through all its rows."""

    @property
    def merit(self) -> Array:
        """For each embryo: the higher, the better."""

    @property
    def best_estimate(self) -> "Rating":
        """Without the other draws."""

    def outcomes_of(self, transfers: Array) -> Outcomes:
        """Each row of `transfers` lists embryos of one case. The result is draws × transfers."""


class Draws(NamedTuple):
    """An `Outlook` for each embryo, as draws × embryos. The best estimate comes first, and then alternatives to it."""

    receptive: Array
    viable: Array
    splits: Array
    born_if_one: Array
    born_if_more: Array

    @property
    def merit(self) -> Array:
        return self.viable[0]

    @property
    def best_estimate(self) -> "Draws":
        return Draws(self.receptive[:1], self.viable[:1], self.splits, self.born_if_one[:1], self.born_if_more[:1])

    def outcomes_of(self, transfers: Array) -> Outcomes:
        return outcomes(Outlook(self.receptive[:, transfers[:, 0]], *(chances[..., transfers] for chances in self[1:])))


def three_or_more(outlook: Outlook) -> Array:
    """The chance that three or more embryos implant."""
    none, one, two, more = 1.0, 0.0, 0.0, 0.0
    for viable in np.moveaxis(outlook.viable, -1, 0):
        more += two * viable
        two += (one - two) * viable
        one += (none - one) * viable
        none *= 1 - viable
    return outlook.receptive * more


def heartbeat_chances(viable: Array, splits: Array) -> tuple[Array, Array]:
    """In a receptive uterus: the chance of no heartbeat, and for each embryo that it gives the only one."""
    fails = 1 - viable
    none = fails.prod(axis=-1)
    return none, none[..., None] * viable / fails * (1 - splits)


def outcomes(outlook: Outlook) -> Outcomes:
    receptive, viable = outlook.receptive, outlook.viable
    none, alone = heartbeat_chances(viable, outlook.splits)
    some = 1 - none
    more = np.maximum(some - alone.sum(axis=-1), 0)
    born_if_more = (viable * outlook.born_if_more).sum(axis=-1) / viable.sum(axis=-1)
    return Outcomes(
        pregnancy=receptive * some,
        twins=receptive * more,
        twins_per_pregnancy=more / some,
        live_birth=receptive * ((alone * outlook.born_if_one).sum(axis=-1) + more * born_if_more),
    )
