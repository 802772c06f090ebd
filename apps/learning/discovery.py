from collections.abc import Iterator, MutableMapping
from importlib import import_module
from typing import TypeVar

from django.apps import apps
from django.utils.module_loading import autodiscover_modules, module_has_submodule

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

    def lowest_first(self) -> Iterator[Entry]:
        """For a search, which then imports no app above the one that has what it wants."""
        for app in reversed(list(apps.get_app_configs())):
            if not self._is_complete and module_has_submodule(app.module, self._module):
                import_module(f"{app.name}.{self._module}")
                yield from list(self._entries.values())
        yield from self.values()

    def _all(self) -> dict[str, Entry]:
        if not self._is_complete:
            autodiscover_modules(self._module)
            self._is_complete = True
        return self._entries
