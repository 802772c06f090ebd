"""Stored dose advice, arranged for its page."""

from typing import NamedTuple

from apps.cycles.models import Cycle
from apps.dosing.forms import AimForm
from apps.dosing.results import Dose, DoseInputs
from apps.learning.advisers import Result
from apps.learning.charts import plot, series
from apps.learning.models import Decision
from ivf.record.catalogue import USUAL_PROTOCOLS
from ivf.record.values import plain


class Prescribed(NamedTuple):
    decision: Decision
    when: str  # what the advice said
    differs_from_record: bool


def prescribed_ug(decision: Decision) -> float | None:
    """A prescription's choice is a number of IU, or else an object with `ug`."""
    return decision.choice["ug"] if isinstance(decision.choice, dict) else None


def prescribed(decision: Decision, then: Dose, cycle: Cycle) -> Prescribed:
    ug, when = prescribed_ug(decision), f"{plain(then.suggested_iu)} IU was suggested"
    if ug and then.follitropin_delta.ug:
        when = f"the label gave {plain(then.follitropin_delta.ug)} µg"
    return Prescribed(decision, when, cycle.starting_dose_ug != ug if ug else cycle.starting_dose_iu != decision.choice)


def curve_panel(result: Result[DoseInputs, Dose], looked_at: float | None = None) -> dict[str, object]:
    answer, curve = result.answer, result.answer.curve
    if not curve:
        return {}
    by_dose = {point.iu: point for point in curve}
    suggested = by_dose[answer.suggested_iu]
    point, ends = by_dose.get(looked_at or 0, suggested), (curve[0].iu, curve[-1].iu)

    protocol = result.inputs.protocol
    aim = AimForm(
        initial={
            "target": answer.target,
            "protocol": protocol,
            "looked_at": "" if point is suggested else plain(point.iu),
        }
    )
    protocols = dict.fromkeys(filter(None, [*(result.inputs.protocols or USUAL_PROTOCOLS), protocol]))
    aim.fields["protocol"].widget.choices = [("", "Not chosen"), *((name, name) for name in protocols)]
    aim.fields["looked_at"].widget.choices = [
        ("", "The suggested dose"),
        *((plain(iu), f"{plain(iu)} IU") for iu in by_dose),
    ]
    return {
        "aim": aim,
        "suggested": suggested,
        "point": point,
        "chart": plot(
            "Expected oocytes at each dose",
            "Starting dose (IU a day)",
            "Oocytes",
            series("Expected", [[p.iu, p.oocytes, p.low, p.high] for p in curve], "band"),
            series(f"Target ({answer.target})", [[iu, answer.target] for iu in ends], "guide"),
            series("Suggested", [[suggested.iu, suggested.oocytes]], "mark"),
            x_min=ends[0],
            x_max=ends[1],
            y_min=0,
        ),
    }
