"""Python's collector of reference cycles goes through every live object again and again while more are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building a whole clinic's rows, which hold no cycles, in a process that does nothing else."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
