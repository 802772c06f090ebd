from collections.abc import Iterator, MutableMapping
from typing import TypeVar

from django.utils.module_loading import autodiscover_modules

Entry = TypeVar("Entry")


class Registry(MutableMapping[str, Entry]):
    """What each app's module of this name registers, in the order of the entries' names.

    The modules are imported when it is first read, since they bring in all the models, which most commands never use.
    """

    def __init__(self, module: str) -> None:
        self._module, self._is_complete = module, False
        self._entries: dict[str, Entry] = {}

    def __setitem__(self, name: str, entry: Entry) -> None:
        self._entries[name] = entry

    def __delitem__(self, name: str) -> None:
        del self._entries[name]

    def __getitem__(self, name: str) -> Entry:
        return self._all()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._all()))

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, Entry]:
        if not self._is_complete:
            autodiscover_modules(self._module)
            self._is_complete = True
        return self._entries
