"""The cycles that have work left, read in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from apps.clinic.models import Policy
from apps.clinic.sources import Source
from apps.cycles.history import Patients, belonging_to
from apps.cycles.models import Cycle, Dose, Visit
from apps.embryos.counts import Traced, traced_embryos
from apps.embryos.history import history
from apps.embryos.models import EggWarming, Embryo, Outcome, Transfer, Warming
from apps.learning.decisions import decisions_in_brief
from apps.learning.staleness import stale_among
from apps.patients.models import links_of
from apps.planning.question import TRANSFER
from apps.stimulation.waiting import waiting_among
from ivf.record.alerts import alerts
from ivf.record.as_of import complete
from ivf.record.catalogue import WITH_DISH
from ivf.record.stage import Position, Stage, position
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Candidate
from ivf.transfer.eligibility import why_not
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

WITH_EMBRYOS = (Stage.LABORATORY, Stage.TO_TRANSFER)
AHEAD = timedelta(days=7)
# Past these a cycle is still listed, but as one that was left open, for which its whole record need not be read.
SINCE_THE_START, SINCE_AN_EVENT = timedelta(weeks=12), timedelta(weeks=3)


class Entry(NamedTuple):
    """What a list shows of a cycle."""

    pk: int
    patient_pk: int
    patient_id: str
    name: str
    start_date: date | None
    has_embryos_out: bool  # in culture, or warmed and not used
    awaits_pgt: bool
    is_unfinished: bool  # it has had neither a transfer nor an ending
    is_current: bool


class Decided(NamedTuple):
    summary: str
    is_to_transfer: bool
    is_stale: bool


class Choice(NamedTuple):
    """The embryos that a cycle could transfer."""

    eligible: int = 0
    awaiting_pgt: int = 0
    unfit: int = 0
    day: int = 0  # of the latest grade among those in culture


class OpenCycle(NamedTuple):
    treatment: Treatment  # with its alerts
    position: Position
    choice: Choice = Choice()
    decided: Decided | None = None
    waits_until: date | None = None  # the scan for which the trigger has been put off


def followed() -> QuerySet[Cycle]:
    return Cycle.objects.valid().filter(is_history=False)


def entries(today: date, patients: Patients = None) -> list[Entry]:
    """The cycles that have work left other than an outcome, or OHSS before the first scan."""
    return sorted(map(Entry._make, _with_work_left(patients, today)))


@statements.rows
def _with_work_left(patients: Keys, today: date) -> QuerySet[Cycle, Any]:
    cycles = followed().filter(belonging_to(patients))
    its = {"cycle": OuterRef("pk")}
    dish = Embryo.objects.valid().filter(**its).exclude(source=Source.FILE)
    biopsied = dish.filter(pgt="pending", placement=None).exclude(storage=Embryo.Storage.DISCARDED)
    is_out = Exists(Warming.objects.valid().filter(**its, result=Warming.Result.SURVIVED, embryo__placement=None))
    is_unfinished = Q(cancelled="", no_transfer="") & ~Q(Exists(Transfer.objects.valid().filter(**its)))
    is_unfinished &= ~Q(cycle_type="egg_freezing") | (Q(eggs_frozen=None, mature_oocytes=None) & ~Q(oocytes=0))
    unscanned = Outcome.objects.filter(~Outcome.SCANNED, transfer__cycle=OuterRef("pk"), transfer__entered_in_error="")

    lately = today - SINCE_AN_EVENT
    is_current = Q(start_date__range=(today - SINCE_THE_START, today + AHEAD))
    is_current |= Q(trigger_date__gte=lately) | Q(retrieval_date__gte=lately)
    for model in (Visit, Dose, Warming, EggWarming):
        events = model.objects.filter(**its, entered_in_error="", date__range=(lately, today + AHEAD))
        is_current |= Q(Exists(events))

    flags = {
        "has_embryos_out": Q(Exists(dish.in_culture())) | Q(is_out),
        "awaits_pgt": Q(Exists(biopsied)),
        "is_unfinished": is_unfinished,
        "is_current": is_current,
    }
    found = cycles.annotate(**{name: ExpressionWrapper(flag, BooleanField()) for name, flag in flags.items()}).filter(
        Q(is_unfinished=True) | Q(has_embryos_out=True) | Q(awaits_pgt=True) | (Q(ohss=True) & Exists(unscanned))
    )
    columns = ("pk", "patient", "patient__clinic_id", "patient__name", "start_date", *flags)
    return found.values_list(*columns)


def read(listed: Collection[Entry], policy: Policy, today: date) -> dict[int, OpenCycle]:
    if not listed:
        return {}
    givers = _givers({entry.patient_pk for entry in listed})
    rows = history(set().union(*givers.values()))
    treatments = {each.cycle_pk: each for each in complete(rows.values())}
    listed = [entry for entry in listed if entry.pk in treatments]  # unless it was withdrawn a moment ago
    positions = {entry.pk: position(treatments[entry.pk], today) for entry in listed}

    choosing = [entry for entry in listed if entry.is_unfinished and positions[entry.pk].stage in WITH_EMBRYOS]
    embryos = defaultdict(list)
    for embryo in traced_embryos(set[int]().union(*(givers[entry.patient_pk] for entry in choosing))):
        if embryo.origin in rows and not embryo.transferred_in:
            embryos[rows[embryo.origin]["patient_pk"]].append(embryo)
    choices = {}
    for entry in choosing:
        treatment = treatments[entry.pk]
        at_hand = [
            embryo
            for giver in givers[entry.patient_pk]
            for embryo in embryos[giver]
            if _is_at_hand(embryo, treatments[embryo.origin], treatment)
        ]
        choices[entry.pk] = _choice(at_hand, policy)
    decided = _decided(list(choices))
    waiting = waiting_among([pk for pk, each in positions.items() if each.stage is Stage.STIMULATING], today)

    cycles = {}
    for entry in listed:
        treatment = treatments[entry.pk]
        treatment = treatment._replace(alerts=alerts(treatment, policy.thresholds, today))
        cycles[entry.pk] = OpenCycle(
            treatment,
            positions[entry.pk],
            choices.get(entry.pk, Choice()),
            decided.get(entry.pk),
            waiting.get(entry.pk),
        )
    return cycles


def _givers(patients: set[int]) -> dict[int, set[int]]:
    """For each: herself, and those whose embryos she may receive."""
    givers = {patient: {patient} for patient in patients}
    for link in links_of(patients):
        for receiver, giver in link.ways:
            givers.get(receiver, set()).add(giver)
    return givers


def _is_at_hand(embryo: Traced, origin: Treatment, cycle: Treatment) -> bool:
    is_hers = origin.patient_id == cycle.patient_id
    if origin is not cycle and cycle.has_donor_eggs != (origin.has_donor_eggs or not is_hers):
        return False
    if embryo.storage == Embryo.Storage.IN_CULTURE:
        return origin is cycle or (cycle.cycle_type in WITH_DISH and not is_hers)
    if embryo.storage == Embryo.Storage.WARMED:
        return embryo.warmings[-1].cycle_id == cycle.cycle_pk
    return embryo.storage == Embryo.Storage.FROZEN and cycle.cycle_type not in WITH_DISH


def _choice(embryos: list[Traced], policy: Policy) -> Choice:
    candidates = [Candidate(embryo.grade, embryo.pgt) for embryo in embryos]
    eligible = sum(not why_not(each, transfers_mosaics=policy.transfers_mosaics) for each in candidates)
    awaiting = sum(embryo.pgt == "pending" for embryo in embryos)
    days = [embryo.last_graded for embryo in embryos if embryo.storage == Embryo.Storage.IN_CULTURE]
    return Choice(eligible, awaiting, len(embryos) - eligible - awaiting, max(days, default=0))


def _decided(cycles: list[int]) -> dict[int, Decided]:
    standing = decisions_in_brief(TRANSFER, cycles)
    stale = stale_among(standing, "transfers")
    return {each.advice.cycle_id: Decided(each.summary, bool(each.choice), each.pk in stale) for each in standing}
