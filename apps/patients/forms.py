from collections.abc import Iterator
from typing import Any

from django import forms

from apps.clinic.fields import form_field
from apps.clinic.models import Policy
from apps.clinic.pages import DateInput, Form, VersionField
from apps.patients.actions import Details
from apps.patients.identity import has_her_name_and_birth_date
from apps.patients.models import Link, Patient
from ivf.record.catalogue import ID_LENGTH
from ivf.record.dates import said


class SearchForm(Form):
    query = forms.CharField(label="Patient ID or name", max_length=100, required=False)


class PatientForm(Form):
    names: tuple[str, ...] = ("clinic_id", "name", "date_of_birth", "twins_unsafe")

    version = VersionField()
    clinic_id = form_field("patient_id", Policy(), required=True)
    name = forms.CharField(max_length=200, required=False, help_text="Optional.")
    date_of_birth = forms.DateField(
        widget=DateInput, required=False, help_text="Optional. With it, her age in each cycle is worked out."
    )
    twins_unsafe = form_field("twins_unsafe", Policy())

    def __init__(self, data: Any, patient: Patient) -> None:
        super().__init__(data, initial={name: getattr(patient, name) for name in (*self.names, "version")})
        self.patient = patient

    @property
    def details(self) -> Details:
        data = self.cleaned_data
        details = Details(clinic_id=data["clinic_id"], name=data["name"], date_of_birth=data["date_of_birth"])
        if "twins_unsafe" in self.fields:
            details["twins_unsafe"] = data["twins_unsafe"]
        return details

    def unusual(self) -> Iterator[str]:
        name, born = self.cleaned_data["name"], self.cleaned_data["date_of_birth"]
        if name and born and not has_her_name_and_birth_date(name, born, self.patient):
            for other in Patient.objects.valid().filter(date_of_birth=born).exclude(pk=self.patient.pk):
                if has_her_name_and_birth_date(name, born, other):
                    yield f"Patient {other.clinic_id} has the same name and date of birth. Is this someone else?"


class LinkForm(Form):
    role = forms.ChoiceField(label="The other patient is her", choices=Link.Role.choices, widget=forms.RadioSelect)
    other = forms.CharField(label="Their patient ID", max_length=ID_LENGTH)

    def clean_other(self) -> Patient:
        if other := Patient.objects.with_id(self.cleaned_data["other"]).first():
            return other
        raise forms.ValidationError("No patient has this ID. Register them first.")

    def unusual(self) -> Iterator[str]:
        """A slip in the ID would offer her a stranger's embryos, so every link is read back."""
        other, role = self.cleaned_data["other"], Link.Role(self.cleaned_data["role"]).label.lower()
        born = f", born {said(other.date_of_birth)}" if other.date_of_birth else ""
        yield f"Her {role} is {other.name or 'a patient with no name recorded'}{born}, with the ID {other.clinic_id}."


class JoinForm(Form):
    is_one_woman = forms.BooleanField(label="I have checked that these records are of the same woman")

    def __init__(self, data: Any, sharing: list[Patient]) -> None:
        super().__init__(data)
        self.fields["kept"] = forms.TypedChoiceField(
            label="Keep this ID and name",
            choices=[(patient.pk, f"{patient.clinic_id} {patient.name}") for patient in sharing],
            coerce=int,
            widget=forms.RadioSelect,
        )
        self.order_fields(["kept"])
