"""Claims and runs a job."""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.conf import settings
from django.db import Error, connection
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from apps.jobs.models import Job
from ivf.errors import Refused
from ivfclinic.plumbing.outages import DATABASE_AWAY, DATABASE_BUSY, outage, unexpected

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 3

State = Job.State


class Ending(NamedTuple):
    state: Job.State
    result_url: str = ""
    failure: str = ""


def run_apart(job_id: int) -> None:
    """In a process of its own, which can be stopped, can crash alone, and hands back all its memory."""
    waiting = Job.objects.filter(pk=job_id, state=State.QUEUED).exists()
    connection.close()
    if not waiting:
        return
    with subprocess.Popen(
        [sys.executable, "-m", "ivfclinic", "run_job", str(job_id)], stdin=subprocess.PIPE
    ) as process:
        try:
            process.wait(settings.JOB_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            failure = f"It was stopped after running for {settings.JOB_SECONDS // 60} minutes."
            Job.objects.unfinished().filter(pk=job_id).update(state=State.FAILED, step="", failure=failure)


def run(job_id: int) -> None:
    """A job whose ending cannot be written goes quiet, and so is requeued by the sweep."""
    try:
        _attempt(job_id)
    except Error as error:
        logger.warning("Job %s was cut short, and will be tried again. %s", job_id, outage(error))


def _attempt(job_id: int) -> None:
    """The claim is a conditional update, so a message delivered twice runs the job once."""
    claimed = Job.objects.filter(pk=job_id, state=State.QUEUED).update(
        state=State.RUNNING, attempts=F("attempts") + 1, last_seen_at=Now()
    )
    if not claimed:
        return
    job = Job.objects.get(pk=job_id)
    # Once a later attempt has taken over, this one's updates match nothing.
    attempt = Job.objects.filter(pk=job_id, state=State.RUNNING, attempts=job.attempts)
    with _heartbeat(attempt):
        ending = _work(job, attempt)
    progress = 1 if ending.state == State.DONE else F("progress")
    attempt.update(**ending._asdict(), progress=progress, step="", last_seen_at=Now())


def _work(job: Job, attempt: QuerySet[Job]) -> Ending:
    def progress(share: float, step: str) -> None:
        attempt.update(progress=share, step=step, last_seen_at=Now())

    try:
        return Ending(State.DONE, result_url=import_string(job.task)(job, progress, **job.arguments))
    except Refused as refusal:
        return Ending(State.FAILED, failure=str(refusal))
    except Exception as error:
        if (cause := outage(error)) in (DATABASE_AWAY, DATABASE_BUSY):
            raise
        logger.exception("Job %s failed.", job.pk)
        failure = f"{cause} Try again once that is put right." if cause else unexpected(error)
        return Ending(State.FAILED, failure=failure)


@contextmanager
def _heartbeat(attempt: QuerySet[Job]) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            try:
                attempt.update(last_seen_at=Now())
            except Error:  # the database is busy or restarting: the next beat connects anew
                connection.close()
        connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
