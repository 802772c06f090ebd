"""From a yield curve to a dose. The same rules follow the reference curve and a clinic's own.

In order of rank: the policy's doses; the cap and every ceiling; her floor; the guideline's least; the target.
"""

from bisect import bisect_left, bisect_right
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from ivf.dose import bounds
from ivf.dose.bounds import Bound, Rule
from ivf.dose.curve import Curve, Prospect
from ivf.dose.guideline import RANGES, Limits, Response, Signs, response_by
from ivf.record.earlier import Stimulation
from ivf.record.values import Reading

NEAR_THE_BEST = 0.5  # oocytes
WORTH_SAVING_IU = 50


class Woman(NamedTuple):
    """She has at least one marker."""

    amh_ng_ml: Reading | None = None
    afc: Reading | None = None
    stimulations: tuple[Stimulation, ...] = ()  # the earliest first


class Finding(StrEnum):
    """Why the dose is what it is."""

    REACHED = "reached"  # the lowest that reaches the target
    GUIDELINE_LEAST = "guideline_least"  # less would reach it too
    KEPT_UP = "kept_up"  # by her floor
    OUT_OF_REACH = "out_of_reach"
    CAPPED = "capped"  # more would do better, but break the cap
    HELD_BACK = "held_back"  # more would do better, but break a ceiling
    OVER_CEILING = "over_ceiling"  # even at the lowest dose
    OVER_CAP = "over_cap"  # even at the lowest dose


class Risk(StrEnum):
    """Grounds for an OHSS warning."""

    EARLIER_OHSS = "earlier_ohss"
    EARLIER_EXCESS = "earlier_excess"
    HIGH_MARKER = "high_marker"
    CAP = "cap"  # the least that she would otherwise get breaks it
    CAP_BY_REFERENCE = "cap_by_reference"  # though not by the clinic's own curve
    SENSITIVE = "sensitive"  # she met the target on less than the guideline's range


class Suggestion(NamedTuple):
    dose_iu: float
    position: int  # on her curve
    finding: Finding
    signs: Signs
    response: Response  # that they predict
    ceiling: Bound  # the lowest
    her_ceiling: Bound | None  # the lowest that one of her cycles sets
    floor: Bound | None
    last: Stimulation | None  # that shows how her ovaries respond
    risks: tuple[Risk, ...]
    nearly_as_good_iu: float | None  # a much lower dose that would do about as well


class _Choice(NamedTuple):
    position: int
    finding: Finding
    lowest: int = 0  # the position of the lowest dose that she could be given


def suggest(woman: Woman, prospect: Prospect, limits: Limits) -> Suggestion:
    curve = prospect.curve
    stimulations = bounds.telling(woman.stimulations)
    last = stimulations[-1] if stimulations else None
    hers = bounds.ceilings(stimulations, limits.target_oocytes)
    floor = last and bounds.floor(last, limits.target_oocytes)
    signs = _signs(woman, hers, last, limits)
    response = signs.response

    ceilings = [*hers, _guideline_ceiling(response, floor, curve)]
    if signs.over_response is Response.HIGH:
        first = suggest(woman._replace(stimulations=()), prospect.first or prospect, limits)
        ceilings.append(Bound(first.dose_iu, Rule.AS_A_FIRST_CYCLE))
    ceiling = min(ceilings, key=attrgetter("iu"))

    position, finding, lowest = _choose(prospect, limits, ceiling, floor, response)
    nearly = curve.iu[max(lowest, bisect_left(curve.oocytes, curve.oocytes[position] - NEAR_THE_BEST))]
    risks = _risks(stimulations, signs)
    if risk := _risk_of_a_usual_dose(curve.iu[position], prospect, limits, ceiling, floor, response):
        risks.append(risk)
    return Suggestion(
        dose_iu=curve.iu[position],
        position=position,
        finding=finding,
        signs=signs,
        response=response,
        ceiling=ceiling,
        her_ceiling=min(hers, key=attrgetter("iu"), default=None),
        floor=floor,
        last=last,
        risks=tuple(risks),
        nearly_as_good_iu=nearly if curve.iu[position] - nearly >= WORTH_SAVING_IU else None,
    )


def _signs(woman: Woman, ceilings: list[Bound], last: Stimulation | None, limits: Limits) -> Signs:
    still_counts = any(ceiling.rule in (Rule.AFTER_OHSS, Rule.AFTER_EXCESS) for ceiling in ceilings)
    return Signs(
        amh=response_by(woman.amh_ng_ml, limits.low_amh_ng_ml, limits.high_amh_ng_ml),
        afc=response_by(woman.afc, limits.low_afc, limits.high_afc),
        over_response=Response.HIGH if still_counts else None,
        last_cycle=Response.LOW if last and bounds.shows_a_low_responder(last) else None,
    )


def _guideline_ceiling(response: Response, floor: Bound | None, curve: Curve) -> Bound:
    """A low responder may stay on a dose above the range."""
    most_iu = RANGES[response].most_iu
    if response is Response.LOW and floor and floor.rule is Rule.LOW_RESPONDER:
        most_iu = max(most_iu, curve.iu[_position_from(floor.iu, curve)])
    return Bound(most_iu, Rule.GUIDELINE)


def _choose(prospect: Prospect, limits: Limits, ceiling: Bound, floor: Bound | None, response: Response) -> _Choice:
    """The lowest allowed dose that reaches the target, or else that comes within half an oocyte of their best."""
    curve, target = prospect.curve, limits.target_oocytes
    under_cap, under_ceiling = _doses_under_the_cap(curve, limits), bisect_right(curve.iu, ceiling.iu)
    if not under_cap:
        return _Choice(0, Finding.OVER_CAP)
    if not under_ceiling:
        return _Choice(0, Finding.OVER_CEILING)
    highest = min(under_cap, under_ceiling) - 1
    stopped = Finding.HELD_BACK if under_ceiling <= under_cap else Finding.CAPPED

    if floor and floor.rule is Rule.DID_WELL and curve.oocytes[highest] >= target:
        floor = None
    her_least = _position_from(floor.iu, curve) if floor else 0
    if her_least > highest:
        return _Choice(highest, stopped, highest)
    leasts = (_position_from(RANGES[each].least_iu, curve) for each in _ranges_open(prospect, limits, response))
    guideline_least = next((least for least in leasts if least <= highest), 0)

    best = curve.oocytes[highest]
    # The guideline's most only cuts the search short. A ceiling of her own also lowers the best that it aims near.
    near = curve.oocytes[under_cap - 1] if ceiling.rule is Rule.GUIDELINE else best
    enough = min(highest, bisect_left(curve.oocytes, target if best >= target else near - NEAR_THE_BEST))
    lowest = max(guideline_least, her_least)
    if her_least > max(enough, guideline_least):
        finding = Finding.KEPT_UP
    elif best >= target:
        finding = Finding.GUIDELINE_LEAST if guideline_least > enough else Finding.REACHED
    else:
        finding = stopped if curve.oocytes[-1] >= min(target, best + NEAR_THE_BEST) else Finding.OUT_OF_REACH
    return _Choice(max(enough, lowest), finding, lowest)


def _ranges_open(prospect: Prospect, limits: Limits, response: Response) -> list[Response]:
    """Her own and, where that is barred, the one for a high response.

    Where a clinic's own curve shows that less will do, the guideline lifts only a low responder.
    """
    may_lift = prospect.is_published or response is Response.LOW
    return [response, Response.HIGH] if may_lift and not _reference_objects(prospect, limits) else [Response.HIGH]


def _risks(stimulations: list[Stimulation], signs: Signs) -> list[Risk]:
    risks = []
    if any(each.ohss for each in stimulations):
        risks.append(Risk.EARLIER_OHSS)
    elif any(each.was_excessive for each in stimulations):
        risks.append(Risk.EARLIER_EXCESS)
    if Response.HIGH in (signs.amh, signs.afc):
        risks.append(Risk.HIGH_MARKER)
    return risks


def _risk_of_a_usual_dose(
    dose_iu: float, prospect: Prospect, limits: Limits, ceiling: Bound, floor: Bound | None, response: Response
) -> Risk | None:
    """What has kept her from the guideline's least or, as a low responder, from her last dose."""
    curve, least_iu = prospect.curve, RANGES[response].least_iu
    usual = _position_from(max(least_iu, floor.iu) if floor and response is Response.LOW else least_iu, curve)
    if usual >= _doses_under_the_cap(curve, limits):
        return Risk.CAP
    if dose_iu >= curve.iu[_position_from(least_iu, curve)]:
        return None
    if _reference_objects(prospect, limits):
        return Risk.CAP_BY_REFERENCE
    return Risk.SENSITIVE if ceiling.rule is Rule.MET_THE_TARGET and ceiling.iu < least_iu else None


def _reference_objects(prospect: Prospect, limits: Limits) -> bool:
    """The guideline never lifts her to a dose that either curve puts over the cap."""
    return prospect.reference_excessive >= limits.excessive_cap_pct / 100


def _doses_under_the_cap(curve: Curve, limits: Limits) -> int:
    """How many: the chance of an excessive response rises with the dose."""
    return bisect_left(curve.excessive, limits.excessive_cap_pct / 100)


def _position_from(least_iu: float, curve: Curve) -> int:
    """Of the lowest dose that is no less, or else of the policy's most."""
    return min(bisect_left(curve.iu, least_iu), len(curve.iu) - 1)
