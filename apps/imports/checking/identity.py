"""The patient of a row, and the cycle that it takes its embryos from."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from apps.imports.reading.lines import Line
from ivf.record.catalogue import SOURCES
from ivf.record.dates import is_before
from ivf.record.rows import Row
from ivf.record.values import id_key

UNNAMED = "unnamed-"


def spell_patients_alike(lines: Sequence[Line], recorded: Iterable[str] = ()) -> None:
    """Each patient's ID is spelled as in her record, if that is among `recorded`, or else as in her first row."""
    spellings = defaultdict(list)
    for each in recorded:
        spellings[id_key(each)].append(each)
    for line in lines:
        if (typed := line.row.get("patient_id")) is None:
            continue
        hers = spellings[id_key(typed)]
        if not hers:
            hers.append(typed)
        elif len(hers) == 1:
            line.row["patient_id"] = hers[0]
        elif typed not in hers:
            line.reject("patient_id", "Two records have this ID in other spellings. Join them first.")


def own_patient_id(cycle_id: str) -> str:
    """For a row that names no patient. It cannot be mistaken for one of the clinic's IDs."""
    return UNNAMED + hashlib.sha256(cycle_id.encode()).hexdigest()[:16]


def source_objection(row: Row, source: Row | None) -> str:
    """Why `source` cannot be the retrieval that gave this cycle its embryos, or blank."""
    if row.get("cycle_type") not in SOURCES:
        return "Only a frozen cycle has a source cycle."
    if source is None:
        return "There is no fresh cycle with this ID."
    if source.get("cycle_type", "fresh") not in SOURCES[row["cycle_type"]]:
        return "That type of cycle cannot be its source."
    if is_before(row.get("start_date"), source.get("start_date")):
        return "That cycle started after this one."
    named = {id_ for id_ in (row.get("patient_id"), source.get("patient_id")) if id_ and not id_.startswith(UNNAMED)}
    if len(named) > 1 and row.get("egg_source") != "donor":
        return "That cycle is another patient's, and this one is not marked as using donor eggs."
    return ""
