"""Which of her inputs a consultation used, which it did not, and what difference each made."""

from collections.abc import Sequence

from apps.chance.predicting import Reckoning, fields_behind
from apps.chance.results import ConsultationInputs, Effect
from apps.clinic.models import Policy
from apps.clinic.wording import say
from apps.learning.advice import inputs_shown
from apps.learning.results import Input
from ivf.chance.chain import Chain
from ivf.chance.table import tabulate
from ivf.record.catalogue import Moment
from ivf.record.treatment import Treatment

LEAST_EFFECT = 0.01


def basis(treatment: Treatment, used: Sequence[str], policy: Policy) -> ConsultationInputs:
    fields = set(fields_behind(tuple(used)))
    names = [name for name in policy.catalogue.known_at(Moment.BEFORE_TREATMENT) if _is_an_input(name, treatment)]

    def given(*, is_used: bool) -> tuple[Input, ...]:
        part = {name: treatment.value(name) for name in names if treatment.has(name) and (name in fields) == is_used}
        part["diagnoses"] = _diagnoses(treatment, used, is_used=is_used)
        return inputs_shown(treatment.with_values(part), [name for name in names if part.get(name, "") != ""], policy)

    # An AMH would change which model answers.
    turns_on = fields | {"amh_ng_ml"} if treatment.is_stimulated else fields
    cycle = inputs_shown(treatment, [name for name in names if name in turns_on], policy)
    return ConsultationInputs(cycle, used=given(is_used=True), unused=given(is_used=False))


def effects(treatment: Treatment, answer: Reckoning, chain: Chain, policy: Policy) -> list[Effect]:
    """On the headline: each input against not knowing it, and her age against the clinic's median."""
    varied = {
        name: treatment.with_values({name: None})
        for name in fields_behind(tuple(answer.used))
        if treatment.has(name) and name not in ("age", "egg_age", "egg_source", "cycle_type")
    }
    if treatment.work_up.age < 20:  # only SART's model covers her
        varied.pop("amh_ng_ml", None)
    if treatment.is_stimulated:
        varied["age"] = treatment.with_values({"age": max(20, chain.median_egg_age)})
    elif treatment.work_up.egg_age is not None:
        varied["egg_age"] = treatment.with_values({"egg_age": chain.median_egg_age})

    figure = "live_birth_per_retrieval" if answer.live_birth_per_retrieval else "live_birth"
    hers, *others = chain.predict(tabulate([treatment, *varied.values()], policy.catalogue))[figure].tolist()
    changes = sorted(zip(varied, (hers - other for other in others), strict=True), key=lambda each: -abs(each[1]))
    used = treatment.with_values({"diagnoses": _diagnoses(treatment, answer.used, is_used=True)})
    return [
        Effect(policy.field(name).label, say(name, used.value(name), policy), round(100 * change))
        for name, change in changes
        # A diagnosis may be less bad than others, but it is never in her favour.
        if abs(change) >= LEAST_EFFECT and (name != "diagnoses" or (change < 0 and used.work_up.diagnoses))
    ]


def _diagnoses(treatment: Treatment, used: Sequence[str], *, is_used: bool) -> str:
    return "+".join(each for each in treatment.work_up.causes if (f"diagnoses: {each}" in used) == is_used)


def _is_an_input(name: str, treatment: Treatment) -> bool:
    """Not the answers that a form fills in by itself."""
    if name == "egg_age":
        return not treatment.is_stimulated
    if name == "gestational_carrier":
        return bool(treatment.value(name))
    return name != "twins_unsafe"
