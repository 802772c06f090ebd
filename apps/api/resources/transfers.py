from operator import attrgetter
from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Confirmable, id_field, submit, version_field
from apps.api.catalogue import ReadingSerializer, with_fields
from apps.api.lists import CycleRecordFilter
from apps.api.operations import Resource, Withdrawal, Withdrawn, named, operation, write
from apps.clinic.access import CLINICAL, CLINICIAN_OR_EMBRYOLOGIST
from apps.clinic.models import Record
from apps.cycles.models import Cycle
from apps.dashboard.follow_up import is_pending
from apps.embryos.actions import correct_transfer, record_outcome, record_transfer, withdraw_transfer
from apps.embryos.forms import OutcomeForm, TransferCorrectionForm, TransferForm
from apps.embryos.models import Outcome, Transfer
from ivf.record.catalogue import LOSSES, OUTCOME_FIELDS, OUTCOME_STEPS


class OutcomeSerializer(serializers.ModelSerializer):
    summary = serializers.CharField()
    hcg_iu_l = ReadingSerializer(source="hcg_level", allow_null=True)
    pregnancy_loss = serializers.SerializerMethodField()
    weeks = serializers.IntegerField(allow_null=True, help_text="At birth: `weeks_at_birth`, or else by the dates.")

    class Meta:
        model = Outcome
        fields = read_only_fields = ("version", *OUTCOME_FIELDS, "weeks", "lost_to_follow_up", "summary")

    @extend_schema_field(serializers.ChoiceField(list(LOSSES), allow_null=True))
    def get_pregnancy_loss(self, outcome: Outcome) -> str | None:
        return outcome.pregnancy_loss or None


class TransferSerializer(serializers.ModelSerializer):
    embryos = serializers.SerializerMethodField()
    outcome = OutcomeSerializer()
    due_date = serializers.DateField(allow_null=True, help_text="Of a pregnancy from it.")

    class Meta:
        model = Transfer
        fields = read_only_fields = (
            "id",
            "version",
            "cycle",
            "date",
            "day",
            "embryos",
            "reason",
            "due_date",
            "outcome",
        )

    def get_embryos(self, transfer: Transfer) -> list[int]:
        return sorted(placement.embryo_id for placement in transfer.placements.all())


class NewTransfer(Confirmable):
    cycle = id_field()
    date = serializers.DateField()
    embryos = serializers.ListField(
        child=id_field(), min_length=1, help_text="Their IDs, not their numbers in the dish."
    )
    reason = serializers.CharField(required=False, allow_blank=True, help_text="Needed to go against an alert.")


class TransferChange(Confirmable):
    version = version_field()
    date = serializers.DateField(required=False)
    embryos = serializers.ListField(child=id_field(), min_length=1, required=False)
    reason = serializers.CharField(required=False, allow_blank=True)


def _count() -> serializers.IntegerField:
    return serializers.IntegerField(required=False, allow_null=True, min_value=0, max_value=99)


DETAILS = [name for name in OUTCOME_FIELDS if name not in OUTCOME_STEPS]


class OutcomeChange(Confirmable, with_fields(DETAILS, is_input=True)):  # type: ignore[misc]
    version = version_field()
    hcg_positive = serializers.BooleanField(required=False, allow_null=True)
    sacs, heartbeats, ongoing, live_births = _count(), _count(), _count(), _count()
    lost_to_follow_up = serializers.BooleanField(required=False)


class TransferFilter(CycleRecordFilter):
    made_from = filters.DateFilter("date", "gte", input_formats=["%Y-%m-%d"])
    made_to = filters.DateFilter("date", "lte", input_formats=["%Y-%m-%d"])
    outcome = filters.ChoiceFilter(choices=[("pending", "A step is still to come")], method="unfinished")

    def unfinished(self, transfers: QuerySet[Transfer], name: str, value: str) -> QuerySet[Transfer]:
        return transfers.filter(is_pending("outcome__"))


class Transfers(Resource[Transfer]):
    queryset = Transfer.objects.valid().select_related("cycle", "outcome").prefetch_related("placements")
    serializer_class, filterset_class = TransferSerializer, TransferFilter
    patient_of = attrgetter("patient_pk")

    @operation("List transfers, with their outcomes", CLINICAL, TransferSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a transfer", CLINICAL, TransferSerializer)
    def retrieve(self) -> Transfer:
        return self.read()

    @write("Record a transfer", CLINICIAN_OR_EMBRYOLOGIST, TransferSerializer, NewTransfer, 201)
    def create(self, data: dict[str, Any]) -> Transfer:
        cycle, by = named(Cycle.objects.valid(), data, "cycle"), self.request.user
        return submit(
            TransferForm(None, cycle),
            data,
            lambda form: record_transfer(cycle, form["embryos"], on=form["date"], reason=form["reason"], by=by),
        )

    @write("Correct a transfer, keeping its outcome", CLINICIAN_OR_EMBRYOLOGIST, TransferSerializer, TransferChange)
    def partial_update(self, data: dict[str, Any]) -> Transfer:
        transfer, by = self.record(), self.request.user
        return submit(
            TransferCorrectionForm(None, transfer),
            data,
            lambda form: correct_transfer(
                transfer, form["embryos"], on=form["date"], reason=form["reason"], version=form["version"], by=by
            ),
        )

    @write("Enter steps of a transfer's outcome", CLINICAL, OutcomeSerializer, OutcomeChange)
    @action(["patch"], detail=True)
    def outcome(self, data: dict[str, Any]) -> Outcome:
        """`version` is the outcome's. Null is pending, and 0 is none."""
        outcome, by = self.record().outcome, self.request.user
        form = OutcomeForm(None, outcome)
        return submit(form, data, lambda _: record_outcome(outcome, form.values, version=data["version"], by=by))

    @write("Mark a transfer as entered in error", CLINICIAN_OR_EMBRYOLOGIST, Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data, withdraw_transfer)
