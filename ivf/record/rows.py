"""A cycle while it is put together, from a form, a file or the tables. Whatever only reads one takes a `Treatment`."""

from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import Any, cast

from typing_extensions import TypedDict

from ivf.record.dates import Start
from ivf.record.grades import Grade
from ivf.record.sections import Course, Outcome
from ivf.record.stimulation import Dose, Visit
from ivf.record.values import Reading


class Row(TypedDict, total=False, closed=True):
    """What is not known is left out. A clinic's own fields are there too, and only `by_name` reaches them."""

    patient_id: str
    cycle_id: str
    start_date: Start
    cycle_type: str
    source_cycle_id: str

    age: float
    egg_source: str
    egg_age: float
    twins_unsafe: bool
    gestational_carrier: bool
    bmi: Reading
    weight_kg: Reading
    height_cm: Reading
    amh_ng_ml: Reading
    afc: Reading
    fsh_iu_l: Reading
    lh_iu_l: Reading
    baseline_e2_pg_ml: Reading
    tsh_miu_l: Reading
    prolactin_ng_ml: Reading
    previous_cycles: int
    previous_pregnancies: int
    previous_births: int
    infertility_years: float
    diagnoses: str
    smoker: bool
    ovarian_surgery: bool
    tubal_surgery: bool
    uterine_surgery: bool
    tubes: str
    cavity: str
    partner_age: float
    sperm_source: str
    semen_volume_ml: float
    sperm_million_ml: float
    sperm_motility_pct: float
    sperm_morphology_pct: float

    protocol: str
    starting_dose_iu: float
    starting_dose_ug: float

    trigger_date: date
    trigger_time: time
    trigger_drug: str
    trigger_follicles: int
    trigger_e2_pg_ml: Reading
    trigger_progesterone_ng_ml: Reading
    total_dose_iu: float
    stimulation_days: int
    cancelled: str

    retrieval_date: date
    oocytes: int
    mature_oocytes: int
    eggs_frozen: int
    retrieval_complication: bool
    eggs_warmed: int
    eggs_survived: int
    insemination: str
    eggs_by_ivf: int
    eggs_by_icsi: int
    fertilised: int
    blastocysts: int
    biopsied: int
    euploid: int
    embryos_frozen: int
    oocytes_damaged: int
    biopsies_with_dna: int
    blastocysts_warmed: int
    blastocysts_survived: int

    endometrium_mm: Reading
    endometrium_pattern: str
    endometrium_preparation: str
    transfer_date: date
    transfer_day: int
    embryos_transferred: int
    embryo_grades: tuple[Grade, ...]
    pgt: str

    hcg_positive: bool
    sacs: int
    heartbeats: int
    ongoing: int
    live_births: int
    ohss: bool
    hcg_iu_l: Reading
    hcg_date: date
    scan_date: date
    ongoing_date: date
    delivery_date: date
    weeks_at_birth: int
    pregnancy_loss: str
    loss_date: date

    # No fields of the catalogue. Only the clinic's own records give these, as `Treatment` describes them.
    cycle_pk: int
    patient_pk: int
    taken: dict[str, Start]
    undated: tuple[str, ...]
    worked_out: tuple[str, ...]
    doses: tuple[Dose, ...]
    visits: tuple[Visit, ...]
    course: Course


KEYS = Row.__optional_keys__


def by_name(row: Mapping[str, object]) -> dict[str, Any]:
    """The row itself, for code that goes through the catalogue. Any other spells out its key, which mypy checks."""
    return cast("dict[str, Any]", row)


def known(values: Mapping[str, object]) -> Row:
    """Of a form's fields, by the catalogue's names. `None` and a blank are unknown."""
    return known_columns(values.keys(), values.values())


def known_columns(names: Iterable[str], values: Iterable[object]) -> Row:
    pairs = zip(names, values, strict=True)
    return cast(Row, {name: value for name, value in pairs if value is not None and value != ""})


def outcome_in(row: Row) -> Outcome:
    return Outcome._make(map(row.get, Outcome._fields))


def has_own_fields(row: Row) -> bool:
    return not KEYS.issuperset(row)
