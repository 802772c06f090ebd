"""The plan for a cycle in the records, in the form that is stored and shown."""

from collections.abc import Collection, Sequence

from apps.clinic.models import User
from apps.cycles.models import Cycle
from apps.embryos.forms import describe
from apps.embryos.history import history
from apps.embryos.models import Embryo, Transfer
from apps.embryos.reading import within_reach_of
from apps.learning.advice import inputs_shown, situation_of, store_advice
from apps.learning.advisers import Adviser, Draft, Situation, register
from apps.learning.decisions import latest_decision
from apps.learning.models import Advice
from apps.learning.results import Input
from apps.patients.models import Link
from apps.planning import presenters
from apps.planning.availability import Availability, as_candidate, sort_embryos
from apps.planning.facts import facts
from apps.planning.later import better_in_storage, in_line, two_now_or_in_turn
from apps.planning.predicting import Planned, make_plans, rules_of
from apps.planning.question import TRANSFER
from apps.planning.results import (
    Choice,
    Described,
    PlanInputs,
    RatedChoice,
    TransferPlan,
    rounded,
)
from ivf.errors import Refused
from ivf.record.as_of import as_of, complete
from ivf.record.catalogue import FIELDS
from ivf.record.treatment import Treatment
from ivf.record.values import plain
from ivf.transfer import explanations
from ivf.transfer.candidates import Candidate, Case
from ivf.transfer.planner import Option, Plan, Reason, with_ranges
from ivf.transfer.repaired import TransferModel
from ivf.transfer.safety import Review, explained, review
from ivf.transfer.table import planning_table, why_not_rateable
from ivf.transfer.terms import Part
from ivf.validation.interface import Array

# What the embryos themselves say, or what is only known after the choice.
NOT_LISTED = {"egg_age", "transfer_day", "embryos_frozen"}

PAIRS_SHOWN = 15  # all those of six embryos
NO_EMBRYO_NOW = Choice([], "no embryo now")


class NoEmbryo(Refused):
    def __init__(self, available: Availability, cycle: Cycle, safety: Review, *, had_any: bool) -> None:
        reasons = available.why_excluded(cycle)
        if available.reserve:
            reasons.append("Those that are frozen can be planned in a frozen cycle.")
        if had_any and not reasons and not cycle.has_dish:
            reasons.append("All of hers have been transferred, lost or discarded.")
        held = f"{explanations.HEADLINES[safety.hold]}. {explanations.why_held(safety)} " if safety.hold else ""
        super().__init__(
            f"{held}No embryo can be transferred. {' '.join(reasons)}"
            if reasons
            else f"{held}There are no embryos to choose from yet. The embryologist enters them in the embryo grid."
        )


def advise(cycle: Cycle, *, by: User | None, chosen: Collection[int] | None = None) -> Advice:
    situation = situation_of(PLAN, cycle)
    return store_advice(PLAN, cycle, work_out(situation, chosen), situation.policy, by=by)


def work_out(
    situation: Situation[TransferModel], chosen: Collection[int] | None = None
) -> Draft[PlanInputs, TransferPlan]:
    """The `chosen` embryos, or else those of the decision that stands, are among its options if they can be."""
    cycle, treatment, around, policy, models = situation
    if cycle.ending:
        raise Refused(f"{cycle.ending}. Any stored embryos are planned in a frozen cycle.")
    if Transfer.of(cycle):
        raise Refused("This cycle's transfer has been made. If it fails, start a frozen cycle to plan the next.")
    safety = review(treatment, treatment.alerts)
    hers = within_reach_of(cycle)
    available = sort_embryos(cycle, hers, transfers_mosaics=policy.transfers_mosaics)
    if not available.eligible:
        raise NoEmbryo(available, cycle, safety, had_any=bool(hers))

    embryos = available.eligible + available.reserve
    if others := {embryo.cycle.patient_id for embryo in hers} - {cycle.patient_id}:
        around = {**around, **{theirs.cycle_pk: theirs for theirs in complete(history(others).values())}}
        situation = situation._replace(around=around)
        givers = {embryo.cycle.patient_id for embryo in embryos}
        if Link.objects.valid().filter(patient__in=givers, other=cycle.patient, role=Link.Role.CARRIER).exists():
            treatment = treatment.with_values({"gestational_carrier": True})  # for the rule on twins alone
    candidates = [as_candidate(embryo, around[embryo.cycle_id], cycle) for embryo in embryos]
    count = len(available.eligible)
    case = Case(as_of(TRANSFER.moment, treatment, policy.catalogue), candidates[:count], candidates[count:])
    if reason := why_not_rateable(case):
        raise Refused(reason)
    rules = rules_of(policy)
    [planned] = make_plans([case], models, rules)
    plan, basis = planned
    rating = basis.served.model.rating(planning_table([case]), uncertain=list(Part))

    if chosen is None:
        decision = latest_decision(TRANSFER, cycle)
        chosen = decision.choice if decision else ()
    positions = {at for at, embryo in enumerate(embryos) if embryo.pk in chosen}
    names = [embryo.name_in(cycle) for embryo in embryos]
    shown = _worth_showing(plan, positions)
    ranges = with_ranges(rating, [option.embryos for option in shown])
    options = {option.embryos: _rated(option, ranges[option.embryos], embryos, names) for option in shown}
    best = options[plan.recommended.embryos]
    described = [_described(embryo, each, cycle) for embryo, each in zip(embryos, candidates, strict=True)]
    inputs = PlanInputs(
        cycle=(*inputs_shown(case.treatment, _listed(planned, case.treatment), policy), _egg_ages(candidates)),
        embryos=described,
        excluded=available.why_excluded(cycle),
        rules=rules,
    )
    pair = plan.recommended if len(best.embryos) == 2 else plan.best_two
    comparison = None
    if pair and not safety.hold:
        comparison = two_now_or_in_turn(case, basis.served.model, rating, pair, options[pair.embryos])
    answer = TransferPlan(
        model=basis.served.name,
        missing=basis.missing,
        notes=[*better_in_storage(situation, case, planned, hers), *available.notes, *basis.notes],
        alerts=tuple(alert.code for alert in treatment.alerts),
        hold=safety.hold,
        against=tuple(alert.code for alert in safety.against),
        cautions=tuple(map(explained, safety.cautions)),
        unchecked=explanations.not_checked(safety.unchecked),
        recommended=NO_EMBRYO_NOW if safety.hold else best,
        best=best,
        reason=explanations.why_held(safety) or explanations.reason(plan, rules),
        reason_code=Reason.HELD if safety.hold else plan.reason,
        guidelines=explanations.GUIDELINES,
        single_only=explanations.why_single_only(plan, rules),
        single_only_codes=tuple(plan.single_only),
        options=list(options.values()),
        pairs_left_out=len(plan.options) - len(options),
        order=in_line(case, planned, described, is_held=bool(safety.hold)),
        comparison=comparison,
    )
    return Draft(inputs, answer, basis.served)


def _worth_showing(plan: Plan, chosen: set[int]) -> list[Option]:
    """Every single embryo, and the likeliest pairs, those that are allowed first."""
    singles = [option for option in plan.options if len(option.embryos) == 1]
    pairs = plan.options[len(singles) :]
    ranked = sorted(pairs, key=lambda pair: (bool(pair.objection), -pair.pregnancy))
    kept = {pair.embryos for pair in [*ranked[:PAIRS_SHOWN], *pairs[:1], plan.recommended]}
    return singles + [pair for pair in pairs if pair.embryos in kept or set(pair.embryos) == chosen]


def _described(embryo: Embryo, candidate: Candidate, cycle: Cycle) -> Described:
    grade = candidate.grade
    return Described(
        pk=embryo.pk,
        description=describe(embryo, cycle),
        meaning=grade.meaning,
        egg_age=candidate.egg_age,
        rated_as=", ".join(
            filter(None, [grade.spelling, f"day {grade.day}" if grade.day else "", embryo.pgt_in_words])
        ),
        is_mosaic=candidate.is_mosaic,
    )


def _listed(planned: Planned, treatment: Treatment) -> list[str]:
    in_use = explanations.fields_in_use(planned.basis.served.model) - NOT_LISTED
    return [name for name in FIELDS if name in in_use and (treatment.has(name) or name in planned.basis.missing)]


def _egg_ages(candidates: Sequence[Candidate]) -> Input:
    ages = sorted({candidate.egg_age for candidate in candidates if candidate.egg_age})
    return Input("egg_age", "Egg age", f"{' and '.join(map(plain, ages))} years" if ages else None)


def _rated(option: Option, ranges: Array, embryos: Sequence[Embryo], names: Sequence[str]) -> RatedChoice:
    pregnancy, twins, twins_per_pregnancy, live_birth = map(rounded, ranges.tolist())
    return RatedChoice(
        embryos=[embryos[at].pk for at in option.embryos],
        name=" + ".join(f"no. {names[at]} ({embryos[at].grade.spelling})" for at in option.embryos),
        objection=option.objection and explanations.OBJECTIONS[option.objection],
        objection_code=option.objection,
        pregnancy=pregnancy,
        twins=twins,
        twins_per_pregnancy=twins_per_pregnancy,
        live_birth=live_birth,
    )


PLAN = register(
    Adviser(
        name=TRANSFER.name,
        title="Transfer plan",
        question=TRANSFER,
        inputs_type=PlanInputs,
        answer_type=TransferPlan,
        work_out=work_out,
        gist=presenters.gist,
        facts=facts,
        template="planning/plan.html",
        present=presenters.present,
        is_open=lambda cycle: not cycle.ending and not Transfer.of(cycle),
        is_final=lambda decision: not decision.choice,  # no transfer now
        upgrade=lambda advice: {"best": advice.outputs["recommended"], **advice.outputs},
    )
)
