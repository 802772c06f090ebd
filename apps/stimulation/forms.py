"""The form of a visit, as it is typed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from django import forms
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import Policy
from apps.clinic.pages import DateInput
from apps.cycles.models import Dose, Visit
from apps.cycles.visit_forms import VisitForm
from ivf.errors import Refused
from ivf.record import stimulation
from ivf.record.catalogue import FIELDS
from ivf.record.follicles import FOLLICLES
from ivf.record.problems import Severity
from ivf.record.stimulation import IU, SIDES, STARTING_DOSES, UG, VISIT_FIELDS, doses_on, say_doses
from ivf.record.stimulation_checks import dose_problems, late_first_dose
from ivf.record.values import is_blank
from ivf.stimulation.growth import count_from_11

Amounts = list[tuple[float, str]]


def read_back(text: str) -> str:
    """A list of follicles as it was understood. It raises `Refused` if it was not."""
    if is_blank(text):
        return "Not measured."
    if not (sizes := FOLLICLES.read(text)):
        return "No follicle."
    return f"{len(sizes)} in all, {count_from_11(sizes)} of 11 mm or more: {FOLLICLES.write(sizes)}"


class FolliclesField(forms.CharField):
    def __init__(self, side: str, label: str) -> None:
        super().__init__(label=label, required=False)
        self.template_name = "stimulation/_follicles.html"
        self.widget.attrs = {
            "autocomplete": "off",
            "hx-post": reverse("read_follicles"),
            "hx-trigger": "input delay:200ms",
            "hx-target": f"#{side}_read",
        }
        self.read_as = ""

    def prepare_value(self, value: Any) -> Any:
        return FOLLICLES.write(value) if isinstance(value, tuple) else value

    def clean(self, value: Any) -> tuple[float, ...] | None:
        text = super().clean(value)
        try:
            return None if is_blank(text) else FOLLICLES.read(text)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None


class DailyDoseField(forms.CharField):
    """`150`, `12 µg` or `12 µg + 75 IU`. A bare number is in the unit of the label."""

    def __init__(self, label: str, unit: str, **options: Any) -> None:
        super().__init__(label=f"{label} ({unit} a day)", required=False, **options)
        self.unit = unit
        self.widget.attrs["autocomplete"] = "off"

    def clean(self, value: Any) -> Amounts:
        text = super().clean(value)
        amounts: dict[str, float] = {}
        for part in [] if is_blank(text) else [part.strip() for part in text.split("+")]:
            unit = UG if re.search("g$", part, re.IGNORECASE) else IU if part[-2:].upper() == IU else self.unit
            try:
                amount = 0 if re.fullmatch(r"0 ?\D*", part) else FIELDS[STARTING_DOSES[unit]].kind.read(part)
            except Refused as refusal:
                raise forms.ValidationError(str(refusal)) from None
            amounts[unit] = amounts.get(unit, 0) + amount
        return [(amount, unit) for unit, amount in amounts.items()]


class VisitPageForm(VisitForm):
    """With the follicles as a typed list, and the dose from that day."""

    def __init__(self, data: Any, visit: Visit, *, is_stimulated: bool) -> None:
        super().__init__(data, visit, Policy.current().units)
        self.initial.setdefault("date", timezone.localdate())
        self.doses = [dose.event for dose in Dose.objects.valid().filter(cycle=visit.cycle).order_by("date", "pk")]
        for side in SIDES:
            field = self.fields[side] = FolliclesField(side, f"{self.fields[side].label} (mm)")
            with suppress(Refused):
                field.read_as = read_back(self[side].value() or "")
        if is_stimulated:
            self._add_doses()
        ovaries, results = [*SIDES, "leading_only"], [*VISIT_FIELDS, "no_blood"]
        order = [*ovaries, *results] if is_stimulated else [*results, *ovaries]
        self.order_fields([*order, "dose", "next_visit", "date"])
        if data is None:
            self.fields["e2_pg_ml" if visit.pk else order[0]].widget.attrs["autofocus"] = True

    @property
    def new_doses(self) -> list[stimulation.Dose] | None:
        """`None` where the box was left as it opened."""
        if "dose" not in self.changed_data:
            return None
        return self._dated(self.cleaned_data["dose"], self.cleaned_data["date"])

    @property
    def first_doses(self) -> list[stimulation.Dose]:
        day = self.cleaned_data.get("first_dose_on")
        return self._dated(self.cleaned_data["first_dose"], day) if day else []

    def clean(self) -> None:
        began, day = self.cleaned_data.get("first_dose_on"), self.cleaned_data.get("date")
        if began and self.cleaned_data.get("first_dose") == []:
            self.add_error("first_dose", "Give the dose that she began with, or leave its date blank.")
        elif began and day and began > day and self.cleaned_data.get("dose"):
            self.add_error("first_dose_on", "This is after the visit, from which she already has a dose.")
        elif "first_dose_on" in self.cleaned_data and not began and "first_dose" in self.changed_data:
            self.add_error("first_dose_on", "Give the day of her first injection.")

    def unusual(self) -> list[str]:
        found = [(problem.column, problem.reason) for problem in self.questions()]
        found += [("dose", reason) for reason in self._about_the_doses()]
        for column, reason in found:
            if column in self.fields:
                self.questioned = {**self.questioned, column: reason}
        return [reason for _, reason in found]

    def _add_doses(self) -> None:
        cycle, day = self.visit.cycle, self.initial["date"]
        prescribed = [
            stimulation.Dose(day, amount, unit)
            for unit, name in STARTING_DOSES.items()
            if (amount := getattr(cycle, name))
        ]
        before = doses_on(day - timedelta(days=1), self.doses) if self.doses else prescribed
        unit = before[0].unit if before else IU
        hint = f"Blank goes on with {say_doses(before)}. 0 is a pause." if before else "Or add the unit: 12 µg."
        self.fields["dose"] = DailyDoseField("Dose from this day", unit, help_text=hint, show_hidden_initial=True)
        self.initial["dose"] = say_doses([dose for dose in self.doses if dose.date == day])
        if not self.doses:
            self.fields["first_dose_on"] = forms.DateField(
                label="First injection on", widget=DateInput, required=False, help_text="Asked only once."
            )
            self.fields["first_dose"] = DailyDoseField("Starting dose", unit)
            if prescribed:
                self.initial.update(first_dose_on=cycle.start_date, first_dose=say_doses(prescribed))

    def _dated(self, amounts: Amounts, day: date) -> list[stimulation.Dose]:
        """A drug keeps its name when only its amount changes."""
        dated = []
        for amount, unit in amounts:
            drugs = [dose.drug for dose in doses_on(day, self.doses) if dose.unit == unit]
            dated.append(stimulation.Dose(day, amount, unit, drugs[0] if len(drugs) == 1 else ""))
        return dated

    def _about_the_doses(self) -> Iterator[str]:
        new: Sequence[stimulation.Dose] = self.new_doses or ()
        cycle = self.visit.cycle.treatment
        for dose in (*self.first_doses, *new):
            yield from (each.reason for each in dose_problems(dose, (), cycle) if each.severity is Severity.UNUSUAL)
        if new and not self.doses and not self.first_doses:
            yield from (problem.reason for problem in late_first_dose(new[0].date, cycle))
        if any(dose.amount for dose in new):
            units = {dose.unit for dose in new}
            if stopped := [
                dose for dose in doses_on(new[0].date, self.doses) if dose.amount and dose.unit not in units
            ]:
                yield f"This stops the {say_doses(stopped)} that she takes now."
