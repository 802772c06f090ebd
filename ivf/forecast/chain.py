"""The laboratory's steps in a row: the reference, or a clinic's version of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from ivf.forecast.eggs import Calibration
from ivf.forecast.known import Counts
from ivf.forecast.stages import STAGES, ChainStage, added, exactly, less
from ivf.forecast.steps import PUBLISHED, WARMING, Step
from ivf.forecast.table import count_before
from ivf.validation.interface import Array, Table


class Path(NamedTuple):
    """One woman's steps, each with its level for her."""

    steps: Mapping[ChainStage, Step]
    levels: Mapping[ChainStage, float]
    warming_level: float

    def matrix(self, stage: ChainStage) -> Array:
        return self.steps[stage].matrix(self.levels[stage])

    @property
    def warming(self) -> Array:
        return WARMING.matrix(self.warming_level)

    def onward(self, counts: Counts, oocytes: Array | None = None, *, taken_early: int = 0) -> dict[ChainStage, Array]:
        """The distribution of each stage from the last count on. `oocytes` is for a cycle that has none yet."""
        last = counts.last
        chances = exactly(counts.at(last) or 0) if last else oocytes
        if chances is None:
            raise ValueError("A cycle with no count needs a distribution of oocytes.")
        found = {last or ChainStage.OOCYTES: chances}
        for stage in STAGES[STAGES.index(last or ChainStage.OOCYTES) + 1 :]:
            if stage is ChainStage.FERTILISED:
                chances = self._inseminated(chances, counts)
            elif stage is ChainStage.BLASTOCYSTS:
                chances = less(chances, taken_early)
            elif stage is ChainStage.EUPLOID and counts.biopsied:
                chances = exactly(counts.biopsied)
            found[stage] = chances = chances @ self.matrix(stage)
        return found

    def by_mature_eggs(self, by_usable: Array, *, through_warming: bool) -> Array:
        """From something's chance for each number of usable embryos, its chance for each number of mature eggs."""
        chances = by_usable
        for stage in (ChainStage.USABLE, ChainStage.BLASTOCYSTS, ChainStage.FERTILISED):
            chances = self.matrix(stage) @ chances
        return self.warming @ chances if through_warming else chances

    def _inseminated(self, mature: Array, counts: Counts) -> Array:
        survived = None if counts.survived is None else exactly(counts.survived)
        if counts.through_warming:
            return mature @ self.warming if survived is None else survived
        fresh = less(mature, counts.set_aside)
        if not counts.warmed:
            return fresh
        return added(fresh, self.warming[counts.warmed] if survived is None else survived)


@dataclass(frozen=True)
class Chain:
    name: ClassVar[str] = "chain"
    label: ClassVar[str] = "The clinic's chain"

    learnt: dict[ChainStage, Step] = field(default_factory=dict)
    eggs: dict[str, Calibration] = field(default_factory=dict)
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @property
    def steps(self) -> dict[ChainStage, Step]:
        return PUBLISHED | self.learnt

    def paths(self, inputs: Table) -> list[Path]:
        steps, age = self.steps, inputs["egg_age"]
        levels = np.column_stack(
            [step.level_at(age) + step.carry_over * surprise(step, stage, inputs) for stage, step in steps.items()]
        )
        return [
            Path(steps, dict(zip(steps, hers, strict=True)), warming)
            for hers, warming in zip(levels.tolist(), WARMING.level_at(age).tolist(), strict=True)
        ]

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = msgspec.to_builtins(self)
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return msgspec.convert(stored, cls)


@cache
def reference() -> Chain:
    return Chain()


def surprise(step: Step, stage: ChainStage, inputs: Table) -> Array:
    """From her earlier cycles. One that counted no mature eggs is taken to have had the usual share."""
    earlier = dict(zip(Counts._fields, inputs["earlier"].transpose(2, 0, 1), strict=True))
    before, after = earlier[count_before(stage)], earlier[stage]
    if np.isnan(after).all():
        return np.zeros(len(after))
    if stage is ChainStage.FERTILISED:
        before = np.where(np.isnan(before), earlier[ChainStage.OOCYTES] * PUBLISHED[ChainStage.MATURE].rates[0], before)
    return step.surprise(inputs["earlier_egg_age"], before, np.minimum(after, before))
