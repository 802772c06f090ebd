"""Any of the catalogue's fields as a column of numbers or of words, so that a clinic's own need no code."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ivf.record.catalogue import DIAGNOSES, Catalogue, Field
from ivf.record.dates import Day, TimeOfDay
from ivf.record.sections import WorkUp
from ivf.record.treatment import SECTION_OF, Treatment
from ivf.record.values import Number, Reading, YesNo
from ivf.validation.interface import Array, Table


def input_fields(catalogue: Catalogue, names: Iterable[str]) -> Iterator[Field]:
    """Each diagnosis is a field of its own. The day and time of an event are not inputs."""
    for name in names:
        if name == "diagnoses":
            yield from (
                Field(f"diagnoses: {code}", f"Diagnosis: {label.lower()}", YesNo()) for code, label in DIAGNOSES.items()
            )
        elif not isinstance(catalogue[name].kind, Day | TimeOfDay):
            yield catalogue[name]


def columns_of(treatments: Sequence[Treatment], fields: Iterable[Field]) -> Table:
    """A field that no treatment records has no column."""
    table, work_ups = {}, _work_ups(treatments)
    for field in fields:
        values = _values(treatments, field.name, work_ups)
        if values.count(None) == len(values):
            continue
        if isinstance(field.kind, Number):
            table[field.name] = _as_numbers(values)
        else:
            codes = {value: code for code, value in enumerate(set(values))}
            words = np.array(["" if value is None else field.kind.say(value) for value in codes])
            table[field.name] = words[np.fromiter(map(codes.__getitem__, values), int, len(values))]
    return table


def numbers(treatments: Sequence[Treatment], name: str) -> Array:
    """Of a standard field. NaN is unknown."""
    return _as_numbers(list(map(attrgetter(f"{SECTION_OF[name]}.{name}"), treatments)))


def _work_ups(treatments: Sequence[Treatment]) -> dict[str, Sequence[Any]]:
    """The work-up has most of the fields, and turning it all at once is several times as quick as each in turn."""
    return dict(zip(WorkUp._fields, zip(*(each.work_up for each in treatments), strict=True), strict=False))


def _values(treatments: Sequence[Treatment], name: str, work_ups: Mapping[str, Sequence[Any]]) -> Sequence[Any]:
    if name.startswith("diagnoses: "):
        cause, diagnoses = name.removeprefix("diagnoses: "), work_ups.get("diagnoses", ())
        has_it = {each: cause in each.split("+") for each in set(diagnoses) if each}
        return list(map(has_it.get, diagnoses))
    return work_ups.get(name) or [each.value(name) for each in treatments]


def _as_numbers(values: Sequence[Any]) -> Array:
    return np.array([value.value if type(value) is Reading else value for value in values], float)
