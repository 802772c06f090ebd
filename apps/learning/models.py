from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from apps.clinic.models import AppendOnly, Policy
from apps.cycles.models import Cycle
from apps.jobs.models import Job
from ivf.validation.report import Entry, Report


class ModelVersion(AppendOnly):
    """A fitted model with its evidence. The file is JSON, never a pickle."""

    question = models.CharField(max_length=20)
    method = models.CharField(max_length=40)
    file = models.FileField()
    file_sha256 = models.CharField(max_length=64)
    data_cutoff = models.DateField()
    data_sha256 = models.CharField(max_length=64)
    revision = models.BigIntegerField(default=0)  # it learnt from the imports up to this one
    rows_used = models.PositiveIntegerField()
    outcomes_known = models.PositiveIntegerField(default=0)  # in the whole clinic, to tell how many are new
    left_out = models.JSONField()  # how many rows for each reason
    input_ranges = models.JSONField()
    report = models.JSONField()
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    retired = models.CharField(max_length=200, blank=True)  # why it may never serve again. Only an upgrade sets it

    @property
    def audit_name(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("model_version", args=[self.pk])

    @property
    def name(self) -> str:
        return f"Clinic model {self.pk}"

    @cached_property
    def summary(self) -> Report[Entry]:
        """The part of its report that every question has."""
        return msgspec.convert(self.report, Report[Entry])


class UndoneImport(models.Model):
    """The revisions between which an import's rows were in the records. A model of that time learnt from them."""

    made = models.BigIntegerField()
    undone = models.BigIntegerField()


class Activation(AppendOnly):
    """The newest for a question says which model serves it. No version means the published figures."""

    question = models.CharField(max_length=20)
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="activations")


class Advice(AppendOnly):
    """What a user was shown, and everything that it was worked out from."""

    question = models.CharField(max_length=20)
    cycle = models.ForeignKey(Cycle, models.PROTECT, related_name="advice")
    format = models.PositiveSmallIntegerField(default=1)  # of the two below, which only its `Adviser` reads
    inputs = models.JSONField()
    outputs = models.JSONField()
    model_name = models.CharField(max_length=100)
    model_version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    policy = models.ForeignKey(Policy, models.PROTECT, null=True, related_name="+")  # empty under the defaults
    fingerprint = models.CharField(max_length=64)


class Decision(AppendOnly):
    """What the clinician chose on seeing a piece of advice. A later decision for the cycle replaces it."""

    advice = models.ForeignKey(Advice, models.PROTECT, related_name="decisions")
    choice = models.JSONField()
    summary = models.CharField(max_length=300)
    followed = models.BooleanField()
    reason = models.CharField(max_length=500, blank=True)
    token = models.TextField(blank=True, db_default="")  # what `by` acted through, if not a page

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(followed=True) | ~models.Q(reason=""), name="departing_needs_a_reason"
            )
        ]

    @property
    def author(self) -> str:
        return f"a program acting as {self.by} (token {self.token})" if self.token else str(self.by or "a command")
