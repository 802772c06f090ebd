"""Takes from history rows what names a patient or dates her treatment."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from ivf.record.catalogue import Catalogue
from ivf.record.dates import Day, TimeOfDay, earliest_day
from ivf.record.rows import Row, by_name, known
from ivf.record.values import Category

AGES = ("age", "egg_age", "partner_age")
COMMON = 5  # patients. A word that fewer share may be a note that names someone.


def deidentify(rows: Sequence[Row], catalogue: Catalogue) -> list[Row]:
    """Patients are numbered in a new random order each time, and no key to that order is kept."""
    by_patient = defaultdict(list)
    for row in sorted(rows, key=lambda row: earliest_day(row.get("start_date", 1))):
        by_patient[row["patient_id"]].append(row)
    patients = list(by_patient.values())
    random.SystemRandom().shuffle(patients)
    ids = {
        row["cycle_id"]: (f"P{patient}", f"P{patient}-{cycle}")
        for patient, cycles in enumerate(patients, 1)
        for cycle, row in enumerate(cycles, 1)
    }

    typed = {name: field.kind.suggestions for name, field in catalogue.items() if isinstance(field.kind, Category)}
    sharing = Counter(word for cycles in patients for word in {(n, row.get(n)) for row in cycles for n in typed})

    days = {name for name, field in catalogue.items() if isinstance(field.kind, Day | TimeOfDay)}
    left_out = {"source_cycle_id", *days}

    def without_identity(row: Row) -> Row:
        rare = {name for name in typed if row.get(name) not in typed[name] and sharing[name, row.get(name)] < COMMON}
        kept = known({name: value for name, value in row.items() if name not in rare and name not in left_out})
        kept["patient_id"], kept["cycle_id"] = ids[row["cycle_id"]]
        if row.get("source_cycle_id") in ids:
            kept["source_cycle_id"] = ids[row["source_cycle_id"]][1]
        if "start_date" in row:
            kept["start_date"] = earliest_day(row["start_date"]).year
        return kept | known({name: math.floor(by_name(row)[name]) for name in AGES if name in row})

    return [without_identity(row) for cycles in patients for row in cycles]
