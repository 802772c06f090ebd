"""Whether the woman that a file, a message or a form names is a given patient."""

import re
from datetime import date

from apps.patients.models import Patient, folded
from ivf.record.values import id_key


def is_in_doubt(clinic_id: str, name: str, born: date | None, patient: Patient) -> bool:
    """Under her own ID a name is not questioned, since scanners shorten it and spell it in other letters."""
    if clinic_id:
        return not same_id(clinic_id, patient.clinic_id) or _born_alike(born, patient) is False
    checks = (_named_alike(name, patient), _born_alike(born, patient))
    return bool(name or born) and (False in checks or True not in checks)


def contradicts(name: str, born: date | None, patient: Patient) -> bool:
    """Stricter, for what a feed would file with nobody looking at it."""
    return _born_alike(born, patient) is False or (name != patient.name and _named_alike(name, patient) is False)


def has_her_name_and_birth_date(name: str, born: date | None, patient: Patient) -> bool:
    return bool(_named_alike(name, patient) and _born_alike(born, patient))


def same_id(first: str, second: str) -> bool:
    return id_key(first) == id_key(second)


def _born_alike(born: date | None, patient: Patient) -> bool | None:
    """`None` where either is unknown."""
    return born == patient.date_of_birth if born and patient.date_of_birth else None


def _named_alike(name: str, patient: Patient) -> bool | None:
    """In any order, and with or without middle names. One word in common proves nothing."""
    shorter, longer = sorted(map(_words, (name, patient.name)), key=len)
    if not shorter <= longer:
        return False
    return True if len(shorter) > 1 or (shorter and shorter == longer) else None


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", folded(name)))
