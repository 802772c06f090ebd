"""Reads a column of pregnancy tests, in which a dash and a 1 mean what the other cells say that they mean."""

from collections.abc import Iterable

from ivf.errors import Refused
from ivf.record.catalogue import Field
from ivf.record.problems import Problem, Severity
from ivf.record.values import NEGATIVE, NO, NUMBER, YES, quote

DASHES = ("-", "–", "—", "−")


def read_tests(field: Field, texts: dict[str, str]) -> dict[str, bool | Problem]:
    """From the text of each distinct cell to its meaning. A cell that is a blank is left out.

    A dash is negative beside "+", and a blank beside another word for negative. Otherwise it could be either.
    """
    words = {text.casefold() for text in texts.values()}
    dash_is_blank, are_levels = not words.isdisjoint(NEGATIVE | NO), holds_levels(words)

    def read(text: str) -> bool:
        if text in DASHES and "+" in words:
            return False
        if text in DASHES:
            raise Refused(f"{quote(text)} could be negative or not done. Say which in the mapping's codes.")
        if are_levels and NUMBER.fullmatch(text):
            raise Refused(f"{quote(text)}: this column has hCG levels, or codes. Positive or negative is needed.")
        return bool(field.kind.read(text))

    meanings: dict[str, bool | Problem] = {}
    for cell, text in texts.items():
        if text in DASHES and dash_is_blank:
            continue
        try:
            meanings[cell] = read(text)
        except Refused as refusal:
            meanings[cell] = Problem(field.name, str(refusal), Severity.UNREADABLE)
    return meanings


def holds_levels(texts: Iterable[str]) -> bool:
    """Among levels, 1 is a negative test and not a yes."""
    return any(NUMBER.fullmatch(text) and text not in YES and text not in NO for text in texts)
