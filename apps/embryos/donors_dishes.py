"""A recipient's cycle moves with the dish that is growing for her in a linked patient's."""

from collections.abc import Iterable, Iterator

from apps.cycles.history import cycle_rows
from apps.embryos.counts import traced_embryos
from apps.patients.models import links_of
from ivf.record.catalogue import WITH_DISH
from ivf.record.dish import Fate
from ivf.record.rows import Row
from ivf.record.sections import DonorsDish
from ivf.record.stage import day_of_the_eggs, has_eggs
from ivf.record.transfers import are_in_step
from ivf.record.treatment import from_row


def donors_dishes(rows: Iterable[Row]) -> Iterator[tuple[Row, DonorsDish]]:
    """Each of these cycles that has one. The number of queries does not depend on how many do."""
    if not (waiting := [row for row in rows if _waits_for_embryos(row)]):
        return
    recipients = {row["patient_pk"] for row in waiting}
    ways = {(receiver, giver) for link in links_of(recipients) for receiver, giver in link.ways}
    if not (givers := {giver for receiver, giver in ways if receiver in recipients}):
        return
    origins = cycle_rows(givers)
    growing = [
        (embryo, origins[embryo.origin])
        for embryo in traced_embryos(givers, imported=False)
        if embryo.fate is Fate.IN_CULTURE and embryo.origin in origins
    ]
    for row in waiting:
        dishes = [
            DonorsDish(day_of_the_eggs(from_row(origin)), embryo.last_graded)
            for embryo, origin in growing
            if (row["patient_pk"], origin["patient_pk"]) in ways
            and are_in_step(origin.get("start_date"), row.get("start_date"))
        ]
        if dishes:
            yield row, max(dishes, key=lambda dish: dish.last_graded)


def _waits_for_embryos(row: Row) -> bool:
    if row["egg_source"] != "donor" or row["cycle_type"] not in WITH_DISH or "course" not in row:
        return False
    treatment = from_row(row)
    return treatment.course.is_followed and treatment.may_still_transfer and not has_eggs(treatment)
