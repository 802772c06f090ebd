"""A clinic's own fields have keys that nothing else can have, so that a name may become standard after it was taken.

Rows, forms and models use the key. Files, mappings and the API use the name that the clinic gave.
"""

from collections.abc import Mapping
from typing import TypeVar

OWN = "own."

Value = TypeVar("Value")


def own_key(name: str) -> str:
    return OWN + name


def is_own(key: str) -> bool:
    return key.startswith(OWN)


def name_of(key: str) -> str:
    """Any other key is its own name."""
    return key.removeprefix(OWN)


def own_values(row: Mapping[str, Value]) -> dict[str, Value]:
    """By name."""
    return {name_of(key): row[key] for key in row if key.startswith(OWN)}


def keyed(values: Mapping[str, Value]) -> dict[str, Value]:
    """The reverse of `own_values`."""
    return {own_key(name): value for name, value in values.items()}
