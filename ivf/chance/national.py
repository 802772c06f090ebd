"""The national figure: SART's for her own eggs where she has an AMH, and otherwise the CDC's."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, Self

from ivf.chance import cdc, sart
from ivf.errors import Refused
from ivf.record.alerts import FAILING_AMH_NG_ML
from ivf.record.treatment import Treatment
from ivf.record.values import Reading, plain

OLDER_DONOR_AGE = 36  # the figures for donor eggs come from donors who are younger than this
USUAL_BMI = 25
# Values that a missing input might well have.
IF_MISSING: dict[str, tuple[Any, ...]] = {
    "bmi": (Reading(20), Reading(35)),
    "previous_cycles": (0, 1),
    "previous_pregnancies": (0, 1, 2),
    "previous_births": (0, 1, 2),
}


class Woman(NamedTuple):
    """`None` is not known, and so is a cause without `diagnoses`."""

    age: float
    bmi: Reading | None = None
    amh_ng_ml: Reading | None = None
    previous_cycles: int | None = None
    previous_pregnancies: int | None = None
    previous_births: int | None = None
    diagnoses: tuple[str, ...] = ()
    donor_eggs: bool = False
    donor_age: float | None = None
    cycles_set_aside: int = 0  # of the previous ones: those that are known not to be failed retrievals

    @classmethod
    def of(cls, treatment: Treatment) -> Self:
        work_up, donor_eggs = treatment.work_up, treatment.has_donor_eggs
        return cls(
            work_up.age,
            work_up.bmi,
            work_up.amh_ng_ml,
            work_up.previous_cycles,
            work_up.previous_pregnancies,
            work_up.previous_births,
            work_up.causes,
            donor_eggs,
            work_up.egg_age if donor_eggs else None,
            treatment.past.cycles_set_aside,
        )

    @property
    def failed_retrievals(self) -> int:
        return max(0, (self.previous_cycles or 0) - self.cycles_set_aside)


class Estimate(NamedTuple):
    source: str
    per: str  # "retrieval", with all its transfers, or "transfer"
    per_cycle: Sequence[float]  # a live birth in her next cycle, and in each later one if those before it failed
    inputs: Sequence[str]  # the fields that it reads, whether or not they were known
    diagnoses: Sequence[str]  # those of hers that it has a term for
    notes: Sequence[str]

    @property
    def live_birth(self) -> float:
        return self.per_cycle[0]

    @property
    def cumulative(self) -> list[float]:
        return _cumulative(self.per_cycle)

    def cumulative_from(self, first: float) -> list[float]:
        """From another figure for her next cycle. Its odds fall with each failure as these do, and never rise."""
        odds = [chance / (1 - chance) for chance in self.per_cycle]
        ours = [first / (1 - first) * min(odds[: at + 1]) / odds[0] for at in range(len(odds))]
        return _cumulative([each / (1 + each) for each in ours])


def national(woman: Woman) -> Estimate:
    """For a new cycle. Refuses a woman whom neither model covers."""
    require_covered(woman)
    if woman.donor_eggs:
        return _with_donor_eggs(woman)
    if woman.amh_ng_ml is None:
        return _by_cdc(woman)
    by_sart = _by_sart(woman, woman.amh_ng_ml)
    if woman.failed_retrievals < 3:
        return by_sart
    # The CDC's formula knows no AMH, and would tell a woman with a low one that a further failure raised her chance.
    if (by_cdc := _by_cdc(woman)).live_birth <= by_sart.live_birth:
        return by_cdc
    note = "SART's model ends at a third retrieval, and that figure is given, so her chance may be lower."
    return by_sart._replace(notes=[*by_sart.notes, note])


def require_covered(woman: Woman) -> None:
    amh = None if woman.donor_eggs else woman.amh_ng_ml
    if amh and amh.may_be_under(FAILING_AMH_NG_ML):
        raise Refused(f"No national model covers an AMH that is, or may be, under {FAILING_AMH_NG_ML} ng/mL.")
    youngest, oldest = sart.AGES if amh else cdc.AGES
    if not youngest <= woman.age < oldest + 1 or (woman.donor_age or 0) >= oldest + 1:
        raise Refused(f"The national figures cover ages {youngest} to {oldest}.")


def span_of_unknowns(woman: Woman) -> tuple[float, float]:
    """How far the next cycle's chance could move once her BMI and her history are known."""
    chances = [national(filled).live_birth for filled in _completions(woman)]
    return min(chances), max(chances)


def _by_sart(woman: Woman, amh: Reading) -> Estimate:
    notes: list[str] = []
    per_cycle = sart.live_births(
        min(woman.age, sart.AGES[1]),
        _within("BMI", woman.bmi or Reading(USUAL_BMI), sart.BMIS, notes),
        _within("AMH", amh, sart.AMHS_NG_ML, notes, " ng/mL"),
        previous_birth=bool(woman.previous_births),
        diagnoses=woman.diagnoses,
    )
    inputs = ("age", "egg_source", "bmi", "amh_ng_ml", "previous_cycles", "previous_births", "diagnoses")
    diagnoses = [each for each in woman.diagnoses if each in sart.DIAGNOSES]
    return Estimate(sart.NAME, "retrieval", per_cycle[min(woman.failed_retrievals, 2) :], inputs, diagnoses, notes)


def _by_cdc(woman: Woman) -> Estimate:
    notes: list[str] = []
    after_ivf, births = bool(woman.previous_cycles) and not woman.donor_eggs, woman.previous_births or 0
    per_cycle = cdc.live_births(
        _within("age", Reading(min(woman.age, cdc.AGES[1])), cdc.AGES_AFTER_IVF if after_ivf else cdc.AGES, notes),
        _within("BMI", woman.bmi or Reading(USUAL_BMI), cdc.BMIS, notes),
        donor_eggs=woman.donor_eggs,
        after_ivf=after_ivf,
        pregnancies=births if woman.previous_pregnancies is None else woman.previous_pregnancies,
        births=births,
        diagnoses=woman.diagnoses,
    )
    history = ("previous_pregnancies", "previous_births", "diagnoses")
    if woman.donor_eggs:
        inputs = ("age", "egg_source", "egg_age", "bmi", *history)
        return Estimate(cdc.NAME, "transfer", per_cycle, inputs, woman.diagnoses, notes)
    inputs = ("age", "egg_source", "bmi", "previous_cycles", *history)
    return Estimate(cdc.NAME, "retrieval", per_cycle, inputs, woman.diagnoses, notes)


def _with_donor_eggs(woman: Woman) -> Estimate:
    """Her own reserve says nothing of a donor's eggs, although the CDC's formula has a small term for it."""
    if woman.donor_age is None or woman.donor_age < OLDER_DONOR_AGE:
        return _by_cdc(woman._replace(diagnoses=tuple(d for d in woman.diagnoses if d != "diminished_reserve")))
    as_her_own = _by_cdc(Woman(woman.donor_age, woman.bmi))
    note = "The figures for donor eggs are for young donors, so this is the figure for a woman of the donor's age."
    return as_her_own._replace(inputs=("egg_source", "egg_age", "bmi"), notes=[*as_her_own.notes, note])


def _within(label: str, reading: Reading, limits: tuple[float, float], notes: list[str], unit: str = "") -> float:
    """The nearest number that the model covers. If that is not what was recorded, a note is added."""
    value = min(max(reading.value, limits[0]), limits[1])
    if value != reading.value:
        notes.append(f"Her {label} is beyond the national model's range, and is taken as {plain(value)}{unit}.")
    elif reading.comparator:
        side = "over" if reading.comparator == ">" else "under"
        notes.append(f"Her {label} is known only to be {side} {plain(value)}{unit}, and is taken as that.")
    return value


def _cumulative(per_cycle: Sequence[float]) -> list[float]:
    all_fail, cumulative = 1.0, []
    for chance in per_cycle:
        all_fail *= 1 - chance
        cumulative.append(1 - all_fail)
    return cumulative


def _completions(woman: Woman) -> Iterator[Woman]:
    yield woman
    missing = [name for name in IF_MISSING if getattr(woman, name) is None]
    for values in product(*(IF_MISSING[name] for name in missing)):
        filled = woman._replace(**dict(zip(missing, values, strict=True)))
        if (filled.previous_births or 0) <= (filled.previous_pregnancies or 0):
            yield filled
