"""Small pictures of the uterus for the sped-up replay, side by side in one JPEG."""

import math

import cv2
import numpy as np

from ivf.motion.details import Tiles
from ivf.motion.frames import Frame
from ivf.motion.grid import Grid
from ivf.validation.interface import Array

MOST_TILES = 300
TILE_PIXELS = 280
COLUMNS = 14
MARGIN_MM = 7


class Replay:
    """It is cut to the uterus, which leaves out any name that the scanner wrote at the picture's edge."""

    def __init__(self, grid: Grid, seconds: float) -> None:
        self.corner = np.maximum(0, grid.markers.min(axis=0) - MARGIN_MM)
        self.size_mm = np.minimum(grid.picture_mm, grid.markers.max(axis=0) + MARGIN_MM) - self.corner
        self.picture_mm = grid.picture_mm
        self.width, self.height = np.rint(TILE_PIXELS * self.size_mm / self.size_mm.max()).astype(int).tolist()
        self.interval = math.ceil(seconds / MOST_TILES)
        rows = math.ceil((seconds / self.interval + 1) / COLUMNS)
        self.sheet = np.zeros((rows, self.height, COLUMNS, self.width), np.uint8)
        self.seconds: list[float] = []
        self.markers: list[Array] = []

    def add(self, frame: Frame, markers: Array) -> None:
        if self.seconds and frame.seconds < self.seconds[-1] // self.interval * self.interval + self.interval:
            return
        px_per_mm = frame.grey.shape[::-1] / self.picture_mm
        (left, top), (right, bottom) = np.rint((self.corner + np.outer((0, 1), self.size_mm)) * px_per_mm).astype(int)
        row, column = divmod(len(self.seconds), COLUMNS)
        self.sheet[row, :, column] = cv2.resize(
            frame.grey[top:bottom, left:right], (self.width, self.height), interpolation=cv2.INTER_AREA
        )
        self.seconds.append(frame.seconds)
        self.markers.append(markers)

    def jpeg(self) -> bytes:
        sheet = self.sheet.reshape(-1, COLUMNS * self.width)
        return cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()

    def tiles(self) -> Tiles:
        shares = (np.stack([np.real(self.markers), np.imag(self.markers)], axis=-1) - self.corner) / self.size_mm
        markers = np.rint(1000 * shares).astype(int).reshape(len(self.markers), -1)
        return Tiles(
            width=self.width,
            height=self.height,
            columns=COLUMNS,
            interval=self.interval,
            seconds=np.round(self.seconds, 1).tolist(),
            markers=markers.tolist(),
        )
