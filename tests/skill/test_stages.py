"""What is read as work and as travel, and how closely work is kept. The demonstrations are simulated."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import HANDLE, HOME, PUSHED, bump, clock, distances, ease, pushes

import skillplan as sp
from skillplan.skill.route import Observation

UP, DOWN, GOAL = np.array([0, 0, 1.0]), [1.0, 0, 0, 0], np.array([0.55, 0.1, 0.1])
FINE = np.linspace(0, 1, 2001)
COUNTS = pytest.mark.parametrize("count", [1, 2, 3, 6])


def learned(motion, count=1, seed=0, samples=400, orientation=None, channels=None):
    """`motion` and the options are functions of a teacher's uneven progress; `motion` also of a random generator."""
    rng, demos = np.random.default_rng(seed), []
    for _ in range(count):
        times, s = clock(rng, samples, 8.0)
        demos.append(
            sp.Demonstration(times, motion(s, rng), orientation and orientation(s), channels=channels and channels(s))
        )
    return sp.learn(demos)


def pointing_down(s):
    return np.tile(DOWN, (len(s), 1))


def reach(s, rng, goal=GOAL, end=1.0):
    start = rng.normal(HOME, 0.04)
    return start + (rng.normal(goal, 0.001) - start) * ease(s, 0, end)


def press(s, rng):
    """Reach above a button, press it, and leave."""
    away = rng.normal(HOME, 0.03) - GOAL - 0.1 * UP
    return (
        reach(s, rng, GOAL + 0.1 * UP, 0.3)
        - 0.1 * UP * (ease(s, 0.3, 0.45) - ease(s, 0.5, 0.65))
        + away * ease(s, 0.65)
    )


def polyline(corners, s, rng):
    """From corner to corner without slowing down, each side in its own time."""
    times = np.r_[0, np.cumsum(rng.uniform(0.6, 1.4, len(corners) - 1))]
    return np.column_stack([np.interp(s * times[-1], times, column) for column in corners.T])


def kinds(skill):
    return [stage.kind for stage in skill.stages]


def work_path(skill):
    route = skill.routes[0]
    return skill.positions(FINE[np.interp(FINE, route.phases, route.work) == 1])


def nearest(points, others):
    return np.linalg.norm(np.atleast_2d(points)[:, None] - others, axis=2).min(axis=1)


def strains(route, deviations):
    """(K,) the share of its bounds that each of (K, 3) offsets takes up."""
    return np.linalg.norm(np.einsum("kij,kj->ki", route.bounds[:, :3, :3], deviations), axis=1)


@COUNTS
def test_a_plain_reach_is_travel_until_its_last_centimetres(count):
    skill = learned(reach, count)
    assert kinds(skill) == ["travel", "work"]
    assert 0.04 < np.linalg.norm(work_path(skill)[0] - GOAL) < 0.12
    assert not skill.routes[0].bounds[: skill.stages[0].last].any()


@COUNTS
def test_a_press_is_work_between_two_stretches_of_travel(count):
    skill = learned(press, count)
    assert kinds(skill)[:3] == ["travel", "work", "travel"]
    assert nearest([GOAL, GOAL + 0.05 * UP, GOAL + 0.1 * UP], work_path(skill)).max() < 0.003


@COUNTS
def test_a_push_after_a_reach_is_work_although_it_is_plain(count):
    skill = sp.learn(pushes(count))
    assert kinds(skill) == ["travel", "work"]
    assert nearest(np.linspace(0.9 * HANDLE + 0.1 * PUSHED, PUSHED), work_path(skill)).max() < 0.006


def arc(s, degrees):
    angle = np.radians(degrees) * ease(s)
    return HOME + 0.3 * np.c_[1 - np.cos(angle), 0 * angle, np.sin(angle)]


SHAPES = {
    "a level stroke": lambda s, rng: HOME + [0.4, 0, 0] * ease(s),
    "a lid on its hinge": lambda s, rng: arc(s, 100),
    "an upright loop": lambda s, rng: arc(s, 360),
    "a wave on a slope": lambda s, rng: [0.4, 0, 0.2] * ease(s) + [0, 0.04, 0] * np.sin(6 * np.pi * ease(s)),
    "a large drawing that varies": lambda s, rng: (
        [0.6, 0, 0] * ease(s)
        + [0, 0.12, 0] * np.sin(2 * np.pi * ease(s))
        + rng.normal(0, [0.04, 0.04, 0]) * (1 - ease(s))
    ),
}


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_path_with_a_shape_is_work_throughout(shape, count):
    assert kinds(learned(SHAPES[shape], count)) == ["work"]


def test_a_stroke_on_a_wall_is_work_because_the_pen_keeps_its_depth():
    def stroke(s, rng):
        return HOME + [0, 0.3, 0.2] * ease(s)

    facing_the_wall = Rotation.from_euler("y", 90, degrees=True).as_quat()
    assert kinds(learned(stroke, orientation=lambda s: np.tile(facing_the_wall, (len(s), 1)))) == ["work"]
    assert kinds(learned(stroke, orientation=pointing_down)) == ["travel", "work"]


def test_a_reach_is_work_where_the_demonstrations_converge_for_a_moment():
    gate = (HOME + GOAL) / 2

    def through(s, rng):
        along = ease(s)
        return HOME + (GOAL - HOME) * along + rng.normal(0, 0.06, 3) * (1 - along) * (1 - 2 * along) ** 2

    skill = learned(through, 6)
    assert kinds(skill)[:2] == ["travel", "work"]
    assert nearest(gate, work_path(skill)) < 0.003


def test_a_reach_that_is_repeated_to_millimetres_is_work_unless_it_is_a_copy():
    def repeated(s, rng):
        return rng.normal(HOME, 0.002) + (GOAL - HOME) * ease(s)

    assert kinds(learned(repeated, 6)) == ["work"]
    times, s = clock(rng := np.random.default_rng(0))
    assert kinds(sp.learn([sp.Demonstration(times, repeated(s, rng))] * 6)) == ["travel", "work"]


def test_a_gripper_that_acts_on_the_way_makes_work_there():
    skill = learned(reach, 4, channels=lambda s: {"gripper": s > 0.5})
    switch = np.flatnonzero(np.diff(skill.channel("gripper") > 0.5))[0]
    assert kinds(skill) == ["travel", "work"] * 2
    assert skill.stages[1].first < switch < skill.stages[1].last
    assert "gripper" in skill.stages[1].evidence


def test_travel_holds_a_steady_tilt_and_leaves_the_heading_free():
    def turning(axis):
        return lambda s: (Rotation.from_rotvec(ease(s) * axis) * Rotation.from_quat(DOWN)).as_quat()

    route = learned(reach, orientation=turning(UP)).routes[0]
    assert route.stages[0].steady == ("tilt",)
    assert route.stages[0].angle_tolerance < np.radians(2.5)
    np.testing.assert_array_equal(route.free_axes[10], UP)
    assert not route.freed_axes.any()
    assert learned(reach, orientation=turning([1.0, 0, 0])).stages[0].steady == ()


def test_travel_across_a_table_holds_its_height():
    def slide(s, rng):
        start = rng.normal([0.2, -0.3, 0.1], [0.12, 0.12, 0])
        return start + (GOAL - start) * ease(s)

    stage = learned(slide, 6).stages[0]
    assert (stage.kind, stage.steady) == ("travel", ("height",))
    assert stage.tolerance < 0.003


@pytest.mark.parametrize("count", [2, 3, 8])
def test_the_tolerance_reaches_as_far_as_the_demonstrations_and_no_further(count):
    offsets = np.random.default_rng(count).normal(0, [0, 0.005, 0], (count, 3))
    each = iter(offsets)
    route = learned(lambda s, rng: HOME + [0.4, 0, 0] * ease(s) + next(each), count).routes[0]
    furthest = np.abs(offsets - offsets.mean(axis=0)).max()
    assert strains(route, np.tile([0, furthest, 0], (101, 1))).max() < 1.01
    assert strains(route, np.tile([0, furthest + 0.0025, 0], (101, 1))).min() > 1
    assert strains(route, np.tile([0, 0, 0.0025], (101, 1))).min() > 1


def test_the_tolerance_turns_with_a_placed_skill():
    skill = sp.learn(pushes(4, oriented=True))
    turn = Rotation.from_rotvec([0.2, 0.1, 1.0])
    offsets = np.random.default_rng(0).normal(0, 0.01, (101, 3))
    placed = skill.place(sp.Pose(HOME, turn.as_quat())).routes[0]
    np.testing.assert_allclose(strains(placed, turn.apply(offsets)), strains(skill.routes[0], offsets), atol=1e-9)


@COUNTS
@pytest.mark.parametrize("motion", [press, SHAPES["a large drawing that varies"]], ids=["press", "drawing"])
def test_a_new_start_moves_no_work_beyond_its_tolerance(motion, count):
    route = learned(motion, count).routes[0]
    for offset in np.random.default_rng(0).normal(size=(6, 3)) * np.geomspace(0.01, 1, 6)[:, None]:
        expected = route.expected([Observation(0, route.positions[0] + offset)])
        assert strains(route, expected[:, :3])[route.work].max() < 1 + 1e-6
        assert route.work[0] or np.allclose(expected[0, :3], offset)


@pytest.mark.parametrize("count", [1, 4])
def test_the_mean_keeps_corners_taken_at_speed_as_well_as_its_support_states_can(count):
    corners = np.array([[0.02 * i, 0.2 * (i % 2), 0] for i in range(25)])
    skill = learned(lambda s, rng: polyline(corners, s, rng), count, samples=3000)
    step = 0.2 * 24 / (len(skill.routes[0].phases) - 1)
    assert distances(corners, skill.positions(FINE)).max() < step * 0.6 < 0.008


def test_a_long_routine_takes_more_support_states_and_keeps_its_detail():
    s = np.linspace(0, 1, 3000)
    positions = np.c_[0.4 * s, 0.02 * np.sin(100 * np.pi * s), 0 * s]
    skill = sp.learn(sp.Demonstration(50 * s, positions))
    assert len(skill.routes[0].phases) > 101
    assert distances(positions[::7], skill.positions(FINE)).max() < 0.0015
    assert skill.notes == ()


@pytest.mark.parametrize("samples", [100, 400, 2000])
def test_noise_is_not_taken_for_detail(samples):
    def stroke(s, rng):
        return HOME + [0.4, 0, 0] * ease(s) + [0, 0.1, 0] * bump(s) + rng.normal(0, 0.001, (len(s), 3))

    skill = learned(stroke, samples=samples)
    assert kinds(skill) == ["work"]
    assert len(skill.routes[0].phases) == 101
    assert np.abs(np.diff(skill.positions()[:, 2], 2)).max() < 0.0005


def test_the_third_order_chain_adds_the_rates_of_the_second_order_deviations():
    route = sp.learn(pushes(oriented=True), order=3).routes[0]
    states = np.arange(30, 33)
    outputs = route._third_order_outputs()[states]
    covariance = outputs[0] @ route.process.covariances[30] @ outputs[0].T
    (first, second), noises = route.chain(states, order=3)
    middle = first @ covariance @ first.T + noises[0]
    np.testing.assert_allclose(middle[:12, :12], route.covariances[31], atol=1e-9)
    # By central differences, the covariance of δω's rate with the turn before it.
    rate = (second @ first @ covariance - covariance)[9:12, 3:6] / 0.02
    np.testing.assert_allclose((first @ covariance)[15:, 3:6], rate, atol=0.1 * np.abs(rate).max())
    with pytest.raises(sp.SkillplanError, match="order=3"):
        sp.learn(pushes(1)).routes[0].chain(states, order=3)


def test_printing_lists_the_stages_and_fits_a_screen():
    rng, demos = np.random.default_rng(0), []
    for i in range(31):
        times, s = clock(rng, 200)
        positions = press(s, rng)
        positions[50] = np.nan
        demos.append(sp.Demonstration(times, positions, name=f"take {i}"))
    skill = sp.learn(demos)
    lines = repr(skill).splitlines()
    assert len(lines) < 15 < len(skill.notes)
    for stage, line in zip(skill.stages, lines[1:]):
        assert f"{stage.name}, {stage.begin:.1f} to {stage.end:.1f} s" in line
        assert stage.evidence in line
    assert f"within {1e3 * skill.stages[1].tolerance:.0f} mm" in lines[2]
