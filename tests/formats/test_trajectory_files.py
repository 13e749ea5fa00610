import csv
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow.parquet
import pytest
import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from scipy.interpolate import CubicHermiteSpline, CubicSpline

import skillplan as sp
from skillplan.formats.trajectories import joint_trajectory, load_trajectory
from skillplan.geometry.splines import fit_hermite
from skillplan.timing.limits import limit_failure
from skillplan.timing.path import JointPath
from skillplan.timing.retime import retime

SUFFIXES = [".csv", ".yaml", ".mcap", ".db3", "", ".parquet"]
KNOTS = np.array([0.0, 0.3333333333333, 0.70000000004, 1.2345678912345])
POSITIONS = np.array([[0.1, 7.0], [0.3, 6.8], [0.2, 6.9], [-0.4, 7.3]])
VELOCITIES = np.array([[0.0, 0.0], [0.2, -0.3], [-0.5, 0.6], [0.0, 0.0]])
CURVE = CubicHermiteSpline(KNOTS, POSITIONS, VELOCITIES)
TIMES = np.linspace(0, KNOTS[-1], 997)
GRIPPER = {"gripper": ([0.0, KNOTS[-1]], [0.08, 0.0])}


def trajectory(names=("shoulder", "elbow_deg"), channels=GRIPPER):
    return sp.Trajectory(names, KNOTS, POSITIONS, VELOCITIES, channels=channels)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_reads_back(tmp_path, suffix):
    trajectory().save(tmp_path / f"out{suffix}")
    again = sp.Trajectory.load(tmp_path / f"out{suffix}")
    assert again.joint_names == ("shoulder", "elbow_deg")
    np.testing.assert_allclose(again.at(TIMES), CURVE(TIMES), atol=1e-4 if suffix in (".csv", ".parquet") else 1e-8)
    np.testing.assert_allclose(again.channel_at("gripper", TIMES), np.linspace(0.08, 0, len(TIMES)), atol=1e-9)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("order", [1, 3])
def test_linear_and_quintic_curves_stay_what_they_are(tmp_path, suffix, order):
    original = sp.Trajectory("ab", KNOTS, *[POSITIONS, VELOCITIES, VELOCITIES][:order])
    original.save(tmp_path / f"out{suffix}")
    again = sp.Trajectory.load(tmp_path / f"out{suffix}")
    assert (again.velocities is None, again.accelerations is None) == (order == 1, order == 1)
    np.testing.assert_allclose(again.at(TIMES), original.at(TIMES), atol=1e-6)


def test_csv_rows_can_be_differenced_twice(tmp_path):
    trajectory().save(tmp_path / "out.csv", rate=1000)
    header = (tmp_path / "out.csv").read_text().splitlines()[0]
    assert header == "t,shoulder,elbow_deg,shoulder_velocity,elbow_deg_velocity,gripper"
    rows = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
    times, positions = rows[:, 0], rows[:, 1:3]
    assert (positions[[0, -1]] == POSITIONS[[0, -1]]).all()
    assert np.diff(times).max() <= 1e-3
    accelerations = np.gradient(np.gradient(positions, times, axis=0), times, axis=0)
    np.testing.assert_allclose(accelerations[5:300], CURVE(times[5:300], 2), atol=1e-3)


def assert_a_controller_follows_the_curve(points):
    stamps = np.array([10**9 * sec + nanosec for sec, nanosec, _, _ in points])
    positions, velocities = (np.array([point[at] for point in points]) for at in (2, 3))
    assert stamps[0] == 0
    assert (np.diff(stamps) > 0).all()
    assert all(0 <= point[1] < 10**9 for point in points)
    assert (positions[0] == POSITIONS[0]).all()
    assert (velocities[-1] == 0).all()
    followed = CubicHermiteSpline(stamps * 1e-9, positions, velocities)
    np.testing.assert_allclose(followed(TIMES), CURVE(TIMES), atol=1e-8)
    np.testing.assert_allclose(followed(TIMES, 2), CURVE(TIMES, 2), atol=1e-3)


def test_yaml_meets_the_controllers_rules(tmp_path):
    trajectory(("1e3", "no")).save(tmp_path / "out.yaml")
    message = yaml.safe_load((tmp_path / "out.yaml").read_text())
    assert message["joint_names"] == ["1e3", "no"]
    assert sp.Trajectory.load(tmp_path / "out.yaml").joint_names == ("1e3", "no")
    points = [(*p["time_from_start"].values(), p["positions"], p["velocities"]) for p in message["points"]]
    assert_a_controller_follows_the_curve(points)


@pytest.mark.parametrize(("name", "storage"), [("out.mcap", "out.mcap"), ("out", "out/out.mcap")])
def test_an_independent_reader_finds_the_same_values_in_a_bag(tmp_path, name, storage):
    trajectory().save(tmp_path / name)
    with (tmp_path / storage).open("rb") as file:
        records = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        messages = {channel.topic: message for _, channel, _, message in records}
    arm, channels = messages["/joint_trajectory"], messages["/channel_trajectory"]
    assert (arm.joint_names, channels.joint_names) == (["shoulder", "elbow_deg"], ["gripper"])
    assert not any(point.accelerations for point in arm.points)
    points = [(p.time_from_start.sec, p.time_from_start.nanosec, p.positions, p.velocities) for p in arm.points]
    assert_a_controller_follows_the_curve(points)


def test_a_sqlite_bag_holds_the_same_message(tmp_path):
    for name in ("out.mcap", "out.db3"):
        trajectory(channels=None).save(tmp_path / name)
    with (tmp_path / "out.mcap").open("rb") as file, closing(sqlite3.connect(tmp_path / "out.db3")) as database:
        ((_, _, message),) = make_reader(file).iter_messages()
        assert database.execute("select data from messages").fetchall() == [(message.data,)]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ("=1+1", 'a,"b"')
    trajectory(names).save(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert next(csv.reader(file))[1:3] == ["'=1+1", 'a,"b"']
    assert sp.Trajectory.load(tmp_path / "out.csv").joint_names == names


def test_other_peoples_files_are_mapped_by_name_and_converted(tmp_path):
    (tmp_path / "in.csv").write_text("Time (ms);grip;B [deg];a\n0;1;0;0,5\n500;1;90;1,5\n1000;0;180;2,5\n")
    (tmp_path / "in.yaml").write_text(
        """trajectory: {joint_names: [b, grip, a], points: [{positions: [0, 1, 0.5], velocities: []},
        {positions: [3.14159265, 0, 25e-1], velocities: [], time_from_start: {secs: 1, nsecs: 0}}]}"""
    )
    table, message = (load_trajectory(tmp_path / name, ["a", "b"]) for name in ("in.csv", "in.yaml"))
    np.testing.assert_allclose(table.at(0.5), [1.5, np.pi / 2])
    np.testing.assert_allclose(message.at(0.5), [1.5, np.pi / 2, 0.5])
    assert (list(table.channels), message.joint_names) == (["grip"], ("a", "b", "grip"))


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", "t,a,c\n0,0,0\n1,1,1\n", "lacks b; it has t, a, c"),
        ("a.csv", "t,a,b,a_velocity\n0,0,0,0\n1,1,1,0\n", "lacks b_velocity"),
        ("a.csv", "t,a,b,a\n0,0,0,0\n1,1,1,2\n", "Two columns are named 'a'"),
        ("a.csv", "a,b\n0,0\n1,1\n", "no column 't'"),
        ("a.csv", "0,0,0\n1,1,1\n", "needs a header"),
        ("a.csv", "t,a,b\n0,0,0\n1,nan,1\n2,1,1\n", "Line 3 has no number for a"),
        ("a.csv", "t,a,b\n0,0,0\n1,1,1\n2,1", "Line 4 has no number"),
        ("a.csv", "t,a,b\n0,0,0\n0,1,1\n", "strictly increase"),
        ("a.yaml", "{joint_names: [a, b], points: [{positions: [0, 0], velocites: [0, 0]}]}", "did you mean"),
        ("a.yaml", "{joint_names: [a, b], points: [{positions: [0]}]}", "positions must be"),
        ("a.mcap", "not a bag", "Cannot read"),
        ("a.parquet", "not a table", "Cannot read"),
        ("a.bag", "", "names no trajectory format"),
    ],
)
def test_faulty_files_are_refused(tmp_path, name, content, complaint):
    (tmp_path / name).write_text(content)
    with pytest.raises(sp.SkillplanError, match=complaint):
        load_trajectory(tmp_path / name, ["a", "b"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, suffix):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    path = tmp_path / f"out{suffix}"
    path.write_text("old")
    monkeypatch.setattr(type(path), "replace", refuse)
    with pytest.raises(sp.SkillplanError, match="No space left"):
        trajectory().save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def test_a_batch_keeps_each_robots_columns_and_every_summary(tmp_path):
    class Outcome:
        def __init__(self, trajectory):
            self.trajectory, self.ok = trajectory, trajectory is not None

        def summary(self):
            return {"ok": self.ok}

    path = tmp_path / "plans.parquet"
    sp.save_batch([Outcome(trajectory()), Outcome(None), Outcome(trajectory("ab", None))], path)
    again = sp.load_batch(path)
    assert {name: one.joint_names for name, one in again.items()} == {"0": ("shoulder", "elbow_deg"), "2": ("a", "b")}
    np.testing.assert_allclose(again["2"].at(TIMES), CURVE(TIMES), atol=1e-4)
    assert yaml.safe_load(pyarrow.parquet.read_schema(path).metadata[b"plans"])["1"] == {"ok": False}
    with pytest.raises(sp.SkillplanError, match="holds 2 trajectories"):
        sp.Trajectory.load(path)


@pytest.mark.parametrize("suffix", [".yaml", ".yml", ".mcap", ".db3"])
def test_an_earlier_trajectorys_channels_do_not_outlive_it(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    trajectory().save(path)
    trajectory(channels=None).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert sp.Trajectory.load(path).channels == {}


def test_somebody_elses_channels_file_is_neither_removed_nor_read(tmp_path, caplog):
    trajectory(channels=None).save(tmp_path / "out.channels.yaml")
    content = (tmp_path / "out.channels.yaml").read_bytes()
    trajectory(channels=None).save(tmp_path / "out.yaml")
    assert (tmp_path / "out.channels.yaml").read_bytes() == content
    assert "left as it is" in caplog.text
    assert sp.Trajectory.load(tmp_path / "out.yaml").channels == {}


def test_channels_of_another_motion_are_refused(tmp_path):
    trajectory().save(tmp_path / "out.yaml")
    sp.Trajectory("ab", 2 * KNOTS, POSITIONS).save(tmp_path / "other.yaml")
    (tmp_path / "other.yaml").replace(tmp_path / "out.yaml")
    with pytest.raises(sp.SkillplanError, match="belongs to another motion"):
        sp.Trajectory.load(tmp_path / "out.yaml")


@pytest.mark.parametrize("arrays", [1, 2, 3])
def test_our_yaml_means_the_same_to_a_yaml_library(tmp_path, monkeypatch, arrays):
    names = ("t", "t_velocity", "a\npoints:\n- b", "%r, [1e-05]", "# 肘: {", "null")
    values = np.array([[1e-5, -2e-7, 1.5e-9, 1e16, 5e-324, -3.0], [0.1, 1e-5, -1e16, 0.0, 2.0, 1 / 3]])
    sp.Trajectory(names, [0, 1.25], *[values] * arrays).save(tmp_path / "out.yaml")
    message = yaml.safe_load((tmp_path / "out.yaml").read_text("utf-8"))
    assert tuple(message["joint_names"]) == names
    assert message["points"][0]["positions"] == values[0].tolist()
    (tmp_path / "restyled.yaml").write_text(yaml.safe_dump(message))
    general = sp.Trajectory.load(tmp_path / "restyled.yaml")
    monkeypatch.delattr(joint_trajectory, "from_fields")  # so that only the quick reader can succeed
    quick = sp.Trajectory.load(tmp_path / "out.yaml")
    for field in ("joint_names", "times", "positions", "velocities", "accelerations"):
        np.testing.assert_array_equal(getattr(quick, field), getattr(general, field))


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("]\n", "]  # checked\n"), ("}\n", "}\n\n")])
def test_an_edited_yaml_file_reads_the_same(tmp_path, old, new):
    trajectory().save(tmp_path / "out.yaml")
    clean = sp.Trajectory.load(tmp_path / "out.yaml")
    for file in list(tmp_path.iterdir()):
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    edited = sp.Trajectory.load(tmp_path / "out.yaml")
    np.testing.assert_array_equal(edited.positions, clean.positions)
    np.testing.assert_array_equal(edited.channels["gripper"], clean.channels["gripper"])


@pytest.mark.parametrize(
    ("suffix", "limit", "value"),
    [
        (".yaml", "joint_trajectory.MOST_YAML_BYTES", 100),
        (".yaml", "joint_trajectory.MOST_YAML_BYTES", 15_000),
        (".csv", "csv.MOST_TABLE_BYTES", 5_000),
        (".csv", "csv.MOST_TABLE_ROWS", 100),
        (".parquet", "parquet.MOST_CELLS", 100),
    ],
)
def test_a_file_too_large_to_read_back_is_not_written(tmp_path, monkeypatch, suffix, limit, value):
    monkeypatch.setattr(f"skillplan.formats.trajectories.{limit}", value)
    with pytest.raises(sp.SkillplanError, match="Cannot write"):
        trajectory().save(tmp_path / f"out{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def planned(jaco):
    times = np.linspace(0, 12, 121)
    q = 3 + np.outer(np.sin(times) ** 2, np.linspace(0.5, 1.2, 6))
    path = JointPath(times, fit_hermite(times, [q, CubicSpline(times, q)(times, 1)]))
    timed = retime(jaco, path, np.full(120, np.inf))
    assert timed.failure is None and timed.trajectory.duration > 5
    timed.trajectory.channels["grip"] = np.array([0.0, 1.234, 2.0]), np.array([0.0, 0.0, 1.0])
    return timed.trajectory


@pytest.mark.parametrize(("name", "compact"), [("a.csv", False), ("a.yaml", False), ("a.yaml", True), ("a.mcap", True)])
def test_a_saved_plan_is_the_checked_curve_in_steps_of_10_ms_or_more(planned, jaco, tmp_path, name, compact):
    planned.save(tmp_path / name, compact=compact)
    again, times = sp.Trajectory.load(tmp_path / name), np.linspace(0, planned.duration, 5000)
    assert np.rint(np.diff(again.times) * 1e9).min() >= 1e7
    assert limit_failure(jaco, again) is None
    for order, tolerance in enumerate((1e-9, 1e-7, 1e-5)):
        np.testing.assert_allclose(again.at(times, order), planned.at(times, order), atol=tolerance)
    np.testing.assert_allclose(again.channel_at("grip", times), planned.channel_at("grip", times), atol=5e-3)
    assert not compact or (tmp_path / name).stat().st_size < 128 * 1024


def test_a_goal_in_ros_1s_spelling_starts_when_it_is_told_to(planned, tmp_path):
    planned.save(tmp_path / "a.yaml", compact=True, action=True, ros1=True, start_time=1_700_000_000.25)
    for name in ("a.yaml", "a.channels.yaml"):
        message = yaml.safe_load((tmp_path / name).read_text())["trajectory"]
        assert message["header"] == {"stamp": {"secs": 1_700_000_000, "nsecs": 250_000_000}}
        assert message["points"][0]["time_from_start"] == {"secs": 0, "nsecs": 0}
    np.testing.assert_allclose(sp.Trajectory.load(tmp_path / "a.yaml").positions, planned.positions, atol=1e-9)

    planned.save(tmp_path / "a.mcap", compact=True, start_time=12.5)
    with (tmp_path / "a.mcap").open("rb") as file:
        records = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        assert {(message.header.stamp.sec, message.header.stamp.nanosec) for *_, message in records} == {(12, 5e8)}


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("a.csv", {"compact": True}, "compact means nothing for a .csv file"),
        ("a.mcap", {"ros1": True}, "ros1 means nothing"),
        ("a.yaml", {"start_time": -1}, "start_time must be a number of 0 or more"),
        ("a.yaml", {"start_time": 1.7e18}, "must be in seconds"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(tmp_path, name, options, complaint):
    with pytest.raises(sp.SkillplanError, match=complaint):
        trajectory().save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
