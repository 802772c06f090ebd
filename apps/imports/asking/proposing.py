"""Proposes a mapping from the names and values of a file's columns. A person sees it before anything is read."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from apps.clinic.models import OwnField, Policy
from apps.imports.mapping.document import AGAIN, ASK, Column, Mapping, NewField
from apps.imports.mapping.names import FROZEN_WORDS, fields_named, states_another_unit, unit_named
from apps.imports.mapping.sheet import Sheet
from apps.imports.mapping.targets import GRADE_PARTS, TRANSFERRED, takes_several, units_of
from apps.imports.mapping.visits import holds_visits, visit_field_named
from apps.imports.models import SavedMapping
from apps.imports.reading.columns import bare_numbers, can_be_read, seeming_unit, share_usual
from apps.imports.reading.pregnancy_tests import holds_levels
from apps.patients.models import folded
from ivf.errors import Refused
from ivf.record.catalogue import OUTCOME_COUNTS, Field
from ivf.record.dates import DateOrYear
from ivf.record.grades import read_grades
from ivf.record.own import is_own
from ivf.record.values import (
    DATE_BY_EXCEL,
    NO,
    YES,
    Kind,
    Notation,
    Number,
    PositiveOrNegative,
    YesNo,
    code_of,
    decimal_mark,
    is_blank,
)

SAMPLE = 200  # of a column's distinct values
FEW_CODES = 12
TOLD_BY_VALUES = ("cycle_type", "egg_source", "insemination", "pgt", "diagnoses", "embryo_grades")
# A column named "hCG" or "Trigger" may as well hold a level, a dose or a date, so its values must bear the name out.
LOOSELY_NAMED = {"hcg_positive", "trigger_drug"}
USUAL_IN_EITHER_UNIT = {"progesterone_ng_ml"}
LETTERS = {"embryo.inner_cell_mass", "embryo.trophectoderm"}
WORDS = {
    "cycle_type": {"frisch": "fresh"} | dict.fromkeys(FROZEN_WORDS - {"frozen", "fet"}, "frozen"),
    "egg_source": {"eigen": "own", "autologous": "own", "patient": "own", "spende": "donor", "donated": "donor"},
    "trigger_drug": dict.fromkeys(("ovitrelle", "ovidrel", "pregnyl", "gonasi", "novarel", "brevactid"), "hcg")
    | dict.fromkeys(("gnrha", "gnrh-a", "buserelin", "triptorelin", "decapeptyl", "leuprolide", "lupron"), "agonist"),
}


def commonest(sheet: Sheet, header: str) -> list[str]:
    return [cell for cell in islice(sheet.tally(header), SAMPLE) if not is_blank(cell)]


def saved_for(sheet: Sheet) -> SavedMapping | None:
    """The latest of the saved mappings that know most of this file's columns, and need none that it lacks."""
    headers, fitting = set(map(code_of, sheet.table.columns)), []
    for saved in SavedMapping.objects.order_by("-at"):
        columns = {code_of(header): field for header, field in saved.content.get("columns", {}).items()}
        shared = len(headers & columns.keys())
        if 2 * shared > len(headers) and all(header in headers for header in columns if columns[header]):
            fitting.append((shared, saved))
    return max(fitting, key=lambda fit: fit[0])[1] if fitting else None


def propose(sheet: Sheet, policy: Policy, *, detects: bool = True) -> Mapping:
    """Adds to the sheet's mapping each column that it does not list. Where two claim one field, neither gets it.

    With `detects`, a sheet that has no mapping yet is taken as visits if it looks so.
    """
    listed = {code_of(header): column for header, column in sheet.mapping.columns.items()}
    if not listed and detects and holds_visits(sheet.table):
        sheet = replace(sheet, mapping=sheet.mapping.for_visits())
    columns = {header: listed.get(code_of(header), Column()) for header in sheet.cells}
    new = {header: commonest(sheet, header) for header in sheet.cells if code_of(header) not in listed}

    guesses = (_by_visits_name,) if sheet.mapping.of_visits else (_by_name, _by_values)
    for guess in (_by_standard_name, *guesses):
        taken = {column.field for column in columns.values()} | sheet.mapping.constants.keys()
        claims = defaultdict(list)
        for header, values in new.items():
            if not columns[header].field and (name := guess(sheet, header, values)) and name not in taken:
                claims[name].append(header)
        for name, headers in claims.items():
            if len(headers) == 1 or _go_together(sheet, headers, sheet.targets[name]):
                columns |= {header: column_for(sheet, header, sheet.targets[name], policy) for header in headers}

    for header, values in new.items():
        if second := _second_field(sheet, columns, header, values):
            columns[header + AGAIN] = column_for(sheet, header, sheet.field(second), policy)

    mapping = replace(sheet.mapping, columns=columns)
    if not listed and _has_a_row_for_each_embryo(sheet, columns):
        mapping.rows_are = "embryos"
    if mapping.rows_are != "embryos":  # there, such a column counts the embryos
        for header in new:
            if columns[header].field == TRANSFERRED:
                columns[header] = Column()
    else:
        for header, values in new.items():
            if TRANSFERRED in fields_named(header) and {value.casefold() for value in values} <= {*YES, *NO, "x"}:
                columns[header] = column_for(sheet, header, sheet.targets[TRANSFERRED], policy)
    return mapping


def column_for(sheet: Sheet, header: str, field: Field, policy: Policy) -> Column:
    """With the unit and the codes that its name and values suggest."""
    values = commonest(sheet, header)
    codes = _letter_codes(sheet, values) if field.name in LETTERS else _codes(header, field, values)
    return Column(sheet.names[field.name], _unit(header, field, values, policy), codes)


def new_field(sheet: Sheet, header: str, taken: set[str]) -> tuple[str, NewField]:
    """A name and a definition under which a column can become one of the clinic's own fields."""
    values = commonest(sheet, header)
    stem = "_".join(re.findall(r"[a-z0-9]+", folded(header)))[:36].strip("_")
    stem = stem if stem[:1].isalpha() else f"field_{stem}"[:36].strip("_")
    name = next(name for name in (stem, *(f"{stem}_{n}" for n in range(2, 999))) if name not in taken)
    label = header[:80]
    if values and all(can_be_read(YesNo(), value, Notation()) for value in values):
        return name, NewField(label=label, kind="yes_no")
    if _share(values, _looks_like_a_number) >= 0.8:
        return name, NewField(label=label, kind="number")
    options = "\n".join(sorted({code_of(value): value for value in reversed(values)}.values()))
    if len(values) > 50 or len(options) > 2000:
        raise Refused(f"{header} holds free text. A field of your own is a number, yes or no, or a short list.", header)
    return name, NewField(label=label, kind="choice", options=options)


def _go_together(sheet: Sheet, headers: list[str], field: Field) -> bool:
    """As Grade 1 and Grade 2 do. Two counts with the very same heading may be a copy, and are not added up."""
    if isinstance(field.kind, Number) and not sheet.table.namesakes.keys().isdisjoint(headers):
        return False
    return takes_several(field) and all(re.search(r"\d", header) for header in headers)


def _second_field(sheet: Sheet, columns: dict[str, Column], header: str, values: list[str]) -> str:
    """A column of IVF, ICSI and FET tells both the type of cycle and the insemination."""
    words, pair = {value.casefold() for value in values}, {"cycle_type", "insemination"}
    if sheet.key_of(columns[header].field) not in pair or not (words & FROZEN_WORDS and words & {"ivf", "icsi"}):
        return ""
    taken = {*(column.field for column in columns.values()), *sheet.mapping.constants}
    return next(iter(pair - set(map(sheet.key_of, taken))), "")


def _by_standard_name(sheet: Sheet, header: str, values: list[str]) -> str:
    return code_of(header) if code_of(header) in sheet.targets else ""


def _by_visits_name(sheet: Sheet, header: str, values: list[str]) -> str:
    name = visit_field_named(header)
    return name if name and _fit(header, sheet.field(name), values) >= 0.5 else ""


def _by_name(sheet: Sheet, header: str, values: list[str]) -> str:
    labelled = [
        key
        for key, field in sheet.catalogue.items()
        if code_of(field.label.removesuffix(OwnField.OURS)) == code_of(header)
    ]
    # What a clinic called a field of its own comes before what the name may mean elsewhere.
    keys = list(filter(is_own, labelled)) or [*fields_named(header), *labelled]
    fits = {sheet.names[key]: _fit(header, sheet.field(key), values) for key in keys}
    if "cycle_id" in fits and _counts_her_cycles(sheet, header, values):
        del fits["cycle_id"]
    best = max(fits, key=lambda name: fits[name], default="")
    return best if best and fits[best] >= 0.5 else ""


def _counts_her_cycles(sheet: Sheet, header: str, values: list[str]) -> bool:
    """A "Cycle" of 1, 2, 3 is her first, second and third. As IDs they would join different women's cycles."""
    are_small = [bool(re.fullmatch(r"#?\d\d?(\.0?|st|nd|rd|th)?", value)) for value in values]
    return bool(values) and (
        all(are_small) or (any(are_small) and sheet.table.height > 4 * len(set(sheet.cells[header])))
    )


def _by_values(sheet: Sheet, header: str, values: list[str]) -> str:
    if len(values) < 2 or not all(re.search("[a-zA-Z]", value) for value in values):
        return ""
    told = (key for key in TOLD_BY_VALUES if _fit("", sheet.field(key), values, told=True) >= 0.9)
    return sheet.names.get(next(told, ""), "")


def _fit(header: str, field: Field, values: list[str], *, told: bool = False) -> float:
    """From 0 to 1. A few values that cannot be read may be the clinic's codes, unless the values alone must tell."""
    kind, codes = field.kind, _codes(header, field, values)
    texts = [text for value in values if (text := codes.get(value, value)) and not DATE_BY_EXCEL.fullmatch(text)]
    notation = Notation(decimal_mark(texts) or ".", True)
    if field.name == "embryo_grades":
        return _share(texts, _is_grade)
    if field.name == "hcg_iu_l" and not re.search(r"level|[/_ ]m?l\b", header.casefold()):
        return 0  # it could be the trigger's dose
    if field.name in LOOSELY_NAMED:
        meant = [codes.get(value, value) for value in values]
        return 0 if holds_levels(meant) else _readable(kind, meant, notation)
    if len(set(units_of(field).values())) < 2 and states_another_unit(header, units_of(field)):
        return 0  # with several units to choose from, the user is asked instead
    if isinstance(kind, Number) and (numbers := bare_numbers(texts, notation)):
        sizes = units_of(field).values() or [1]
        usual = max(share_usual(kind, [number / size for number in numbers]) for size in sizes)
        return usual or 0.5 * _readable(kind, texts, notation)
    if isinstance(kind, DateOrYear):
        return max(_readable(kind, values, Notation(day_first=order)) for order in (True, False))
    readable = _readable(kind, texts, notation)
    return readable if told or len(values) > FEW_CODES else max(readable, 0.5)


def _unit(header: str, field: Field, values: list[str], policy: Policy) -> str:
    units, kind, notation = units_of(field), field.kind, Notation(decimal_mark(values) or ".")
    if len(set(units.values())) < 2 or not isinstance(kind, Number):
        return ""
    if code_of(header) != field.name and (named := unit_named(header, [unit for unit in units if unit != "%"])):
        return named
    if seeming_unit(field, values, notation) or states_another_unit(header, units):
        return ASK
    if code_of(header) == field.name or not (numbers := bare_numbers(values, notation)):
        return ""
    is_usual = policy.units.get(field.name, kind.unit) == kind.unit and share_usual(kind, numbers) >= 0.8
    return kind.unit if is_usual and field.name not in USUAL_IN_EITHER_UNIT else ASK


def _codes(header: str, field: Field, values: list[str]) -> dict[str, str]:
    kind, digits = field.kind, {value for value in values if value.isdigit()}
    if field.name == "embryo.expansion" and "0" in digits and digits <= set("012345"):
        return {str(code): str(code + 1) for code in range(6)}
    meanings = dict(WORDS.get(field.name, {}))
    if field.name in ("sacs", *OUTCOME_COUNTS):
        meanings |= dict.fromkeys(YES - {"1", "1.0"}, "1") | dict.fromkeys(NO - {"0", "0.0"}, "0")
    elif field.name == "egg_source" and re.search("donor|donation|spende", header.casefold()):
        meanings |= dict.fromkeys(YES, "donor") | dict.fromkeys(NO, "own")
    elif field.name == "cycle_type" and any(value.casefold() in FROZEN_WORDS for value in values):
        meanings |= dict.fromkeys(("ivf", "icsi", "ivf/icsi", "ivf-icsi"), "fresh")  # alone, they are the insemination
    elif field.name == "insemination":
        meanings |= dict.fromkeys(FROZEN_WORDS, "")
    elif field.name == "cancelled":
        meanings |= dict.fromkeys(YES, "other") | dict.fromkeys(NO, "")
    elif isinstance(kind, YesNo) and not isinstance(kind, PositiveOrNegative):
        meanings["x"] = "yes"
    elif isinstance(kind, Number):
        meanings |= {
            code: "" for code in ("99", "999", "9999", "-1", "-9", "-99") if not kind.low <= int(code) <= kind.high
        }
    return {value: meanings[value.casefold()] for value in values if value.casefold() in meanings}


def _letter_codes(sheet: Sheet, values: list[str]) -> dict[str, str]:
    """A sheet counts both of a blastocyst's letters from 0, or both from 1."""
    others = (cells for header, cells in sheet.table.columns.items() if set(fields_named(header)) & LETTERS)
    codes = "0123" if any("0" in cells for cells in (values, *others)) else "1234"
    return dict(zip(codes, ["A", "B", "C", ""], strict=True)) if values and set(values) <= set(codes) else {}


def _has_a_row_for_each_embryo(sheet: Sheet, columns: dict[str, Column]) -> bool:
    """Many rows share their cycle and its age with another, and differ in their grade. Mere repeats do not."""
    cells = {column.field: sheet.cells[header] for header, column in columns.items() if header in sheet.cells}
    key = ["cycle_id"] if "cycle_id" in cells else ["patient_id", "start_date"]
    grades = cells.keys() & {"embryo_grades", *GRADE_PARTS}
    if not grades or not cells.keys() >= set(key):
        return False

    def distinct(*names: str) -> int:
        rows = zip(*(cells[name] for name in (*key, *names) if name in cells), strict=True)
        return len({row for row in rows if all(row[: len(key)])})

    return distinct("age") < 0.9 * distinct("age", *grades)


def _is_grade(text: str) -> bool:
    try:
        return bool(read_grades(text, 5))
    except Refused:
        return False


def _readable(kind: Kind, texts: Sequence[str], notation: Notation) -> float:
    return _share(texts, lambda text: can_be_read(kind, text, notation))


def _looks_like_a_number(text: str) -> bool:
    return bool(bare_numbers([text], Notation(".")) or DATE_BY_EXCEL.fullmatch(text))


def _share(values: Sequence[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, values)) / len(values) if values else 1
