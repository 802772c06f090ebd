"""The forecast's words. Those that a handout shares with the staff's page name nobody."""

from collections.abc import Sequence
from datetime import date

from apps.chance.presenters import RETRIEVAL
from apps.forecast.results import BIRTH, Headline, State
from ivf.forecast.course import Finding, Line, Range
from ivf.forecast.known import Stock
from ivf.forecast.stages import ChainStage
from ivf.record.dates import said
from ivf.record.treatment import Treatment
from ivf.record.values import in_100

THIS_RETRIEVAL = "this retrieval with all its transfers, fresh and frozen"
BEFORE_THE_DONORS_EMBRYOS = "It does not yet allow for the embryos that are growing now. The transfer plan rates those."
SURE_ENOUGH = 0.955  # no source follows enough women through so many transfers to tell higher chances apart

# For staff, and in a handout.
NAMES = {
    ChainStage.OOCYTES: ("Oocytes", "Eggs collected"),
    ChainStage.MATURE: ("Mature oocytes", "Mature eggs"),
    ChainStage.FERTILISED: ("Fertilised", "Eggs that fertilise"),
    ChainStage.BLASTOCYSTS: ("Blastocysts", "Embryos that grow to day 5 or 6"),
    ChainStage.USABLE: ("Usable embryos", "Embryos fit to transfer or freeze"),
    ChainStage.EUPLOID: ("Euploid, if tested", "Embryos with normal chromosomes, if tested"),
}
ONE_OF = {
    ChainStage.OOCYTES: "egg",
    ChainStage.MATURE: "mature egg",
    ChainStage.FERTILISED: "fertilised egg",
    ChainStage.BLASTOCYSTS: "blastocyst",
    ChainStage.USABLE: "usable embryo",
    ChainStage.EUPLOID: "euploid embryo",
}
FINDINGS = {
    Finding.UNUSUALLY_LOW: "Unusually low",
    Finding.BELOW: "Below its range",
    Finding.WITHIN: "Within its range",
    Finding.ABOVE: "Above its range",
    Finding.UNUSUALLY_HIGH: "Unusually high",
}
FINDINGS_TO_HER = {
    Finding.UNUSUALLY_LOW: "Far fewer than expected",
    Finding.BELOW: "Fewer than expected",
    Finding.WITHIN: "Not unusual",
    Finding.ABOVE: "More than expected",
    Finding.UNUSUALLY_HIGH: "Far more than expected",
}
WITHOUT_A_FIGURE = {
    State.NO_FIGURE: "No figure for her own eggs",
    State.DECLINED: "No figure at the moment",
    State.AWAITING_SCAN: "The pregnancy test is positive",
    State.BORN: "A baby has been born",
    State.NOTHING_LEFT: "No egg or embryo is left from this treatment",
}


def chance(value: float) -> str:
    return "over 95" if value >= SURE_ENOUGH else in_100(value)


def about(value: float) -> str:
    return _about(chance(value))


def _about(in_words: str) -> str:
    return f"About {in_words} in 100" if in_words.isdigit() else f"{in_words.capitalize()} in 100"


def figure(headline: Headline) -> str:
    """Blank where it has none."""
    if headline.state in WITHOUT_A_FIGURE or headline.chance is None:
        return ""
    return in_100(headline.chance) if headline.is_the_consultations else chance(headline.chance)


def title(headline: Headline) -> str:
    if number := figure(headline):
        return f"{_about(number)} {headline.outcome}"
    return WITHOUT_A_FIGURE[headline.state]


def gist(headline: Headline) -> str:
    return title(headline) if headline.state in WITHOUT_A_FIGURE else f"{title(headline)}, from {headline.source}"


def several(count: int, thing: str) -> str:
    return f"{count or 'no'} {thing}{'' if count == 1 else 's'}"


def mean(expected: Range) -> str:
    """Small counts keep a decimal, or 0.4 would read as none."""
    return f"{expected.mean:.1f}" if expected.mean < 2.95 else f"{expected.mean:.0f}"


def source(cycle: Treatment, stock: Stock | None, state: State) -> str:
    cycle_type = cycle.cycle_type
    if state is State.PREGNANT:
        return "this pregnancy, or from the embryos that are left" if stock and stock.frozen else "this pregnancy"
    if cycle.has_donor_eggs and stock and stock.transfer and not (stock.frozen or stock.fresh or stock.lots):
        return "this transfer"
    if cycle_type == "frozen":
        return "this transfer and any embryos that are left" if stock and stock.transfer else "all the stored embryos"
    if cycle_type in ("egg_freezing", "frozen_eggs") and stock and stock.lots:
        return "the stored eggs, if all are used"
    if cycle_type == "egg_freezing":
        return "the eggs of this cycle, if all are used"
    if cycle_type == "frozen_eggs":
        return "these warmed eggs, with all their transfers"
    return THIS_RETRIEVAL


def was(on: date, then: Headline, source_now: str) -> str:
    """An earlier figure, with its endpoint if that was another."""
    is_alike = then.outcome == BIRTH and (
        then.source == source_now or {then.source, source_now} == {RETRIEVAL, THIS_RETRIEVAL}
    )
    # A consultation may have been opened only after the eggs were counted.
    lead = f"The consultation of {said(on)} gave" if then.is_the_consultations else f"On {said(on)} it was"
    if is_alike:
        return f"{lead} {figure(then)} in 100."
    return f"{lead} {figure(then)} in 100 {then.outcome}, for {then.source}."


def why(state: State, lines: Sequence[Line], stock: Stock | None, failures: int, before: str, cycle: Treatment) -> str:
    """`before` says what the figure last was, or is blank. This adds what it rests on now, and claims no cause."""
    counted = [line for line in lines if line.count is not None]
    if state is State.AWAITING_SCAN:
        return "No figure is given between the test and the first scan. The scan will tell much more."
    if state is State.NOTHING_LEFT:
        if failures:
            return f"{several(failures, 'transfer').capitalize()} did not lead to a birth."
        if cycle.trigger.cancelled:
            return "The cycle was cancelled."
        return next((f"There were {_counted(line)}." for line in counted if line.count == 0), "")
    if state is State.COUNTS:
        last = counted[-1]
        expected = f", where {last.expected.low} to {last.expected.high} were expected" if last.expected else ""
        return _moved(before, _counted(last) + expected)
    if stock is None or state is State.BORN:
        return ""
    if cycle.cycle_type == "egg_freezing":
        to_come = "" if counted else " Any eggs from this cycle will add to it."
        return _moved(before, _in_hand(stock, state)) + to_come
    after = f", after {several(failures, 'transfer')} without a birth" if failures else ""
    return _moved(before, _in_hand(stock, state) + after)


def after_the_scan(follicles: int, before: str) -> str:
    return _moved(before, f"the scan, with {several(follicles, 'follicle')} likely to give an egg")


def _moved(before: str, basis: str) -> str:
    return f"{before} It now rests on {basis}." if before else f"It rests on {basis}."


def _counted(line: Line) -> str:
    return several(line.count or 0, ONE_OF[line.stage])


def _in_hand(stock: Stock, state: State) -> str:
    parts = []
    if stock.transfer:
        parts.append("a heartbeat at the scan" if state is State.PREGNANT else "the transfer")
    counts = {
        "embryo": len(stock.fresh) + len(stock.frozen),
        "fertilised egg": stock.growing,
        "frozen egg": sum(lot.eggs for lot in stock.lots),
    }
    return " and ".join([*parts, *(several(count, thing) for thing, count in counts.items() if count)])
