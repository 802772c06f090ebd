"""What the cycle's page says from the trigger on: the OHSS warning, and the yield until it is known."""

from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.cycles.models import Cycle
from apps.dosing.predicting import answer_all
from apps.dosing.question import DOSE
from apps.dosing.results import AdviceAtTrigger, TriggerInputs
from apps.embryos.models import Embryo
from apps.learning.advice import alerts_now, inputs_shown
from apps.learning.advisers import Adviser, Draft, Situation, facts_of, register
from ivf.dose.models import YieldModels
from ivf.errors import Refused
from ivf.record.alert_kinds import Alert, Code
from ivf.record.as_of import SCAN_DUE, as_of
from ivf.record.catalogue import Moment
from ivf.record.treatment import Treatment


class NotAtTrigger(Refused):
    def __init__(self) -> None:
        super().__init__("This needs a model trained here and the trigger day's values, and ends with the retrieval.")


class OhssWarning(NamedTuple):
    alert: Alert
    action: str  # blank once the cycle is long over


def ohss_warning(cycle: Cycle, treatment: Treatment, policy: Policy) -> OhssWarning | None:
    """`treatment` is the cycle's in `treatments_around`. No model is needed."""
    alert = next((each for each in alerts_now(treatment, policy) if each.code in (Code.OHSS, Code.OHSS_RISK)), None)
    if alert is None:
        return None
    if treatment.is_due(SCAN_DUE, timezone.localdate()):
        return OhssWarning(alert, "")
    if treatment.transfer.embryos_transferred:
        return OhssWarning(alert, "She has had a transfer, and a pregnancy worsens OHSS: follow her closely.")
    if treatment.transfer.embryos_transferred is not None or treatment.trigger.cancelled is not None:
        return OhssWarning(alert, "Follow her closely.")
    if alert.code is Code.OHSS:
        return OhssWarning(alert, "Do not transfer now: freeze all.")
    if treatment.trigger.trigger_drug is not None or _is_retrieved(cycle, treatment):
        return OhssWarning(alert, "Freeze all, and watch for symptoms.")
    return OhssWarning(alert, "Consider how to trigger, and plan to freeze all.")


def work_out(situation: Situation[YieldModels]) -> Draft[TriggerInputs, AdviceAtTrigger]:
    cycle, treatment, _, policy, models = situation
    model = models.active.model.at_trigger
    if model is None or cycle.ending or _is_retrieved(cycle, treatment):
        raise NotAtTrigger
    known = as_of(Moment.TRIGGER, treatment, policy.catalogue)
    [answer] = answer_all([known], models, policy)
    if isinstance(answer, Refused) or not answer.at_trigger:
        raise NotAtTrigger
    names = dict.fromkeys(name.split(":")[0] for name in model.features.names)
    inputs = TriggerInputs(inputs_shown(known, [name for name in names if name in policy.catalogue], policy))
    return Draft(inputs, AdviceAtTrigger(**vars(answer.at_trigger), alerts=answer.alerts), models.active)


def _is_retrieved(cycle: Cycle, treatment: Treatment) -> bool:
    is_counted = (
        treatment.laboratory.oocytes is not None
        or treatment.laboratory.least_oocytes > 0
        or treatment.transfer.embryos_transferred is not None
    )
    return is_counted or Embryo.objects.valid().filter(cycle=cycle).exists()


AT_TRIGGER = register(
    Adviser(
        name="dose_at_trigger",
        title="At trigger",
        question=DOSE,
        inputs_type=TriggerInputs,
        answer_type=AdviceAtTrigger,
        work_out=work_out,
        gist=lambda expected: f"About {expected.oocytes:.0f} oocytes expected",
        facts=lambda result, decision: facts_of(result.inputs.cycle),
        template="dosing/at_trigger.html",
        is_open=lambda cycle: not cycle.ending and cycle.oocytes is None,
    )
)
