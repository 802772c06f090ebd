"""Says in words when the trouble is the machine's and not the product's: pages, API, jobs and commands all ask here."""

import errno

from django.db import InterfaceError, OperationalError

DISK_FULL = "The server's disk is full."
DATABASE_AWAY = "The database is not answering."
DATABASE_BUSY = "Another save is taking too long."
STORE_AWAY = "The store of uploads and models is not answering, or has refused the request."


def outage(error: BaseException | None) -> str:
    """Blank for any other error."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OperationalError | InterfaceError):
        code = getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "sqlstate", None)
        if code in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"):
            return DISK_FULL
        if code in ("SQLITE_BUSY", "55P03"):
            return DATABASE_BUSY
        return "" if code == "SQLITE_ERROR" else DATABASE_AWAY  # that one is a faulty query
    return STORE_AWAY if type(error).__module__.startswith(("boto", "s3transfer")) else ""


def unexpected(error: Exception) -> str:
    """For any other. Its message may quote a patient's data."""
    return f"An unexpected error stopped it ({type(error).__name__}). The server's log says where."
