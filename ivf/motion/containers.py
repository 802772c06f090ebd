"""Knows a file's kind by its first bytes, and whether it is all there."""

import struct
from enum import Enum
from typing import BinaryIO

START_BYTES = 4096
FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
ASF_HEADER = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
ASF_DATA = bytes.fromhex("3626b2758e66cf11a6d900aa0062ce6c")
EBML_HEADER, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
MPEG_STARTS = (b"\0\0\x01\xba", b"\0\0\x01\xb3")  # a program stream, and video alone
FIRST_DICOM_GROUPS = (b"\x02\0", b"\x08\0")


class Container(Enum):
    """The value is the suffix of a download."""

    DICOM = ".dcm"
    MP4 = ".mp4"
    AVI = ".avi"
    WMV = ".wmv"
    MKV = ".mkv"
    WEBM = ".webm"
    MPEG = ".mpg"
    TS = ".ts"


def container_of(start: bytes) -> Container | None:
    """`start` is the file's first `START_BYTES`."""
    if start[128:132] == b"DICM":
        return Container.DICOM
    if start[4:8] in FIRST_BOXES:
        return Container.MP4
    if start[:4] == b"RIFF" and start[8:12] == b"AVI ":
        return Container.AVI
    if start.startswith(ASF_HEADER):
        return Container.WMV
    if start.startswith(EBML_HEADER):
        return Container.WEBM if b"webm" in start[:64] else Container.MKV
    if start.startswith(MPEG_STARTS):
        return Container.MPEG
    # Each packet of a transport stream starts with "G". A recorder may put four bytes of its own before each.
    if any(start[offset :: 188 + offset].startswith(b"GGGG") for offset in (0, 4)):
        return Container.TS
    if start.startswith(FIRST_DICOM_GROUPS) and start[3:4] == b"\0":  # with no preamble
        return Container.DICOM
    return None


def is_whole(file: BinaryIO, size: int, container: Container) -> bool:
    """An MPEG or transport stream states no length, and is good for as far as it goes."""
    if container in (Container.MP4, Container.AVI):
        return _parts_fit(file, size, avi=container is Container.AVI)
    if container is Container.WMV:
        return _asf_length(file) <= size
    if container in (Container.MKV, Container.WEBM):
        return _matroska_length(file) <= size
    return True


def avi_states_rate(start: bytes) -> bool:
    """FFmpeg would silently take an AVI without a rate to have 25 frames a second."""
    stream = start.find(b"vids")
    return not 0 <= stream <= len(start) - 28 or all(struct.unpack_from("<II", start, stream + 20))


def _asf_length(file: BinaryIO) -> int:
    """To the end of the data, which follows the header. Each starts with its kind and its length."""
    file.seek(len(ASF_HEADER))
    header = int.from_bytes(file.read(4), "little")
    file.seek(header)
    data = int.from_bytes(file.read(8), "little") if file.read(len(ASF_DATA)) == ASF_DATA else 0
    return header + data


def _matroska_length(file: BinaryIO) -> int:
    """To the end of the segment, or 0 if it was written live and so gives none."""
    file.seek(0)
    header, _, segment = file.read(START_BYTES).partition(MATROSKA_SEGMENT)
    if not segment:
        return 0
    width = 9 - segment[0].bit_length()  # the leading zeros count the length's bytes
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(segment[:width]) & unknown
    return 0 if length == unknown else len(header) + len(MATROSKA_SEGMENT) + width + length


def _parts_fit(file: BinaryIO, size: int, *, avi: bool) -> bool:
    """Whether each outermost part ends within the file, and an MP4 has its index, which is often written last."""
    position, kinds = 0, set()
    for _ in range(100_000):
        file.seek(position)
        if len(head := file.read(16)) < 16:
            break
        kind, length = struct.unpack_from("<4sI", head) if avi else struct.unpack_from(">I4s", head)[::-1]
        is_a_part = kind == b"RIFF" if avi else kind.strip().isalnum()
        if not is_a_part:
            break
        if avi:
            length += 8 + length % 2
        elif length == 1:
            length = int.from_bytes(head[8:])
        kinds.add(kind)
        if length < 8:
            break
        position += length
        if position > (size + 1 if avi else size):  # an AVI may lack its last byte of padding
            return False
    return avi or b"moov" in kinds
