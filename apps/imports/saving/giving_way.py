"""SQLite keeps no queue of writers, so one long write after another could keep a page out for all of them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

# A writer who has waited over 50 ms looks again within half the time waited so far, and always within this.
PAUSE_SECONDS = 0.1


class GivingWay:
    """Between two writes, everyone gets a look. If anyone has been writing, they get as long as the last write took."""

    def __init__(self) -> None:
        self._ended_at, self._took, self._others_mark = 0.0, 0.0, 0

    @contextmanager
    def after_others(self) -> Iterator[None]:
        if connection.vendor == "sqlite":
            self._wait(min(self._took / 2, PAUSE_SECONDS))
            if _mark_of_others() != self._others_mark:
                self._wait(self._took)
        start = time.monotonic()
        yield
        self._ended_at = time.monotonic()
        self._took = self._ended_at - start
        if connection.vendor == "sqlite":
            self._others_mark = _mark_of_others()

    def _wait(self, seconds: float) -> None:
        time.sleep(max(0, self._ended_at + seconds - time.monotonic()))


def _mark_of_others() -> int:
    """It changes whenever another connection commits."""
    with connection.cursor() as cursor:
        return int(cursor.execute("PRAGMA data_version").fetchone()[0])
