"""The forecast for a cycle in the records."""

from apps.forecast.headline import by_the_consultation, failed, headline_of
from apps.forecast.holdings import Holdings, described
from apps.forecast.predicting import predicted, sources_of
from apps.forecast.results import Basis, Forecast, Headline, State
from apps.forecast.wording import several
from apps.learning.advice import inputs_shown
from apps.learning.advisers import Draft, Situation
from ivf.dose.count_model import MARKERS
from ivf.forecast.course import course, in_brief
from ivf.forecast.known import contradiction
from ivf.forecast.outlook import Sources
from ivf.record.notes import Note
from ivf.record.treatment import Treatment

IF_KNOWN = ("starting_dose_iu", "trigger_follicles", "previous_cycles", "eggs_warmed", "eggs_survived", "eggs_frozen")


def work_out(situation: Situation) -> Draft[Basis, Forecast]:
    sources = sources_of(situation.models, situation.policy)
    answer = forecast(situation, Holdings(situation), sources)
    return Draft(basis(situation.treatment, situation), answer, situation.models.active)


def headline_alone(situation: Situation) -> Headline:
    """That of the forecast, without the work for the rest of its page."""
    holdings = Holdings(situation)
    by_counts, in_hand = holdings.standings
    now, lines = in_brief(by_counts, sources_of(situation.models, situation.policy), in_hand)
    before = None if in_hand or by_counts.counts.last else by_the_consultation(situation)
    return headline_of(holdings, in_hand or by_counts, now, lines, before)


def forecast(situation: Situation, holdings: Holdings, sources: Sources) -> Forecast:
    treatment, (by_counts, in_hand) = situation.treatment, holdings.standings
    standing = in_hand or by_counts
    so_far = course(by_counts, sources, in_hand)
    before = by_the_consultation(situation) if treatment.cycle_type != "frozen" else None
    headline = headline_of(holdings, standing, so_far.now.prospect, so_far.lines, before)
    figures = predicted(standing, so_far.now, so_far.to_come, situation.models.active.name, situation.policy)
    if in_hand and (conflict := contradiction(by_counts.treatment)):
        figures.notes.append(Note("contradiction", f"{conflict} The chance rests on the embryos alone."))
    if in_hand and in_hand.stock and in_hand.stock.frozen:
        figures.notes.extend(about_the_unlisted(holdings, None if treatment.cycle_type == "frozen" else treatment))
    failures = len(failed(holdings.transfers))
    has_failed = headline.state is State.NOTHING_LEFT or (headline.state is State.IN_HAND and failures > 0)
    return Forecast(
        **vars(figures),
        headline=headline,
        before=before,
        lines=so_far.lines,
        holdings=described(standing.stock) if standing.stock else [],
        cycle_type=treatment.cycle_type,
        failed_transfers=failures,
        can_be_reviewed=has_failed
        and bool(failures or by_counts.counts.last)
        and not holdings.lots.get(treatment.cycle_pk),
    )


def about_the_unlisted(holdings: Holdings, of: Treatment | None = None) -> list[Note]:
    count = sum(len(frozen) for pk, frozen in holdings.unlisted.items() if of is None or pk == of.cycle_pk)
    text = f"Known only by a count, and taken as typical and as still in storage: {several(count, 'frozen embryo')}."
    return [Note("unlisted_embryos", text)] if count else []


def basis(treatment: Treatment, situation: Situation) -> Basis:
    names = ["age", *(MARKERS if treatment.is_stimulated else ("egg_source", "egg_age"))]
    return Basis(inputs_shown(treatment, [*names, *filter(treatment.has, IF_KNOWN)], situation.policy))
