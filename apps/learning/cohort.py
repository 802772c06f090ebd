"""The cycles that a question can learn from, and why the others are left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from apps.embryos.history import history
from apps.learning.registry import QUESTIONS, Question
from ivf.record.as_of import complete
from ivf.record.treatment import Treatment

LEAST_PATIENTS = 20


class Census(NamedTuple):
    """How much a question has to learn from."""

    usable: int
    left_out: Mapping[str, int]
    shortfall: str


@dataclass
class Cohort:
    question: Question
    rows: list[Treatment] = field(default_factory=list)
    observed: list[Mapping[str, float]] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # how many for each reason, most first

    @property
    def shortfall(self) -> str:
        """A sentence on what is missing before training can start, or blank."""
        learner, rows_are = self.question.learner, self.question.rows_are
        if learner is None:
            return (
                f"This question is not learnt from the clinic's data: it is answered by {self.question.reference_name}."
            )
        patients = len({each.patient_id for each in self.rows})
        needs = learner.needs(self.observed, rows_are) | {"different patients": (LEAST_PATIENTS, patients)}
        for what, (needed, found) in needs.items():
            if found < needed:
                return f"Training needs {needed} {what}. The clinic has {found}, and so needs {needed - found} more."
        return ""


def clinic_treatments() -> list[Treatment]:
    return complete(history().values())


def select_cohort(question: Question, rows: Sequence[Treatment], today: date) -> Cohort:
    cohort, reasons = Cohort(question), Counter[str]()
    rows = question.gather(rows)
    for row, observed in zip(rows, question.observe(rows, today), strict=True):
        if isinstance(observed, str):
            reasons[observed] += 1
        else:
            cohort.rows.append(row)
            cohort.observed.append(observed)
    cohort.left_out = dict(reasons.most_common())
    return cohort


def census(today: date) -> dict[str, Census]:
    """By question."""
    rows = clinic_treatments()
    cohorts = {name: select_cohort(question, rows, today) for name, question in QUESTIONS.items()}
    return {name: Census(len(cohort.rows), cohort.left_out, cohort.shortfall) for name, cohort in cohorts.items()}
