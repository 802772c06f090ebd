"""The command lines of the web server and the workers, whether they start together or apart."""

import fcntl
import os
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

from django.conf import settings
from django.db import connection

from apps.jobs.models import Queue
from ivf.errors import Refused
from ivfclinic.data_folder import HANDED_DOWN

LOOPBACK = "127.0.0.1"
HOME = Path(__file__).resolve().parent.parent
STOPPING_SECONDS = 3


def claim_data_folder() -> int:
    """A lock that lasts as long as any process has this descriptor. One that is stopping is waited for."""
    lock = os.open(settings.DATA / "serve.lock", os.O_RDWR | os.O_CREAT)
    deadline = time.monotonic() + STOPPING_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise Refused(f"ivfclinic is already serving {settings.DATA}. Use it, or stop it first.") from None
            time.sleep(0.1)
        else:
            os.set_inheritable(lock, True)
            return lock


def listen(host: str, port: int) -> socket.socket:
    if host not in (LOOPBACK, "localhost") and not settings.PUBLIC_URL:
        raise Refused(
            f"Listening on {host} would send patients' data over the network unencrypted. "
            "Put a TLS proxy in front, and set IVFCLINIC_URL to its https address."
        )
    try:
        return socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        raise Refused(f"Port {port} cannot be used ({error}). Choose another with --port.") from None


def web(listener: socket.socket, processes: int = 2) -> list[str]:
    listener.set_inheritable(True)
    # With no connection kept alive, a process that makes way for another cuts nobody off.
    return _python(
        f"gunicorn ivfclinic.wsgi --bind fd://{listener.fileno()} --workers {processes} --threads 8"
        " --preload --config python:ivfclinic.web_server --keep-alive 0 --graceful-timeout 2"
        " --no-control-socket --log-level warning"
    )


def worker(queue: str, processes: int = 2) -> list[str]:
    """Training yields the processor to pages and recordings, which someone is waiting for."""
    command = _python(f"ivfclinic.celery {queue} {processes}")
    return ["nice", *command] if queue == Queue.TRAINING else command


def feeds() -> list[list[str]]:
    """One process for the listeners and the watched folder, or none while they are all off."""
    return [_python("ivfclinic feeds")] if settings.FEEDS.doors else []


def supervisor() -> list[str]:
    return _python("ivfclinic.supervisor")


def become(command: list[str], **variables: str) -> NoReturn:
    """In place of this process, so that a service manager's signals reach it, and Django's memory is handed back."""
    # It starts in the package's folder, so it is given absolute paths.
    paths = {"IVFCLINIC_DATA": settings.DATA, "IVFCLINIC_STORE": settings.STORAGES["default"]["OPTIONS"]["location"]}
    paths["IVFCLINIC_INBOX"] = settings.FEEDS.folder
    variables |= {name: str(path) for name, path in paths.items() if isinstance(path, Path)}
    variables[HANDED_DOWN] = settings.SECRET_KEY  # so that a process that replaces another has the same
    connection.close()
    os.chdir(HOME)
    os.execvpe(command[0], command, os.environ | variables)


def _python(arguments: str) -> list[str]:
    return [sys.executable, "-m", *arguments.split()]
