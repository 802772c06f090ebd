from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ivf.fitting.columns import numbers
from ivf.motion.catalogue import FEATURES
from ivf.motion.report import MotionReport
from ivf.record.treatment import Treatment
from ivf.validation.interface import Learner, Progress, Sample, Table, column

LEAST_RECORDINGS = 40
LEAST_OF_AN_OUTCOME = 12  # so that every inner fold has both


def tabulate(treatments: Sequence[Treatment]) -> Table:
    """Its features are what is `measured`. Age is there for the rival alone."""
    measured = [each.measured for each in treatments]
    return {"age": numbers(treatments, "age"), **{name: column(measured, name) for name in FEATURES}}


@dataclass(frozen=True, kw_only=True)
class MotionLearner(Learner[MotionReport]):
    report_type: type[MotionReport] = MotionReport
    repeats: int = 10

    def needs(self, observed: Sequence[Mapping[str, float]], rows_are: str) -> dict[str, tuple[int, int]]:
        ongoing = sum(outcomes["ongoing"] == 1 for outcomes in observed)
        return {
            f"{rows_are} with a known outcome": (LEAST_RECORDINGS, len(observed)),
            f"{rows_are} before an ongoing pregnancy": (LEAST_OF_AN_OUTCOME, ongoing),
            f"{rows_are} before a failed transfer": (LEAST_OF_AN_OUTCOME, len(observed) - ongoing),
        }

    def validate(self, sample: Sample, active_method: str | None, progress: Progress) -> MotionReport:
        from ivf.motion.validation import validate  # scikit-learn takes a second to import

        return validate(self.methods, self.repeats, sample, active_method, progress)
