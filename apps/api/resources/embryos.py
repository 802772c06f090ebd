from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from apps.api.bodies import Body, Confirmable, submit
from apps.api.errors import invalid
from apps.api.lists import CycleRecordFilter
from apps.api.operations import Resource, operation, write
from apps.clinic.access import CLINICAL
from apps.clinic.models import Role
from apps.cycles.models import Cycle
from apps.embryos.dish import IN_ERROR, dish_of, dish_version, save_dish
from apps.embryos.grid import DAYS, GridForm, GridRow
from apps.embryos.models import Embryo, Observation
from ivf.record.catalogue import PGT_RESULTS
from ivf.record.grades import MOST_EMBRYOS


class ObservationSerializer(serializers.ModelSerializer):
    grade = serializers.CharField(source="grade.spelling", help_text="In its standard spelling.")
    meaning = serializers.CharField(source="grade.meaning")

    class Meta:
        model = Observation
        fields = read_only_fields = ("day", "typed", "grade", "meaning")


OBSERVATION = ObservationSerializer()


class EmbryoSerializer(serializers.ModelSerializer):
    pgt = serializers.SerializerMethodField()
    state = serializers.SerializerMethodField()
    frozen_day = serializers.IntegerField(allow_null=True, read_only=True)
    transfer = serializers.IntegerField(source="placement.transfer_id", allow_null=True, read_only=True)
    observations = serializers.SerializerMethodField()

    class Meta:
        model = Embryo
        fields = read_only_fields = (
            "id",
            "cycle",
            "number",
            "straw_number",
            "biopsy_day",
            "pgt",
            "state",
            "frozen_day",
            "transfer",
            "observations",
        )

    @extend_schema_field(ObservationSerializer(many=True))
    def get_observations(self, embryo: Embryo) -> list[Any]:
        return [
            OBSERVATION.to_representation(embryo.by_day[day]) for day in sorted(embryo.by_day, key=lambda d: d or 0)
        ]

    @extend_schema_field(serializers.ChoiceField(list(PGT_RESULTS)))
    def get_pgt(self, embryo: Embryo) -> str:
        return embryo.pgt or "untested"

    @extend_schema_field(serializers.ChoiceField([*Embryo.Storage.values, "transferred"]))
    def get_state(self, embryo: Embryo) -> str:
        return "transferred" if embryo.is_transferred else embryo.storage


class Dish(serializers.Serializer):
    version = serializers.SerializerMethodField()
    embryos = EmbryoSerializer(source="*", many=True)

    def get_version(self, embryos: list[Embryo]) -> str:
        return dish_version(embryos)


class EmbryoEntry(Body):
    number = serializers.IntegerField(min_value=1, max_value=10 * MOST_EMBRYOS, help_text="From 1 in each cycle.")
    grades = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text='As typed, by day from 1 to 7: `{"3": "8C1", "5": "4AA"}`. A blank takes a grade back.',
    )
    biopsy_day = serializers.IntegerField(min_value=3, max_value=DAYS[-1], required=False, allow_null=True)
    pgt = serializers.ChoiceField(list(PGT_RESULTS), required=False)
    state = serializers.ChoiceField([*dict(Embryo.CHOSEN_IN_THE_GRID), IN_ERROR], required=False)


class DishChange(Confirmable):
    version = serializers.CharField(
        required=False, help_text="As last read. It may be left out while the dish is empty."
    )
    embryos = EmbryoEntry(many=True, min_length=1, max_length=MOST_EMBRYOS)


class DishForm(GridForm):
    """The grid, with as many spare rows as a request needs."""

    def __init__(self, cycle: Cycle, numbers: list[int]) -> None:
        super().__init__(None, cycle)
        for number in sorted(set(numbers) - self.embryos.keys()):
            if number in self.retired or len(self.embryos) >= MOST_EMBRYOS:
                raise invalid({"embryos": f"Number {number} is not in the dish, and cannot be added to it."})
            self._add_row(number, None)

    def removals(self, row: GridRow, embryo: Embryo) -> Iterator[str]:
        """A request names what it takes away, except that blanking the last grade takes the embryo with it."""
        if row.is_cleared and row.storage.data != IN_ERROR:
            yield from super().removals(row, embryo)

    def typed(self, entries: list[dict[str, Any]]) -> dict[str, str]:
        data: dict[str, str] = {}
        for entry in entries:
            number, grades = entry["number"], entry.get("grades", {})
            if not grades.keys() <= set(map(str, DAYS)):
                raise invalid({"embryos": f"The days of embryo {number} must be from {DAYS[0]} to {DAYS[-1]}."})
            if not self.embryos[number] and not any(grades.values()):
                raise invalid({"embryos": f"Embryo {number} is new, so it needs a grade, or ungraded, on its day."})
            data |= {f"{number}-day-{day}": grade for day, grade in grades.items()}
            if "biopsy_day" in entry:
                data[f"{number}-biopsy"] = str(entry["biopsy_day"] or "")
            if "state" in entry:
                data[f"{number}-storage"] = entry["state"]
            if "pgt" in entry and entry["pgt"] != self.fields[f"{number}-pgt"].initial:
                data[f"{number}-pgt"] = entry["pgt"].removeprefix("untested")
        return data


class EmbryoFilter(CycleRecordFilter):
    state = filters.ChoiceFilter(choices=[*Embryo.Storage.choices, ("transferred", "Transferred")], method="in_state")

    def in_state(self, embryos: QuerySet[Embryo], name: str, state: str) -> QuerySet[Embryo]:
        if state == "transferred":
            return embryos.filter(placement__isnull=False)
        return embryos.filter(placement=None, storage=state)


class Embryos(Resource[Embryo]):
    # As a join, this test would have SQLite sort every embryo for each page.
    queryset = (
        Embryo.objects.valid()
        .filter(Exists(Cycle.objects.valid().filter(pk=OuterRef("cycle"))))
        .select_related("cycle", "placement__transfer")
        .prefetch_related("observations", "warmings")
    )
    serializer_class, filterset_class = EmbryoSerializer, EmbryoFilter
    patient_of = attrgetter("patient_pk")

    @operation("List embryos", CLINICAL, EmbryoSerializer(many=True))
    def list(self) -> Response:
        return self.page()

    @operation("Read an embryo", CLINICAL, EmbryoSerializer)
    def retrieve(self) -> Embryo:
        return self.read()


class Dishes(Resource[Cycle]):
    queryset = Cycle.objects.valid()
    patient_of = attrgetter("patient_id")

    @operation("Read a cycle's dish of embryos", CLINICAL, Dish)
    def retrieve(self) -> list[Embryo]:
        """The ID is the cycle's."""
        return dish_of(self.read())

    @write("Add, grade, freeze or discard a cycle's embryos", [Role.EMBRYOLOGIST], Dish, DishChange)
    def partial_update(self, data: dict[str, Any]) -> list[Embryo]:
        """The ID is the cycle's. Embryos, days and fields that are not named stay as they are."""
        cycle, entries = self.record(), data.pop("embryos")
        numbers, version = [entry["number"] for entry in entries], data.pop("version", dish_version([]))
        if len(set(numbers)) < len(numbers):
            raise invalid({"embryos": "Name each embryo once."})
        form = DishForm(cycle, numbers)
        return submit(
            form,
            data | form.typed(entries),
            lambda _: save_dish(cycle, form.entries, version=version, by=self.request.user),
        )
