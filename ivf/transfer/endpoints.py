"""What is observed of a transfer, and checked in validation."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from math import nan

from ivf.record.as_of import BIRTH_DUE, SCAN_DUE
from ivf.record.checks import DOUBTED_EGG_AGE
from ivf.record.treatment import Treatment
from ivf.transfer.candidates import Case, embryos_of
from ivf.transfer.table import why_not_rateable
from ivf.validation import follow_up
from ivf.validation.interface import Endpoint

ENDPOINTS = (
    Endpoint("pregnancy", "Pregnancy per transfer"),
    Endpoint("twins", "Twins per double transfer", scored=False),
    Endpoint("twins_per_pregnancy", "Twins per pregnancy after a double transfer"),
    Endpoint("pregnancy_single", "Pregnancy per single transfer", scored=False, part_of="pregnancy"),
    Endpoint("pregnancy_double", "Pregnancy per double transfer", scored=False, part_of="pregnancy"),
    Endpoint("births_per_pregnancy", "Live birth per pregnancy", scored=False),
)


def observe(treatments: Sequence[Treatment], today: date) -> Iterator[Mapping[str, float] | str]:
    treatments = follow_up.with_skipped_scans(treatments)
    follows_births = follow_up.follows_births(treatments, today)
    for treatment in treatments:
        if reason := why_not_rateable(Case(treatment, embryos_of(treatment))):
            yield reason
        elif treatment.work_up.doubted_egg_age is not None:
            yield DOUBTED_EGG_AGE
        elif not treatment.is_due(SCAN_DUE, today):
            yield "The scan is not yet due."
        elif treatment.outcome.heartbeats is None:
            yield follow_up.why_unknown(treatment)
        elif follow_up.is_contradicted(treatment):
            yield follow_up.CONTRADICTED
        else:
            yield observed_outcomes(treatment, births_are_due=follows_births and treatment.is_due(BIRTH_DUE, today))


def observed_outcomes(treatment: Treatment, *, births_are_due: bool) -> dict[str, float]:
    """Of a transfer whose heartbeats are known.

    Births are counted among pregnancies: among transfers, the known failures would outweigh unknown births.
    """
    heartbeats, is_double = treatment.outcome.heartbeats or 0, (treatment.transfer.embryos_transferred or 0) > 1
    observed = {endpoint.name: nan for endpoint in ENDPOINTS} | {"heartbeats": heartbeats, "pregnancy": heartbeats > 0}
    observed["pregnancy_double" if is_double else "pregnancy_single"] = heartbeats > 0
    if is_double:
        observed["twins"] = heartbeats > 1
        if heartbeats:
            observed["twins_per_pregnancy"] = heartbeats > 1
    return observed | follow_up.birth_step(treatment) if births_are_due else observed
