"""Every format gives the motion that was written into it."""

import json
import sys

import numpy as np
import pytest
from recordings import writers
from recordings.writers import WRITERS, Bag, Take

import skillplan as sp
from skillplan.formats.recordings import describe_recordings

PHASES = np.linspace(0, 1, 50)


def units_for(format):
    return "rad" if format.startswith("lerobot") else ()


@pytest.mark.parametrize("format", WRITERS)
def test_a_take_is_read_back(format, tmp_path, take, crane, assert_is_take):
    path = WRITERS[format](tmp_path / "take", take)
    demonstration = assert_is_take(sp.load_demonstrations(path, crane, units=units_for(format)))
    has_gripper = format.endswith("_joints") or format.startswith(("lerobot", "plotjuggler", "robomimic"))
    assert len(demonstration.channels) == has_gripper
    for values in demonstration.channels.values():
        np.testing.assert_allclose(values, take.gripper, atol=1e-6)


def test_every_format_teaches_the_same_skill(tmp_path, crane):
    takes = [Take.simulated(seed, samples=60 + 10 * seed) for seed in range(3)]
    expected = sp.learn([sp.Demonstration(take.times, take.positions, take.turns.as_quat()) for take in takes])
    for format, write in WRITERS.items():
        (tmp_path / format).mkdir()
        for at, take in enumerate(takes):
            write(tmp_path / format / f"take_{at}", take)
        skill = sp.learn(sp.load_demonstrations(tmp_path / format, crane, units=units_for(format)))
        assert np.linalg.norm(skill.positions(PHASES) - expected.positions(PHASES), axis=1).max() < 1e-3, format


@pytest.mark.parametrize("format", WRITERS)
def test_a_summary_needs_no_robot_and_is_json(format, tmp_path, take):
    summary = describe_recordings(WRITERS[format](tmp_path / "take", take))
    (recording,) = json.loads(json.dumps(summary, allow_nan=False))["recordings"]
    assert recording["samples"] == len(take.times)
    assert recording["duration"] == pytest.approx(take.times[-1], abs=1e-3)
    if recording["poses"] or recording["frames"]:
        assert recording["demonstration"]["orientation"]
    else:
        assert "joints need a robot" in recording["problem"]
        assert any("shoulder" in name for name in recording["signals"])


def test_a_tum_file_may_lack_its_header(tmp_path, take, assert_is_take):
    path = writers.table(tmp_path / "a.txt", "", take.times, take.poses, separator=" ")
    assert "TUM's order" in assert_is_take(sp.load_demonstrations(path)).repairs[0]


@pytest.mark.parametrize("storage", ["sqlite", "mcap"])
def test_a_bag_file_is_read_without_its_folder(storage, tmp_path, take, assert_is_take):
    folder = WRITERS[f"{storage}_tool"](tmp_path / "take", take)
    (folder / "metadata.yaml").unlink()
    assert_is_take(sp.load_demonstrations(folder))


def test_several_topics_are_listed_with_the_option_that_chooses(tmp_path, take, crane, assert_is_take):
    other = Take.simulated(5)
    with Bag(tmp_path / "bag") as bag:
        bag.joints(other, "/left/joint_states")
        bag.joints(take, "/right/joint_states")
        bag.poses("/left/pose", other.stamps, other.poses)
        bag.poses("/right/pose", take.stamps, take.poses)
    with pytest.raises(sp.SkillplanError, match=r"/left/joint_states, /right/joint_states.*`topic`"):
        sp.load_demonstrations(bag.path, crane)
    with pytest.raises(sp.SkillplanError, match=r"/left/pose, /right/pose.*`topic`"):
        sp.load_demonstrations(bag.path)
    with pytest.raises(sp.SkillplanError, match=r"'/middle'.*/left/pose, /right/pose, /left/joint_states"):
        sp.load_demonstrations(bag.path, crane, topic="/middle")
    for topic in ("/right/joint_states", "right/pose"):
        assert_is_take(sp.load_demonstrations(bag.path, crane, topic=topic))


def test_each_arm_keeps_its_own_gripper(tmp_path, take, crane):
    other = Take.simulated(5, samples=150)
    with Bag(tmp_path / "bag") as bag:
        bag.joints(other, "/left/joint_states")
        bag.joints(take, "/right/joint_states")
    (demonstration,) = sp.load_demonstrations(bag.path, crane, topic="/right/joint_states")
    np.testing.assert_allclose(demonstration.channels["finger"], take.gripper, atol=1e-6)


def test_joints_in_a_bag_can_be_renamed(tmp_path, take, crane, assert_is_take, monkeypatch):
    monkeypatch.setattr(writers, "JOINTS", ("a1", "a2", "slide"))
    path = WRITERS["ros1_joints"](tmp_path / "take", take)
    with pytest.raises(sp.SkillplanError, match=r"joints waist, shoulder are not among finger, a1.*`columns`"):
        sp.load_demonstrations(path, crane)
    assert_is_take(sp.load_demonstrations(path, crane, columns="a1=waist, a2=shoulder"))


def test_unstamped_messages_take_their_time_of_arrival(tmp_path, take, assert_is_take):
    with Bag(tmp_path / "bag") as bag:
        bag.poses("/tool", take.stamps, take.poses, stamped=False)
    assert_is_take(sp.load_demonstrations(bag.path))


def test_a_gripper_published_on_change_switches_on_the_arms_clock(tmp_path, take):
    with Bag(tmp_path / "bag") as bag:
        bag.tool(take)
        for row, closed in ((0, False), (60, True)):
            bag.messages.append(("/gripper_closed", take.stamps[row] - 1000, bag.make("std_msgs/Bool", closed)))
    (demonstration,) = sp.load_demonstrations(bag.path)
    np.testing.assert_array_equal(demonstration.channels["gripper_closed"], np.arange(120) >= 60)


@pytest.fixture
def cell(tmp_path, take):
    """A bag in which the arm stands a metre along x, turned a quarter turn, and a camera sees a cup."""
    quarter = (0, 0, 0.5**0.5, 0.5**0.5)
    with Bag(tmp_path / "cell") as bag:
        bag.arm_tf(take)
        bag.joints(take)
        fixed = [("room", "base", (1, 0, 0, *quarter)), ("room", "camera", (0, 0, 2, 0, 0, 0, 1))]
        bag.tf([(0, fixed)], "/tf_static")
        bag.tf((stamp, [("camera", "cup", (1, 0.5, -1.9, 0, 0, 0, 1))]) for stamp in take.stamps[::10])
        bag.poses("/seen/cup", take.stamps[::10], [(1, 0.5, -1.9, 0, 0, 0, 1)] * 12, "camera")
    return bag.path


@pytest.mark.parametrize("source", ["cup", "/seen/cup"])
def test_an_object_is_found_in_the_robots_frame(source, cell, crane, assert_is_take):
    cup = assert_is_take(sp.load_demonstrations(cell, crane, objects={"mug": source})).objects["mug"]
    np.testing.assert_allclose(cup.matrix[:3], [[0, 1, 0, 0.5], [-1, 0, 0, 0], [0, 0, 1, 0.1]], atol=1e-9)


@pytest.mark.parametrize("tool_frame", [None, "tool"])
def test_a_base_pose_moves_the_tool_and_its_objects_alike(tool_frame, cell, crane, take):
    raised = sp.Robot(crane.description, "tool", base=sp.Pose((0, 0, 1)))
    (demonstration,) = sp.load_demonstrations(cell, raised, tool_frame=tool_frame, objects="cup")
    np.testing.assert_allclose(demonstration.positions, take.positions + np.array([0, 0, 1]), atol=1e-6)
    np.testing.assert_allclose(demonstration.objects["cup"].position, (0.5, 0, 1.1), atol=1e-9)


def test_frames_are_chosen_by_name(cell, crane, take, assert_is_take):
    with pytest.raises(sp.SkillplanError, match=r"/seen/cup.*tool, cup.*`topic` or the `tool_frame`"):
        sp.load_demonstrations(cell)
    with pytest.raises(sp.SkillplanError, match=r"no tf frame 'hand'.*base, boom, camera"):
        sp.load_demonstrations(cell, tool_frame="hand")
    assert_is_take(sp.load_demonstrations(cell, tool_frame="tool", world_frame="base"))
    x, y, z = take.positions.T
    for (in_room,) in (
        sp.load_demonstrations(cell, tool_frame="tool"),
        sp.load_demonstrations(cell, crane, world_frame="room"),
    ):
        np.testing.assert_allclose(in_room.positions, np.column_stack([1 - y, x, z]), atol=1e-6)


def test_recordings_in_different_frames_are_not_mixed(tmp_path, take):
    for frame in ("base", "camera"):
        with Bag(tmp_path / frame) as bag:
            bag.poses("/tool", take.stamps, take.poses, frame)
    with pytest.raises(sp.SkillplanError, match=r"is in base but camera is in camera.*`world_frame`"):
        sp.load_demonstrations(tmp_path)


def test_a_loop_of_frames_is_refused(tmp_path, take):
    with Bag(tmp_path / "bag") as bag:
        bag.tf((stamp, [("a", "b", writers.CUP), ("b", "a", writers.CUP)]) for stamp in take.stamps)
    with pytest.raises(sp.SkillplanError, match="loop"):
        sp.load_demonstrations(bag.path, tool_frame="a")


def test_a_bag_with_no_motion_lists_its_topics(tmp_path):
    with Bag(tmp_path / "bag") as bag:
        bag.messages.append(("/chatter", 1, bag.make("std_msgs/String", "hello")))
    with pytest.raises(sp.SkillplanError, match=r"/chatter \(std_msgs/msg/String\)"):
        sp.load_demonstrations(bag.path)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("units", "joints"),
    [
        ("deg", lambda take: take.joints * [180 / np.pi, 180 / np.pi, 1]),
        (["rad", "mm"], lambda take: take.joints * [1, 1, 1000]),
    ],
)
def test_lerobot_episodes_need_their_units(version, units, joints, tmp_path, crane, assert_is_take):
    takes = [Take.simulated(seed) for seed in range(3)]
    root = writers.lerobot(tmp_path / "set", takes, version, joints)
    with pytest.raises(sp.SkillplanError, match=r"does not record its units.*`units`"):
        sp.load_demonstrations(root, crane)
    for take, demonstration in zip(takes, sp.load_demonstrations(root, crane, units=units), strict=True):
        assert_is_take([demonstration], take)
    first_file = min(root.glob("data/*/*"))
    assert_is_take(sp.load_demonstrations(first_file, crane, units=units, topic="action")[:1], takes[0])


def test_percent_spans_each_joints_limits(tmp_path, take, crane, assert_is_take):
    root = writers.lerobot(
        tmp_path / "set", [take], joints=lambda take: (take.joints - [0, 0.5, 0.4]) / [2, 1.5, 0.4] * 100
    )
    with pytest.raises(sp.SkillplanError, match="waist has no limits"):
        sp.load_demonstrations(root, crane, units="percent")
    limited = '"revolute"><limit lower="-2" upper="2" velocity="1" effort="1"/>'
    (tmp_path / "a.urdf").write_text(writers.URDF.replace('"continuous">', limited))
    assert_is_take(sp.load_demonstrations(root, sp.Robot.from_urdf(tmp_path / "a.urdf", "tool"), units="percent"))


@pytest.mark.parametrize(
    ("format", "module", "extra"),
    [("ros1_tool", "rosbags.rosbag1", "bags"), ("hdf5", "h5py", "hdf5"), ("parquet", "pyarrow", "parquet")],
)
def test_a_missing_extra_says_how_to_install_it(format, module, extra, tmp_path, take, monkeypatch):
    path = WRITERS[format](tmp_path / "take", take)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sp.SkillplanError, match=rf"pip install .*\[{extra}\]"):
        sp.load_demonstrations(path)
