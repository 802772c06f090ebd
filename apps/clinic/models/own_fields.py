from typing import Any

from django.core.validators import RegexValidator
from django.db import models

from ivf.record.catalogue import FIELDS, Field, Moment
from ivf.record.own import own_key
from ivf.record.values import Choice, Number, YesNo

STANDARD_LABELS = {field.label.casefold() for field in FIELDS.values()}


class OwnField(models.Model):
    """A field that the clinic has added to the catalogue."""

    class Kind(models.TextChoices):
        NUMBER = "number"
        CHOICE = "choice"
        YES_NO = "yes_no", "Yes or no"

    MOMENTS = {
        Moment.BEFORE_TREATMENT.value: "Before treatment",
        Moment.START.value: "At the start of stimulation",
        Moment.TRIGGER.value: "At trigger",
        Moment.LABORATORY.value: "In the laboratory",
        Moment.TRANSFER.value: "At transfer",
    }

    OURS = " (our own field)"  # after a label that a standard field has too

    label = models.CharField(max_length=80)
    name = models.CharField(
        "Column name",
        max_length=40,
        unique=True,
        validators=[RegexValidator(r"^[a-z][a-z0-9]*(_[a-z0-9]+)*\Z", "Use small letters, digits and underscores.")],
        help_text="As in history files, such as vitamin_d.",
    )
    kind = models.CharField(max_length=10, choices=Kind)
    known = models.PositiveSmallIntegerField(
        "When it is known", choices=MOMENTS, help_text="A question that is asked earlier never sees it."
    )
    unit = models.CharField(max_length=20, blank=True, help_text="For a number.")
    lowest = models.FloatField("Lowest possible value", null=True, blank=True)
    highest = models.FloatField("Highest possible value", null=True, blank=True)
    options = models.TextField("Choices", max_length=2000, blank=True, help_text="For a choice: one on each line.")
    prominent = models.BooleanField("Show it among the first on the form", default=False)
    retired = models.BooleanField(default=False, help_text="It leaves forms and training, and stays in exports.")

    @property
    def audit_name(self) -> str:
        return self.label

    @property
    def choices(self) -> list[str]:
        return [line.strip() for line in self.options.splitlines() if line.strip()]

    @property
    def key(self) -> str:
        return own_key(self.name)

    @property
    def has_a_standard_name(self) -> bool:
        return self.name in FIELDS

    def as_field(self) -> Field:
        span = -1e9 if self.lowest is None else self.lowest, 1e9 if self.highest is None else self.highest
        kinds: dict[str, Any] = {
            self.Kind.NUMBER: Number(*span, self.unit),
            self.Kind.CHOICE: Choice({choice: choice for choice in self.choices}),
            self.Kind.YES_NO: YesNo(),
        }
        label = self.label + self.OURS if self.label.casefold() in STANDARD_LABELS else self.label
        return Field(
            self.key, label, kinds[self.kind], known=Moment(self.known), folded=not self.prominent, retired=self.retired
        )
