"""What an import wrote, kept so that it can be taken back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from django.apps import apps
from django.db.models import Model, QuerySet

from apps.clinic.models import Record
from apps.imports.models import HIDDEN, UNDONE, Import
from ivfclinic.plumbing import bulk

AT_ONCE = 10_000

# Primary keys as the first and the last of each unbroken run.
Runs = list[list[int]]


@dataclass
class Journal:
    """Each part is by the model's label."""

    inserted: dict[str, Runs] = field(default_factory=dict)
    overwritten: dict[str, dict[str, bulk.Columns]] = field(default_factory=dict)  # earlier values, by primary key
    deleted: dict[str, list[bulk.Columns]] = field(default_factory=dict)
    patients: Runs = field(default_factory=list)  # all those in the file

    @classmethod
    def of(cls, source: Import) -> Self:
        """It is empty if the import has none."""
        return cls(**source.journal or {})

    def to_json(self) -> dict[str, object]:
        return vars(self)

    @property
    def is_empty(self) -> bool:
        return not (self.inserted or self.overwritten)

    def insert(self, model: type[Model], rows: Sequence[bulk.Columns], **defaults: Any) -> list[int]:
        if keys := bulk.insert(model, rows, **defaults):
            _extend(self.inserted.setdefault(model._meta.label, []), keys)
        return keys

    def update(self, model: type[Model], rows: Mapping[int, bulk.Columns]) -> None:
        made, names = self.made(model) if rows else set(), set[str]().union(*rows.values())
        keys = [key for key in rows if key not in made]
        for first in range(0, len(keys), AT_ONCE):
            for old in model._default_manager.filter(pk__in=keys[first : first + AT_ONCE]).values("pk", *names):
                self._keep(model, old["pk"], {name: old[name] for name in rows[old["pk"]]})
        bulk.update(model, rows)

    @contextmanager
    def watching(self, rows: QuerySet[Any]) -> Iterator[None]:
        """Notes what the block's own actions add to these rows, or change in them."""
        model, key = rows.model, rows.model._meta.pk.attname
        before = {row[key]: row for row in rows.values()}
        yield
        for row in rows.order_by("pk").values():
            if (old := before.get(row[key])) is None:
                _extend(self.inserted.setdefault(model._meta.label, []), [row[key]])
            elif earlier := {name: old[name] for name in row if name != "version" and old[name] != row[name]}:
                self._keep(model, row[key], earlier)

    def _keep(self, model: type[Model], key: int, earlier: bulk.Columns) -> None:
        """Of two earlier values, the first."""
        kept = self.overwritten.setdefault(model._meta.label, {})
        kept[str(key)] = {**earlier, **kept.get(str(key), {})}

    def delete(self, rows: QuerySet[Any]) -> None:
        if found := list(rows.values()):
            self.deleted.setdefault(rows.model._meta.label, []).extend(found)
            rows.delete()

    def concern(self, patients: Iterable[int]) -> None:
        _extend(self.patients, sorted(set(patients) - keys_in(self.patients)))

    def include(self, later: "Journal") -> None:
        for label, runs in later.inserted.items():
            for first, last in runs:
                _add_run(self.inserted.setdefault(label, []), first, last)
        self.overwritten |= later.overwritten
        self.deleted |= later.deleted

    def made(self, model: type[Model]) -> set[int]:
        return keys_in(self.inserted.get(model._meta.label, []))

    def take_back(self) -> None:
        """A clinical record is marked as entered in error, never deleted."""
        for label, runs in self.inserted.items():
            model = apps.get_model(label)
            for first, last in runs:
                rows = model._default_manager.filter(pk__gte=first, pk__lte=last)
                if issubclass(model, Record):
                    rows.update(entered_in_error=UNDONE)
                else:
                    rows.delete()
        for label, earlier in self.overwritten.items():
            bulk.update(apps.get_model(label), {int(key): values for key, values in earlier.items()})
        for label, removed in self.deleted.items():
            bulk.insert(apps.get_model(label), removed)


class HiddenJournal(Journal):
    """One step of a draft. Its records are hidden, and it must touch no others."""

    def insert(self, model: type[Model], rows: Sequence[bulk.Columns], **defaults: Any) -> list[int]:
        return super().insert(model, rows, entered_in_error=HIDDEN, **defaults)

    def update(self, model: type[Model], rows: Mapping[int, bulk.Columns]) -> None:
        super().update(model, rows)
        if self.overwritten:
            raise RuntimeError(f"A hidden step has changed {model._meta.label}, which would show.")


def keys_in(runs: Runs) -> set[int]:
    return {key for first, last in runs for key in range(first, last + 1)}


def _extend(runs: Runs, ascending: Sequence[int]) -> None:
    if ascending and ascending[-1] - ascending[0] == len(ascending) - 1:
        _add_run(runs, ascending[0], ascending[-1])
    else:
        for key in ascending:
            _add_run(runs, key, key)


def _add_run(runs: Runs, first: int, last: int) -> None:
    if runs and runs[-1][1] == first - 1:
        runs[-1][1] = last
    else:
        runs.append([first, last])
