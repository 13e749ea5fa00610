"""Steps from a file, the constraints of a move, and what the answer says about limits."""

import re

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo

START = demo.starts()[0]


def test_a_skill_and_the_way_back_are_one_file_that_passes_the_check(cli, here):
    (here / "steps.yaml").write_text(f"- {{skill: box.skill, duration: fastest}}\n- goal: {START.tolist()}\n")
    facts = cli("sequence steps.yaml $ARM --scene scene.json --start $START -o out.csv --json").facts
    assert facts["stages"][-1]["name"].startswith("step 2")
    np.testing.assert_allclose(sp.Trajectory.load("out.csv").positions[-1], START, atol=1e-6)
    cli("check out.csv $ARM --scene scene.json")


def test_a_step_commands_the_gripper(cli, here):
    (here / "gripper.urdf").write_text(demo.gripper_urdf())
    (here / "steps.yaml").write_text("[gripper: {finger: 0.03}, goal: 'position=0.3,-0.3,0.4', gripper: {finger: 0}]")
    cli("sequence steps.yaml --robot gripper.urdf --tool tool --start $START -o out.csv")
    trajectory = sp.Trajectory.load("out.csv")
    moving = trajectory.times[np.abs(trajectory.velocities).max(axis=1) > 1e-6]
    np.testing.assert_allclose(trajectory.channel_at("finger", moving), 0.03)
    assert trajectory.channel_at("finger", trajectory.duration) == 0


def test_a_channel_of_another_name_can_drive_the_fingers(cli, here):
    (here / "gripper.urdf").write_text(demo.gripper_urdf())
    (here / "steps.yaml").write_text("[gripper: {grip: 255}]")
    line = "sequence steps.yaml --robot gripper.urdf --tool tool --start $START -o out.csv --gripper grip=finger"
    assert "CHANNEL=JOINT:OPEN:CLOSED" in cli(line, status=2).err
    cli(f"{line}:0:255")
    assert sp.Trajectory.load("out.csv").channels["grip"][1][-1] == 255


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("[]", "one or more steps"),
        ("[{skil: box.skill}]", "Step 1: .*did you mean 'skill'"),
        ("[{skill: box.skill}, {duration: 2}]", "Step 2: A step needs"),
        ("[{gripper: 0.02}]", "mapping of names"),
        ("[{goal: [0.3, 0, 0.3]}]", "position=0.3"),
        ("[{skill: box.skill, duration: quick}]", "seconds or the word fastest"),
    ],
)
def test_a_faulty_step_is_named(cli, here, steps, complaint):
    (here / "steps.yaml").write_text(steps)
    assert re.search(complaint, cli("sequence steps.yaml $ARM --start $START", status=2).err)


def test_a_sequence_never_overwrites_a_skill_that_it_reads(cli, here):
    (here / "box.skill").rename(here / "box.csv")
    (here / "steps.yaml").write_text("[{skill: box.csv}]")
    assert "is an input" in cli("sequence steps.yaml $ARM --start $START -o box.csv", status=2).err


def test_a_straight_move_keeps_to_its_line(cli):
    cli("move $ARM --start $START --goal $GOAL --straight 0.002 -o out.csv")
    points = demo.robot().tool_poses(sp.Trajectory.load("out.csv").positions)[0]
    chord = (points[-1] - points[0]) / np.linalg.norm(points[-1] - points[0])
    assert np.linalg.norm(np.cross(points - points[0], chord), axis=1).max() <= 0.002


def test_the_answer_says_which_limits_slow_the_motion_and_which_were_assumed(cli):
    assert cli("$PLAN --duration fastest --json").facts["duration"] < 0.5 * cli("$PLAN --json").facts["duration"]
    text = cli("$PLAN --max-tool-speed 0.03").out
    assert "speed" in text
    assert "were assumed: acceleration, jerk" in text
