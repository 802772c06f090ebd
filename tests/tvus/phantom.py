"""An independent simulator of recordings, which lies beside the sample files and is no part of the project."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.installation import CACHE


def find_phantom():
    script = Path(os.environ.get("IVFCLINIC_SAMPLES", "")).absolute().parent / "tools" / "phantom.py"
    return script if os.environ.get("IVFCLINIC_SAMPLES") and script.exists() else None


def make_phantom(path, options=""):
    """Writes the recording unless it is there, and returns the truth about it."""
    if not path.with_suffix(".json").exists():
        subprocess.run([sys.executable, find_phantom(), path, *options.split()], check=True)
    return json.loads(path.with_suffix(".json").read_text())


def kept_phantom(name, options):
    """The recording's path and the truth. It is made again only when the simulator or the options have changed."""
    digest = hashlib.sha256(find_phantom().read_bytes() + options.encode()).hexdigest()
    (folder := CACHE / "phantoms" / digest[:16]).mkdir(parents=True, exist_ok=True)
    return folder / name, make_phantom(folder / name, options)


def errors(found, truth):
    """The worst of each kind of figure: frequency in cycles a minute, and the others as shares of the truth."""
    features = found["features"]
    speeds = [features[f"velocity_{wall}_{way}"] for wall, way in truth["direction"].items()]
    strains = [features[f"std_{wall}_longitudinal"] for wall in truth["direction"]]
    frequencies = [value for name, value in features.items() if name.startswith(("cf_", "mf_"))]
    return {
        "frequency": max(abs(value - truth["contractions_per_minute"]) for value in frequencies),
        "velocity": max(abs(value / truth["velocity_mm_per_s"] - 1) for value in speeds),
        "strain": max(abs(value / truth["longitudinal_strain_std"] - 1) for value in strains),
    }
