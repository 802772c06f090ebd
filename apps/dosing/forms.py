from collections.abc import Iterator

from django import forms

from apps.clinic.fields import form_field
from apps.clinic.models import Policy
from apps.clinic.pages import Form, VersionField
from ivf.record.catalogue import EXCESSIVE_OOCYTES, POOR_OOCYTES
from ivf.record.checks import problems
from ivf.record.problems import unusual_among
from ivf.record.sections import Regimen
from ivf.record.treatment import Treatment


class AimForm(Form):
    """What the clinician may vary to see the curve again."""

    target = forms.TypedChoiceField(
        label="Target oocytes", coerce=int, choices=[(n, n) for n in range(POOR_OOCYTES + 1, EXCESSIVE_OOCYTES + 1)]
    )
    protocol = forms.CharField(
        required=False,
        max_length=60,
        widget=forms.Select(attrs={"form": "aim"}),  # it stands among the prescription's fields
        help_text="It decides which trigger she can have.",
    )
    looked_at = forms.FloatField(label="Show the chances at", required=False, widget=forms.Select)


class PrescriptionForm(Form):
    advice = VersionField()
    version = VersionField()
    starting_dose_iu = form_field("starting_dose_iu", Policy())
    starting_dose_ug = form_field("starting_dose_ug", Policy())
    starting_dose_ug.label = "Or follitropin delta (µg)"
    reason = forms.CharField(label="Reason, if it is not the suggested dose", max_length=500, required=False)

    def unusual(self) -> Iterator[str]:
        policy = Policy.current()
        dose_iu, dose_ug = self.cleaned_data["starting_dose_iu"], self.cleaned_data["starting_dose_ug"]
        if dose_ug:
            yield from unusual_among(problems(Treatment(regimen=Regimen(starting_dose_ug=dose_ug))))
        if dose_iu and not policy.lowest_dose_iu <= dose_iu <= policy.highest_dose_iu:
            yield f"This is outside the clinic's range of {policy.lowest_dose_iu:g} to {policy.highest_dose_iu:g} IU."
