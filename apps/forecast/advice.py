"""The four kinds of advice that the forecast gives, and what each rests on."""

from collections.abc import Callable, Iterable, Iterator

from apps.forecast import family, forecasting, review, wording
from apps.forecast.question import FORECAST
from apps.forecast.results import Basis, Family, Forecast, Freezing, Headline, Holding, Review
from apps.learning.advisers import Adviser, Answer, Draft, Fact, Result, Situation, facts_of, register
from apps.learning.models import Decision
from ivf.forecast.course import Finding, Line


def _chance(key: str, label: str, value: float | None) -> Fact:
    said = None if value is None else f"{wording.chance(value)} in 100"
    return Fact(key, label, said, said or "not given")


def _headline(headline: Headline) -> Fact:
    said = wording.title(headline)
    return Fact("headline", "The headline", said, f"“{said}”")


def _counts(lines: Iterable[Line]) -> Iterator[Fact]:
    for line in lines:
        if line.count is not None:
            yield Fact(line.stage, wording.NAMES[line.stage][0], line.count, str(line.count))


def _held(holdings: Iterable[Holding]) -> Fact:
    said = "; ".join(f"{each.count} × {each.what[:1].lower()}{each.what[1:]}" for each in holdings)
    return Fact("holdings", "What she has", said, said or "nothing")


def _facts_of_the_forecast(answer: Forecast) -> Iterator[Fact]:
    yield from _counts(answer.lines)
    yield _held(answer.holdings)
    yield _headline(answer.headline)


def _facts_of_the_family(answer: Family) -> Iterator[Fact]:
    yield _held(answer.holdings)
    yield _chance("one", "The chance from storage", answer.one)
    for each in answer.retrievals[:1]:
        yield _chance("with_another", "The chance with another retrieval", each.one)


def _facts_of_freezing(answer: Freezing) -> Iterator[Fact]:
    yield _held(answer.holdings)
    yield _chance("stored", "The chance from her stored eggs", answer.stored_one)
    yield _chance("cycle", "The chance from one cycle", answer.from_a_cycle)


def _facts_of_the_review(answer: Review) -> Iterator[Fact]:
    yield from _counts(answer.lines)
    yield Fact("failures", "Transfers without a birth", answer.failed_transfers, str(answer.failed_transfers))
    yield _headline(answer.headline)
    if answer.next_cycle and (consultation := answer.next_cycle.by_the_consultation):
        yield _chance("next_headline", "The next cycle's headline", consultation.chance)
    yield _chance("next", "The next cycle's chance", answer.next_cycle.live_birth if answer.next_cycle else None)


def gist_of_the_family(answer: Family) -> str:
    if not answer.holdings:
        return "She has no eggs or embryos in storage"
    return f"{wording.about(answer.one)} have a baby from what is in storage"


def gist_of_freezing(answer: Freezing) -> str:
    if answer.holdings:
        eggs = wording.several(sum(each.count for each in answer.holdings), "stored egg")
        return f"{wording.about(answer.stored_one)} have a baby from {eggs}"
    if answer.from_a_cycle is None:
        return "No figure for a baby until eggs have been collected"
    return f"{wording.about(answer.from_a_cycle)} have a baby from the eggs of one cycle"


def gist_of_the_review(answer: Review) -> str:
    low = [line.stage.unit for line in answer.lines if line.finding is Finding.UNUSUALLY_LOW]
    if low:
        return f"Unusually few {' and '.join(low)}"
    if any(line.finding for line in answer.lines):
        return "No count was unusually low"
    if answer.failed_transfers:
        return "The transfer did not lead to a birth"
    return "The cycle was cancelled" if answer.cancelled else "There are no counts to compare"


def _adviser(
    name: str,
    title: str,
    answer_type: type[Answer],
    work_out: Callable[[Situation], Draft[Basis, Answer]],
    gist: Callable[[Answer], str],
    facts: Callable[[Answer], Iterable[Fact]],
) -> Adviser[Basis, Answer]:
    def with_inputs(result: Result[Basis, Answer], decision: Decision | None) -> list[Fact]:
        """Her age moves on by itself, so an input counts only through the figures."""
        return [*facts_of(result.inputs.cycle, matters=False), *facts(result.answer)]

    return register(
        Adviser(
            name=name,
            title=title,
            question=FORECAST,
            inputs_type=Basis,
            answer_type=answer_type,
            work_out=work_out,
            gist=gist,
            facts=with_inputs,
            template=f"forecast/{name}.html",
            present=lambda result: {"gist": gist(result.answer)},
        )
    )


CYCLE = _adviser(
    FORECAST.name,
    "Forecast",
    Forecast,
    forecasting.work_out,
    lambda each: wording.gist(each.headline),
    _facts_of_the_forecast,
)
FAMILY = _adviser("family", "Family planning", Family, family.work_out_family, gist_of_the_family, _facts_of_the_family)
FREEZING = _adviser(
    "egg_freezing", "Egg freezing", Freezing, family.work_out_freezing, gist_of_freezing, _facts_of_freezing
)
REVIEW = _adviser("review", "Review", Review, review.work_out, gist_of_the_review, _facts_of_the_review)
