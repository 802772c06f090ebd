"""Authenticator apps and recovery codes, which allauth runs. Their secrets are encrypted in the database."""

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db import transaction

from apps.clinic import audit, sealing
from apps.clinic.models import User

ENCRYPTED = {Authenticator.Type.TOTP: "secret", Authenticator.Type.RECOVERY_CODES: "seed"}


class Adapter(DefaultMFAAdapter):
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "This code is wrong, or has been used. Wait for the next, and check the phone's clock."
    }

    def encrypt(self, text: str) -> str:
        return sealing.seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        if (text := sealing.unseal(encrypted_text, sealing.key())) is None:
            raise InvalidToken
        return text


def has_second_factor(user_pk: int | None) -> bool:
    return Authenticator.objects.filter(user=user_pk, type=Authenticator.Type.TOTP).exists()


@transaction.atomic
def reset_second_factor(user: User, *, by: User | None) -> bool:
    """For a lost phone. Returns whether there was one to remove."""
    removed, _ = Authenticator.objects.filter(user=user).delete()
    if removed:
        user.end_sessions()  # the phone may have one
        audit.record("user.second_factor_reset", user, by=by, kind=audit.Kind.ACCESS)
    return bool(removed)


def secrets_are_readable() -> bool:
    return all(sealing.unseal(each.data[ENCRYPTED[each.type]], sealing.key()) for each in Authenticator.objects.all())


def take_over(old_key: str) -> None:
    """From another installation."""
    for each in Authenticator.objects.all():
        name = ENCRYPTED[each.type]
        each.data[name] = sealing.reseal(each.data[name], old_key)
        each.save()
