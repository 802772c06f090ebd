from typing import Any

from django import forms

from apps.dashboard.follow_up import Step
from apps.embryos.forms import OutcomeForm
from apps.embryos.models import Outcome
from ivf.record.catalogue import FIELDS, OUTCOME_FIELDS


class StepForm(OutcomeForm):
    """The outcome's form, with only one step open."""

    def __init__(self, data: Any, outcome: Outcome, step: Step) -> None:
        super().__init__(data, outcome)
        self.step, self.auto_id = step, f"outcome-{outcome.pk}-%s"
        for name in OUTCOME_FIELDS:
            self.fields[name].disabled = name not in step.fields
            self.fields[name].help_text = ""
        self.fields[step.fields[-1]].label = "On"
        self.fields["lost_to_follow_up"].help_text = ""

    @property
    def open_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.step.fields]

    @property
    def problems(self) -> list[str]:
        """The row has no room for a message beside each field, so each names its own."""
        return [
            f"{FIELDS[name].label}: {reason}" if name in FIELDS else str(reason)
            for name, reasons in self.errors.items()
            for reason in reasons
        ]

    def clean(self) -> None:
        results = (*Outcome.STEPS, "lost_to_follow_up")
        if not self.errors and all(self.cleaned_data[name] == self.initial[name] for name in results):
            self.add_error(None, "Enter the result, or mark it as lost to follow-up.")
