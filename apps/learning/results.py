"""The types that every question's stored advice shares, and their form as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import msgspec
import numpy as np

from ivf.record.notes import Note

T = TypeVar("T")


class Noted(Protocol):
    @property
    def notes(self) -> Sequence[Note]: ...


class Input(msgspec.Struct, frozen=True):
    """One input, as the user sees it."""

    name: str
    label: str
    value: str | None  # none if it is missing
    taken: str | None = msgspec.field(default=None, name="from")
    old: bool = False
    in_standard_unit: str | None = None  # where the clinic works in another


@dataclass(frozen=True)
class Chance:
    """With its 80% range."""

    value: float
    low: float
    high: float


def to_json(result: object) -> dict[str, Any]:
    """As it is stored, and as the API gives it."""
    data: dict[str, Any] = msgspec.to_builtins(by_key(result), enc_hook=plain_number)
    return data


def by_key(result: object, more_notes: Sequence[Note] = ()) -> dict[str, object]:
    """A dataclass's fields as they are given out: `notes` are texts, with `note_codes` beside them."""
    data = dict(vars(result))
    if "notes" in data:
        notes = [*data["notes"], *more_notes]
        data["notes"], data["note_codes"] = [note.text for note in notes], [note.code for note in notes]
    return data


def plain_number(number: np.generic) -> object:
    """For msgspec, which knows none of NumPy's."""
    return number.item()


def from_json(data: dict[str, Any], kind: type[T]) -> T:
    texts = data.get("notes", ())
    codes = data.get("note_codes", [""] * len(texts))
    notes = [{"code": code, "text": text} for code, text in zip(codes, texts, strict=True)]
    return msgspec.convert(data | {"notes": notes}, kind)
