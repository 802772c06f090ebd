"""Her one headline chance: the consultation's before treatment, and the forecast's from the retrieval on.

A scan that shows far fewer follicles than the consultation assumed hands over to the forecast sooner.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet
from django.utils import timezone

from apps.chance import presenters as consultation
from apps.chance.advice import CONSULTATION
from apps.chance.presenters import RETRIEVAL
from apps.chance.results import Consultation
from apps.cycles.models import Cycle
from apps.forecast import wording
from apps.forecast.holdings import Holdings, may_give_a_birth
from apps.forecast.question import FORECAST
from apps.forecast.results import Headline, State
from apps.learning.advisers import Situation
from apps.learning.models import Advice
from apps.learning.results import from_json
from apps.learning.serving import models_for
from ivf.errors import Refused
from ivf.forecast.course import Line
from ivf.forecast.known import Standing
from ivf.forecast.outlook import Prospect, Withheld
from ivf.record.treatment import Treatment
from ivf.stimulation.response import follicles_at_trigger
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

NONE_AT_ALL = 1e-9
FAR_LOWER = 0.7


def by_the_consultation(situation: Situation) -> Headline | None:
    """`None` where it declines, as it does for frozen eggs."""
    if CONSULTATION.work_out is None:
        return None
    try:
        answer = CONSULTATION.work_out(situation._replace(models=models_for(CONSULTATION.question))).answer
    except Refused:
        return None
    why = wording.BEFORE_THE_DONORS_EMBRYOS if situation.treatment.course.donors_dish else ""
    return replace(_of_a_consultation(answer), why=why)


def _of_a_consultation(answer: Consultation) -> Headline:
    if main := consultation.headline(answer):
        return Headline(State.BEFORE_EGGS, main.value, main.source, main.outcome, is_the_consultations=True)
    return Headline(State.NO_FIGURE, is_the_consultations=True)


def headline_of(
    holdings: Holdings, standing: Standing, prospect: Prospect, lines: Sequence[Line], before: Headline | None = None
) -> Headline:
    state, children = _state(standing, prospect, holdings.transfers), prospect.children
    if state in (State.BEFORE_EGGS, State.NO_FIGURE) and before:
        follicles = follicles_at_trigger(holdings.treatment, holdings.policy.thresholds)
        if follicles is not None and children and children.one < FAR_LOWER * (before.chance or 0):
            now = Headline(State.BEFORE_EGGS, children.one, RETRIEVAL)
            return replace(now, why=wording.after_the_scan(follicles, _as_it_last_was(holdings.cycle, now)))
        return before
    chance = children.one if children and children.one > NONE_AT_ALL else None
    now = Headline(state, chance, wording.source(holdings.treatment, standing.stock, state))
    failures, was = len(failed(holdings.transfers)), _as_it_last_was(holdings.cycle, now)
    return replace(now, why=wording.why(state, lines, standing.stock, failures, was, holdings.treatment))


def _as_it_last_was(cycle: Cycle, now: Headline) -> str:
    """The last other figure that this cycle's consultation or forecast has shown, in words, or blank."""
    if not (figure := wording.figure(now)):
        return ""
    found = [(advice.at, _headline_in(advice)) for advice in _shown([cycle.pk])]
    # Once the forecast has taken over, the consultation's page leads with it too.
    moved_at = min((at for at, each in found if not each.is_the_consultations), default=None)
    for at, then in found:
        is_superseded = then.is_the_consultations and moved_at and at > moved_at
        if wording.figure(then) not in ("", figure) and not is_superseded:
            return wording.was(timezone.localdate(at), then, now.source)
    return ""


@statements.records
def _shown(cycles: Keys) -> QuerySet[Advice]:
    return Advice.objects.filter(cycle__in=cycles, question__in=[CONSULTATION.name, FORECAST.name]).order_by("-pk")


def _headline_in(advice: Advice) -> Headline:
    if advice.question == CONSULTATION.name:
        return _of_a_consultation(CONSULTATION.read(advice).answer)
    return from_json(advice.outputs["headline"], Headline)


def failed(transfers: Sequence[Treatment]) -> list[Treatment]:
    return [each for each in transfers if not may_give_a_birth(each) and not each.outcome.live_births]


def _state(standing: Standing, prospect: Prospect, transfers: Sequence[Treatment]) -> State:
    stock, children = standing.stock, prospect.children
    if children is None:
        return State.AWAITING_SCAN if prospect.withheld is Withheld.AWAITING_SCAN else State.NO_FIGURE
    if stock and stock.transfer:
        return State.PREGNANT if stock.transfer.has_open_pregnancy else State.TRANSFERRED
    if any(each.outcome.live_births for each in transfers):
        return State.BORN
    if children.one <= NONE_AT_ALL:
        return State.NOTHING_LEFT
    if stock:
        return State.IN_HAND
    return State.COUNTS if standing.counts.last else State.BEFORE_EGGS
