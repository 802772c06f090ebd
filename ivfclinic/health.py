"""Whether each part of the installation is working. It says nothing of patients, so it needs no sign-in."""

from typing import NamedTuple

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, JsonResponse

from apps.clinic import files
from apps.clinic.access import PUBLIC, allow
from apps.inbox.models import Feed
from apps.jobs.models import Queue, Watch
from ivfclinic import data_folder, environment
from ivfclinic.plumbing import turns

PARTS = ("database", "writes", "store", "disk", "secret", "broker", *Queue.values, "feeds")


class Report(NamedTuple):
    working: dict[str, bool]  # by part

    @property
    def status(self) -> str:
        """Without its database the clinic is down. Without anything else, pages still work."""
        if not self.working["database"]:
            return "down"
        return "ok" if all(self.working.values()) else "degraded"

    def to_json(self) -> dict[str, str | bool]:
        return {"status": self.status, **self.working}


def report() -> Report:
    try:
        served = Watch.served_queues()
        writes = not turns.is_stuck()
        feeds = _feeds()
    except Error:
        served, writes = None, False
        feeds = {"feeds": False} if settings.FEEDS.doors else {}
    found = {
        "database": served is not None,
        "writes": writes,
        "store": not files.store_trouble(),
        "disk": files.has_room(0),
        "secret": bool(environment.secret()) or data_folder.has_secret(settings.DATA, settings.SECRET_KEY),
    }
    queues = {queue: queue in (served or ()) for queue in Queue.values}
    return Report(found | {"broker": not broker_trouble()} | queues | feeds)


def _feeds() -> dict[str, bool]:
    """Nothing while they are off. Otherwise whether all are open, and whether each has delivered lately."""
    if not (feeds := Feed.turned_on()):
        return {}
    return {"feeds": all(feed.is_open for feed in feeds)} | {f"{feed.door}_feed": not feed.is_quiet for feed in feeds}


@allow(PUBLIC)
def health(request: HttpRequest) -> JsonResponse:
    found = report()
    return JsonResponse(found.to_json(), status=200 if found.working["database"] else 503)


def broker_trouble() -> str:
    """Why it cannot be used, or blank."""
    if not settings.REDIS_URL:
        return ""
    import redis  # slow to import, and the embedded queue has no use for it

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=None) as broker:
            broker.ping()
    except redis.RedisError as error:
        return "refuses the password" if isinstance(error, redis.AuthenticationError) else "is not answering"
    return ""
