import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import HOME, degrees_between, pick_and_place, pose_near, pushes

import skillplan as sp

MOVE = sp.Pose([0.15, -0.1, 0.02], Rotation.from_rotvec([0.1, 0, 0.6]).as_quat())


def seen_from(pose, demo):
    turned = Rotation.from_quat(pose.orientation) * Rotation.from_quat(demo.orientations)
    return sp.Demonstration(demo.times, pose.apply(demo.positions), turned.as_quat(), objects={"drawer": pose})


def layout(rng, scatter=0.08):
    return {"cup": pose_near(rng, [0.5, -0.3, 0.05], scatter), "shelf": pose_near(rng, [0.4, 0.3, 0.3], scatter)}


@pytest.mark.parametrize("order", [2, 3])
def test_a_pose_moves_a_skill_without_objects_rigidly(order):
    skill = sp.learn(pushes(oriented=True), order=order)
    moved, rotation = skill.place(MOVE).place(MOVE), Rotation.from_quat(MOVE.orientation)
    np.testing.assert_allclose(moved.positions(), MOVE.apply(skill.positions()), atol=1e-12)
    assert (
        degrees_between(moved.orientations(), (rotation * Rotation.from_quat(skill.orientations())).as_quat()).max()
        < 1e-6
    )
    blocks = np.kron(np.eye(2 * order), rotation.as_matrix())
    np.testing.assert_allclose(
        moved.covariance([0.105, 0.7]), blocks @ skill.covariance([0.105, 0.7]) @ blocks.T, atol=1e-8
    )
    np.testing.assert_allclose(moved.velocities(), skill.velocities() @ blocks[:6, :6].T, atol=1e-12)


def test_an_object_that_lies_anywhere_in_each_demonstration_gives_the_skill_in_its_frame():
    rng, local = np.random.default_rng(0), pushes(oriented=True)
    skill = sp.learn([seen_from(pose_near(rng, np.zeros(3), 0.3, yaw=np.pi), demo) for demo in local])
    placed, truth = skill.place({"drawer": MOVE}), sp.learn(seen_from(MOVE, demo) for demo in local)
    np.testing.assert_allclose(placed.positions(), truth.positions(), atol=0.003)
    np.testing.assert_allclose(placed.routes[0].spreads, truth.routes[0].spreads, atol=0.003)
    assert degrees_between(placed.orientations(), truth.orientations()).max() < 0.5
    assert skill.score(seen_from(MOVE, local[0])) < 3


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_with_two_objects_the_grasp_follows_one_and_the_release_the_other(count):
    rng = np.random.default_rng(count)
    skill = sp.learn([pick_and_place(rng, **layout(rng)) for _ in range(count)])
    new = layout(rng, 0.15)
    placed = skill.place(new).condition(start=HOME)
    switches = np.flatnonzero(np.diff(placed.channel("gripper") > 0.5))
    wanted = [new["cup"].apply([0.03, 0, 0.05]), new["shelf"].apply([0, 0.04, 0.08])]
    assert np.linalg.norm(placed.positions()[switches] - wanted, axis=1).max() < 0.005
    assert placed.routes[0].work[switches].all()
    rates = np.gradient(placed.positions(), placed.duration / (len(placed.positions()) - 1), axis=0)
    smooth = np.setdiff1d(np.arange(len(rates) - 1), [stage.first for stage in placed.routes[0].stages])
    np.testing.assert_allclose(placed.velocities()[smooth], rates[smooth], atol=0.03)


def test_an_object_that_the_tool_only_passes_is_found_not_to_matter():
    rng = np.random.default_rng(0)
    skill = sp.learn([pick_and_place(rng, **layout(rng), mug=pose_near(rng, [0.5, -0.25, 0.05])) for _ in range(6)])
    grasp = np.argmax(skill.channel("gripper") > 0.5)
    moved = skill.place({"mug": sp.Pose(np.add(skill.objects["mug"].position, 0.2))})
    assert np.abs(moved.positions() - skill.positions())[[grasp, -1]].max() < 0.002
    with pytest.raises(sp.SkillplanError, match="name each pose: cup, shelf, mug"):
        skill.place(MOVE)


def test_real_pouring_ends_in_the_same_place_relative_to_a_moved_object(data):
    demos = sp.load_demonstrations(data / "demos/panda_pouring")
    move = sp.Pose([0.15, 0, 0], Rotation.from_euler("z", 30, degrees=True).as_quat())
    poured = sp.learn(demos).place(move).condition(start=sp.Pose(demos[0].positions[0], demos[0].orientations[0]))
    endings = np.array([demo.positions[-1] for demo in demos])
    assert np.linalg.norm(move.inverse().apply(poured.positions(1)) - endings.mean(axis=0)) < 0.002
