from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Generic, NamedTuple, Self

from typing_extensions import TypedDict, TypeVar

from ivf.record.dates import Start
from ivf.record.problems import IMPOSSIBLE, UNREADABLE, Problem
from ivf.record.rows import Row
from ivf.record.values import Reading

AT_ONCE = 2000


class VisitRow(TypedDict, total=False, closed=True):
    """A row of the visits file. What is not known is left out."""

    patient_id: str
    cycle_id: str
    date: date

    follicles_left: tuple[float, ...]
    follicles_right: tuple[float, ...]
    endometrium_mm: Reading
    e2_pg_ml: Reading
    lh_iu_l: Reading
    progesterone_ng_ml: Reading
    dose_iu: float
    dose_ug: float
    leading_only: bool
    no_blood: bool
    next_visit: date

    age: float
    protocol: str
    amh_ng_ml: Reading
    afc: Reading


class Beside(NamedTuple):
    """The cells that are no part of a row, and that the inbox files. One that cannot be read is in `unread`."""

    patient_name: str = ""
    date_of_birth: Start | None = None
    dish_grades: str = ""
    dish_day: int | None = None
    dish_pgt: str = ""
    dish_states: str = ""
    transferred_numbers: str = ""
    unread: tuple[Problem, ...] = ()

    def is_given(self, name: str) -> bool:
        """Whether or not it can be read."""
        return bool(getattr(self, name)) or any(problem.column == name for problem in self.unread)


class Dispute(Problem):
    """The file has one value, and another was entered in the app."""


Cells = TypeVar("Cells", Row, VisitRow, default=Row)


@dataclass(slots=True)
class Line(Generic[Cells]):
    """One cycle or one visit of a file, with every problem that has been found in it."""

    number: int
    row: Cells
    problems: list[Problem] = field(default_factory=list)
    typed_grades: str = ""
    beside: Beside | None = None

    @property
    def is_rejected(self) -> bool:
        return bool(self.problems) and any(problem.severity is IMPOSSIBLE for problem in self.problems)

    def copy(self) -> Self:
        return type(self)(self.number, self.row.copy(), self.problems.copy(), self.typed_grades, self.beside)

    def reject(self, column: str | None, reason: str) -> None:
        self.problems.append(Problem(column, reason, IMPOSSIBLE))

    def reject_as_erased(self, column: str) -> None:
        """Her IDs and values must not come back in the report either."""
        self.row, self.problems = {}, []
        self.reject(column, "This patient's data was erased, and is not brought back.")

    def dispute(self, column: str, in_the_file: str, in_the_app: str | None) -> None:
        reason = f"The file has {in_the_file}, but {in_the_app or 'a blank'} was entered in the app, and is kept."
        self.problems.append(Dispute(column, reason, UNREADABLE))


VisitLine = Line[VisitRow]
AnyLine = Line | VisitLine
Each = TypeVar("Each")


def in_batches(lines: Sequence[Each]) -> Iterator[Sequence[Each]]:
    return (lines[start : start + AT_ONCE] for start in range(0, len(lines), AT_ONCE))
