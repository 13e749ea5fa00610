"""The compiled path from a link's cells to an obstacle, against Coal."""

import numpy as np
import pytest
import trimesh
from builders import as_mesh, box, random_pose, standing, write_pointer
from oracles import coal_distance, coal_shape

import skillplan as sp
from skillplan.planning.clearance import clearances

OBSTACLES = {
    "box": sp.Box((0.3, 0.1, 0.001)),
    "vast floor": sp.Box((500, 500, 0.01)),
    "cylinder": sp.Cylinder(0.1, 0.3),
    "disc": sp.Cylinder(0.3, 0.001),
    "sphere": sp.Sphere(0.1),
    "mesh": as_mesh(trimesh.creation.torus(0.3, 0.02, 24, 6)),
}


@pytest.mark.parametrize("name", OBSTACLES)
def test_clearances_never_exceed_coals_and_come_close(tmp_path, name):
    robot, rng = sp.Robot.from_urdf(write_pointer(tmp_path, box("0.5 0.1 0.05")), "arm"), np.random.default_rng(0)
    link, obstacle = coal_shape(sp.Box((0.5, 0.1, 0.05))), coal_shape(OBSTACLES[name])
    for _ in range(150):
        angle, pose = rng.uniform(-3, 3), random_pose(rng, 0.2)
        ours = clearances(standing(robot, [angle]), robot, sp.Scene([OBSTACLES[name].moved(pose)]), [0])[0]
        exact = coal_distance(link, obstacle, robot.tool_pose([angle]).inverse() @ pose)
        assert ours <= max(exact, 0) + 1e-6
        assert exact <= 0 or ours >= 0.93 * exact - 0.001
