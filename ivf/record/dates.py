"""Dates as people write them. Old histories know a cycle's start, or a birth, only by its year."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from dateutil import parser

from ivf.errors import Ambiguous, Refused
from ivf.record.values import UNSETTLED, Notation, quote

Start = date | int

FIRST_IVF_YEAR = 1978
EXCEL_EPOCH, MAC_EPOCH = date(1899, 12, 30), date(1904, 1, 1)
GERMAN = {1: "januar jän jänner", 2: "februar", 3: "märz mär mrz", 5: "mai", 6: "juni", 7: "juli"}
GERMAN |= {10: "oktober okt", 12: "dezember dez"}
TIME = r"(?:[ T]\d{1,2}:\d\d.*)?"
YEAR = re.compile(r"(\d{4})(?:[.,]0+)?")
DAYS_BY_EXCEL = re.compile(r"(\d{5})(?:[.,]\d+)?")
YEAR_FIRST = re.compile(rf"(\d{{4}})([-./]?)(\d\d?)\2(\d\d?){TIME}")
EAST_ASIAN = re.compile(rf"(\d{{4}}) ?[年년](?: ?(\d\d?) ?[月월] ?(\d\d?) ?[日号일]?{TIME})?")
YEAR_LAST = re.compile(rf"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){TIME}")


def earliest_day(start: Start) -> date:
    return start if isinstance(start, date) else date(start, 1, 1)


def latest_day(start: Start) -> date:
    return start if isinstance(start, date) else date(start, 12, 31)


def said(day: Start) -> str:
    return f"{day.day} {day:%b %Y}" if isinstance(day, date) else str(day)


def in_days(count: int) -> str:
    return "1 day" if count == 1 else f"{count} days"


def is_before(one: Start | None, other: Start | None) -> bool:
    """For certain."""
    return one is not None and other is not None and latest_day(one) < earliest_day(other)


def has_passed(start: Start | None, wait: timedelta, today: date) -> bool:
    """An undated cycle comes from an old history, and is taken to be over."""
    return start is None or latest_day(start) + wait <= today


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """The order that a column's dates agree on. Dates written with points put the day first."""
    matches = [match for cell in cells if (match := YEAR_LAST.fullmatch(cell))]
    parts = [(int(match[1]), int(match[3])) for match in matches]
    # A typing error that is a date in neither order has no say.
    orders = {a > 12 for a, b in parts if 1 <= min(a, b) <= 12 < max(a, b) <= monthrange(2000, min(a, b))[1]}
    if not orders and matches and all(match[2] == "." for match in matches):
        return True
    return orders.pop() if len(orders) == 1 else None


class AmbiguousDate(Ambiguous):
    pass


class _Months(parser.parserinfo):
    """Excel writes a month's name in the language of its user."""

    MONTHS: list[Any] = [
        (*english, *GERMAN.get(number, "").split()) for number, english in enumerate(parser.parserinfo.MONTHS, 1)
    ]


class DateOrYear:
    def read(self, text: str, notation: Notation = UNSETTLED) -> Start:
        try:
            return self._checked(self._parse(text, notation), text)
        except (ValueError, OverflowError):
            raise Refused(f"{quote(text)} is not a date or a year. Write it as 2023-04-03.") from None

    def write(self, value: Any) -> str:
        return str(value)

    def say(self, value: Any) -> str:
        return said(value)

    def _checked(self, start: Start, text: str) -> Start:
        if not FIRST_IVF_YEAR <= earliest_day(start).year <= date.today().year + 2:
            raise Refused(f"{quote(text)} is before {FIRST_IVF_YEAR} or more than two years ahead.")
        return start

    def _parse(self, text: str, notation: Notation) -> Start:
        if year := YEAR.fullmatch(text):
            return int(year[1])
        if serial := DAYS_BY_EXCEL.fullmatch(text):
            return (MAC_EPOCH if notation.counts_from_1904 else EXCEL_EPOCH) + timedelta(days=int(serial[1]))
        if match := EAST_ASIAN.fullmatch(text):
            return date(*map(int, match.groups())) if match[2] else int(match[1])
        if (match := YEAR_FIRST.fullmatch(text)) and (match[2] or len(text) >= 8):
            return date(int(match[1]), int(match[3]), int(match[4]))
        if match := YEAR_LAST.fullmatch(text):
            return self._numeric(text, int(match[1]), int(match[3]), match[4], notation.day_first)
        # A part that the text leaves out would come from the default, and so differ between the two.
        first, second = (
            parser.parse(text, _Months(), default=default, dayfirst=True, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if first != second or not re.search(r"[^\W\d]{3}", text):
            raise ValueError(text)
        return first

    def _numeric(self, text: str, first: int, second: int, year: str, day_first: bool | None) -> date:
        if day_first is None and first != second and max(first, second) <= 12:
            raise AmbiguousDate(
                f"{quote(text)} could have the day or the month first, and the other dates do not settle it.",
                "Write the dates as 2023-04-03.",
            )
        day, month = (first, second) if day_first or first > 12 else (second, first)
        return date(parser.parserinfo().convertyear(int(year), century_specified=len(year) == 4), month, day)


class BirthDate(DateOrYear):
    def _checked(self, start: Start, text: str) -> Start:
        this_year = date.today().year
        if isinstance(start, date) and start.year > this_year and str(start.year) not in text and not text.isdigit():
            start = start.replace(year=start.year - 100)  # it was written with two digits
        if not this_year - 110 <= earliest_day(start).year <= this_year - 12:
            raise Refused(f"{quote(text)} cannot be a patient's date of birth.")
        return start


class Day(DateOrYear):
    """The day of an event, which a year alone does not give."""

    def _checked(self, start: Start, text: str) -> Start:
        if not isinstance(start, date):
            raise Refused(f"{quote(text)} is only a year. Write the day as 2023-04-03, or leave it blank.")
        return super()._checked(start, text)


class TimeOfDay:
    def read(self, text: str, notation: Notation = UNSETTLED) -> time:
        for spelling in ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p", "%I%p"):
            try:
                return datetime.strptime(text.replace(" ", ""), spelling).time().replace(second=0)
            except ValueError:
                continue
        raise Refused(f"{quote(text)} is not a time of day. Write it as 21:30.")

    def write(self, value: Any) -> str:
        return f"{value:%H:%M}"

    say = write
