"""Every analysed recording as a row of a table. It holds no name and no picture."""

import csv
from typing import TYPE_CHECKING

from django.utils import timezone

from apps.clinic import audit
from apps.clinic.models import User
from apps.embryos.history import history
from apps.tvus.models import Analysis
from apps.tvus.question import ongoing_pregnancy
from ivf.motion.catalogue import FEATURES
from ivf.motion.grid import WALLS
from ivf.record.as_of import complete
from ivfclinic.plumbing.cells import escape

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

COLUMNS = (
    *("patient_id", "cycle_id", "recording", "uploaded", "usable", "wave_detected"),
    *(f"direction_{wall}" for wall in WALLS),
    *FEATURES,
    *("ongoing_pregnancy", "problems"),
)
YES_OR_NO = {True: "yes", False: "no", None: ""}


def export_features(file: "SupportsWrite[str]", *, by: User | None) -> None:
    analyses = list(Analysis.current().select_related("marking__recording__cycle__patient"))
    rows = history({analysis.marking.recording.patient_pk for analysis in analyses})
    audit.record("motion_features.exported", by=by, kind=audit.Kind.FILE, after={"rows": len(analyses)})
    writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for analysis in analyses:
        recording = analysis.marking.recording
        [treatment] = complete([rows.get(recording.cycle_id, {})])
        cells = {
            "patient_id": escape(recording.cycle.patient.clinic_id),
            "cycle_id": escape(recording.cycle.clinic_id),
            "recording": recording.pk,
            "uploaded": timezone.localdate(recording.uploaded_at),
            "usable": YES_OR_NO[analysis.usable],
            "ongoing_pregnancy": YES_OR_NO[ongoing_pregnancy(treatment)],
            "problems": " ".join(analysis.problems),
        }
        if analysis.usable:
            cells["wave_detected"] = YES_OR_NO[analysis.wave_detected]
            cells |= {f"direction_{wall}": direction for wall, direction in analysis.direction.items()}
        writer.writerow(cells | analysis.features)
