"""What each of a woman's cycles learns from her others. One is earlier than another only if their dates prove it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from ivf.record.catalogue import PATIENT_RESULTS
from ivf.record.dates import Start, earliest_day, latest_day
from ivf.record.earlier import Past, Stimulation
from ivf.record.treatment import Treatment

# Where a cancelled cycle needs a number: a typical poor response, and a typical excessive one.
STAND_IN_OOCYTES = {"poor_response": 2, "over_response": 22}
# What holds until it is found otherwise.
SURGERY = ("ovarian_surgery", "tubal_surgery", "uterine_surgery")
LASTING = (*PATIENT_RESULTS, *SURGERY, "tubes", "cavity", "smoker", "partner_age")
# As last stated, plus those recorded since.
SO_FAR = ("previous_cycles", "previous_pregnancies", "previous_births")
YEAR = timedelta(days=365.25)
NO_PAST = Past()


@dataclass
class _SoFar:
    """Her cycles up to some day, as they add up."""

    findings: dict[str, tuple[Any, Start]] = field(default_factory=dict)  # the latest of each, and when
    undated: set[str] = field(default_factory=set)  # of those, the results whose day is not known
    counts: Counter[str] = field(default_factory=Counter)
    past: Past = NO_PAST

    def add(self, earlier: Treatment, start: Start) -> None:
        for name in LASTING:
            if (value := getattr(earlier.work_up, name)) is not None:
                self.findings[name] = value, earlier.taken.get(name, start)
                if name in earlier.taken and name not in earlier.undated:
                    self.undated.discard(name)
                elif name in PATIENT_RESULTS:
                    self.undated.add(name)
        for name in SO_FAR:
            if (stated := getattr(earlier.work_up, name)) is not None:
                self.counts[name] = max(self.counts[name], stated)
        if earlier.was_treated:
            self._count(earlier)
            self.past = _after(self.past, earlier, start, self.counts["previous_cycles"])

    def _count(self, earlier: Treatment) -> None:
        self.counts["previous_cycles"] += 1
        if not earlier.work_up.gestational_carrier:
            outcome = earlier.outcome
            if outcome.heartbeats or outcome.ongoing or outcome.live_births:
                self.counts["previous_pregnancies"] += 1
            if outcome.live_births:
                self.counts["previous_births"] += 1

    def given_to(self, treatment: Treatment, first_day: date) -> Treatment:
        work_up = treatment.work_up
        carried = {name: found for name, found in self.findings.items() if getattr(work_up, name) is None}
        values = {name: value for name, (value, _) in carried.items()}
        if "partner_age" in carried:
            age, when = carried["partner_age"]
            values["partner_age"] = round(age + (first_day - earliest_day(when)) / YEAR, 1)
        values |= {name: count for name, count in self.counts.items() if getattr(work_up, name) is None}
        if work_up.previous_cycles == 0:  # as it was when this cycle was planned
            values["previous_cycles"] = self.counts["previous_cycles"]
        return treatment._replace(
            work_up=work_up._replace(**values) if values else work_up,
            taken={**treatment.taken, **{name: when for name, (_, when) in carried.items()}},
            undated=(*treatment.undated, *(name for name in carried if name in self.undated)),
            past=self.past,
        )


def look_back(cycles: Sequence[Treatment]) -> list[Treatment]:
    """In the order given. One that awaits its start learns from all before today, and teaches none."""
    informed, so_far = list(cycles), _SoFar()
    starts = {at: each.start_date for at, each in enumerate(cycles) if each.start_date}
    ends: dict[int, date] = {at: latest_day(start) for at, start in starts.items()}
    waiting = sorted(ends, key=ends.__getitem__, reverse=True)
    first_days = [(earliest_day(start), at) for at, start in starts.items()]
    first_days += [(date.today(), at) for at, each in enumerate(cycles) if each.awaits_its_start]
    for first_day, at in sorted(first_days):
        while waiting and ends[waiting[-1]] < first_day:
            earlier = waiting.pop()
            so_far.add(cycles[earlier], starts[earlier])
        if len(waiting) < len(starts):
            informed[at] = so_far.given_to(cycles[at], first_day)
    return _with_warnings_shared(informed)


def _after(past: Past, earlier: Treatment, start: Start, cycles: int) -> Past:
    """Her past once it has this cycle too, which makes `cycles` in all."""
    stimulations, oocytes, dose = past.stimulations, past.previous_oocytes, past.previous_dose_iu
    unfertilised, cultures = past.failed_fertilisations, past.cultures
    if earlier.failed_to_fertilise:
        unfertilised += (start,)
    if earlier.cycle_type != "frozen" and not earlier.has_donor_eggs and earlier.laboratory.least_oocytes:
        cultures += (earlier.culture,)
    if stimulation := earlier.stimulation:
        stimulations += (stimulation,)
        if (found := _yield_of(stimulation)) is not None:
            oocytes, dose = found, stimulation.dose_iu

    transfers, failures, set_aside = past.earlier_transfers, past.failed_transfers, past.cycles_set_aside
    if earlier.outcome.live_births:
        set_aside = cycles
    elif not earlier.is_stimulated or earlier.cycle_type == "egg_freezing":
        set_aside += 1
    if earlier.transfer.embryos_transferred:
        transfers += 1
        if earlier.outcome.heartbeats is not None:
            failures = 0 if earlier.outcome.heartbeats else failures + 1
    return Past(
        stimulations=stimulations,
        previous_oocytes=oocytes,
        previous_dose_iu=dose,
        failed_fertilisations=unfertilised,
        cultures=cultures,
        earlier_transfers=transfers,
        failed_transfers=failures,
        cycles_set_aside=set_aside,
        pregnancies=past.pregnancies,
    )


def _yield_of(stimulation: Stimulation) -> int | None:
    if stimulation.cancelled:
        return stimulation.oocytes or STAND_IN_OOCYTES.get(stimulation.cancelled)
    return stimulation.oocytes


def _with_warnings_shared(cycles: list[Treatment]) -> list[Treatment]:
    """These are about the woman, whichever cycle records them, and a missing date must not hide one."""
    if any(each.work_up.twins_unsafe for each in cycles):
        cycles = [each._replace(work_up=each.work_up._replace(twins_unsafe=True)) for each in cycles]
    shared = list(cycles)
    for source, other in enumerate(cycles):
        pregnancy, stimulation = other.pregnancy, other.stimulation
        over_response = stimulation if stimulation and stimulation.over_responded else None
        if not pregnancy and not over_response:
            continue
        for at, each in enumerate(shared):
            if at == source:
                continue
            past = each.past
            # An earlier cycle that is still to have its transfer may have been put off.
            if pregnancy and not (each.transfer.embryos_transferred is not None and each.is_before(other)):
                past = past._replace(pregnancies=(*past.pregnancies, pregnancy))
            # One that may have been earlier is taken as her latest stimulation.
            if over_response and not other.is_before(each) and not each.is_before(other):
                past = past._replace(stimulations=(*past.stimulations, over_response))
            shared[at] = each._replace(past=past)
    return shared
