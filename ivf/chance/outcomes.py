"""What became of each started cycle."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

from ivf.chance.coverage import why_not_learnt_from
from ivf.record.alerts import Thresholds
from ivf.record.as_of import BIRTH_DUE, SCAN_DUE
from ivf.record.dates import earliest_day
from ivf.record.treatment import Treatment
from ivf.validation import follow_up

ALL_TRANSFERS_DUE = timedelta(weeks=104)  # a year to use a retrieval's embryos, and a year for the birth
LEAST_LINKED, LEAST_SHARE_LINKED = 20, 0.8


def observe(
    treatments: Sequence[Treatment], today: date, thresholds: Thresholds
) -> Iterator[Mapping[str, float] | str]:
    if has_scans := _has_scans(treatments):
        treatments = follow_up.with_skipped_scans(treatments)
    follows_births = follow_up.follows_births(treatments, today)
    thawed = [treatment for treatment in treatments if treatment.cycle_type == "frozen" and treatment.was_transferred]
    linked = [treatment for treatment in thawed if treatment.source_cycle_id is not None]
    later = defaultdict(list)
    for treatment in sorted(linked, key=lambda treatment: earliest_day(treatment.start_date or date.max)):
        later[treatment.source_cycle_id].append(treatment)
    # With many frozen cycles unlinked, their births would be lost to their retrievals.
    follows_retrievals = follows_births and len(linked) >= max(LEAST_LINKED, LEAST_SHARE_LINKED * len(thawed))

    for treatment in treatments:
        transfers = later.get(treatment.cycle_id, [])
        # After a freeze-all, the first transfer is in a later cycle.
        first, *others = [treatment, *transfers] if treatment.was_transferred or not transfers else transfers
        observed = why_not_learnt_from(treatment, thresholds) or _first_transfer(first, today, has_scans)
        if isinstance(observed, dict):
            if has_scans and follows_births and first.is_due(BIRTH_DUE, today):
                observed |= follow_up.birth_step(first)
            is_over = treatment.cycle_type == "fresh" and treatment.is_due(ALL_TRANSFERS_DUE, today)
            if follows_retrievals and is_over and births_of(first) == 0:
                observed |= _later_transfers(others)
        yield observed


def _has_scans(treatments: Sequence[Treatment]) -> bool:
    """Judged by the births. Where those have scans and the failures have none, the scans are there but incomplete."""
    born = [treatment for treatment in treatments if treatment.outcome.live_births]
    return sum(treatment.outcome.heartbeats is None for treatment in born) <= follow_up.MOST_UNKNOWN * len(born)


def _first_transfer(treatment: Treatment, today: date, has_scans: bool) -> dict[str, float] | str:
    if not treatment.was_treated:
        return "No treatment is recorded."
    if not treatment.is_due(SCAN_DUE if has_scans else BIRTH_DUE, today):
        return "The outcome is not yet due."
    if awaits_transfer(treatment):
        return "The first transfer is still to come."
    if follow_up.is_contradicted(treatment):
        return follow_up.CONTRADICTED
    count = heartbeats_of(treatment) if has_scans else births_of(treatment)
    if count is None:
        return follow_up.why_unknown(treatment)
    return {"pregnancy" if has_scans else "live_birth": count > 0}


def _later_transfers(treatments: Sequence[Treatment]) -> dict[str, float]:
    births = [births_of(treatment) for treatment in treatments]
    if any(births) or None not in births:
        return {"later_birth": any(births)}
    return {follow_up.unknown_flag("later_birth"): True}


def _had_no_embryo(treatment: Treatment) -> bool:
    if treatment.was_transferred:
        return treatment.trigger.cancelled is not None
    none_was_kept = treatment.transfer.embryos_transferred == treatment.laboratory.embryos_frozen == 0
    return (
        treatment.trigger.cancelled is not None
        or none_was_kept
        or 0 in (treatment.laboratory.oocytes, treatment.laboratory.fertilised)
    )


def awaits_transfer(treatment: Treatment) -> bool:
    """All its embryos were frozen, or its transfer was put off."""
    if treatment.was_transferred or _had_no_embryo(treatment):
        return False
    return bool(treatment.laboratory.embryos_frozen) or (
        treatment.transfer.embryos_transferred == 0 and births_of(treatment) is None
    )


def heartbeats_of(treatment: Treatment) -> int | None:
    heartbeats = treatment.outcome.heartbeats
    return 0 if heartbeats is None and _had_no_embryo(treatment) else heartbeats


def births_of(treatment: Treatment) -> int | None:
    return 0 if _had_no_embryo(treatment) else follow_up.births(treatment)
