"""Writes to users, and the first set-up."""

from typing import TypedDict

from django.dispatch import Signal
from django.utils.crypto import salted_hmac

from apps.clinic import audit
from apps.clinic.models import User
from apps.clinic.policy import Settings, revise_policy
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write

# Sent with `user` and `by` when she is switched off or on: nothing that let her in before may do so again.
switched = Signal()


class Account(TypedDict, total=False):
    """What is left out stays as it is."""

    username: str
    first_name: str
    last_name: str
    is_clinician: bool
    is_embryologist: bool
    is_nurse: bool
    is_administrator: bool
    is_active: bool


def is_set_up() -> bool:
    return User.objects.filter(is_administrator=True).exists()


def set_up_key() -> str:
    """Only someone who can read the server's output or its secret may make the first administrator."""
    return salted_hmac("set-up", "first administrator", algorithm="sha256").hexdigest()[:32]


@clinical_write()
def set_up_clinic(*, account: Account, password: str, settings: Settings) -> User:
    if is_set_up():
        raise Refused("This clinic has been set up already. Sign in instead.")
    user = save_user(User(), {**account, "is_administrator": True}, password=password, by=None)
    revise_policy(settings, reason="First set-up", version=0, by=user)
    return user


@clinical_write()
def save_user(user: User, account: Account, *, password: str, by: User | None) -> User:
    """Add or change a user. A blank password leaves the old one."""
    is_new = not user.pk
    before, after = audit.differences(user, account)
    for name, value in after.items():
        setattr(user, name, value)
    if user.username.casefold() in {other.username.casefold() for other in User.objects.exclude(pk=user.pk)}:
        raise Refused("Another user has this username.", "username")
    if password:
        user.set_password(password)
        after["password"] = "(set)"
    user.save()
    if not User.objects.filter(is_active=True, is_administrator=True).exists():
        raise Refused("The clinic needs at least one active administrator.")
    audit.record("user.created" if is_new else "user.changed", user, by=by, before=before, after=after)
    if "is_active" in after:
        user.end_sessions()
        switched.send(User, user=user, by=by)
    return user
