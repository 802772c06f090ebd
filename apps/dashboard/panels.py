"""What stands above every page about a patient."""

from typing import NamedTuple

from django.utils import timezone

from apps.clinic.models import Policy
from apps.cycles.models import Cycle, age_on
from apps.embryos.history import history
from apps.learning.advice import alerts_now, treatments_around, treatments_of
from apps.patients.models import Patient
from apps.patients.panels import ON_EVERY_PAGE
from ivf.record.alert_kinds import Alert, Code
from ivf.record.as_of import recent_or_next
from ivf.record.stage import Position, Stage, position, under_way
from ivf.record.treatment import Treatment

BEFORE_THE_EGGS = (Stage.STIMULATING, Stage.TRIGGERED)


class Banner(NamedTuple):
    age: int | None  # today, which only her date of birth can give
    treatment: Treatment | None  # the page's cycle, or else the one that is under way
    position: Position | None
    alerts: tuple[Alert, ...]
    shows_research: bool


def banner(patient: Patient, cycle: Cycle | None) -> Banner:
    today, policy = timezone.localdate(), Policy.current()
    rows = [] if cycle else list(history([patient.pk]).values())
    if cycle:
        treatment = treatments_around(cycle).get(cycle.pk)
    else:
        treatment = under_way(treatments_of(patient.pk).values(), today)
    reached = position(treatment, today) if treatment else None

    alerted = [] if cycle else [recent_or_next(rows or [{"twins_unsafe": bool(patient.twins_unsafe)}], today)]
    if treatment and reached and (cycle or reached.stage in BEFORE_THE_EGGS or treatment.start_date is None):
        alerted.append(treatment)
    by_code = {alert.code: alert for each in alerted for alert in alerts_now(each, policy)}
    if reached and reached.stage is Stage.PREGNANT and any(each.has_open_pregnancy for each in alerted):
        by_code.pop(Code.PREGNANT, None)  # the stage says it, calmly
    alerts = tuple(by_code[code] for code in Code if code in by_code)
    age = int(age_on(today, patient.date_of_birth)) if patient.date_of_birth else None
    return Banner(age, treatment, reached, alerts, policy.shows_research)


ON_EVERY_PAGE["banner"] = banner
