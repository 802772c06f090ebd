"""Rates transfers and makes plans with the active model. The plan page and `predict` both come through here."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from apps.clinic.models import Policy
from apps.learning.registry import Models, Served
from apps.planning.results import RatedTransfer, RowOption, RowPlan
from ivf.errors import Refused
from ivf.record.notes import Note, noted
from ivf.record.treatment import Treatment
from ivf.transfer import explanations
from ivf.transfer.candidates import Candidate, Case, embryos_of
from ivf.transfer.eligibility import why_not
from ivf.transfer.planner import Plan, Reason, Rules, plan_transfers
from ivf.transfer.repaired import TransferModel
from ivf.transfer.safety import Review, explained, review
from ivf.transfer.table import chosen_table, planning_table, why_not_rateable
from ivf.validation.interface import Table, take

PLANS_AT_ONCE = 1000

Answer = TypeVar("Answer")


class Dish(NamedTuple):
    """A row's embryos, by their positions in it."""

    eligible: dict[int, Candidate]
    left_out: list[str]
    safety: Review


class Basis(NamedTuple):
    """What an answer rests on."""

    served: Served[TransferModel]
    missing: list[str]
    notes: list[Note]


class Planned(NamedTuple):
    plan: Plan
    basis: Basis


def rules_of(policy: Policy) -> Rules:
    return Rules(
        twin_limit=policy.twin_limit_pct / 100,
        per_pregnancy=policy.twin_limit_basis == Policy.Basis.PREGNANCY,
        least_gain=policy.least_gain_pct / 100,
        single_for_carrier=policy.single_for_carrier,
        single_for_donor=policy.single_for_donor,
        single_for_euploid=policy.single_for_euploid,
        single_for_malformation=policy.single_for_malformation,
        single_under_egg_age=policy.single_under_egg_age,
        single_at_any_stage_under=policy.single_at_any_stage_under,
        transfers_mosaics=policy.transfers_mosaics,
    )


def make_plans(cases: Sequence[Case], models: Models[TransferModel], rules: Rules) -> Iterator[Planned]:
    for start in range(0, len(cases), PLANS_AT_ONCE):
        batch = cases[start : start + PLANS_AT_ONCE]
        table = planning_table(batch)
        bases = _bases(batch, table, models)
        plans = {}
        for model in {basis.served.model for basis in bases}:
            rows = [at for at, basis in enumerate(bases) if basis.served.model is model]
            rating = model.rating(take(table, np.array(rows)), rules.limited_by)
            plans[model] = plan_transfers([batch[at] for at in rows], rating, rules)
        yield from (Planned(next(plans[basis.served.model]), basis) for basis in bases)


def answer_transfers(
    treatments: Sequence[Treatment], models: Models[TransferModel], policy: Policy
) -> Iterable[RatedTransfer | Refused]:
    checked = [_checked(Case(treatment, embryos_of(treatment))) for treatment in treatments]
    return _in_order(checked, _rate([case for case in checked if isinstance(case, Case)], models))


def answer_plans(
    treatments: Sequence[Treatment], models: Models[TransferModel], policy: Policy
) -> Iterable[RowPlan | Refused]:
    rules = rules_of(policy)
    dishes = [_dish(treatment, rules) for treatment in treatments]
    checked = [
        _checked(Case(treatment, list(dish.eligible.values()))) if dish.eligible else _nothing_to_transfer(dish)
        for treatment, dish in zip(treatments, dishes, strict=True)
    ]
    plans = make_plans([case for case in checked if isinstance(case, Case)], models, rules)
    planned = (dish for dish, case in zip(dishes, checked, strict=True) if isinstance(case, Case))
    return _in_order(checked, (_row_plan(plan, dish, rules) for plan, dish in zip(plans, planned, strict=True)))


def _dish(treatment: Treatment, rules: Rules) -> Dish:
    dish = Dish({}, [], review(treatment, treatment.alerts))
    for at, embryo in enumerate(embryos_of(treatment)):
        if reason := why_not(embryo, transfers_mosaics=rules.transfers_mosaics):
            dish.left_out.append(f"Embryo {at + 1} ({embryo.grade.spelling}) {reason}, so it is not eligible.")
        else:
            dish.eligible[at] = embryo
    return dish


def _nothing_to_transfer(dish: Dish) -> Refused:
    return Refused(" ".join(["No embryo to transfer.", *dish.left_out]))


def _checked(case: Case) -> Case | Refused:
    return Refused(reason) if (reason := why_not_rateable(case)) else case


def _in_order(checked: list[Case | Refused], answers: Iterator[Answer]) -> Iterator[Answer | Refused]:
    return (case if isinstance(case, Refused) else next(answers) for case in checked)


def _rate(cases: list[Case], models: Models[TransferModel]) -> Iterator[RatedTransfer]:
    table = chosen_table([case.treatment for case in cases])
    predicted = models.active.model.predict(table)
    chances = (predicted[name].tolist() for name in ("pregnancy", "twins", "twins_per_pregnancy", "live_birth"))
    for basis, *hers in zip(_bases(cases, table, models), *chances, strict=True):
        yield RatedTransfer(basis.served.name, basis.missing, basis.notes, *hers)


def _bases(cases: Sequence[Case], table: Table, models: Models[TransferModel]) -> list[Basis]:
    unseen = models.active.model.unseen(table).tolist()
    missing = {served.name: explanations.missing_fields(served.model, table) for served in set(models)}
    unlike = {served.name: explanations.outside_ranges(served.model, cases) for served in set(models)}
    bases = []
    for at, case in enumerate(cases):
        served, notes = models.active, []
        if unseen[at]:
            served = models.reference
            text = f"{models.active.name} has seen too few transfers with {unseen[at]}, so published figures are used."
            notes.append(Note("fell_back", text))
        notes += explanations.assumptions(case)
        notes += noted("unlike_training", unlike[served.name][at])
        bases.append(Basis(served, missing[served.name][at], notes))
    return bases


def _row_plan(planned: Planned, dish: Dish, rules: Rules) -> RowPlan:
    positions, safety = list(dish.eligible), dish.safety
    options = [
        RowOption(
            embryos=sorted([positions[embryo] for embryo in option.embryos]),
            pregnancy=option.pregnancy,
            twins=option.twins,
            twins_per_pregnancy=option.twins_per_pregnancy,
            live_birth=option.live_birth,
            held_against_limit=option.held_against_limit,
            objection=option.objection and explanations.OBJECTIONS[option.objection],
            objection_code=option.objection,
        )
        for option in planned.plan.options
    ]
    best = sorted([positions[embryo] for embryo in planned.plan.recommended.embryos])
    cautions = [explained(alert) for alert in safety.cautions]
    if safety.hold:
        reasons = [f"{explanations.HEADLINES[safety.hold]}.", explanations.why_held(safety), *cautions]
    else:
        reasons = [*cautions, explanations.reason(planned.plan, rules)]
    notes = planned.basis.notes + noted("not_eligible", dish.left_out)
    if safety.unchecked:
        notes.append(Note("unchecked", explanations.not_checked(safety.unchecked)))
    return RowPlan(
        model=planned.basis.served.name,
        missing=list(dict.fromkeys([*planned.basis.missing, *safety.unchecked])),
        notes=notes,
        hold=safety.hold,
        recommended=[] if safety.hold else best,
        reason=" ".join(reasons),
        reason_code=Reason.HELD if safety.hold else planned.plan.reason,
        single_only_codes=planned.plan.single_only,
        guidelines=explanations.GUIDELINES,
        options=options,
    )
