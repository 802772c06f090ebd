"""What a forecast takes for granted, and what about her it does not allow for."""

from collections.abc import Iterator

from ivf.chance.coverage import OF_THE_UTERUS, failing_reserve
from ivf.dose.count_model import MARKERS
from ivf.dose.guideline import Limits
from ivf.forecast.known import Standing
from ivf.forecast.outlook import Outlook, Withheld
from ivf.record.alerts import RAISED_FSH_IU_L, Thresholds, is_old
from ivf.record.checks import DOUBTED_EGG_AGE, MISREAD_AMH, amh_looks_misread
from ivf.record.notes import Note
from ivf.record.outdated import set_aside
from ivf.record.treatment import Treatment
from ivf.stimulation.response import follicles_at_trigger

CHECKED_UNDER = 45  # years of egg age


def missing(standing: Standing) -> list[str]:
    """The inputs that would sharpen it."""
    treatment = standing.treatment
    if treatment.is_stimulated:
        return [name for name in MARKERS if not treatment.has(name)] if _is_before_eggs(standing) else []
    return ["egg_age"] if treatment.work_up.egg_age is None and standing.stock is None else []


def cautions(standing: Standing, outlook: Outlook, thresholds: Thresholds) -> Iterator[Note]:
    treatment, counts, _ = standing
    work_up = treatment.work_up
    if outlook.withheld is Withheld.VERY_LOW_RESERVE:
        text = f"{failing_reserve(treatment, thresholds)} The counts shown may well be too hopeful."
        yield Note(outlook.withheld, text)
    if _is_before_eggs(standing):
        yield from _about_the_eggs(standing, thresholds)
    if "egg_age" in missing(standing):
        taken = "The donor is taken to be young" if treatment.has_donor_eggs else "The eggs are taken at her age now"
        yield Note("egg_age_missing", f"The egg age is missing. {taken}.")
    if work_up.doubted_egg_age:
        yield Note("egg_age_doubted", f"{DOUBTED_EGG_AGE} The eggs are taken at her age at their retrieval.")
    if outlook.children is not None and not outlook.children.one:
        return
    if treatment.assumed_egg_age >= CHECKED_UNDER:
        yield Note("old_eggs", f"Few births come from eggs aged {CHECKED_UNDER} or more, so the figures are rough.")
    signs = [str(alert) for alert in treatment.alerts if alert.code in OF_THE_UTERUS]
    if work_up.cavity == "malformation" and not work_up.gestational_carrier:
        signs.append("A malformed uterus")
    if work_up.sperm_source == "surgical" and counts.fertilised is None and standing.stock is None:
        signs.append("Surgically retrieved sperm")
    if signs:
        yield Note("not_allowed_for", f"The chance may be lower. It does not allow for: {'; '.join(signs)}.")


def _about_the_eggs(standing: Standing, thresholds: Thresholds) -> Iterator[Note]:
    treatment = standing.treatment
    work_up = treatment.work_up
    if treatment.has_donor_eggs:
        yield Note("donor_by_age", "The oocytes are those of a whole retrieval at the donor's age. A share is fewer.")
        return
    if treatment.trigger.trigger_follicles is not None:
        return
    if (follicles := follicles_at_trigger(treatment, thresholds)) is not None:
        yield Note(
            "from_the_scan", f"The oocytes are forecast from her last scan: {follicles} on course to reach 11 mm."
        )
        return
    if work_up.amh_ng_ml is None and work_up.afc is None:
        text = "With neither an AMH nor a follicle count, the oocytes are forecast from her age."
        if work_up.fsh_iu_l and work_up.fsh_iu_l.value > RAISED_FSH_IU_L:
            text += " Her FSH is raised, so expect fewer."
        yield Note("no_marker", text)
    if amh_looks_misread(work_up.amh_ng_ml, work_up.afc):
        yield Note("misread_amh", MISREAD_AMH)
    yield from set_aside(treatment)
    if any(treatment.has(name) and is_old(treatment, name) for name in MARKERS):
        yield Note("old_marker", "Her AMH or follicle count is over a year old. Measure it again.")
    if _may_need_a_low_dose(treatment) and not treatment.regimen.starting_dose_iu:
        yield Note("usual_dose", "No dose in IU is recorded, so the usual one is taken. A lower one gives fewer eggs.")
    if treatment.visits:
        yield Note("scans_unused", "Her last scan is too early, or not whole enough, to count here.")


def _may_need_a_low_dose(treatment: Treatment) -> bool:
    amh, afc = (float(treatment.value(name) or 0) for name in MARKERS)
    is_high = amh > Limits.high_amh_ng_ml or afc > Limits.high_afc
    return is_high or any(each.over_responded for each in treatment.past.stimulations)


def _is_before_eggs(standing: Standing) -> bool:
    return standing.counts.last is None and standing.stock is None
