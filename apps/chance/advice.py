"""The consultation for a cycle in the records, in the form that is stored, shown and handed out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from apps.chance import presenters
from apps.chance.inputs import basis, effects
from apps.chance.predicting import Reckoning, answer_all
from apps.chance.question import CHANCE
from apps.chance.results import AtThisClinic, Consultation, ConsultationInputs, National, Span, Tries, WhatIf
from apps.clinic.models import Policy, User
from apps.cycles.models import Cycle
from apps.learning.advice import give
from apps.learning.advisers import Adviser, Draft, Fact, Result, Situation, facts_of, register
from apps.learning.models import Advice, Decision
from apps.learning.results import Chance
from ivf.chance import coverage
from ivf.chance.chain import Chain
from ivf.chance.national import Woman, span_of_unknowns
from ivf.chance.table import tabulate
from ivf.errors import Refused
from ivf.record.as_of import as_of
from ivf.record.catalogue import YOUNG_DONOR_AGE
from ivf.record.treatment import Treatment
from ivf.record.values import in_100

LEAST_SIMILAR, MOST_SIMILAR = 20, 100
MOST_EFFECTS = 4


def advise(cycle: Cycle, *, by: User | None) -> Advice:
    return give(CONSULTATION, cycle, by=by)


def work_out(situation: Situation[Chain | None]) -> Draft[ConsultationInputs, Consultation]:
    policy = situation.policy
    treatment = as_of(CHANCE.moment, situation.treatment, policy.catalogue)
    variations = _variations(treatment, policy)
    answer, *varied = answer_all([treatment, *variations.values()], situation.models, policy)
    if isinstance(answer, Refused):
        raise answer

    chain = answer.served.model
    consultation = Consultation(
        **vars(answer.chances()),
        alerts=tuple(alert.code for alert in treatment.alerts),
        no_figure=answer.no_figure,
        poor_signs=tuple(answer.poor_signs),
        is_frozen=answer.is_frozen,
        clinic=_clinic(answer, chain, treatment, policy) if chain else None,
        if_known=_if_known(treatment) if answer.national else None,
        tries=_tries(answer),
        what_if=[_what_if(change, other) for change, other in zip(variations, varied, strict=True)],
    )
    return Draft(basis(treatment, answer.used, policy), consultation, answer.served)


def facts(result: Result[ConsultationInputs, Consultation], decision: Decision | None) -> Iterator[Fact]:
    yield from facts_of(result.inputs.cycle)
    main = presenters.headline(result.answer)
    chance = in_100(main.value) if main else None
    yield Fact("chance", "The chance", chance, f"{chance} in 100" if main else "not given")
    signs = result.answer.poor_signs
    yield Fact("poor_signs", "What the figure does not allow for", len(signs), "; ".join(signs) or "nothing")


def upgrade(advice: Advice) -> dict[str, Any]:
    """Format 1 left `live_birth` out of a national figure that was declined."""

    def with_the_key(holder: dict[str, Any]) -> dict[str, Any]:
        return holder | {"national": {"live_birth": None} | holder["national"]}

    return with_the_key(advice.outputs) | {"what_if": [with_the_key(each) for each in advice.outputs["what_if"]]}


def _clinic(answer: Reckoning, chain: Chain, treatment: Treatment, policy: Policy) -> AtThisClinic:
    ranges = chain.with_ranges(tabulate([treatment], policy.catalogue))
    pregnancy, live_birth, per_retrieval = (Chance(*each) if each else None for each in ranges)
    first = chain.links[chain.first_step]
    chance = getattr(answer, chain.first_step)
    similar = min(MOST_SIMILAR, first.alike(chance))
    if similar < LEAST_SIMILAR:
        similar = successes = 0
    else:
        successes = round(similar * first.past_cases.share_among_nearest(np.array([chance]), similar)[0])
    found = effects(treatment, answer, chain, policy)
    return AtThisClinic(
        pregnancy=pregnancy,
        live_birth=live_birth,
        live_birth_per_retrieval=per_retrieval,
        first_link=chain.first_step,
        method=first.model.label,
        cycles=sum(first.past_cases.counts),
        similar=similar,
        similar_successes=successes,
        raises=[effect for effect in found if effect.points > 0][:MOST_EFFECTS],
        lowers=[effect for effect in found if effect.points < 0][:MOST_EFFECTS],
    )


def _if_known(treatment: Treatment) -> Span | None:
    low, high = span_of_unknowns(Woman.of(coverage.bearing_on_the_eggs(treatment)))
    return Span(low, high) if high - low >= 0.01 else None


def _tries(answer: Reckoning) -> Tries | None:
    """From the headline's figure, for as many tries as the national model has."""
    nation = answer.national
    if nation is None or answer.headline is None or len(nation.per_cycle) == 1:
        return None
    if not answer.is_the_clinics:
        return Tries("national", nation.per, nation.cumulative)
    per = "retrieval" if answer.live_birth_per_retrieval else "transfer" if nation.per == "transfer" else "cycle"
    return Tries("clinic", per, nation.cumulative_from(answer.headline))


def _variations(treatment: Treatment, policy: Policy) -> dict[str, Treatment]:
    if treatment.cycle_type == "frozen":
        return {}
    variations = {}
    if not coverage.failing_reserve(treatment, policy.thresholds):
        variations["A year older"] = treatment.with_values(
            {name: treatment.value(name) + 1 for name in ("age", "infertility_years") if treatment.has(name)}
        )
    if treatment.work_up.egg_source == "own":
        variations["With a young donor's eggs"] = treatment.with_values(
            {"egg_source": "donor", "egg_age": YOUNG_DONOR_AGE}
        )
    return variations


def _what_if(change: str, other: Reckoning | Refused) -> WhatIf:
    if isinstance(other, Refused):
        return WhatIf(change, None, National(live_birth=None, declined=str(other)))
    return WhatIf(change, other.live_birth, other.chances().national)


CONSULTATION = register(
    Adviser(
        name=CHANCE.name,
        title="Consultation",
        question=CHANCE,
        inputs_type=ConsultationInputs,
        answer_type=Consultation,
        work_out=work_out,
        gist=presenters.gist,
        facts=facts,
        template="chance/consultation.html",
        present=presenters.present,
        upgrade=upgrade,
    )
)
