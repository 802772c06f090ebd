"""What her record says that neither the curve nor the dose rules can allow for."""

from collections.abc import Collection, Iterator

from ivf.dose.bounds import telling
from ivf.dose.count_model import MARKERS
from ivf.record.alert_kinds import Alert, Code
from ivf.record.alerts import is_old
from ivf.record.checks import MISREAD_AMH, amh_looks_misread
from ivf.record.dates import earliest_day
from ivf.record.notes import Note
from ivf.record.outdated import set_aside
from ivf.record.treatment import Treatment

USUAL_AGES = 18, 45
USUAL_KG = 50, 100
NAMES = {"amh_ng_ml": "AMH", "afc": "follicle count", "fsh_iu_l": "FSH", "weight_kg": "weight"}


def cautions(treatment: Treatment, unused_markers: Collection[str]) -> Iterator[Note]:
    if treatment.start_date is not None and any(
        each.may_be_under_way(earliest_day(treatment.start_date)) for each in treatment.past.pregnancies
    ):
        yield Note(
            "may_be_pregnant",
            "A pregnancy of hers has no end recorded. Do not stimulate until it is certain that she is not pregnant.",
        )
    if alert := failing_reserve(treatment):
        yield Note(
            "very_low_reserve",
            f"Her reserve is very low ({'; '.join(alert.signs)}). She may not respond to any dose, and the curve "
            "probably overstates her yield. Rule out ovarian failure, and discuss donor eggs, before stimulating.",
        )
    yield from set_aside(treatment)
    for name in treatment.taken:
        if name in NAMES and treatment.has(name) and is_old(treatment, name):
            yield Note("old_result", f"Her {NAMES[name]} dates from {treatment.when_taken(name)}. Measure it again.")
    if amh_looks_misread(treatment.work_up.amh_ng_ml, treatment.work_up.afc):
        yield Note("misread_amh", MISREAD_AMH)
    for name in MARKERS:
        if name in unused_markers:
            yield Note(
                "marker_not_used",
                f"The clinic's model has not learnt from her {NAMES[name]}, so only the guideline uses it.",
            )
        elif (marker := getattr(treatment.work_up, name)) and marker.comparator == ">":
            yield Note(
                "over_a_limit",
                f"Her {NAMES[name]} is known only to be over a limit, so the curve may understate her yield.",
            )


def failing_reserve(treatment: Treatment) -> Alert | None:
    """From her alerts, which also know the results that a dose sets aside."""
    return next((alert for alert in treatment.alerts if alert.code is Code.VERY_LOW_RESERVE), None)


def about_the_reference(treatment: Treatment) -> Iterator[Note]:
    youngest, oldest = USUAL_AGES
    if not youngest <= treatment.work_up.age < oldest:
        yield Note("unusual_age", "Few women are stimulated at her age, so the reference curve may not hold for her.")
    lightest, heaviest = USUAL_KG
    if (weight := treatment.work_up.weight_kg) and not lightest <= weight.value < heaviest:
        may = "less" if weight.value < lightest else "more"
        yield Note(
            "unusual_weight", f"The reference curve does not use weight. At hers, she may need {may} than it shows."
        )


def unknown_history(treatment: Treatment) -> Iterator[str]:
    """A cycle that cannot count is named, since it may hide an over-response."""
    stimulations = treatment.past.stimulations
    if stimulations and not telling(stimulations[-1:]):
        yield "Her latest stimulation has no yield on record, so it cannot count."
    elif not stimulations and treatment.work_up.previous_cycles:
        yield "No earlier stimulation of hers is on record. If she has had one, enter its dose, yield and any OHSS."
