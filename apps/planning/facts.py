"""What a plan, or the decision that was taken on it, rests on."""

from collections.abc import Iterator

from apps.learning.advisers import Fact, Result, facts_of
from apps.learning.models import Decision
from apps.planning.results import PlanInputs, TransferPlan
from ivf.record.alert_kinds import TITLES, Code
from ivf.record.values import plain


def facts(result: Result[PlanInputs, TransferPlan], decision: Decision | None) -> Iterator[Fact]:
    """What becomes of the other embryos matters only if it changes advice that was followed."""
    plan = result.answer
    chosen = decision.choice if decision else plan.best.embryos
    yield from facts_of((each for each in result.inputs.cycle if each.name != "egg_age"), matters=False)
    for embryo in result.inputs.embryos:
        if embryo.pk in chosen and embryo.pk in plan.eligible:
            name, _, known = embryo.description.partition(": ")
            rated_as, age = embryo.rated_as or known, plain(embryo.egg_age) if embryo.egg_age else None
            gone = f"{name} can no longer be transferred." if decision else ""
            yield Fact(f"embryo {embryo.pk}", name, rated_as, rated_as, if_new="", if_gone=gone)
            yield Fact(f"egg age {embryo.pk}", f"{name}'s egg age", age, age or "", if_new="", if_gone="")

    of_twins = [code for code in plan.alerts if code is Code.TWINS_UNSAFE and len(chosen) > 1]
    for code in [*plan.against, *of_twins]:
        yield Fact.danger(code, f"There is a new alert: {TITLES[code]}.")
    if (option := plan.option_for(chosen)) and option.objection:
        yield Fact.danger("objection", f"The clinic's rules now object to it: {option.objection.lower()}.")
    if len(chosen) > 1:
        for count in range(len(plan.single_only)):  # one more reason is news. Format 1 has no codes to go by
            yield Fact.danger(f"single only {count}", f"One embryo only, because {', and '.join(plan.single_only)}.")
    if decision is None or decision.followed:
        yield Fact("advice", "The advice", set(plan.recommended.embryos), plan.recommended.name)
