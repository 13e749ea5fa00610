import numpy as np
import pytest
from builders import random_pose
from scipy.spatial.transform import Rotation

import skillplan as sp
from skillplan.geometry.rotations import turn_between, turn_curvature, turn_rate, turned

HALF_TURNS = [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (1, 1, 0, 0), (0, 1, -1, 0)]


def test_poses_act_as_their_matrices():
    rng = np.random.default_rng(0)
    for a in [*(random_pose(rng) for _ in range(30)), *(sp.Pose((1, 2, 3), turn) for turn in HALF_TURNS)]:
        b, points = random_pose(rng), rng.normal(size=(4, 3))
        assert np.allclose(a.apply(points), Rotation.from_quat(a.orientation).apply(points) + a.position)
        assert np.allclose(a.apply(points), points @ a.matrix[:3, :3].T + a.matrix[:3, 3])
        assert np.allclose((a @ b).matrix, a.matrix @ b.matrix)
        assert np.allclose(a.inverse().matrix, np.linalg.inv(a.matrix))
        assert np.allclose(sp.Pose.from_matrix(a.matrix).matrix, a.matrix)


@pytest.mark.parametrize("angle", [0, 1e-10, 1e-5, 1.0, 3.1])
def test_turns_equal_scipys_whatever_the_quaternions_sign(angle):
    rng = np.random.default_rng(0)
    start, spin = Rotation.from_quat(rng.normal(size=4)), rng.normal(size=3)
    turn = angle * np.array([0.48, -0.6, 0.64])
    end = np.array(turned(tuple(start.as_quat()), tuple(turn)))
    assert Rotation.from_quat(end).approx_equal(Rotation.from_rotvec(turn) * start)
    for sign in (1, -1):
        assert np.allclose(turn_between(tuple(start.as_quat()), tuple(sign * end)), turn, atol=1e-12)
    before, after = (Rotation.from_rotvec(step * spin) * Rotation.from_rotvec(turn) for step in (-1e-6, 1e-6))
    rate = turn_rate(tuple(turn), turn_curvature(tuple(turn)), tuple(spin))
    assert np.allclose(rate, (after.as_rotvec() - before.as_rotvec()) / 2e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sp.Pose((0, 0)), "must be 3 numbers, not 2"),
        (lambda: sp.Pose((0, 0, np.nan)), "NaN"),
        (lambda: sp.Pose(orientation=(0, 0, 0, 0)), "all zeros"),
        (lambda: sp.Pose.from_matrix(np.diag([1, 1, -1, 1])), "rigid"),
        (lambda: sp.Pose.from_matrix(np.diag([2, 2, 2, 1])), "rigid"),
        (lambda: sp.Box((1, 1, 0)), "above 0"),
        (lambda: sp.Box((1, 1, 1), pose=(0, 0, 0)), "must be a skillplan.Pose"),
        (lambda: sp.Sphere(np.inf), "above 0"),
        (lambda: sp.Cylinder(1, "long"), "above 0"),
        (lambda: sp.Mesh(np.eye(3), [[0, 1, 3]]), "index its 3 vertices"),
        (lambda: sp.Mesh(np.eye(3), [[0, 1, 1.5]]), "index its 3 vertices"),
        (lambda: sp.Mesh(np.eye(3), np.empty((0, 3))), "triangles"),
    ],
)
def test_bad_geometry_is_refused(make, message):
    with pytest.raises(sp.SkillplanError, match=message):
        make()
