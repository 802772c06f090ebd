"""A row's values in their standard spelling."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ivf.record.catalogue import FIELDS
from ivf.record.grades import write_grades
from ivf.record.rows import KEYS, Row, by_name
from ivf.record.values import Text, YesNo, plain

NOT_CELLS = KEYS - FIELDS.keys()
# Most columns have few distinct values, so each remembers what it has written.
WRITERS: dict[str, Callable[[Any], str]] = {
    name: str if isinstance(field.kind, Text) else lru_cache(4096)(field.kind.write) for name, field in FIELDS.items()
}
WRITERS["embryo_grades"] = lru_cache(4096)(write_grades)


def spelled(row: Row) -> dict[str, str]:
    return {name: WRITERS.get(name, _own)(value) for name, value in row.items() if name not in NOT_CELLS}


def spelling_of(name: str, row: Row) -> str | None:
    return writer_of(name)(by_name(row)[name]) if name in row else None


def writer_of(name: str) -> Callable[[Any], str]:
    return WRITERS.get(name, _own)


def _own(value: Any) -> str:
    return YesNo().write(value) if isinstance(value, bool) else value if isinstance(value, str) else plain(value)
