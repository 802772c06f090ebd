from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils.crypto import salted_hmac


class Role(models.TextChoices):
    CLINICIAN = "clinician"
    EMBRYOLOGIST = "embryologist"
    NURSE = "nurse"
    ADMINISTRATOR = "administrator"


ROLE_FIELDS = {role: f"is_{role.value}" for role in Role}


class User(AbstractUser):
    is_clinician = models.BooleanField(
        "Clinician", default=False, help_text="Enters patients, cycles, transfers and outcomes; records decisions."
    )
    is_embryologist = models.BooleanField(
        "Embryologist", default=False, help_text="Enters embryos, transfers and outcomes; sets the twin policy."
    )
    is_nurse = models.BooleanField("Nurse", default=False, help_text="Enters visits, results and outcomes.")
    is_administrator = models.BooleanField(
        "Administrator", default=False, help_text="Has users, settings, history files, models and the audit trail."
    )
    times_sessions_ended = models.PositiveIntegerField(default=0)

    acting_token = ""  # during a request to the API, its token's name for the audit trail

    @property
    def audit_name(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return self.get_full_name() or self.username

    def get_session_auth_hash(self) -> str:
        """A session, or a sign-in that awaits its code, holds only while this stays the same."""
        state = f"{super().get_session_auth_hash()} {self.times_sessions_ended}"
        return salted_hmac("session", state, algorithm="sha256").hexdigest()

    def end_sessions(self) -> None:
        User.objects.filter(pk=self.pk).update(times_sessions_ended=models.F("times_sessions_ended") + 1)
        self.refresh_from_db(fields=["times_sessions_ended"])

    @property
    def roles(self) -> list[Role]:
        return [role for role, field in ROLE_FIELDS.items() if getattr(self, field)]

    @property
    def is_clinical(self) -> bool:
        return self.is_clinician or self.is_embryologist or self.is_nurse
