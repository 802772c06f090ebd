"""What a cycle's chart lists in words: its visits, its doses, and what follows from the trigger."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.wording import facts
from apps.cycles.models import Cycle, Dose, Visit
from apps.stimulation.chart import count_of, draw, heading_of, results_of
from ivf.record.as_of import first_day
from ivf.record.catalogue import TRIGGER_DRUGS
from ivf.record.follicles import FOLLICLES
from ivf.record.stimulation import VISIT_RESULTS, doses_on, say_doses
from ivf.record.treatment import Treatment
from ivf.stimulation.timetable import timetable

SUMMARY = ("protocol", "starting_dose_iu", "starting_dose_ug", "total_dose_iu", "stimulation_days")
OUTCOME = ("oocytes", "mature_oocytes", "cancelled", "ohss")
DISH_DAYS = (1, 3, 5, 6)


class VisitRow(NamedTuple):
    pk: int
    on: date
    day: int | None
    left: str
    right: str
    leading_only: bool
    no_blood: bool
    from_11: str
    results: Sequence[str]
    dose: str
    next_visit: date | None


def record_of(cycle: Cycle, around: Mapping[int, Treatment], policy: Policy) -> dict[str, object]:
    treatment, thresholds = around[cycle.pk], policy.thresholds
    keys = dict(Visit.objects.valid().filter(cycle=cycle).values_list("date", "pk"))
    rows = []
    for visit in treatment.visits:
        sides = visit.follicles_left, visit.follicles_right
        left, right = ("" if sizes is None else FOLLICLES.say(sizes) for sizes in sides)
        results = results_of(visit, thresholds)
        if visit.date in keys:  # unless it has just been withdrawn
            rows.append(
                VisitRow(
                    pk=keys[visit.date],
                    on=visit.date,
                    day=treatment.day_of(visit.date),
                    left=left,
                    right=right,
                    leading_only=visit.leading_only,
                    no_blood=visit.no_blood,
                    from_11=count_of(visit),
                    results=[results.get(name, "") for name in VISIT_RESULTS],
                    dose=say_doses(doses_on(visit.date, treatment.doses)),
                    next_visit=visit.next_visit,
                )
            )
    times = timetable(treatment, thresholds, timezone.get_current_timezone()) if cycle.has_retrieval else None
    has_dish = times and cycle.has_dish and not cycle.cancelled
    others, began = _others_with_a_chart(treatment, around), first_day(treatment)
    return {
        "treatment": treatment,
        "drawing": draw(treatment, thresholds),
        "visits": rows,
        "headings": [heading_of(name, thresholds) for name in VISIT_RESULTS],
        "doses": Dose.objects.valid().filter(cycle=cycle).order_by("date", "pk"),
        "summary": facts(treatment, (*SUMMARY, *OUTCOME), policy),
        "timetable": None if cycle.cancelled else times,
        "trigger_drug": TRIGGER_DRUGS.get(treatment.trigger.trigger_drug or ""),
        "dish_days": [(number, times.dish_day(number)) for number in DISH_DAYS] if times and has_dish else [],
        "last_cycle": next((other for other in reversed(others) if first_day(other) < began), None),
        "next_cycle": next((other for other in others if first_day(other) > began), None),
    }


def _others_with_a_chart(this: Treatment, around: Mapping[int, Treatment]) -> list[Treatment]:
    """Hers of the same kind, a stimulation or a lining, the earliest first."""
    hers = (other for other in around.values() if other.patient_id == this.patient_id)
    return sorted(
        (other for other in hers if other.visits and other.is_stimulated == this.is_stimulated), key=first_day
    )
