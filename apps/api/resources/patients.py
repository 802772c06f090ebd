from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Body, Confirmable, id_field, submit, version_field
from apps.api.errors import invalid
from apps.api.lists import IdFilter
from apps.api.operations import SOURCE, Resource, Withdrawal, Withdrawn, named, operation, write
from apps.clinic.access import CLINICAL
from apps.clinic.models import Record, Role
from apps.patients.actions import link_patients, register_patient, update_patient
from apps.patients.forms import PatientForm
from apps.patients.models import MOST_FOUND, Link, Patient


class PatientSerializer(serializers.ModelSerializer):
    source = serializers.CharField(help_text=SOURCE)

    class Meta:
        model = Patient
        fields = read_only_fields = ("id", "version", *PatientForm.names, "source")


class NewPatient(Confirmable):
    clinic_id = serializers.CharField(help_text="Her ID in the record system.")
    name = serializers.CharField(required=False, allow_blank=True)
    date_of_birth = serializers.DateField(required=False, allow_null=True)
    twins_unsafe = serializers.BooleanField(required=False, allow_null=True, help_text="Twins are medically unsafe.")


class PatientChange(NewPatient):
    version = version_field()
    clinic_id = serializers.CharField(required=False)


class PatientSearch(Body):
    clinic_id = serializers.CharField(
        required=False, max_length=100, help_text="This ID, whatever its case and spaces."
    )
    query = serializers.CharField(required=False, max_length=100, help_text="Words in her ID or name.")


class PatientFilter(filters.FilterSet):
    twins_unsafe = filters.BooleanFilter()


class Patients(Resource[Patient]):
    queryset, serializer_class, filterset_class = Patient.objects.valid(), PatientSerializer, PatientFilter
    patient_of = attrgetter("pk")

    @operation("List patients", CLINICAL, PatientSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a patient", CLINICAL, PatientSerializer)
    def retrieve(self) -> Patient:
        return self.read()

    @operation("Find patients", CLINICAL, PatientSerializer(many=True), PatientSearch)
    @action(["post"], detail=False)
    def search(self, data: dict[str, Any]) -> Sequence[Patient]:
        """Posted, so that IDs and names stay out of addresses and logs. It gives at most 25."""
        if len(data) != 1:
            raise invalid("Give either clinic_id or query.")
        patients = Patient.objects
        found = patients.matching(data["query"]) if "query" in data else patients.with_id(data["clinic_id"])
        return self.read_all(found[:MOST_FOUND])

    @write("Register a patient", [Role.CLINICIAN], PatientSerializer, NewPatient, 201)
    def create(self, data: dict[str, Any]) -> Patient:
        form = PatientForm(None, Patient())
        return submit(form, data, lambda _: register_patient(form.details, by=self.request.user))

    @write("Change a patient", [Role.CLINICIAN], PatientSerializer, PatientChange)
    def partial_update(self, data: dict[str, Any]) -> Patient:
        patient, by = self.record(), self.request.user
        form = PatientForm(None, patient)
        return submit(form, data, lambda _: update_patient(patient, form.details, version=data["version"], by=by))

    @write("Mark a patient as entered in error", [Role.CLINICIAN], Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)


class LinkSerializer(serializers.ModelSerializer):
    source = serializers.CharField(help_text=SOURCE)

    class Meta:
        model = Link
        fields = read_only_fields = ("id", "version", "patient", "other", "role", "source")


class NewLink(Body):
    patient = id_field()
    other = id_field()
    role = serializers.ChoiceField(Link.Role.values, help_text="What `other` is to the patient.")


class LinkFilter(filters.FilterSet):
    patient = IdFilter(method="at_either_end")

    def at_either_end(self, links: QuerySet[Link], name: str, value: int) -> QuerySet[Link]:
        return links.filter(Q(patient=value) | Q(other=value))


class Links(Resource[Link]):
    queryset, serializer_class, filterset_class = Link.objects.in_use(), LinkSerializer, LinkFilter
    patient_of = attrgetter("patient_id")

    @operation("List links between patients", CLINICAL, LinkSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a link", CLINICAL, LinkSerializer)
    def retrieve(self) -> Link:
        return self.read()

    @write("Link a patient to her partner, donor or carrier", [Role.CLINICIAN], LinkSerializer, NewLink, 201)
    def create(self, data: dict[str, Any]) -> Link:
        patient, other = (named(Patient.objects.valid(), data, name) for name in ("patient", "other"))
        return link_patients(patient, other, data["role"], by=self.request.user)

    @write("Mark a link as entered in error", [Role.CLINICIAN], Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)
