"""What a cycle's page and forms say is known, with where it comes from if it was not entered there."""

from datetime import date

from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.wording import say
from apps.cycles.history import cycle_rows, read_cycles
from apps.cycles.models import Cycle
from ivf.record.as_of import complete
from ivf.record.catalogue import Row
from ivf.record.dates import earliest_day
from ivf.record.looking_back import LASTING
from ivf.record.treatment import from_row, to_row


def stored_row(cycle: Cycle) -> Row:
    return cycle_rows([cycle.patient_id])[cycle.pk] if cycle.pk else {}


def known_of(cycle: Cycle) -> Row:
    """Its row, with what lasts from before it. A cycle that is not saved yet is taken to start today."""
    pk = cycle.pk or 0
    draft = {"cycle_pk": 0, "patient_pk": cycle.patient_id, "patient_id": cycle.patient.clinic_id}
    rows = read_cycles([cycle.patient_id], [] if pk else [draft | {"start_date": timezone.localdate()}]).rows
    completed = to_row(next(each for each in complete(rows.values()) if each.cycle_pk == pk))
    return rows[pk] | {name: completed[name] for name in (*LASTING, "taken", "undated") if name in completed}


def in_words(name: str, row: Row, policy: Policy) -> str:
    origin = origin_of(name, row)
    return f"{say(name, row[name], policy)} ({origin})" if origin else say(name, row[name], policy)


def origin_of(name: str, row: Row) -> str:
    if name in row.get("worked_out", ()):
        return "from the chart"
    if taken := row.get("taken", {}).get(name):
        gap = time_between(earliest_day(taken), earliest_day(row["start_date"])) if "start_date" in row else ""
        when = from_row(row).when_taken(name)
        return f"{when}, {gap} before the start" if gap else f"as of {when}"
    return ""


def time_between(earlier: date, later: date) -> str:
    """In whole months or years, and blank for less than a month."""
    months = 12 * (later.year - earlier.year) + later.month - earlier.month - (later.day < earlier.day)
    if months >= 24:
        return f"{months // 12} years"
    return "" if months < 1 else "1 month" if months == 1 else f"{months} months"
