from operator import attrgetter
from typing import Any

from rest_framework import serializers

from apps.api.bodies import Body, Confirmable, id_field, submit
from apps.api.errors import invalid
from apps.api.operations import Resource, operation, write
from apps.clinic.access import CLINICAL
from apps.clinic.models import Role
from apps.clinic.pages import digest
from apps.cycles.models import Cycle
from apps.embryos.models import Warming
from apps.embryos.warming_form import MOST_EGGS, WarmingForm
from ivf.record.grades import MOST_EMBRYOS

NOT_WARMED = "not_warmed"
NONE_WARMED = digest([])  # the version of a cycle that has warmed nothing
RESULTS = [NOT_WARMED, *Warming.Result.values]


class WarmedEmbryo(Body):
    embryo = id_field(help_text="Its ID, not its number in the dish.")
    result = serializers.ChoiceField(RESULTS, required=False)
    grade = serializers.CharField(required=False, allow_blank=True, help_text="After warming.")


class WarmedEggs(Body):
    lot = id_field(help_text="The ID of the cycle that froze them.")
    warmed = serializers.IntegerField(min_value=0, max_value=MOST_EGGS, required=False, allow_null=True)
    survived = serializers.IntegerField(min_value=0, max_value=MOST_EGGS, required=False, allow_null=True)


class LotAtHand(WarmedEggs):
    egg_age = serializers.FloatField(allow_null=True)
    frozen = serializers.IntegerField()
    left = serializers.IntegerField()


class WarmingSheet(serializers.Serializer):
    version = serializers.CharField()
    date = serializers.DateField(allow_null=True)
    embryos = WarmedEmbryo(many=True)
    eggs = LotAtHand(many=True)


class WarmingChange(Confirmable):
    version = serializers.CharField(required=False, help_text="As last read. It may be left out while none is warmed.")
    date = serializers.DateField()
    embryos = WarmedEmbryo(many=True, required=False, max_length=MOST_EMBRYOS)
    eggs = WarmedEggs(many=True, required=False, max_length=MOST_EMBRYOS)


def _sheet(cycle: Cycle) -> dict[str, object]:
    form = WarmingForm(None, cycle)
    return {
        "version": form.initial["version"],
        "date": form.initial["date"] if form.initial["version"] != NONE_WARMED else None,
        "embryos": [
            {"embryo": embryo.pk, "result": result.initial or NOT_WARMED, "grade": grade.initial}
            for embryo, result, grade in form.embryo_rows
        ],
        "eggs": [
            {
                "lot": lot.cycle.pk,
                "warmed": warmed.initial,
                "survived": survived.initial,
                "egg_age": lot.egg_age,
                "frozen": lot.frozen,
                "left": lot.left,
            }
            for lot, warmed, survived in form.lot_rows
        ],
    }


class Warmings(Resource[Cycle]):
    queryset = Cycle.objects.valid()
    patient_of = attrgetter("patient_id")

    @operation("Read what a cycle has warmed, and what it could", CLINICAL, WarmingSheet)
    def retrieve(self) -> dict[str, object]:
        """The ID is that of the frozen cycle, or of the cycle for frozen eggs."""
        return _sheet(self.read())

    @write("Record or correct a cycle's warming", [Role.EMBRYOLOGIST], WarmingSheet, WarmingChange)
    def partial_update(self, data: dict[str, Any]) -> dict[str, object]:
        """The ID is the cycle's. Embryos, lots and fields that are not named stay as they are."""
        cycle = self.record()
        form = WarmingForm(None, cycle)
        for listed, kind in (("embryos", "embryo"), ("eggs", "lot")):
            for entry in data.pop(listed, ()):
                pk = entry.pop(kind)
                cells = {f"{kind}-{pk}-{name}": "" if value == NOT_WARMED else value for name, value in entry.items()}
                if not cells.keys() <= form.fields.keys():
                    raise invalid({listed: f"{kind.capitalize()} {pk} is not in storage for this cycle."})
                data |= cells
        submit(form, {"version": NONE_WARMED} | data, lambda _: form.save(by=self.request.user))
        return _sheet(cycle)
