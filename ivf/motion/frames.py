"""The five grey frames a second that are tracked. Only a few are in memory at once."""

import struct
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import dropwhile
from typing import IO, NamedTuple

import cv2
import numpy as np

from ivf.errors import Refused
from ivf.motion.doppler import doppler_mask
from ivf.motion.header import DAMAGED, Header, Picture, Source
from ivf.motion.strain import STEP_SECONDS
from ivf.validation.interface import Array

FINE_ENOUGH_MM = 0.205  # a pixel
LARGEST_SIDE = 1280  # where the scale is unknown
AHEAD = 6
COLOUR_EVERY = 5
FRAME_HEAD = struct.Struct("5d")  # in a file of decoded frames: its time, its shape, and that of its mask
GREY_JPEG = {1: cv2.IMREAD_GRAYSCALE, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4}


class Frame(NamedTuple):
    seconds: float
    grey: Array  # the whole picture, with square pixels
    doppler: Array | None  # looked for in one frame a second


def sampled(header: Header) -> list[int]:
    """The numbers of the frames nearest to each step."""
    if header.times is None:
        return list(range(min(header.frames or 0, 10)))
    steps = np.arange(0, header.times[-1] + 1e-6, STEP_SECONDS)
    return np.unique(np.rint(np.interp(steps, header.times, np.arange(len(header.times))))).astype(int).tolist()


def decode(source: Source, colour_every: int = COLOUR_EVERY) -> Generator[Frame, None, None]:
    """One thread reads and two decode, while the caller works on the frames before."""
    header, wanted = source.header, sampled(source.header)
    pictures = source.pictures(wanted)

    def prepare(position: int, read: "Future[Picture | None]") -> Frame | None:
        if (picture := read.result()) is None:
            if position < len(wanted) - 5:  # a decoder may hold back its last few frames
                raise Refused(DAMAGED)
            return None
        seconds = position * STEP_SECONDS if header.times is None else float(header.times[wanted[position]])
        return Frame(seconds, *_grey(picture, header, look_for_colour=position % colour_every == 0))

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(2) as decoders:
        pending: deque[Future[Frame | None]] = deque()
        for position in range(len(wanted) + AHEAD):
            if position < len(wanted):
                pending.append(decoders.submit(prepare, position, reader.submit(next, pictures, None)))
            if position >= AHEAD and (frame := pending.popleft().result()):
                yield frame


def starting_at(seconds: float, frames: Iterable[Frame]) -> Iterator[Frame]:
    return dropwhile(lambda frame: frame.seconds < seconds - STEP_SECONDS / 2, frames)


def first_still(source: Source) -> bytes:
    """A JPEG of the first frame, in colour and with the file's own pixels, which the marks refer to."""
    picture = next(source.pictures([0]), b"")
    return as_still(_jpeg(picture, cv2.IMREAD_COLOR) if isinstance(picture, bytes) else picture)


def as_still(pixels: Array) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def write_frame(frame: Frame, file: IO[bytes]) -> None:
    mask = np.zeros((0, 0), np.uint8) if frame.doppler is None else frame.doppler
    file.writelines(
        [FRAME_HEAD.pack(frame.seconds, *frame.grey.shape, *mask.shape), frame.grey.tobytes(), mask.tobytes()]
    )


def read_frames(file: IO[bytes]) -> Iterator[Frame]:
    def picture(rows: float, columns: float) -> Array:
        return np.frombuffer(file.read(int(rows * columns)), np.uint8).reshape(int(rows), -1)

    while head := file.read(FRAME_HEAD.size):
        seconds, rows, columns, mask_rows, mask_columns = FRAME_HEAD.unpack(head)
        yield Frame(seconds, picture(rows, columns), picture(mask_rows, mask_columns) if mask_rows else None)


def _grey(picture: Picture, header: Header, *, look_for_colour: bool) -> tuple[Array, Array | None]:
    width, height = header.width or 0, header.height or 0
    spare = FINE_ENOUGH_MM / header.mm_per_px if header.mm_per_px else 2 * (max(width, height) - 1) / LARGEST_SIDE
    shrink = max((factor for factor in GREY_JPEG if factor <= spare), default=1)
    expected, colour = (height, width), None
    if isinstance(picture, bytes):
        grey = _jpeg(picture, GREY_JPEG[shrink])
        expected = (-(-height // shrink), -(-width // shrink))
        if look_for_colour and _has_colour_planes(picture):
            colour = _jpeg(picture, cv2.IMREAD_COLOR)
    elif picture.ndim == 3:
        grey, colour = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), picture if look_for_colour else None
    else:
        grey = picture
    if grey.shape != expected:
        raise Refused("The size of the picture is not the same throughout the file. Export it again.")
    size = (-(-width // shrink), max(1, round(height * header.aspect / shrink)))
    if grey.shape[::-1] != size:
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if size[1] <= len(grey) else cv2.INTER_CUBIC)
    return grey, None if colour is None else doppler_mask(colour)


def _has_colour_planes(jpeg: bytes) -> bool:
    """A baseline frame header is 11 bytes long only when there is one plane."""
    return b"\xff\xc0\x00\x0b" not in jpeg[:1024]


def _jpeg(content: bytes, mode: int) -> Array:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), mode | cv2.IMREAD_IGNORE_ORIENTATION) if content else None
    if pixels is None:
        raise Refused(DAMAGED)
    return pixels
