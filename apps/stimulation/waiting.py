"""A decision to wait holds until its day, unless a scan or a result changes what it rested on."""

from collections.abc import Collection
from datetime import date

from apps.learning.decisions import decisions_in_brief
from apps.learning.staleness import stale_among
from apps.stimulation.choices import day_chosen, waits_beyond
from apps.stimulation.question import STIMULATION


def waiting_among(cycles: Collection[int], today: date) -> dict[int, date]:
    """By cycle, the day of the scan that is waited for."""
    waits = [each for each in decisions_in_brief(STIMULATION, cycles) if waits_beyond(today, each)]
    stale = stale_among(waits, "waits")
    return {each.advice.cycle_id: day_chosen(each) for each in waits if each.pk not in stale}
