"""Whom a chance may be given to, and what about her may bear on it. This holds for every model."""

from collections.abc import Iterator, Sequence
from typing import Any

from ivf.chance.national import OLDER_DONOR_AGE, Woman, require_covered
from ivf.errors import Refused
from ivf.record.alert_kinds import Alert, Code
from ivf.record.alerts import (
    RAISED_FSH_IU_L,
    Thresholds,
    failing_reserve_signs,
    has_doubtful_fsh,
    is_old,
    nearly_failing_markers,
)
from ivf.record.checks import DOUBTED_EGG_AGE, MISREAD_AMH, about_the_egg_age, amh_looks_misread
from ivf.record.notes import Note
from ivf.record.outdated import set_aside
from ivf.record.treatment import Treatment

RESERVE = frozenset({"amh_ng_ml", "afc", "fsh_iu_l", "lh_iu_l", "baseline_e2_pg_ml", "ovarian_surgery"})
NO_RESERVE: dict[str, Any] = dict.fromkeys(RESERVE)
LOW_RESERVE = "diminished_reserve"
OLDEST = 50
NEARLY_FAILING_AMH_NG_ML = 0.3
MANY_FAILURES = 4  # no national model tells this many from fewer
# The alerts that go with a lower chance, and the input through which a model may already allow for each.
OF_THE_UTERUS = {Code.HYDROSALPINX: "tubes", Code.CAVITY: "cavity"}
OF_THE_EGGS = (Code.EARLIER_POOR_RESPONSE, Code.EARLIER_FAILED_FERTILISATION)


def bearing_on_the_eggs(treatment: Treatment) -> Treatment:
    """Without her reserve, unless her ovaries are to give the eggs now. If they are, the eggs have her age."""
    work_up = treatment.work_up
    if treatment.is_stimulated:
        return treatment if work_up.egg_age == work_up.age else treatment.with_values({"egg_age": work_up.age})
    diagnoses = "+".join(cause for cause in work_up.causes if cause != LOW_RESERVE)
    return treatment._replace(work_up=work_up._replace(**NO_RESERVE, diagnoses=diagnoses or None))


def is_of_reserve(feature: str) -> bool:
    return feature in RESERVE or feature == f"diagnoses: {LOW_RESERVE}"


def has_young_donor(treatment: Treatment) -> bool:
    return treatment.has_donor_eggs and (treatment.work_up.egg_age or 0) < OLDER_DONOR_AGE


def is_for_a_new_cycle(treatment: Treatment) -> bool:
    """The national figures are for eggs still to be collected, or for any transfer with a young donor's."""
    return treatment.cycle_type == "fresh" or has_young_donor(treatment)


def has_frozen_eggs(treatment: Treatment) -> bool:
    return treatment.cycle_type in ("egg_freezing", "frozen_eggs")


def require_covered_cycle(treatment: Treatment) -> None:
    """The national figure for a young donor's eggs holds whether or not they were frozen."""
    if has_frozen_eggs(treatment) and not (treatment.cycle_type == "frozen_eggs" and has_young_donor(treatment)):
        raise Refused("These figures do not cover eggs that are frozen.")


def require_undoubted_egg_age(treatment: Treatment) -> None:
    if (doubted := treatment.work_up.doubted_egg_age) and (age_then := treatment.work_up.egg_age):
        where = "" if treatment.cycle_type == "fresh" else "This is about the retrieval that made these embryos. "
        raise Refused(where + about_the_egg_age(doubted, age_then), "egg_age")


def require_covered_age(treatment: Treatment) -> None:
    """For a row with no `failing_reserve`."""
    if is_for_a_new_cycle(treatment):
        require_covered(Woman.of(treatment))
    elif treatment.work_up.age >= OLDEST + 1 or (treatment.work_up.egg_age or 0) >= OLDEST + 1:
        raise Refused(f"The published figures for frozen embryos cover ages up to {OLDEST}.")


def failing_reserve(treatment: Treatment, thresholds: Thresholds) -> str:
    """Why no model has a figure for her own eggs, or blank."""
    if signs := failing_reserve_signs(treatment, thresholds):
        return (
            f"No figure is given for her own eggs, because her ovarian reserve is very low ({'; '.join(signs)}). "
            "Such cycles often end before eggs are collected, and no model shows how often."
        )
    lacks_amh = treatment.is_stimulated and treatment.work_up.amh_ng_ml is None
    if lacks_amh and (names := nearly_failing_markers(treatment, thresholds)):
        return (
            "No figure is given for her own eggs until her AMH is measured, because her ovarian reserve may be very "
            f"low ({thresholds.say(names[0], treatment)}). Without it, the figure would be that of any woman her age."
        )
    return ""


def why_not_learnt_from(treatment: Treatment, thresholds: Thresholds) -> str:
    """A model learns from, and is tested on, only those whom it would answer. Blank for them."""
    if has_frozen_eggs(treatment):
        return "Its eggs were frozen, and not used fresh."
    if treatment.work_up.doubted_egg_age is not None:
        return DOUBTED_EGG_AGE
    if failing_reserve(treatment, thresholds):
        return "No figure is given for a very low ovarian reserve."
    try:
        require_covered_age(treatment)
    except Refused:
        return "The published figures do not cover her age."
    return ""


def doubts(treatment: Treatment, thresholds: Thresholds) -> Iterator[Note]:
    """About the inputs, whether or not a figure is given."""
    if has_doubtful_fsh(treatment, thresholds):
        fsh = thresholds.say("fsh_iu_l", treatment)
        yield Note("doubtful_fsh", f"{fsh} is high beside a normal AMH or count. Was it taken mid-cycle?")
    if amh_looks_misread(treatment.work_up.amh_ng_ml, treatment.work_up.afc):
        yield Note("misread_amh", MISREAD_AMH)
    yield from set_aside(treatment)
    if treatment.work_up.amh_ng_ml is not None and is_old(treatment, "amh_ng_ml"):
        yield Note("old_result", "Her AMH is over a year old, and has probably fallen since. Measure it again.")
    if (
        treatment.work_up.amh_ng_ml is None
        and _poor_markers(treatment, thresholds)
        and not failing_reserve(treatment, thresholds)
    ):
        yield Note(
            "amh_needed",
            "Her reserve looks low, and no national model allows for that without an AMH. Measure it first.",
        )
    if treatment.work_up.egg_age is None:
        taken = "The donor is taken to be young" if treatment.has_donor_eggs else "The eggs are taken as her age"
        yield Note("egg_age_missing", f"The egg age is missing. {taken}.")


def not_allowed_for(
    treatment: Treatment, alerts: Sequence[Alert], used: Sequence[str], thresholds: Thresholds
) -> list[str]:
    """Her poor signs that the model which answered does not know of."""
    signs = []
    for alert in alerts:
        is_of_the_uterus = alert.code in OF_THE_UTERUS and OF_THE_UTERUS[alert.code] not in used
        if is_of_the_uterus or (alert.code in OF_THE_EGGS and treatment.is_stimulated):
            signs.append(str(alert))
    if (
        treatment.work_up.cavity == "malformation"
        and "cavity" not in used
        and not treatment.work_up.gestational_carrier
    ):
        signs.append("A malformed uterus")
    may_have_failed_often = treatment.is_stimulated and (treatment.work_up.previous_cycles or 0) >= MANY_FAILURES
    if may_have_failed_often and (failures := Woman.of(treatment).failed_retrievals) >= MANY_FAILURES:
        signs.append(f"As many as {failures} earlier cycles")
    poor = _poor_markers(treatment, thresholds)
    # A low AMH that the model has used already says what the other markers would.
    if "amh_ng_ml" not in poor or "amh_ng_ml" not in used:
        signs += [thresholds.say(name, treatment) for name in poor if name not in used]
    elif treatment.work_up.amh_ng_ml and treatment.work_up.amh_ng_ml.is_under(NEARLY_FAILING_AMH_NG_ML):
        signs.append("The risk, at so low an AMH, that the cycle stops before eggs are collected")
    return signs


def _poor_markers(treatment: Treatment, thresholds: Thresholds) -> list[str]:
    amh, afc, fsh = treatment.work_up.amh_ng_ml, treatment.work_up.afc, treatment.work_up.fsh_iu_l
    poor = []
    if amh and amh.is_under(thresholds.low_amh_ng_ml):
        poor.append("amh_ng_ml")
    if afc and afc.is_under(thresholds.low_afc):
        poor.append("afc")
    if fsh and fsh.value > RAISED_FSH_IU_L and not has_doubtful_fsh(treatment, thresholds):
        poor.append("fsh_iu_l")
    return poor
