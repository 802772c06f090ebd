"""Works out the advice for a cycle in the records, and stores it."""

import hashlib
import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.clinic import audit
from apps.clinic.models import Policy, User
from apps.clinic.wording import say
from apps.cycles.models import Cycle, age_on
from apps.embryos.history import history
from apps.learning.advisers import Adviser, Answer, Draft, Inputs, Situation
from apps.learning.models import Advice
from apps.learning.registry import Question
from apps.learning.results import Input, to_json
from apps.learning.serving import models_for
from ivf.errors import Refused
from ivf.record.alert_kinds import Alert
from ivf.record.alerts import alerts, is_old
from ivf.record.as_of import complete
from ivf.record.outdated import without_outdated
from ivf.record.treatment import Treatment
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.once import once_a_page
from ivfclinic.plumbing.statements import Keys


def treatments_around(cycle: Cycle) -> dict[int, Treatment]:
    """The patient's treatments by cycle, with those of anyone whose retrieval gave her embryos."""
    return dict(_treatments_around(cycle.patient_id))


@once_a_page
def _treatments_around(patient: int) -> dict[int, Treatment]:
    patients = {patient, *(giver for (giver,) in _givers([patient]))}
    return {treatment.cycle_pk: treatment for treatment in complete(history(patients).values())}


def treatments_of(patient: int) -> dict[int, Treatment]:
    """Hers alone, by cycle."""
    around = _treatments_around(patient)
    return {pk: around[pk] for pk in history([patient]) if pk in around}


@statements.rows
def _givers(patients: Keys) -> QuerySet[Cycle, Any]:
    receiving = Cycle.objects.filter(patient__in=patients, source_cycle__isnull=False)
    return receiving.values_list("source_cycle__patient")


def alerts_now(treatment: Treatment, policy: Policy) -> tuple[Alert, ...]:
    """`treatment` is one of `treatments_around`, with all that is known of the cycle."""
    return alerts(treatment, policy.thresholds, timezone.localdate())


def situation_of(adviser: Adviser[Any, Any], cycle: Cycle) -> Situation:
    policy, around = Policy.current(), treatments_around(cycle)
    treatment, today = around[cycle.pk], timezone.localdate()
    if treatment.awaits_its_start:
        treatment = _at_her_age_now(treatment.as_if_begun(today), cycle.patient.date_of_birth, today)
    treatment = treatment._replace(alerts=alerts_now(treatment, policy))
    return Situation(cycle, without_outdated(treatment, today), around, policy, models_for(adviser.question))


def _at_her_age_now(treatment: Treatment, born: date | None, today: date) -> Treatment:
    """Only once she has had a birthday, or what she was told would be out of date within weeks."""
    if born is None or int(age := age_on(today, born)) <= treatment.work_up.age:
        return treatment
    return treatment.with_values({"age": age, "egg_age": age} if treatment.is_stimulated else {"age": age})


def inputs_shown(treatment: Treatment, names: Iterable[str], policy: Policy) -> tuple[Input, ...]:
    """The named inputs as the user sees them, and as they are stored with the advice."""

    def shown(name: str) -> Input:
        field, value = policy.field(name), treatment.value(name)
        return Input(
            name,
            field.label,
            None if value is None else say(name, value, policy),
            treatment.when_taken(name),
            is_old(treatment, name),
            field.kind.say(value) if value is not None and policy.units.get(name) else None,
        )

    return tuple(map(shown, names))


def give(adviser: Adviser[Any, Any], cycle: Cycle, *, by: User | None) -> Advice:
    """Work out the advice for a cycle, and store it."""
    if adviser.work_out is None:
        raise Refused("This advice is not given for a whole cycle.")
    situation = situation_of(adviser, cycle)
    return store_advice(adviser, cycle, adviser.work_out(situation), situation.policy, by=by)


def store_advice(
    adviser: Adviser[Inputs, Answer], cycle: Cycle, draft: Draft[Inputs, Answer], policy: Policy, *, by: User | None
) -> Advice:
    """Keep what is about to be shown. Showing the same again stores nothing new."""
    served = draft.served
    content = json.dumps([to_json(draft.inputs), to_json(draft.answer), served.name, policy.version], allow_nan=False)
    fingerprint = hashlib.sha256(content.encode()).hexdigest()
    latest = latest_advice(adviser, cycle)
    if latest and latest.fingerprint == fingerprint:
        return latest
    inputs, outputs, *_ = json.loads(content)
    with transaction.atomic():
        advice = Advice.objects.create(
            question=adviser.name,
            cycle=cycle,
            format=adviser.format,
            inputs=inputs,
            outputs=outputs,
            model_name=served.name,
            model_version=served.version,
            policy=policy if policy.pk else None,
            fingerprint=fingerprint,
            by=by,
        )
        audit.record("advice.given", advice, by=by, kind=audit.Kind.READ, patient_pk=cycle.patient_id)
    return advice


def latest_advice(question: Question | Adviser[Any, Any], cycle: Cycle) -> Advice | None:
    if advice := next(iter(_latest_advice([cycle.pk], question.name)), None):
        advice.cycle = cycle
    return advice


@statements.records
def _latest_advice(cycle: Keys, question: str) -> QuerySet[Advice]:
    return Advice.objects.filter(cycle__in=cycle, question=question).order_by("-pk")[:1]
