"""A visit's and a dose's values, read and questioned in the same way for every door."""

from collections.abc import Mapping
from typing import Any

from django import forms

from apps.clinic.fields import TypedField
from apps.clinic.pages import DateInput, Form, VersionField
from apps.cycles.models import Dose, Visit
from apps.cycles.visits import problems_of_dose, problems_of_visit
from ivf.record import stimulation
from ivf.record.catalogue import Field
from ivf.record.problems import Problem, Severity, unusual_among
from ivf.record.values import Category, Number, unmistakable

DRUG = Field("drug", "Drug", Category(60, ("follitropin alfa", "follitropin beta", "follitropin delta", "hMG")))
AMOUNT = Field("amount", "Daily dose", Number(0, 15000), "0 for a pause.")


class Diameters(forms.Field):
    """Takes a list of numbers. Unlike other fields, it tells an empty list from none."""

    def clean(self, value: Any) -> tuple[float, ...] | None:
        return None if value is None else tuple(value)


class VisitForm(Form):
    version = VersionField()
    date = forms.DateField(widget=DateInput)
    follicles_left = Diameters(label="Left ovary")
    follicles_right = Diameters(label="Right ovary")
    leading_only = forms.BooleanField(label="Only the leading follicles were measured", required=False)
    no_blood = forms.BooleanField(label="No blood was taken", required=False)
    next_visit = forms.DateField(widget=DateInput, required=False)

    def __init__(self, data: Any, visit: Visit, units: Mapping[str, str] | None = None) -> None:
        """A bare number is in its result's standard unit, unless `units` has another."""
        super().__init__(data, initial={"version": visit.version, **(visit.event._asdict() if visit.pk else {})})
        self.visit = visit
        for name, kind in stimulation.VISIT_RESULTS.items():
            unit = (units or {}).get(name, kind.unit)
            self.fields[name] = TypedField(stimulation.VISIT_FIELDS[name], unit, required=False)
            if reading := self.initial.get(name):
                number = kind.write(reading) if unit == kind.unit else kind.say_in(reading, unit).split()[0]
                self.initial[name] = f"{unmistakable(number)} {unit}"

    @property
    def event(self) -> stimulation.Visit:
        values = {name: self.cleaned_data[name] for name in stimulation.Visit._fields}
        for name, kind in stimulation.VISIT_RESULTS.items():
            if values[name] and name not in self.changed_data:  # so that rounding does not move it
                values[name] = getattr(self.visit.event, name)
            elif values[name]:
                values[name] = kind.converted(*values[name])
        return stimulation.Visit(**values)

    def unusual(self) -> list[str]:
        return unusual_among(self.questions())

    def questions(self) -> list[Problem]:
        """What is unusual, and was not so when it was last saved."""
        accepted = list(problems_of_visit(self.visit, self.visit.event)) if self.visit.pk else []
        found = problems_of_visit(self.visit, self.event)
        return [problem for problem in found if problem.severity is Severity.UNUSUAL and problem not in accepted]


class DoseForm(Form):
    version = VersionField()
    date = forms.DateField(label="From", widget=DateInput)
    amount = TypedField(AMOUNT, "", required=True)
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in stimulation.STARTING_DOSES], widget=forms.RadioSelect)
    drug = TypedField(DRUG, "", required=False)

    def __init__(self, data: Any, dose: Dose) -> None:
        super().__init__(data, initial={"version": dose.version, **(dose.event._asdict() if dose.pk else {})})
        self.dose = dose

    @property
    def event(self) -> stimulation.Dose:
        return stimulation.Dose(*(self.cleaned_data[name] for name in stimulation.Dose._fields))

    def unusual(self) -> list[str]:
        return unusual_among(problems_of_dose(self.dose, self.event))
