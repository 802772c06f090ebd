"""The dose and the yield, for the dose page, the API and `predict` alike, whichever model is in use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from apps.clinic.models import Policy
from apps.dosing import wording
from apps.dosing.cautions import about_the_reference, cautions, failing_reserve, unknown_history
from apps.dosing.results import AtTrigger, Dose, FollitropinDelta, Guideline, Point
from apps.learning.registry import Models, Served
from ivf.dose.count_model import MARKERS
from ivf.dose.counts import Spread, spread, spread_of_errors
from ivf.dose.curve import Curve, prospects
from ivf.dose.follitropin_delta import NoDose, Recipient, daily_dose_ug
from ivf.dose.guideline import Limits
from ivf.dose.models import YieldModels
from ivf.dose.rules import Suggestion, Woman, suggest
from ivf.dose.table import dose_fields, for_a_dose, tabulate
from ivf.errors import Refused
from ivf.fitting.features import remarks
from ivf.record.alerts import Thresholds, is_old, ohss_signs
from ivf.record.checks import amh_looks_misread
from ivf.record.notes import Note, noted
from ivf.record.outdated import set_aside
from ivf.record.treatment import Treatment
from ivf.record.values import plain
from ivf.validation.interface import Array, Table

OHSS_WARNING_CHANCE = 0.2
FELL_BACK = "The clinic's model has not learnt from the marker that she has, so the reference curve is used."


class Yield(NamedTuple):
    oocytes: float
    low: float
    high: float


def answer_all(
    treatments: Sequence[Treatment], models: Models[YieldModels], policy: Policy, target: int | None = None
) -> Iterator[Dose | Refused]:
    treatments = [for_a_dose(treatment) for treatment in treatments]
    objections = [_objection(treatment) for treatment in treatments]
    asked = [treatment for treatment, objection in zip(treatments, objections, strict=True) if not objection]
    answers = _answers(asked, models, policy, target)
    for objection in objections:
        yield Refused(objection) if objection else next(answers)


def served_for(treatment: Treatment, models: Models[YieldModels]) -> Served[YieldModels]:
    return models.active if models.active.model.before.markers_used(_markers_of(treatment)) else models.reference


def _markers_of(treatment: Treatment) -> list[str]:
    return [name for name in MARKERS if treatment.has(name)]


def _objection(treatment: Treatment) -> str:
    if not treatment.is_stimulated:
        return "Her ovaries are not stimulated in a frozen or donor-egg cycle, so there is no dose to suggest."
    if not _markers_of(treatment):
        needed = "A dose needs an AMH or an antral follicle count from before the stimulation."
        return " ".join([needed, *map(str, set_aside(treatment))])
    return ""


def _answers(
    treatments: Sequence[Treatment], models: Models[YieldModels], policy: Policy, target: int | None
) -> Iterator[Dose]:
    limits = Limits(**{field.name: getattr(policy, field.name) for field in fields(Limits)})
    limits = replace(limits, target_oocytes=target or limits.target_oocytes)
    model = models.active.model
    table = tabulate(treatments, policy.catalogue, model.reads)
    missing, unlike = remarks(model.before.features, table, dose_fields(policy.catalogue))
    at_her_dose, at_trigger = _at_her_dose(table, model), _at_trigger(treatments, table, model, policy.thresholds)

    for at, (treatment, prospect) in enumerate(zip(treatments, prospects(model, table, limits), strict=True)):
        woman = Woman(treatment.work_up.amh_ng_ml, treatment.work_up.afc, treatment.past.stimulations)
        suggestion, served = suggest(woman, prospect, limits), served_for(treatment, models)
        notes = [
            *wording.warnings(suggestion),
            *cautions(treatment, served.model.before.markers_used(_markers_of(treatment))),
        ]
        if served.version:
            notes += noted("unlike_training", unlike[at])
        else:
            notes += about_the_reference(treatment)
        if served is not models.active:
            notes.append(Note("fell_back", FELL_BACK))
        given, response = at_her_dose[at], suggestion.signs.response
        yield Dose(
            suggested_iu=suggestion.dose_iu,
            reason=_reason(suggestion, prospect.curve, limits),
            finding=suggestion.finding,
            target=limits.target_oocytes,
            ohss_warning=bool(suggestion.risks),
            curve=list(map(Point, *prospect.curve)),
            guideline=Guideline(
                response.name.lower(), wording.RANGES_IN_WORDS[response], wording.predicted_response(suggestion)
            ),
            disagreement=wording.against_the_guideline(suggestion),
            earlier_cycles=" ".join([*unknown_history(treatment), *wording.earlier_cycles(suggestion, prospect.shift)]),
            oocytes=given.oocytes if given else None,
            low=given.low if given else None,
            high=given.high if given else None,
            at_trigger=at_trigger[at],
            follitropin_delta=_follitropin_delta(treatment, suggestion),
            model=served.name,
            missing=missing[at] if served.version else [name for name in MARKERS if not treatment.has(name)],
            notes=notes,
            alerts=tuple(alert.code for alert in treatment.alerts),
        )


def _reason(suggestion: Suggestion, curve: Curve, limits: Limits) -> str:
    reason = wording.reason(suggestion, curve, limits)
    if suggestion.nearly_as_good_iu:
        reason += f" {plain(suggestion.nearly_as_good_iu)} IU would give within half an oocyte of this."
    return reason


def _follitropin_delta(treatment: Treatment, suggestion: Suggestion) -> FollitropinDelta:
    stimulations = treatment.past.stimulations
    dose = daily_dose_ug(
        Recipient(
            amh_ng_ml=treatment.work_up.amh_ng_ml,
            weight_kg=treatment.work_up.weight_kg,
            amh_is_old=is_old(treatment, "amh_ng_ml"),
            amh_looks_misread=amh_looks_misread(treatment.work_up.amh_ng_ml, treatment.work_up.afc),
            was_treated=bool(treatment.work_up.previous_cycles or stimulations),
            over_responded=any(each.over_responded for each in stimulations),
        )
    )
    if isinstance(dose, NoDose):
        return FollitropinDelta(declined=wording.NO_DELTA_DOSE[dose])
    if failing_reserve(treatment):
        return FollitropinDelta(dose, "The label says not to use it in ovarian failure, which her results may mean.")
    if suggestion.risks:
        return FollitropinDelta(dose, "The table does not use her follicle count, and her risk of OHSS still holds.")
    return FollitropinDelta(dose)


def _at_her_dose(table: Table, model: YieldModels) -> list[Yield | None]:
    predicted = model.predict(table)
    yields = _yields(predicted["oocytes"], spread(predicted["oocytes"], predicted["size"]))
    return [
        None if math.isnan(dose) else hers
        for dose, hers in zip(table["starting_dose_iu"].tolist(), yields, strict=True)
    ]


def _at_trigger(
    treatments: Sequence[Treatment], table: Table, model: YieldModels, thresholds: Thresholds
) -> list[AtTrigger | None]:
    answers: list[AtTrigger | None] = [None] * len(treatments)
    mean = model.predict_at_trigger(table)
    if known := np.flatnonzero(~np.isnan(mean)).tolist():
        found = spread_of_errors(mean[known], model.trigger_errors)
        for at, hers, excessive in zip(
            known, _yields(mean[known], found), found.excessive.round(4).tolist(), strict=True
        ):
            has_signs, is_likely = bool(ohss_signs(treatments[at], thresholds)), excessive >= OHSS_WARNING_CHANCE
            e2 = treatments[at].trigger.trigger_e2_pg_ml
            answers[at] = AtTrigger(
                *hers,
                excessive=excessive,
                ohss_warning=has_signs or is_likely,
                may_understate=(has_signs and not is_likely) or bool(e2 and e2.comparator == ">"),
            )
    return answers


def _yields(mean: Array, found: Spread) -> list[Yield]:
    columns = mean.round(4).tolist(), found.low.tolist(), found.high.tolist()
    return list(map(Yield, *columns))
