"""An ovary's follicles, as staff write them: `18 17 15.5 12(3)`, with `18x16` or `9/7` for one measured twice."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from ivf.errors import Refused
from ivf.record.stimulation import FOLLICLE, MOST_FOLLICLES
from ivf.record.values import DATE_BY_EXCEL, UNSETTLED, AmbiguousNumber, Notation, plain, quote

NONE_SEEN = frozenset({"0", "0.0", "none", "nil"})
LONGEST_LIST = 2000  # characters
LEAST_BESIDE_AN_X = 10  # mm: a smaller number may be how many there are
DIAMETER = r"\d+(?:\.\d+)?"
ENTRY = re.compile(rf"({DIAMETER}(?:/{DIAMETER}|(?:x{DIAMETER}){{1,2}})?)(?:\((\d+)\))?", re.ASCII)
HOW = "Write diameters in mm with spaces between, such as 18 15.5 12(3), where 12(3) is three of 12."


class Follicles:
    """Each follicle's mean diameter in mm, the largest first."""

    def read(self, text: str, notation: Notation = UNSETTLED) -> tuple[float, ...]:
        text = text.strip()
        if text.casefold() in NONE_SEEN:
            return ()
        if len(text) > LONGEST_LIST:
            raise Refused(f"An ovary can have at most {MOST_FOLLICLES} follicles.")
        if DATE_BY_EXCEL.fullmatch(text) and re.search(r"[^\W\d]|\d{4}", text):
            raise Refused(f"{quote(text)} looks like a follicle that Excel turned into a date. Export it as text.")
        sizes: list[float] = []
        for entry in _entries(text, notation):
            size, count = _read_entry(entry)
            if len(sizes) + count > MOST_FOLLICLES:
                raise Refused(f"An ovary can have at most {MOST_FOLLICLES} follicles.")
            sizes += [size] * count
        if not sizes:
            raise Refused(f"{quote(text)} holds no follicle. {HOW}")
        return tuple(sorted(sizes, reverse=True))

    def write(self, value: Sequence[float]) -> str:
        return " ".join(map(plain, sorted(value, reverse=True))) or "0"

    def say(self, value: Sequence[float]) -> str:
        counts = Counter(sorted(value, reverse=True))
        return " ".join(plain(size) + (f"({count})" if count > 1 else "") for size, count in counts.items()) or "none"


FOLLICLES = Follicles()


def has_decimal_commas(lists: Iterable[str]) -> bool:
    """Whether a column shows it, by a list such as `18 15,5`."""
    return any(len(words := _words(text)) > 1 and any(map(_has_decimal_comma, words)) for text in lists)


def _words(text: str) -> list[str]:
    text = re.sub("[×*х]", "x", " ".join(text.casefold().replace("mm", " ").split()))
    text = re.sub(r" ?([x/(]) ?", r"\1", text).replace(" )", ")")
    return [word.strip(",") for word in re.split(r"[ ;]|(?<=\))", text) if word.strip(",")]


def _has_decimal_comma(word: str) -> bool:
    return "," in word and all(re.fullmatch(r"\d+(,\d)?", part) for part in re.split("[x/]", word.split("(")[0]))


def _entries(text: str, notation: Notation) -> Iterable[str]:
    """A comma parts two follicles, or is a decimal mark. Where it could be either, nothing is guessed."""
    words = _words(text)
    for word in words:
        if "," not in word:
            yield word
        elif _has_decimal_comma(word) and _commas_are_decimal(word, words, notation):
            yield word.replace(",", ".")
        elif _may_hide_a_decimal(word, words, notation):
            doubt = f"In {quote(word)}, a comma could be a decimal mark or part two follicles."
            way_out = "Write spaces between follicles, and a point in 15.5."
            can_be_settled = notation.decimal_mark is None and _has_decimal_comma(word)
            raise AmbiguousNumber(doubt, way_out) if can_be_settled else Refused(f"{doubt} {way_out}")
        else:
            yield from filter(None, word.split(","))


def _commas_are_decimal(word: str, words: Sequence[str], notation: Notation) -> bool:
    is_measured_twice = word.count(",") > 1
    return is_measured_twice or notation.decimal_mark == "," or (len(words) > 1 and "." not in "".join(words))


def _may_hide_a_decimal(word: str, words: Sequence[str], notation: Notation) -> bool:
    if "." in word:
        return False
    is_one_number = bool(re.fullmatch(r"\d+,\d\d?", word))
    if _has_decimal_comma(word) or (is_one_number and (len(words) > 1 or notation.decimal_mark == ",")):
        return True
    return bool(re.search(r"\d,5,\d\d", word))


def _read_entry(entry: str) -> tuple[float, int]:
    """Its mean diameter, and how many follicles have it."""
    if not (match := ENTRY.fullmatch(entry)):
        raise Refused(f"{quote(entry)} is not a follicle. {HOW}")
    diameters = [float(each) for each in re.split("[x/]", match[1])]
    if "x" in entry and min(diameters) < LEAST_BESIDE_AN_X:
        raise Refused(
            f"{quote(entry)} could be one follicle measured twice, or several of one size. "
            "Write 12/9 for one of 12 by 9 mm, and 12(3) for three of 12 mm."
        )
    for diameter in diameters:
        FOLLICLE.require_in_range(diameter)
    if (count := int(match[2] or 1)) == 0:
        raise Refused(f"{quote(entry)} counts no follicle. Leave it out.")
    return round(fmean(diameters), 2), count
