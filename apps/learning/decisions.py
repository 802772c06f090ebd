"""The decisions that are taken on stored advice."""

from collections.abc import Collection
from typing import Any

from django.db.models import Max, QuerySet

from apps.clinic import audit
from apps.clinic.models import User
from apps.cycles.models import Cycle
from apps.learning.advisers import Adviser
from apps.learning.models import Advice, Decision
from apps.learning.registry import Question
from ivf.errors import Refused
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys
from ivfclinic.plumbing.turns import clinical_write


@clinical_write()
def record_decision(
    advice: Advice, *, choice: object, summary: str, followed: bool, reason: str, by: User | None
) -> Decision:
    if not followed and not reason.strip():
        raise Refused("This departs from the advice, so give a reason.", "reason")
    decision = Decision.objects.create(
        advice=advice,
        choice=choice,
        summary=summary,
        followed=followed,
        reason=reason,
        by=by,
        token=by.acting_token if by else "",
    )
    details = {"decision": summary, "followed": followed, "reason": reason}
    audit.record("decision.recorded", decision, by=by, patient_pk=advice.cycle.patient_id, after=details)
    return decision


def latest_decision(question: Question | Adviser[Any, Any], cycle: Cycle) -> Decision | None:
    if not (latest := dict(_latest_decisions([cycle.pk], question.name))):
        return None
    return Decision.objects.select_related("by", "advice__cycle__patient").get(pk=latest[cycle.pk])


def decisions_in_brief(question: Question, cycles: Collection[int]) -> list[Decision]:
    """The latest of each cycle that has one, with its cycle, and without what its advice said."""
    if not (latest := dict(_latest_decisions(cycles, question.name))):
        return []
    in_brief = Decision.objects.select_related("advice__cycle").defer("advice__inputs", "advice__outputs")
    return list(in_brief.filter(pk__in=latest.values()))


@statements.rows
def _latest_decisions(cycles: Keys, question: str) -> QuerySet[Decision, Any]:
    """The primary keys of each cycle that has one, and of its decision."""
    decisions = Decision.objects.filter(advice__question=question, advice__cycle__in=cycles)
    return decisions.values_list("advice__cycle").annotate(Max("pk"))
