import hashlib
import secrets
from datetime import timedelta

from django.dispatch import receiver
from django.utils import timezone

from apps.api.models import Token
from apps.clinic import audit
from apps.clinic.models import User
from apps.clinic.users import switched
from ivf.errors import Refused
from ivfclinic.plumbing.turns import clinical_write

LONGEST_DAYS = 365


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@clinical_write()
def issue_token(user: User, name: str, *, days: int = LONGEST_DAYS, by: User | None) -> str:
    secret = f"ivf_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    token = Token.objects.create(
        user=user, issued_by=by, name=name, digest=digest(secret), ending=secret[-4:], expires_at=expires_at
    )
    audit.record("token.issued", token, by=by, after={"name": name, "user": user.username, "expires_at": expires_at})
    return secret


@clinical_write()
def revoke_token(token: Token, *, by: User | None) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record("token.revoked", token, by=by, before={"name": token.name, "user": token.user.username})


@receiver(switched)
def revoke_hers(user: User, by: User | None, **details: object) -> None:
    for token in Token.objects.filter(user=user, revoked_at=None):
        revoke_token(token, by=by)


def use_token(secret: str) -> Token:
    """Whatever its user then does is audited under the token's name too."""
    in_force = Token.objects.filter(revoked_at=None, user__is_active=True).select_related("user", "issued_by")
    if not (token := in_force.filter(digest=digest(secret)).first()):
        raise Refused("The token is not known, or has been revoked.")
    if token.has_expired:
        raise Refused(f"The token expired on {timezone.localdate(token.expires_at)}. An administrator issues new ones.")
    if token.last_used_on != (today := timezone.localdate()):
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    token.user.acting_token = token.signature
    return token
