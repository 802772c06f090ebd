from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Confirmable, Typed, id_field, submit, version_field
from apps.api.catalogue import in_standard_units, with_fields
from apps.api.lists import IdFilter
from apps.api.operations import SOURCE, Resource, Withdrawal, Withdrawn, named, operation, write
from apps.clinic.access import CLINICAL, CLINICIAN_OR_NURSE
from apps.clinic.models import Record
from apps.cycles.forms import CorrectionForm, ResultsForm
from apps.cycles.models import Measurement
from apps.cycles.results import correct_result, record_results
from apps.patients.models import Patient
from ivf.record.catalogue import PATIENT_RESULTS, RESULTS


class ResultSerializer(serializers.ModelSerializer):
    source = serializers.CharField(help_text=SOURCE)
    value = serializers.FloatField(source="reading.value", help_text="In the unit that the field names.")

    class Meta:
        model = Measurement
        fields = read_only_fields = (
            "id",
            "version",
            "patient",
            "cycle",
            "name",
            "comparator",
            "value",
            "date",
            "source",
        )


class NewResults(Confirmable, with_fields(PATIENT_RESULTS, is_input=True)):  # type: ignore[misc]
    patient = id_field()
    date = serializers.DateField(allow_null=True, help_text="When they were taken, or null if that is not known.")


class ResultChange(Confirmable):
    version = version_field()
    value = Typed(required=False, help_text="In the unit that the result's name gives.")
    date = serializers.DateField(required=False, allow_null=True)


class ResultFilter(filters.FilterSet):
    patient = IdFilter()
    cycle = IdFilter()
    name = filters.ChoiceFilter(choices=[(name, name) for name in RESULTS])


class Results(Resource[Measurement]):
    queryset = Measurement.objects.valid().filter(
        Exists(Patient.objects.valid().filter(pk=OuterRef("patient"))),
        Q(cycle=None) | Q(cycle__entered_in_error=""),
    )
    serializer_class, filterset_class = ResultSerializer, ResultFilter
    patient_of = attrgetter("patient_id")

    @operation("List results", CLINICAL, ResultSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a result", CLINICAL, ResultSerializer)
    def retrieve(self) -> Measurement:
        return self.read()

    @write(
        "Record the results of one day",
        CLINICIAN_OR_NURSE,
        serializers.ListSerializer(child=ResultSerializer()),
        NewResults,
        201,
    )
    def create(self, data: dict[str, Any]) -> Sequence[Measurement]:
        """For results taken between cycles. Those of a cycle are fields of that cycle."""
        patient = named(Patient.objects.valid(), data, "patient")
        form = ResultsForm(None, patient)
        data["date_unknown"] = data["date"] is None
        in_standard_units(form)
        return submit(
            form, data, lambda _: record_results(patient, form.results, on=data["date"], by=self.request.user)
        )

    @write("Correct a result", CLINICIAN_OR_NURSE, ResultSerializer, ResultChange)
    def partial_update(self, data: dict[str, Any]) -> Measurement:
        result, by = self.record(), self.request.user
        form = CorrectionForm(None, result)
        in_standard_units(form)
        data[result.name] = data.pop("value", result.as_typed(""))
        data["date_unknown"] = data.get("date", result.date) is None
        return submit(
            form,
            data,
            lambda new: correct_result(result, new[result.name], on=new["date"], version=new["version"], by=by),
        )

    @write("Mark a result as entered in error", CLINICIAN_OR_NURSE, Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)
