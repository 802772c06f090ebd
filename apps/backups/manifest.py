"""`backup.json`: what a backup says of itself."""

from dataclasses import dataclass
from zipfile import BadZipFile

import msgspec
from django.conf import settings
from django.utils import timezone

from apps.clinic import sealing
from ivf.errors import Refused

FORMAT = 1


@dataclass(frozen=True)
class AnyFormat:
    format: int


@dataclass(frozen=True)
class Manifest(AnyFormat):
    made_at: str
    simulated: bool
    second_factor_key: str  # which also seals the IDs of erased patients


def written() -> bytes:
    manifest = Manifest(FORMAT, timezone.now().isoformat(), settings.SIMULATED, sealing.key())
    return msgspec.json.format(msgspec.json.encode(manifest), indent=1)


def read(content: bytes) -> Manifest:
    """Refuses a backup that cannot be restored here."""
    try:
        if msgspec.json.decode(content, type=AnyFormat).format > FORMAT:
            raise Refused("This backup was made by a later version of ivfclinic. Install that version or a newer one.")
        manifest = msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError:
        raise BadZipFile from None
    if manifest.simulated != settings.SIMULATED:
        raise Refused("The simulated demo and a real clinic never share data, so this backup does not belong here.")
    return manifest
