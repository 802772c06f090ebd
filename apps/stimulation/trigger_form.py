from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.utils import timezone

from apps.clinic.fields import TypedField
from apps.clinic.models import User
from apps.clinic.pages import Form, VersionField
from apps.learning.models import Advice, Decision
from apps.stimulation.actions import decide_to_wait, decide_trigger
from apps.stimulation.advice import AT_A_VISIT
from apps.stimulation.choices import recorded_choice
from apps.stimulation.presenters import DAY_NAMES, weekday
from ivf.record.catalogue import FIELDS, TRIGGER_DRUGS

EVENING = time(17)


class TriggerForm(Form):
    advice = forms.IntegerField(widget=forms.HiddenInput)
    version = VersionField()
    trigger_date = forms.TypedChoiceField(label="Day", coerce=date.fromisoformat)
    trigger_time = TypedField(FIELDS["trigger_time"], "", required=True)
    trigger_drug = forms.ChoiceField(label="Drug", choices=[("", "—"), *TRIGGER_DRUGS.items()])
    reason = forms.CharField(help_text="Needed if this goes against the advice.", max_length=500, required=False)

    def __init__(self, data: Any, advice: Advice) -> None:
        """No day and no drug is chosen for the doctor."""
        chosen = {f"trigger_{part}": value for part, value in (recorded_choice(advice.cycle) or {}).items()}
        super().__init__(data, initial={"advice": advice.pk, "version": advice.cycle.version, **chosen})
        self.current = advice
        dates = [day.date for day in AT_A_VISIT.read(advice).answer.days]
        days = [(day.isoformat(), f"{name}, {weekday(day)}") for name, day in zip(DAY_NAMES, dates, strict=True)]
        self.later_days = dates[1:]
        self.wait_pressed = self.data.get("wait", "")  # each later day has a button
        for name in ("trigger_date", "trigger_time", "trigger_drug"):
            self.fields[name].required = not self.wait_pressed
        self.fields["trigger_date"].choices = [("", "—"), *days]  # type: ignore[attr-defined]
        self.fields["trigger_time"].label, self.fields["trigger_time"].help_text = "Time (24-hour)", ""

    def save(self, by: User) -> Decision:
        data = self.cleaned_data
        if self.wait_pressed:
            until = next((day for day in self.later_days if day.isoformat() == self.wait_pressed), date.min)
            return decide_to_wait(self.current, seen=data["advice"], until=until, reason=data["reason"], by=by)
        return decide_trigger(
            self.current,
            seen=data["advice"],
            on=data["trigger_date"],
            at=data["trigger_time"],
            drug=data["trigger_drug"],
            reason=data["reason"],
            version=data["version"],
            by=by,
        )

    def unusual(self) -> Iterator[str]:
        if self.wait_pressed:
            return
        on, at = self.cleaned_data["trigger_date"], self.cleaned_data["trigger_time"]
        if at < EVENING:
            yield f"A trigger at {at:%H:%M} on {weekday(on)} is not in the evening. Check the day and the time."
        elif datetime.combine(on, at, timezone.get_current_timezone()) < timezone.now():
            yield f"{at:%H:%M} has passed. The retrieval is timed from it, so it must be when she really took it."
