"""A page's banner, advice and panels ask for the same records. While it is only being read, they are read once."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

from django.http import HttpRequest, HttpResponse

Keys = TypeVarTuple("Keys")
T = TypeVar("T")
View = Callable[[HttpRequest], HttpResponse]

_read: ContextVar[dict[Hashable, Any] | None] = ContextVar("read_for_this_page", default=None)


def middleware(view: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        token = _read.set({} if request.method == "GET" else None)
        try:
            return view(request)
        finally:
            _read.reset(token)

    return respond


def once_a_page(read: Callable[[*Keys], T]) -> Callable[[*Keys], T]:
    """Its callers share the result, so none may change it."""

    @wraps(read)
    def shared(*keys: *Keys) -> T:
        if (kept := _read.get()) is None:
            return read(*keys)
        if (read, keys) not in kept:
            kept[read, keys] = read(*keys)
        return kept[read, keys]

    return shared


def read_afresh() -> None:
    """Forget what has been read so far."""
    if kept := _read.get():
        kept.clear()


def stop_sharing() -> None:
    """For the rest of a request that turns out to write."""
    _read.set(None)
