"""What a column of the visits file can be read as, and the names that clinics give those columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

from apps.imports.files.table import Table
from apps.imports.mapping.names import FILLERS, fields_named, words_of
from apps.imports.mapping.targets import BORN, PIECES
from ivf.record.catalogue import FIELDS, Field, Moment
from ivf.record.dates import Day
from ivf.record.follicles import FOLLICLES
from ivf.record.stimulation import IU, SIDES, STARTING_DOSES, UG, VISIT_FIELDS
from ivf.record.values import Number, YesNo, code_of

DOSE_COLUMNS = {"dose_iu": IU, "dose_ug": UG}
# Only `predict` reads these. They are the cycle's, and the history file brings them into the records.
OF_THE_CYCLE = ("age", "protocol", "amh_ng_ml", "afc")


def _dose(name: str, unit: str) -> Field:
    """0 is a pause."""
    kind = FIELDS[STARTING_DOSES[unit]].kind
    return Field(name, f"Daily dose from that day ({unit})", replace(kind, low=0) if isinstance(kind, Number) else kind)


MEASURED = {
    field.name: replace(field, known=Moment.TRIGGER)
    for field in (
        Field("follicles_left", "Follicles, left ovary", FOLLICLES),
        Field("follicles_right", "Follicles, right ovary", FOLLICLES),
        *VISIT_FIELDS.values(),
        *(_dose(name, unit) for name, unit in DOSE_COLUMNS.items()),
        Field("leading_only", "Only the leading follicles were measured", YesNo()),
        Field("no_blood", "No blood was taken", YesNo()),
        Field("next_visit", "Next visit", Day()),
    )
}
VISIT_TARGETS = {
    "patient_id": FIELDS["patient_id"],
    "cycle_id": FIELDS["cycle_id"],
    "date": Field("date", "Date of the visit", Day()),
    **{name: PIECES[name] for name in ("patient_name", BORN)},  # which the inbox checks
    **MEASURED,
    **{name: FIELDS[name] for name in OF_THE_CYCLE},
}
NAMES = {
    "date": "date, visit date, scan date, date of visit, date of scan, datum",
    "follicles_left": "left, left ovary, left follicles, follicles left, lo, links, ovar links",
    "follicles_right": "right, right ovary, right follicles, follicles right, ro, rechts, ovar rechts",
    "e2_pg_ml": "e2, estradiol, oestradiol",
    "progesterone_ng_ml": "progesterone, progesteron, p4, prog",
    "dose_iu": "dose, daily dose, fsh dose, dosis",
    "next_visit": "next visit, next scan",
}
_BY_WORDS = {"".join(words_of(each)): name for name, spellings in NAMES.items() for each in spellings.split(", ")}


def visit_field_named(header: str) -> str:
    if code_of(header) in VISIT_TARGETS:
        return code_of(header)
    name = _BY_WORDS.get("".join(word for word in words_of(header) if word not in FILLERS), "")
    if name == "dose_iu" and re.search("[µμu]g|mcg", header.casefold()):
        return "dose_ug"
    return name or next((each for each in fields_named(header) if each in VISIT_TARGETS), "")


def holds_visits(table: Table) -> bool:
    """Rather than cycles, whose sheet may count each ovary's follicles but does not list them."""
    named = {visit_field_named(header): header for header in table.columns}
    if "date" not in named:
        return False
    standard = set(map(code_of, table.columns))
    if not standard.isdisjoint(SIDES) or any(_lists(table.columns[named[side]]) for side in SIDES if side in named):
        return True
    return "date" in standard and standard <= VISIT_TARGETS.keys() and "age" not in standard


def _lists(cells: Sequence[str]) -> bool:
    return any(re.search(r"\d[ ,;]+\d+[ ,;]+\d", cell) for cell in cells[:200])
