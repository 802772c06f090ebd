from django.db import models


class Letterhead(models.Model):
    """What every handout carries. There is at most one."""

    name = models.CharField("The clinic’s name", max_length=120, blank=True)
    next_steps = models.TextField(
        max_length=1000,
        blank=True,
        help_text="It ends every handout: whom to ring, for example.",
    )
    logo = models.TextField(blank=True)  # a PNG, as a data address

    @classmethod
    def current(cls) -> "Letterhead":
        return cls.objects.first() or cls()
