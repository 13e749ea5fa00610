"""Objects that are followed through a recording, and frames that a logger lost."""

import numpy as np
import pytest

import skillplan as sp

TIMES = np.arange(300) / 100
TOOL = np.column_stack([0.2 + 0.2 * TIMES, 0 * TIMES, 0.3 + 0 * TIMES])
NUT = np.column_stack([TOOL - [0, 0, 0.1], 0 * TIMES, 0 * TIMES, np.sin(TIMES), np.cos(TIMES)])
HEADER = "t,x,y,z," + ",".join(f"nut_{field}" for field in ("x", "y", "z", "qx", "qy", "qz", "qw"))


def load(tmp_path, nut):
    np.savetxt(tmp_path / "a.csv", np.column_stack([TIMES, TOOL, nut]), delimiter=",", header=HEADER, comments="")
    return sp.load_demonstrations(tmp_path, objects=["nut"])[0]


def test_an_object_keeps_its_pose_in_every_row(tmp_path):
    nut = NUT.copy()
    nut[100:200, 3:] *= -1
    nut[50:60] = np.nan
    nut[150, 0] += 0.3
    demo = load(tmp_path, nut)
    assert np.allclose(demo.tracks["nut"], NUT, atol=1e-4)
    assert np.allclose(demo.objects["nut"].position, NUT[0, :3], atol=0.005)
    assert demo.repairs == ("filled in 11 poses of nut",)


def test_an_object_on_a_slower_clock(tmp_path):
    demo = load(tmp_path, np.where(np.arange(300)[:, None] % 10 == 0, NUT, np.nan))
    assert np.allclose(demo.tracks["nut"][:291], NUT[:291], atol=1e-4)


def test_an_object_in_the_first_row_alone(tmp_path):
    demo = load(tmp_path, np.where(TIMES[:, None] == 0, NUT, np.nan))
    assert np.allclose(demo.objects["nut"].position, NUT[0, :3])
    assert (demo.tracks, demo.repairs) == ({}, ())


def test_no_motion_is_made_up_for_an_object_that_was_long_out_of_sight(tmp_path):
    demo = load(tmp_path, np.where(np.abs(TIMES[:, None] - 1.5) < 0.4, np.nan, NUT))
    assert demo.tracks == {}
    assert "not seen for 0.8" in demo.repairs[0]


def test_joints_and_tracks_are_cleaned_with_the_other_rows():
    tool = np.vstack([np.tile(TOOL[0], (50, 1)), TOOL[:250]])
    tool[120] = np.nan
    rows = np.column_stack([tool, NUT[:, 3:]])
    demo = sp.Demonstration(TIMES[::-1], tool[::-1], objects={"nut": rows[::-1]}, joints=tool[::-1], joint_names="abc")
    assert len(demo.times) == 249
    assert np.array_equal(demo.joints, demo.positions)
    assert np.allclose(demo.tracks["nut"][:, :3], demo.positions)


@pytest.mark.parametrize("stamps_show_it", [True, False])
def test_lost_frames_take_their_time_and_are_reported(stamps_show_it):
    kept = np.r_[:80, 120:300]
    demo = sp.Demonstration(TIMES[kept] if stamps_show_it else TIMES[:260], TOOL[kept])
    assert np.allclose(demo.times, TIMES[kept])
    assert "82 mm wide" in demo.repairs[0]


def test_a_sensor_that_is_slower_than_its_logger_has_lost_no_frames():
    demo = sp.Demonstration(TIMES, np.repeat(TOOL[::6], 6, axis=0))
    assert not any("lost" in repair for repair in demo.repairs)
