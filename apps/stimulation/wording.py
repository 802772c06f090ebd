"""What the advice at a visit says beside its figures."""

from collections.abc import Iterator

from ivf.record.alert_kinds import Code
from ivf.record.alerts import Thresholds
from ivf.record.dates import said
from ivf.record.notes import Note
from ivf.record.stimulation import latest
from ivf.record.treatment import Treatment
from ivf.stimulation.growth import Extent
from ivf.stimulation.outlook import Caution, Outlook
from ivf.stimulation.response import Departure, Response

EXTENTS = {
    Extent.FILLED_IN: "The last scan did not measure every follicle. The others are an earlier scan's, grown since.",
    Extent.ONE_OVARY: (
        "Only one ovary was measured, so the counts, the eggs and the risk of OHSS leave out the other. "
        "If she has only one, enter 0 for the other."
    ),
    Extent.LEADING: "Only the leading follicles were measured. Count them all to judge the eggs and the risk of OHSS.",
}
WHAT_FOLLOWS = {
    Departure.UNDER: "Check how she takes her injections, and discuss whether to go on.",
    Departure.POOR: "Discuss whether to go on.",
    Departure.OVER: "Review the dose, and follow her closely.",
}


def notes_of(found: Outlook, treatment: Treatment, thresholds: Thresholds) -> Iterator[Note]:
    for caution in found.cautions:
        yield Note(caution, _caution(caution, found, treatment, thresholds))
    if found.scan.extent in EXTENTS:
        yield Note(found.scan.extent, EXTENTS[found.scan.extent])
    if found.response:
        yield Note(f"response_{found.response.departure}", _response(found.response))
    is_high = any(alert.code is Code.HIGH_PROGESTERONE for alert in treatment.alerts)
    if is_high and treatment.plans_her_own_transfer and not found.ohss_signs:
        yield Note(Code.HIGH_PROGESTERONE, "Her progesterone has been high: consider freezing all.")


def _caution(caution: Caution, found: Outlook, treatment: Treatment, thresholds: Thresholds) -> str:
    def last(name: str) -> str:
        measured = latest(treatment.visits, name)
        return thresholds.say_of_a_visit(name, measured) if measured else "not known"

    match caution:
        case Caution.OLD_SCAN:
            return f"Her last scan is {(found.on - found.scan.date).days} days old. Scan her again before deciding."
        case Caution.MISSED_VISIT:
            return (
                f"The visit that was planned for {said(treatment.visits[-1].next_visit or found.on)} is not recorded."
            )
        case Caution.LH_RISE:
            return f"LH was {last('lh_iu_l')}. A surge may have begun, and she could ovulate early: decide today."
        case Caution.MAY_BE_A_CYST:
            return "A follicle this large, so early in the cycle or beside a resting E2, may be a cyst."
        case Caution.STALLED:
            return "Her follicles have grown little between scans. Review the dose, and how she takes it."
        case Caution.LEADING_LARGE:
            return "Her largest follicle is well past the rule's size. Weigh its loss against waiting for the others."
        case Caution.OTHERS_BEHIND:
            return "One follicle is far ahead of several that are still under 11 mm. The rule does not weigh those."
        case Caution.THIN_LINING:
            return f"The lining was {last('endometrium_mm')}. If it stays so thin, consider freezing all."
        case Caution.EARLIER_OHSS:
            return "She has had OHSS before. Weigh that in the choice of trigger, whatever today's counts."


def _response(response: Response) -> str:
    count, expected = response.follicles, response.expected
    text = f"{count or 'no'} follicle{'' if count == 1 else 's'} on course to reach 11 mm"
    if expected:
        mean = max(1, round(expected.mean))
        oocytes, were = ("oocyte", "was") if mean == 1 else ("oocytes", "were")
        text += f", where about {mean} {oocytes} ({expected.low} to {expected.high}) {were} expected"
    title = "A poor response" if response.departure is Departure.POOR else f"Far {response.departure} what was expected"
    return f"{title}: {text}. {WHAT_FOLLOWS[response.departure]}"
