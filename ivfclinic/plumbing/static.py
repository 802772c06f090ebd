"""Every page links to the same few static files, whose addresses are slow to work out."""

from functools import cache
from typing import Any

from django.contrib.staticfiles.storage import StaticFilesStorage


class StaticFiles(StaticFilesStorage):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._address_of = cache(super().url)

    def url(self, name: str | None) -> str:
        return self._address_of(name)
