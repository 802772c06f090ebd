from operator import attrgetter
from typing import Any

from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.bodies import Confirmable, Typed, id_field, submit, version_field
from apps.api.catalogue import as_json, json_field
from apps.api.lists import CycleRecordFilter
from apps.api.operations import SOURCE, Resource, Withdrawal, Withdrawn, named, operation, write
from apps.clinic.access import CLINICAL, CLINICIAN_OR_NURSE
from apps.clinic.models import Record
from apps.cycles.models import Cycle, Dose, Visit
from apps.cycles.visit_forms import DoseForm, VisitForm
from apps.cycles.visits import save_dose, save_visit
from ivf.record.stimulation import MOST_FOLLICLES, STARTING_DOSES, VISIT_FIELDS

DOSE_UNITS = list(STARTING_DOSES)


def diameters() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.FloatField(),
        max_length=MOST_FOLLICLES,
        required=False,
        allow_null=True,
        help_text="Each follicle's mean diameter in mm. Null if this ovary was not measured.",
    )


def measured(*, is_input: bool) -> Any:
    results = {name: json_field(field, is_input=is_input) for name, field in VISIT_FIELDS.items()}
    others = {
        "follicles_left": diameters(),
        "follicles_right": diameters(),
        "leading_only": serializers.BooleanField(required=False, help_text="Only the leading follicles were measured."),
        "no_blood": serializers.BooleanField(required=False, help_text="None was taken. A blood result clears this."),
        "next_visit": serializers.DateField(required=False, allow_null=True),
    }
    return type("Measured", (serializers.Serializer,), results | others)


class VisitSerializer(measured(is_input=False)):  # type: ignore[misc]
    id = serializers.IntegerField()
    version = serializers.IntegerField()
    cycle = serializers.IntegerField()
    date = serializers.DateField()
    source = serializers.CharField(help_text=SOURCE)

    def to_representation(self, visit: Visit) -> dict[str, Any]:
        values = {name: as_json(value) for name, value in visit.event._asdict().items()}
        return {"id": visit.pk, "version": visit.version, "cycle": visit.cycle_id, **values, "source": visit.source}


class NewVisit(Confirmable, measured(is_input=True)):  # type: ignore[misc]
    cycle = id_field()
    date = serializers.DateField()


class VisitChange(Confirmable, measured(is_input=True)):  # type: ignore[misc]
    version = version_field()
    date = serializers.DateField(required=False)


class DoseSerializer(serializers.ModelSerializer):
    source = serializers.CharField(help_text=SOURCE)

    class Meta:
        model = Dose
        fields = read_only_fields = ("id", "version", "cycle", "date", "amount", "unit", "drug", "source")


class NewDose(Confirmable):
    cycle = id_field()
    date = serializers.DateField(help_text="From this day. The doses of one day replace all earlier ones.")
    amount = Typed(help_text="For each day, or 0 for a pause.")
    unit = serializers.ChoiceField(DOSE_UNITS)
    drug = serializers.CharField(required=False, allow_blank=True)


class DoseChange(Confirmable):
    version = version_field()
    date = serializers.DateField(required=False)
    amount = Typed(required=False)
    unit = serializers.ChoiceField(DOSE_UNITS, required=False)
    drug = serializers.CharField(required=False, allow_blank=True)


class Visits(Resource[Visit]):
    queryset = Visit.objects.valid().filter(cycle__entered_in_error="").select_related("cycle")
    serializer_class, filterset_class = VisitSerializer, CycleRecordFilter
    patient_of = attrgetter("patient_pk")

    @operation("List visits", CLINICAL, VisitSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a visit", CLINICAL, VisitSerializer)
    def retrieve(self) -> Visit:
        return self.read()

    @write("Record a visit", CLINICIAN_OR_NURSE, VisitSerializer, NewVisit, 201)
    def create(self, data: dict[str, Any]) -> Visit:
        """A cycle has at most one a day."""
        return self._save(Visit(cycle=named(Cycle.objects.valid(), data, "cycle")), data)

    @write("Correct a visit, or add its results", CLINICIAN_OR_NURSE, VisitSerializer, VisitChange)
    def partial_update(self, data: dict[str, Any]) -> Visit:
        return self._save(self.record(), data)

    @write("Mark a visit as entered in error", CLINICIAN_OR_NURSE, Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)

    def _save(self, visit: Visit, data: dict[str, Any]) -> Visit:
        form, by = VisitForm(None, visit), self.request.user
        return submit(form, data, lambda new: save_visit(visit, form.event, version=new["version"], by=by))


class Doses(Resource[Dose]):
    queryset = Dose.objects.valid().filter(cycle__entered_in_error="").select_related("cycle")
    serializer_class, filterset_class = DoseSerializer, CycleRecordFilter
    patient_of = attrgetter("patient_pk")

    @operation("List doses", CLINICAL, DoseSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a dose", CLINICAL, DoseSerializer)
    def retrieve(self) -> Dose:
        return self.read()

    @write("Record a gonadotrophin's daily dose from a day", CLINICIAN_OR_NURSE, DoseSerializer, NewDose, 201)
    def create(self, data: dict[str, Any]) -> Dose:
        return self._save(Dose(cycle=named(Cycle.objects.valid(), data, "cycle")), data)

    @write("Correct a dose", CLINICIAN_OR_NURSE, DoseSerializer, DoseChange)
    def partial_update(self, data: dict[str, Any]) -> Dose:
        return self._save(self.record(), data)

    @write("Mark a dose as entered in error", CLINICIAN_OR_NURSE, Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)

    def _save(self, dose: Dose, data: dict[str, Any]) -> Dose:
        form, by = DoseForm(None, dose), self.request.user
        return submit(form, data, lambda new: save_dose(dose, form.event, version=new["version"], by=by))
