"""How well known motion is recovered from an independent simulator's recordings. Name a folder to keep them in."""

import sys
from pathlib import Path

import numpy as np
from django.conf import settings

from apps.jobs.actions import silently
from benchmarks.measuring import show
from ivf.motion.analysis import analyse_file
from ivf.motion.grid import Marks
from tests.tvus.phantom import errors, find_phantom, make_phantom

COARSE = "--width 320 --height 280 --mm-per-px 0.2 --fps 15"
MEDIUM = "--width 400 --height 360 --mm-per-px 0.15 --fps 15"
FINE = "--width 560 --height 480 --mm-per-px 0.1 --fps 15"
BACKWARDS = "--anterior f2c --posterior f2c"
CORNERS = {
    "standard-dicom.dcm": "",
    "standard-h264.mp4": "",
    "slow-short.dcm": f"{MEDIUM} --per-minute 1.6 --mm-per-s 0.4 --seed 1",
    "slow-long.avi": f"{COARSE} --per-minute 1 --mm-per-s 1 --anterior f2c --tilt-degrees -60 --seed 2",
    "shadow.mp4": f"{MEDIUM} --per-minute 1.5 --mm-per-s 0.7 --shadow 100 112 --tilt-degrees 170 --seed 3",
    "fast-short.dcm": f"{FINE} --per-minute 4 --mm-per-s 1 --posterior f2c --tilt-degrees 60 --seed 4",
    "fast.mp4": f"{COARSE} --fps 60 --per-minute 4 --mm-per-s 2 {BACKWARDS} --tilt-degrees 130 --seed 6",
    "strong.avi": f"{MEDIUM} --fps 25 --mm-per-s 2 --strain 0.1 --tilt-degrees 215 --anterior f2c --seed 7",
    "restless.dcm": f"{MEDIUM} --fps 20 --per-minute 3 --mm-per-s 1.2 --probe 2 --tilt-degrees -30 --seed 8",
    "slowest-shadow.dcm": f"{COARSE} --per-minute 1 --mm-per-s 0.4 --shadow 60 80 --tilt-degrees 0 --seed 9",
}
FLAGGED = {
    "weak.dcm": f"{COARSE} --strain 0.015 --seed 5",
    "just-weak.dcm": f"{COARSE} --strain 0.03 --seed 12",
    "short-wave.dcm": f"{COARSE} --per-minute 3 --mm-per-s 0.5 --seed 10",
    "long-shadow.dcm": f"{COARSE} --shadow 60 150 --seed 11",
}
SUFFIXES = (".dcm", ".mp4", ".avi")
DRAWN, STILL = 15, 20


def drawn_at_random(seed):
    draw = np.random.default_rng(seed)
    per_minute = draw.uniform(1, 4)
    speed = draw.uniform(max(0.4, 15 * per_minute / 60), min(2, per_minute))
    anterior, posterior = draw.choice(["c2f", "f2c"], 2)
    shadow = draw.integers(20, 200)
    options = (
        f"{draw.choice([COARSE, MEDIUM])} --per-minute {per_minute:.2f} --mm-per-s {speed:.2f} --seed {200 + seed}"
        f" --strain {draw.choice([0.04, 0.04, 0.07])} --anterior {anterior} --posterior {posterior}"
        f" --tilt-degrees {draw.integers(-60, 61) + draw.choice([0, 180])}"
    )
    return f"{options} --shadow {shadow} {shadow + draw.integers(4, 16)}" if seed % 2 else options


def analysed(path, options, nudges=0):
    truth = make_phantom(path, options)
    midline = truth["midline_px_cervix_to_fundus"] + np.array(nudges) / truth["mm_per_px"]
    return analyse_file(path, Marks(midline, truth["mm_per_px"]), silently).to_json(), truth


def moved_by_nudging(path, options, found, truth, seed):
    """The most that any frequency or speed changes when each mark moves 1 mm its own way."""
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, 3)
    after = analysed(path, options, np.column_stack([np.cos(angles), np.sin(angles)]))[0]["features"]
    names = [name for name in after if name.startswith(("cf_", "mf_"))]
    names += [f"velocity_{wall}_{way}" for wall, way in truth["direction"].items()]
    return max(abs(after[name] / found["features"][name] - 1) for name in names)


def said(figures):
    return "{frequency:.2f} a minute, speed {velocity:.1%}, strain {strain:.1%}, nudged {nudged:.1%}".format(**figures)


def main():
    folder, results, right = phantom_folder(), [], 0
    cases = CORNERS | {f"drawn-{seed}{SUFFIXES[seed % 3]}": drawn_at_random(seed) for seed in range(DRAWN)}
    for seed, (name, options) in enumerate(cases.items()):
        found, truth = analysed(folder / name, options)
        results.append(errors(found, truth) | {"nudged": moved_by_nudging(folder / name, options, found, truth, seed)})
        right += found["direction"] == truth["direction"]
        show(name, f"{said(results[-1])} {' '.join(found['problems'])}")
    show(f"The worst of {len(cases)}", said({kind: max(each[kind] for each in results) for kind in results[0]}))
    show("Direction right in both walls", f"{right} of {len(cases)}")
    for name, options in FLAGGED.items():
        show(name, " ".join(analysed(folder / name, options)[0]["problems"]) or "Not flagged")

    quiet = 0
    for n in range(STILL):
        options = f"{MEDIUM if n == 1 else COARSE} --strain 0 --seed {100 + n}"
        found, _ = analysed(folder / f"still-{n}{SUFFIXES[n % 3]}", options)
        quiet += found["usable"] and not found["wave_detected"]
    show("Still, usable and without a wave", f"{quiet} of {STILL}")


def phantom_folder():
    if not find_phantom():
        sys.exit("This needs the simulator tools/phantom.py, beside the folder that IVFCLINIC_SAMPLES names.")
    return Path(sys.argv[1]) if sys.argv[1:] else settings.DATA


if __name__ == "__main__":
    main()
