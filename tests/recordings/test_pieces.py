"""Takes that are spread over several files, and bags that are old or packed."""

import json

import numpy as np
import pytest
import zstandard
from recordings import writers
from recordings.writers import WRITERS, Bag, Take, table
from rosbags import rosbag1, rosbag2

import skillplan as sp
from skillplan.formats.recordings import bag_files


def bare_bag(stem, storage, take):
    path = WRITERS[f"{storage}_tool"](stem, take)
    if path.is_file():
        return path
    (file,) = (file for file in path.iterdir() if file.suffix != ".yaml")
    return file.rename(stem.with_suffix(file.suffix))


def cut(take, rows):
    return Take(take.times[rows], take.joints[rows], take.gripper[rows])


@pytest.mark.parametrize(
    ("storage", "name"), [("ros1", "a_{0}"), ("ros1", "a_2024-05-01-10-00-{0:02}_{0}"), ("mcap", "a_{0}")]
)
def test_a_split_bag_is_one_take(storage, name, tmp_path, take, assert_is_take):
    files = [
        bare_bag(tmp_path / name.format(8 + at), storage, cut(take, slice(40 * at, 40 * at + 40))) for at in range(3)
    ]
    for source in (tmp_path, sorted(files)):
        assert "joined the pieces" in " ".join(assert_is_take(sp.load_demonstrations(source)).repairs)


@pytest.mark.parametrize("delay", [0, 4])
def test_numbered_bags_that_do_not_continue_are_takes(delay, tmp_path, take):
    for at in range(2):
        bare_bag(tmp_path / f"demo_{at}", "ros1", Take(take.times + at * delay, take.joints, take.gripper))
    assert [demonstration.name for demonstration in sp.load_demonstrations(tmp_path)] == ["demo_0.bag", "demo_1.bag"]


def test_a_packed_bag_file(tmp_path, take, assert_is_take, monkeypatch):
    packed = tmp_path / "b.db3.zstd"
    packed.write_bytes(zstandard.compress(bare_bag(tmp_path / "a", "sqlite", take).read_bytes()))
    assert_is_take(sp.load_demonstrations(packed))
    monkeypatch.setattr(bag_files, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(sp.SkillplanError, match="unpacks to more"):
        sp.load_demonstrations(packed)


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE", "BZ2", "LZ4"])
def test_compressed_bags_with_and_without_their_metadata(mode, tmp_path, take, assert_is_take):
    bag = Bag(tmp_path / "a", "sqlite" if mode in ("FILE", "MESSAGE") else "ros1")
    if bag.ros1:
        bag.writer.set_compression(rosbag1.Writer.CompressionFormat[mode])
    else:
        bag.writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with bag:
        bag.tool(take)
    assert_is_take(sp.load_demonstrations(bag.path))
    if not bag.ros1:
        (bag.path / "metadata.yaml").unlink()
        assert_is_take(sp.load_demonstrations(bag.path))


def test_a_bag_from_before_std_msgs_had_the_header(tmp_path, take, crane, assert_is_take):
    with Bag(tmp_path / "a", "ros1") as bag:
        definition, digest = bag.store.generate_msgdef("sensor_msgs/msg/JointState")
        early = definition.replace("std_msgs/Header header", "Header header").replace("std_msgs", "roslib")
        connection = bag.writer.add_connection(
            "/joint_states", "sensor_msgs/msg/JointState", msgdef=early, md5sum=digest
        )
        bag.connections["/joint_states"] = connection
        bag.joints(take)
    assert_is_take(sp.load_demonstrations(bag.path, crane))


def tables(folder, take):
    writers.pose_csv(folder / "pose", take)
    table(folder / "gripper.csv", "t,width", take.times[::7], take.gripper[::7])
    table(folder / "cup.csv", "t,x,y,z", take.times[::2], take.positions[::2] + 0.1)


def arrays(folder, take):
    for name, values in {"t": take.times, "pose_xyzw": take.poses, "gripper_width": take.gripper}.items():
        np.save(folder / name, values)
    np.save(folder / "cup_position", take.positions + 0.1)


@pytest.mark.parametrize("write", [tables, arrays])
def test_a_folder_for_each_take(write, tmp_path, assert_is_take):
    takes = {number: Take.simulated(number) for number in (1, 2, 10)}
    for number, take in takes.items():
        (tmp_path / str(number)).mkdir()
        write(tmp_path / str(number), take)
        (tmp_path / f"{number}/camera.json").write_text(json.dumps({"distortion": [0.1] * 5, "time": 3}))
    for source in (tmp_path, [tmp_path / str(number) for number in takes]):
        for take, demonstration in zip(takes.values(), sp.load_demonstrations(source, objects="cup"), strict=True):
            assert np.allclose(assert_is_take([demonstration], take).channels["gripper_width"], take.gripper)
            assert np.allclose(demonstration.tracks["cup"][:-1, :3], take.positions[:-1] + 0.1, atol=1e-3)


def test_folders_of_several_takes_each_are_not_pooled(tmp_path, take):
    (tmp_path / "pouring").mkdir()
    for number in (1, 2):
        writers.pose_csv(tmp_path / f"pouring/demo_{number}", take)
    with pytest.raises(sp.SkillplanError, match="pouring holds several takes"):
        sp.load_demonstrations(tmp_path)


def test_containers_beside_tables_count_only_as_further_takes(tmp_path, take):
    writers.pose_csv(tmp_path / "demo_2", take)
    for name in ("demo_1", "demo_2", "result"):
        writers.npz(tmp_path / name, take)
    demonstrations = sp.load_demonstrations(tmp_path)
    assert [demonstration.name for demonstration in demonstrations] == ["demo_1.npz", "demo_2.csv"]
    assert "demo_2.npz, result.npz" in demonstrations[0].repairs[-1]


def test_a_damaged_container_is_never_skipped(tmp_path, take):
    writers.npz(tmp_path / "a", take)
    (tmp_path / "b.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:500])
    with pytest.raises(sp.SkillplanError, match=r"b\.npz"):
        sp.load_demonstrations(tmp_path)
