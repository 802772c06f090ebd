"""HL7 v2: an ORU message's results, and its acknowledgement. Only this module knows the library."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from enum import Enum
from typing import Any
from uuid import uuid4

import hl7
from django.utils import timezone

from apps.inbox.reading.statements import Finality, LabResult, Who
from ivf.errors import Refused
from ivf.record.values import quote

hl7.util.logger.disabled = True  # its complaints quote the field, which may be her name

MOST_BYTES = 10 * 2**20  # with room for a report as a PDF, which is passed over
MOST_SEPARATORS = 50_000
MOST_RESULTS = 500
MOST_LETTERS = 200
TOO_LARGE = f"The message is larger than {MOST_BYTES // 2**20} MB."
HEADER = re.compile(r"MSH([^\w\s])[^\w\s]{4,5}?\1")
START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\x0b]*(?:MSH|FHS|BHS)[^\w\s]{5}")
MOMENT = re.compile(r"(\d{8})((?:\d\d){0,3})(?:\.\d+)?([-+]\d{4})?")
ENCODINGS = {f"8859/{number}": f"iso8859-{number}" for number in (*range(1, 10), 15)} | {"GB 18030-2000": "gb18030"}
STAGES = {"F": Finality.FINAL, "U": Finality.FINAL, "C": Finality.CORRECTED} | dict.fromkeys("DWX", Finality.WITHDRAWN)
NO_RESULT_YET = ("I", "N", "O")
ATTACHMENTS = ("ED", "RP")


class Unsupported(Refused):
    """It is rejected for what it is, and not for a fault in its content."""


class Answer(Enum):
    ACCEPT = "A"
    ERROR = "E"
    REJECT = "R"


def is_hl7(start: bytes) -> bool:
    return bool(START.match(start))


def split(content: bytes) -> list[bytes]:
    """A file's messages, with or without a batch's header or MLLP's frames."""
    return re.split(rb"(?:^|[\r\n\x0b])(?=MSH[^\w\s])", content.removeprefix(BOM_UTF8).lstrip())[1:]


def read_results(content: bytes) -> list[LabResult]:
    if len(content) > MOST_BYTES:
        raise Unsupported(TOO_LARGE)
    header, *segments = _parse(content)
    if (kind := _text(header, 9)) != "ORU":
        raise Unsupported(f"Only results (ORU) are taken, and this message is of the type {quote(kind)}.")
    if _text(header, 11) in ("T", "D"):
        raise Unsupported("MSH-11 marks this message as a test, so it is not filed.")
    if sum(_text(segment, 0) == "OBX" for segment in segments) > MOST_RESULTS:
        raise Unsupported(f"The message has more than {MOST_RESULTS} results.")
    return list(_results(header, segments))


def acknowledgement(content: bytes, answer: Answer, reason: str = "") -> bytes | None:
    """One at most: of the commit if MSH-15 asks for that, or else of the application, unless MSH-16 forbids it."""
    try:
        header = _header(content)
    except Refused:
        header = _header(b"MSH|^~\\&|")

    def echo(field: int) -> str:
        parts = (re.sub(r"[|^~\\&]", " ", _text(header, field, part)) for part in (1, 2, 3))
        return "^".join(parts).rstrip("^")

    asking = ("AL", "SU" if answer is Answer.ACCEPT else "ER")
    if _text(header, 15) in asking:
        code = f"C{answer.value}"
    elif _text(header, 16) in (*asking, ""):
        code = f"A{answer.value}"
    else:
        return None
    now, kind = f"{timezone.localtime():%Y%m%d%H%M%S%z}", f"ACK^{_text(header, 9, 2) or 'R01'}^ACK"
    route = (echo(5) or "ivfclinic", echo(6), echo(3), echo(4))
    first = ("MSH", "^~\\&", *route, now, "", kind, uuid4().hex[:20], echo(11) or "P", echo(12) or "2.5")
    second = ("MSA", code, echo(10), re.sub(r"[|^~\\&]|[^ -~]", " ", reason))
    return f"{'|'.join(first)}\r{'|'.join(second).rstrip('|')}\r".encode(_encoding(header), "replace")


def _header(content: bytes) -> Any:
    line = re.split(rb"[\r\n]", content.lstrip()[:2000])[0]
    return _segments([line.decode(_encoding(_segments([line.decode("latin-1")])[0]), "replace")])[0]


def _encoding(header: Any) -> str:
    return ENCODINGS.get(_text(header, 18), "utf-8")


def _parse(content: bytes) -> Any:
    text = content.decode(_encoding(_header(content)), "replace")
    lines = [line.strip() for line in re.split(r"[\r\n]+", text.strip())]
    if sum(line.startswith("MSH") for line in lines) > 1:
        raise Refused("There are several messages in one frame. Send each in its own.")
    return _segments([line for line in lines if line.startswith(("MSH", "PID", "OBR", "OBX"))])


def _segments(lines: list[str]) -> Any:
    text = "\r".join(lines)
    if not HEADER.match(text) or len(set(text[3:8])) < 5:
        raise Unsupported("This is not an HL7 v2 message: it does not begin with an MSH segment.")
    if sum(map(text.count, text[3:8])) + len(lines) > MOST_SEPARATORS:
        raise Unsupported(f"The message has more than {MOST_SEPARATORS:,} fields.")
    escape = re.escape(text[6])
    # The library would lay out as many blank lines as a formatting command asks for.
    return hl7.parse(text[:9] + re.sub(rf"{escape}\.\w\w[-+ \d_]*{escape}", " ", text[9:]))


def _text(segment: Any, field: int, component: int = 1, repeat: int = 1) -> str:
    """Blank where it is absent, or is HL7's null."""
    try:
        text = segment.extract_field(1, field, repeat, component) if field else str(segment[0])
    except (IndexError, ValueError):
        return ""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:MOST_LETTERS]).strip()
    return "" if text == '""' else text


def _results(header: Any, segments: list[Any]) -> Iterator[LabResult]:
    who, order = None, None
    for segment in segments:
        match _text(segment, 0):
            case "PID":
                who, order = _who(segment), None
            case "OBR":
                order = segment
            case "OBX" if who is None or order is None:
                raise Refused("A result (OBX) comes before its patient (PID) or its order (OBR).")
            case "OBX" if _text(segment, 2) not in ATTACHMENTS and _text(segment, 11) not in NO_RESULT_YET:
                assert who
                yield _result(header, who, order, segment)


def _who(patient: Any) -> Who:
    ids = [_text(patient, 3, repeat=repeat) for repeat in range(1, 9)]
    name = " ".join(filter(None, (_text(patient, 5, 2), _text(patient, 5, 1))))[:MOST_LETTERS]
    born = None
    if len(typed := _text(patient, 7)) >= len("YYYYMMDD"):
        try:
            born = date.fromisoformat(typed[:8])
        except ValueError:
            raise Refused("The date of birth in PID-7 is not a date.") from None
    return Who(tuple(dict.fromkeys(filter(None, ids))) or tuple(filter(None, [_text(patient, 2)])), name, born)


def _result(header: Any, who: Who, order: Any, result: Any) -> LabResult:
    codes = [(_text(result, 3, first), _text(result, 3, first + 2).upper()) for first in (1, 4)]
    if not (code := codes[0][0] or codes[1][0]):
        raise Refused("A result has no code in OBX-3.")
    status = "X" if _text(order, 25) == "X" else _text(result, 11) or _text(order, 25)
    sample = _text(order, 7) or _text(result, 14)
    taken = _moment(sample)
    parts = [_text(result, 5, part) for part in range(1, 5)] + [_text(result, 5, repeat=2)]
    return LabResult(
        who=who,
        stage=STAGES.get(status.upper(), Finality.PRELIMINARY),
        day=taken.date() if taken else None,
        issued=_moment(_text(order, 22)) or _moment(_text(header, 7)),
        order=_text(order, 3) or _text(order, 2),
        sender=" ".join(filter(None, (_text(header, 3), _text(header, 4))))[:MOST_LETTERS],
        message=_text(header, 10),
        sample=sample,
        code=code,
        part=_text(result, 4),
        loinc=next((each for each, system in codes if each and system in ("LN", "LOINC", "")), ""),
        label=_text(result, 3, 2) or _text(result, 3, 5),
        value=(
            parts[0].removeprefix("=") + "^".join(parts[1:]) if _text(result, 2) == "SN" else "^".join(parts)
        ).rstrip("^"),
        unit=_text(result, 6) or _text(result, 6, 2),
    )


def _moment(text: str) -> datetime | None:
    """By the clinic's clock. A year or a month alone is no date."""
    if found := MOMENT.fullmatch(text):
        day, time, offset = found.groups()
        with suppress(ValueError, OverflowError):
            moment = datetime.strptime(day + time.ljust(6, "0"), "%Y%m%d%H%M%S")
            if offset and time:
                return timezone.localtime(moment.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo))
            return timezone.make_aware(moment)
    return None
