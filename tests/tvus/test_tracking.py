"""Known motion, from the project's simulator, from real speckle and from an independent simulator."""

from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ivf.motion.catalogue import FEATURES
from ivf.motion.grid import Marks, lay_grid
from ivf.motion.reading import open_recording
from tests.tvus.files import SCAN, SMALL, jpeg_dicom, shadowed, video
from tests.tvus.phantom import errors, find_phantom, kept_phantom

WAYS = {1: "c2f", -1: "f2c"}
SCALE = ("--mm-per-px", SCAN.mm_per_px)


def truth_of(scan):
    return {
        "contractions_per_minute": scan.per_minute,
        "velocity_mm_per_s": scan.mm_per_s,
        "longitudinal_strain_std": scan.strain / 2**0.5,
        "direction": {"anterior": WAYS[scan.upper], "posterior": WAYS[scan.lower]},
    }


def assert_recovered(found, truth):
    assert found["usable"], found["problems"]
    assert found["direction"] == truth["direction"]
    worst = errors(found, truth)
    assert worst["frequency"] < 0.2
    assert worst["velocity"] < 0.1
    assert worst["strain"] < 0.15


def test_a_wave_gives_all_25_features_but_no_speed_the_way_it_does_not_run(good_file, analyse, tracked_once):
    found = analyse(good_file)
    assert_recovered(found, truth_of(SCAN))
    assert list(found) == ["usable", "problems", "wave_detected", "direction", "features"]
    assert (found["problems"], found["wave_detected"], len(found["features"])) == ([], True, 25)
    missing = [name for name in FEATURES if found["features"][name] is None]
    assert missing == ["velocity_anterior_f2c", "velocity_posterior_f2c"]


def test_the_anterior_wall_is_nearer_the_probe_with_the_fundus_on_either_side(path, analyse):
    scan = replace(SMALL, height=208, per_minute=3.5, mm_per_s=1.2, lower=-1, tilt_degrees=215)
    path.write_bytes(scan.dicom())
    assert_recovered(analyse(path, midline=scan.midline), truth_of(scan))
    swapped = analyse(path, "--swap-walls", midline=scan.midline)
    assert swapped["direction"] == {"anterior": "f2c", "posterior": "c2f"}


def test_moving_the_marks_by_a_millimetre_changes_little(good_file, analyse, tracked_once):
    before = analyse(good_file)["features"]
    after = analyse(good_file, midline=np.add(SCAN.midline, [[5, 0], [0, 5], [0, -5]]))["features"]
    for name in ("cf_anterior_radial", "mf_posterior_longitudinal", "velocity_anterior_c2f", "velocity_posterior_c2f"):
        assert after[name] == pytest.approx(before[name], rel=0.1)


def test_a_still_uterus_is_usable_with_no_wave(path, analyse):
    path.write_bytes(replace(SMALL, strain=0).dicom())
    found = analyse(path, midline=SMALL.midline)
    assert (found["usable"], found["wave_detected"], set(found["direction"].values())) == (True, False, {"none"})
    measured = {name: value for name, value in found["features"].items() if value is not None}
    assert {name[:3] for name in measured} == {"std", "ufm"}
    assert max(measured.values()) < 0.005


@pytest.mark.parametrize(("change", "words"), [({"strain": 0.02}, "weak"), ({"mm_per_s": 0.35}, "short")])
def test_a_weak_or_short_wave_is_flagged(path, analyse, change, words):
    path.write_bytes(replace(SMALL, **change).dicom())
    found = analyse(path, midline=SMALL.midline)
    assert found["wave_detected"]
    assert f"The wave is {words} in both walls" in " ".join(found["problems"])


def test_a_short_shadow_is_bridged_and_the_uterus_found_again_where_it_has_moved(pictures, path, analyse):
    pictures = shadowed(pictures, 50, 60)
    found = analyse(jpeg_dicom(path, pictures[:280] + [np.roll(p, (30, -20), (0, 1)) for p in pictures[280:]]))
    assert_recovered(found, truth_of(SCAN))
    assert "bridged: 10 seconds (0:50 to 1:00)" in found["problems"][0]


def test_a_jolt_of_several_pixels_is_followed(pictures, path, analyse):
    found = analyse(jpeg_dicom(path, pictures[:300] + [np.roll(p, (6, -8), (0, 1)) for p in pictures[300:]]))
    assert_recovered(found, truth_of(SCAN))
    assert found["problems"] == []


def test_a_narrow_shadow_does_not_hold_the_wall_still(pictures, path, analyse):
    shaded = np.array(pictures)
    shaded[250:390, :, 45 * SCAN.width // 100 : 55 * SCAN.width // 100] = 8
    assert errors(analyse(jpeg_dicom(path, list(shaded))), truth_of(SCAN))["strain"] < 0.06


def test_a_freeze_with_noise_on_it_is_bridged(pictures, path, analyse):
    captured = np.array(pictures)
    captured[250:390] = np.clip(np.random.default_rng(0).normal(captured[250], 2, captured[250:390].shape), 0, 255)
    found = analyse(jpeg_dicom(path, list(captured)))
    assert_recovered(found, truth_of(SCAN))
    assert "frozen picture" in found["problems"][0]


def test_a_video_that_repeats_a_slower_scanners_frames(pictures, path, analyse):
    video(path, [picture[40:200, 48:272].copy() for picture in pictures for _ in range(3)], fps=15, format="mp4")
    found = analyse(path, *SCALE, midline=SMALL.midline)
    assert_recovered(found, truth_of(SCAN))
    assert found["problems"] == []


@pytest.mark.parametrize("container", ["dicom", "mp4"])
def test_pixels_that_are_not_square(pictures, path, analyse, container):
    stretched = [cv2.resize(picture[40:200, 48:272], (336, 160), interpolation=cv2.INTER_CUBIC) for picture in pictures]
    options = ()
    if container == "dicom":
        dataset = pydicom.dcmread(jpeg_dicom(path, stretched))
        dataset.SequenceOfUltrasoundRegions[0].PhysicalDeltaX = 0.02 / 1.5
        dataset.save_as(path)
    else:
        narrow = Fraction(2, 3)
        video(path, stretched, format="mp4", prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", narrow))
        options = ("--mm-per-px", 0.2 / 1.5)
    assert_recovered(analyse(path, *options, midline=np.multiply(SMALL.midline, (1.5, 1))), truth_of(SCAN))
    assert "The grid runs off" in analyse(path, *options, midline=[[48, 33], [288, 33]])["problems"][0]


@pytest.fixture
def on_real_speckle(samples, path, analyse):
    picture = next(open_recording(samples / "ultrasound" / "input.mp4").pictures([0]))
    heart_wall = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[340:540, 270:570]

    def run(**settings):
        scan = replace(SCAN, width=300, height=200, mm_per_px=0.15, **settings)
        return analyse(jpeg_dicom(path, scan.pictures(heart_wall), mm_per_px=0.15), midline=scan.midline), scan

    return run


@pytest.mark.parametrize(
    "settings", [{"upper": -1}, {"per_minute": 1, "mm_per_s": 0.4, "hiss": 0, "unsteadiness": 0}], ids=["rough", "calm"]
)
def test_real_speckle_warped_by_a_known_wave(on_real_speckle, settings):
    found, scan = on_real_speckle(strain=0.04, **settings)
    assert_recovered(found, truth_of(scan))
    assert found["problems"] == []


def test_real_speckle_that_only_drifts_has_no_wave(on_real_speckle):
    found, _ = on_real_speckle(strain=0, hiss=0)
    assert (found["usable"], found["wave_detected"]) == (True, False)


@pytest.mark.skipif(not find_phantom(), reason="The independent simulator is not beside the samples.")
def test_an_independent_simulators_wave(analyse):
    picture = "--width 260 --height 240 --mm-per-px 0.2 --fps 5 --seconds 124 --tilt-degrees 150 --shadow 70 78"
    path, truth = kept_phantom("phantom.mp4", f"{picture} --per-minute 3 --mm-per-s 1 --posterior f2c")
    assert_recovered(analyse(path, *SCALE, midline=truth["midline_px_cervix_to_fundus"]), truth)


@pytest.mark.skipif(not find_phantom(), reason="The independent simulator is not beside the samples.")
def test_the_noise_gate_leaves_the_strain_of_a_slow_wave_seen_briefly(analyse):
    picture = "--width 280 --height 200 --mm-per-px 0.2 --fps 5 --seconds 125 --shadow 40 68"
    path, truth = kept_phantom("phantom.avi", f"{picture} --per-minute 1 --mm-per-s 0.5")
    assert errors(analyse(path, *SCALE, midline=truth["midline_px_cervix_to_fundus"]), truth)["strain"] < 0.2


@given(st.floats(-80, 80), st.booleans(), st.floats(21, 50))
def test_a_straight_midline_gets_rows_at_their_distances_with_the_anterior_above(degrees, reverse, length):
    heading = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]) * (-1 if reverse else 1)
    grid = lay_grid(Marks([400 - 5 * length * heading, 400 + 5 * length * heading]), 800, 800, 1, 0.1)
    upwards = np.array([heading[1], -heading[0]]) * np.sign(heading[0])
    heights = (grid.walls - grid.midline[0]) @ upwards
    assert np.allclose(heights, np.array([[5.2, 7.8], [-5.2, -7.8]])[..., None])
    assert np.allclose(np.diff(grid.walls @ heading), 2.6)


def test_the_grid_follows_a_real_bend_and_is_longer_on_its_outer_side():
    angles = np.linspace(-0.6, 0.6, 5)
    grid = lay_grid(Marks(400 + 350 * np.column_stack([np.sin(angles), 1 - np.cos(angles)])), 800, 800, 1, 0.1)
    assert np.linalg.norm(grid.midline - (40.05, 75.05), axis=1) == pytest.approx(35, abs=1.4)
    outer, inner = grid.positions[:, -1]
    assert outer / inner == pytest.approx((35 + 6.5) / (35 - 6.5), rel=0.15)


def test_a_wave_too_quick_to_measure_is_not_called_stillness(path, analyse):
    path.write_bytes(replace(SMALL, per_minute=6.5, mm_per_s=2.5).dicom())
    found = analyse(path, midline=SMALL.midline)
    assert not found["usable"]
    assert "6.5 times a minute" in found["problems"][0]
