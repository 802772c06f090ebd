"""The embryos that a cycle has transferred, or can choose from."""

from collections.abc import Sequence
from typing import NamedTuple

from ivf.record.grades import Grade, on_day
from ivf.record.treatment import Treatment


class Candidate(NamedTuple):
    """An embryo that is, or could be, transferred."""

    grade: Grade = Grade()
    pgt: str = "untested"
    egg_age: float | None = None
    doubted_egg_age: float | None = None  # on record, but contradicted by the cycle that made it

    @property
    def is_mosaic(self) -> bool:
        return self.pgt.startswith("mosaic")

    @property
    def is_ungraded(self) -> bool:
        return not self.grade.stage

    @property
    def has_doubtful_fertilisation(self) -> bool:
        return self.grade.pronuclei in (0, 1)

    @property
    def goes_alone(self) -> bool:
        """A pregnancy from it needs prenatal testing, which a twin would confuse."""
        return self.is_mosaic or self.has_doubtful_fertilisation


class Case(NamedTuple):
    """A cycle with either the embryos chosen for it or, for planning, all those available."""

    treatment: Treatment
    embryos: Sequence[Candidate]
    reserve: Sequence[Candidate] = ()  # from the same retrieval and frozen already


def embryos_of(treatment: Treatment) -> list[Candidate]:
    grades = treatment.transfer.embryo_grades or (Grade(),) * (treatment.transfer.embryos_transferred or 0)
    results = (treatment.transfer.pgt or "untested").split("+")
    day, egg_ages = treatment.transfer.transfer_day, (treatment.work_up.egg_age, treatment.work_up.doubted_egg_age)
    return [
        Candidate(grade if grade.day else on_day(grade, day), results[position % len(results)], *egg_ages)
        for position, grade in enumerate(grades)
    ]


def egg_age_of(treatment: Treatment, embryo: Candidate) -> float:
    return embryo.egg_age or treatment.age_of_undated_eggs
