"""Revising the clinic's policy."""

from collections.abc import Mapping, Sequence
from typing import Any

from apps.clinic import audit
from apps.clinic.models import Policy, User
from ivf.errors import Refused, Stale
from ivf.record.catalogue import RESULTS
from ivfclinic.plumbing.turns import clinical_write

# By their names in `Policy`. Those that are left out stay as they are.
Settings = Mapping[str, float | str | None]

RANGES = {
    "twin_limit_pct": (0, 100),
    "least_gain_pct": (0, 100),
    "single_under_egg_age": (18, 60),
    "single_at_any_stage_under": (18, 60),
    "ohss_oocytes": (10, 30),
    "ohss_follicles": (10, 30),
    "ohss_e2_pg_ml": (2000, 8000),
    "high_progesterone_ng_ml": (0.8, 3),
    "thin_endometrium_mm": (5, 9),
    "ready_follicles": (1, 6),
    "ready_mm": (15, 22),
    "retrieval_after_hours": (32, 40),
    "lowest_dose_iu": (50, 450),
    "highest_dose_iu": (50, 450),
    "dose_step_iu": (1, 75),
    "target_oocytes": (4, 18),
    "excessive_cap_pct": (1, 50),
    "low_amh_ng_ml": (0.1, 10),
    "high_amh_ng_ml": (0.1, 10),
    "low_afc": (1, 60),
    "high_afc": (1, 60),
}
PAIRS = (("lowest_dose_iu", "highest_dose_iu"), ("low_amh_ng_ml", "high_amh_ng_ml"), ("low_afc", "high_afc"))

# The settings that are stored in a result's standard unit, and shown in the clinic's.
OF_A_RESULT = {
    "low_amh_ng_ml": "amh_ng_ml",
    "high_amh_ng_ml": "amh_ng_ml",
    "ohss_e2_pg_ml": "trigger_e2_pg_ml",
    "high_progesterone_ng_ml": "trigger_progesterone_ng_ml",
}


def label_of(name: str, policy: Policy) -> str:
    label = str(Policy._meta.get_field(name).verbose_name)  # type: ignore[union-attr]
    if result := OF_A_RESULT.get(name):
        return label.replace(RESULTS[result].unit, policy.units[result])
    return label


def as_shown(name: str, stored: float, policy: Policy) -> float:
    if not (result := OF_A_RESULT.get(name)) or policy.units[result] == RESULTS[result].unit:
        return stored
    shown = stored * RESULTS[result].other_units[policy.units[result]]
    return round(shown, 2 if shown < 100 else 0)


def as_stored(name: str, shown: Any, policy: Policy) -> Any:
    """A value that was left as it was shown, or is at an end of its range, is not moved by rounding."""
    if not (result := OF_A_RESULT.get(name)):
        return shown
    for exact in (getattr(policy, name), *RANGES[name]):
        if shown == as_shown(name, exact, policy):
            return exact
    return RESULTS[result].standard(shown, policy.units[result])


@clinical_write()
def revise_policy(settings: Settings, *, reason: str, version: int, by: User | None) -> Policy:
    current = Policy.current()
    if current.version != version:
        raise Stale
    policy = drafted(settings)
    policy.by, policy.reason = by, reason
    policy.save()
    before, after = audit.differences(current, settings)
    audit.record("policy.revised", policy, by=by, before=before, after={**after, "reason": reason})
    return policy


def drafted(settings: Settings) -> Policy:
    """The current policy with these changes, checked but not saved."""
    current = Policy.current()
    kept = {
        field.name: getattr(current, field.name)
        for field in Policy._meta.concrete_fields
        if field.name not in ("id", "at", "by", "reason")
    }
    policy = Policy(**{**kept, **settings})
    _require_sensible(policy, current)
    return policy


def changes_to(names: Sequence[str]) -> list[tuple[Policy, list[str]]]:
    """The versions that changed any of these fields, newest first, each with its changes in words."""
    found = []
    previous = Policy()
    for policy in Policy.objects.select_related("by").order_by("pk"):
        changes = [
            f"{label_of(name, policy)}: {_said(previous, name, policy)} → {_said(policy, name, policy)}"
            for name in names
            if getattr(policy, name) != getattr(previous, name)
        ]
        if changes:
            found.append((policy, changes))
        previous = policy
    return found[::-1]


def _said(policy: Policy, name: str, in_units_of: Policy) -> str:
    value = getattr(policy, name)
    if display := getattr(policy, f"get_{name}_display", None):
        return str(display())
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return f"{as_shown(name, value, in_units_of):g}"


def _require_sensible(policy: Policy, in_units_of: Policy) -> None:
    for name, (low, high) in RANGES.items():
        if (value := getattr(policy, name)) is not None and not low <= value <= high:
            ends = " to ".join(f"{as_shown(name, end, in_units_of):g}" for end in (low, high))
            raise Refused(f"Enter a number from {ends}.", name)
    for lower, upper in PAIRS:
        if getattr(policy, lower) >= getattr(policy, upper):
            raise Refused(f"This must be above {_said(policy, lower, in_units_of)}.", upper)
