"""A stored consultation, arranged for its pages."""

from typing import NamedTuple

from apps.chance.results import Consultation, ConsultationInputs
from apps.learning.advisers import Result
from apps.learning.results import Chance
from ivf.record.outdated import SET_ASIDE
from ivf.record.values import about_in_100

RETRIEVAL = "one egg retrieval with all its transfers, fresh and frozen"


class Headline(NamedTuple):
    value: float
    source: str
    place: str
    range: Chance | None = None
    is_of_pregnancy: bool = False  # rather than of a birth

    @property
    def outcome(self) -> str:
        return "become pregnant" if self.is_of_pregnancy else "have a baby"

    @property
    def figures(self) -> list[bool]:
        return [place < int(100 * self.value + 0.500001) for place in range(100)]


def headline(answer: Consultation) -> Headline | None:
    """The figure nearest to what a couple is asking: a baby, and from everything that one retrieval gives."""
    first = "the first transfer of a cycle, counting cycles that end without one"
    if answer.is_frozen:
        first = "one transfer of frozen embryos"
    if clinic := answer.clinic:
        if chance := clinic.live_birth_per_retrieval:
            return Headline(chance.value, RETRIEVAL, "at this clinic", chance)
        if chance := clinic.live_birth or clinic.pregnancy:
            return Headline(chance.value, first, "at this clinic", chance, is_of_pregnancy=not clinic.live_birth)
    if answer.national.live_birth is None:
        return None
    source = RETRIEVAL if answer.national.per == "retrieval" else "one transfer of embryos made with donor eggs"
    return Headline(answer.national.live_birth, source, "in the United States")


def gist(answer: Consultation) -> str:
    if main := headline(answer):
        return f"{about_in_100(main.value).capitalize()} in 100 {main.outcome}, from {main.source}"
    return "No figure for her own eggs"


def present(result: Result[ConsultationInputs, Consultation]) -> dict[str, object]:
    codes = {note.code for note in result.answer.notes}
    return {
        "main": headline(result.answer),
        "has_outdated_result": SET_ASIDE in codes,
        "is_less_certain": bool(codes - {SET_ASIDE}),
    }
