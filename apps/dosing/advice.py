"""The dose for a cycle in the records, in the form that is stored and shown."""

from collections.abc import Iterator, Mapping

from django.utils import timezone

from apps.clinic import wording
from apps.clinic.models import Policy, User
from apps.clinic.wording import say
from apps.cycles.models import Cycle
from apps.dosing import presenters
from apps.dosing.predicting import answer_all, served_for
from apps.dosing.question import DOSE
from apps.dosing.results import Dose, DoseInputs, EarlierStimulation
from apps.learning.advice import inputs_shown, latest_advice, situation_of, store_advice
from apps.learning.advisers import Adviser, Draft, Fact, Result, Situation, facts_of, register
from apps.learning.models import Advice, Decision
from apps.learning.results import from_json
from ivf.dose.count_model import MARKERS
from ivf.dose.models import YieldModels
from ivf.dose.table import for_a_dose
from ivf.errors import Refused
from ivf.record.alert_kinds import TITLES, Code
from ivf.record.as_of import as_of, first_day
from ivf.record.catalogue import Moment
from ivf.record.sections import Regimen
from ivf.record.treatment import Treatment
from ivf.record.values import plain

OF_EARLIER_CYCLES = ("protocol", "starting_dose_iu", "oocytes", "cancelled", "ohss")
AGAINST_STIMULATING = {Code.PREGNANT, Code.EARLIER_OHSS, Code.VERY_LOW_RESERVE}


def advise(cycle: Cycle, *, by: User | None, target: int | None = None, protocol: str | None = None) -> Advice:
    situation = situation_of(STARTING_DOSE, cycle)
    return store_advice(STARTING_DOSE, cycle, work_out(situation, target, protocol), situation.policy, by=by)


def work_out(
    situation: Situation[YieldModels], target: int | None = None, protocol: str | None = None
) -> Draft[DoseInputs, Dose]:
    """A target or protocol that was chosen for her holds until it is changed. Blank chooses the default again."""
    cycle, _, around, policy, models = situation
    stored = latest_advice(DOSE, cycle)
    last = from_json(stored.inputs, DoseInputs) if stored and stored.inputs else None
    if target is None:
        target = last.target if last else None
    elif target == policy.target_oocytes:
        target = None
    if protocol is None:
        protocol = last.protocol if last and last.recorded_protocol == cycle.protocol else cycle.protocol

    treatment = as_of(Moment.BEFORE_TREATMENT, for_a_dose(situation.treatment, timezone.localdate()), policy.catalogue)
    treatment = treatment._replace(regimen=Regimen(protocol or None))
    [answer] = answer_all([treatment], models, policy, target)
    if isinstance(answer, Refused):
        raise answer
    served = served_for(treatment, models)
    used = served.model.before.features.names
    inputs = DoseInputs(
        cycle=inputs_shown(treatment, dict.fromkeys([*used, *MARKERS, "weight_kg"]), policy),
        target=target,
        protocol=protocol,
        recorded_protocol=cycle.protocol,
        protocols=list(served.model.before.protocols),
        earlier=_earlier_stimulations(around, around[cycle.pk], policy),
    )
    return Draft(inputs, answer, served)


def facts(result: Result[DoseInputs, Dose], decision: Decision | None) -> Iterator[Fact]:
    dose, decisive = result.answer, {"age", *MARKERS}
    for fact in facts_of(result.inputs.cycle):
        yield fact._replace(matters=fact.key in decisive)
    if dose.target:
        yield Fact("target", "The target", dose.target, f"{dose.target} oocytes", matters=False, if_new="")
    if decision and presenters.prescribed_ug(decision):
        ug = dose.follitropin_delta.ug
        yield Fact("delta", "The label's dose", ug, f"{plain(ug)} µg" if ug else "not given")
    else:
        yield Fact("dose", "The suggested dose", dose.suggested_iu, f"{plain(dose.suggested_iu)} IU")
    if dose.ohss_warning:
        yield Fact.danger("ohss_warning", "There is now a risk of OHSS.")
    for code in dose.alerts:
        if code in AGAINST_STIMULATING:
            yield Fact.danger(code, f"There is a new alert: {TITLES[code]}.")


def stimulation_is_over(cycle: Cycle) -> bool:
    return bool(
        cycle.ending
        or cycle.total_dose_iu
        or cycle.trigger_date
        or cycle.oocytes is not None
        or cycle.transfers.filter(entered_in_error="")
    )


def _earlier_stimulations(
    treatments: Mapping[int, Treatment], this: Treatment, policy: Policy
) -> list[EarlierStimulation]:
    earlier = [
        treatment
        for treatment in treatments.values()
        if treatment.patient_id == this.patient_id
        and treatment.is_stimulated
        and treatment.was_treated
        and treatment is not this
        and (this.start_date is None or first_day(treatment) <= first_day(this))
    ]
    return [
        EarlierStimulation(
            treatment.cycle_id,
            say("start_date", treatment.start_date, policy) if treatment.start_date is not None else "undated",
            wording.facts(treatment, OF_EARLIER_CYCLES, policy),
        )
        for treatment in sorted(earlier, key=first_day, reverse=True)
    ]


STARTING_DOSE = register(
    Adviser(
        name=DOSE.name,
        title=DOSE.title,
        question=DOSE,
        inputs_type=DoseInputs,
        answer_type=Dose,
        work_out=work_out,
        gist=lambda dose: f"Start at {plain(dose.suggested_iu)} IU a day",
        facts=facts,
        template="dosing/dose.html",
        present=presenters.curve_panel,
        is_open=lambda cycle: not stimulation_is_over(cycle),
    )
)
