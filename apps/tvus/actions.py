import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from django.core.files.base import ContentFile
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.db import transaction

from apps.clinic import audit, files, records
from apps.clinic.models import Policy, User
from apps.cycles.models import Cycle
from apps.jobs.actions import enqueue
from apps.jobs.models import Job, Queue
from apps.patients.identity import is_in_doubt
from apps.tvus import decoded
from apps.tvus.jobs import analysis_job, decoding_job
from apps.tvus.models import Analysis, Marking, Recording
from ivf.errors import Refused
from ivf.motion.grid import Marks
from ivf.motion.header import MOST_BYTES, TOO_LARGE
from ivfclinic.plumbing.turns import clinical_write

if TYPE_CHECKING:
    from _typeshed import SupportsRead

NO_ID = "(none)"
SHORTEST_RULER_PX = 30
LONGEST_AWAITED_SECONDS = 6 * 60  # of recording

Points = Sequence[Sequence[float]]


def store_recording(cycle: Cycle, stream: "SupportsRead[bytes]", size: int, *, by: User | None) -> Recording:
    with received(cycle, stream, size) as recording:
        return keep_recording(recording, by=by)


@contextmanager
def received(cycle: Cycle, stream: "SupportsRead[bytes]", size: int) -> Iterator[Recording]:
    """Copies `size` bytes to the store a piece at a time. Nothing stays unless the block calls `keep_recording`."""
    if not Policy.current().shows_research:
        raise Refused("Research is switched off in this clinic. An administrator can switch it on in Settings.")
    if size > MOST_BYTES:
        raise Refused(TOO_LARGE)
    if not files.has_room(size):
        raise Refused("The server has too little disk space for this file. Tell your administrator.")
    name, still_name = files.new_name("recordings"), files.new_name("stills", ".jpg")
    with TemporaryUploadedFile("recording", None, size, None) as upload:
        shutil.copyfileobj(stream, upload, 2**20)
        upload.flush()
        if upload.tell() != size:
            raise Refused("The upload was cut off before the file was whole. Try again.")
        recording = Recording(cycle=cycle, file=name, still=still_name)
        still = _examine(recording, Path(upload.temporary_file_path()))
        with files.stored({name: upload, still_name: ContentFile(still)}):
            yield recording


@clinical_write()
def keep_recording(recording: Recording, *, by: User | None) -> Recording:
    recording.save()
    files.keep(*recording.file_names)
    after = {"seconds": round(recording.seconds), "unconfirmed_id": recording.unconfirmed_id}
    audit.record("recording.uploaded", recording, by=by, patient_pk=recording.patient_pk, after=after)
    return recording


@clinical_write()
def confirm_patient(recording: Recording, *, version: int, by: User) -> Recording:
    Recording.objects.filter(pk=recording.pk).update(unconfirmed_name="", unconfirmed_born=None)  # never audited
    return records.change(recording, {"unconfirmed_id": ""}, version=version, by=by)


@transaction.atomic
def start_decoding(recording: Recording, *, by: User) -> None:
    """Decoding is most of the work, and needs no marks, so it is done while the user makes them."""
    if recording.unconfirmed_id or decoded.is_ready(recording):
        return
    if not Job.objects.under_way(decoding_job, recording_id=recording.pk):
        enqueue(decoding_job, queue=Queue.TRACKING, title="Decoding a recording", by=by, recording_id=recording.pk)


def marks_of(
    recording: Recording, midline: Points, swap_walls: bool, ruler: Points, ruler_mm: float | None, start_seconds: int
) -> Marks:
    """A measured ruler replaces the file's own scale."""
    if not ruler and ruler_mm is None:
        return Marks(midline, None, swap_walls, start_seconds)
    if len(ruler) != 2:
        raise Refused("Mark two points on the ruler in the picture.", "ruler_mm")
    if ruler_mm is None:
        raise Refused("Enter the distance between the two points on the ruler.", "ruler_mm")
    (left, top), (right, bottom) = ruler
    pixels = math.hypot(right - left, (bottom - top) * recording.aspect)
    if pixels < SHORTEST_RULER_PX:
        raise Refused("The two points on the ruler are too close for a good scale. Move them apart.", "ruler_mm")
    return Marks(midline, ruler_mm / pixels, swap_walls, start_seconds)


@clinical_write()
def start_analysis(
    recording: Recording,
    *,
    midline: Points,
    swap_walls: bool,
    ruler: Points,
    ruler_mm: float | None,
    start_seconds: int = 0,
    is_awaited: bool = False,
    by: User,
) -> Marking:
    """One that `is_awaited` runs at once if its frames are at hand, in less time than a worker takes to start."""
    if recording.unconfirmed_id:
        raise Refused("Confirm first that this recording is hers.")
    marks = marks_of(recording, midline, swap_walls, ruler, ruler_mm, start_seconds)
    recording.grid(marks)
    here = is_awaited and decoded.is_ready(recording) and recording.seconds <= LONGEST_AWAITED_SECONDS
    job = enqueue(analysis_job, queue=Queue.TRACKING, title="Tracking a recording", by=by, here=here)
    marking = Marking.objects.create(
        recording=recording, ruler=ruler, ruler_mm=ruler_mm, job=job, by=by, **asdict(marks)
    )
    Recording.objects.filter(pk=recording.pk).update(brought_back=None)
    recording.brought_back = None
    after = {"ruler": ruler, **asdict(marks)}
    audit.record("recording.marked", recording, by=by, patient_pk=recording.patient_pk, after=after)
    return marking


@clinical_write()
def bring_back(recording: Recording, analysis: Analysis, *, version: int, by: User) -> Recording:
    """One of its earlier analyses counts again, until it is marked anew."""
    return records.change(recording, {"brought_back_id": analysis.marking_id}, version=version, by=by)


def _examine(recording: Recording, path: Path) -> bytes:
    """Fills in what the file says of itself, and returns its first frame."""
    from ivf.motion.frames import first_still  # OpenCV is slow to import
    from ivf.motion.reading import inspect, open_recording

    source = open_recording(path)
    found = inspect(source)
    if found.problems:
        raise Refused(" ".join(found.problems))
    for name in ("seconds", "fps", "width", "height", "mm_per_px", "aspect"):
        setattr(recording, name, getattr(found.header, name))
    recording.has_doppler = found.has_doppler
    named = found.header.named
    if is_in_doubt(*named, recording.cycle.patient):
        recording.unconfirmed_id = named.patient_id or NO_ID
        recording.unconfirmed_name, recording.unconfirmed_born = named.name, named.born
    return first_still(source)
