"""Reads the operator's variables. A bad one stops every command with a sentence, which never repeats a password."""

import os
import zoneinfo
from ipaddress import IPv4Network, ip_address
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import SplitResult, urlsplit

import environ
import tzlocal

from ivfclinic.data_folder import MOVED_MARK

CONNECT_SECONDS = 3
WRITER_WAIT_SECONDS = 60
SHORTEST_SECRET = 50
WIDEST_NETWORK = 16
QUIET_HOURS = 72
LONGEST_ISSUER = 200  # allauth's column for it
# Checkpoints are left to `plumbing/checkpoints.py`. With no limit, the log would keep old pages past its end.
PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit=0; PRAGMA secure_delete=ON"


def database(data: Path) -> dict[str, Any]:
    shared = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if not (url := _url("DATABASE_URL", "postgresql://user:password@host/name", "postgres", "postgresql")):
        if (data / MOVED_MARK).exists():  # or a nightly backup would go on copying the records as they were
            _refuse(
                "DATABASE_URL",
                f"is not set, but this clinic has moved to PostgreSQL. If not, delete {data / MOVED_MARK}",
            )
        options = {"init_command": PRAGMAS, "transaction_mode": "IMMEDIATE", "timeout": WRITER_WAIT_SECONDS}
        return shared | {"ENGINE": "django.db.backends.sqlite3", "NAME": data / "clinic.sqlite3", "OPTIONS": options}
    server = environ.Env.db_url_config(url.geturl(), engine="ivfclinic.postgresql")
    if not server["NAME"]:
        _refuse("DATABASE_URL", "names no database. Add its name after the host, as in postgresql://host/ivfclinic")
    return server | shared | {"OPTIONS": {"connect_timeout": CONNECT_SECONDS} | server.get("OPTIONS", {})}


def redis_url() -> str:
    url = _url("REDIS_URL", "redis://:password@host:6379/0", "redis", "rediss")
    if url and url.path.strip("/") and not url.path.strip("/").isdecimal():
        _refuse("REDIS_URL", "must end with the number of a Redis database, as in redis://host:6379/0")
    if url and url.scheme == "rediss" and "ssl_cert_reqs" not in url.query:  # Celery would accept any certificate
        url = url._replace(query=f"{url.query}&ssl_cert_reqs=required".lstrip("&"))
    return url.geturl() if url else ""


def store(data: Path) -> dict[str, Any]:
    """Where uploads and models are kept."""
    if "://" not in (place := _text("IVFCLINIC_STORE")):
        folder = Path(place).expanduser().absolute() if place else data / "files"
        return {"BACKEND": "ivfclinic.stores.folder.FolderStore", "OPTIONS": {"location": folder}}
    url = _url("IVFCLINIC_STORE", "/folder or s3://bucket/prefix", "s3")
    # Left to itself, boto3 would send patients' files to Amazon, with whatever keys it could find.
    needed = {
        "endpoint_url": "AWS_ENDPOINT_URL",
        "access_key": "AWS_ACCESS_KEY_ID",
        "secret_key": "AWS_SECRET_ACCESS_KEY",
    }
    if missing := [name for name in needed.values() if not _text(name)]:
        _refuse("IVFCLINIC_STORE", f"is a bucket, which also needs {' and '.join(missing)}")
    if not (url and url.netloc):
        _refuse("IVFCLINIC_STORE", "names no bucket. Write it as s3://bucket/prefix")
    _url("AWS_ENDPOINT_URL", "https://host:port", "http", "https")
    options = {option: _text(name) for option, name in needed.items()}
    options |= {"bucket_name": url.netloc, "location": url.path.strip("/")}
    options["region_name"] = _text("AWS_REGION") or _text("AWS_DEFAULT_REGION") or "us-east-1"
    return {"BACKEND": "ivfclinic.stores.bucket.BucketStore", "OPTIONS": options}


def public_url() -> SplitResult | None:
    """Where users reach the clinic through its TLS proxy. Without one, it answers on this machine only."""
    url = _url("IVFCLINIC_URL", "https://host", "https")
    if url and (not url.hostname or url.path.strip("/") or url.query or url.username):
        _refuse("IVFCLINIC_URL", "must be a host alone, with no path, as in https://ivf.example.org")
    return url


def secret() -> str:
    given = _text("IVFCLINIC_SECRET")
    if given and (len(given) < SHORTEST_SECRET or len(set(given)) < 8):
        _refuse("IVFCLINIC_SECRET", f"must be {SHORTEST_SECRET} or more random characters: try `openssl rand -hex 32`")
    return given


def backup_keys() -> str:
    return _text("IVFCLINIC_BACKUP_KEY")


def second_factor_is_required(default: bool) -> bool:
    answers = {"required": True, "optional": False, "": default}
    if (answer := _text("IVFCLINIC_SECOND_FACTOR").lower()) not in answers:
        _refuse("IVFCLINIC_SECOND_FACTOR", "must be required or optional")
    return answers[answer]


class OpenIdProvider(NamedTuple):
    issuer: str
    client_id: str
    client_secret: str
    name: str


def single_sign_on() -> OpenIdProvider | None:
    needed = {name: _text(name) for name in (f"IVFCLINIC_OIDC_{part}" for part in ("ISSUER", "CLIENT_ID", "SECRET"))}
    if not any(needed.values()):
        return None
    if missing := [name for name, value in needed.items() if not value]:
        _refuse(" and ".join(missing), "must be set too, for single sign-on")
    url = _url("IVFCLINIC_OIDC_ISSUER", "https://host/path", "https", "http")
    if not (url and url.hostname) or url.query or "/.well-known/" in url.path or len(url.geturl()) > LONGEST_ISSUER:
        _refuse("IVFCLINIC_OIDC_ISSUER", "must be the `issuer` in the provider's discovery document")
    if url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        _refuse("IVFCLINIC_OIDC_ISSUER", "must begin with https, unless the provider is on this machine")
    issuer, client_id, client_secret = needed.values()
    return OpenIdProvider(issuer, client_id, client_secret, _text("IVFCLINIC_OIDC_NAME") or "the hospital")


class Feeds(NamedTuple):
    """What is not set is off."""

    folder: Path | None = None
    hl7_port: int = 0
    dicom_port: int = 0
    senders: tuple[IPv4Network, ...] = ()
    quiet_hours: int = QUIET_HOURS

    @property
    def doors(self) -> list[str]:
        doors = {"laboratory": self.hl7_port, "scanner": self.dicom_port, "folder": self.folder}
        return [door for door, setting in doors.items() if setting]

    @property
    def host(self) -> str:
        return "0.0.0.0" if self.senders else "127.0.0.1"

    def admits(self, address: str) -> bool:
        """This machine always may send, so that a TLS proxy on it needs no naming."""
        return address == "127.0.0.1" or any(ip_address(address) in network for network in self.senders)


def feeds(data: Path) -> Feeds:
    hl7_port, dicom_port = (_whole_number(f"IVFCLINIC_{kind}_PORT", 1, 65535) for kind in ("HL7", "DICOM"))
    if hl7_port and hl7_port == dicom_port:
        _refuse("IVFCLINIC_DICOM_PORT", "must differ from IVFCLINIC_HL7_PORT")
    try:
        senders = tuple(map(IPv4Network, _text("IVFCLINIC_SENDERS").replace(",", " ").split()))
    except ValueError:
        _refuse("IVFCLINIC_SENDERS", "must list IPv4 addresses or networks, as in 10.1.2.3,10.1.5.0/28")
    if any(network.prefixlen < WIDEST_NETWORK for network in senders):
        _refuse("IVFCLINIC_SENDERS", f"must name the senders, in networks no wider than /{WIDEST_NETWORK}")
    folder = Path(place).expanduser().absolute() if (place := _text("IVFCLINIC_INBOX")) else None
    if folder and folder.resolve() == data.resolve():
        _refuse("IVFCLINIC_INBOX", "must not be the data folder, since files that are taken in are removed from it")
    return Feeds(folder, hl7_port, dicom_port, senders, _whole_number("IVFCLINIC_QUIET_HOURS", 1, 8760) or QUIET_HOURS)


def _whole_number(name: str, least: int, most: int) -> int:
    """0 if it is not set."""
    if (typed := _text(name)) and not (typed.isdecimal() and least <= int(typed) <= most):
        _refuse(name, f"must be a whole number from {least} to {most}")
    return int(typed or 0)


def idle_minutes() -> int:
    return _whole_number("IVFCLINIC_IDLE_MINUTES", 2, 480) or 30


def time_zone() -> str:
    name = _text("TIME_ZONE") or tzlocal.get_localzone_name() or "UTC"
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        _refuse("TIME_ZONE", "is not the name of a time zone, such as Europe/London")
    return name


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _url(name: str, example: str, *schemes: str) -> SplitResult | None:
    if not _text(name):
        return None
    try:
        is_sound = (url := urlsplit(_text(name))).scheme in schemes and url.port != 0 and not url.fragment
    except ValueError:
        is_sound = False
    if not is_sound:
        hint = ", with signs in the password percent-encoded" if "password" in example else ""
        _refuse(name, f"must have the form {example}{hint}")
    return url


def _refuse(name: str, reason: str) -> NoReturn:
    raise SystemExit(f"{name} {reason}.")
