"""What a sender says of one patient, whatever format it came in."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import IntEnum


class Finality(IntEnum):
    """Of two statements about one test, that of the later stage stands."""

    PRELIMINARY = 1
    FINAL = 2
    CORRECTED = 3
    WITHDRAWN = 4


@dataclass(frozen=True)
class Who:
    ids: tuple[str, ...] = ()
    name: str = ""
    born: date | None = None


@dataclass(frozen=True)
class Statement:
    who: Who
    stage: Finality
    day: date | None  # on which it was taken, by the clinic's clock
    issued: datetime | None  # this version of it
    order: str  # the sender's number for the order or the study


@dataclass(frozen=True)
class LabResult(Statement):
    """The value and the unit are as they were sent. A result that is only confirmed as final has no value."""

    sender: str
    message: str  # its control ID
    sample: str  # when it was taken, as it was sent
    code: str
    part: str
    loinc: str
    label: str
    value: str
    unit: str


@dataclass(frozen=True)
class Scan(Statement):
    """In mm. An ovary that the report leaves out is `None`."""

    left: tuple[float, ...] | None = None
    right: tuple[float, ...] | None = None
    leading_only: bool = False
    endometrium_mm: float | None = None


@dataclass(frozen=True)
class Cine(Statement):
    pass


@dataclass(frozen=True)
class DishEmbryo:
    grade: str
    day: int
    pgt: str
    storage: str


@dataclass(frozen=True)
class Dish:
    """A row's embryos, numbered by their place. Values of the transfer and its outcome are in standard spelling."""

    cycle_id: str
    embryos: tuple[DishEmbryo, ...]
    transferred: tuple[int, ...]
    transfer: dict[str, str]


@dataclass(frozen=True)
class Disputed:
    """A sheet's value for which another was typed in the app, in standard spelling."""

    cycle_id: str
    field: str
    value: str
    day: date | None = None  # of a visit


@dataclass(frozen=True)
class SheetRow:
    """One that was left out. With no `problem`, that is because its name or birth date is not the patient's."""

    cycle_id: str
    problem: str = ""
    day: date | None = None  # of a visit
    is_partial: bool = False  # the rest of it was filed


@dataclass(frozen=True)
class AnyPart:
    """What a `Dish`, a `Disputed` or a `SheetRow` is about."""

    cycle_id: str
    field: str | None = None
    day: date | None = None


@dataclass(frozen=True)
class SheetTally:
    """Of a sheet that has been read: its parts that wait for a person, and its rows that were left out."""

    waiting: int = 0
    left_out: int = 0
