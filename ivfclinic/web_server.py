"""gunicorn's hooks."""

import resource
import sys
import time
from contextlib import suppress
from typing import Any

MOST_MEGABYTES = 200  # above what tracking a recording takes, or its result would be shown by a cold process
LINGER_SECONDS = 5
UNITS_IN_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10

_under_way: set[int] = set()


def pre_request(worker: Any, request: Any) -> None:
    _under_way.add(id(request))


def post_request(worker: Any, request: Any, environ: dict[str, Any]) -> None:
    """Python keeps much of the memory that a large export took, so that process makes way for another."""
    _read_the_rest(environ)
    _under_way.discard(id(request))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / UNITS_IN_A_MEGABYTE
    if peak > MOST_MEGABYTES and not _under_way:
        worker.alive = False


def _read_the_rest(environ: dict[str, Any]) -> None:
    """Of an upload that was refused early. Closing on it would reset the proxy, which then says 502 and not why."""
    if "gunicorn.socket" not in environ:  # the request could not be understood
        return
    deadline = time.monotonic() + LINGER_SECONDS
    with suppress(OSError):
        environ["gunicorn.socket"].settimeout(LINGER_SECONDS)
        while environ["wsgi.input"].read(2**16) and time.monotonic() < deadline:
            pass
