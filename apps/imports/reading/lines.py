from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ivf.record.catalogue import Row
from ivf.record.checks import Problem, Severity

AT_ONCE = 2000


class Dispute(Problem):
    """The file has one value, and another was entered in the app."""


@dataclass(slots=True)
class Line:
    """One cycle of a file, with every problem that has been found in it."""

    number: int
    row: Row = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    typed_grades: str = ""
    beside: Row | None = None  # her name, her birth date and her dish, if the inbox is to file them

    @property
    def is_rejected(self) -> bool:
        return bool(self.problems) and any(problem.severity is Severity.IMPOSSIBLE for problem in self.problems)

    def copy(self) -> "Line":
        return Line(self.number, self.row.copy(), self.problems.copy(), self.typed_grades, self.beside)

    def reject(self, column: str | None, reason: str) -> None:
        self.problems.append(Problem(column, reason, Severity.IMPOSSIBLE))

    def reject_as_erased(self, column: str) -> None:
        """Her IDs and values must not come back in the report either."""
        self.row, self.problems = {}, []
        self.reject(column, "This patient's data was erased, and is not brought back.")

    def dispute(self, column: str, in_the_file: str, in_the_app: str | None) -> None:
        reason = f"The file has {in_the_file}, but {in_the_app or 'a blank'} was entered in the app, and is kept."
        self.problems.append(Dispute(column, reason, Severity.UNREADABLE))


def in_batches(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    return (lines[start : start + AT_ONCE] for start in range(0, len(lines), AT_ONCE))
