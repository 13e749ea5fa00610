"""Where cells touch, a link's own triangles decide."""

import numpy as np
import pytest
import trimesh
from arms_collision import trial
from builders import as_mesh, box, joint, link, standing, write_robot

import skillplan as sp
from skillplan.collision.checker import Checker


def mesh_link(folder, name, mesh):
    mesh.export(folder / f"{name}.stl")
    return link(name, f'<collision><geometry><mesh filename="{folder / name}.stl"/></geometry></collision>')


def cup_arm(folder, mesh):
    turn = joint("turn", "continuous", "root", "cup")
    return sp.Robot.from_urdf(
        write_robot(folder / "cup.urdf", link("root"), mesh_link(folder, "cup", mesh), turn), "cup"
    )


@pytest.fixture(scope="module")
def sleeve():
    return trimesh.creation.annulus(0.1, 0.13, 0.1, sections=120)


@pytest.mark.parametrize("gap", [0.002, 0.0005, -0.0005])
def test_a_rotor_turns_inside_a_sleeve_only_if_it_clears_it(tmp_path, sleeve, gap):
    """The rotor is off centre, so it is nearest to the sleeve for only part of a turn."""
    urdf = write_robot(
        tmp_path / "motor.urdf",
        mesh_link(tmp_path, "sleeve", sleeve),
        link("shaft"),
        mesh_link(tmp_path, "rotor", trimesh.creation.icosphere(3, 0.02).apply_translation((0.07 - gap, 0, 0))),
        joint("turn", "revolute", "sleeve", "shaft", "0.01 0 0"),
        joint("bolt", "fixed", "shaft", "rotor"),
    )
    robot = sp.Robot.from_urdf(urdf, "rotor")
    assert sp.check(sp.Trajectory(["turn"], [0, 30], [[-2.3], [3]]), robot).ok == (gap > 0)


@pytest.mark.parametrize("is_inverted", [False, True])
def test_a_thing_in_a_links_hollow_is_free_and_one_in_its_wall_is_not(tmp_path, sleeve, is_inverted):
    robot = cup_arm(tmp_path, trimesh.Trimesh(sleeve.vertices, sleeve.faces[:, :: -1 if is_inverted else 1]))
    table = sp.Box((0.5, 0.5, 0.1), pose=sp.Pose((0, 0, -0.3)))
    for angle in np.linspace(0, 6, 13):
        hollow, wall = np.outer((0.097, 0.115), (np.cos(angle), np.sin(angle), 0))
        speck = as_mesh(trimesh.creation.box([0.002] * 3))
        for thing in (sp.Sphere(0.002), speck):
            for place, is_free in ((hollow, True), (wall, False)):
                scene = sp.Scene([table, thing.moved(sp.Pose(place))])
                assert sp.check(standing(robot, [0]), robot, scene).ok == is_free
        pair = trimesh.util.concatenate(
            [trimesh.creation.box([0.002] * 3).apply_translation(p) for p in (hollow, wall)]
        )
        assert not sp.check(standing(robot, [0]), robot, sp.Scene([table, as_mesh(pair)])).ok


def test_one_of_a_meshs_two_pieces_may_be_the_buried_one(tmp_path):
    pieces = [trimesh.creation.box([0.01] * 3).apply_translation((x, 0, 0)) for x in (0.2, 0.24)]
    robot = cup_arm(tmp_path, trimesh.util.concatenate(pieces))
    for x, is_free in ((0.2, False), (0.24, False), (0.22, True)):
        block = as_mesh(trimesh.creation.box((0.02, 0.3, 0.3)), pose=sp.Pose((x, 0, 0)))
        assert sp.check(standing(robot, [0]), robot, sp.Scene([block])).ok == is_free


@pytest.mark.parametrize("count", [10, 49, 5000])
def test_no_obstacle_is_lost_in_a_crowd(tmp_path, count):
    robot = sp.Robot.from_urdf(
        write_robot(
            tmp_path / "dot.urdf",
            link("root"),
            link("dot", box("1e-6 1e-6 1e-6", "0.5 0 0")),
            joint("turn", "continuous", "root", "dot"),
        ),
        "dot",
    )
    rng = np.random.default_rng(count)
    shapes = sp.Sphere(0.01), sp.Box((0.2, 0.01, 0.02)), sp.Cylinder(0.02, 0.1)
    scene = sp.Scene([shapes[i % 3].moved(sp.Pose(rng.uniform(-1, 1, 3), rng.normal(size=4))) for i in range(count)])
    angles = np.linspace(0, 6, 200)
    exact = scene.distance(0.5 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    ours = Checker(robot, scene).distances(angles[:, None], 0.5)[:, 0]
    assert ours.clip(min=0) == pytest.approx(exact.clip(0, 0.5), rel=0.011, abs=1e-4)


def test_a_real_arm_is_refused_just_where_coal_finds_contact():
    counts, faults = trial("ur10", 2, 40, np.random.default_rng(1))
    assert not faults and counts["colliding"] > 5 and counts["of those, within 3 mm"] > 3
