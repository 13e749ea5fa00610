"""Keeping and freeing, from Python and from the command line. The demonstrations are simulated."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import HOME, PHASES, distances, ease, pick_and_place, pose_near, push_path, pushes

import skillplan as sp
from skillplan import demo
from skillplan.cli import run

TURN = sp.Pose((0.1, 0, 0), Rotation.from_euler("z", 90, degrees=True).as_quat())


@pytest.fixture(scope="module")
def skill():
    return sp.learn(pushes(4, oriented=True))


def kinds(skill):
    return [stage.kind for stage in skill.stages]


def strain(skill, state, offset=(0, 0, 0), turn=(0, 0, 0)):
    return np.linalg.norm(skill.routes[0].bounds[state] @ np.r_[offset, turn])


def test_a_kept_stretch_is_exact_work_and_a_new_start_leaves_it_alone(skill):
    kept = skill.keep(1.0, 1.5)
    stage = kept.stages[1]
    assert kinds(kept) == ["travel", "work"] * 2
    assert kinds(skill) == ["travel", "work"]
    assert 0.94 < stage.begin <= 1.0
    assert 1.5 <= stage.end < 1.56
    assert stage.tolerance == pytest.approx(0.002)
    states = slice(stage.first, stage.last + 1)
    assert np.abs(kept.condition(start=HOME + 0.3).positions() - skill.positions())[states].max() < 0.002
    assert kept.routes[0].spreads[states].max() < 0.005 < 0.03 < skill.routes[0].spreads[states].min()
    assert skill.keep(tolerance=0.01).stages[0].tolerance == pytest.approx(0.01)


def test_a_freed_stretch_is_loose_travel(skill):
    freed = skill.free(3.0, 4.2)
    stage = freed.stages[2]
    assert kinds(freed) == ["travel", "work"] * 2
    assert 3.0 <= stage.begin < stage.end <= 4.2
    assert not freed.routes[0].bounds[stage.first + 1 : stage.last, :3].any()
    middle = (stage.first + stage.last) // 2
    assert freed.routes[0].spreads[middle] > 0.05 > 0.01 > skill.routes[0].spreads[middle]


def test_a_skill_that_is_all_freed_still_has_to_arrive(skill):
    freed = skill.free(0, round(skill.duration, 1))
    assert kinds(freed) == ["travel"]
    np.testing.assert_array_equal(freed.routes[0].bounds[-1], skill.routes[0].bounds[-1])


@pytest.mark.parametrize("direction", ["heading", "spin"])
def test_a_freed_turn_leaves_the_others_bound(skill, direction):
    freed = skill.free(direction=direction)
    axis = Rotation.from_quat(skill.orientations(0.8)).apply([0, 0, 1]) if direction == "spin" else np.eye(3)[2]
    np.testing.assert_allclose(freed.routes[0].free_axes[80], axis, atol=1e-9)
    np.testing.assert_allclose(freed.routes[0].freed_axes[80], axis, atol=1e-9)
    assert strain(freed, 80, turn=axis) < 1e-6
    assert strain(freed, 80, turn=[0, 0.1, 0]) > 1
    assert strain(freed, 80, offset=[0, 0.02, 0]) == strain(skill, 80, offset=[0, 0.02, 0])
    assert f"{direction} freed" in repr(freed)


def test_a_direction_is_freed_only_in_its_stretch_and_turns_with_the_skill(skill):
    freed = skill.free(3.0, 4.2, direction=["y", "orientation"])
    state = round(100 * 3.6 / skill.duration)
    assert strain(freed, state, [0, 1, 0], [1, 1, 1]) < 1e-6
    assert min(strain(freed, state, [0, 0, 0.02]), strain(freed, 100, [0, 0.02, 0])) > 1
    for placed in (freed.place(TURN), skill.place(TURN).free(3.0, 4.2, direction="y")):
        assert strain(placed, state, [1, 0, 0]) < 1e-6 < 1 < strain(placed, state, [0, 0.02, 0])
        assert placed.routes[0].covariances[state, 0, 0] > 0.03**2


def test_corrections_survive_saving_placing_and_conditioning(skill, tmp_path):
    corrected = skill.place(TURN).keep(1.0, 1.5).free(3.0, 4.2).free(direction="x")
    corrected.save(tmp_path / "a.skill")
    loaded = sp.Skill.load(tmp_path / "a.skill")
    np.testing.assert_array_equal(loaded.routes[0].bounds, corrected.routes[0].bounds)
    expected = [(stage.first, stage.evidence, stage.freed) for stage in corrected.stages]
    for other in (loaded, corrected.place(sp.Pose(HOME)), loaded.condition(start=HOME, duration=9.0)):
        assert [(stage.first, stage.evidence, stage.freed) for stage in other.stages] == expected


def test_a_correction_stays_at_its_place_when_slower_demonstrations_are_added():
    first = sp.learn(sp.Demonstration(5 * PHASES, push_path(PHASES))).free(3.6, 4.2).free(direction="z")
    extended = first.extend([sp.Demonstration(12 * PHASES, push_path(PHASES**0.6) + side) for side in (0.002, -0.002)])
    before, after = (next(stage for stage in each.stages if "user" in stage.evidence) for each in (first, extended))
    ends = [each.positions()[[stage.first, stage.last]] for each, stage in ((first, before), (extended, after))]
    assert abs(after.first - before.first) > 5
    np.testing.assert_allclose(*ends, atol=0.01)
    assert extended.stages[-1].freed == ("z",)


def test_a_plan_goes_round_an_obstacle_on_a_stroke_only_once_that_is_freed():
    robot, start = demo.robot(), demo.starts()[0]
    first = np.array(robot.tool_pose(start).position)
    stroke = sp.learn(sp.Demonstration(6 * PHASES, first + [0.25, 0.25, 0] * ease(PHASES)))
    scene = sp.Scene([sp.Sphere(0.02, pose=sp.Pose(stroke.positions(0.5)))])
    assert "stage 1" in sp.reproduce(stroke, robot, start, scene).reason.lower()
    plan = sp.reproduce(stroke.free(0, 5.5), robot, start, scene)
    path = robot.tool_poses(plan.trajectory.positions)[0]
    assert distances(stroke.positions(1.0), path) < 0.002 < 0.02 < distances(stroke.positions(0.5), path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda skill: skill.keep(3, 2), "forward within"),
        (lambda skill: skill.keep(1, 60), "forward within"),
        (lambda skill: skill.keep(-1, 2), "0 or more"),
        (lambda skill: skill.keep(1, 2, tolerance=0), "above 0"),
        (lambda skill: skill.free(), "Say what to free"),
        (lambda skill: skill.free("spin"), "direction='spin'"),
        (lambda skill: skill.free(direction="yaw"), "heading, spin, orientation, x, y, z"),
        (lambda skill: skill.free(3.0, 3.001), "too short"),
    ],
)
def test_a_bad_correction_is_refused(skill, call, message):
    with pytest.raises(sp.SkillplanError, match=message):
        call(skill)


def test_a_grasp_cannot_be_freed():
    rng = np.random.default_rng(0)
    skill = sp.learn(pick_and_place(rng, pose_near(rng, HOME + 0.2), pose_near(rng, -HOME)))
    with pytest.raises(sp.SkillplanError, match="gripper acts at"):
        skill.free(0, skill.duration)


def test_the_command_line_corrects_a_new_skill_and_a_saved_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt("push.csv", np.c_[5 * PHASES, push_path(PHASES)], delimiter=",", header="t,x,y,z", comments="")
    assert run(["learn", "push.csv", "--keep", "1,1.5:tolerance=0.004", "-o", "a.skill"]) == 0
    assert "within 4 mm: kept by the user" in capsys.readouterr().out
    assert run(["learn", "a.skill", "--free", "3.5,4.2", "--free", "z:1,2", "-o", "b.skill", "--json"]) == 0
    stages = json.loads(capsys.readouterr().out)["stages"]
    assert [stage["kind"] for stage in stages] == ["travel", "work"] * 3
    assert [stages[1]["freed"], stages[-1]["freed"]] == [["z"], []]
    for arguments in (["a.skill"], ["a.skill", "--keep", "1"], ["a.skill", "push.csv", "--free", "z"]):
        assert run(["learn", *arguments, "-o", "c.skill"]) == 2
    assert not (tmp_path / "c.skill").exists()
