from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.utils import timezone
from django_filters import rest_framework as filters
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.response import Response

from apps.api.access import require_role
from apps.api.bodies import Body, Confirmable, id_field, submit, version_field
from apps.api.catalogue import as_json, in_standard_units, json_field, with_fields
from apps.api.errors import invalid
from apps.api.lists import IdFilter
from apps.api.operations import SOURCE, Resource, Withdrawal, Withdrawn, named, operation, write
from apps.clinic.access import CLINICAL, CLINICIAN_OR_EMBRYOLOGIST
from apps.clinic.models import Policy, Record, Role, User
from apps.cycles.actions import save_cycle
from apps.cycles.forms import CatalogueForm, SectionForm
from apps.cycles.history import cycle_rows
from apps.cycles.models import Cycle
from apps.cycles.sections import ENDING, SECTIONS
from apps.cycles.summary import stored_row
from apps.embryos.history import with_events
from apps.patients.models import Patient
from ivf.record.as_of import complete
from ivf.record.catalogue import CYCLE_TYPES, EGG_SOURCES, FIELDS
from ivf.record.own import keyed, name_of, own_values
from ivf.record.stage import Stage, position

NAMES = list(dict.fromkeys(name for section in (*SECTIONS, ENDING) for name in section.names(FIELDS)))
OWN_FIELDS = "By name, the fields that the clinic has added."


class CycleSerializer(with_fields(NAMES, is_input=False)):  # type: ignore[misc]
    id = serializers.IntegerField()
    version = serializers.IntegerField()
    patient = serializers.IntegerField()
    clinic_id = serializers.CharField()
    cycle_type = serializers.ChoiceField(list(CYCLE_TYPES))
    start_date = serializers.DateField(allow_null=True)
    start_year = serializers.IntegerField(allow_null=True, help_text="Where a history gave no more than that.")
    source_cycle = serializers.IntegerField(allow_null=True, help_text="The retrieval that a history file named.")
    no_transfer = serializers.ChoiceField(Cycle.NoTransfer.values, allow_null=True)
    source = serializers.CharField(help_text=SOURCE)
    stage = serializers.ChoiceField([stage.value for stage in Stage], help_text="How far it has come, by its events.")
    stage_day = serializers.IntegerField(allow_null=True, help_text="The day of that stage, if its dates tell.")
    worked_out = serializers.ListField(
        child=serializers.CharField(), help_text="The fields that come from its doses and visits."
    )
    own_fields = serializers.DictField(help_text=OWN_FIELDS)

    def to_representation(self, cycle: Cycle) -> dict[str, Any]:
        row = self.context["rows"].get(cycle.pk, {})
        [treatment] = complete([self.context["with_events"].get(cycle.pk, {})])
        reached = position(treatment, timezone.localdate())
        identity = {
            name: getattr(cycle, name)
            for name in ("id", "version", "clinic_id", "cycle_type", "start_date", "start_year", "source")
        }
        return {
            **identity,
            "patient": cycle.patient_id,
            "source_cycle": cycle.source_cycle_id,
            **{name: as_json(row.get(name)) for name in NAMES},
            "diagnoses": row["diagnoses"].split("+") if "diagnoses" in row else None,
            "trigger_time": f"{cycle.trigger_time:%H:%M}" if cycle.trigger_time else None,
            "no_transfer": cycle.no_transfer or None,
            "stage": reached.stage.value,
            "stage_day": reached.day,
            "worked_out": list(row.get("worked_out", ())),
            "own_fields": cycle.own,
        }


class CycleValues(Confirmable, with_fields(NAMES, is_input=True)):  # type: ignore[misc]
    no_transfer = serializers.ChoiceField(Cycle.NoTransfer.values, required=False, allow_null=True)
    results_date = serializers.DateField(
        required=False, help_text="When the work-up's results in this request were taken."
    )
    own_fields = serializers.DictField(required=False, help_text=OWN_FIELDS)


class NewCycle(CycleValues):
    patient = id_field()
    clinic_id = serializers.CharField(help_text="The cycle's ID in the record system.")
    cycle_type = serializers.ChoiceField(list(CYCLE_TYPES))
    start_date = serializers.DateField()
    egg_source = serializers.ChoiceField(list(EGG_SOURCES))


class CycleChange(CycleValues):
    version = version_field()
    clinic_id = serializers.CharField(required=False)
    cycle_type = serializers.ChoiceField(list(CYCLE_TYPES), required=False)
    start_date = serializers.DateField(required=False)


class CycleSearch(Body):
    clinic_id = serializers.CharField(max_length=100)


class CycleFilter(filters.FilterSet):
    patient = IdFilter()
    cycle_type = filters.ChoiceFilter(choices=list(CYCLE_TYPES.items()))
    started_from = filters.DateFilter("start_date", "gte", input_formats=["%Y-%m-%d"])
    started_to = filters.DateFilter("start_date", "lte", input_formats=["%Y-%m-%d"])


class CycleForm(CatalogueForm):
    """The fields that a request names, from whichever of the cycle's forms has each, if the user may open that."""

    def __init__(self, cycle: Cycle, data: dict[str, Any], user: User) -> None:
        super().__init__()
        self.stored = stored_row(cycle)
        for section in (*SECTIONS, ENDING):
            for name, field in SectionForm(None, cycle, section, every_field=True).fields.items():
                if name != "version" and (name in data or (field.required and not cycle.pk)):
                    require_role(user, section.roles, name_of(name))
                    self.fields[name] = field
        in_standard_units(self)
        if unknown := data.keys() - self.fields.keys() - {"version", "confirmed"}:
            reasons = {"age": "It is worked out from her date of birth."}
            raise invalid({name_of(name): reasons.get(name, "There is no such field.") for name in unknown})


class Cycles(Resource[Cycle]):
    queryset, serializer_class, filterset_class = Cycle.objects.valid(), CycleSerializer, CycleFilter
    patient_of = attrgetter("patient_id")

    def context_for(self, shown: Sequence[Cycle]) -> dict[str, Any]:
        patients = {cycle.patient_id for cycle in shown}
        rows = cycle_rows(patients)
        return {"rows": rows, "with_events": with_events({pk: row.copy() for pk, row in rows.items()}, patients)}

    @operation("List cycles", CLINICAL, CycleSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read a cycle", CLINICAL, CycleSerializer)
    def retrieve(self) -> Cycle:
        return self.read()

    @operation("Find a cycle by its ID in the record system", CLINICAL, CycleSerializer(many=True), CycleSearch)
    @action(["post"], detail=False)
    def search(self, data: dict[str, Any]) -> Sequence[Cycle]:
        return self.read_all(self.get_queryset().filter(**data))

    @write("Start a cycle", [Role.CLINICIAN], CycleSerializer, NewCycle, 201)
    def create(self, data: dict[str, Any]) -> Cycle:
        """`age` is needed unless the patient has a date of birth."""
        return self._save(Cycle(patient=named(Patient.objects.valid(), data, "patient")), data)

    @write("Change a cycle", CLINICIAN_OR_EMBRYOLOGIST, CycleSerializer, CycleChange)
    def partial_update(self, data: dict[str, Any]) -> Cycle:
        """What is not named stays, and null clears a value. An embryologist writes only the laboratory's fields
        and `cancelled`."""
        return self._save(self.record(), data)

    @write("Mark a cycle as entered in error", [Role.CLINICIAN], Withdrawn, Withdrawal)
    @action(["post"], detail=True)
    def withdraw(self, data: dict[str, Any]) -> Record:
        return self.withdrawn(data)

    def _save(self, cycle: Cycle, data: dict[str, Any]) -> Cycle:
        own = own_values(Policy.current().catalogue)
        shape = type("OwnFields", (Body,), {name: json_field(field, is_input=True) for name, field in own.items()})
        data |= keyed(shape().run_validation(data.pop("own_fields", {})))
        user = self.request.user
        form = CycleForm(cycle, data, user)
        if not form.fields:
            raise invalid("Name at least one field to change.")
        return submit(form, data, lambda values: save_cycle(cycle, values, version=data.get("version", 1), by=user))
