"""Which of two statements about one test or one scan stands, in whatever order they arrive."""

from dataclasses import replace

from apps.inbox.models import Item, Kind, Status
from apps.inbox.reading.statements import Finality, LabResult, Scan

Versioned = LabResult | Scan

LATE = "A later version had already arrived."


def succeed(item: Item, new: Versioned) -> Versioned:
    """Makes an unsaved item the successor of its earlier version, or marks it as late. Returns what it then says."""
    if not (earlier := _earlier(item, new)):
        return new
    old = _says(earlier)
    if isinstance(new, LabResult) and isinstance(old, LabResult) and not new.value and new.stage is Finality.FINAL:
        new = replace(new, value=old.value, unit=old.unit)
    if _is_late(new, old) or _was_corrected(item, new, old):
        item.status, item.reason, item.is_superseded = Status.UNCHANGED, LATE, True
        return new

    item.filing = earlier.filing
    if earlier.who == item.who:
        item.patient_id, item.is_assigned = earlier.patient_id, earlier.is_assigned
        item.is_confirmed = earlier.is_confirmed
    if _substance(new) == _substance(old) and earlier.who == item.who:
        item.answers, item.is_in_doubt = earlier.answers, earlier.is_in_doubt
        if earlier.status in (Status.FILED, Status.UNCHANGED) or (
            earlier.status == Status.DISMISSED and old.stage is not Finality.PRELIMINARY
        ):
            item.status = Status.UNCHANGED  # whatever a person has made of it since
    elif _is_in_doubt(new, old):
        item.is_in_doubt = True
    if earlier.status in (Status.WAITING, Status.NEW):
        earlier.status, earlier.hold, earlier.reason = Status.UNCHANGED, "", "A later version has taken its place."
    earlier.is_superseded = True
    earlier.save()
    return new


def _earlier(item: Item, new: Versioned) -> Item | None:
    """A correction may be of the time of the sample, so its order's number is enough where that has only one."""
    versions = list(Item.objects.filter(key=item.key, is_superseded=False))
    if same := [each for each in versions if _sample(_says(each)) == _sample(new)]:
        return same[-1]
    if new.order and len(versions) == 1:
        stages = {new.stage, _says(versions[0]).stage}
        return versions[0] if isinstance(new, Scan) or max(stages) >= Finality.CORRECTED else None
    return None


def _says(item: Item) -> Versioned:
    return item.says(LabResult) if item.kind == Kind.RESULT else item.says(Scan)


def _sample(statement: Versioned) -> object:
    return statement.sample if isinstance(statement, LabResult) else statement.day


def _substance(statement: Versioned) -> object:
    if statement.stage is Finality.WITHDRAWN:
        return None
    if isinstance(statement, LabResult):
        return statement.day, statement.value, statement.unit
    return statement.day, statement.left, statement.right, statement.leading_only, statement.endometrium_mm


def _is_after(first: Versioned, second: Versioned) -> bool:
    return bool(first.issued and second.issued and first.issued > second.issued)


def _is_late(new: Versioned, old: Versioned) -> bool:
    if new.stage == old.stage or min(new.stage, old.stage) >= Finality.CORRECTED:
        return _is_after(old, new) or (new.stage < old.stage and not _is_after(new, old))
    if new.stage is Finality.FINAL and old.stage > Finality.FINAL:
        return not _is_after(new, old)
    return new.stage < old.stage


def _is_in_doubt(new: Versioned, old: Versioned) -> bool:
    """A message that is sent again may be dated again, so a mere final result never undoes a correction."""
    if new.stage is Finality.FINAL and old.stage > Finality.FINAL:
        return True
    return new.stage == old.stage and new.stage is not Finality.PRELIMINARY and not _is_after(new, old)


def _was_corrected(item: Item, new: Versioned, old: Versioned) -> bool:
    """Whether it only says again, as final, what has been corrected or withdrawn since."""
    if not new.stage <= Finality.FINAL < old.stage:
        return False
    return any(_substance(_says(each)) == _substance(new) for each in Item.objects.filter(key=item.key))
