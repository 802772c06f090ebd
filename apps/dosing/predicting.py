"""The dose and the yield, for the dose page, the API and `predict` alike, whichever model is in use."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from apps.clinic.models import Policy
from apps.dosing import wording
from apps.dosing.cautions import about_the_reference, cautions, failing_reserve, unknown_history
from apps.dosing.results import AtTrigger, Dose, FollitropinDelta, Guideline, Point
from apps.learning.registry import Models, Served
from ivf.dose.count_model import MARKERS
from ivf.dose.counts import Spread, spread, spread_of_errors
from ivf.dose.curve import prospects
from ivf.dose.follitropin_delta import NoDose, Recipient, daily_dose_ug
from ivf.dose.guideline import Limits, Response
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
from ivf.validation.interface import Array, Table

OHSS_WARNING_CHANCE = 0.2
FELL_BACK = "The clinic's model has not learnt from the marker that she has, so the reference curve is used."


class Basis(NamedTuple):
    """Which model answers a woman with certain markers."""

    served: Served[YieldModels]
    unused: Sequence[str]  # those of hers that it has not learnt from
    lacking: Sequence[str]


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
    return _basis(_markers_of(treatment), models).served


def _basis(hers: tuple[str, ...], models: Models[YieldModels]) -> Basis:
    served = models.active if models.active.model.before.markers_used(hers) else models.reference
    used = served.model.before.markers_used(hers)
    return Basis(served, [name for name in hers if name not in used], [name for name in MARKERS if name not in hers])


def _markers_of(treatment: Treatment) -> tuple[str, ...]:
    return tuple([name for name in MARKERS if getattr(treatment.work_up, name) is not None])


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

    markers = [_markers_of(treatment) for treatment in treatments]
    bases = {hers: _basis(hers, models) for hers in set(markers)}
    for at, (treatment, prospect) in enumerate(zip(treatments, prospects(model, table, limits), strict=True)):
        woman = Woman(treatment.work_up.amh_ng_ml, treatment.work_up.afc, treatment.past.stimulations)
        suggestion, (served, unused, lacking) = suggest(woman, prospect, limits), bases[markers[at]]
        notes = [*wording.warnings(suggestion), *cautions(treatment, unused)]
        if served.version:
            notes += noted("unlike_training", unlike[at])
        else:
            notes += about_the_reference(treatment)
        if served is not models.active:
            notes.append(Note("fell_back", FELL_BACK))
        given = at_her_dose[at]
        yield Dose(
            suggested_iu=suggestion.dose_iu,
            reason=wording.reason(suggestion, prospect.curve, limits),
            finding=suggestion.finding,
            target=limits.target_oocytes,
            ohss_warning=bool(suggestion.risks),
            curve=list(map(Point, *prospect.curve)),
            guideline=_guideline(suggestion.response, wording.predicted_response(suggestion)),
            disagreement=wording.against_the_guideline(suggestion),
            earlier_cycles=" ".join([*unknown_history(treatment), *wording.earlier_cycles(suggestion, prospect.shift)]),
            oocytes=given.oocytes if given else None,
            low=given.low if given else None,
            high=given.high if given else None,
            at_trigger=at_trigger[at],
            follitropin_delta=_follitropin_delta(treatment, suggestion),
            model=served.name,
            missing=missing[at] if served.version else list(lacking),
            notes=notes,
            alerts=tuple(alert.code for alert in treatment.alerts),
        )


@cache
def _guideline(response: Response, finding: str) -> Guideline:
    return Guideline(response.name.lower(), wording.RANGES_IN_WORDS[response], finding)


def _follitropin_delta(treatment: Treatment, suggestion: Suggestion) -> FollitropinDelta:
    work_up, stimulations = treatment.work_up, treatment.past.stimulations
    dose = daily_dose_ug(
        Recipient(
            amh_ng_ml=work_up.amh_ng_ml,
            weight_kg=work_up.weight_kg,
            amh_is_old=is_old(treatment, "amh_ng_ml"),
            amh_looks_misread=amh_looks_misread(work_up.amh_ng_ml, work_up.afc),
            was_treated=bool(work_up.previous_cycles or stimulations),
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
