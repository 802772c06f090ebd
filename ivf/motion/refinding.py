"""Finds the uterus again after tracking was lost, by its outline: the speckle will have changed."""

import cv2
import numpy as np

from ivf.validation.interface import Array

COARSE_MM = 0.6
BLUR_MM = 0.9
MARGIN_MM = 4
REACH_MM = 15
ZOOMS = 1.04 ** np.arange(-18, 19)
LEAST_MATCH = 0.6
SAME_ZOOM = 0.05


def refind(then: Array, now: Array, markers: Array, mm_per_px: float) -> tuple[Array, bool]:
    """How many pixels the tissue around `markers` has shifted, and whether it is now shown at another size."""
    shrink = mm_per_px / COARSE_MM
    then, now = (_outline(picture, shrink) for picture in (then, now))
    corner = np.maximum(0, markers.min(axis=0) * shrink - MARGIN_MM / COARSE_MM).astype(int)
    right, bottom = np.maximum(0, markers.max(axis=0) * shrink + MARGIN_MM / COARSE_MM).astype(int)
    uterus = then[corner[1] : bottom, corner[0] : right]
    if min(uterus.shape) < 8:
        return np.zeros(2), False

    # Zooming out is tried by shrinking the uterus, and zooming in by shrinking the picture, so neither is invented.
    zoom_matches = np.array([_best_match(_resized(now, 1 / max(z, 1)), _resized(uterus, min(z, 1))) for z in ZOOMS])
    same = np.abs(np.log(ZOOMS)) < SAME_ZOOM
    best, best_unzoomed = zoom_matches.max(), zoom_matches[same].max()
    if best > LEAST_MATCH and 1 - best < 0.6 * (1 - best_unzoomed):
        return np.zeros(2), True

    reach = round(REACH_MM / COARSE_MM)
    near = np.maximum(0, corner - reach)
    around = now[near[1] : bottom + reach, near[0] : right + reach]
    _, match, _, place = cv2.minMaxLoc(cv2.matchTemplate(around, uterus, cv2.TM_CCOEFF_NORMED))
    shift = (near + place - corner) / shrink if match > LEAST_MATCH else np.zeros(2)
    return shift, False


def _outline(picture: Array, shrink: float) -> Array:
    return cv2.GaussianBlur(_resized(picture, shrink).astype(np.float32), (0, 0), BLUR_MM / COARSE_MM)


def _resized(picture: Array, factor: float) -> Array:
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _best_match(picture: Array, template: Array) -> float:
    # Padded, since the edges of a uterus that is zoomed in on may leave the picture.
    picture = np.pad(picture, max(template.shape) // 4, "edge")
    if (np.array(template.shape) > picture.shape).any():
        return -1
    return float(cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED).max())
