"""How numbers and values are said on pages. Every template has these filters."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html

from apps.clinic.models import Letterhead, Policy
from apps.clinic.signin import links
from ivf.record.catalogue import FIELDS, RESULTS, Field
from ivf.record.dates import said
from ivf.record.own import name_of
from ivf.record.treatment import Treatment
from ivf.record.values import about_in_100, in_100, p_value, plain

register = template.Library()


register.filter(about_in_100)
register.filter(in_100)
register.filter(p_value)
register.filter(plain)


def _in_100(estimate: Any, part: str) -> str:
    """As a template reads it: by key, or else by attribute."""
    return in_100(estimate[part] if isinstance(estimate, Mapping) else getattr(estimate, part))


@register.filter
def span(estimate: object) -> str:
    return f"{_in_100(estimate, 'low')} to {_in_100(estimate, 'high')}"


@register.filter
def brackets(estimate: object) -> str:
    """The range for a table's cell, or nothing where both ends round alike."""
    return "" if _in_100(estimate, "low") == _in_100(estimate, "high") else f"({span(estimate)})"


@register.filter
def with_range(estimate: object) -> str:
    return format_html("{} <small>{}</small>", _in_100(estimate, "value"), brackets(estimate)) if estimate else "—"


@register.filter
def to_her(label: str) -> str:
    """A form's label, as a handout says it to the patient."""
    return label.replace(FIELDS["smoker"].label, "Smoking")


@register.filter
def interval(ends: Sequence[float] | None, digits: int) -> str:
    return f"({ends[0]:.{digits}f} to {ends[1]:.{digits}f})" if ends else ""


@register.filter
def day(iso: str) -> str:
    return said(date.fromisoformat(iso))


@register.filter
def change(share: float) -> str:
    return f"{share:+.0%}"


@register.filter
def percent(share: float | None) -> str:
    return "—" if share is None else f"{share:.1%}"


@register.filter
def share_of(count: int, cases: int) -> float | None:
    return count / cases if cases else None


@register.simple_tag
def clinic_fields() -> Mapping[str, Field]:
    """For `label` and `unit`, where a name may be one of the clinic's own."""
    return Policy().catalogue


@register.filter
def label(name: str, fields: Mapping[str, Field] = FIELDS) -> str:
    return fields[name].label if name in fields else name_of(name).replace("_", " ").capitalize()


@register.filter
def unit(name: str, fields: Mapping[str, Field] = FIELDS) -> str:
    return getattr(fields[name].kind, "unit", "") if name in fields else ""


@register.filter
def blank(value: Any) -> Any:
    return "blank" if value in (None, "") else value


@register.filter
@lru_cache(maxsize=4096)
def address(name: str, pk: int | None = None) -> str:
    """As `{% url %}`, which is too slow for every line of a long list."""
    return reverse(name, args=() if pk is None else [pk])


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, name: str, text: str, pk: int | None = None, *, within: object = None) -> str:
    target = address(name, pk)
    current = "page" if within or target == context["request"].path else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', target, current, text)


@register.simple_tag
def letterhead() -> Letterhead:
    return Letterhead.current()


@register.simple_tag
def is_simulated() -> bool:
    return bool(settings.SIMULATED)


@register.simple_tag
def second_factor_is_required() -> bool:
    return bool(settings.SECOND_FACTOR_REQUIRED)


@register.simple_tag
def single_sign_on() -> str:
    """The provider's name, or blank."""
    return settings.SINGLE_SIGN_ON.name if settings.SINGLE_SIGN_ON else ""


register.filter(links.is_linked)
register.filter(links.may_use_password)


@register.simple_tag
def idle_minutes() -> int:
    return int(settings.IDLE_MINUTES)


def say(name: str, value: Any, policy: Policy) -> str:
    """A value with its unit, in the unit that the clinic works in."""
    if preferred := policy.units.get(name):
        return RESULTS[name].say_in(value, preferred)
    return policy.field(name).kind.say(value)


def facts(cycle: Treatment, names: Iterable[str], policy: Policy) -> list[tuple[str, str]]:
    """Those of the named fields that are known, as labels with values."""
    return [(policy.field(name).label, say(name, cycle.value(name), policy)) for name in names if cycle.has(name)]
