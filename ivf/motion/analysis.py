"""From a recording and its marks to findings. The page's job and the command both call this."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ivf.errors import Refused
from ivf.motion import verdict
from ivf.motion.doppler import share_covered
from ivf.motion.features import Motion
from ivf.motion.findings import Findings, describe, quality_trace
from ivf.motion.frames import Frame, decode, starting_at
from ivf.motion.grid import Grid, Marks, lay_grid
from ivf.motion.header import require_enough_after
from ivf.motion.reading import inspect, open_recording
from ivf.motion.replay import Replay
from ivf.motion.strain import Tracks
from ivf.motion.tracking import Tracker
from ivf.validation.interface import Progress

FRAMES_A_REPORT = 200


def analyse_file(path: Path, marks: Marks, progress: Progress) -> Findings:
    source = open_recording(path)
    header = source.header
    if header.problems:
        return Findings(problems=inspect(source).remarks)
    try:
        require_enough_after(marks.start_seconds, header.seconds or 0)
        grid = lay_grid(marks, header.width or 0, header.height or 0, header.aspect, header.mm_per_px)
    except Refused as refusal:
        return Findings(problems=[str(refusal)])
    return analyse(
        starting_at(marks.start_seconds, decode(source)), grid, header.seconds or 0, progress, with_replay=False
    )


def analyse(frames: Iterable[Frame], grid: Grid, seconds: float, progress: Progress, *, with_replay: bool) -> Findings:
    tracker, replay = Tracker(grid), Replay(grid, seconds) if with_replay else None
    covers = []
    try:
        for number, frame in enumerate(frames):
            if number % FRAMES_A_REPORT == 0:
                progress(frame.seconds / seconds, "Tracking the walls")
            if frame.doppler is not None:
                covers.append(share_covered(frame.doppler, grid.outline / grid.picture_mm))
                verdict.require_no_doppler(covers)
            tracker.add(frame)
            if replay:
                replay.add(frame, tracker.markers)
    except Refused as refusal:
        return Findings(problems=[str(refusal)])

    if not replay:
        return _findings(tracker.tracks)
    with ThreadPoolExecutor(1) as meanwhile:
        jpeg = meanwhile.submit(replay.jpeg)
        findings = _findings(tracker.tracks)
    return replace(findings, details={**findings.details, "replay": replay.tiles()}, replay=jpeg.result())


def _findings(tracks: Tracks) -> Findings:
    try:
        verdict.require_followed(tracks)
        signals = tracks.signals()
        verdict.require_both_walls(signals)
        verdict.require_within_band(signals)
    except Refused as refusal:
        findings = Findings(problems=[str(refusal)])
    else:
        motion = Motion(signals)
        findings = describe(motion, [*verdict.tracking_warnings(tracks, signals), *verdict.wave_warnings(motion)])
    return replace(findings, details={**findings.details, "quality": quality_trace(tracks)})
