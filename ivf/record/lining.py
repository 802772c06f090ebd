"""Which of her visits' measurements is the lining that a transfer will meet."""

from datetime import date, timedelta

from ivf.record.stimulation import TRIGGER_TO_RETRIEVAL, Measured, latest
from ivf.record.treatment import Treatment

# No visit says when progesterone was started. These stand for it, and for a lining that has had its time to grow.
LUTEAL_PROGESTERONE_NG_ML, LINING_DUE = 1.5, timedelta(days=10)
LINING_HOLDS = timedelta(days=3)  # one from longer before the trigger has grown since


def trigger_day(treatment: Treatment) -> date:
    """Its day as near as is known, or the last of all days while it is still to come."""
    retrieval = treatment.laboratory.retrieval_date
    return treatment.trigger.trigger_date or (retrieval - TRIGGER_TO_RETRIEVAL if retrieval else date.max)


def final_lining(treatment: Treatment) -> Measured | None:
    """The last one that a visit measured, once it has had its time to grow."""
    if not treatment.visits or not (lining := latest(treatment.visits, "endometrium_mm")):
        return None
    if treatment.is_stimulated:
        is_at_trigger = lining.date >= trigger_day(treatment) - LINING_HOLDS
        return lining if is_at_trigger and not treatment.work_up.gestational_carrier else None
    progesterone, start = latest(treatment.visits, "progesterone_ng_ml"), treatment.start_date
    if progesterone and progesterone.date >= lining.date and progesterone.reading.may_reach(LUTEAL_PROGESTERONE_NG_ML):
        return lining
    is_due = isinstance(start, date) and lining.date - start >= LINING_DUE
    return lining if is_due and not treatment.visits[-1].next_visit else None
