"""What Today says of the transfer model's results."""

from django import template

from apps.planning.monitoring import review_outcomes

register = template.Library()


@register.simple_tag
def model_notices() -> list[str]:
    return review_outcomes().notices
