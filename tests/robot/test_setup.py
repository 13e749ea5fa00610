"""Groups, joints held still, tool points and patterns of links."""

import json

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo
from skillplan.cli import run

WHOLE, START = demo.robot(), demo.starts()[0]
JOINTS = WHOLE.joint_names
LINKS = [next(joint.child for joint in WHOLE.description.joints if joint.name == name) for name in JOINTS]
SRDF = f"""<robot><group name="chain"><chain base_link="{LINKS[0]}" tip_link="tool"/></group>
    <group name="wrist"><joint name="{JOINTS[3]}"/><link name="{LINKS[4]}"/><group name="listed"/></group>
    <group name="listed"><joint name="{JOINTS[1]}"/><joint name="{JOINTS[2]}"/><group name="wrist"/></group></robot>"""


@pytest.fixture
def srdf(tmp_path):
    (tmp_path / "arm.srdf").write_text(SRDF)
    return tmp_path / "arm.srdf"


def test_a_held_joint_is_as_if_it_were_set(srdf):
    for robot in (
        sp.Robot.from_urdf(demo.URDF, "tool", rest={JOINTS[0]: START[0]}),
        sp.Robot.from_urdf(demo.URDF, srdf=srdf, group="chain", rest={JOINTS[0]: START[0]}).holding(sp.Sphere(0.01)),
    ):
        assert robot.joint_names == JOINTS[1:]
        np.testing.assert_allclose(robot.tool_pose(START[1:]).matrix, WHOLE.tool_pose(START).matrix, atol=1e-12)


def test_a_group_lists_joints_links_and_other_groups(srdf):
    assert sp.Robot.from_urdf(demo.URDF, "tool", srdf, group="listed").joint_names == JOINTS[1:5]
    assert sp.Robot.from_urdf(demo.URDF, srdf=srdf, group="listed").tool == LINKS[4]
    with pytest.raises(sp.SkillplanError, match="no group 'arm'; the SRDF has: chain, wrist, listed"):
        sp.Robot.from_urdf(demo.URDF, "tool", srdf, group="arm")
    with pytest.raises(sp.SkillplanError, match=f"do not move '{LINKS[4]}': {JOINTS[5]}"):
        sp.Robot.from_urdf(demo.URDF, LINKS[4], srdf, group="chain")


def test_goals_are_about_the_tool_point():
    offset = sp.Pose((0.02, 0, 0.1), (1, 0, 0, 2))
    goal = WHOLE.tool_pose(demo.starts()[1]) @ offset
    end = sp.move(sp.Robot.from_urdf(demo.URDF, "tool", tool_offset=offset), START, goal).trajectory.positions[-1]
    np.testing.assert_allclose((WHOLE.tool_pose(end) @ offset).matrix, goal.matrix, atol=0.01)


def test_links_are_named_by_pattern_or_with_all_below():
    loaded = WHOLE.holding(sp.Sphere(0.01, name="cup [1]"))
    assert loaded.links_named("cup [1]") == ("cup [1]",)
    assert loaded.links_named("t*l") == ("tool",)
    below = set(loaded.links_named(f"{LINKS[4]}/**"))
    assert below >= {*LINKS[4:], "tool", "cup [1]"} and below.isdisjoint(LINKS[:4])
    with pytest.raises(sp.SkillplanError, match="no link 'thumb"):
        loaded.links_named("thumb*")


def test_the_command_line_takes_the_same_options(srdf, capsys):
    options = ["--srdf", str(srdf), "--group", "chain", "--tool-offset", "0,0,0.1", "--max-tool-speed", "0.25"]
    run(["inspect", str(demo.URDF), *options, "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert (tuple(facts["joints"]), facts["tool"], facts["max_tool_speed"]) == (JOINTS[1:], "tool tool point", 0.25)
