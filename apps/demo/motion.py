"""The demo's recording, and a simulated cohort to train on. The link to pregnancy in it is invented."""

import io

import numpy as np

from apps.clinic import records
from apps.clinic.models import User
from apps.cycles.models import Cycle
from apps.embryos.models import Outcome
from apps.jobs.actions import silently
from apps.tvus.actions import store_recording
from apps.tvus.jobs import analyse_marking
from apps.tvus.models import Analysis, Marking, Recording
from ivf.motion.features import Motion
from ivf.motion.findings import Findings, describe
from ivf.motion.grid import SPACING_MM, WALLS
from ivf.motion.strain import AXES, STEP_SECONDS, Signal

PREGNANT, NOT_PREGNANT = 26, 36  # as in the paper


def add_motion(clinician: User) -> None:
    from apps.demo.ultrasound import SimulatedScan  # OpenCV and pydicom are needed only on the first start

    cycle = Cycle.objects.get(patient__clinic_id="DEMO1")
    scan = SimulatedScan(shadow=(96, 103))
    content = scan.dicom(cycle.patient.clinic_id)
    recording = store_recording(cycle, io.BytesIO(content), len(content), by=clinician)
    analyse_marking(Marking.objects.create(recording=recording, midline=scan.midline, by=clinician), silently)
    add_cohort(clinician)


def add_cohort(clinician: User | None) -> None:
    """Strain signals without pictures, for first transfers whose outcome is known."""
    outcomes = Outcome.objects.filter(transfer__cycle__cycle_type="fresh", live_births__isnull=False).order_by("pk")
    random = np.random.default_rng(0)
    births, failures = outcomes.filter(live_births=1)[:PREGNANT], outcomes.filter(heartbeats=0)[:NOT_PREGNANT]
    for pregnant, chosen in ((True, births), (False, failures)):
        for outcome in chosen.select_related("transfer__cycle"):
            recording = records.create(Recording(cycle=outcome.transfer.cycle, seconds=240), by=clinician)
            marking = Marking.objects.create(recording=recording, midline=[], by=clinician)
            Analysis.of(marking, simulated_findings(random, pregnant)).save()


def simulated_findings(random: np.random.Generator, pregnant: bool) -> Findings:
    """Each wall's wave turns round now and then. Before a pregnancy it is slower, and the walls more often agree."""
    seconds = np.arange(0, 240, STEP_SECONDS)[:, None]
    positions = SPACING_MM * np.arange(14)
    per_minute = np.clip(random.normal(1.6 if pregnant else 2, 0.35), 1, 3.5)
    mm_per_s = per_minute / 60 * random.uniform(20, 36)
    agreement = np.clip(random.normal(0.85 if pregnant else 0.6, 0.14), 0, 1)
    anterior = np.where(random.permutation(8) < 5, 1, -1)
    ways = {"anterior": anterior, "posterior": np.where(random.permutation(8) < 8 * agreement, anterior, -anterior)}
    signals = {}
    for wall in WALLS:
        way = np.repeat(ways[wall], len(seconds) // 8)[:, None]
        towards_fundus = np.convolve(np.pad(way.ravel() > 0, 25, "edge"), np.ones(51) / 51, "valid")[:, None]
        forth, back = (np.sin(2 * np.pi * per_minute / 60 * (seconds - s * positions / mm_per_s)) for s in (1, -1))
        for axis in AXES:
            strain = random.uniform(0.05, 0.09) * (towards_fundus * forth + (1 - towards_fundus) * back)
            rate = np.gradient(strain, STEP_SECONDS, axis=0) + random.normal(0, 0.004, strain.shape)
            signals[wall, axis] = Signal(rate, positions)
    return describe(Motion(signals), [])
