"""Writes an item's values over those of its earlier version, and over nobody else's without asking."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isclose
from typing import Any

import msgspec

from apps.clinic.models import User
from apps.cycles.results import Typed
from apps.inbox.filing.places import Place, Value, Values
from apps.inbox.filing.questions import ask
from apps.inbox.models import Hold, Item
from ivf.record.values import Reading

ROUNDING = 0.01  # a value that was typed from the same report may differ by this share


@dataclass(frozen=True)
class Filing:
    place: Place
    written: Mapping[str, object]  # as JSON
    found: Mapping[str, object]  # what was there already, and agreed


def put(item: Item, place: Place, values: Values, by: User | None, typed: Typed | None = None) -> bool:
    """Returns whether her record changed. Among `values`, `None` says that the item leaves no room for one."""
    last = _filing(item)
    has_moved = bool(last and last.place != place) and take_back(item, by)
    standing = place.read()
    own = _still_there(last.written, standing) if last and last.place == place else set()
    theirs = standing.keys() - own
    found = {name for name in theirs & values.keys() if _agree(standing[name], values[name])}
    if clashing := sorted((theirs & values.keys()) - found):
        ask(item, Hold.CLASH, [f"Her record has {', '.join(place.say(name, standing[name]) for name in clashing)}."])

    wanted = dict.fromkeys(own) | {name: value for name, value in values.items() if name not in found}
    changes = {name: value for name, value in wanted.items() if value != standing.get(name)}
    if changes:
        ask(item, Hold.QUESTIONED, place.write(changes, by, typed))
    written = {name: value for name, value in wanted.items() if value is not None}
    item.filing = _plain(Filing(place, written, {name: standing[name] for name in found}))
    return has_moved or bool(changes)


def take_back(item: Item, by: User | None) -> bool:
    """Only what it wrote itself, and nobody has changed since."""
    if not (last := _filing(item)):
        return False
    if own := _still_there(last.written, last.place.read()):
        last.place.write(dict.fromkeys(own), by)
    edited = {name: value for name, value in last.written.items() if name not in own}
    item.filing = _plain(Filing(last.place, edited, last.found))
    return bool(own)


def withdraw(item: Item, by: User | None) -> bool:
    """A value that someone typed from the same report, or has edited since, goes only if a person says so."""
    if not (last := _filing(item)):
        return False
    standing = last.place.read()
    names = sorted(standing.keys() & {*last.written, *last.found})
    if not _still_there(last.written, standing).issuperset(names):
        said = ", ".join(last.place.say(name, standing[name]) for name in names)
        ask(item, Hold.CLASH, [f"The laboratory has withdrawn this result, and her record has {said}."])
    if names:
        last.place.write(dict.fromkeys(names), by)
    item.filing = None
    return bool(names)


def has_written(item: Item, place: Place) -> bool:
    last = _filing(item)
    return last is not None and last.place == place and bool(_still_there(last.written, place.read()))


def _filing(item: Item) -> Filing | None:
    return msgspec.convert(item.filing, Filing) if item.filing else None


def _still_there(written: Mapping[str, object], standing: Values) -> set[str]:
    return {name for name, value in written.items() if name in standing and _plain(standing[name]) == value}


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _agree(first: Value, second: Value) -> bool:
    if isinstance(first, Reading) and isinstance(second, Reading):
        return first.comparator == second.comparator and isclose(first.value, second.value, rel_tol=ROUNDING)
    return first == second
