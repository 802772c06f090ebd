from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from apps.clinic.models.records import AppendOnly


class AuditEvent(AppendOnly):
    class Kind(models.TextChoices):
        READ = "read"
        CHANGE = "change"
        FILE = "file", "Import or export"
        ACCESS = "access", "Sign-in"

    kind = models.CharField(max_length=10, choices=Kind)
    action = models.CharField(max_length=100)
    subject = models.CharField(max_length=60, blank=True)
    token = models.TextField(blank=True, db_default="")  # what `by` acted through, if not a page
    patient = models.ForeignKey("patients.Patient", models.PROTECT, null=True, related_name="+")
    before = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    @property
    def is_about_its_author(self) -> bool:
        return self.subject == f"user {self.by_id}"
