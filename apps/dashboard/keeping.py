"""Keeps what Today has worked out for each patient, so that opening it costs only what has changed since."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from functools import wraps
from itertools import chain
from typing import Any, NamedTuple, Protocol, TypeVar

from apps.clinic.revisions import changed_since, latest_revision
from apps.cycles.history import Patients
from apps.learning.staleness import bearing_on


class OfAPatient(Protocol):
    @property
    def patient_pk(self) -> int: ...


T = TypeVar("T", bound=OfAPatient)


class Kept(NamedTuple):
    today: date
    revision: int
    by_patient: dict[int, list[Any]]


# In this process's memory alone, since it is about patients.
KEPT: dict[object, Kept] = {}


def kept_for_the_day(work_out: Callable[[date, Patients], Iterable[T]]) -> Callable[[date], list[T]]:
    """Gives everyone's. A patient's is worked out again once her records, or a linked patient's, have changed."""

    @wraps(work_out)
    def of_everyone(today: date) -> list[T]:
        revision, kept = latest_revision(), KEPT.get(work_out)
        if kept is None or (kept.today, kept.revision) != (today, revision):
            changed = _changed(kept, today, revision)
            found = defaultdict(list)
            for each in work_out(today, changed):
                found[each.patient_pk].append(each)
            if kept and changed is not None:
                found.update({patient: hers for patient, hers in kept.by_patient.items() if patient not in changed})
            kept = KEPT[work_out] = Kept(today, revision, found)
        return list(chain.from_iterable(kept.by_patient.values()))

    return of_everyone


def _changed(kept: Kept | None, today: date, revision: int) -> Patients:
    if kept is None or kept.today != today or kept.revision > revision:
        return None
    changed = changed_since(kept.revision)
    return None if changed is None else changed.union(*bearing_on(changed).values())
