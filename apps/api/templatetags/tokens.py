from django import template
from django.utils import timezone

from apps.api.models import RENEW_WITHIN, Token
from apps.clinic.models import User

register = template.Library()


@register.inclusion_tag("api/_expiring.html")
def expiring_tokens() -> dict[str, object]:
    """So that a record system is not cut off unawares."""
    now = timezone.now()
    return {"tokens": Token.objects.filter(revoked_at=None, expires_at__range=(now, now + RENEW_WITHIN))}


@register.inclusion_tag("api/_acting.html")
def tokens_acting_as(user: User) -> dict[str, object]:
    """So that nobody writes in her name without her knowing."""
    hers = Token.objects.filter(user=user, revoked_at=None).exclude(issued_by=user).select_related("issued_by")
    return {"tokens": [token for token in hers if not token.has_expired]}
