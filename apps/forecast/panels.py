"""Her headline chance, on the pages of other apps."""

from django.template.loader import render_to_string
from django.utils import timezone

from apps.clinic.access import Request
from apps.cycles.models import Cycle, cycles_of
from apps.forecast.advice import CYCLE
from apps.forecast.forecasting import headline_alone
from apps.forecast.headline import by_the_consultation
from apps.forecast.results import Headline, State
from apps.learning.advice import situation_of, treatments_around
from apps.learning.advisers import Situation
from apps.patients.models import Patient
from apps.patients.panels import panel
from ivf.errors import Refused
from ivf.forecast.known import counts_of
from ivf.record.stage import under_way
from ivf.stimulation.response import follicles_at_trigger


def headline(cycle: Cycle, *, once_it_has_moved: bool = False) -> Headline | None:
    """The one chance that every page and handout leads with. Nothing is stored."""
    try:
        situation = situation_of(CYCLE, cycle)
    except Refused:
        return None
    has_eggs, follicles = _has_eggs(situation), follicles_at_trigger(situation.treatment, situation.policy.thresholds)
    if has_eggs or not cycle.is_fresh or follicles is not None:
        try:
            return headline_alone(situation)
        except Refused as refusal:
            if has_eggs:
                return Headline(State.DECLINED, why=str(refusal))
    return None if once_it_has_moved else by_the_consultation(situation)


@panel("headline", "patients/patient.html")
def on_her_page(request: Request, patient: Patient) -> str:
    """That of the cycle that is under way or planned, or else of her last."""
    cycles = {pk: each for pk, each in cycles_of(patient.pk).items() if not each.entered_in_error}
    if not (cycles and request.user.is_clinical):
        return ""
    cycle = next(iter(cycles.values()))
    hers = [each for pk, each in treatments_around(cycle).items() if pk in cycles] if len(cycles) > 1 else []
    if current := under_way(hers, timezone.localdate()):
        cycle = cycles[current.cycle_pk]
    return _drawn(headline(cycle), cycle, named=True)


@panel("headline", "chance/consultation.html")
def at_the_consultation(request: Request, cycle: Cycle) -> str:
    return _in_place_of_the_consultations(cycle, to_her=False)


@panel("headline", "chance/handout.html")
def on_the_consultations_handout(request: Request, cycle: Cycle) -> str:
    return _in_place_of_the_consultations(cycle, to_her=True)


def _in_place_of_the_consultations(cycle: Cycle, *, to_her: bool) -> str:
    found = headline(cycle, once_it_has_moved=True)
    return "" if found and found.is_the_consultations else _drawn(found, cycle, to_her=to_her)


def _drawn(found: Headline | None, cycle: Cycle, **context: bool) -> str:
    if found is None:
        return ""
    return render_to_string("forecast/_headline_panel.html", {"headline": found, "cycle": cycle, **context})


def _has_eggs(situation: Situation) -> bool:
    treatment = situation.treatment
    return bool(counts_of(treatment).last or treatment.course.embryos or treatment.transfer.embryos_transferred)
