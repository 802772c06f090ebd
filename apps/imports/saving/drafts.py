"""Saves a file without holding up the clinic.

New patients and cycles are written in short steps, marked as entered in error so that nothing shows them. One last
transaction takes the marks off, and makes the changes to what was here before. Whatever stops an import sooner leaves
only hidden rows, which its `Draft` lists so that they can be removed.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet
from django.db.models.functions import Now

from apps.clinic import audit
from apps.clinic.models import Record
from apps.cycles.models import Cycle
from apps.imports.checking.staging import Change, Stage
from apps.imports.checking.visits import StagedVisits
from apps.imports.models import HIDDEN, Draft, Import
from apps.imports.saving import publishing, visits
from apps.imports.saving.giving_way import PAUSE_SECONDS, GivingWay
from apps.imports.saving.journal import HiddenJournal, Journal, Runs
from apps.patients.models import Patient
from ivf.errors import Refused
from ivfclinic.plumbing import bulk
from ivfclinic.plumbing.checkpoints import checkpoint_if_due
from ivfclinic.plumbing.turns import clinical_write, take_turn

MANY_CYCLES = 2000
ABANDONED_AFTER = timedelta(minutes=5)


class Overtaken(Exception):
    """The records have changed since the file was compared with them."""


class Saving:
    def __init__(self, source: Import) -> None:
        self._source = source
        with clinical_write():  # an erasure, which is refused while there is a draft, ends first
            self.draft = Draft.objects.filter(pk=Draft.objects.create(source=source).pk)
        self._way = GivingWay()
        self._steps: list[dict[str, Runs]] = []
        self._journal = Journal()
        self._new_patients: dict[str, int] = {}
        self._concerned: set[int] = set()
        # What waits for the last transaction.
        self._changes: list[Change] = []
        self._updates: dict[type[Model], dict[int, bulk.Columns]] = defaultdict(dict)
        self._events: list[audit.Entry] = []

    def add(self, staged: Stage | StagedVisits) -> None:
        if isinstance(staged, Stage):
            self._add_cycles(staged)
        else:
            self._add_visits(staged)

    def _add_cycles(self, staged: Stage) -> None:
        with self._step() as step:
            publishing.add_patients(step, staged, self._new_patients)
            publishing.publish(step, [change for change in staged.changes if not change.before], self._source)
        self._concerned.update(change.row["patient_pk"] for change in staged.changes)
        self._changes += [change for change in staged.changes if change.before and change.is_news]
        self._events += publishing.audit_entries(staged.changes)
        for change in staged.changes:
            if change.patient and (flag := staged.twins_unsafe.get(change.row["patient_id"])) is not None:
                self._updates[Patient][change.patient.pk] = {"twins_unsafe": flag}

    def _add_visits(self, staged: StagedVisits) -> None:
        with self._step() as step:
            visits.add_new(step, staged.changes)
        self._concerned.update(change.cycle.patient_id for change in staged.changes)
        self._events += visits.audit_entries(staged.changes)
        for model, pk, values in visits.corrections(staged.changes):
            self._updates[model][pk] = values

    @contextmanager
    def _step(self) -> Iterator[HiddenJournal]:
        step = HiddenJournal()
        with self._way.after_others():
            with transaction.atomic():  # it needs no turn, since nobody else can see these rows
                yield step
                self._steps.append(step.inserted)
                self._note_steps()
            checkpoint_if_due()
        self._journal.include(step)

    @contextmanager
    def revealed(self) -> Iterator[None]:
        """The last transaction. On PostgreSQL nobody waits while the marks come off: the turn is taken after that."""
        with self._way.after_others(), transaction.atomic():
            self._note_steps()
            try:
                for rows in _hidden(self._journal):
                    rows.update(entered_in_error="")
            except IntegrityError:
                raise Overtaken from None
            if len(self._journal.made(Cycle)) > MANY_CYCLES:
                bulk.analyse()  # so that no page meets the rows with plans that were made without them
            take_turn()
            yield
            self.draft.delete()

    def write_changes(self) -> Journal:
        """Call it in the last transaction. Returns all that the import has written."""
        last = Journal()
        for model, rows in self._updates.items():
            last.update(model, rows)
        publishing.publish(last, self._changes, self._source)
        audit.record_entries(self._events, by=self._source.by)
        self._journal.include(last)
        self._journal.concern(self._concerned)
        return self._journal

    @property
    def changed_patients(self) -> set[int]:
        """A nightly sheet names everyone, and changes few."""
        return {*self._new_patients.values(), *(entry.patient_id for entry in self._events)}

    def _note_steps(self) -> None:
        if not self.draft.filter(is_given_up=False).update(steps=self._steps, last_seen_at=Now()):
            raise Refused("The import was given up for dead, so nothing was imported. Try again.")


@contextmanager
def saving(source: Import) -> Iterator[Saving]:
    """Unless the block gets as far as revealing its rows, they are removed."""
    remove_abandoned()
    _remove(Draft.objects.filter(source=source))
    under_way = Saving(source)
    try:
        yield under_way
    except BaseException:
        _remove(under_way.draft)
        raise


def remove_abandoned() -> None:
    _remove(Draft.objects.filter(last_seen_at__lt=Now() - ABANDONED_AFTER))


def _remove(drafts: QuerySet[Draft]) -> None:
    """The latest step goes first, since it may point to earlier ones. This too can be killed and taken up again."""
    for pk in list(drafts.values_list("pk", flat=True)):
        if drafts.filter(pk=pk).update(is_given_up=True):
            while _remove_a_step(pk):
                time.sleep(PAUSE_SECONDS)


@clinical_write()
def _remove_a_step(pk: int) -> bool:
    """Returns whether there are more."""
    if not (draft := Draft.objects.filter(pk=pk).first()):
        return False
    for label, runs in (draft.steps.pop() if draft.steps else {}).items():
        for first, last in runs:
            bulk.delete(apps.get_model(label), first, last)
    if draft.steps:
        draft.save()
    else:
        draft.delete()
    return bool(draft.steps)


def _hidden(journal: Journal) -> Iterator[QuerySet[Any]]:
    for label, runs in journal.inserted.items():
        if issubclass(model := apps.get_model(label), Record):
            for run in runs:
                yield model._base_manager.filter(pk__range=run, entered_in_error=HIDDEN)
