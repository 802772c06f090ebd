from collections.abc import Iterator
from typing import Any

from django import forms

from apps.clinic.fields import form_field
from apps.clinic.models import Policy
from apps.clinic.pages import DateInput
from apps.cycles.forms import CatalogueForm
from apps.patients.forms import PatientForm
from apps.patients.models import Patient
from ivf.record.catalogue import EGG_SOURCES, RESULTS
from ivf.record.treatment import Treatment
from ivf.record.values import Reading


class EnquiryForm(PatientForm, CatalogueForm):
    """A new patient, with what her first figure turns on."""

    names = ("clinic_id", "name", "date_of_birth")
    of_the_cycle = (
        *("age", "egg_source", "egg_age", "amh_ng_ml", "bmi"),
        *("previous_cycles", "previous_pregnancies", "previous_births", "diagnoses"),
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data, Patient())
        del self.fields["twins_unsafe"]
        policy = Policy.current()
        self.fields.update({name: form_field(name, policy) for name in self.of_the_cycle})
        self.fields["age"].help_text = "If her date of birth is not given."
        self.fields["results_date"] = forms.DateField(
            label="Date of the results", widget=DateInput, required=False, help_text="When her AMH was taken, if known."
        )
        self.order_fields([*self.names, *self.of_the_cycle[: self.of_the_cycle.index("bmi") + 1], "results_date"])
        self.fields["start_date"] = forms.DateField(
            label="Planned start", widget=DateInput, required=False, help_text="If there is one yet."
        )

    @property
    def work_up(self) -> dict[str, object]:
        return {name: self.cleaned_data[name] for name in (*self.of_the_cycle, "results_date", "start_date")}

    def clean(self) -> None:
        given = [self.cleaned_data.get(name) for name in ("age", "date_of_birth")]
        if self.errors.keys().isdisjoint({"age", "date_of_birth"}) and given.count(None) != 1:
            self.add_error("age", "Give either her date of birth or her age.")

    def unusual(self) -> Iterator[str]:
        yield from PatientForm.unusual(self)
        yield from CatalogueForm.unusual(self)


class WhatIfForm(CatalogueForm):
    """A blank leaves a value as it is."""

    def __init__(self, data: Any, policy: Policy) -> None:
        super().__init__(data)
        self.auto_id = "what-if-%s"
        self.fields["age"] = form_field("age", policy)
        self.fields["egg_source"] = forms.ChoiceField(choices=[("", "As it is"), *EGG_SOURCES.items()], required=False)
        self.fields.update(
            {name: form_field(name, policy) for name in ("egg_age", "amh_ng_ml", "bmi", "previous_cycles")}
        )
        for field in self.fields.values():
            field.help_text = ""

    def clean(self) -> None:
        if not self.errors and not self.changes:
            self.add_error(None, "Enter at least one value to try.")

    @property
    def changes(self) -> dict[str, Any]:
        changes = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        for name in changes.keys() & RESULTS.keys():
            reading, unit = changes[name]
            changes[name] = Reading(RESULTS[name].standard(reading.value, unit), reading.comparator)
        return changes

    def applied_to(self, treatment: Treatment) -> Treatment:
        """The age of one woman's eggs says nothing of another's. A value that is tried out is a new one."""
        changes = self.changes
        if changes.get("egg_source", treatment.work_up.egg_source) != treatment.work_up.egg_source:
            changes = {"egg_age": None, "doubted_egg_age": None} | changes
        taken = {name: day for name, day in treatment.taken.items() if name not in changes}
        return treatment.with_values(changes)._replace(taken=taken)
