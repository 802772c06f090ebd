"""Embryo grades: read as embryologists type them, written in one standard spelling, and said in words."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ivf.errors import Refused
from ivf.record.values import DATE_BY_EXCEL, quote

MOST_EMBRYOS = 100

CLEAVAGE, MORULA, EARLY, BLASTOCYST = "cleavage", "morula", "early", "blastocyst"
ZYGOTE, ARRESTED = "zygote", "arrested"
ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4, "V": 5}
QUALITY = {1: "the best", 2: "second best", 3: "third best", 4: "poor", 5: "the worst"}

DAY = re.compile(r"\(?(?<![A-Z])(?:DAY|D) ?([1-7])(?!\d)\)?")
SCHEME = re.compile(r"\(([145]) BEST\)")
REPEATED = re.compile(r"(\d\d?) ?[X×] ?(..+)|(..+?) ?[X×] ?(\d\d?)")
GARDNER = re.compile(r"(BLASTOCYST|BLAST|BL)?[ -]*([1-6])?[ -]*(?:([A-C])[ /-]*([A-C])?)?")
EARLY_BLASTOCYST = re.compile(r"EBL?|EARLY(?: BLASTOCYST| BLAST| BL)?|CAVITATING")
PRONUCLEI = re.compile(r"\(?(?<![A-Z\d])([0-4]) ?PN\)?")
ARRESTED_WORDS = re.compile(r"ARR|ARREST(?:ED)?|DEG|DEGEN|DEGENERATED?|ATRETIC|LYSED")
HATCHING = re.compile(r"HBL?")  # which some laboratories write for hatched, so its expansion is not known
MORULA_WORDS = re.compile(r"M|MOR|MORULA|CM|COMPACT(?:ING|ED)?(?: MORULA)?")
CELLS = re.compile(
    r"(?P<cells>\d\d?)[ -]*(?P<word>CELLS?|C)?[ /-]*"
    r"(?:(?:GRADE|GR|G)? ?(?:(?<!\d)(?P<number>[1-5])(?!\d| ?%)|(?P<roman>I{1,3}|IV|V)|(?P<letter>[A-D])))? ?"
    r"(?:F? ?(?<!\d)(?P<fragmentation>\d{1,3}) ?%(?: FRAG\w*)?)? ?(?P<evenness>EVEN|UNEVEN)?"
)


class Grade(NamedTuple):
    """What was seen of one embryo. A part that was not recorded is blank; with no stage, it is ungraded."""

    stage: str = ""
    day: int | None = None
    cells: int | None = None
    number: int | None = None
    best_number: int | None = None  # the scheme that `number` was given in
    fragmentation_pct: int | None = None
    evenness: str = ""
    expansion: int | None = None
    inner_cell_mass: str = ""
    trophectoderm: str = ""
    pronuclei: int | None = None  # on day 1
    hatching: bool = False  # or hatched, with no expansion given

    @property
    def rank(self) -> int | None:
        """The cleavage grade with 1 as the best, whatever the laboratory's scheme."""
        if self.number is None or self.best_number in (None, 1):
            return self.number
        return self.best_number + 1 - self.number

    @property
    def spelling(self) -> str:
        if self.stage == ZYGOTE:
            return f"{self.pronuclei}PN"
        return self._stage_spelling if self.pronuclei in (None, 2) else f"{self._stage_spelling} {self.pronuclei}PN"

    @property
    def _stage_spelling(self) -> str:
        if self.stage == CLEAVAGE:
            bare = self.number is None and self.fragmentation_pct is None
            cells = f"{self.cells}-cell" if bare else f"{self.cells}C{self.number or ''}"
            fragmentation = "" if self.fragmentation_pct is None else f"{self.fragmentation_pct}%"
            return " ".join(filter(None, [cells, fragmentation, self.evenness]))
        if self.hatching:
            return "HB"
        if self.stage == BLASTOCYST:
            prefix = "" if self.trophectoderm else "BL"
            return f"{prefix}{self.expansion or ''}{self.inner_cell_mass}{self.trophectoderm}"
        return {MORULA: "morula", EARLY: "EB", ARRESTED: "arrested"}.get(self.stage, "ungraded")

    @property
    def meaning(self) -> str:
        if self.stage == CLEAVAGE:
            parts = [
                f"{self.cells} cells",
                self.rank and f"grade {self.number} ({QUALITY[self.rank]})",
                self.fragmentation_pct is not None and f"{self.fragmentation_pct}% fragmentation",
                self.evenness,
            ]
        elif self.stage == BLASTOCYST:
            parts = [
                "Hatching or hatched blastocyst" if self.hatching else "Blastocyst",
                self.expansion and f"expansion {self.expansion}",
                self.trophectoderm and f"inner cell mass {self.inner_cell_mass}",
                self.trophectoderm and f"trophectoderm {self.trophectoderm}",
                self.inner_cell_mass and not self.trophectoderm and f"overall grade {self.inner_cell_mass}",
            ]
        else:
            named = {MORULA: "Morula", EARLY: "Early blastocyst", ARRESTED: "Arrested or degenerate", ZYGOTE: "Day 1"}
            parts = [named.get(self.stage, "Not graded")]
        if self.pronuclei is not None:
            parts.append({0: "no pronuclei", 1: "one pronucleus"}.get(self.pronuclei, f"{self.pronuclei} pronuclei"))
        return ", ".join(str(part) for part in parts if part)


NO_GRADE = Grade()


def as_last_seen(grades: Sequence[Grade]) -> Grade:
    """One embryo's latest grade, with how it fertilised if that was not normal."""
    if len(grades) <= 1:  # as for every embryo of a history file
        return grades[0] if grades else NO_GRADE
    last = max(grades, key=lambda grade: grade.day or 0)
    abnormal = [grade.pronuclei for grade in grades if grade.pronuclei not in (None, 2)]
    return last._replace(pronuclei=abnormal[0]) if abnormal else last


def write_grades(grades: Sequence[Grade]) -> str:
    """A reversed scheme is written out, so that another clinic reads the same meaning."""
    return "+".join(
        (f"D{grade.day} " if grade.day else "")
        + grade.spelling
        + (f" ({grade.best_number} best)" if grade.best_number not in (None, 1) else "")
        for grade in grades
    )


@lru_cache(maxsize=4096)
def read_grades(text: str, day: int | None = None, best_number: int = 1) -> tuple[Grade, ...]:
    """One grade for each embryo in `text`. A grade has a `day` only if it names one other than `day`."""
    grades: list[Grade] = []
    for part in re.split(r"[+,;&]", text):
        part, times = part.strip(), 1
        if repeated := REPEATED.fullmatch(part.upper()):
            part, times = repeated[2] or repeated[3], int(repeated[1] or repeated[4])
        if not part or not times:
            raise Refused(f"{quote(text)} has a gap where a grade should be. Write ungraded for an embryo without one.")
        grades += [_read_grade(part, day, best_number)] * times
    if len(grades) > MOST_EMBRYOS:
        raise Refused(f"There are more than {MOST_EMBRYOS} embryos.")
    return tuple(grades)


def _read_grade(typed: str, day: int | None, best_number: int) -> Grade:
    if DATE_BY_EXCEL.fullmatch(typed):
        raise Refused(
            f"{quote(typed)} looks like a grade such as 8/1 that Excel turned into a date. Export the column as text."
        )
    text = " ".join(typed.upper().split())
    if scheme := SCHEME.search(text):
        text, best_number = text.replace(scheme[0], ""), int(scheme[1])
    own_day = None
    if named := DAY.search(text):
        text, own_day = text.replace(named[0], " "), int(named[1])
    seen_on = own_day or day

    if fertilised := PRONUCLEI.search(text):
        text = text.replace(fertilised[0], " ")
    text = text.strip(" :-")
    grade = Grade(ZYGOTE) if fertilised and not text else _parts(text, typed, seen_on, best_number)
    if fertilised and (grade.stage == ZYGOTE or fertilised[1] != "2"):
        grade = grade._replace(pronuclei=int(fertilised[1]))
    if grade.stage in (EARLY, BLASTOCYST) and seen_on and seen_on < 4:
        raise Refused(f"{quote(typed)} is a blastocyst's grade, which is not possible on day {seen_on}.")
    return grade._replace(day=None if own_day == day else own_day)


def _parts(text: str, typed: str, day: int | None, best_number: int) -> Grade:
    if text == "UNGRADED":
        return Grade()
    if ARRESTED_WORDS.fullmatch(text):
        return Grade(ARRESTED)
    if HATCHING.fullmatch(text):
        return Grade(BLASTOCYST, hatching=True)
    if MORULA_WORDS.fullmatch(text):
        return Grade(MORULA)
    if EARLY_BLASTOCYST.fullmatch(text):
        return Grade(EARLY)

    gardner, cells = GARDNER.fullmatch(text), CELLS.fullmatch(text)
    if gardner and (gardner[1] or gardner[4]):
        return _blastocyst(gardner)
    if gardner and gardner[2] and gardner[3]:
        if day is None or day == 4:
            raise Refused(f"{quote(typed)} could be a blastocyst or {gardner[2]} cells. Give the day, or both letters.")
        if day > 4:
            return _blastocyst(gardner)
    if cells and not text.isdigit():
        return _cleavage(cells, typed, best_number)
    raise Refused(
        f"{quote(typed)} is not a grade that can be read. Write it like 4AA, 8C2, 8c 10%, morula, EB or arrested."
    )


def _blastocyst(match: re.Match[str]) -> Grade:
    expansion = int(match[2]) if match[2] else None
    return Grade(BLASTOCYST, expansion=expansion, inner_cell_mass=match[3] or "", trophectoderm=match[4] or "")


def _cleavage(match: re.Match[str], typed: str, best_number: int) -> Grade:
    cells = int(match["cells"])
    number = int(match["number"]) if match["number"] else ROMAN.get(match["roman"])
    if match["letter"]:  # A is the best in every laboratory
        number, best_number = "ABCD".index(match["letter"]) + 1, 1
    fragmentation = int(match["fragmentation"]) if match["fragmentation"] else None

    if match["word"] == "C" and number is None and fragmentation is None:
        raise Refused(f"{quote(typed)} could mean cells or grade C. Write {cells}-cell, or add the grade: {cells}C3.")
    if not 1 <= cells <= 32 or (fragmentation or 0) > 100:
        raise Refused(f"{quote(typed)} is not possible: an embryo has 1 to 32 cells and at most 100% fragmentation.")
    if number and 1 < best_number < number:
        raise Refused(f"{quote(typed)} is beyond this clinic's scheme, in which {best_number} is the best grade.")
    return Grade(
        CLEAVAGE,
        cells=cells,
        number=number,
        best_number=best_number if number else None,
        fragmentation_pct=fragmentation,
        evenness=(match["evenness"] or "").lower(),
    )


@lru_cache(maxsize=4096)  # a history has few distinct grades
def on_day(grade: Grade, day: int | None) -> Grade:
    return grade._replace(day=day)


@lru_cache(maxsize=4096)
def as_transferred(grades: tuple[Grade, ...], day: int | None) -> tuple[Grade, ...]:
    """Only a grade of another day than the transfer's names its day. There are none if nothing is known of any."""
    grades = tuple(on_day(grade, None) if grade.day == day else grade for grade in grades)
    return grades if any(grade.stage or grade.day for grade in grades) else ()
