"""Which encoding a text file is in."""

import codecs
import re
from functools import partial
from typing import IO

from ivf.errors import Refused

WESTERN = "cp1252"
# What spreadsheets write where they do not write Unicode, by Python's name.
COMMON = {
    WESTERN: "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "gb18030": "GBK (simplified Chinese)",
    "cp932": "Shift JIS (Japanese)",
}
RARE = {
    "cp1257": "Windows-1257 (Baltic)",
    "cp1258": "Windows-1258 (Vietnamese)",
    "cp874": "Windows-874 (Thai)",
    "cp949": "Windows-949 (Korean)",
    "big5hkscs": "Big5 (traditional Chinese)",
    "mac-roman": "Mac Roman",
    "cp850": "DOS 850",
}
OLDER = COMMON | RARE
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
BLOCK, WINDOW = 2**16, 2**20
# How many times as sure the library must be of one encoding, to rule out another. The narrow lead does for a common
# one against a rare one, and for the commonest against any. Both were set on words from Django's translations.
CLEAR_LEAD, NARROW_LEAD = 3, 1.4
FEW_BYTES = 3  # beyond ASCII, which never rule out the commonest

NOT_TEXT = "The file is not text or a workbook that can be read. Save the sheet as CSV (UTF-8) or XLSX."


def likely_encodings(file: IO[bytes], given: str = "") -> list[str]:
    """The one to read it in, then any that a few accents do not rule out.

    What is `given` holds for a file that is not Unicode, so that a mapping suits both.
    """
    if not (sample := _telling_words(file)):
        return ["utf-8"]
    import chardet  # slow to import, and most sheets are plain ASCII

    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=[*UNICODE, *OLDER], compat_names=False)
    confidences = {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
    best = next(iter(confidences), "")
    if best in UNICODE:
        return [best]
    if given:
        return [codecs.lookup(given).name]
    if not best:
        raise Refused(NOT_TEXT)
    words = sample.split()
    if 2 * sum(word.decode(errors="ignore").encode() == word for word in words) >= len(words):
        return ["utf-8"]  # with a part in something else, for which it will be refused
    return _not_ruled_out(sample, best, confidences)


def _not_ruled_out(sample: bytes, best: str, confidences: dict[str, float]) -> list[str]:
    is_western = sample.decode(best, "replace") == sample.decode(WESTERN, "replace")
    is_slight = sum(byte > 127 for byte in sample) < FEW_BYTES
    likely = []
    for name, confidence in confidences.items():
        lead = NARROW_LEAD if is_western or (best in COMMON and name in RARE) else CLEAR_LEAD
        if confidence * lead >= confidences[best] or (name == WESTERN and (is_western or is_slight)):
            likely.append(name)
    return sorted(likely, key=lambda name: name != WESTERN)


def _telling_words(file: IO[bytes]) -> bytes:
    """Most of a sheet is plain letters and digits, among which the library would miss a few others."""
    file.seek(0)
    blocks = iter(partial(file.read, BLOCK), b"")
    window = next((block for block in blocks if b"\0" in block or not block.isascii()), b"") + file.read(WINDOW)
    if b"\0" in window:  # as UTF-16 has
        return window
    words = re.split(rb'[\s,;"]+', window)
    if file.read(1) and len(words) > 1:
        words.pop()  # it may end in half a letter
    return b"".join(word + b" " for word in dict.fromkeys(words) if not word.isascii())


def label_of(encoding: str) -> str:
    return OLDER.get(encoding, encoding.upper())


def require_encoding(name: str) -> None:
    try:
        "age".encode(name)
    except (LookupError, ValueError):
        raise Refused("The encoding must be a name such as cp1250 or gbk.", "encoding") from None
