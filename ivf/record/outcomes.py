"""What the steps of a transfer's outcome say about each other."""

from functools import lru_cache
from typing import Any

from ivf.record.catalogue import OUTCOME_COUNTS, OUTCOME_STEPS
from ivf.record.rows import Row, known_columns, outcome_in
from ivf.record.sections import Outcome

# A clinic writes nothing more after one of these, since there is nothing to look for.
ENDINGS = {"hcg_positive": "a negative pregnancy test", "sacs": "a scan with no sac"}
# All that `with_implied` reads.
DECIDING = (*OUTCOME_STEPS, "pregnancy_loss")
# Of a cycle that failed before any transfer.
NO_PREGNANCY = Row(heartbeats=0, ongoing=0, live_births=0)


def ending_of(outcome: Outcome) -> str | None:
    """The name of the step that showed that there is no pregnancy."""
    if outcome.hcg_positive == 0:
        return "hcg_positive"
    return "sacs" if outcome.sacs == 0 else None


def implied(outcome: Outcome) -> tuple[str, ...]:
    """The counts that must be 0: every later one after a negative test or a scan with no sac, and births after a loss.

    This is worked out and never stored, so that correcting the test takes it back.
    """
    if ending := ending_of(outcome):
        return OUTCOME_STEPS[OUTCOME_STEPS.index(ending) + 1 :]
    if outcome.pregnancy_loss:
        return OUTCOME_COUNTS if outcome.pregnancy_loss == "ectopic" else ("live_births",)
    return ()


def with_implied(outcome: Outcome) -> Outcome:
    if not (names := implied(outcome)):
        return outcome
    counts: dict[str, Any] = {name: getattr(outcome, name) or 0 for name in names}
    return outcome._replace(**counts)


@lru_cache(maxsize=1024)  # a whole clinic has few distinct ones
def decided_by(*steps: int | str | None) -> Outcome:
    """From the values of `DECIDING`, as a query gives them."""
    return with_implied(outcome_in(known_columns(DECIDING, steps)))
