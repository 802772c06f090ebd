"""The dish's columns of a history sheet. Each lists the embryos in the order of their numbers, joined by `+`."""

import re

from apps.embryos.models import Embryo
from apps.imports.reading.lines import Beside
from apps.inbox.reading.statements import Dish, DishEmbryo
from ivf.errors import Refused
from ivf.record.catalogue import PGT_RESULTS
from ivf.record.grades import MOST_EMBRYOS, read_grades
from ivf.record.values import Choice, quote

COLUMNS = ("dish_grades", "dish_day", "dish_pgt", "dish_states", "transferred_numbers")
PGT = Choice(PGT_RESULTS)
# Which were transferred is said by their numbers.
STATES = Choice(dict(Embryo.CHOSEN_IN_THE_GRID), {"transferred": "", "culture": "in_culture", "vitrified": "frozen"})


def read_dish(cycle_id: str, cells: Beside, transfer: dict[str, str], best_cleavage_grade: int) -> Dish:
    for problem in cells.unread:
        if problem.column in COLUMNS:
            raise Refused(f"{problem.column}: {problem.reason}")
    grades = _parts(cells.dish_grades)
    if len(grades) > MOST_EMBRYOS:
        raise Refused(f"There are more than {MOST_EMBRYOS} embryos.")
    days = [_day_of(grade, cells.dish_day, best_cleavage_grade) for grade in grades]
    results = _for_each(len(grades), cells.dish_pgt, "dish_pgt", PGT)
    states = _for_each(len(grades), cells.dish_states, "dish_states", STATES)
    numbers = [part.removesuffix(".0") for part in _parts(cells.transferred_numbers)]
    if not all(number.isdecimal() and len(number) < 4 for number in numbers):
        raise Refused(f"transferred_numbers: {quote(cells.transferred_numbers)} is not a list such as 1+3.")
    embryos = tuple(map(DishEmbryo, grades, days, results, states))
    return Dish(cycle_id, embryos, tuple(sorted(set(map(int, numbers)) - {0})), transfer)


def _parts(cell: str) -> list[str]:
    return [part.strip() for part in re.split(r"[+,;&]", cell)] if cell else []


def _day_of(typed: str, day: int | None, best_cleavage_grade: int) -> int:
    grade, *others = read_grades(typed, day, best_cleavage_grade)
    if others:
        raise Refused(f"dish_grades: write {quote(typed)} out, since an embryo's place in the list is its number.")
    if not (day := grade.day or day):
        raise Refused(f"dish_grades: the day of {quote(typed)} is not known. Give dish_day, or write it as in D5 4AA.")
    return day


def _for_each(count: int, cell: str, name: str, kind: Choice) -> list[str]:
    """One value stands for every embryo."""
    values = [kind.read(part) if part else "" for part in _parts(cell)] or [""]
    if len(values) not in (1, count):
        raise Refused(f"{name} has {len(values)} values, for {count} embryos in dish_grades.")
    return values if len(values) == count else values * count
