"""What the clinic's own past patients would have been advised under each twin limit."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, F, OuterRef, Q

from apps.clinic.models import Policy
from apps.clinic.revisions import latest_revision
from apps.clinic.sources import Source
from apps.cycles.models import Cycle
from apps.embryos.history import history
from apps.embryos.models import Observation, Placement, Transfer
from apps.learning.serving import models_for
from apps.planning.predicting import make_plans, rules_of
from apps.planning.question import TRANSFER
from ivf.record.as_of import complete
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate, Case, embryos_of
from ivf.transfer.eligibility import why_not
from ivf.transfer.planner import Option, Rules, best_allowed
from ivf.transfer.table import why_not_rateable

LIMITS_PCT = (2, 5, 10, 15, 20, 25, 30, 40, 50)
LEAST_TO_TELL = 30
MOST_LOOKED_AT = 3000  # the latest transfers: enough for each rate to be within about two points


class Expected(NamedTuple):
    """Shares, by the model."""

    singles: float
    pregnancy: float
    twins: float
    twins_per_pregnancy: float
    limit: float = 100  # the twin limit under which they are expected, in per cent


class Replay(NamedTuple):
    transfers: int
    replayed: int
    whole_dishes: int
    needed: int = 0  # if there are too few to tell, and so none of what follows
    model: str = ""
    as_done: Expected | None = None
    really: dict[str, tuple[int, int]] | None = None  # by the names in `Expected`: a count, and out of how many
    limits: Sequence[Expected] = ()


def replay(policy: Policy) -> Replay:
    """`policy` need not have been saved."""
    rules = rules_of(policy)
    summary, plans = _replayed(replace(rules, twin_limit=1), latest_revision())
    limits = [
        _expected([best_allowed(options, limit / 100) for options in plans])._replace(limit=limit)
        for limit in (sorted({*LIMITS_PCT, policy.twin_limit_pct}) if plans else [])
    ]
    return summary._replace(limits=limits)


@lru_cache(maxsize=1)
def _replayed(rules: Rules, revision: int) -> tuple[Replay, list[Sequence[Option]]]:
    """The slow part, which is the same for every limit that is tried until the records change."""
    made = Transfer.objects.valid().filter(Exists(Placement.objects.filter(transfer=OuterRef("pk"))))
    latest = dict(Cycle.objects.filter(transfers__in=made).newest_first().values_list("pk", "patient")[:MOST_LOOKED_AT])
    transfers = [
        treatment for treatment in complete(history(set(latest.values())).values()) if treatment.cycle_pk in latest
    ]
    siblings = _siblings(latest)
    cases = [
        case
        for treatment in transfers
        if _had_a_known_choice(treatment, siblings) and (case := _case(treatment, siblings))
    ]
    summary = Replay(len(transfers), len(cases), sum(case.treatment.cycle_pk in siblings for case in cases))
    if len(cases) < LEAST_TO_TELL:
        return summary._replace(needed=LEAST_TO_TELL), []

    models = models_for(TRANSFER)
    plans: list[Sequence[Option]] = [planned.plan.options for planned in make_plans(cases, models, rules)]
    # The embryos that were transferred come first in each case.
    done = [
        option
        for case, options in zip(cases, plans, strict=True)
        for option in options
        if sorted(option.embryos) == list(range(min(2, len(embryos_of(case.treatment)), len(case.embryos))))
    ]
    really = _really([case.treatment for case in cases])
    return summary._replace(model=models.active.name, as_done=_expected(done), really=really), plans


def _siblings(cycles: Collection[int]) -> dict[int, list[Candidate]]:
    """By cycle: the embryos that were graded on the day of its fresh transfer, and left in the dish."""
    seen = Observation.objects.valid().filter(
        ~Q(embryo__source=Source.FILE),
        embryo__cycle__in=cycles,
        embryo__entered_in_error="",
        embryo__cycle__transfers__entered_in_error="",
        embryo__cycle__transfers__day=F("day"),
    )
    siblings: dict[int, list[Candidate]] = defaultdict(list)
    for each in seen.annotate(
        cycle=F("embryo__cycle"), pgt=F("embryo__pgt"), placed_in=F("embryo__placement__transfer__cycle")
    ):
        left = siblings[each.cycle]  # a dish with none left is a known choice too
        if each.placed_in != each.cycle:
            left.append(Candidate(each.grade, each.pgt or "untested"))
    return dict(siblings)


def _had_a_known_choice(treatment: Treatment, siblings: dict[int, list[Candidate]]) -> bool:
    """A single transfer says nothing about a pair, unless it is known what else there was, if anything."""
    return (
        treatment.cycle_pk in siblings
        or (treatment.transfer.embryos_transferred or 0) > 1
        or treatment.laboratory.embryos_frozen == 0
    )


def _case(treatment: Treatment, siblings: dict[int, list[Candidate]]) -> Case | None:
    others = [sibling._replace(egg_age=treatment.work_up.egg_age) for sibling in siblings.get(treatment.cycle_pk, [])]
    ungraded = [Candidate()] * (0 if treatment.cycle_pk in siblings else (treatment.laboratory.embryos_frozen or 0))
    case = Case(treatment, [embryo for embryo in embryos_of(treatment) + others if not why_not(embryo)], ungraded)
    return None if why_not_rateable(case) else case


def _expected(chosen: Sequence[Option]) -> Expected:
    singles, pregnancy, twins = np.mean([(len(o.embryos) == 1, o.pregnancy, o.twins) for o in chosen], axis=0)
    return Expected(singles, pregnancy, twins, twins / pregnancy)


def _really(treatments: Sequence[Treatment]) -> dict[str, tuple[int, int]]:
    """Each as a count, and the count that it is out of."""
    heartbeats = np.array(
        [treatment.outcome.heartbeats for treatment in treatments if treatment.outcome.heartbeats is not None]
    )
    pregnancies, twins = int((heartbeats > 0).sum()), int((heartbeats > 1).sum())
    return {
        "singles": (sum(treatment.transfer.embryos_transferred == 1 for treatment in treatments), len(treatments)),
        "pregnancy": (pregnancies, len(heartbeats)),
        "twins_per_pregnancy": (twins, pregnancies),
        "twins": (twins, len(heartbeats)),
    }
