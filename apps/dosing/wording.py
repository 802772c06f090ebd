"""The words for what the dose rules have found."""

from functools import cache

from ivf.dose.bounds import Bound, Rule
from ivf.dose.curve import Curve
from ivf.dose.follitropin_delta import NoDose
from ivf.dose.guideline import RANGES, Limits, Response, Signs
from ivf.dose.rules import Finding, Risk, Suggestion
from ivf.record.catalogue import EXCESSIVE_OOCYTES
from ivf.record.earlier import Stimulation
from ivf.record.notes import Note
from ivf.record.values import in_100, plain

RANGES_IN_WORDS = {
    Response.LOW: "150 to 300 IU",
    Response.NORMAL: "150 to 225 IU",
    Response.HIGH: "100 to under 150 IU",
}
SIGNS = {
    "amh": "AMH",
    "afc": "the follicle count",
    "over_response": "her earlier over-response",
    "last_cycle": "her last stimulation",
}
RISKS = {
    Risk.EARLIER_OHSS: "she has had moderate or severe OHSS before",
    Risk.EARLIER_EXCESS: "she has had an excessive response before",
    Risk.HIGH_MARKER: "her markers predict a high response",
    Risk.CAP: "a usual dose would break the cap on an excessive response",
    Risk.CAP_BY_REFERENCE: "by the reference curve, a usual dose would break the cap on an excessive response",
    Risk.SENSITIVE: "she has responded well to less than the guideline's range",
}
FIRST_GROUNDS = {Risk.EARLIER_OHSS, Risk.EARLIER_EXCESS, Risk.HIGH_MARKER}  # beside one, the others add nothing
NO_DELTA_DOSE = {
    NoDose.OVER_RESPONDED: "She has over-responded before, so do not use the label's first-cycle table. "
    "After OHSS, or a risk of it, the label lowers her last dose in µg by a third.",
    NoDose.NOT_A_FIRST_CYCLE: "The label's table is for a first cycle only.",
    NoDose.NO_AMH: "The label's table needs an AMH.",
    NoDose.OLD_AMH: "The label's table needs an AMH from the last 12 months. Measure it again.",
    NoDose.MISREAD_AMH: "The label's table rests on her AMH, which looks as if it is in the other unit.",
    NoDose.INEXACT_AMH: "The label's table needs an exact AMH at this level.",
    NoDose.NO_WEIGHT: "The label's table needs her weight.",
}


def reason(suggestion: Suggestion, curve: Curve, limits: Limits) -> str:
    said = _why_this_dose(suggestion, curve, limits)
    if suggestion.nearly_as_good_iu:
        return f"{said} {plain(suggestion.nearly_as_good_iu)} IU would give within half an oocyte of this."
    return said


def _why_this_dose(suggestion: Suggestion, curve: Curve, limits: Limits) -> str:
    expected = curve.oocytes[suggestion.position]
    about = "just under" if expected < limits.target_oocytes <= round(expected) else "about"
    gives = f"At {plain(suggestion.dose_iu)} IU women like her give {about} {_oocytes(max(1, round(expected)))}"
    risk = f"{in_100(curve.excessive[suggestion.position])} in 100 have more than {EXCESSIVE_OOCYTES}"
    cap, aim = f"the clinic's cap of {plain(limits.excessive_cap_pct)} in 100", f"the target of {limits.target_oocytes}"
    match suggestion.finding:
        case Finding.REACHED:
            return f"This is the lowest dose that reaches {aim}. {gives}, and {risk}, within {cap}."
        case Finding.GUIDELINE_LEAST:
            return f"This is the least in the guideline's range for her, and reaches {aim}. {gives}, and {risk}."
        case Finding.KEPT_UP if suggestion.floor:
            return f"{_kept_up(suggestion.floor, suggestion.dose_iu)} {gives}, against {aim}, and {risk}."
        case Finding.OUT_OF_REACH:
            return f"No dose reaches {aim}. {gives}, and more would add little."
        case Finding.CAPPED:
            return f"The dose is held down by {cap} for an excessive response. {gives}, against {aim}, and {risk}."
        case Finding.HELD_BACK:
            return f"{_held_back(suggestion)} {gives}, against {aim}, and {risk}."
        case Finding.OVER_CAP:
            return f"Risk of OHSS even at the lowest dose. {gives}, and {risk}, which is over {cap}."
        case _:
            return f"This is the clinic's lowest dose, and she should have less. {gives}, and {risk}."


def _kept_up(floor: Bound, dose_iu: float) -> str:
    whys = {Rule.LOW_RESPONDER: "She is a low responder", Rule.DID_WELL: "She did well last time"}
    why = whys.get(floor.rule, "Her last stimulation fell short")
    if dose_iu < floor.iu:
        return f"{why}, so this is the clinic's highest dose."
    return f"{why}, so her dose is {'raised' if floor.rule is Rule.POOR_ON_LITTLE else 'not lowered'}."


def _held_back(suggestion: Suggestion) -> str:
    if suggestion.ceiling.rule is Rule.MET_THE_TARGET:
        return "She has met the target before, so her dose is not raised."
    if suggestion.ceiling.rule is Rule.GUIDELINE and suggestion.response is not Response.HIGH:
        return "The dose is kept within the guideline's range for her."
    return "The dose is held down for a risk of OHSS that the curve may understate."


def warnings(suggestion: Suggestion) -> list[Note]:
    found = []
    if suggestion.risks:
        grounds = [risk for risk in suggestion.risks if risk in FIRST_GROUNDS] or suggestion.risks
        warning = f"Risk of OHSS: {'; '.join(RISKS[risk] for risk in grounds)}."
        if suggestion.finding in (Finding.OVER_CAP, Finding.OVER_CEILING):
            warning += " Even the clinic's lowest dose may still be too much."
        if suggestion.risks != (Risk.SENSITIVE,):
            verb = "Use" if Risk.EARLIER_OHSS in suggestion.risks else "Consider"
            warning += f" {verb} an antagonist protocol, which allows an agonist trigger."
        found.append(Note("ohss_risk", warning))
    floor = suggestion.floor
    was_stopped = suggestion.finding in (Finding.HELD_BACK, Finding.CAPPED)
    if floor and floor.rule is not Rule.DID_WELL and suggestion.dose_iu < floor.iu and was_stopped:
        found.append(Note("floor_overruled", _floor_overruled(floor, suggestion)))
    signs, last = suggestion.signs, suggestion.last
    if last and last.oocytes == 0 and not last.cancelled and Response.LOW not in (signs.amh, signs.afc):
        found.append(
            Note(
                "empty_retrieval",
                "Her markers do not explain a retrieval with no oocytes. Check whether that trigger worked.",
            )
        )
    if signs.over_response is Response.HIGH and {signs.amh, signs.afc} <= {Response.LOW, None}:
        found.append(
            Note(
                "reserve_may_have_fallen",
                "Her markers now predict a low response. If her reserve has fallen since she over-responded, "
                "the curve overstates her yield, and you may judge that she needs more.",
            )
        )
    return found


def _floor_overruled(floor: Bound, suggestion: Suggestion) -> str:
    if suggestion.finding is Finding.CAPPED:
        first = "The cap"
    elif suggestion.ceiling.rule is not Rule.GUIDELINE:
        first = "Her earlier over-response"
    else:
        first = "The guideline's range"
    had = _outcome(floor.cycle) if floor.cycle else ""
    return f"{first} allows no more, although her last stimulation {had}. You may judge that she needs more."


def earlier_cycles(suggestion: Suggestion, shift: float) -> list[str]:
    """How they count. `shift` is what her last yield multiplies her curve by."""
    if (last := suggestion.last) is None:
        return []
    said = [f"Her last stimulation {_outcome(last)}."]
    if suggestion.signs.last_cycle is Response.LOW and suggestion.response is Response.LOW:
        said.append("For a low responder, more is unlikely to help.")
    if (percent := round(100 * abs(shift - 1))) >= 2:
        said.append(f"Her last yield {'raises' if shift > 1 else 'lowers'} her curve by {percent}%.")
    elif shift != 1:
        said.append("Her last yield was about what her markers predict.")
    if (ceiling := suggestion.her_ceiling) and ceiling.cycle:
        if ceiling.cycle is not last:
            said.append(f"An earlier one {_outcome(ceiling.cycle)}.")
        said.append(_CEILINGS[ceiling.rule].format(plain(ceiling.iu)))
    return said


_CEILINGS = {
    Rule.AFTER_OHSS: "After OHSS the rule is at most three quarters of that dose, and under 150 IU.",
    Rule.AFTER_EXCESS: "After an excessive response the rule is less than that dose, and under 150 IU.",
    Rule.TOLERATED_SINCE: "She has tolerated {} IU since she over-responded, so that is her ceiling.",
    Rule.POOR_ON_LESS_SINCE: "She has since responded poorly to less, so she only stays under {} IU.",
    Rule.MET_THE_TARGET: "That met the target, so she gets no more than {} IU.",
}


def predicted_response(suggestion: Suggestion) -> str:
    if suggestion.last and suggestion.last.was_poor and suggestion.response is Response.NORMAL:
        return "Her last dose may have been too low, so her markers set the range."
    return _by_her_signs(suggestion.signs)


@cache
def _by_her_signs(signs: Signs) -> str:
    response = signs.response
    given = {SIGNS[name]: its for name, its in zip(Signs._fields, signs, strict=True) if its is not None}
    agreeing = _listed([sign for sign, its in given.items() if its is response])
    others = _listed([sign for sign, its in given.items() if its is not response])
    said = f"A {response.name.lower()} response is predicted by {agreeing}."
    if not others:
        return said
    if response is Response.LOW:
        return f"{said} What her ovaries did outweighs {others}."
    return f"{said} The signs disagree: fewer oocytes are predicted by {others}. The lower doses are taken."


def against_the_guideline(suggestion: Suggestion) -> str:
    """Blank for a dose within its range."""
    least_iu, most_iu = RANGES[suggestion.response]
    if least_iu <= suggestion.dose_iu <= most_iu:
        return ""
    side = "below" if suggestion.dose_iu < least_iu else "above"
    return f"{plain(suggestion.dose_iu)} IU is {side} the guideline's range for her."


def _outcome(cycle: Stimulation) -> str:
    events = []
    if cycle.cancelled in ("poor_response", "over_response"):
        events.append(f"was cancelled for {'a poor' if cycle.was_poor else 'an excessive'} response")
    elif cycle.oocytes is not None and (cycle.oocytes or not cycle.cancelled):
        events.append(f"gave {_oocytes(cycle.oocytes)}")
    if cycle.ohss:
        events.append("led to OHSS")
    dose = f"{plain(cycle.dose_iu)} IU" if cycle.dose_iu else "a dose that is not known in IU"
    return f"{' and '.join(events)} on {dose}"


def _listed(words: list[str]) -> str:
    return " and ".join(words) if len(words) < 3 else f"{', '.join(words[:-1])} and {words[-1]}"


def _oocytes(count: int) -> str:
    return "1 oocyte" if count == 1 else f"{count} oocytes"
