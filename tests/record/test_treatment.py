import re
from datetime import date, time
from pathlib import Path
from typing import get_type_hints

import pytest

from apps.imports.mapping.targets import BESIDE, BORN
from apps.imports.mapping.visits import VISIT_TARGETS
from apps.imports.reading.lines import Beside, VisitRow
from ivf.record import dates, values
from ivf.record.as_of import as_of, complete
from ivf.record.catalogue import FIELDS, Moment
from ivf.record.follicles import Follicles
from ivf.record.rows import Row
from ivf.record.treatment import SECTIONS, Treatment, from_row
from tests.building import to_row

EVERY_FIELD = {name: position + 1 for position, name in enumerate(FIELDS)}


def test_every_field_of_the_catalogue_has_its_place_in_the_record():
    assert to_row(from_row(EVERY_FIELD | {"own.dfi": 12})) == EVERY_FIELD | {"own.dfi": 12}


def type_read_by(kind):
    if isinstance(kind, values.Number) and not isinstance(kind, values.Result):
        return int if kind.whole else float
    types = {
        values.Result: values.Reading,
        values.YesNo: bool,
        dates.Day: date,
        dates.DateOrYear: dates.Start,
        dates.TimeOfDay: time,
        Follicles: tuple[float, ...],
    }
    return next((read for each, read in types.items() if isinstance(kind, each)), str)


def test_the_catalogue_a_row_and_the_record_agree_on_every_type():
    in_a_row, in_the_record = get_type_hints(Row), get_type_hints(Treatment)
    for section in SECTIONS.values():
        in_the_record |= get_type_hints(type(section))
    assert in_a_row.keys() <= in_the_record.keys()
    for name, field in FIELDS.items():
        assert in_a_row[name] | None == in_the_record[name] | None
        if name != "embryo_grades":  # which are read from their text once their day is known
            assert in_a_row[name] == type_read_by(field.kind), name


def test_a_visits_row_has_the_columns_of_the_visits_file():
    in_a_row = {name: field for name, field in VISIT_TARGETS.items() if name not in Beside._fields}
    assert get_type_hints(VisitRow) == {name: type_read_by(field.kind) for name, field in in_a_row.items()}
    assert set(Beside._fields) == {*BESIDE, BORN, "unread"}


def test_no_code_looks_in_a_row_for_a_key_that_none_has():
    """mypy checks `row["key"]`, but lets `row.get("key")` and `"key" in row` pass."""
    row = r"(?:row|origin|rows\[\w+\]|Row\(\)\))"
    looking = re.compile(rf'\b{row}\.get\("(\w+)"|"(\w+)" (?:not )?in (?:\w+\.)?{row}\b')
    root = Path(__file__).parents[2]
    sources = [path.read_text() for package in ("apps", "ivf") for path in (root / package).rglob("*.py")]
    with_rows = [text for text in sources if re.search(r"import .*(Row|Line|Change|history)\b", text)]
    keys = {"".join(found) for text in with_rows for found in looking.findall(text)}
    assert "start_date" in keys
    assert keys <= {*get_type_hints(Row), *get_type_hints(VisitRow)}


@pytest.mark.parametrize("moment", list(Moment)[1:])
def test_nothing_from_after_the_question_is_an_input(moment):
    known = as_of(moment, from_row(EVERY_FIELD), FIELDS)
    assert [name for name in FIELDS if known.has(name)] == [name for name in FIELDS if FIELDS[name].known <= moment]


def test_a_cycle_learns_only_from_cycles_that_are_provably_earlier():
    def cycle(start, **values):
        return {"patient_id": "P", "age": 35, "start_date": start, **values}

    same_year, later, first = complete(
        [
            cycle(2020),
            cycle(date(2021, 1, 5), afc=7),
            cycle(date(2020, 3, 1), amh_ng_ml=2, afc=20, oocytes=19, embryos_transferred=1, heartbeats=0),
        ]
    )
    assert (later.work_up.amh_ng_ml, later.work_up.afc, later.taken) == (2, 7, {"amh_ng_ml": date(2020, 3, 1)})
    assert (later.work_up.previous_cycles, later.past.failed_transfers, later.past.previous_oocytes) == (1, 1, 19)
    assert same_year.work_up.amh_ng_ml is None
    assert first.work_up.previous_cycles is None


def test_the_egg_age_is_her_own_only_in_a_fresh_own_egg_cycle():
    cycles = complete([{"age": 40}, {"age": 40, "cycle_type": "frozen"}, {"age": 40, "egg_source": "donor"}])
    assert [each.work_up.egg_age for each in cycles] == [40, None, None]
