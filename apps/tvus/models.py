from typing import TYPE_CHECKING, Self

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from apps.clinic.models import AppendOnly, Record, RecordQuerySet
from apps.cycles.models import Cycle
from apps.jobs.models import Job

if TYPE_CHECKING:  # they bring in NumPy, which most commands never use
    from ivf.motion.findings import Findings
    from ivf.motion.grid import Grid, Marks


class RecordingQuerySet(RecordQuerySet["Recording"]):
    def valid(self) -> Self:
        return self.filter(entered_in_error="", cycle__entered_in_error="")


class Recording(Record):
    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="recordings")
    uploaded_at = models.DateTimeField(default=timezone.now)
    file = models.FileField(blank=True)  # the demo's simulated cohort has none
    still = models.FileField(blank=True)  # the first frame
    seconds = models.FloatField()
    fps = models.FloatField(null=True)
    width = models.PositiveSmallIntegerField(default=0)
    height = models.PositiveSmallIntegerField(default=0)
    mm_per_px = models.FloatField(null=True)
    aspect = models.FloatField(default=1)
    has_doppler = models.BooleanField(default=False)
    # Whom the file names, for as long as it is in doubt that this is the patient. The ID is then never blank.
    unconfirmed_id = models.TextField(blank=True)
    unconfirmed_name = models.TextField(blank=True, default="")
    unconfirmed_born = models.DateField(null=True)
    brought_back = models.ForeignKey("Marking", models.SET_NULL, null=True, related_name="+")  # over the newest

    objects = RecordingQuerySet.as_manager()  # type: ignore[misc]

    def get_absolute_url(self) -> str:
        return reverse("recording", args=[self.pk])

    @property
    def patient_pk(self) -> int:
        return self.cycle.patient_id

    @property
    def file_names(self) -> list[str]:
        replays = Analysis.objects.filter(marking__recording=self).values_list("replay", flat=True)
        return [name for name in (self.file.name, self.still.name, *replays) if name]

    @property
    def marking(self) -> "Marking | None":
        """The one in use."""
        return self.brought_back or self.markings.order_by("pk").last()

    @property
    def analyses(self) -> "models.QuerySet[Analysis]":
        """Newest first."""
        return Analysis.objects.filter(marking__recording=self).select_related("marking", "by").order_by("-marking")

    def grid(self, marks: "Marks") -> "Grid":
        from ivf.motion.grid import lay_grid
        from ivf.motion.header import require_enough_after

        require_enough_after(marks.start_seconds, self.seconds)
        return lay_grid(marks, self.width, self.height, self.aspect, self.mm_per_px)


class Marking(AppendOnly):
    """Where a user said the endometrium is. The newest marking counts, unless another was brought back."""

    recording = models.ForeignKey(Recording, models.PROTECT, related_name="markings")
    midline = models.JSONField()
    start_seconds = models.PositiveSmallIntegerField(default=0)  # of the frame that was marked
    swap_walls = models.BooleanField(default=False)
    ruler = models.JSONField(default=list)  # its two ends, where the user measured the scale
    ruler_mm = models.FloatField(null=True)
    mm_per_px = models.FloatField(null=True)  # from the ruler
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")

    @property
    def marks(self) -> "Marks":
        from ivf.motion.grid import Marks

        return Marks(self.midline, self.mm_per_px, self.swap_walls, self.start_seconds)


class Analysis(AppendOnly):
    marking = models.OneToOneField(Marking, models.PROTECT, related_name="analysis")
    usable = models.BooleanField()
    problems = models.JSONField()
    wave_detected = models.BooleanField()
    direction = models.JSONField()
    features = models.JSONField()
    details = models.JSONField()
    replay = models.FileField(blank=True)

    @classmethod
    def of(cls, marking: Marking, findings: "Findings") -> Self:
        return cls(
            marking=marking,
            by=marking.by,
            usable=findings.usable,
            problems=findings.problems,
            wave_detected=findings.wave_detected,
            direction=findings.direction,
            features=findings.features,
            details=findings.details,
        )

    @classmethod
    def current(cls) -> "models.QuerySet[Analysis]":
        """Each valid recording's analysis under the marks in use, oldest recording first."""
        in_use = Recording.objects.valid().annotate(used=Coalesce("brought_back", models.Max("markings")))
        return cls.objects.filter(marking__in=in_use.values("used")).defer("details").order_by("marking__recording")
