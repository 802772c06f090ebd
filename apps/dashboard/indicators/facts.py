"""What the indicators need to know of each cycle, read in a few queries."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.db.models import Count, TextField
from django.db.models.functions import Cast

from apps.clinic.sources import Source
from apps.cycles.models import CYCLE_COLUMNS, Cycle, age_on
from apps.embryos.counts import counts_by_cycle, traced_embryos
from apps.embryos.models import Embryo, Observation, Outcome, Placement
from ivf.record.as_of import BIRTH_DUE, RETRIEVAL_DUE, SCAN_DUE
from ivf.record.catalogue import WITH_RETRIEVAL
from ivf.record.dates import Start, has_passed
from ivf.record.dish import insemination_of
from ivf.record.grades import BLASTOCYST, CLEAVAGE, EARLY, MORULA
from ivf.record.outcomes import DECIDING, decided_by
from ivf.record.rows import Row, known_columns
from ivf.record.sections import Laboratory

# A year and its quarter. Either is 0 where it is not known.
Period = tuple[int, int]

# Most are empty, and parsing each would be slow.
AS_TEXT = Cast("extras", TextField()), Cast("own", TextField())


class Timing(NamedTuple):
    """Failures are known sooner than successes, so a cycle counts only once its result is due."""

    period: Period
    retrieval_is_due: bool
    scan_is_due: bool
    birth_is_due: bool


class Transferred(NamedTuple):
    embryos: int
    day: int | None
    sacs: int | None
    heartbeats: int | None
    live_births: int | None


class Facts(NamedTuple):
    timing: Timing
    transfer: Transferred | None
    dish: dict[int, Counter[str]]  # by day, how many embryos in the grid were of each kind
    laboratory: Laboratory
    is_stimulation: bool  # of her own ovaries
    is_reference: bool  # in the reference group of Vienna and Maribor
    only_freezes_eggs: bool
    protocol: str
    cancelled: str
    no_transfer: str
    ohss: bool | None


COLUMNS = Facts._fields[Facts._fields.index("protocol") :]
LABORATORY_COLUMNS = [name for name in Laboratory._fields if name in CYCLE_COLUMNS]
# The names of a clinic's own fields that stand for standard ones, and those.
OWN_FIELDS = {
    "biopsies": "biopsied",
    "biopsies_with_dna": "biopsies_with_dna",
    "blastocysts_survived": "blastocysts_survived",
    "blastocysts_warmed": "blastocysts_warmed",
    "oocytes_damaged": "oocytes_damaged",
    "retrieval_complication": "retrieval_complication",
}


def gather(today: date) -> Iterator[Facts]:
    @cache
    def timing(start: Start | None) -> Timing:
        period = (start.year, (start.month + 2) // 3) if isinstance(start, date) else (start or 0, 0)
        return Timing(period, *(has_passed(start, wait, today) for wait in (RETRIEVAL_DUE, SCAN_DUE, BIRTH_DUE)))

    transfers, dishes, counts = _transfers(), _dishes(), _counts()
    tested = set(Embryo.objects.valid().exclude(pgt__in=["", "untested"]).values_list("cycle", flat=True))
    cycles = Cycle.objects.valid().values_list(
        "pk",
        "start_date",
        "start_year",
        "age",
        "patient__date_of_birth",
        "cycle_type",
        "egg_source",
        *AS_TEXT,
        *COLUMNS,
        *LABORATORY_COLUMNS,
    )
    for pk, start, year, age, born, kind, eggs, extras, own, *columns in cycles.iterator():
        age = age_on(start, born) if born and start else age
        is_stimulation = kind in WITH_RETRIEVAL and eggs == "own"
        is_reference = (
            is_stimulation and age < 40 and pk not in tested and _parsed(extras).get("sperm_source") != "surgical"
        )
        yield Facts(
            timing(start or year),
            transfers.get(pk),
            dishes.get(pk, {}),
            _laboratory(counts.get(pk, {}), columns[len(COLUMNS) :], extras, own),
            is_stimulation,
            is_reference,
            kind == "egg_freezing",
            *columns[: len(COLUMNS)],
        )


def _laboratory(counted: Row, columns: Sequence[object], extras: str, own: str) -> Laboratory:
    """A field of the clinic's own comes first, then what was typed, then what the grid and the warmings count."""
    values: dict[str, Any] = dict(counted)
    values.update(
        (name, value) for name, value in zip(LABORATORY_COLUMNS, columns, strict=True) if value not in (None, "")
    )
    values.update((name, value) for name, value in _parsed(extras).items() if name in Laboratory._fields)
    for name, value in _parsed(own).items():
        if name in OWN_FIELDS and isinstance(value, int | float) and value >= 0:
            values[OWN_FIELDS[name]] = int(value)
    values.setdefault("insemination", insemination_of(values.get("eggs_by_ivf"), values.get("eggs_by_icsi")))
    return Laboratory(**values)


def _counts() -> dict[int, Row]:
    if not (embryos := traced_embryos(imported=False)):
        return {}
    names = ("cycle_type", "fertilised", "oocytes")
    cycles = Cycle.objects.valid().values_list("pk", *names)
    return counts_by_cycle(embryos, {pk: known_columns(names, values) for pk, *values in cycles.iterator()})


@lru_cache(maxsize=1024)
def _parsed(text: str) -> dict[str, Any]:
    return dict(json.loads(text))


def _transfers() -> dict[int, Transferred]:
    embryos = dict(Placement.objects.values_list("transfer").annotate(Count("pk")))
    outcomes = Outcome.objects.filter(transfer__entered_in_error="").values_list(
        "transfer", "transfer__cycle", "transfer__day", *DECIDING
    )
    found = {}
    for pk, cycle, day, *steps in outcomes.iterator():
        outcome = decided_by(*steps)
        found[cycle] = Transferred(embryos.get(pk, 0), day, outcome.sacs, outcome.heartbeats, outcome.live_births)
    return found


def _dishes() -> dict[int, dict[int, Counter[str]]]:
    """A history file lists only the embryos that were transferred, which says nothing of the rest of the dish."""
    seen = Observation.objects.valid().filter(embryo__entered_in_error="", day__isnull=False).exclude(stage="")
    seen = seen.exclude(source=Source.FILE)
    dishes: dict[int, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for cycle, day, stage, cells, *letters in seen.values_list(
        "embryo__cycle", "day", "stage", "cells", "inner_cell_mass", "trophectoderm"
    ).iterator():
        kinds = {
            "cleaved": stage == MORULA or (stage == CLEAVAGE and cells != 1),
            f"{cells}-cell": stage == CLEAVAGE,
            "blastocyst": stage in (EARLY, BLASTOCYST),
            "good blastocyst": stage == BLASTOCYST and letters[0] != "" and set(letters) <= {"A", "B", ""},
        }
        dishes[cycle][day or 0].update(kind for kind, holds in kinds.items() if holds)
    return dishes
