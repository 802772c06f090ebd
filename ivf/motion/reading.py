"""Opens a recording by its content, whatever it is called, and takes a first look at it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ivf.errors import Refused
from ivf.motion.containers import START_BYTES, Container, container_of
from ivf.motion.doppler import share_covered
from ivf.motion.frames import decode
from ivf.motion.header import MOST_BYTES, STILL, TOO_LARGE, Header, Picture, Source
from ivf.motion.strain import FROZEN_STEPS
from ivf.motion.video import open_video
from ivf.validation.interface import Array

FROZEN = "The picture is frozen: it does not change. Record with the scanner live."
DOPPLER_ON = "Colour Doppler is switched on. The recording cannot be analysed if the colour lies over the uterus."
NOT_A_RECORDING = "This is not a DICOM, MP4, MOV, AVI, WMV, MPEG, TS, MKV or WebM file."
IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"BM", b"II*\0", b"MM\0*")
MIDDLE = np.array([[0.15, 0.15], [0.85, 0.15], [0.85, 0.85], [0.15, 0.85]])  # clear of the scanner's lettering
LIVE_FRAMES = 25  # a video encoder goes on retouching a frozen picture for a while


@dataclass
class Unreadable:
    header: Header

    def pictures(self, wanted: Sequence[int]) -> Iterator[Picture]:
        return iter(())


@dataclass
class Inspection:
    header: Header
    problems: list[str]  # each rules the recording out
    has_doppler: bool = False  # which matters only over the uterus

    @property
    def remarks(self) -> list[str]:
        return [*self.problems, DOPPLER_ON] if self.has_doppler else self.problems

    def to_json(self) -> dict[str, object]:
        """As the command prints it."""
        facts = {name: getattr(self.header, name) for name in ("frames", "width", "height", "fps", "mm_per_px")}
        return facts | {"problems": self.remarks}


def open_recording(path: Path) -> Source:
    with path.open("rb") as file:
        start = file.read(START_BYTES)
    if path.stat().st_size > MOST_BYTES:
        return Unreadable(Header(faults=[TOO_LARGE]))
    container = container_of(start)
    if container is Container.DICOM:
        from ivf.motion.dicom import Dicom  # pydicom is slow to import

        return Dicom(path)
    if container:
        opened = open_video(path, start, container)
        return Unreadable(opened) if isinstance(opened, Header) else opened
    if start.startswith(IMAGE_STARTS):
        return Unreadable(Header(frames=1, faults=[STILL]))
    return Unreadable(Header(faults=[NOT_A_RECORDING if start else "The file is empty."]))


def inspect(source: Source) -> Inspection:
    """Decodes only until the picture is clearly live, which is usually five seconds."""
    found = Inspection(source.header, source.header.problems)
    if source.header.faults:
        return found
    last_new, new, seen = None, 0, 0
    try:
        with closing(decode(source, colour_every=1)) as frames:
            for seen, frame in enumerate(frames, 1):
                found.has_doppler |= share_covered(frame.doppler, MIDDLE) > 0.0003
                if last_new is None or not is_repeat(last_new, _middle(frame.grey)):
                    last_new, new = _middle(frame.grey), new + 1
                if new >= LIVE_FRAMES + seen / FROZEN_STEPS:
                    break
    except Refused as refusal:
        found.problems.append(str(refusal))
    else:
        if seen > 2 and new <= max(1, seen / FROZEN_STEPS):
            found.problems.append(FROZEN)
    return found


def is_repeat(before: Array, after: Array) -> bool:
    """Live speckle changes nearly everywhere. A repeated frame changes only where compression retouches it."""
    return int(np.count_nonzero(cv2.absdiff(before, after) > 1)) < 0.01 * before.size


def _middle(grey: Array) -> Array:
    (left, top), (right, bottom) = (MIDDLE[[0, 2]] * grey.shape[::-1]).astype(int)
    return grey[top : bottom + 1, left : right + 1]
