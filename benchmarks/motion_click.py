"""From pressing Analyse on a decoded recording to its result page: four minutes at 800 × 600, simulated.

The API's marks go to a worker, and are timed beside it. The server's processor time holds on a busy machine too.
"""

import time
from statistics import median

import cv2

from apps.demo.ultrasound import SimulatedScan, as_dicom
from apps.jobs.models import Job
from benchmarks.measuring import new_clinic, seconds, show
from tests.servers import wait_for
from tests.staff import hire

TRIES = 5
SCAN = SimulatedScan(seconds=240, width=400, height=300, per_minute=2)
MIDLINE = [[2 * x, 2 * y] for x, y in SCAN.midline]


def processor_seconds(server, named):
    """With that of the processes which have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in server.children(named))


def main():
    enlarged = (cv2.resize(picture, (800, 600), interpolation=cv2.INTER_CUBIC) for picture in SCAN.pictures())
    content = as_dicom(enlarged, SCAN.fps, SCAN.mm_per_px / 2)
    with new_clinic().serving() as server:
        (user,) = hire(server, "clinician")
        user.sign_in()
        recording = user.upload(user.new_cycle(), content).json()["id"]
        wait_for(lambda: not Job.objects.unfinished().exists())
        address = f"/recordings/{recording}/"
        form = user.hidden_fields(f"{address}marks/") | {"midline": " ".join(f"{x},{y}" for x, y in MIDLINE)}

        for _ in MIDLINE:  # the page previews the grid at each mark
            user.post(f"{address}grid/", data=form)

        def on_the_page():
            assert "2.0 contractions a minute" in user.post(f"{address}marks/", data=form).text

        def by_a_worker():
            job = Job.objects.filter(pk=user.mark(recording, MIDLINE))
            while job.unfinished().exists():
                time.sleep(0.02)
            assert "2.0 contractions a minute" in user.get(address).text

        for name, work, busy in (("On the page", on_the_page, "gunicorn"), ("By a worker", by_a_worker, None)):
            tries = []
            for _ in range(TRIES):
                before = processor_seconds(server, busy)
                tries.append((seconds(work), processor_seconds(server, busy) - before))
            for kind, times in zip(("elapsed", "processor"), zip(*tries, strict=True), strict=True):
                show(f"{name}, {kind}: first, and median of {TRIES}", f"{times[0]:.2f} s, {median(times):.2f} s")


if __name__ == "__main__":
    main()
