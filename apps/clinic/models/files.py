from django.db import models
from django.utils import timezone


class LooseFile(models.Model):
    """A file in the store that no record names: not yet, or no longer. See `apps.clinic.files`."""

    name = models.CharField(max_length=100)
    remove_at = models.DateTimeField(default=timezone.now)
