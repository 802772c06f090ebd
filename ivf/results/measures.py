"""What is counted, among which cycles, and how the counts are divided."""

from enum import StrEnum
from typing import NamedTuple

from ivf.record.treatment import Treatment
from ivf.validation.groups import AGE_BANDS


class Per(StrEnum):
    START = "start"
    RETRIEVAL = "retrieval"
    TRANSFER = "transfer"
    CUMULATIVE = "cumulative"


class Event(StrEnum):
    PREGNANCY = "pregnancy"
    LIVE_BIRTH = "live_birth"
    TWIN_PREGNANCY = "twin_pregnancy"  # among pregnancies
    TWIN_BIRTH = "twin_birth"  # among births


class Measure(NamedTuple):
    eggs: str
    cycle_type: str
    per: Per

    @classmethod
    def of(cls, treatment: Treatment, per: Per) -> "Measure":
        return cls("donor" if treatment.has_donor_eggs else "own", treatment.cycle_type, per)


MEASURES = (
    *(Measure("own", "fresh", per) for per in Per),
    *(
        Measure(eggs, cycle_type, per)
        for eggs, cycle_types in (("own", ("frozen", "frozen_eggs")), ("donor", ("fresh", "frozen", "frozen_eggs")))
        for cycle_type in cycle_types
        for per in (Per.START, Per.TRANSFER)
    ),
)

# The UK register's bands, each by its youngest age.
BANDS = tuple(youngest for youngest, _ in AGE_BANDS.values())


def band_of(age: float) -> int:
    return max(band for band in BANDS if age >= band)
