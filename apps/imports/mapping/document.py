"""How a clinic's own sheet becomes the history file. It is saved, and shared, as JSON."""

import json
from dataclasses import asdict, dataclass, replace
from dataclasses import field as dataclass_field
from typing import Any, TypedDict, get_type_hints

from django.core.exceptions import ValidationError

from apps.clinic.models import OwnField
from apps.imports.files.delimited import SEPARATORS
from apps.imports.files.encodings import require_encoding
from apps.imports.files.limits import HEADER_WITHIN_ROWS
from apps.imports.files.table import Layout
from ivf.errors import Refused
from ivf.record.catalogue import Moment
from ivf.record.values import quote

ASK = "?"  # in place of a unit that has to be given before the file is read
AGAIN = " (second field)"  # after the header of a column that is read twice, for its second reading
MOST_BYTES = 1024**2
CHOICES: dict[str, dict[str, str]] = {
    "rows_are": {"cycles": "One cycle", "embryos": "One embryo", "visits": "One visit"},
    "separator": {separator: name.capitalize() for separator, name in SEPARATORS.items()},
    "decimal_mark": {".": "Point (1.25)", ",": "Comma (1,25)"},
    "date_order": {"day_first": "Day first (31/12/2023)", "month_first": "Month first (12/31/2023)"},
}


class NewField(TypedDict, total=False):
    """One of the clinic's own fields, by the columns of an `OwnField`."""

    label: str
    kind: str
    known: int
    unit: str
    options: str


NEW_FIELD = get_type_hints(NewField)


@dataclass
class Column:
    field: str = ""  # blank if it is not read
    unit: str = ""
    codes: dict[str, str] = dataclass_field(default_factory=dict)  # what a cell stands for; blank for unknown


@dataclass
class Mapping:
    """A column that is not listed is read if it has a name from the history file."""

    columns: dict[str, Column] = dataclass_field(default_factory=dict)
    constants: dict[str, str] = dataclass_field(default_factory=dict)  # by field, what holds for every row
    new_fields: dict[str, NewField] = dataclass_field(default_factory=dict)  # the clinic's own, to be added
    rows_are: str = "cycles"
    sheet: str = ""
    separator: str = ""
    header_row: int = 0
    encoding: str = ""
    decimal_mark: str = ""
    date_order: str = ""

    @property
    def of_visits(self) -> bool:
        return self.rows_are == "visits"

    def for_visits(self) -> "Mapping":
        return replace(self, rows_are="visits")

    @property
    def layout(self) -> Layout:
        return Layout(self.sheet, self.separator, self.header_row, self.encoding)

    def own_field(self, name: str) -> OwnField:
        return OwnField(name=name, **NewField(known=Moment.TRANSFER.value) | self.new_fields[name])

    def to_json(self) -> dict[str, object]:
        columns: dict[str, Any] = {
            header: _filled(asdict(column)) if column.unit or column.codes else column.field or None
            for header, column in self.columns.items()
        }
        for header in [header for header in columns if header + AGAIN in columns]:
            columns[header] = [columns[header], columns.pop(header + AGAIN)]
        return _filled(asdict(self) | {"columns": columns})

    @classmethod
    def from_json(cls, content: Any) -> "Mapping":
        _require(content, {name: type(value) for name, value in vars(cls()).items()}, "The mapping")
        columns = {}
        for header, about in content.get("columns", {}).items():
            if len(readings := about if isinstance(about, list) else [about]) > 2:
                raise Refused(f"The mapping reads {quote(header)} as more than two fields.")
            for name, each in zip((header, header + AGAIN), readings, strict=False):
                columns[name] = _column(header, each)
        mapping = cls(**content | {"columns": columns})
        for name, choices in CHOICES.items():
            if getattr(mapping, name) not in ("", *choices):
                raise Refused(f"The mapping's {name} must be one of {json.dumps(list(choices))}.", name)
        if mapping.encoding:
            require_encoding(mapping.encoding)
        if not 0 <= mapping.header_row <= HEADER_WITHIN_ROWS:
            raise Refused(f"The header must be within the first {HEADER_WITHIN_ROWS} rows.", "header_row")
        _require(mapping.constants, dict.fromkeys(mapping.constants, str), "The mapping's list of constants")
        for name, about in mapping.new_fields.items():
            _require(about, NEW_FIELD, f"The mapping's new field {quote(name)}")
            try:
                mapping.own_field(name).clean_fields()
            except ValidationError as error:
                part, (reason, *_) = next(iter(error.message_dict.items()))
                raise Refused(f"The mapping's new field {quote(name)}, {part}: {reason}") from None
        return mapping


def read_mapping(content: bytes) -> Mapping:
    if len(content) > MOST_BYTES:
        raise Refused("The mapping is larger than 1 MB.")
    try:
        return Mapping.from_json(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise Refused(f"The mapping is not JSON ({error}).") from None


def _column(header: str, about: Any) -> Column:
    if about is None or isinstance(about, str):
        return Column(about or "")
    _require(about, {"field": str, "unit": str, "codes": dict}, f"The mapping's column {quote(header)}")
    codes = about.get("codes", {})
    _require(codes, dict.fromkeys(codes, str), f"The mapping's list of codes for {quote(header)}")
    return Column(**about)


def _require(content: Any, types: dict[str, type], what: str) -> None:
    if not isinstance(content, dict):
        raise Refused(f"{what} must be a JSON object.")
    for key, value in content.items():
        if key not in types:
            raise Refused(f"{what} has {quote(key)}, which is not one of: {', '.join(types)}.")
        if type(value) is not types[key]:
            expected = {str: "text", int: "a whole number", dict: "an object"}[types[key]]
            raise Refused(f"{what} has a {quote(key)} that is not {expected}.")
        if isinstance(value, str) and not "".join(value.split()).isprintable():
            raise Refused(f"{what} has a {quote(key)} with a character that cannot be shown.")


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
