"""The audit trail in words. An event stores codes and the database's numbers, which mean nothing to its reader.

A model that has an `audit_name` is called by it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple

from django.apps import apps
from django.db.models import Field, Model
from django.utils import dateformat, timezone

from apps.clinic.models import AuditEvent, Policy
from apps.clinic.wording import label, say
from ivf.record.catalogue import FIELDS, RESULTS
from ivf.record.own import own_key
from ivf.record.values import Choice, Number, Reading, Result, plain

ACTIONS = {
    "user.signed_in": "Signed in",
    "user.signed_out": "Signed out",
    "user.sign_in_failed": "Failed to sign in",
    "user.new_password": "Changed own password",
    "user.code_accepted": "Entered a right code",
    "user.code_refused": "Entered a wrong code",
    "user.second_factor_added": "Set up a second factor",
    "user.second_factor_removed": "Removed own second factor",
    "user.second_factor_reset": "Removed a user's second factor",
    "user.new_recovery_codes": "Made new recovery codes",
    "user.linked": "Linked to single sign-on",
    "user.unlinked": "Unlinked a user from single sign-on",
    "inbox.filed": "Filed from the inbox",
    "monitoring.read": "Advice review: read",
    "model.training_asked": "Asked for training",
}
NOUNS = {"measurement": "result", "observation": "embryo grade", "audit": "audit trail", "history": "history file"}
LABELS = {"clinic_id": "ID", "entered_in_error": "Reason", "expires_at": "Expires", "typed": "As typed"}
CODES = {"totp": "authenticator app", "recovery_codes": "recovery codes", "(set)": "a new one"}
NOT_SHOWN = {"folded_name", "id_key", "shares_id", "is_erased", "transfer"}


class Change(NamedTuple):
    label: str
    before: str  # blank where the event holds only one side
    after: str


class Line(NamedTuple):
    event: AuditEvent
    what: str
    subject: str
    changes: list[Change]


def lines(events: Sequence[AuditEvent], policy: Policy) -> list[Line]:
    models = {str(model._meta.verbose_name): model for model in apps.get_models()}
    names = _subjects_names(events, models)
    return [
        Line(
            event,
            _what(event.action),
            "" if event.kind == event.Kind.ACCESS and event.is_about_its_author else names.get(event.subject, ""),
            list(_changes(event.before, event.after, models.get(event.subject.rpartition(" ")[0]), policy)),
        )
        for event in events
    ]


def _what(action: str) -> str:
    noun, _, verb = action.removeprefix("api_").partition(".")
    return ACTIONS.get(action) or f"{NOUNS.get(noun, noun)}: {verb}".replace("_", " ").replace("-", " ").capitalize()


def _subjects_names(events: Sequence[AuditEvent], models: Mapping[str, type[Model]]) -> dict[str, str]:
    """One query for each kind of subject. What has been deleted has no name."""
    wanted = defaultdict(set)
    for event in events:
        kind, _, pk = event.subject.rpartition(" ")
        if hasattr(models.get(kind), "audit_name"):
            wanted[kind].add(pk)
    return {
        f"{kind} {row.pk}": row.audit_name
        for kind, pks in wanted.items()
        for row in _lightly(models[kind]).filter(pk__in=pks)
    }


def _lightly(model: type[Model]) -> Any:
    """Without its reports and journals, which can be very large."""
    heavy = [field.name for field in model._meta.concrete_fields if field.get_internal_type() == "JSONField"]
    return model._base_manager.defer(*heavy)


def _changes(
    before: Mapping[str, Any], after: Mapping[str, Any], model: type[Model] | None, policy: Policy
) -> Iterator[Change]:
    columns = {field.attname: field for field in model._meta.concrete_fields} if model else {}
    for name in {**before, **after}:
        old, new, column = before.get(name), after.get(name), columns.get(name)
        if name in NOT_SHOWN or (column and column.is_relation) or old == new:
            continue
        if isinstance(old, dict) or isinstance(new, dict):
            was, now = (_by_key(name, side or {}, policy) for side in (old, new))
            if name in before:  # so that a value which came or went is said to have been blank, or to be so
                was, now = dict.fromkeys(now) | was, dict.fromkeys(was) | now
            yield from _changes(was, now, None, policy)
        elif name == "patients" and isinstance(new, list):
            yield Change("Patients listed", "", str(len(new)))
        elif name in before and name in after:
            yield Change(_label(name, column, policy), *(_said(name, side, column, policy) for side in (old, new)))
        elif (only := new if name in after else old) not in (None, "", []):
            yield Change(_label(name, column, policy), "", _said(name, only, column, policy))


def _by_key(column: str, values: Mapping[str, Any], policy: Policy) -> dict[str, Any]:
    """The clinic's own fields are stored by name, and may share one with a standard field among the `extras`."""

    def key(name: str) -> str:
        is_standard = column == "extras" and name in FIELDS
        return own_key(name) if own_key(name) in policy.catalogue and not is_standard else name

    return {key(name): value for name, value in values.items()}


def _label(name: str, column: Field | None, policy: Policy) -> str:
    if name in LABELS:
        return LABELS[name]
    if name in policy.catalogue:
        return policy.field(name).label
    words = str(column.verbose_name) if column else label(name)
    return words[0].upper() + words[1:]


def _said(name: str, value: Any, column: Field | None, policy: Policy) -> str:
    if value in (None, "", []):
        return "blank"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        if isinstance(value[0], list | dict):
            return f"{len(value)} given"
        return ", ".join(_said(name, each, column, policy) for each in value)
    if column and value in (choices := dict(column.flatchoices)):
        return str(choices[value])
    kind = policy.field(name).kind if name in policy.catalogue else None
    if isinstance(value, int | float):
        if isinstance(kind, Result):  # its sign, if any, is a column of its own
            return say(name, Reading(value), policy)
        return say(name, value, policy) if isinstance(kind, Number) else plain(value)
    if isinstance(kind, Choice):
        with suppress(KeyError):  # a code that is no longer among the choices
            return kind.say(value)
    if name == "name" and value in RESULTS:
        return label(value)
    return _as_date(value) if name.endswith(("date", "_at", "_on", "birth")) else CODES.get(value, value)


def _as_date(text: str) -> str:
    with suppress(ValueError):
        return dateformat.format(date.fromisoformat(text), "j M Y")
    with suppress(ValueError):
        return dateformat.format(timezone.localtime(datetime.fromisoformat(text)), "j M Y, H:i")
    return text
