from django import template
from django.db.models import QuerySet
from django.utils import timezone

from apps.api.models import RENEW_WITHIN, Token
from apps.clinic.models import User
from ivfclinic.plumbing import statements
from ivfclinic.plumbing.statements import Keys

register = template.Library()


@register.inclusion_tag("api/_expiring.html")
def expiring_tokens() -> dict[str, object]:
    """So that a record system is not cut off unawares."""
    now = timezone.now()
    return {"tokens": Token.objects.filter(revoked_at=None, expires_at__range=(now, now + RENEW_WITHIN))}


@register.inclusion_tag("api/_acting.html")
def tokens_acting_as(user: User) -> dict[str, object]:
    """So that nobody writes in her name without her knowing."""
    hers = [token for token in _issued_by_others([user.pk]) if not token.has_expired]
    statements.follow(hers, "issued_by")
    return {"tokens": hers}


@statements.records
def _issued_by_others(user: Keys) -> QuerySet[Token]:
    return Token.objects.filter(user__in=user, revoked_at=None).exclude(issued_by__in=user)
