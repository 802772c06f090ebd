"""The IDs of erased patients, kept only so that a file does not bring one back.

A short ID can be guessed from its digest, so the digests are encrypted under the installation's secret.
"""

import hashlib
from collections.abc import Iterable

from apps.clinic import sealing
from apps.patients.models import ErasedId, Patient
from ivf.errors import Refused
from ivf.record.values import id_key

UNREADABLE = (
    "The IDs of erased patients were kept under another secret, so they cannot be recognised. Web servers and workers "
    "all need the clinic's IVFCLINIC_SECRET. If it is lost, run `forget_erased_ids`."
)


def digest(column: str, value: str) -> str:
    return hashlib.sha256(f"{column} {value}".encode()).hexdigest()


def remember(patient: Patient, column: str, values: Iterable[str]) -> None:
    ErasedId.objects.bulk_create(
        ErasedId(patient=patient, sealed=sealing.seal(digest(column, value))) for value in values
    )


def patients() -> dict[str, int]:
    """Each erased patient's number, by the `digest` of each of her IDs."""
    key, found = sealing.key(), {}
    for sealed, patient in ErasedId.objects.order_by("pk").values_list("sealed", "patient"):
        if (opened := sealing.unseal(sealed, key)) is None:
            raise Refused(UNREADABLE)
        found[opened] = patient
    return found


def unreadable() -> list[int]:
    key = sealing.key()
    return [each.pk for each in ErasedId.objects.all() if sealing.unseal(each.sealed, key) is None]


def take_over(old_key: str) -> None:
    """From another installation."""
    for each in ErasedId.objects.all():
        each.sealed = sealing.reseal(each.sealed, old_key)
        each.save()


def digests(column: str, value: str) -> set[str]:
    """A patient's ID is known in any spelling. Early erasures kept only the digest of the one that she had."""
    spellings = {value, id_key(value), id_key(value).upper()} if column == "patient_id" else {value}
    return {digest(column, spelling) for spelling in spellings}
