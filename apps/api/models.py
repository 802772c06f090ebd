from datetime import timedelta

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from apps.clinic.models import User

RENEW_WITHIN = timedelta(days=14)


class Token(models.Model):
    """Lets a program act as a user. Only a digest is kept, so the token itself is shown once."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    issued_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_on = models.DateField(null=True)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)  # those issued by version 0.1 never do

    @property
    def audit_name(self) -> str:
        return f"{self.name}, ending {self.ending}"

    @property
    def signature(self) -> str:
        """For whatever is done through it. Whoever issued it has seen it, and could be the one who acts."""
        return f"{self.audit_name}, issued by {self.issued_by or 'an administrator'}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def expires_soon(self) -> bool:
        return self.expires_at is not None and timedelta() < self.expires_at - timezone.now() <= RENEW_WITHIN


class Receipt(models.Model):
    """The answer to a write, kept for a day so that a retry gets it again."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    key = models.CharField(max_length=64)  # a digest
    request = models.CharField(max_length=64)  # a digest
    answer = models.JSONField(null=True, encoder=DjangoJSONEncoder)  # emptied when any patient is erased
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_for_a_key")]
