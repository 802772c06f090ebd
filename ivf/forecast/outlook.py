"""The forecast itself: every stage that is still to come, and the children that may follow."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from ivf.dose.models import YieldModels, reference_models
from ivf.errors import Refused
from ivf.forecast import chain
from ivf.forecast.births import Children, Ladder, attempts, ladders
from ivf.forecast.chain import Chain, Path
from ivf.forecast.eggs import oocyte_chances
from ivf.forecast.known import Counts, Lot, Standing, Stock, contradiction, stock_by_the_counts
from ivf.forecast.stages import COUNTS, ChainStage, Expected, at_least, exactly, less
from ivf.forecast.table import tabulate
from ivf.record.alerts import Thresholds, failing_reserve_signs
from ivf.record.catalogue import FIELDS, Catalogue
from ivf.record.treatment import Treatment
from ivf.stimulation.model import FollicleModel
from ivf.stimulation.outlook import mature_eggs
from ivf.stimulation.response import scan_and_trigger
from ivf.transfer import embryo_uterus
from ivf.transfer.candidates import Case, embryos_of
from ivf.transfer.repaired import TransferModel
from ivf.transfer.table import OLDEST_EGG, why_not_rateable
from ivf.validation.interface import Array, Table

TARGETS = (0.5, 0.75, 0.9)
MOST_EGGS = 100  # a chance that needs more is out of reach


class Sources(NamedTuple):
    """The models in use, and the policy that they answer under."""

    chain: Chain
    yields: YieldModels
    transfers: TransferModel
    catalogue: Catalogue = FIELDS
    follicles: FollicleModel = FollicleModel()
    thresholds: Thresholds = Thresholds()


def published() -> Sources:
    return Sources(chain.reference(), reference_models(), embryo_uterus.reference())


class Withheld(StrEnum):
    """Why there is no chance of a child."""

    VERY_LOW_RESERVE = "very_low_reserve"
    AWAITING_SCAN = "awaiting_scan"  # no model starts from a positive test


class Prospect(NamedTuple):
    """The part of an `Outlook` that a headline needs."""

    children: Children | None
    withheld: Withheld | None


class Outlook(NamedTuple):
    stages: dict[ChainStage, Expected]  # those still to come
    children: Children | None
    withheld: Withheld | None
    no_embryo: float  # the chance that it ends with none to transfer or freeze
    by_mature_eggs: Array  # the chances of one child and of two, for each number of mature eggs like this cycle's

    @property
    def prospect(self) -> Prospect:
        return Prospect(self.children, self.withheld)

    def eggs_for(self, chance: float) -> int | None:
        needed = int(self.by_mature_eggs[:, 0].searchsorted(chance))
        return needed if needed <= MOST_EGGS else None


def objection(standing: Standing) -> Refused | None:
    """Embryos that are known one by one do not rest on the counts."""
    treatment, counts, stock = standing
    if treatment.assumed_egg_age >= OLDEST_EGG + 1:
        return Refused(f"There are no figures for eggs that are, or may be, older than {OLDEST_EGG}.")
    if stock is None:
        if treatment.cycle_type == "frozen":
            return Refused("A frozen cycle makes no embryos. Its forecast is that of the retrieval that made them.")
        if treatment.cycle_type == "frozen_eggs" and counts.last is None:
            return Refused("Enter the number of eggs warmed.", "eggs_warmed")
        if found := contradiction(treatment):
            return found
    transfer = stock.transfer if stock else treatment
    if transfer and (transferred := embryos_of(transfer)) and (reason := why_not_rateable(Case(transfer, transferred))):
        return Refused(reason)
    return None


def outlooks(standings: Sequence[Standing], sources: Sources) -> list[Outlook]:
    """For cycles with no `objection`."""
    if not standings:
        return []
    treatments = [each.treatment for each in standings]
    inputs = tabulate(treatments, sources.catalogue)
    inputs["triggered"] |= [each.counts.was_retrieved for each in standings]
    stocks = [each.stock or stock_by_the_counts(each) for each in standings]
    paths = sources.chain.paths(inputs)
    parts = zip(
        standings,
        stocks,
        paths,
        _oocytes(standings, inputs, paths, sources),
        ladders(treatments, sources.transfers),
        attempts(list(zip(treatments, stocks, strict=True)), sources.transfers),
        _from_lots(treatments, stocks, sources),
        strict=True,
    )
    return [_outlook(sources.thresholds, *each) for each in parts]


def prospect(standing: Standing, sources: Sources) -> Prospect:
    """Where all that she has is graded, no stage is to come, and the chain need not be asked."""
    treatment, _, stock = standing
    if stock is None or stock.growing or stock.lots:
        return outlooks([standing], sources)[0].prospect
    [known] = attempts([(treatment, stock)], sources.transfers)
    return _unless_withheld(Children.of(known), standing, stock, sources.thresholds)


def _unless_withheld(children: Children, standing: Standing, stock: Stock, thresholds: Thresholds) -> Prospect:
    is_uncounted = standing.counts.last is None and standing.stock is None
    if is_uncounted and failing_reserve_signs(standing.treatment, thresholds):
        return Prospect(None, Withheld.VERY_LOW_RESERVE)
    if stock.transfer and _awaits_a_scan(stock.transfer):
        return Prospect(None, Withheld.AWAITING_SCAN)
    return Prospect(children, None)


def _oocytes(standings: Sequence[Standing], inputs: Table, paths: list[Path], sources: Sources) -> list[Array | None]:
    """The distribution for each, unless none of them has its oocytes still to come."""
    if all(each.stock or each.counts.last for each in standings):
        return [None] * len(standings)
    seen = [_oocytes_by_the_scan(each.treatment, path, sources) for each, path in zip(standings, paths, strict=True)]
    inputs, is_learnt = inputs | {"by_the_scan": np.array(seen)}, sources.follicles != FollicleModel()
    return list(oocyte_chances(inputs, sources.chain.eggs, sources.yields, scan_is_learnt=is_learnt))


def _oocytes_by_the_scan(treatment: Treatment, path: Path, sources: Sources) -> float:
    """As many as would give the mature eggs that her stimulation chart expects, so that the two agree."""
    found = scan_and_trigger(treatment, sources.thresholds)
    if not found or not (eggs := mature_eggs(*found, treatment.work_up.age, sources.follicles)):
        return np.nan
    return float(np.interp(eggs.mean, path.matrix(ChainStage.MATURE) @ COUNTS, COUNTS))


def _outlook(
    thresholds: Thresholds,
    standing: Standing,
    stock: Stock,
    path: Path,
    oocytes: Array | None,
    ladder: Ladder,
    known: list[float],
    lots: list[Outlook],
) -> Outlook:
    if standing.stock is None:
        stages, further = _by_the_counts(standing, path, oocytes)
    else:
        stages, further = {}, path.onward(Counts(fertilised=stock.growing))[ChainStage.USABLE]
    by_usable = ladder.by_usable()
    from_further = further @ (ladder.by_usable(after=len(known)) if known else by_usable)
    children = Children.of(known).with_those_of(Children(*from_further.tolist()))
    for lot in lots:
        children = children.with_those_of(lot.children or Children())

    found = _unless_withheld(children, standing, stock, thresholds)
    return Outlook(
        stages={stage: Expected.of(chances) for stage, chances in stages.items()},
        children=found.children,
        withheld=found.withheld,
        no_embryo=0 if known else float(further[0]) * prod(lot.no_embryo for lot in lots),
        by_mature_eggs=path.by_mature_eggs(by_usable, through_warming=standing.counts.through_warming),
    )


def _by_the_counts(standing: Standing, path: Path, oocytes: Array | None) -> tuple[dict[ChainStage, Array], Array]:
    """The stages to come, and the usable blastocysts that there will be besides the embryos in stock."""
    counts, transferred = standing.counts, standing.treatment.transfer.embryos_transferred or 0
    early = transferred if counts.left_early else 0
    stages = path.onward(counts, oocytes, taken_early=early)
    if counts.euploid is not None or (counts.left_early and counts.usable is not None):
        return {}, exactly(0)
    usable = stages[ChainStage.USABLE]
    if transferred and counts.usable is None:
        stages[ChainStage.USABLE] = usable if early else at_least(usable, transferred)
        stages[ChainStage.EUPLOID] = stages[ChainStage.USABLE] @ path.matrix(ChainStage.EUPLOID)
    if counts.last:
        del stages[counts.last]
    return stages, less(usable, transferred - early)


def _awaits_a_scan(transfer: Treatment) -> bool:
    return transfer.has_open_pregnancy and not (transfer.outcome.heartbeats or transfer.outcome.ongoing)


def _from_lots(treatments: Sequence[Treatment], stocks: Sequence[Stock], sources: Sources) -> list[list[Outlook]]:
    pooled = [_pooled(stock.lots) for stock in stocks]
    used = [warming(treatment, lot) for treatment, lots in zip(treatments, pooled, strict=True) for lot in lots]
    found = iter(outlooks(used, sources))
    return [list(islice(found, len(lots))) for lots in pooled]


def warming(treatment: Treatment, lot: Lot) -> Standing:
    """A cycle in which she uses these eggs."""
    work_up = treatment.work_up._replace(egg_age=lot.egg_age, egg_source="donor" if lot.donor else "own")
    cycle = Treatment(cycle_type="frozen_eggs", work_up=work_up, past=treatment.past)
    return Standing(cycle, Counts(mature_oocytes=lot.eggs, through_warming=True))


def _pooled(lots: Sequence[Lot]) -> list[Lot]:
    """Lots of one year of age count as one, so that their total agrees with the table for that age."""
    alike = defaultdict(list)
    for lot in lots:
        if lot.eggs:
            alike[int(lot.egg_age), lot.donor].append(lot)
    return [
        Lot(
            sum(lot.eggs for lot in group),
            float(np.average([lot.egg_age for lot in group], weights=[lot.eggs for lot in group])),
            donor,
        )
        for (_, donor), group in alike.items()
    ]
