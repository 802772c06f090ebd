"""A stored plan, arranged for its page."""

from typing import TypedDict

from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from apps.clinic.wording import brackets
from apps.learning.advisers import Result
from apps.planning.results import PlanInputs, RatedChoice, TransferPlan
from ivf.record.values import about_in_100, in_100
from ivf.transfer.explanations import HEADLINES
from ivf.transfer.planner import Rules

FIGURES = ("pregnancy", "twins_per_pregnancy", "twins", "live_birth")
ROW = '<tr class="{}"><th scope="row">{}</th>' + "<td>{} <small>{}</small></td>" * len(FIGURES) + "<td>{}</td></tr>"
# The notes that could change a decision, and so are amber.
WEIGHTY = {"better_in_storage", "left_out", "consent", "doubted_egg_age", "high_risk_age", "carrier_unchecked"}


class OptionPoint(TypedDict):
    x: float  # the top of the twin risk's range, in 100
    y: float  # pregnancies in 100
    name: str
    pair: bool
    verdict: str
    recommended: bool
    allowed: bool
    held: bool


class OptionsChart(TypedDict):
    limit: float
    among: str
    points: list[OptionPoint]


def present(result: Result[PlanInputs, TransferPlan]) -> dict[str, object]:
    plan = result.answer
    leading = [plan.best, *alternatives(plan)]
    others = sorted((each for each in plan.options if each not in leading), key=lambda each: -each.pregnancy.value)
    has_mosaic = any(embryo.is_mosaic and embryo.pk in plan.best.embryos for embryo in result.inputs.embryos)
    weighty = WEIGHTY | {"mosaic"} if has_mosaic else WEIGHTY
    return {
        "headline": headline(plan),
        "warnings": [note for note in plan.notes if note.code in weighty or not note.code],
        "remarks": [note for note in plan.notes if note.code and note.code not in weighty],
        "tables": {"leading": _rows(leading, plan), "others": _rows(others, plan), "other_count": len(others)},
        "chart": chart(plan, result.inputs.rules),
    }


def alternatives(plan: TransferPlan) -> list[RatedChoice]:
    """The best other single embryo, and the best other pair: one that is allowed, if any is."""
    others = [option for option in plan.options if option != plan.best]
    singles = [option for option in others if len(option.embryos) == 1]
    pairs = [option for option in others if len(option.embryos) == 2]
    pairs.sort(key=lambda pair: (bool(pair.objection), -pair.pregnancy.value))
    return singles[:1] + pairs[:1]


def verdict(option: RatedChoice, plan: TransferPlan) -> str:
    if plan.recommended.is_of(option.embryos):
        return "Recommended"
    return option.objection or ("Not now" if plan.hold else "Allowed")


def headline(plan: TransferPlan) -> str:
    if plan.hold:
        return HEADLINES[plan.hold]
    chosen = f"{'one embryo' if len(plan.best.embryos) == 1 else 'two embryos'}: {plan.best.name}"
    return f"If you go ahead, {chosen}" if plan.cautions else f"Transfer {chosen}"


def gist(plan: TransferPlan) -> str:
    if plan.hold:
        return headline(plan)
    return f"{headline(plan)}. A live birth in {about_in_100(plan.best.live_birth.value)} in 100"


def chart(plan: TransferPlan, rules: Rules) -> OptionsChart:
    points = [
        OptionPoint(
            x=100 * (option.twins_per_pregnancy if rules.per_pregnancy else option.twins).high,
            y=100 * option.pregnancy.value,
            name=option.name,
            pair=len(option.embryos) == 2,
            verdict=verdict(option, plan),
            recommended=plan.recommended.is_of(option.embryos),
            allowed=not option.objection,
            held=bool(plan.hold),
        )
        for option in plan.options
    ]
    among = "pregnancies" if rules.per_pregnancy else "transfers"
    return OptionsChart(limit=100 * rules.twin_limit, among=among, points=points)


def _rows(options: list[RatedChoice], plan: TransferPlan) -> SafeString:
    """A template loop would take longer to draw a large dish than the model to score it."""

    def cells(option: RatedChoice) -> list[str]:
        chances = [getattr(option, name) for name in FIGURES]
        figures = [said for chance in chances for said in (in_100(chance.value), brackets(chance))]
        style = "chosen" if plan.recommended.is_of(option.embryos) else ""
        return [style, option.name, *figures, verdict(option, plan)]

    return format_html_join("\n", ROW, map(cells, options))
