"""Methods that are only compared, and never serve. No question imports them: an app adds them to its learner."""

# The most that they learn from in each fold. Trees are the slow ones.
ROWS_FOR_TREES, ROWS_FOR_THE_OTHERS = 2000, 10_000
