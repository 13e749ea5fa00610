"""Whatever is demonstrated, however rough, the skill is well formed."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillplan as sp


def scribbles(rng):
    """Random walks of any size, roughness and agreement."""
    size, modes, agreement = 10 ** rng.uniform(-2, 0), rng.integers(1, 12), 10 ** rng.uniform(-4, 0)
    shape, axes = rng.normal(size=(modes, 7)), rng.random(7) < 0.8
    axes[rng.integers(3)] = True
    oriented, objects, channels = rng.random() < 0.5, rng.integers(3), rng.integers(2)
    for _ in range(rng.integers(1, 9)):
        s = np.sort(rng.random(rng.choice([3, 20, 300])))
        rows = (
            np.cos(np.pi * np.outer(s, np.arange(1, modes + 1)))
            @ (shape + agreement * rng.normal(size=shape.shape))
            * axes
        )
        yield sp.Demonstration(
            10 * s,
            size * (rows[:, :3] / modes + rng.choice([0, 0.002]) * rng.normal(size=(len(s), 3))),
            Rotation.from_rotvec(rows[:, 3:6]).as_quat() if oriented else None,
            channels={"grip": rows[:, 6] > 0} if channels else None,
            objects={name: sp.Pose(size * rng.normal(size=3), rng.normal(size=4)) for name in "ab"[:objects]},
        )


@pytest.mark.parametrize("seed", range(40))
def test_any_demonstrations_give_a_well_formed_skill(seed, tmp_path):
    rng = np.random.default_rng(seed)
    skill = sp.learn(scribbles(rng), order=2 + seed % 2)
    assert sum(route.weight for route in skill.routes) == pytest.approx(1)
    placed = skill.place({name: sp.Pose(rng.normal(size=3), rng.normal(size=4)) for name in skill.objects})
    for route in placed.routes:
        assert np.isfinite(np.linalg.cholesky(route.chain(np.arange(0, len(route.phases), 2))[1])).all()
        stages = route.stages
        assert [0, *(stage.last for stage in stages)] == [*(stage.first for stage in stages), len(route.phases) - 1]
        assert all(stage.first < stage.last and stage.evidence for stage in stages)
        assert not any(a.kind == b.kind == "travel" for a, b in pairwise(stages))
        assert np.isfinite(route.bounds).all()
        assert (np.linalg.matrix_rank(route.bounds[route.work, :3, :3]) == 3).all()
    phases = [0, rng.uniform(0.1, 0.9), 1]
    points = placed.positions(phases) + rng.normal(0, 0.1, (3, 3))
    bent = placed.condition(points[0], points[2], [(phases[1], points[1])])
    bent.save(tmp_path / "bent.skill")
    np.testing.assert_allclose(sp.Skill.load(tmp_path / "bent.skill").positions(phases), points, atol=1e-6)
    assert np.isfinite(np.linalg.cholesky(bent.routes[0].chain(np.arange(0, len(bent.routes[0].phases), 4))[1])).all()
    assert np.isfinite(bent.sample(2)).all()
