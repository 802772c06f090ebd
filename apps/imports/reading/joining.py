"""Makes one field of several columns: a grade from its parts, a transfer from its embryos, an age from two dates."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from apps.cycles.models import age_on
from apps.imports.mapping.targets import BORN, GRADE_PARTS
from apps.imports.reading.columns import ESSENTIAL, ReadColumn
from ivf.errors import Refused
from ivf.record.catalogue import FIELDS, Field
from ivf.record.dates import Start
from ivf.record.problems import Problem, Severity
from ivf.record.values import Number, plain

# For each row a value, a `Problem`, or `None` for a blank.
Values = list[Any]

UNGRADED = "ungraded"


class ByEmbryo(str):
    """PGT results from a column for each embryo. Unlike one result in one column, the first does not speak for all."""

    def for_embryos(self, count: int) -> str:
        results = self.split("+")
        results += ["untested"] * (count - len(results))
        return results[0] if len(set(results)) == 1 and len(results) == count else "+".join(results)


def joined(columns: Sequence[ReadColumn]) -> dict[str, Values]:
    read, fields = defaultdict(list), {column.field.name: column.field for column in columns}
    for column in columns:
        read[column.field.name].append(column.values)
    by_embryo = {name: read.pop(name) for name in ("embryo_grades", *GRADE_PARTS) if name in read}
    values = {
        name: first if not others else [_join(fields[name], cells) for cells in zip(first, *others, strict=True)]
        for name, (first, *others) in read.items()
    }
    if by_embryo:
        values["embryo_grades"] = _grades(by_embryo, values.get("transfer_day"))
    if BORN in values:
        born = values.pop(BORN)
        blank = [None] * len(born)
        values["age"] = list(map(_age, values.get("age", blank), born, values.get("start_date", blank)))
    return values


def _join(field: Field, cells: Sequence[Any]) -> Any:
    if problem := _first_problem(cells):
        return problem
    if not (known := [cell for cell in cells if cell is not None]):
        return None
    severity = Severity.IMPOSSIBLE if field.name in ESSENTIAL else Severity.UNREADABLE
    if field.name == "pgt":
        return ByEmbryo("+".join(cell or "untested" for cell in _up_to_the_last(cells)))
    if isinstance(field.kind, Number) and len(known) < len(cells):
        return Problem(field.name, "One of the columns that add up to this is blank.", severity)
    if any(getattr(cell, "comparator", "") for cell in known):
        return Problem(field.name, "A limit such as <3 cannot be added to another column.", severity)
    try:
        return field.kind.read(plain(sum(map(float, known))) if isinstance(field.kind, Number) else "+".join(known))
    except Refused as refusal:
        return Problem(field.name, str(refusal), severity)


def _grades(by_embryo: dict[str, list[Values]], days: Values | None) -> Values:
    if list(by_embryo) == ["embryo_grades"] and len(by_embryo["embryo_grades"]) == 1:
        return by_embryo["embryo_grades"][0]
    blank = [None] * len(next(iter(by_embryo.values()))[0])
    parts = [by_embryo.get(name, []) for name in ("embryo_grades", *GRADE_PARTS)]
    embryos = [map(_grade, days or blank, *its_columns) for its_columns in zip_longest(*parts, fillvalue=blank)]
    return [
        _first_problem(grades) or "+".join(grade or UNGRADED for grade in _up_to_the_last(grades)) or None
        for grades in zip(*embryos, strict=True)
    ]


@lru_cache(maxsize=4096)
def _grade(day: Any, whole: Any, *parts: Any) -> Any:
    """Where a sheet has the embryo both as it cleaved and as a blastocyst, the day of transfer says which counts."""
    blastocyst, cleavage = parts[:3], parts[3:]
    if whole or all(part is None for part in parts):
        return whole
    if any(blastocyst) and not (isinstance(day, int) and day < 4 and any(cleavage)):
        expansion, inner, outer = blastocyst
        if problem := _first_problem(blastocyst):
            return problem
        if bool(inner) != bool(outer):
            return _unreadable("A blastocyst has only one of its two letters.")
        return f"BL{expansion or ''}{inner or ''}{outer or ''}"
    cells, grade, fragmentation = cleavage
    if problem := _first_problem(cleavage):
        return problem
    if not cells:
        return _unreadable("An embryo has a cleavage grade or fragmentation, but no number of cells.")
    if isinstance(day, int) and day > 4:
        return UNGRADED  # how it looked days earlier is not what was transferred
    return f"{cells}-cell {grade or ''} {'' if fragmentation is None else f'{fragmentation}%'}".strip()


def _age(age: Any, born: Any, start: Any) -> Any:
    if isinstance(age, float) and all(isinstance(each, date | int) for each in (born, start)):
        by_birth = age_on(_middle(start), _middle(born))
        if abs(age - by_birth) > 2:
            return Problem(
                "age", f"It says {age:g}, but by her date of birth she was {by_birth:g}.", Severity.IMPOSSIBLE
            )
    if age is not None or born is None:
        return age
    if isinstance(born, Problem):
        return Problem("age", born.reason, Severity.IMPOSSIBLE)
    if start is None or isinstance(start, Problem):
        return Problem("age", "The age cannot be worked out without the start date.", Severity.IMPOSSIBLE)
    return _possible_age(age_on(_middle(start), _middle(born)))


@lru_cache(maxsize=1024)
def _possible_age(age: float) -> Any:
    try:
        return FIELDS["age"].kind.read(str(age))
    except Refused:
        return Problem("age", f"By her date of birth she would be {age:g} at the start.", Severity.IMPOSSIBLE)


def _middle(start: Start) -> date:
    return start if isinstance(start, date) else date(start, 7, 1)


def _up_to_the_last(cells: Sequence[Any]) -> Sequence[Any]:
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]


def _first_problem(cells: Sequence[Any]) -> Problem | None:
    return next((cell for cell in cells if isinstance(cell, Problem)), None)


def _unreadable(reason: str) -> Problem:
    return Problem("embryo_grades", reason, Severity.UNREADABLE)
