"""Which step of a transfer's outcome is due, and since when."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from apps.clinic.sources import Source
from apps.cycles.history import Patients, belonging_to
from apps.dashboard.keeping import kept_for_the_day
from apps.dashboard.open_cycles import followed
from apps.embryos.models import Outcome, Transfer
from ivf.record.as_of import START_TO_TRANSFER
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys


class Step(NamedTuple):
    title: str
    fields: tuple[str, ...]
    due_after: timedelta  # the transfer
    grace: timedelta


TEST = Step("Pregnancy test", ("hcg_positive", "hcg_date"), timedelta(weeks=2), timedelta(weeks=1))
SCAN = Step("First scan", ("sacs", "heartbeats", "scan_date"), timedelta(weeks=5), timedelta(weeks=2))
ONGOING = Step("Scan at 11 weeks", ("ongoing", "ongoing_date"), timedelta(weeks=9), timedelta(weeks=3))
BIRTH = Step("Birth", ("live_births", "delivery_date"), timedelta(weeks=38), timedelta(weeks=6))

LOOKUPS = (
    "pk",
    "transfer__cycle__patient",
    "transfer__source",
    "transfer__date",
    "transfer__cycle__start_date",
    "hcg_positive",
    "sacs",
    "heartbeats",
    "ongoing",
)


class Due(NamedTuple):
    outcome_pk: int
    patient_pk: int
    step: Step
    on: date | None  # none for a transfer with no date, in a cycle with none
    is_overdue: bool


def is_pending(outcome: str = "") -> Q:
    """A step is still to come. `outcome` is the way to it from another table, such as `outcome__`."""

    def has(lookup: str, value: object) -> Q:
        return Q((outcome + lookup, value))

    return Q(
        has("hcg_positive", None) | has("hcg_positive", True),
        *(has(name, None) | has(f"{name}__gt", 0) for name in ("sacs", "heartbeats", "ongoing")),
        has("live_births", None),
        has("pregnancy_loss", ""),
        has("lost_to_follow_up", False),
    )


def pending() -> QuerySet[Outcome]:
    stands = Exists(Transfer.objects.valid().filter(pk=OuterRef("transfer")))  # as a join, SQLite walks every transfer
    return Outcome.objects.filter(is_pending(), stands)


def steps_to_come(today: date, patients: Patients = None) -> list[Due]:
    """In the cycles that the clinic follows, whether or not their day has come."""
    return [_next_step(today, *row) for row in _followed_up(patients)]


@statements.rows
def _followed_up(patients: Keys) -> QuerySet[Outcome, Any]:
    return pending().filter(transfer__cycle__in=followed().filter(belonging_to(patients))).values_list(*LOOKUPS)


def outcomes_due(today: date) -> list[Due]:
    """Of the cycles that the clinic follows: the due before the overdue, and the newest first."""
    return sorted(_due(today), key=lambda each: (each.is_overdue, today - (each.on or date.min), each.outcome_pk))


@kept_for_the_day
def _due(today: date, patients: Patients) -> list[Due]:
    return [each for each in steps_to_come(today, patients) if (each.on or today) <= today]


def unknown_in_the_history() -> QuerySet[Outcome]:
    """The newest first."""
    newest = F("transfer__cycle__start_date").desc(nulls_last=True)
    return pending().filter(transfer__cycle__is_history=True).order_by(newest, "pk")


class Gap(NamedTuple):
    patient_pk: int


@kept_for_the_day
def gaps_in_the_history(today: date, patients: Patients) -> list[Gap]:
    return list(map(Gap._make, _with_gaps(patients)))


@statements.rows
def _with_gaps(patients: Keys) -> QuerySet[Outcome, Any]:
    hers = unknown_in_the_history().filter(belonging_to(patients, "transfer__cycle__patient"))
    return hers.order_by().values_list("transfer__cycle__patient")


def due_for(outcome_pk: int, today: date) -> Due | None:
    steps = steps_of(pending().filter(pk=outcome_pk), today)
    return next((each for each in steps if (each.on or today) <= today), None)


def steps_of(outcomes: QuerySet[Outcome], today: date) -> list[Due]:
    """The next step of each, whether or not its day has come."""
    return [_next_step(today, *row) for row in outcomes.values_list(*LOOKUPS)]


def _next_step(
    today: date, pk: int, patient: int, source: str, transferred: date | None, start: date | None, *known: Any
) -> Due:
    transferred = transferred or (start and start + START_TO_TRANSFER)
    is_positive, sacs, heartbeats, ongoing = known
    # Few histories have the scan at 11 weeks, and once the birth is due it no longer matters.
    skips_a_scan = source == Source.FILE or not transferred or transferred + BIRTH.due_after <= today
    if ongoing or (heartbeats and skips_a_scan):
        step = BIRTH
    else:
        step = ONGOING if heartbeats else SCAN if is_positive or sacs else TEST
    on = transferred + step.due_after if transferred else None
    return Due(pk, patient, step, on, on is None or today > on + step.grace)
