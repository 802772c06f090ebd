from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from django.db.models import Prefetch, QuerySet
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.access import require_role
from apps.api.bodies import Body, Confirmable, Typed, id_field, submit
from apps.api.errors import declined, invalid, stale
from apps.api.lists import CycleRecordFilter
from apps.api.operations import Resource, named, operation, write
from apps.api.rendering import StoredJson, unparsed
from apps.clinic.access import CLINICAL
from apps.clinic.models import Role
from apps.cycles.models import Cycle
from apps.dosing import advice as dosing
from apps.dosing.actions import prescribe
from apps.dosing.forms import AimForm, PrescriptionForm
from apps.dosing.question import DOSE
from apps.learning.advice import give
from apps.learning.advisers import ADVISERS, advice_on_record
from apps.learning.decisions import latest_decision
from apps.learning.models import Advice, Decision
from apps.learning.registry import Question
from apps.planning.actions import decide
from apps.planning.forms import DecisionForm
from apps.planning.question import TRANSFER
from apps.stimulation.actions import decide_to_wait
from apps.stimulation.question import STIMULATION
from apps.stimulation.trigger_form import TriggerForm
from ivf.errors import Refused


class DecisionSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="by.username", allow_null=True, read_only=True)

    class Meta:
        model = Decision
        fields = read_only_fields = ("id", "advice", "at", "by", "choice", "summary", "followed", "reason")


class AdviceSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="by.username", allow_null=True, read_only=True)
    inputs = StoredJson(help_text="What it was worked out from.")
    outputs = StoredJson(help_text="What the page shows. Chances are from 0 to 1.")
    decisions = DecisionSerializer(many=True)

    class Meta:
        model = Advice
        fields = read_only_fields = (
            *("id", "question", "cycle", "at", "by", "model_name", "model_version", "policy"),
            *("inputs", "outputs", "format", "decisions"),
        )


class Asking(Body):
    cycle = id_field()
    question = serializers.ChoiceField([], help_text="`transfer` is the plan: one embryo or two.")
    target = serializers.IntegerField(required=False, help_text="For `dose`: her own target of oocytes, from now on.")
    protocol = serializers.CharField(required=False, allow_blank=True, help_text="For `dose`: the one in mind.")

    def get_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = super().get_fields()
        fields["question"].choices = [name for name, adviser in ADVISERS.items() if adviser.work_out]
        return fields


class Prescription(Confirmable):
    version = id_field(help_text="The cycle's, as it was last read.")
    starting_dose_iu = Typed(required=False)
    starting_dose_ug = Typed(required=False, help_text="Of follitropin delta, in place of a dose in IU.")
    reason = serializers.CharField(
        required=False, allow_blank=True, help_text="Needed for another dose than the advice's."
    )


class NewTrigger(Confirmable):
    version = id_field(help_text="The cycle's, as it was last read.")
    trigger_date = serializers.CharField(help_text="One of the advice's three days, as 2025-03-10.")
    trigger_time = serializers.CharField(help_text="As 21:30, in the clinic's time zone.")
    trigger_drug = serializers.CharField(help_text="`hcg`, `agonist` or `dual`.")
    reason = serializers.CharField(required=False, allow_blank=True, help_text="Needed to depart from the advice.")


class NewWait(Body):
    until = serializers.DateField(help_text="The day of her next scan: tomorrow, or the day after.")
    reason = serializers.CharField(
        required=False, allow_blank=True, max_length=500, help_text="Needed if her LH has risen."
    )


class NewDecision(Body):
    embryos = serializers.ListField(
        child=id_field(), help_text="The IDs of those to transfer. An empty list is no transfer now."
    )
    reason = serializers.CharField(required=False, allow_blank=True, help_text="Needed to depart from the advice.")
    replacing = id_field(required=False, help_text="The ID of the cycle's last decision, if it has one.")


class AdviceFilter(CycleRecordFilter):
    question = filters.ChoiceFilter(choices=[(name, name) for name in ADVISERS])


class Advices(Resource[Advice]):
    queryset = (
        advice_on_record()
        .select_related("cycle", "by")
        .prefetch_related(Prefetch("decisions", Decision.objects.select_related("by").order_by("pk")))
    )
    serializer_class, filterset_class = AdviceSerializer, AdviceFilter
    patient_of = attrgetter("cycle.patient_id")

    def get_queryset(self) -> QuerySet[Advice]:
        advice: QuerySet[Advice] = super().get_queryset()
        return unparsed(advice, "inputs", "outputs") if self.action == "list" else advice

    @operation("List the advice that has been given", CLINICAL, AdviceSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read stored advice", CLINICAL, AdviceSerializer)
    def retrieve(self) -> Advice:
        return self.read()

    @operation("Ask for advice on a cycle", CLINICAL, AdviceSerializer, Asking)
    def create(self, data: dict[str, Any]) -> Advice:
        """It is stored. Asking again gives the same record until the cycle, the model or the policy changes."""
        question, cycle = data.pop("question"), named(Cycle.objects.valid(), data, "cycle")
        if data:
            if question != DOSE.name:
                raise invalid(dict.fromkeys(data, "This is only for the dose."))
            require_role(self.request.user, [Role.CLINICIAN], "Setting the aim")
            form = AimForm()
            form.fields = {name: form.fields[name] for name in data}
            data = submit(form, data, dict)
        return self.read_all([self._advise(question, cycle, **data)])[0]

    @write("Record the dose that is prescribed", [Role.CLINICIAN], DecisionSerializer, Prescription, 201)
    @action(["post"], detail=True)
    def prescription(self, data: dict[str, Any]) -> Decision:
        advice = self._current(DOSE)

        def save(form: dict[str, Any]) -> Decision:
            return prescribe(
                advice,
                seen=advice.pk,
                dose_iu=form["starting_dose_iu"],
                dose_ug=form["starting_dose_ug"],
                reason=form["reason"],
                version=form["version"],
                by=self.request.user,
            )

        return submit(PrescriptionForm(), data | {"advice": advice.pk}, save)

    @write("Record the decision to trigger", [Role.CLINICIAN], DecisionSerializer, NewTrigger, 201)
    @action(["post"], detail=True)
    def trigger(self, data: dict[str, Any]) -> Decision:
        advice = self._current(STIMULATION)
        form = TriggerForm(None, advice)
        return submit(form, data, lambda _: form.save(self.request.user))

    @write("Record the decision to put the trigger off", [Role.CLINICIAN], DecisionSerializer, NewWait, 201)
    @action(["post"], detail=True)
    def wait(self, data: dict[str, Any]) -> Decision:
        """That day becomes the `next_visit` of her last visit."""
        advice, reason = self._current(STIMULATION), data.get("reason", "")
        return decide_to_wait(advice, seen=advice.pk, until=data["until"], reason=reason, by=self.request.user)

    @write("Record the decision on a transfer plan", [Role.CLINICIAN], DecisionSerializer, NewDecision, 201)
    @action(["post"], detail=True)
    def decision(self, data: dict[str, Any]) -> Decision:
        current = self._current(TRANSFER)
        standing, replacing = latest_decision(TRANSFER, current.cycle), data.setdefault("replacing", None)
        if standing and standing.pk != replacing:
            raise stale(f"Decision {standing.pk} stands. To change it, send its ID as `replacing`.")

        def save(form: dict[str, Any]) -> Decision:
            return decide(
                current,
                seen=current.pk,
                replacing=replacing,
                embryo_pks=form["embryos"],
                reason=form["reason"],
                by=self.request.user,
            )

        return submit(DecisionForm(None, current, standing), data, save)

    def _current(self, question: Question) -> Advice:
        """A decision is taken only on advice that still holds."""
        seen = self.record()
        if seen.question != question.name:
            raise invalid(f"This advice is about {seen.question}, not {question.name}.")
        if self._advise(question.name, seen.cycle) != seen:
            raise stale("The records, the model or the policy have changed. Ask for the advice again.")
        return seen

    def _advise(self, question: str, cycle: Cycle, **aim: Any) -> Advice:
        with or_declined():
            if aim:
                return dosing.advise(cycle, by=self.request.user, **aim)
            return give(ADVISERS[question], cycle, by=self.request.user)


@contextmanager
def or_declined() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise declined(str(refusal)) from None
