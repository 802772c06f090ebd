"""What a cycle's page and forms say is known, with where it comes from if it was not entered there."""

from datetime import date

from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.wording import say
from apps.cycles.history import cycle_rows, read_cycles
from apps.cycles.models import Cycle
from ivf.record.as_of import complete
from ivf.record.dates import earliest_day
from ivf.record.looking_back import LASTING
from ivf.record.rows import Row
from ivf.record.treatment import Treatment, from_row


def stored_row(cycle: Cycle) -> Row:
    return cycle_rows([cycle.patient_id])[cycle.pk] if cycle.pk else {}


def known_of(cycle: Cycle) -> Treatment:
    """As recorded, with what lasts from before it. A cycle that is not saved yet is taken to start today."""
    pk, patient = cycle.pk or 0, cycle.patient
    draft = Row(cycle_pk=0, patient_pk=patient.pk, patient_id=patient.clinic_id, start_date=timezone.localdate())
    rows = read_cycles([patient.pk], [] if pk else [draft]).rows
    completed = next(each for each in complete(rows.values()) if each.cycle_pk == pk)
    return from_row(rows[pk]).with_values({name: completed.value(name) for name in (*LASTING, "taken", "undated")})


def in_words(name: str, cycle: Treatment, policy: Policy) -> str:
    value, origin = say(name, cycle.value(name), policy), origin_of(name, cycle)
    return f"{value} ({origin})" if origin else value


def origin_of(name: str, cycle: Treatment) -> str:
    if name in cycle.worked_out:
        return "from the chart"
    if taken := cycle.taken.get(name):
        gap = time_between(earliest_day(taken), earliest_day(cycle.start_date)) if cycle.start_date else ""
        when = cycle.when_taken(name)
        return f"{when}, {gap} before the start" if gap else f"as of {when}"
    return ""


def time_between(earlier: date, later: date) -> str:
    """In whole months or years, and blank for less than a month."""
    months = 12 * (later.year - earlier.year) + later.month - earlier.month - (later.day < earlier.day)
    if months >= 24:
        return f"{months // 12} years"
    return "" if months < 1 else "1 month" if months == 1 else f"{months} months"
