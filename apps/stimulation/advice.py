"""The advice at a visit for a cycle in the records, and what it must rest on for a decision to stand."""

from collections.abc import Iterator

from django.utils import timezone

from apps.cycles.models import Cycle
from apps.learning.advice import inputs_shown
from apps.learning.advisers import Adviser, Draft, Fact, Result, Situation, facts_of, register
from apps.learning.models import Decision
from apps.stimulation import presenters
from apps.stimulation.choices import day_chosen
from apps.stimulation.predicting import answer, yield_models
from apps.stimulation.question import STIMULATION
from apps.stimulation.results import VisitAdvice, VisitInputs
from ivf.errors import Refused
from ivf.record.follicles import FOLLICLES
from ivf.stimulation.model import FollicleModel
from ivf.stimulation.outlook import Caution

INPUTS = ("age", "protocol", "amh_ng_ml", "afc")
COME_WITH_TIME = (Caution.OLD_SCAN, Caution.MISSED_VISIT)


def is_open(cycle: Cycle) -> bool:
    """Until the day of the trigger is over, the decision can still be changed."""
    today = timezone.localdate()
    is_past = any(day and day < today for day in (cycle.trigger_date, cycle.retrieval_date))
    is_retrieved = any(count is not None for count in (cycle.oocytes, cycle.mature_oocytes, cycle.fertilised))
    return not (is_past or is_retrieved or cycle.cancelled or cycle.retrieval_date == today)


def work_out(situation: Situation[FollicleModel]) -> Draft[VisitInputs, VisitAdvice]:
    treatment, policy, models = situation.treatment, situation.policy, situation.models
    if treatment.is_stimulated and not is_open(situation.cycle):
        raise Refused("This stimulation is over.")
    found = answer(treatment, timezone.localdate(), models, yield_models(), policy)
    return Draft(VisitInputs(inputs_shown(treatment, INPUTS, policy)), found, models.active)


def facts(result: Result[VisitInputs, VisitAdvice], decision: Decision | None) -> Iterator[Fact]:
    found = result.answer
    yield from facts_of(result.inputs.cycle, matters=False)
    measured = f"{FOLLICLES.say(found.scan.measured)} on {presenters.weekday(found.scan.date)}"
    yield Fact("scan", "The last scan", (found.scan.date, tuple(found.scan.measured)), measured)
    if day := found.day(day_chosen(decision) if decision else found.days[0].date):
        risk = presenters.RISKS[day.ohss_risk].lower()
        yield Fact("risk", "The risk of OHSS", day.ohss_risk, risk)
        yield Fact("drug", "The trigger that is advised", day.trigger_drug, day.trigger_drug.replace("_", " "))
    for note in found.notes:
        if note.code not in COME_WITH_TIME:
            yield Fact(f"note_{note.code}", "a caution", True, f"“{note.text.removesuffix('.')}”")


AT_A_VISIT = register(
    Adviser(
        name=STIMULATION.name,
        title="Stimulation",
        question=STIMULATION,
        inputs_type=VisitInputs,
        answer_type=VisitAdvice,
        work_out=work_out,
        gist=presenters.gist,
        facts=facts,
        template="stimulation/chart.html",
        present=presenters.present,
        is_open=is_open,
    )
)
