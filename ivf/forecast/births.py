"""From embryos to children. Every chance is the transfer model's, for one embryo at a time."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ivf.forecast.known import TYPICAL_BLASTOCYST, Stock
from ivf.forecast.stages import COUNTS
from ivf.record.sections import Laboratory, Transfer, Trigger
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.later import SURVIVES_WARMING, after_failures, order_when_frozen
from ivf.transfer.planner import preference
from ivf.transfer.quality import is_freezable
from ivf.transfer.repaired import TransferModel
from ivf.transfer.table import as_planned_table, planning_table
from ivf.validation.interface import Array, Table

RATED_AFTER = (1, 3, 7)  # failures. The model counts no more, and the chances between these are interpolated
SURPLUSES = (0, 0.5, 1)  # as the planner sees one, two, and three or more embryos
_BETWEEN = np.array([np.interp(COUNTS, RATED_AFTER, unit) for unit in np.eye(len(RATED_AFTER))])


class Children(NamedTuple):
    """The chances of at least one birth, and of at least two. Twins are one birth."""

    one: float = 0
    two: float = 0

    def with_those_of(self, other: "Children") -> "Children":
        only_ours, only_theirs = self.one - self.two, other.one - other.two
        two = 1 - (1 - self.two) * (1 - other.two) + only_ours * only_theirs
        return Children(1 - (1 - self.one) * (1 - other.one), two)

    @classmethod
    def of(cls, attempts: Sequence[float]) -> "Children":
        children = cls()
        for chance in attempts:
            children = children.with_those_of(cls(chance))
        return children


class Ladder(NamedTuple):
    """A woman's chance of a birth from each typical usable blastocyst, in turn."""

    first: Array  # the fresh one, as the best of one, of two and of more
    later: Array  # a frozen one, by the number of failures before it

    def by_usable(self, after: int = 0) -> Array:
        """`Children` for each number of them, if they come `after` so many other transfers."""
        chances = self.later[np.minimum(COUNTS[:-1] + max(after, 1), COUNTS[-1])]
        none = np.concatenate([[1], (1 - chances).cumprod()])
        one = none * np.concatenate([[0], (chances / (1 - chances)).cumsum()])
        if not after:
            first = self.first[np.minimum(COUNTS[:-1], len(SURPLUSES) - 1)]
            one = np.concatenate([[0], (1 - first) * one[:-1] + first * none[:-1]])
            none = np.concatenate([[1], (1 - first) * none[:-1]])
        return np.column_stack([1 - none, np.maximum(1 - none - one, 0)])


def ladders(treatments: Sequence[Treatment], model: TransferModel) -> list[Ladder]:
    """They leave this cycle's own counts out. So a higher count never lowers the chance, whatever a clinic learnt."""
    cases = [
        Case(
            each._replace(cycle_type="fresh", trigger=Trigger(), laboratory=Laboratory(), transfer=Transfer()),
            [Candidate(TYPICAL_BLASTOCYST, egg_age=each.assumed_egg_age)],
        )
        for each in treatments
    ]
    table = planning_table(cases)
    rungs = [table | {"surplus": np.full(len(cases), surplus)} for surplus in SURPLUSES]
    rungs.append(planning_table([after_failures(case, n) for n in RATED_AFTER for case in cases]))
    together = {name: np.concatenate([rung[name] for rung in rungs]) for name in table}
    first, frozen = np.hsplit(_births(model, together).reshape(-1, len(cases)).T, [len(SURPLUSES)])
    return list(map(Ladder, first, SURVIVES_WARMING * frozen @ _BETWEEN))


def attempts(stocks: Sequence[tuple[Treatment, Stock]], model: TransferModel) -> list[list[float]]:
    """For each stock, the chance of a birth from each transfer that its known embryos allow, in turn."""
    under_way = iter(from_transfers([stock.transfer for _, stock in stocks if stock.transfer], model))
    planned = [_in_turn(treatment, stock, model) for treatment, stock in stocks]
    cases, chances = [case for hers in planned for case in hers], []
    if cases:
        table = planning_table(cases)
        chances = (_births(model, table) * np.where(table["frozen"], SURVIVES_WARMING, 1)).tolist()
    rated = iter(chances)
    return [
        [*islice(under_way, 1 if stock.transfer else 0), *islice(rated, len(hers))]
        for (_, stock), hers in zip(stocks, planned, strict=True)
    ]


def from_transfers(transfers: Sequence[Treatment], model: TransferModel) -> list[float]:
    """The chance of a birth from each that has been made, given a heartbeat if one has been seen.

    It is rated as its plan rated it, so that neither the transfer nor the freezing moves her chance.
    """
    if not transfers:
        return []
    predicted = model.predict(as_planned_table(transfers))
    has_heartbeat = [bool(each.outcome.heartbeats or each.outcome.ongoing) for each in transfers]
    chances: list[float] = np.where(has_heartbeat, predicted["births_per_pregnancy"], predicted["live_birth"]).tolist()
    return chances


def _in_turn(treatment: Treatment, stock: Stock, model: TransferModel) -> list[Case]:
    """The best fresh embryo goes now, and those of the others that can be frozen follow."""
    cases, waiting, fresh = [], list(stock.frozen), list(stock.fresh)
    if fresh and not stock.transfer:
        merit = model.merit(planning_table([Case(treatment, fresh)]))
        best = fresh.pop(preference(fresh, merit)[0])
        cases.append(Case(treatment, [best], [*waiting, *(each for each in fresh if is_freezable(each.grade))]))
    waiting += [each for each in fresh if is_freezable(each.grade)]
    failures = len(cases) + bool(stock.transfer)
    if len({each.grade for each in waiting}) > 1:
        order, _ = order_when_frozen(model, Case(treatment, waiting), failures)
        waiting = [waiting[at] for at in order]
    return cases + [after_failures(Case(treatment, [each]), n) for n, each in enumerate(waiting, failures)]


def _births(model: TransferModel, table: Table) -> Array:
    return model.predict(table)["live_birth"]
