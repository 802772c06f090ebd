"""The parts of a treatment, in the order in which they become known.

A field has the name that the catalogue, the forms and the history file give it. `None` is unknown, never 0 or no.
"""

from datetime import date, time
from math import nan
from typing import NamedTuple

from ivf.record.grades import Grade
from ivf.record.values import Reading


class WorkUp(NamedTuple):
    age: float = nan  # every recorded cycle has one, and a file's row without it is declined
    egg_source: str | None = None
    egg_age: float | None = None
    doubted_egg_age: float | None = None  # on record, but contradicted by the cycle that gave the eggs
    twins_unsafe: bool | None = None
    gestational_carrier: bool | None = None

    bmi: Reading | None = None
    weight_kg: Reading | None = None
    height_cm: Reading | None = None
    amh_ng_ml: Reading | None = None
    afc: Reading | None = None
    fsh_iu_l: Reading | None = None
    lh_iu_l: Reading | None = None
    baseline_e2_pg_ml: Reading | None = None
    tsh_miu_l: Reading | None = None
    prolactin_ng_ml: Reading | None = None

    previous_cycles: int | None = None
    previous_pregnancies: int | None = None
    previous_births: int | None = None
    infertility_years: float | None = None
    diagnoses: str | None = None  # joined by +
    smoker: bool | None = None
    ovarian_surgery: bool | None = None
    tubal_surgery: bool | None = None
    uterine_surgery: bool | None = None
    tubes: str | None = None
    cavity: str | None = None

    partner_age: float | None = None
    sperm_source: str | None = None
    semen_volume_ml: float | None = None
    sperm_million_ml: float | None = None
    sperm_motility_pct: float | None = None
    sperm_morphology_pct: float | None = None

    @property
    def causes(self) -> tuple[str, ...]:
        """Each of her diagnoses."""
        return tuple(self.diagnoses.split("+")) if self.diagnoses else ()


class Regimen(NamedTuple):
    """How the stimulation starts."""

    protocol: str | None = None
    starting_dose_iu: float | None = None
    starting_dose_ug: float | None = None


class Trigger(NamedTuple):
    """How the stimulation ends."""

    trigger_date: date | None = None
    trigger_time: time | None = None
    trigger_drug: str | None = None
    trigger_follicles: int | None = None
    trigger_e2_pg_ml: Reading | None = None
    trigger_progesterone_ng_ml: Reading | None = None
    total_dose_iu: float | None = None
    stimulation_days: int | None = None
    cancelled: str | None = None

    @property
    def is_after_midnight(self) -> bool:
        return self.trigger_time is not None and self.trigger_time.hour < 12


class Laboratory(NamedTuple):
    retrieval_date: date | None = None
    oocytes: int | None = None
    mature_oocytes: int | None = None
    eggs_frozen: int | None = None
    retrieval_complication: bool | None = None
    eggs_warmed: int | None = None
    eggs_survived: int | None = None
    insemination: str | None = None
    eggs_by_ivf: int | None = None
    eggs_by_icsi: int | None = None
    fertilised: int | None = None
    blastocysts: int | None = None
    biopsied: int | None = None
    euploid: int | None = None
    embryos_frozen: int | None = None
    oocytes_damaged: int | None = None
    biopsies_with_dna: int | None = None
    blastocysts_warmed: int | None = None
    blastocysts_survived: int | None = None

    @property
    def least_oocytes(self) -> int:
        """There were at least as many as any later count."""
        eggs = max(self.oocytes or 0, self.mature_oocytes or 0, self.eggs_frozen or 0)
        return max(eggs, self.fertilised or 0, self.embryos_frozen or 0)


class Transfer(NamedTuple):
    """`embryos_transferred` is 0 once it is settled that there will be none."""

    endometrium_mm: Reading | None = None
    endometrium_pattern: str | None = None
    endometrium_preparation: str | None = None
    transfer_date: date | None = None
    transfer_day: int | None = None
    embryos_transferred: int | None = None
    embryo_grades: tuple[Grade, ...] | None = None
    pgt: str | None = None  # one result for all the embryos, or one for each, joined by +


class Outcome(NamedTuple):
    hcg_positive: bool | None = None
    sacs: int | None = None
    heartbeats: int | None = None
    ongoing: int | None = None
    live_births: int | None = None
    ohss: bool | None = None

    hcg_iu_l: Reading | None = None
    hcg_date: date | None = None
    scan_date: date | None = None
    ongoing_date: date | None = None
    delivery_date: date | None = None
    weeks_at_birth: int | None = None
    pregnancy_loss: str | None = None
    loss_date: date | None = None

    @property
    def steps(self) -> list[int]:
        """Those that are known, from the test to the birth."""
        steps = self.hcg_positive, self.sacs, self.heartbeats, self.ongoing, self.live_births
        return [step for step in steps if step is not None]

    @property
    def is_dated(self) -> bool:
        return bool(self.hcg_date or self.scan_date or self.ongoing_date or self.delivery_date or self.loss_date)

    @property
    def is_open(self) -> bool:
        """A positive step with no end recorded."""
        return self.live_births is None and bool((steps := self.steps) and steps[-1])


class DonorsDish(NamedTuple):
    """Embryos that are growing for a recipient in a linked patient's cycle."""

    eggs_on: date | None
    last_graded: int  # the latest day on which one of them was, or 0


class Course(NamedTuple):
    """What the clinic's own records show of a cycle's progress, and a file's row cannot."""

    is_followed: bool = False  # it was entered here, or was still under way when a file brought it
    embryos: int = 0  # in its dish, whatever became of them
    in_culture: tuple[int, ...] = ()  # for each that still is, the day of its last grade, or 0
    warming_date: date | None = None  # of its eggs or embryos
    out_of_storage: int = 0  # embryos that survived warming, and have gone nowhere since
    is_lost_to_follow_up: bool = False
    donors_dish: DonorsDish | None = None
