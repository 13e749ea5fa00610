import json
import math

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo


def tool_path(name, robot=None):
    return (robot or demo.robot()).tool_poses(sp.Trajectory.load(name).positions)[0]


def write_json(path, content):
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("name", ["out.csv", "out.yaml", "out.mcap", "out.db3", "out", "out.parquet"])
@pytest.mark.parametrize("command", ["$PLAN", "$MOVE"])
def test_every_output_passes_the_check(cli, command, name):
    planned = cli(f"{command} -o {name} --json").facts
    checked = cli(f"check {name} $ARM --scene scene.json --json").facts
    assert planned["files"] == [name]
    assert checked["clearance"] == pytest.approx(planned["clearance"], abs=1e-4)
    assert (sp.Trajectory.load(name).positions[0] == demo.starts()[0]).all()


def test_check_names_the_collision_of_a_plan_made_without_the_obstacle(cli):
    cli("plan box.skill $ARM --start $START -o out.csv")
    failure = cli("check out.csv $ARM --scene scene.json --json", status=1).facts["failure"]
    assert (failure["kind"], failure["obstacle"]) == ("collision", "obstacle")
    assert "hits 'obstacle'" in cli("check out.csv $ARM --scene scene.json", status=1).out


def test_check_scores_a_motion_against_a_skill(cli):
    cli("$PLAN -o out.csv")
    near = cli("check out.csv $ARM --skill box.skill --json").facts["score"]
    far = cli("check out.csv $ARM --skill box.skill --object 0,0.2,0 --json").facts["score"]
    assert near < 3 < far


def test_no_safe_plan_writes_nothing_and_says_why(cli, here):
    write_json(here / "ball.json", {"obstacles": [{"type": "sphere", "position": [0.21, -0.47, 0.26], "radius": 0.1}]})
    result = cli("$PLAN --scene ball.json -o out.csv --samples 2 --covariance out.npy", status=1)
    assert "sphere 1" in result.out
    assert not list(here.glob("out*"))
    (here / "out.csv").write_text("old")
    assert "earlier run" in cli("$PLAN --scene ball.json -o out.csv", status=1).err
    assert (here / "out.csv").read_text() == "old"


@pytest.mark.parametrize("spelling", ["{}", "'[{}]'"])
def test_a_start_may_be_negative_and_keeps_its_winding(cli, spelling):
    start = demo.starts()[0] - [2 * math.pi, 0, 0, 4 * math.pi, 0, 0]
    typed = spelling.format((", " if "[" in spelling else ",").join(map(str, start)))
    cli(f"plan box.skill $ARM --start {typed} -o out.csv")
    assert (sp.Trajectory.load("out.csv").positions[0] == start).all()


def test_targets_duration_and_rate(cli):
    cli(
        "plan box.skill $ARM --start position=0.2,-0.45,0.3 --goal position=0.5,-0.09,0.115"
        " --via position=0.3,-0.3,0.36:phase=0.35:tolerance=0.005 --duration 14 --rate 200 -o out.csv"
    )
    path = tool_path("out.csv")
    assert len(path) == 14 * 200 + 1
    np.testing.assert_allclose(path[[0, -1]], [[0.2, -0.45, 0.3], [0.5, -0.09, 0.115]], atol=2e-4)
    assert np.linalg.norm(path - [0.3, -0.3, 0.36], axis=1).min() < 0.0051


def test_a_move_to_a_pose(cli):
    goal = demo.robot().tool_pose(demo.starts()[1])
    cli(f"move $ARM --start $START --goal pose={','.join(map(str, goal.position + goal.orientation))} -o out.csv")
    reached = demo.robot().tool_pose(sp.Trajectory.load("out.csv").positions[-1])
    np.testing.assert_allclose(reached.matrix, goal.matrix, atol=1e-3)


def test_a_base_pose_leaves_the_skill_where_it_is_in_the_world(cli):
    cli("plan box.skill $ARM --base 0.05,0,0.1 --start $START -o out.csv")
    raised = sp.Robot.from_urdf("jaco2.urdf", "tool", base=sp.Pose((0.05, 0, 0.1)))
    np.testing.assert_allclose(tool_path("out.csv", raised)[-1], [0.5, -0.09, 0.11], atol=0.015)


def test_a_held_object_is_checked_unless_its_contact_is_allowed(cli, here):
    pole = {"name": "pole", "type": "cylinder", "position": [0, 0, 0.2], "radius": 0.01, "length": 0.3}
    write_json(here / "held.json", {"obstacles": [pole]})
    assert "'pole' hits 'table'" in cli("$MOVE --hold held.json", status=1).out
    cli("$MOVE --hold held.json --allow pole=table")


def test_xacro_packages_and_rest_values_reach_the_robot(cli, here):
    (here / "parts").mkdir()
    (here / "jaco2.urdf").rename(here / "parts" / "arm.urdf")
    (here / "probe.xacro").write_text(
        """<robot name="probe" xmlns:xacro="http://www.ros.org/wiki/xacro">
        <xacro:include filename="$(find kinova)/arm.urdf"/><xacro:arg name="size" default="0.01"/>
        <link name="probe"><collision><geometry><sphere radius="$(arg size)"/></geometry></collision></link>
        <joint name="slide" type="prismatic"><parent link="tool"/><child link="probe"/><axis xyz="0 0 1"/>
        <limit lower="0.1" upper="0.5" velocity="1"/></joint></robot>"""
    )
    still = (
        "move --robot probe.xacro --tool tool --package kinova=parts --scene scene.json --start $START --goal $START"
    )
    cli(still)
    assert "'probe' hits 'table'" in cli(f"{still} --rest slide=0.28", status=1).out
    assert "'probe' hits 'table'" in cli(f"{still} --rest slide=0.24 --xacro-arg size:=0.06", status=1).out


def test_joint_limits_slow_the_move(cli, here):
    (here / "limits.yaml").write_text("joint_limits: {joint_2: {has_velocity_limits: true, max_velocity: 0.05}}")
    cli("$MOVE -o quick.csv")
    cli("$MOVE --limits limits.yaml -o slow.csv")
    assert np.abs(sp.Trajectory.load("slow.csv").velocities[:, 1]).max() <= 0.05
    assert "velocity limit" in cli("check quick.csv $ARM --limits limits.yaml", status=1).out


def test_samples_vary_and_are_all_safe(cli):
    files = cli("$PLAN -o out.csv --samples 2 --covariance spread.npy --seed 3 --json").facts["files"]
    assert files == ["out.csv", "out_sample_1.csv", "out_sample_2.csv", "spread.npy"]
    for name in files[1:3]:
        cli(f"check {name} $ARM --scene scene.json")
    assert np.abs(tool_path(files[1])[300] - tool_path(files[2])[300]).max() > 1e-3
    assert np.load("spread.npy").shape[1:] == (12, 12)


def test_learning_matches_the_library_and_can_be_extended(cli):
    cli("learn demos/simulated_1.csv demos/simulated_2.csv demos/simulated_3.csv -o first.skill --order 3")
    more = " ".join(f"demos/simulated_{number}.csv" for number in (4, 5, 6))
    facts = cli(f"learn {more} --extend first.skill --scene scene.json -o all.skill --json").facts
    assert (len(facts["demonstrations"]), facts["order"]) == (6, 3)
    for _ in range(2):  # an earlier skill in the folder is no recording
        cli("learn demos -o demos/box.skill")
    expected = sp.learn(sp.load_demonstrations("demos"))
    np.testing.assert_allclose(sp.Skill.load("demos/box.skill").positions(), expected.positions())


def test_a_skill_follows_its_object(cli):
    cli("learn demos --object box=0.45,-0.09,0 -o relative.skill")
    cli("plan relative.skill $ARM --start $START --object box=0.4,0.01,0.05 -o out.csv")
    np.testing.assert_allclose(tool_path("out.csv")[-1], [0.45, 0.01, 0.16], atol=0.015)


def test_joint_recordings_with_a_gripper_reach_the_controllers_message(cli, here):
    (here / "joints").mkdir()
    names = [*reversed(demo.robot().joint_names), "gripper"]
    for number, start in enumerate(demo.starts()):
        motion = sp.reproduce(sp.Skill.load("box.skill"), demo.robot(), start).trajectory
        times = motion.sample_times(20)
        rows = np.column_stack([times, np.degrees(motion.at(times))[:, ::-1], times > 0.7 * times[-1]])
        np.savetxt(f"joints/{number}.txt", rows)
    cli(f"learn joints $ARM --columns t,{','.join(names)} --units deg --channels gripper -o joints.skill")
    files = cli("plan joints.skill $ARM --start $START -o out.yaml --json").facts["files"]
    assert files == ["out.yaml", "out.channels.yaml"]
    np.testing.assert_allclose(sp.Trajectory.load(files[1]).positions[[0, -1], 0], [0, 1], atol=1e-6)
    np.testing.assert_allclose(tool_path("out.yaml")[-1], [0.5, -0.09, 0.11], atol=0.015)


@pytest.mark.parametrize("output", ["plans.parquet", "plans"])
def test_a_batch_keeps_the_good_queries(cli, here, output):
    first, second, _ = demo.starts().tolist()
    ball = {"type": "sphere", "position": [0.21, -0.47, 0.26], "radius": 0.1}
    queries = [
        {"id": "plain", "start": first},
        {"id": "typo", "start": first, "obstacle": [ball]},
        {"id": "blocked", "start": first, "obstacles": [ball]},
        {"id": "short", "start": first[:5]},
        {"id": "slow", "start": second, "duration": 12, "goal": {"position": [0.5, -0.09, 0.11], "tolerance": 0.01}},
    ]
    write_json(here / "queries.json", queries)
    plans = cli(f"batch queries.json --skill box.skill $ARM --scene scene.json -o {output} --json", status=1).facts[
        "plans"
    ]
    assert [name for name, plan in plans.items() if plan["ok"]] == ["plain", "slow"]
    assert "did you mean 'obstacles'" in plans["typo"]["reason"]
    assert plans["slow"]["duration"] == pytest.approx(12)
    if output == "plans":
        assert sorted(path.name for path in (here / output).iterdir()) == ["plain.csv", "slow.csv"]
    else:
        assert list(cli(f"check {output} $ARM --scene scene.json --json").facts["trajectories"]) == ["plain", "slow"]


@pytest.mark.parametrize(
    ("path", "kind", "word"),
    [
        ("demos", "recordings", "simulated_6"),
        ("box.skill", "skill", "duration"),
        ("jaco2.urdf", "robot", "continuous"),
        ("jaco2.urdf --tool wrist_1", "robot", "other_joints"),
        ("scene.json", "scene", "table"),
        ("out.yaml", "trajectory", "quintic"),
    ],
)
def test_inspect(cli, path, kind, word):
    cli("$MOVE -o out.yaml")
    assert cli(f"inspect {path} --json").facts["kind"] == kind
    assert word in cli(f"inspect {path}").out


def test_names_cannot_command_the_terminal(cli, here):
    sp.Scene([sp.Sphere(0.1, name="a\x1b]0;title\x07")]).save(here / "odd.json")
    assert "a\\x1b]0;title\\x07" in cli("inspect odd.json").out


def test_the_demo_writes_safe_plans_and_keeps_edited_inputs(cli, here):
    result = cli("demo --json")
    folder = here / "skillplan-demo"
    assert result.facts["simulated"]
    assert "[5/5]" in result.err and "releases block" in result.err
    assert all((folder / name).read_bytes().startswith(b"\x89PNG") for name in ("prior.png", "reproductions.png"))
    cli("check skillplan-demo/obstacle.csv $ARM --scene skillplan-demo/scene.json")
    cli("check skillplan-demo/start_1.csv $ARM --scene skillplan-demo/scene.json", status=1)
    (folder / "scene.json").write_text("{}")
    cli("demo", status=2)
    assert (folder / "scene.json").read_text() == "{}"


def test_a_plan_is_reported_in_sentences_that_say_if_there_was_no_scene(cli):
    text = cli("$PLAN").out
    assert text.startswith("Found a safe plan: ") and "clearance" in text and "<" not in text
    assert "No obstacles" not in text
    assert "No obstacles were given" in cli("move $ARM --start $START --goal $GOAL").out
    assert cli("plan box.skill $ARM --start $START --json").facts["obstacles"] == 0


@pytest.mark.parametrize("joins_at", [None, 2.34])
def test_a_late_join_is_reported(cli, monkeypatch, joins_at):
    monkeypatch.setattr(sp.Plan, "joins_at", joins_at)
    assert ("joins only at 2.3 s" in cli("$PLAN").out) == bool(joins_at)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("plan box.skill $ARM --start 0.2,-0.45,0.3", "position=0.2,-0.45,0.3"),
        ("$MOVE --via 0.2,-0.45,0.3", "position=0.2,-0.45,0.3"),
        ("move $ARM --start $START --goal 0.2,0.4,0.3,0,0,0,1", "pose=0.2,0.4,0.3,0.0,0.0,0.0,1.0"),
    ],
)
def test_a_position_given_as_joints_gets_a_hint(cli, line, hint):
    assert hint in cli(line, status=2).err


@pytest.mark.parametrize("workers_start", [0.0, math.inf])
def test_a_batch_is_the_same_with_and_without_workers(cli, here, monkeypatch, workers_start):
    monkeypatch.setattr("skillplan.cli.batch._WORKERS_START", workers_start)
    write_json(here / "queries.json", [{"duration": seconds} for seconds in (5, 6, 7, 8)])
    plans = cli("batch queries.json $ARM --start $START --goal $GOAL -o plans --json").facts["plans"]
    assert [plan["duration"] for plan in plans.values()] == pytest.approx([5, 6, 7, 8])
