"""Holds what a file changes in a cycle against the warmings that were recorded in the app."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from apps.imports.checking.existing import KnownWarming
from ivf.record.problems import IMPOSSIBLE, Problem
from ivf.record.rows import Row
from ivf.record.transfers import after_a_warming, before_a_warming
from ivf.record.treatment import from_row

OF_THE_EGGS = {"cycle_type", "egg_source"}
OF_A_LOT = {"eggs_frozen", "mature_oocytes", "oocytes"}


class Warmings:
    def __init__(self, warmings: Iterable[KnownWarming]) -> None:
        self.by_cycle: dict[str | None, list[KnownWarming]] = defaultdict(list)
        for warming in warmings:
            for cycle in {warming.origin, warming.user}:
                self.by_cycle[cycle].append(warming)

    def objections(self, row: Row, changed: set[str]) -> Iterator[Problem]:
        if not (warmings := self.by_cycle.get(row["cycle_id"])):
            return
        cycle = from_row(row)
        if names := changed & OF_THE_EGGS:
            yield Problem(min(names), "A warming in the app rests on this, so change it there.", IMPOSSIBLE)
        for day in sorted({each.on for each in warmings if each.on}):
            yield from before_a_warming(cycle, day)
        for day in {each.on for each in warmings if each.on and each.user == cycle.cycle_id}:
            yield from after_a_warming(cycle.transfer.transfer_date, day)
        warmed = sum(each.eggs for each in warmings if each.origin == cycle.cycle_id)
        if (names := changed & OF_A_LOT) and warmed > (frozen := cycle.eggs_frozen or 0):
            reason = f"Cycle {cycle.cycle_id} would have frozen {frozen} eggs, and {warmed} have been warmed."
            yield Problem(min(names), reason, IMPOSSIBLE)
