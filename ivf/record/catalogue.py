"""Every field of a cycle: its name, unit, range and when it is known. Forms, files and models all read this."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from ivf.record.dates import DateOrYear, Day, TimeOfDay
from ivf.record.values import (
    Category,
    Choice,
    Choices,
    Identifier,
    Kind,
    Number,
    PositiveOrNegative,
    Result,
    Text,
    YesNo,
    code_of,
)

ID_LENGTH = 100
USUAL_PROTOCOLS = ("antagonist", "long agonist", "short agonist", "progestin")
MOST_TRANSFERRED = 8
YOUNG_DONOR_AGE = 26  # taken where a donor's age is not recorded
POOR_OOCYTES = 3  # this many or fewer is a poor response
EXCESSIVE_OOCYTES = 18  # more than this is an excessive response


class Moment(IntEnum):
    IDENTITY = 0
    BEFORE_TREATMENT = 1
    START = 2
    TRIGGER = 3
    LABORATORY = 4
    TRANSFER = 5
    OUTCOME = 6


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind
    hint: str = ""
    default: str | None = None
    known: Moment = Moment.IDENTITY
    folded: bool = False  # on a form, under the few that matter most
    retired: bool = False  # still in history files, but no longer asked for or learnt from


class Catalogue(dict[str, Field]):
    def known_at(self, *moments: Moment) -> list[str]:
        return [name for name, field in self.items() if field.known in moments and not field.retired]

    @cached_property
    def later_than(self) -> dict[Moment, frozenset[str]]:
        return {moment: frozenset(name for name in self if self[name].known > moment) for moment in Moment}


def _folded(*fields: Field) -> list[Field]:
    return [replace(field, folded=True) for field in fields]


def _choice(*options: str) -> Choice:
    return Choice({code_of(option): option for option in options})


def _count(most: int, usual: int | None = None, *, summed: bool = False) -> Number:
    return Number(0, most, usual=(0, usual) if usual else None, whole=True, summed=summed)


CYCLE_TYPES = {"fresh": "Fresh", "frozen": "Frozen", "egg_freezing": "Egg freezing", "frozen_eggs": "Frozen eggs"}
WITH_RETRIEVAL = ("fresh", "egg_freezing")
WITH_DISH = ("fresh", "frozen_eggs")  # they make embryos of their own
SOURCES = {"frozen": WITH_DISH, "frozen_eggs": WITH_RETRIEVAL}  # the types that can give one its embryos or eggs
EGG_SOURCES = {"own": "Own eggs", "donor": "Donor eggs"}
DIAGNOSES = {
    "tubal": "Tubal factor",
    "male": "Male factor",
    "endometriosis": "Endometriosis",
    "ovulatory": "Ovulatory disorder",
    "diminished_reserve": "Diminished ovarian reserve",
    "uterine": "Uterine factor",
    "unexplained": "Unexplained",
    "other": "Other",
}
CANCELLATIONS = {"poor_response": "Poor response", "over_response": "Over-response", "other": "Another reason"}
TRIGGER_DRUGS = {"hcg": "hCG", "agonist": "GnRH agonist", "dual": "Both (dual trigger)"}
PREPARATIONS = {
    "natural": "Natural cycle",
    "modified_natural": "Modified natural cycle",
    "programmed": "Programmed (hormone replacement)",
    "stimulated": "Mild stimulation",
}
PREPARATION_SYNONYMS = {"hrt": "programmed", "artificial": "programmed", "nc": "natural", "mnc": "modified_natural"}
LOSSES = {"miscarriage": "Miscarriage", "ectopic": "Ectopic", "termination": "Termination", "stillbirth": "Stillbirth"}
PGT_RESULTS = {
    "untested": "Untested",
    "pending": "Pending",
    "euploid": "Euploid",
    "mosaic": "Mosaic",
    "mosaic_segmental": "Mosaic, segmental",
    "mosaic_low": "Mosaic, under half of cells",
    "mosaic_high": "Mosaic, half of cells or more",
    "aneuploid": "Aneuploid",
    "affected": "Affected (PGT-M)",
    "no_result": "No result",
}

_BY_MOMENT: dict[Moment, tuple[Field, ...]] = {
    Moment.IDENTITY: (
        Field("patient_id", "Patient ID", Identifier(ID_LENGTH)),
        Field("cycle_id", "Cycle ID", Identifier(ID_LENGTH)),
        Field("start_date", "Start date", DateOrYear()),
        Field("cycle_type", "Cycle type", Choice(CYCLE_TYPES, {"fet": "frozen"}), default="fresh"),
        Field("source_cycle_id", "Retrieval", Identifier(ID_LENGTH)),
    ),
    Moment.BEFORE_TREATMENT: (
        Field("age", "Age", Number(12, 70, "years", usual=(18, 52))),
        Field("egg_source", "Egg source", Choice(EGG_SOURCES), default="own"),
        Field(
            "egg_age",
            "Egg age",
            Number(12, 60, "years", usual=(18, 47)),
            "Only for a donor's eggs, or eggs or embryos frozen elsewhere: the age at which the eggs were collected.",
        ),
        Field("twins_unsafe", "Twins are medically unsafe", YesNo(), default="no"),
        Field("gestational_carrier", "Gestational carrier", YesNo(), default="no", folded=True),
        Field("bmi", "BMI", Result(10, 80, "kg/m²", usual=(16, 45))),
        Field("weight_kg", "Weight", Result(25, 250, "kg", usual=(40, 140), other_units={"lb": 2.20462})),
        Field(
            "height_cm",
            "Height",
            Result(100, 220, "cm", usual=(140, 195), other_units={"m": 0.01, "in": 1 / 2.54}, too_low="Is it in m?"),
            "With her weight, it gives the BMI.",
            folded=True,
        ),
        Field(
            "amh_ng_ml",
            "AMH",
            Result(0, 80, "ng/mL", usual=(0, 15), other_units={"pmol/L": 7.14}, too_high="Is it in pmol/L?"),
        ),
        Field("afc", "Antral follicle count", Result(0, 200, usual=(0, 70), summed=True), "Both ovaries: 15 or 7+8."),
        Field("previous_cycles", "Previous IVF cycles", _count(50, 15), "Fresh and frozen, here or elsewhere."),
        Field("previous_pregnancies", "Previous pregnancies", _count(30, 12)),
        Field("previous_births", "Previous births", _count(20, 8)),
        Field("diagnoses", "Diagnoses", Choices(DIAGNOSES), "Tick none while the cause is not yet known."),
        *_folded(
            Field("infertility_years", "Time trying", Number(0, 40, "years", usual=(0, 20))),
            Field("fsh_iu_l", "FSH", Result(0, 200, "IU/L", usual=(0, 40), other_units={"mIU/mL": 1})),
            Field("lh_iu_l", "LH", Result(0, 200, "IU/L", usual=(0, 40), other_units={"mIU/mL": 1})),
            Field(
                "baseline_e2_pg_ml",
                "Baseline E2",
                Result(0, 2000, "pg/mL", usual=(0, 200), other_units={"pmol/L": 3.671}),
            ),
            Field("tsh_miu_l", "TSH", Result(0, 200, "mIU/L", usual=(0.01, 15))),
            Field("prolactin_ng_ml", "Prolactin", Result(0, 2000, "ng/mL", usual=(1, 150), too_high="Is it in mIU/L?")),
            Field("smoker", "She smokes", YesNo()),
            Field("ovarian_surgery", "Earlier ovarian surgery", YesNo()),
            Field("tubal_surgery", "Earlier tubal surgery", YesNo()),
            Field("uterine_surgery", "Earlier uterine surgery", YesNo()),
            Field("tubes", "Tubes", _choice("Both open", "One blocked", "Both blocked", "Hydrosalpinx")),
            Field("cavity", "Uterine cavity", _choice("Normal", "Polyp", "Fibroid", "Adhesions", "Malformation")),
            Field("partner_age", "Partner's age", Number(16, 95, "years", usual=(18, 70))),
            Field("sperm_source", "Sperm source", _choice("Ejaculate", "Surgical", "Donor")),
            Field("semen_volume_ml", "Semen volume", Number(0, 20, "mL")),
            Field("sperm_million_ml", "Sperm concentration", Number(0, 1000, "million/mL", usual=(0, 350))),
            Field("sperm_motility_pct", "Progressive motility", Number(0, 100, "%")),
            Field("sperm_morphology_pct", "Normal forms", Number(0, 100, "%")),
        ),
    ),
    Moment.START: (
        Field("protocol", "Protocol", Category(60, USUAL_PROTOCOLS)),
        Field(
            "starting_dose_iu",
            "Starting daily dose",
            Number(
                25,
                750,
                "IU",
                usual=(75, 450),
                too_low="A follitropin delta dose in µg has no value in IU: enter it in µg.",
                too_high="It looks like a total dose, not a daily one.",
            ),
        ),
        Field(
            "starting_dose_ug",
            "Starting daily dose of follitropin delta",
            Number(1, 36, "µg", usual=(5, 24), other_units={"ug": 1, "mcg": 1}, too_high="Is it in IU?"),
        ),
    ),
    Moment.TRIGGER: (
        Field(
            "total_dose_iu",
            "Total dose",
            Number(250, 15000, "IU", usual=(500, 7500), too_low="It looks like a daily dose, or micrograms."),
        ),
        Field("stimulation_days", "Days of stimulation", Number(0, 60, usual=(5, 20), whole=True)),
        Field(
            "trigger_e2_pg_ml",
            "E2 at trigger",
            Result(5, 50000, "pg/mL", usual=(50, 10000), other_units={"pmol/L": 3.671}),
        ),
        Field(
            "trigger_progesterone_ng_ml",
            "Progesterone at trigger",
            Result(0, 100, "ng/mL", usual=(0, 3), other_units={"nmol/L": 3.18}),
        ),
        Field(
            "trigger_follicles",
            "Follicles of 11 mm or more at trigger",
            _count(150, 50, summed=True),
            "Both ovaries: 15 or 7+8.",
        ),
        Field("trigger_date", "Trigger date", Day()),
        Field("trigger_time", "Trigger time", TimeOfDay(), "Such as 21:30."),
        Field("trigger_drug", "Trigger drug", Choice(TRIGGER_DRUGS, {"gnrh_agonist": "agonist", "both": "dual"})),
        Field("cancelled", "Cancelled", Choice(CANCELLATIONS)),
    ),
    Moment.LABORATORY: (
        Field("retrieval_date", "Retrieval date", Day()),
        Field("oocytes", "Oocytes", _count(120, 50, summed=True)),
        Field("mature_oocytes", "Mature oocytes", _count(120, 50, summed=True)),
        Field("eggs_frozen", "Eggs frozen", _count(120, 50)),
        Field("retrieval_complication", "Complication of the retrieval", YesNo(), "Other than OHSS."),
        Field("eggs_warmed", "Eggs warmed", _count(120, 40), "Leave blank for a lot that is stored here: see Warming."),
        Field("eggs_survived", "Eggs that survived warming", _count(120, 40)),
        Field("eggs_by_ivf", "Eggs inseminated by IVF", _count(120, 50)),
        Field("eggs_by_icsi", "Eggs injected by ICSI", _count(120, 50)),
        Field("fertilised", "Fertilised (2PN)", _count(120, 40, summed=True)),
        Field("insemination", "Insemination", Choice({"ivf": "IVF", "icsi": "ICSI"})),
        Field("blastocysts", "Blastocysts", _count(120, 25), "All that formed, whatever became of them."),
        Field("biopsied", "Embryos biopsied", _count(120, 25)),
        Field("euploid", "Euploid embryos", _count(120, 20)),
        Field("embryos_frozen", "Embryos frozen", _count(120, 25), "Leave blank to count them in the grid."),
        *_folded(
            Field("oocytes_damaged", "Oocytes damaged at ICSI", _count(120, 10)),
            Field("biopsies_with_dna", "Biopsies with a result", _count(120, 25)),
        ),
        Field("blastocysts_warmed", "Blastocysts warmed", _count(30, 6), "Leave blank to count them under Warming."),
        Field("blastocysts_survived", "Blastocysts that survived warming", _count(30, 6)),
    ),
    Moment.TRANSFER: (
        Field("transfer_date", "Transfer date", Day()),
        Field("transfer_day", "Day of development", Number(1, 7, usual=(2, 7), whole=True)),
        Field(
            "endometrium_mm",
            "Endometrium",
            Result(
                2,
                35,
                "mm",
                usual=(5, 20),
                other_units={"cm": 0.1},
                too_low="If it is in centimetres, write it in millimetres or add cm.",
            ),
        ),
        Field("endometrium_pattern", "Endometrial pattern", Category(60, ("trilaminar", "homogeneous", *"ABC"))),
        Field("endometrium_preparation", "Preparation of the endometrium", Choice(PREPARATIONS, PREPARATION_SYNONYMS)),
        Field("embryos_transferred", "Embryos transferred", _count(MOST_TRANSFERRED, 4)),
        # Grades are read later, by the embryos app, since their meaning depends on the day and the policy.
        Field("embryo_grades", "Embryo grades", Text(1000)),
        Field("pgt", "PGT", Choices(PGT_RESULTS, {"": "untested"}, is_set=False), default="untested"),
    ),
    Moment.OUTCOME: (
        Field("hcg_positive", "Pregnancy test (hCG)", PositiveOrNegative()),
        Field("hcg_iu_l", "hCG level", Result(0, 300_000, "IU/L", other_units={"mIU/mL": 1})),
        Field("hcg_date", "Date of the pregnancy test", Day()),
        Field("sacs", "Gestational sacs", _count(8, 3)),
        Field("heartbeats", "Heartbeats", _count(8, 3)),
        Field("scan_date", "Date of the first scan", Day()),
        Field("ongoing", "Ongoing at 11 weeks", _count(8, 3), "The number of fetuses."),
        Field("ongoing_date", "Date of the scan at 11 weeks", Day()),
        Field("live_births", "Live births", _count(8, 3), "The number of babies."),
        Field("delivery_date", "Date of delivery", Day()),
        Field("weeks_at_birth", "Weeks at birth", Number(20, 45, usual=(23, 42), whole=True), "Completed weeks."),
        Field("pregnancy_loss", "Pregnancy loss", Choice(LOSSES), "Only if the whole pregnancy has ended."),
        Field("loss_date", "Date of the loss", Day()),
        Field("ohss", "Moderate or severe OHSS", YesNo()),
    ),
}

# The standard fields. `Policy.catalogue` adds the clinic's own.
FIELDS = Catalogue((field.name, replace(field, known=moment)) for moment in Moment for field in _BY_MOMENT[moment])
# A pregnancy test's level is kept with its outcome instead.
RESULTS = {
    name: field.kind
    for name, field in FIELDS.items()
    if isinstance(field.kind, Result) and field.known < Moment.OUTCOME
}
# Results that describe the patient rather than one cycle, and so hold until they are measured again.
PATIENT_RESULTS = tuple(name for name in RESULTS if FIELDS[name].known == Moment.BEFORE_TREATMENT)
EMBRYO_FIELDS = ("transfer_day", "embryos_transferred", "embryo_grades", "pgt")
OUTCOME_COUNTS = ("heartbeats", "ongoing", "live_births")
OUTCOME_STEPS = ("hcg_positive", "sacs", *OUTCOME_COUNTS)
OUTCOME_FIELDS = tuple(name for name in FIELDS.known_at(Moment.OUTCOME) if name != "ohss")  # with their details
TRANSFER_FIELDS = ("transfer_date", *EMBRYO_FIELDS)
