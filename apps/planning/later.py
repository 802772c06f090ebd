"""What a plan says of the embryos that are not transferred now."""

from collections.abc import Iterator, Sequence

import numpy as np

from apps.embryos.forms import describe
from apps.embryos.models import Embryo
from apps.learning.advisers import Situation
from apps.planning.availability import as_candidate
from apps.planning.predicting import Planned
from apps.planning.results import Comparison, Described, InLine, InTurn, RatedChoice, rounded
from ivf.record.notes import Note
from ivf.transfer.candidates import Case
from ivf.transfer.eligibility import why_not
from ivf.transfer.later import SURVIVES_WARMING, frozen_order, one_then_another
from ivf.transfer.outcomes import Rating
from ivf.transfer.planner import Option, estimates
from ivf.transfer.quality import is_freezable
from ivf.transfer.repaired import TransferModel
from ivf.transfer.table import planning_table

CLEARLY_BETTER = 1.1  # times as likely to be viable


def better_in_storage(
    situation: Situation[TransferModel], case: Case, planned: Planned, hers: Sequence[Embryo]
) -> Iterator[Note]:
    """A fresh plan chooses from the dish, but she should know if an embryo that is frozen is rated higher."""
    cycle = situation.cycle
    stored = []
    for embryo in hers:
        if cycle.has_dish and embryo.storage == Embryo.Storage.FROZEN and not embryo.is_transferred:
            candidate = as_candidate(embryo, situation.around[embryo.cycle_id], cycle)
            if not why_not(candidate, transfers_mosaics=situation.policy.transfers_mosaics):
                stored.append((embryo, candidate))
    if not stored:
        return
    best_fresh = case.embryos[planned.plan.options[0].embryos[0]]
    side_by_side = Case(case.treatment, [best_fresh, *(each for _, each in stored)])
    fresh, *frozen = planned.basis.served.model.merit(planning_table([side_by_side]))
    if max(frozen) > fresh * CLEARLY_BETTER:
        embryo, _ = stored[frozen.index(max(frozen))]
        text = f"A better embryo is in storage, for a frozen cycle. {describe(embryo, cycle)}."
        yield Note("better_in_storage", text)


def in_line(case: Case, planned: Planned, described: Sequence[Described], *, is_held: bool) -> list[InLine]:
    """The embryos that are left after the recommended transfer, in the order in which to use them."""
    embryos = [*case.embryos, *case.reserve]
    left = [at for at in range(len(embryos)) if is_held or at not in planned.plan.recommended.embryos]
    if not left:
        return []
    later = Case(case.treatment, [embryos[at] for at in left])
    order, pregnancy, _ = frozen_order(planned.basis.served.model, later, failures=0 if is_held else 1)
    return [
        InLine(**vars(described[left[at]]), pregnancy=rounded(chance), freezable=is_freezable(later.embryos[at].grade))
        for at, chance in zip(order, estimates(pregnancy).tolist(), strict=True)
    ]


def two_now_or_in_turn(
    case: Case, model: TransferModel, rating: Rating, pair: Option, together: RatedChoice
) -> Comparison:
    first, second = pair.embryos
    now = rating.outcomes_of(np.array([[first]]))
    _, *then = frozen_order(model, Case(case.treatment, [case.embryos[second]]), failures=1)
    both = one_then_another([now.pregnancy[:, 0], now.twins[:, 0]], [np.asarray(chances)[0] for chances in then])
    in_turn = InTurn(*map(rounded, estimates(np.vstack([both, both[1] / both[0]])).tolist()))
    return Comparison(together, in_turn, is_freezable(case.embryos[second].grade), SURVIVES_WARMING)
