"""A compound is one obstacle that behaves as its parts do."""

import numpy as np
import pytest

import skillplan as sp
from skillplan import demo
from skillplan.geometry.shapes import triangulate

POINTS = np.random.default_rng(0).uniform(-1, 1, (300, 3))
OUTER, INNER = sp.Pose((0.1, -0.2, 0.3), (1, 2, 3, 4)), sp.Pose((0.3, 0.1, 0), (0, 1, 0, 1))
BAR = sp.Box((0.4, 0.1, 0.2), pose=sp.Pose((0, 0.2, 0), (1, 0, 0, 2)), mass=1.0)
ROD = sp.Cylinder(0.05, 0.5, pose=sp.Pose((0, 0, -0.2)), mass=0.5)
WEDGE = sp.Mesh(*triangulate(sp.Box((0.2, 0.3, 0.1))), pose=sp.Pose((-0.4, 0, 0)))
TOOL = sp.Compound([BAR, sp.Compound([ROD, WEDGE], pose=INNER)], pose=OUTER, name="tool")


def loose_parts(pose):
    inner = [part.moved(pose @ INNER @ part.pose) for part in (ROD, WEDGE)]
    return sp.Scene([BAR.moved(pose @ BAR.pose), *inner])


def test_distances_are_those_of_the_parts_wherever_it_is_moved():
    scene = sp.Scene([TOOL])
    assert scene.names == ("tool",)
    np.testing.assert_allclose(scene.distance(POINTS), loose_parts(OUTER).distance(POINTS), atol=1e-9)
    moved = scene.moved("tool", INNER)
    np.testing.assert_allclose(moved.distance(POINTS), loose_parts(INNER).distance(POINTS), atol=1e-9)


@pytest.mark.parametrize("name", ["scene.json", "scene.yaml"])
def test_parts_and_masses_survive_a_file(tmp_path, name):
    sp.Scene([TOOL]).save(tmp_path / name)
    again = sp.Scene.load(tmp_path / name)
    np.testing.assert_allclose(again.distance(POINTS), loose_parts(OUTER).distance(POINTS), atol=1e-9)
    assert again.obstacles[0].mass == 1.5
    assert [leaf.mass for leaf in again.obstacles[0].leaves] == [1.0, 0.5, None]


def test_a_files_unit_reaches_the_parts():
    part = {"type": "sphere", "radius": 50, "position": [100, 0, 0]}
    compound = {"type": "compound", "position": [0, 200, 0], "parts": [part]}
    assert sp.Scene.from_dict({"units": "mm", "obstacles": [compound]}).distance([0.1, 0.2, 0]) == pytest.approx(-0.05)


@pytest.mark.parametrize("parts", [[], [sp.PointCloud(POINTS)], BAR, "box"])
def test_parts_must_be_shapes(parts):
    with pytest.raises(sp.SkillplanError, match="list of parts"):
        sp.Compound(parts)


def test_any_part_of_an_obstacle_or_a_load_is_blamed_under_its_one_name():
    robot, start = demo.robot(), demo.starts()[0]
    still = sp.Trajectory(robot.joint_names, [0, 1], [start, start])
    tool = robot.tool_pose(start)
    balls = [sp.Sphere(0.01, pose=sp.Pose((0, 0, z))) for z in (0.15, 0.3)]
    loaded = robot.holding(sp.Compound(balls, name="load"))
    rack = sp.Compound([balls[0].moved(sp.Pose((0, 0, 0.5))), balls[1]], pose=tool, name="rack")
    assert sp.check(still, robot, sp.Scene([rack])).ok
    verdict = sp.check(still, loaded, sp.Scene([rack]))
    assert not verdict.ok
    assert "load" in verdict.reason
    assert "rack" in verdict.reason
