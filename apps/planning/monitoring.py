"""Stored advice against the outcomes that followed it. It raises notices, and activates nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from django.core.cache import cache
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.clinic.models import Policy
from apps.cycles.counting import is_large
from apps.embryos.models import Outcome, Transfer
from apps.learning.models import Activation, Decision, ModelVersion
from apps.learning.serving import active_version
from apps.learning.training import outcomes_known
from apps.planning.models import Expectation
from apps.planning.question import TRANSFER
from ivf.record.outcomes import DECIDING, decided_by
from ivf.transfer import drift
from ivf.validation.interface import Array
from ivf.validation.metrics import wilson

SCAN_AFTER_TRANSFER = timedelta(weeks=8)  # Failures are known sooner, and would look like a drop.
NEAR_WITHIN = 0.12  # a wider interval that holds the limit tells nothing
KEPT_SECONDS = 300
NEW_OUTCOMES, NEW_SHARE = 200, 0.2


class Followed(NamedTuple):
    """A transfer whose scan is due and known."""

    date: date
    model_version: int | None  # that gave the advice
    pregnancy: float
    twins_per_pregnancy: float
    heartbeats: int


class Rate(NamedTuple):
    cases: int
    observed: float
    expected: float
    low: float  # the control limits
    high: float


class Quarter(NamedTuple):
    label: str
    pregnancy: Rate | None
    twins: Rate | None


class TwinRate(NamedTuple):
    twins: int
    cases: int
    rate: float
    low: float
    high: float
    side: str  # of the limit: "over", "under" or "near". Blank if there are too few to tell


class Adherence(NamedTuple):
    transfers: int
    followed: int
    reasons: list[tuple[str, int]]  # for departing, with how often each was given


class OutcomeReview(NamedTuple):
    followed: int
    notices: list[str]
    quarters: list[Quarter]
    twins: TwinRate | None


def review_outcomes() -> OutcomeReview:
    """It turns on months of outcomes, so a large clinic's is kept a few minutes, unless its models or policy change."""
    if not is_large():
        return _review()
    state = [model.objects.values_list("pk", flat=True).last() for model in (ModelVersion, Activation, Policy)]
    return cache.get_or_set("review-{}-{}-{}".format(*state), _review, KEPT_SECONDS) or _review()


def _review() -> OutcomeReview:
    transfers = followed_up()
    return OutcomeReview(len(transfers), list(notices(transfers)), by_quarter(transfers), twin_rate(Policy.current()))


def followed_up() -> list[Followed]:
    due = Expectation.objects.filter(
        _of_one_of(Transfer.objects.valid().filter(date__lte=timezone.localdate() - SCAN_AFTER_TRANSFER))
    )
    outcome = (f"transfer__outcome__{name}" for name in DECIDING)
    rows = (
        due.exclude(pregnancy=None)
        .order_by("transfer__date", "pk")
        .values_list("transfer__date", "advice__model_version", "pregnancy", "twins_per_pregnancy", *outcome)
    )
    return [
        Followed(on, version, pregnancy, twins, count)
        for on, version, pregnancy, twins, *steps in rows
        if (count := decided_by(*steps).heartbeats) is not None
    ]


def notices(transfers: Sequence[Followed]) -> Iterator[str]:
    active = active_version(TRANSFER)
    current = [each for each in transfers if each.model_version == (active.pk if active else None)]
    pregnancies, twins = _pregnancies(current), _twins(current)
    for watch, (observed, expected), finding in (
        (drift.FEWER_PREGNANCIES, pregnancies, "fewer pregnancies"),
        (drift.MORE_PREGNANCIES, pregnancies, "more pregnancies"),
        (drift.MORE_TWINS, twins, "more twins"),
    ):
        if watch.first_signal(observed, expected):
            yield f"There has been a run of {finding} than the advice predicted. Look for a cause, and retrain."

    at_training = (
        ModelVersion.objects.filter(question=TRANSFER.name).values_list("outcomes_known", flat=True).last() or 0
    )
    if (new := outcomes_known() - at_training) >= max(NEW_OUTCOMES, NEW_SHARE * at_training):
        yield f"The transfer advice has not been trained on {new:,} outcomes that are now known."


def by_quarter(transfers: Sequence[Followed]) -> list[Quarter]:
    quarters = defaultdict(list)
    for transfer in transfers:
        quarters[transfer.date.year, (transfer.date.month + 2) // 3].append(transfer)
    return [
        Quarter(f"{year} Q{quarter}", _rate(*_pregnancies(each)), _rate(*_twins(each)))
        for (year, quarter), each in quarters.items()
    ]


def twin_rate(policy: Policy) -> TwinRate | None:
    """Over the last two years, among all transfers with a known scan, whether advised or not."""
    start = timezone.localdate() - timedelta(days=730)
    recent = Transfer.objects.valid().filter(Q(date__gte=start) | Q(date=None, cycle__start_date__gte=start))
    per_pregnancy = policy.twin_limit_basis == Policy.Basis.PREGNANCY
    known = Outcome.objects.filter(Q(heartbeats__gt=0) if per_pregnancy else Outcome.SCANNED, _of_one_of(recent))
    cases, twins = known.aggregate(cases=Count("*"), twins=Count("pk", filter=Q(heartbeats__gt=1))).values()
    if not cases:
        return None
    low, high = wilson(twins, cases)
    limit = policy.twin_limit_pct / 100
    side = "over" if low > limit else "under" if high < limit else "near" if high - low <= NEAR_WITHIN else ""
    return TwinRate(twins, cases, twins / cases, low, high, side)


def adherence() -> Adherence:
    made = Expectation.objects.filter(_of_one_of(Transfer.objects.valid()))
    departed = list(made.filter(followed=False).values_list("advice__cycle", "transfer__reason"))
    decisions = Decision.objects.filter(
        advice__question=TRANSFER.name, advice__cycle__in=made.filter(followed=False).values("advice__cycle")
    )
    reasons = dict(decisions.order_by("pk").values_list("advice__cycle", "reason"))
    counted = Counter(
        (given or reasons.get(cycle, "")).strip().capitalize() or "No reason is recorded" for cycle, given in departed
    )
    total = made.count()
    return Adherence(total, total - len(departed), counted.most_common(15))


def _of_one_of(transfers: QuerySet[Transfer]) -> Exists:
    """As a join, SQLite would walk every transfer."""
    return Exists(transfers.filter(pk=OuterRef("transfer")))


def _pregnancies(transfers: Sequence[Followed]) -> tuple[Array, Array]:
    return np.array([each.heartbeats > 0 for each in transfers]), np.array([each.pregnancy for each in transfers])


def _twins(transfers: Sequence[Followed]) -> tuple[Array, Array]:
    pregnant = [each for each in transfers if each.heartbeats]
    return np.array([each.heartbeats > 1 for each in pregnant]), np.array(
        [each.twins_per_pregnancy for each in pregnant]
    )


def _rate(observed: Array, expected: Array) -> Rate | None:
    if not len(observed):
        return None
    low, high = drift.control_limits(expected)
    return Rate(len(observed), float(observed.mean()), float(expected.mean()), low, high)
