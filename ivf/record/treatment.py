"""One cycle as a typed record. Rules, alerts and models read this, and never a table or a file's row."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from operator import attrgetter, itemgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from ivf.record.alert_kinds import Alert
from ivf.record.catalogue import EXCESSIVE_OOCYTES, WITH_RETRIEVAL, YOUNG_DONOR_AGE
from ivf.record.dates import Start, has_passed, is_before, said
from ivf.record.earlier import Culture, Past, Pregnancy, Stimulation
from ivf.record.own import is_own
from ivf.record.rows import Row, by_name
from ivf.record.sections import Course, Laboratory, Outcome, Regimen, Transfer, Trigger, WorkUp
from ivf.record.stimulation import Dose, Visit, day_one

LEAST_TO_FAIL_TO_FERTILISE = 3
NOTHING: Mapping[str, Any] = MappingProxyType({})


class Treatment(NamedTuple):
    patient_id: str | None = None
    cycle_id: str | None = None
    start_date: Start | None = None
    cycle_type: str = "fresh"
    source_cycle_id: str | None = None  # the retrieval that gave its eggs or embryos
    cycle_pk: int = 0  # by which the clinic's tables know it, if they do
    patient_pk: int = 0

    work_up: WorkUp = WorkUp()
    regimen: Regimen = Regimen()
    trigger: Trigger = Trigger()
    laboratory: Laboratory = Laboratory()
    transfer: Transfer = Transfer()
    outcome: Outcome = Outcome()
    own: Mapping[str, float | str | bool] = NOTHING  # the clinic's own fields, by key
    taken: Mapping[str, Start] = NOTHING  # for each finding that has one: its day, or its own cycle's start
    undated: tuple[str, ...] = ()  # the results for which `taken` is only the day by which they were known
    worked_out: tuple[str, ...] = ()  # the fields that nobody gave, and that follow from its doses and visits
    doses: tuple[Dose, ...] = ()  # the earliest first
    visits: tuple[Visit, ...] = ()
    course: Course = Course()

    past: Past = Past()
    alerts: tuple[Alert, ...] = ()
    measured: Mapping[str, float | None] = NOTHING  # inputs that a question's own records add

    def value(self, name: str) -> Any:
        """For code that goes through the catalogue. Any other reads the field itself, which mypy can check."""
        return READ[name](self) if name in READ else self.own.get(name)

    def has(self, name: str) -> bool:
        return self.value(name) is not None

    def when_taken(self, name: str) -> str | None:
        """In words, for a finding from before the cycle."""
        if name not in self.taken:
            return None
        return f"{said(self.taken[name])} or earlier" if name in self.undated else said(self.taken[name])

    def with_values(self, values: Mapping[str, object]) -> "Treatment":
        """By the catalogue's names. `None` makes a value unknown."""
        changes: dict[str, Any] = {}
        for name, value in values.items():
            if section := SECTION_OF.get(name):
                changes[section] = changes.get(section, getattr(self, section))._replace(**{name: value})
            elif is_own(name):
                changes["own"] = {**changes.get("own", self.own), name: value}
            else:
                changes[name] = value
        return self._replace(**changes)

    @property
    def has_donor_eggs(self) -> bool:
        return self.work_up.egg_source == "donor"

    @property
    def is_stimulated(self) -> bool:
        """Whether the eggs of this cycle come from her own ovaries, now."""
        return self.cycle_type in WITH_RETRIEVAL and self.work_up.egg_source != "donor"

    def day_of(self, day: date) -> int | None:
        """Of her stimulation, from 1."""
        first = day_one(self.doses, self.visits, self.start_date)
        return (day - first).days + 1 if first and day >= first else None

    @property
    def plans_her_own_transfer(self) -> bool:
        """Whether a fresh embryo would go to the woman who is stimulated."""
        return self.is_stimulated and self.cycle_type == "fresh" and not self.work_up.gestational_carrier

    @property
    def was_treated(self) -> bool:
        """A cycle that was only planned has nothing but its work-up."""
        return (self.regimen, self.trigger, self.laboratory, self.transfer, self.outcome) != UNTREATED

    @property
    def awaits_its_start(self) -> bool:
        """It is planned here, as after an enquiry, and has no start yet. It may have a prescription."""
        if self.start_date or not self.course.is_followed or self.visits or self.doses or self.course.embryos:
            return False
        return not self._replace(regimen=Regimen()).was_treated

    def as_if_begun(self, today: date) -> "Treatment":
        """One that awaits its start could begin today at the earliest, and her results have aged meanwhile."""
        return self._replace(start_date=today) if self.awaits_its_start else self

    @property
    def was_transferred(self) -> bool:
        """A history may give the outcome of a transfer, and nothing else about it."""
        transfer = self.transfer
        if transfer.embryos_transferred is not None:
            return transfer.embryos_transferred > 0
        return bool(transfer.transfer_date or transfer.transfer_day or self.outcome.steps)

    @property
    def is_called_off(self) -> bool:
        """It was cancelled, or it is settled that it will have no transfer."""
        return self.transfer.embryos_transferred == 0 or self.trigger.cancelled is not None

    @property
    def may_still_transfer(self) -> bool:
        return not (self.is_called_off or self.was_transferred or self.cycle_type == "egg_freezing")

    @property
    def has_contradictory_egg_age(self) -> bool:
        """The year of slack allows for an age that was rounded down."""
        egg_age = self.work_up.egg_age
        return egg_age is not None and self.is_stimulated and egg_age < self.work_up.age - 1

    @property
    def age_of_eggs(self) -> float | None:
        """As far as this cycle alone tells."""
        age = self.work_up.age
        return self.work_up.egg_age or (age if self.is_stimulated and age > 0 else None)

    @property
    def age_of_undated_eggs(self) -> float:
        """A donor is taken to be young. Her own are taken at her age now, which cannot flatter them."""
        return YOUNG_DONOR_AGE if self.has_donor_eggs else self.work_up.age

    @property
    def assumed_egg_age(self) -> float:
        """The one that a model is given."""
        return self.work_up.age if self.is_stimulated else self.work_up.egg_age or self.age_of_undated_eggs

    @property
    def eggs_frozen(self) -> int | None:
        """In egg freezing, the mature oocytes are those frozen unless it is said otherwise."""
        if self.laboratory.eggs_frozen is None and self.cycle_type == "egg_freezing":
            return self.laboratory.mature_oocytes
        return self.laboratory.eggs_frozen

    @property
    def stimulation(self) -> Stimulation | None:
        """OHSS that was recorded in a frozen cycle of her own eggs is still hers, from a dose that is not known."""
        if not self.is_stimulated:
            return Stimulation(self.start_date, ohss=True) if self.outcome.ohss and not self.has_donor_eggs else None
        oocytes = self.laboratory.oocytes
        if oocytes is None and self.laboratory.least_oocytes > EXCESSIVE_OOCYTES:
            oocytes = self.laboratory.least_oocytes
        return Stimulation(
            self.start_date,
            self.regimen.starting_dose_iu,
            oocytes,
            self.trigger.cancelled or "",
            bool(self.outcome.ohss),
        )

    @property
    def culture(self) -> Culture:
        return Culture(self.cycle_type, self.age_of_eggs, self.laboratory, self.transfer)

    @property
    def failed_to_fertilise(self) -> bool:
        counts = self.laboratory
        if counts.fertilised != 0 or self.trigger.cancelled or self.cycle_type == "egg_freezing":
            return False
        eggs = next((n for n in (counts.mature_oocytes, counts.oocytes, counts.eggs_warmed) if n is not None), 0)
        return eggs - (counts.eggs_frozen or 0) >= LEAST_TO_FAIL_TO_FERTILISE

    @property
    def has_open_pregnancy(self) -> bool:
        """In whoever carries it."""
        return self.outcome.is_open

    @property
    def pregnancy(self) -> Pregnancy | None:
        """Her own, so not a gestational carrier's. An undated cycle is taken to be over."""
        if self.start_date and self.has_open_pregnancy and not self.work_up.gestational_carrier:
            return Pregnancy(self.start_date)
        return None

    def is_due(self, wait: timedelta, today: date) -> bool:
        return has_passed(self.start_date, wait, today)

    def is_before(self, other: "Treatment") -> bool:
        """For certain."""
        return is_before(self.start_date, other.start_date)


BLANK = Treatment()
SECTIONS: dict[str, Any] = {
    name: getattr(BLANK, name)
    for name in ("work_up", "regimen", "trigger", "laboratory", "transfer", "outcome", "past")
}
SECTION_OF = {name: section for section, blank in SECTIONS.items() for name in blank._fields}
READ: dict[str, Callable[[Treatment], Any]] = {
    **{name: attrgetter(name) for name in Treatment._fields if name not in SECTIONS},
    **{name: attrgetter(f"{section}.{name}") for name, section in SECTION_OF.items()},
}
UNTREATED = Regimen(), Trigger(), Laboratory(), Transfer(), Outcome()

_SECTIONS_OF_A_ROW = [(part, blank, itemgetter(*blank._fields)) for part, blank in SECTIONS.items() if part != "past"]
_DEFAULTS = BLANK._asdict() | {name: BLANK.value(name) for name, part in SECTION_OF.items() if part != "past"}
_ALL_PARTS = itemgetter(*Treatment._fields)


def from_row(row: Row) -> Treatment:
    """As it was recorded, and by itself. `as_of.complete` adds what follows from it, and from her other cycles."""
    values = _DEFAULTS | by_name(row)
    if len(values) > len(_DEFAULTS):
        values["own"] = {key: values[key] for key in row if is_own(key)}
    for part, blank, read in _SECTIONS_OF_A_ROW:
        if (section := read(values)) != blank:
            values[part] = blank._make(section)
    return Treatment._make(_ALL_PARTS(values))
