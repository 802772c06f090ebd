"""A worker. It starts without Celery's command line, which would add a tenth to its memory."""

import os
import socket
import sys

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ivfclinic.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # they would load every page into a process that serves none

from apps.jobs.broker import app
from apps.jobs.consumer import Upkeep

app.steps["consumer"].add(Upkeep)

if __name__ == "__main__":
    queue, jobs_at_once = sys.argv[1:]
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    worker = app.Worker(
        queues=[queue], concurrency=int(jobs_at_once), hostname=f"{queue}@{socket.gethostname()}", **alone
    )
    worker.start()
    sys.exit(worker.exitcode)
