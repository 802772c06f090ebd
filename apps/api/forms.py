from django import forms

from apps.api.tokens import LONGEST_DAYS
from apps.clinic.models import User
from apps.clinic.pages import Form


class TokenForm(Form):
    name = forms.CharField(label="What will use it", max_length=100, help_text="Such as the record system's name.")
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"),
        label="It acts as",
        empty_label="Choose a user…",
        help_text="Best a user made for that system. The token has that user's roles, and is shown on her Today page.",
    )
    days = forms.ChoiceField(
        label="It expires after",
        choices={LONGEST_DAYS: "A year", 90: "90 days", 30: "30 days", 1: "A day"},
        required=False,
    )

    def clean_days(self) -> int:
        return int(self.cleaned_data["days"] or LONGEST_DAYS)
