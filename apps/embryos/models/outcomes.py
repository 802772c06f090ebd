import datetime
from collections.abc import Mapping, Sequence

from django.db import models
from django.db.models import Q

from apps.clinic.models import Record
from apps.embryos.models.transfers import Transfer
from ivf.record import sections
from ivf.record.catalogue import FIELDS, LOSSES, OUTCOME_FIELDS, OUTCOME_STEPS
from ivf.record.dates import said
from ivf.record.outcomes import with_implied
from ivf.record.rows import Row, known_columns, outcome_in
from ivf.record.transfers import STEPS, days_pregnant
from ivf.record.values import Reading


class Outcome(Record):
    """A blank step is pending, or else lost to follow-up if that is marked."""

    STEPS = {name: FIELDS[name].label for name in OUTCOME_STEPS}
    # Those whose heartbeats are recorded or implied.
    SCANNED = Q(heartbeats__isnull=False) | Q(hcg_positive=False) | Q(sacs=0) | Q(pregnancy_loss="ectopic")

    transfer = models.OneToOneField(Transfer, models.PROTECT, related_name="outcome")
    hcg_positive = models.BooleanField(null=True)
    sacs = models.PositiveSmallIntegerField(null=True)
    heartbeats = models.PositiveSmallIntegerField(null=True)
    ongoing = models.PositiveSmallIntegerField(null=True)
    live_births = models.PositiveSmallIntegerField(null=True)
    hcg_iu_l = models.FloatField(null=True)
    hcg_comparator = models.CharField("hCG limit", max_length=1, blank=True, default="", db_default="")
    hcg_date = models.DateField(null=True)
    scan_date = models.DateField(null=True)
    ongoing_date = models.DateField(null=True)
    delivery_date = models.DateField(null=True)
    weeks_at_birth = models.PositiveSmallIntegerField(null=True)
    pregnancy_loss = models.CharField(max_length=20, choices=LOSSES, blank=True)
    loss_date = models.DateField(null=True)
    lost_to_follow_up = models.BooleanField(default=False)

    @property
    def patient_pk(self) -> int:
        return self.transfer.patient_pk

    @property
    def row(self) -> Row:
        return self.from_columns([getattr(self, name) for name in OUTCOME_FIELDS], self.hcg_comparator)

    @property
    def recorded(self) -> sections.Outcome:
        return outcome_in(self.row)

    @staticmethod
    def from_columns(values: Sequence[object], hcg_comparator: str) -> Row:
        """`values` are those of `OUTCOME_FIELDS`."""
        row = known_columns(OUTCOME_FIELDS, values)
        if "hcg_iu_l" in row:
            row["hcg_iu_l"] = Reading(float(row["hcg_iu_l"]), hcg_comparator)
        return row

    @staticmethod
    def to_columns(values: Mapping[str, object]) -> dict[str, object]:
        if "hcg_iu_l" not in values:
            return dict(values)
        level = values["hcg_iu_l"]
        value, comparator = level if isinstance(level, Reading) else (level, "")
        return {**values, "hcg_iu_l": value, "hcg_comparator": comparator}

    @property
    def hcg_level(self) -> Reading | None:
        return self.recorded.hcg_iu_l

    @property
    def weeks(self) -> int | None:
        """At birth: as typed, or else by the dates."""
        if self.weeks_at_birth or not (self.delivery_date and self.transfer.date and self.transfer.day):
            return self.weeks_at_birth
        return days_pregnant(self.delivery_date, self.transfer.date, self.transfer.day) // 7

    @property
    def is_under_way(self) -> bool:
        counts = [getattr(self, name) for name in self.STEPS]
        return any(counts) and 0 not in counts and not (self.live_births or self.pregnancy_loss)

    @property
    def steps(self) -> list[tuple[str, str]]:
        """Each step in words, as far as the pregnancy went."""
        values = [getattr(self, step.name) for step in STEPS]
        in_words = []
        for position, (step, value) in enumerate(zip(STEPS, values, strict=True)):
            later = [each for each in values[position + 1 :] if each is not None]
            if value is not None:
                in_words.append((self.STEPS[step.name], self._said(step.name) + _on(getattr(self, step.dated_by))))
            elif later or not self.pregnancy_loss:
                in_words.append((self.STEPS[step.name], "Not recorded" if later else self._awaited))
            if value == 0 and not any(later):
                break
        if self.pregnancy_loss:
            in_words.append((FIELDS["pregnancy_loss"].label, LOSSES[self.pregnancy_loss] + _on(self.loss_date)))
        return in_words

    def _said(self, step: str) -> str:
        if step == "hcg_positive":
            level = f", {FIELDS['hcg_iu_l'].kind.say(self.hcg_level)}" if self.hcg_level else ""
            return ("Positive" if self.hcg_positive else "Negative") + level
        return f"{getattr(self, step)}{f', at {self.weeks} weeks' if step == 'live_births' and self.weeks else ''}"

    @property
    def summary(self) -> str:
        if self.pregnancy_loss:
            return LOSSES[self.pregnancy_loss]
        if self.live_births:
            return f"Live birth of {self.live_births}" if self.live_births > 1 else "Live birth"
        if self.heartbeats or self.ongoing:
            ended = 0 in (self.ongoing, self.live_births)
            return "Pregnancy, lost" if ended else f"Pregnancy; birth {self._awaited.lower()}"
        if with_implied(self.recorded).heartbeats == 0:
            return "No clinical pregnancy"
        if 0 in (self.ongoing, self.live_births):
            return "No live birth"
        return f"Test positive; scan {self._awaited.lower()}" if self.hcg_positive or self.sacs else self._awaited

    @property
    def _awaited(self) -> str:
        return "Lost to follow-up" if self.lost_to_follow_up else "Pending"


def _on(day: datetime.date | None) -> str:
    return f", on {said(day)}" if day else ""
