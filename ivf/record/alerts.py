"""What a doctor must know before acting on any advice. No model is needed, and every question gives the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from ivf.record.alert_kinds import Alert, Code
from ivf.record.catalogue import FIELDS, RESULTS
from ivf.record.dates import Start, earliest_day, latest_day, said
from ivf.record.earlier import Past
from ivf.record.lining import final_lining, trigger_day
from ivf.record.stimulation import VISIT_FIELDS, VISIT_RESULTS, Measured, Visit, series
from ivf.record.treatment import Treatment

OLD_RESULT = timedelta(days=365)
MARKERS = ("amh_ng_ml", "afc", "fsh_iu_l")
RAISED_FSH_IU_L = 15
# Beyond these, no published model of the chance of a birth covers her.
FAILING_AMH_NG_ML, FAILING_FSH_IU_L = 0.1, 25
# Nor does one where both of these hold: a count of this or fewer, and an FSH of this or more.
NEARLY_FAILING_AFC, NEARLY_FAILING_FSH_IU_L = 2, 20
URGENCY = {code: place for place, code in enumerate(Code)}
IN_THE_CAVITY = {"polyp": "A polyp", "fibroid": "A fibroid", "adhesions": "Adhesions"}

# The cells that can raise an alert in their own cycle, and in her other cycles.
READS = frozenset(
    {*MARKERS, "ohss", "oocytes", "cancelled", "trigger_e2_pg_ml", "trigger_follicles", "trigger_drug"}
    | {"trigger_progesterone_ng_ml", "endometrium_mm", "tubes", "cavity", "twins_unsafe"}
)
READS_OF_OTHER_CYCLES = frozenset(
    {"start_date", "ohss", "oocytes", "cancelled", "starting_dose_iu", "fertilised", "tubes", "cavity", "twins_unsafe"}
    | {"hcg_positive", "sacs", "heartbeats"}
)


@dataclass(frozen=True)
class Thresholds:
    """A clinic's policy. The sources of the defaults are in the manual's page on alerts."""

    ohss_oocytes: int = 18  # more than this
    ohss_follicles: int = 19  # of 11 mm or more: this many or more
    ohss_e2_pg_ml: float = 5000
    high_progesterone_ng_ml: float = 1.5
    thin_endometrium_mm: float = 7
    low_amh_ng_ml: float = 1.2
    low_afc: int = 5
    ready_follicles: int = 3  # she is ready for the trigger with this many
    ready_mm: float = 17  # of this size or more
    retrieval_after_hours: float = 36
    units: Mapping[str, str] = field(default_factory=dict)  # in which the clinic reads its results

    def say(self, name: str, treatment: Treatment) -> str:
        return f"{FIELDS[name].label} {RESULTS[name].say_in(treatment.value(name), self.units.get(name))}"

    def say_of_a_visit(self, name: str, measured: Measured) -> str:
        return f"{VISIT_RESULTS[name].say_in(measured.reading, self.units.get(name))} on {said(measured.date)}"


def alerts(treatment: Treatment, thresholds: Thresholds, today: date) -> tuple[Alert, ...]:
    """For a cycle to which `as_of.complete` has given what her other cycles add."""
    treatment = treatment.as_if_begun(today)
    found = list(_of_the_woman_who_will_carry(treatment, thresholds, today))
    if treatment.outcome.ohss and not treatment.has_donor_eggs:
        found.append(Alert(Code.OHSS))
    if treatment.is_stimulated:
        found += _of_this_stimulation(treatment, thresholds)
    if treatment.past.stimulations or treatment.past.failed_fertilisations:
        found += _of_earlier_cycles(treatment.past)
    return tuple(sorted(found, key=lambda alert: URGENCY[alert.code])) if found else ()


def ohss_signs(treatment: Treatment, thresholds: Thresholds) -> list[str]:
    """Only of the woman who was stimulated: a donor's signs are no risk to her recipient."""
    if not treatment.is_stimulated:
        return []
    trigger, signs = treatment.trigger, []
    if (oocytes := treatment.laboratory.least_oocytes) > thresholds.ohss_oocytes:
        signs.append(f"{'' if treatment.laboratory.oocytes == oocytes else 'at least '}{oocytes} oocytes")
    if (trigger.trigger_follicles or 0) >= thresholds.ohss_follicles:
        signs.append(f"{trigger.trigger_follicles} follicles of 11 mm or more")
    elif treatment.visits:
        signs += _crowded_at_a_visit(treatment.visits, thresholds)
    if trigger.trigger_e2_pg_ml and trigger.trigger_e2_pg_ml.may_reach(thresholds.ohss_e2_pg_ml):
        signs.append(thresholds.say("trigger_e2_pg_ml", treatment))
    elif treatment.visits and (high := _reaching(series(treatment.visits, "e2_pg_ml"), thresholds.ohss_e2_pg_ml)):
        signs.append(f"{VISIT_FIELDS['e2_pg_ml'].label} {thresholds.say_of_a_visit('e2_pg_ml', high[-1])}")
    if trigger.trigger_drug == "agonist":
        signs.append("an agonist-only trigger")
    if trigger.cancelled == "over_response":
        signs.append("cancelled for over-response")
    return signs


def failing_reserve_signs(treatment: Treatment, thresholds: Thresholds) -> list[str]:
    """They matter only where her own ovaries are to give the eggs."""
    if not treatment.is_stimulated:
        return []
    work_up, signs = treatment.work_up, []
    if work_up.amh_ng_ml and work_up.amh_ng_ml.may_be_under(FAILING_AMH_NG_ML):
        signs.append(thresholds.say("amh_ng_ml", treatment))
    if work_up.afc and work_up.afc.is_under(1):
        signs.append("no antral follicle")
    if work_up.fsh_iu_l is None:
        return signs
    if not _has_high_fsh(treatment):
        if nearly_failing_markers(treatment, thresholds) == ["afc", "fsh_iu_l"]:
            signs += [thresholds.say(name, treatment) for name in ("afc", "fsh_iu_l")]
    elif not _has_a_normal_marker(treatment, thresholds):
        signs.append(thresholds.say("fsh_iu_l", treatment))
    return signs


def nearly_failing_markers(treatment: Treatment, thresholds: Thresholds) -> list[str]:
    """Of her count and her FSH, unless another marker is normal."""
    afc, fsh, names = treatment.work_up.afc, treatment.work_up.fsh_iu_l, []
    if afc is not None and afc.is_under(NEARLY_FAILING_AFC + 1):
        names.append("afc")
    if fsh is not None and fsh.may_reach(NEARLY_FAILING_FSH_IU_L):
        names.append("fsh_iu_l")
    return [] if not names or _has_a_normal_marker(treatment, thresholds) else names


def has_doubtful_fsh(treatment: Treatment, thresholds: Thresholds) -> bool:
    """A high FSH beside a normal AMH or count was probably taken at mid-cycle, so it is only queried."""
    return treatment.is_stimulated and _has_high_fsh(treatment) and _has_a_normal_marker(treatment, thresholds)


def is_old(treatment: Treatment, name: str, age: timedelta = OLD_RESULT) -> bool:
    """Whether a result was taken over so long before the cycle's start."""
    taken = treatment.taken.get(name)
    return (
        taken is not None
        and treatment.start_date is not None
        and earliest_day(treatment.start_date) - latest_day(taken) > age
    )


def _of_this_stimulation(treatment: Treatment, thresholds: Thresholds) -> Iterator[Alert]:
    """Of her own ovaries, now."""
    if signs := ohss_signs(treatment, thresholds):
        yield Alert(Code.OHSS_RISK, tuple(signs))
    if sign := _high_progesterone(treatment, thresholds):
        yield Alert(Code.HIGH_PROGESTERONE, (sign,))
    if signs := failing_reserve_signs(treatment, thresholds):
        yield Alert(Code.VERY_LOW_RESERVE, tuple(signs))
    if treatment.taken and (old := [name for name in MARKERS if is_old(treatment, name)]):
        yield Alert(Code.OLD_RESULT, tuple(f"{FIELDS[name].label} of {said(treatment.taken[name])}" for name in old))


def _crowded_at_a_visit(visits: Sequence[Visit], thresholds: Thresholds) -> list[str]:
    crowded = [visit for visit in visits if visit.least_follicles_11 >= thresholds.ohss_follicles]
    return [f"{visit.least_follicles_11} follicles of 11 mm or more on {said(visit.date)}" for visit in crowded[-1:]]


def _high_progesterone(treatment: Treatment, thresholds: Thresholds) -> str:
    name, at_trigger = "trigger_progesterone_ng_ml", treatment.trigger.trigger_progesterone_ng_ml
    if at_trigger and at_trigger.may_reach(thresholds.high_progesterone_ng_ml):
        return f"{RESULTS[name].say_in(at_trigger, thresholds.units.get(name))} at trigger"
    if not treatment.visits:
        return ""
    # After the trigger it is meant to rise.
    before = [each for each in series(treatment.visits, "progesterone_ng_ml") if each.date <= trigger_day(treatment)]
    high = _reaching(before, thresholds.high_progesterone_ng_ml)
    return thresholds.say_of_a_visit("progesterone_ng_ml", high[-1]) if high else ""


def _reaching(results: Sequence[Measured], line: float) -> list[Measured]:
    return [each for each in results if each.reading.may_reach(line)]


def _of_the_woman_who_will_carry(treatment: Treatment, thresholds: Thresholds, today: date) -> Iterator[Alert]:
    """The lining is measured in whoever will carry. The work-up is the patient's, and says nothing of a carrier."""
    if treatment.work_up.twins_unsafe:
        yield Alert(Code.TWINS_UNSAFE)
    if not treatment.is_called_off and treatment.cycle_type != "egg_freezing":
        yield from _of_the_lining(treatment, thresholds)
    if treatment.work_up.gestational_carrier:
        return
    for pregnancy in (treatment.pregnancy, *reversed(treatment.past.pregnancies)):
        if pregnancy and pregnancy.may_be_under_way(today):
            yield Alert(Code.PREGNANT, (f"from {_cycle_of(pregnancy.start)}, with no end recorded",))
            break
    if treatment.work_up.tubes == "hydrosalpinx":
        yield Alert(Code.HYDROSALPINX, _recorded(treatment, "tubes"))
    if finding := IN_THE_CAVITY.get(treatment.work_up.cavity or ""):
        yield Alert(Code.CAVITY, (finding.lower(), *_recorded(treatment, "cavity")))


def _of_the_lining(treatment: Treatment, thresholds: Thresholds) -> Iterator[Alert]:
    final = final_lining(treatment)
    lining = treatment.transfer.endometrium_mm or (final and final.reading)
    if lining and lining.may_be_under(thresholds.thin_endometrium_mm):
        if final and final.reading == lining:
            yield Alert(Code.THIN_ENDOMETRIUM, (thresholds.say_of_a_visit("endometrium_mm", final),))
        else:
            yield Alert(Code.THIN_ENDOMETRIUM, (RESULTS["endometrium_mm"].say(lining),))


def _of_earlier_cycles(past: Past) -> Iterator[Alert]:
    if with_ohss := [_cycle_of(each.start) for each in past.stimulations if each.ohss]:
        yield Alert(Code.EARLIER_OHSS, tuple(with_ohss))
    if poor := [_cycle_of(each.start) for each in past.stimulations if each.was_poor]:
        yield Alert(Code.EARLIER_POOR_RESPONSE, tuple(poor))
    if failures := past.failed_fertilisations:
        yield Alert(Code.EARLIER_FAILED_FERTILISATION, tuple(map(_cycle_of, failures)))


def _has_high_fsh(treatment: Treatment) -> bool:
    return treatment.work_up.fsh_iu_l is not None and treatment.work_up.fsh_iu_l.may_be_over(FAILING_FSH_IU_L)


def _has_a_normal_marker(treatment: Treatment, thresholds: Thresholds) -> bool:
    """One from over a year ago cannot vouch for her ovaries now."""
    least = {"amh_ng_ml": thresholds.low_amh_ng_ml, "afc": thresholds.low_afc}
    return any(
        treatment.has(name) and not treatment.value(name).may_be_under(low) and not is_old(treatment, name)
        for name, low in least.items()
    )


def _recorded(treatment: Treatment, name: str) -> tuple[str, ...]:
    taken = treatment.taken.get(name)
    return (f"as recorded in {_cycle_of(taken)}",) if taken else ()


def _cycle_of(start: Start | None) -> str:
    return f"the cycle of {said(start)}" if start else "an undated cycle"
