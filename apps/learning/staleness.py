"""Whether a piece of advice, or the handout, prescription or decision that came of it, still stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.revisions import revisions_of
from apps.cycles.models import Cycle
from apps.learning.advice import situation_of
from apps.learning.advisers import ADVISERS, Fact, Result
from apps.learning.models import Advice, Decision
from apps.learning.serving import active_version
from apps.patients.models import Link
from ivf.errors import Refused
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

KEPT_SECONDS = 24 * 3600


class Cause(StrEnum):
    FACT = "fact"
    MODEL = "model"
    POLICY = "policy"
    RETIRED = "retired"
    DECLINED = "declined"


class Change(NamedTuple):
    cause: Cause
    text: str

    def __str__(self) -> str:
        return self.text


def changes_since(
    advice: Advice, decision: Decision | None = None, *, now: Result[Any, Any] | None = None
) -> list[Change]:
    """Empty unless something that matters has changed. `now` is today's advice, if that is at hand."""
    adviser = ADVISERS[advice.question]
    if (decision and adviser.is_final(decision)) or not adviser.is_open(advice.cycle):
        return []
    changes = []
    if advice.model_version and advice.model_version.retired:
        changes.append(Change(Cause.RETIRED, "The model that was used has been retired."))
    if adviser.work_out is None:
        return changes
    try:
        now = now or adviser.work_out(situation_of(adviser, advice.cycle))
    except Refused as refusal:
        return [*changes, Change(Cause.DECLINED, str(refusal))]

    differences = _differences(adviser.facts(adviser.read(advice), decision), adviser.facts(now, decision))
    if not any(matters for _, matters in differences):
        return changes
    changes += [Change(Cause.FACT, text) for text, _ in differences]
    version = active_version(adviser.question)
    if version != advice.model_version:
        in_use = version.name if version else adviser.question.reference_name
        changes.append(Change(Cause.MODEL, f"The model in use is {in_use}."))
    if Policy.current().pk != advice.policy_id:
        changes.append(Change(Cause.POLICY, "The clinic's policy has been revised."))
    return changes


def stale_among(decisions: Sequence[Decision], list_name: str) -> set[int]:
    """The keys of those that no longer stand. Each is checked again only once records that bear on it have changed.

    The verdicts are kept together under `list_name`, for the day. Select each decision with its advice's cycle.
    """
    if not decisions:
        return set()
    revisions = revisions_around({decision.advice.cycle.patient_id for decision in decisions})
    name = f"stale-{list_name}-{timezone.localdate()}"
    kept: dict[int, tuple[int, bool]] = cache.get(name, {})
    verdicts = {}
    for decision in decisions:
        revision = revisions[decision.advice.cycle.patient_id]
        checked_at, is_stale = kept.get(decision.pk, (None, False))
        if checked_at != revision:
            is_stale = bool(changes_since(decision.advice, decision))
        verdicts[decision.pk] = revision, is_stale
    if not verdicts.items() <= kept.items():
        cache.set(name, kept | verdicts, KEPT_SECONDS)
    return {pk for pk, (_, is_stale) in verdicts.items() if is_stale}


def revisions_around(patients: set[int]) -> dict[int, int]:
    """For each, the latest among her own and those that bear on her."""
    others = bearing_on(patients)
    revisions = revisions_of(patients.union(*others.values()))
    return {patient: max(revisions[each] for each in {patient, *others[patient]}) for patient in patients}


def bearing_on(patients: set[int]) -> dict[int, set[int]]:
    """For each, those next to her and those next to them: her donor's other recipient may take the same embryo."""
    next_to = _next_to(patients)
    if next_to.keys() - patients:
        next_to = _next_to(set(next_to))
    return {patient: next_to[patient].union(*(next_to[each] for each in next_to[patient])) for patient in patients}


def _next_to(patients: set[int]) -> defaultdict[int, set[int]]:
    """For each, those who have ever been linked to her, or have given or had eggs or embryos."""
    others = defaultdict(set)
    for one, other in _pairs(patients):
        others[one].add(other)
        others[other].add(one)
    return others


@statements.rows
def _pairs(patients: Keys) -> QuerySet[Link, Any]:
    links = Link.objects.filter(Q(patient__in=patients) | Q(other__in=patients)).values_list("patient", "other")
    sourced = Cycle.objects.filter(source_cycle__isnull=False).values_list("patient", "source_cycle__patient")
    return links.union(sourced.filter(patient__in=patients), sourced.filter(source_cycle__patient__in=patients))


def _differences(then: Iterable[Fact], now: Iterable[Fact]) -> list[tuple[str, bool]]:
    """Each in words, with whether it matters."""
    before, after = {fact.key: fact for fact in then}, {fact.key: fact for fact in now}
    differences = []
    for key, fact in (before | after).items():
        old, new = before.get(key), after.get(key)
        if old and new:
            if old.value != new.value:
                differences.append((f"{fact.label} was {_said(old)}, and is now {_said(new)}.", fact.matters))
        elif fact.value is not None:
            text = fact.if_new if new else fact.if_gone
            if text is None:
                text = f"{'New' if new else 'No longer counted'}: {fact.label}, {fact.said}."
            if text:
                differences.append((text, fact.matters))
    return list(dict.fromkeys(differences))


def _said(fact: Fact) -> str:
    return fact.said or "missing"
