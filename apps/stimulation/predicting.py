"""The outlook of a stimulation under the clinic's policy and models, for the records and for a file alike."""

from collections.abc import Iterator, Sequence
from datetime import date

from apps.clinic.models import Policy
from apps.dosing.question import DOSE
from apps.learning.registry import Models
from apps.learning.serving import models_for
from apps.stimulation.results import Day, Rule, VisitAdvice
from apps.stimulation.wording import notes_of
from ivf.dose.models import YieldModels
from ivf.errors import Refused
from ivf.record.as_of import as_of_day
from ivf.record.treatment import Treatment
from ivf.stimulation.growth import Extent, count_from_11
from ivf.stimulation.model import FollicleModel
from ivf.stimulation.outlook import Risk, TriggerDay, outlook


def yield_models() -> YieldModels | None:
    """Those that the dose was chosen by. A damaged file of theirs must not hold up a trigger."""
    try:
        models: YieldModels = models_for(DOSE).active.model
    except Refused:
        return None
    return models


def answer_file(
    treatments: Sequence[Treatment], models: Models[FollicleModel], policy: Policy
) -> Iterator[VisitAdvice | Refused]:
    """Each as at its last visit."""
    yields = yield_models()
    for treatment in treatments:
        try:
            yield answer(
                treatment, max((visit.date for visit in treatment.visits), default=date.min), models, yields, policy
            )
        except Refused as refusal:
            yield refusal


def answer(
    treatment: Treatment, on: date, models: Models[FollicleModel], yields: YieldModels | None, policy: Policy
) -> VisitAdvice:
    thresholds = policy.thresholds
    found = outlook(treatment, thresholds, on, models.active.model, yields)
    return VisitAdvice(
        follicles_11=None if found.scan.extent is Extent.LEADING else count_from_11(found.scan.sizes),
        trigger_ready=found.readiness.is_ready,
        days=[_day(day, treatment.plans_her_own_transfer) for day in found.days],
        scan=found.scan,
        rule=Rule(thresholds.ready_follicles, thresholds.ready_mm),
        readiness=found.readiness,
        is_near=found.is_near,
        ohss_signs=found.ohss_signs,
        protocol_kind=found.protocol,
        response=found.response,
        notes=list(notes_of(found, as_of_day(on, treatment), thresholds)),
        alerts=[alert.code for alert in treatment.alerts],
    )


def _day(day: TriggerDay, plans_her_transfer: bool) -> Day:
    return Day(
        date=day.date,
        mature_oocytes=day.eggs.mean if day.eggs else None,
        low=day.eggs.low if day.eggs else None,
        high=day.eggs.high if day.eggs else None,
        in_window=day.in_window,
        follicles_11=day.follicles_11,
        fewest_11=day.fewest_11,
        most_11=day.most_11,
        ohss_risk=day.risk,
        trigger_drug=day.drug,
        freeze_all=day.risk is Risk.RAISED and plans_her_transfer,
    )
