"""Encrypts under the installation's secret what the database must hold, and must not give away by itself."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def key() -> str:
    """The salt names its first use. Another would make what is stored unreadable."""
    return urlsafe_b64encode(salted_hmac("second factor", "key", algorithm="sha256").digest()).decode()


def seal(text: str) -> str:
    return Fernet(key()).encrypt(text.encode()).decode()


def unseal(sealed: str, under: str) -> str | None:
    """`None` if it was sealed under another key."""
    try:
        return Fernet(under).decrypt(sealed).decode()
    except InvalidToken:
        return None


def reseal(sealed: str, old_key: str) -> str:
    """Under this installation's key. What the old one cannot read stays unreadable."""
    text = unseal(sealed, old_key)
    return sealed if text is None else seal(text)
