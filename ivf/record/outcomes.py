"""What the steps of a transfer's outcome say about each other."""

from collections.abc import Iterable

from ivf.record.catalogue import OUTCOME_COUNTS, OUTCOME_STEPS, Row

# A clinic writes nothing more after one of these, since there is nothing to look for.
ENDINGS = {"hcg_positive": "a negative pregnancy test", "sacs": "a scan with no sac"}
# All that `with_implied` reads.
DECIDING = (*OUTCOME_STEPS, "pregnancy_loss")


def recorded(names: Iterable[str], values: Iterable[object]) -> Row:
    """`None` and a blank are unknown."""
    return {name: value for name, value in zip(names, values, strict=True) if value is not None and value != ""}


def ending_of(steps: Row) -> str | None:
    """The name of the step that showed that there is no pregnancy."""
    for name in ENDINGS:
        if steps.get(name) == 0:
            return name
    return None


def implied(steps: Row) -> dict[str, int]:
    """After a negative test or a scan with no sac, every later count is 0. After a loss, there is no birth.

    This is worked out and never stored, so that correcting the test takes it back.
    """
    if ending := ending_of(steps):
        return dict.fromkeys(OUTCOME_STEPS[OUTCOME_STEPS.index(ending) + 1 :], 0)
    if "pregnancy_loss" in steps:
        return dict.fromkeys(OUTCOME_COUNTS if steps["pregnancy_loss"] == "ectopic" else ["live_births"], 0)
    return {}


def with_implied(row: Row) -> Row:
    return zeros | row if (zeros := implied(row)) else row
