"""Kinds of value: how each is read from what people type, and written in its standard spelling."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from ivf.errors import Ambiguous, Refused

BLANKS = frozenset({"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", r"\n", "unknown"})
YES = frozenset({"yes", "y", "true", "1", "1.0", "ja", "j", "wahr", "oui", "si", "sí", "sì"})
NO = frozenset({"no", "n", "false", "0", "0.0", "nein", "falsch", "nee", "non"})
POSITIVE = frozenset({"pos", "pos.", "positive", "positiv", "positif", "+", "+ve"})
NEGATIVE = frozenset({"neg", "neg.", "negative", "negativ", "negatif", "négatif", "-ve"})
MISSING_CODES = frozenset({99, 999, 9999, -1, -9, -99, -999})
MONTH = r"(?:j[aä]n|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
DATE_BY_EXCEL = re.compile(
    rf"\d{{1,2}}[-./ ]+{MONTH}(?:[-./ ]+\d+)?|{MONTH}[-./ ]+\d+|\d{{1,4}}([-./])\d{{1,2}}\1\d{{2,4}}", re.IGNORECASE
)
NUMBER = re.compile(r"([<>≤≥]?)=?\s*([-+]?[.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)\s*(.*)", re.IGNORECASE)
ROUNDED_BY_EXCEL = re.compile(r"\d[.,]\d+E\+\d+")
SPELLINGS = {
    ".": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:[,' ]\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d+)?", re.IGNORECASE),
    ",": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d*)(?:,\d+)?(?:e[-+]?\d+)?", re.IGNORECASE),
}


class Notation(NamedTuple):
    """How a whole column is written, where that is known."""

    decimal_mark: str | None = None
    day_first: bool | None = None
    unit: str = ""  # of the numbers that name none
    counts_from_1904: bool = False  # the days of a date that is a plain number


UNSETTLED = Notation()


class AmbiguousNumber(Ambiguous):
    pass


class Kind(Protocol):
    def read(self, text: str, notation: Notation = UNSETTLED) -> Any: ...
    def write(self, value: Any) -> str: ...
    def say(self, value: Any) -> str: ...


class Reading(NamedTuple):
    """A result that may lie beyond what the assay measures: `<0.01` is very low, not missing."""

    value: float
    comparator: str = ""

    def __float__(self) -> float:
        return float(self.value)

    def is_under(self, line: float) -> bool:
        """For certain."""
        return self.value <= line if self.comparator == "<" else self.value < line and self.comparator != ">"

    def is_over(self, line: float) -> bool:
        """For certain."""
        return self.value >= line if self.comparator == ">" else self.value > line and self.comparator != "<"

    def may_be_under(self, line: float) -> bool:
        return self.comparator == "<" or self.value < line

    def may_reach(self, line: float) -> bool:
        return not self.is_under(line)

    def may_be_over(self, line: float) -> bool:
        return self.comparator == ">" or self.value > line


def is_blank(text: str) -> bool:
    return text.strip().casefold() in BLANKS


def quote(text: str) -> str:
    return f'"{text[:40]}…"' if len(text) > 40 else f'"{text}"'


def plain(number: float) -> str:
    return str(number) if type(number) is int else f"{number:.4f}".rstrip("0").rstrip(".")


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def unmistakable(text: str) -> str:
    """1.125 could be read as 1125, and 1.1250 cannot."""
    return f"{text}0" if re.fullmatch(r"[<>]?-?[1-9]\d{0,2}\.\d{3}", text) else text


def in_100(chance: float) -> str:
    """A chance is never rounded to impossible or to certain."""
    return "under 1" if chance < 0.005 else "over 99" if chance >= 0.995 else str(int(100 * chance + 0.500001))


def about_in_100(chance: float) -> str:
    said = in_100(chance)
    return f"about {said}" if said.isdecimal() else said


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that every unambiguous cell agrees on."""
    marks: set[str] = set()
    for cell in cells:
        if not cell.isdecimal() and (match := NUMBER.fullmatch(cell)) and len(fits := _interpretations(match[2])) == 1:
            marks.update(fits)
    return marks.pop() if len(marks) == 1 else None


@lru_cache(maxsize=4096)  # a column is gone through for its mark, its unit and its values
def _interpretations(digits: str) -> Mapping[str, float]:
    """What the digits mean under each decimal mark that fits them."""
    if digits.isdecimal():
        return dict.fromkeys(SPELLINGS, float(digits))
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", digits).replace(",", "."))
        for mark, spelling in SPELLINGS.items()
        if spelling.fullmatch(digits)
    }


@dataclass(frozen=True)
class Number:
    """Values outside `low` to `high` are impossible; those outside `usual` deserve a second look."""

    low: float
    high: float
    unit: str = ""
    usual: tuple[float, float] | None = None
    whole: bool = False
    summed: bool = False
    other_units: Mapping[str, float] = field(default_factory=dict)  # how many of each make one `unit`
    too_low: str = ""
    too_high: str = ""

    def read(self, text: str, notation: Notation = UNSETTLED) -> Any:
        reading, unit = self.read_with_unit(text, notation, notation.unit or self.unit)
        if reading.comparator:
            raise Refused(f"{quote(text)} is a limit, and an exact number is needed here.")
        value = self.standard(reading.value, unit)
        return int(value) if self.whole else value

    def read_with_unit(self, text: str, notation: Notation, unit: str) -> tuple[Reading, str]:
        """The value as typed, with its unit: the one typed after it, or else `unit`."""
        if DATE_BY_EXCEL.fullmatch(text):
            raise Refused(
                f"{quote(text)} looks like a number that Excel turned into a date. Export the column as text."
            )
        if self.summed and (sides := re.fullmatch(r"(\d+)\s*\+\s*(\d+)", text)):
            text = str(int(sides[1]) + int(sides[2]))
        match = NUMBER.fullmatch(text.replace("−", "-"))
        if not match or not (meanings := _interpretations(match[2])):
            raise Refused(f"{quote(text)} is not a number.")
        unit = self._unit_named(match[3], text) if match[3] else unit
        value = self._settle(text, meanings, notation, unit)
        return Reading(value, match[1].replace("≤", "<").replace("≥", ">")), unit

    def standard(self, value: float, unit: str) -> float:
        return round(value / self.other_units.get(unit, 1), 4) + 0.0

    def require_in_range(self, value: float) -> None:
        if not self.low <= value <= self.high:
            raise Refused(self._impossible(plain(value), value))

    def is_usual(self, value: float | Reading) -> bool:
        return self.usual is None or self.usual[0] <= float(value) <= self.usual[1]

    def write(self, value: Any) -> str:
        return plain(value)

    def say(self, value: Any) -> str:
        return f"{self.write(value)} {self.unit}".strip()

    def _unit_named(self, typed: str, text: str) -> str:
        units = [unit for unit in dict.fromkeys([self.unit, *self.other_units]) if unit]
        for unit in units:
            if unit.casefold() == typed.casefold():
                return unit
        raise Refused(f"{quote(text)} is not a number{' in ' if units else ''}{' or '.join(units)}.")

    def _settle(self, text: str, meanings: Mapping[str, float], notation: Notation, unit: str) -> float:
        mark = notation.decimal_mark or ""
        values = [meanings[mark]] if mark in meanings else sorted(set(meanings.values()))
        possible = [value for value in values if self.low <= self.standard(value, unit) <= self.high]
        if (
            self.whole
            and possible
            and not (possible := [value for value in possible if self.standard(value, unit).is_integer()])
        ):
            raise Refused(f"{quote(text)} is not a whole number.")
        if len(possible) > 1:
            raise AmbiguousNumber(
                f"{quote(text)} could be {' or '.join(map(plain, possible))}.", "Write it without a thousands mark."
            )
        if not possible:
            raise Refused(self._impossible(text, self.standard(values[0], unit)))
        return possible[0]

    def _impossible(self, text: str, value: float) -> str:
        span = f"{plain(self.low)} to {plain(self.high)} {self.unit}".strip()
        hint = self.too_high if value > self.high else self.too_low if value > 0 else ""
        if math.isfinite(value) and value in MISSING_CODES:
            hint = "If it is a code for missing, leave it blank."
        return f"{quote(text)} is outside the possible range, {span}. {hint}".strip()


@dataclass(frozen=True)
class Result(Number):
    """A measured number, which may come with `<` or `>`."""

    def read(self, text: str, notation: Notation = UNSETTLED) -> Reading:
        return self.converted(*self.read_with_unit(text, notation, notation.unit or self.unit))

    def converted(self, reading: Reading, unit: str) -> Reading:
        """From the unit in which it was given to this kind's own."""
        return Reading(self.standard(reading.value, unit), reading.comparator)

    def write(self, value: Any) -> str:
        return value.comparator + plain(value.value)

    def say_in(self, reading: Reading, unit: str | None) -> str:
        """In the unit that a clinic works in, if it has chosen one."""
        if not unit:
            return self.say(reading)
        shown = reading.value * self.other_units.get(unit, 1)
        return f"{reading.comparator}{plain(round(shown, 3 if shown < 1 else 2 if shown < 100 else 0))} {unit}"


def code_of(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


@dataclass(frozen=True)
class Choice:
    options: Mapping[str, str]
    synonyms: Mapping[str, str] = field(default_factory=dict)

    def read(self, text: str, notation: Notation = UNSETTLED) -> str:
        known = {code_of(option): option for option in self.options} | dict(self.synonyms)
        if code_of(text) not in known:
            raise Refused(f"{quote(text)} is not one of: {', '.join(self.options)}.")
        return known[code_of(text)]

    def write(self, value: Any) -> str:
        return str(value)

    def say(self, value: Any) -> str:
        return self.options[value]


@dataclass(frozen=True)
class Choices(Choice):
    """Several options joined by `+`: a set in the catalogue's order, or else one for each embryo."""

    is_set: bool = True

    def read(self, text: str, notation: Notation = UNSETTLED) -> str:
        codes = [Choice.read(self, part) for part in re.split(r"[+,;]", text)]
        if self.is_set:
            return "+".join(code for code in self.options if code in codes)
        return codes[0] if len(set(codes)) == 1 else "+".join(codes)

    def say(self, value: Any) -> str:
        return ", ".join(self.options[code] for code in value.split("+"))


class YesNo:
    def read(self, text: str, notation: Notation = UNSETTLED) -> bool:
        if code_of(text) in YES:
            return True
        if code_of(text) in NO:
            return False
        raise Refused(f"{quote(text)} is neither yes nor no.")

    def write(self, value: Any) -> str:
        return "yes" if value else "no"

    def say(self, value: Any) -> str:
        return self.write(value).capitalize()


class PositiveOrNegative(YesNo):
    """What a test showed. A level is not read, since each laboratory draws its own line."""

    def read(self, text: str, notation: Notation = UNSETTLED) -> bool:
        word = text.strip().casefold()
        if word in POSITIVE or word in YES:
            return True
        if word in NEGATIVE or word in NO:
            return False
        raise Refused(f"{quote(text)} is neither positive nor negative.")

    def say(self, value: Any) -> str:
        return "Positive" if value else "Negative"


@dataclass(frozen=True)
class Text:
    longest: int

    def read(self, text: str, notation: Notation = UNSETTLED) -> str:
        if len(text) > self.longest:
            raise Refused(f"{quote(text)} is longer than {self.longest} characters.")
        if not text.isprintable():
            raise Refused("It holds a line break or another character that cannot be shown.")
        return text

    def write(self, value: Any) -> str:
        return str(value)

    say = write


def id_key(patient_id: str) -> str:
    """IDs that differ only in letter case or spaces, or in how a keyboard stores the same letters, are one ID."""
    return "".join(unicodedata.normalize("NFKC", patient_id).split()).casefold()


@dataclass(frozen=True)
class Identifier(Text):
    def read(self, text: str, notation: Notation = UNSETTLED) -> str:
        if ROUNDED_BY_EXCEL.fullmatch(text):
            raise Refused(f"{quote(text)} looks like an ID that Excel has rounded. Export the column as text.")
        return super().read(text)


@dataclass(frozen=True)
class Category(Text):
    """A clinic's own word for something. Letter case makes no difference."""

    suggestions: tuple[str, ...] = ()

    def read(self, text: str, notation: Notation = UNSETTLED) -> str:
        word = " ".join(super().read(text).lower().split())
        return next((known for known in self.suggestions if known.lower() == word), word)
