"""A decision to wait holds until its day, unless a scan or a result changes what it rested on."""

from collections.abc import Collection
from datetime import date

from apps.learning.advice import latest_decisions
from apps.learning.models import Decision
from apps.learning.staleness import stale_among
from apps.stimulation.question import STIMULATION


def waits_beyond(day: date, decision: Decision) -> bool:
    return "wait" in decision.choice and day < date.fromisoformat(decision.choice["date"])


def waiting_among(cycles: Collection[int], today: date) -> dict[int, date]:
    """By cycle, the day of the scan that is waited for."""
    if not (latest := dict(latest_decisions(cycles, STIMULATION.name))):
        return {}
    found = Decision.objects.filter(pk__in=latest.values()).select_related("advice__cycle")
    waits = [each for each in found.defer("advice__inputs", "advice__outputs") if waits_beyond(today, each)]
    stale = stale_among(waits, "waits")
    return {each.advice.cycle_id: date.fromisoformat(each.choice["date"]) for each in waits if each.pk not in stale}
