import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill import simulated
from skill.simulated import HANDLE, HOME, PHASES, PUSHED, bump, clock, degrees_between, distances, ease, push, pushes

import skillplan as sp

SIDE = np.array([0.8, -0.6, 0.0])


def taught(shape, count=5, seed=0, turns=None):
    """Demonstrations of shape(progress, rng), each in its own uneven rhythm."""
    rng = np.random.default_rng(seed)
    return [
        sp.Demonstration(times, shape(s, rng), turns and Rotation.from_rotvec(turns(s, rng)).as_quat())
        for times, s in (clock(rng) for _ in range(count))
    ]


def test_the_mean_is_the_true_path_and_the_band_narrows_where_demonstrations_agree():
    demos = pushes(8)
    skill = sp.learn(demos)
    assert distances(skill.positions()[70:], np.array([HANDLE, PUSHED])).max() < 0.003
    assert skill.routes[0].spreads[70:].max() < 0.008 < 0.1 < skill.routes[0].spreads[0]
    assert skill.duration == pytest.approx(np.mean([demo.duration for demo in demos]))


def test_alignment_removes_differences_of_timing():
    skill = sp.learn(taught(lambda s, _: simulated.push_path(s), 8))
    aligned = np.array([example.aligned for example in skill.demonstrations])
    in_time = np.array([example.positions for example in skill.demonstrations])
    assert aligned.std(axis=0).max() < 0.003 < 0.02 < in_time.std(axis=0).max()


@pytest.mark.parametrize("order", [2, 3])
def test_velocities_are_the_derivatives_of_the_poses(order):
    skill = sp.learn(pushes(oriented=True), order=order).condition(start=sp.Pose([0.0, -0.6, 0.5], [0.3, 0, 0.2, 1]))
    phases = np.linspace(0, 1, 1001)
    step, middles = skill.duration / 1000, (phases[1:] + phases[:-1]) / 2
    rotations = Rotation.from_quat(skill.orientations(phases))
    rates = np.c_[np.diff(skill.positions(phases), axis=0), (rotations[1:] * rotations[:-1].inv()).as_rotvec()] / step
    np.testing.assert_allclose(skill.velocities(middles), rates, atol=2e-3)
    at_knots = np.gradient(skill.positions(), skill.duration / 100, axis=0)
    np.testing.assert_allclose(skill.velocities()[1:-1, :3], at_knots[1:-1], atol=0.01)


def test_third_order_adds_acceleration():
    skill = sp.learn(taught(lambda s, rng: ease(s) * [0.5, 0, 0] + bump(s) * rng.normal(0, 0.01, 3)), order=3)
    assert skill.mean().shape == (101, 9)
    assert skill.covariance(0.505).shape == (9, 9)
    assert skill.mean()[:, 6].max() == pytest.approx(5.77 * 0.5 / 5**2, rel=0.3)  # of a minimum-jerk move
    assert np.linalg.eigvalsh(skill.routes[0].chain(np.arange(0, 101, 4))[1]).min() > 0


def test_samples_have_the_stated_mean_and_covariance():
    skill = sp.learn(pushes())
    phases = [0.0, 0.255, 0.8]
    samples = skill.sample(1500, phases, seed=1)
    for i, (mean, covariance) in enumerate(zip(skill.mean(phases), skill.covariance(phases))):
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), (samples[:, i] - mean).T)
        np.testing.assert_allclose(whitened @ whitened.T / len(samples), np.eye(6), atol=0.13)
    np.testing.assert_array_equal(skill.sample(2, seed=3), skill.sample(2, seed=3))


FEW = {
    "one": pushes(1),
    "two": pushes(2, scatter=0.01),
    "three": pushes(3),
    "identical": pushes(1) * 6,
    "one ending": taught(lambda s, rng: simulated.push_path(s, HOME + rng.normal(0, 0.08, 3))),
    "a constant axis": taught(lambda s, rng: simulated.push_path(s, HOME + rng.normal(0, 0.08, 3)) * [1, 1, 0]),
    "planar": taught(lambda s, rng: simulated.push_path(s, HOME + rng.normal(0, 0.08, 3))[:, :2]),
    "two samples": [sp.Demonstration([0, 2], [HOME, PUSHED])],
}


@pytest.mark.parametrize("case", FEW)
def test_scant_demonstrations_give_a_skill_that_honours_via_points(case):
    skill = sp.learn(FEW[case])
    assert len(skill.routes) == 1
    assert np.linalg.eigvalsh(skill.routes[0].process.noises).min() > 0
    via = skill.positions(0.333) + np.array([0.05, -0.05, 0.1])
    bent = skill.condition(start=skill.positions(0), via=[(0.333, via)])
    np.testing.assert_allclose(bent.positions([0, 0.333]), [skill.positions(0), via], atol=1e-6)
    moved = np.linalg.norm(bent.positions() - skill.positions(), axis=1)
    assert moved.max() < 0.15
    assert moved[-10:].max() < 0.005


@pytest.mark.parametrize("case", ["one", "two", "identical"])
def test_without_evidence_a_skill_is_loose_in_travel_and_tight_in_work(case):
    route = sp.learn(FEW[case]).routes[0]
    assert route.spreads[:20].min() > 0.05
    assert route.spreads[route.work].max() < 0.015


def test_the_default_looseness_fades_as_evidence_grows():
    spreads = [sp.learn(pushes(count, scatter=0.005)).routes[0].spreads[0] for count in (1, 3, 8)]
    assert spreads[0] > 1.5 * spreads[1] > 6 * spreads[2]


def test_a_closed_path_keeps_its_shape():
    def circle(s, rng):
        angle = 2 * np.pi * ease(s)
        return rng.uniform(0.098, 0.102) * np.c_[np.cos(angle), np.sin(angle)]

    positions = sp.learn(taught(circle)).condition(start=[0.1, 0], goal=[0.1, 0]).positions()
    np.testing.assert_allclose(np.linalg.norm(positions, axis=1), 0.1, atol=0.003)
    assert np.ptp(np.unwrap(np.arctan2(positions[:, 1], positions[:, 0]))) == pytest.approx(2 * np.pi, abs=0.02)


def test_repeated_strokes_keep_their_number_and_size():
    skill = sp.learn(taught(lambda s, _: np.c_[0.3 * s, 0.08 * np.sin(12 * np.pi * s)]))
    across = skill.positions(np.linspace(0.02, 0.98, 500))[:, 1]
    assert (np.diff(np.sign(across)) != 0).sum() == 11
    assert np.abs(across).max() == pytest.approx(0.08, abs=0.004)
    assert skill.notes == ()


def test_more_detail_than_a_skill_can_hold_is_reported():
    s = np.linspace(0, 1, 4000)
    assert (
        "teach it in parts"
        in sp.learn(sp.Demonstration(60 * s, np.c_[0.3 * s, 0.05 * np.sin(360 * np.pi * s)])).notes[-1]
    )


def test_a_deliberate_pause_is_kept():
    def with_pause(s, rng):
        begin = rng.uniform(0.3, 0.45)
        return ease(s, 0, begin) * [0.3, 0, 0] + ease(s, begin + 0.25, 1) * [0, 0.3, 0] + rng.normal(0, 0.002, 3)

    skill = sp.learn(taught(with_pause))
    still = np.linalg.norm(skill.velocities(PHASES), axis=1) < 0.005
    at_corner = np.linalg.norm(skill.positions(PHASES) - [0.3, 0, 0], axis=1) < 0.005
    assert (still & at_corner).mean() * skill.duration == pytest.approx(0.25 * 5, abs=0.3)


def test_a_turn_beyond_half_a_circle_is_kept_whole():
    demos = taught(lambda s, _: ease(s) * [0.1, 0, 0], turns=lambda s, rng: ease(s) * [0, 0, rng.normal(5, 0.05)])
    rotations = Rotation.from_quat(sp.learn(demos).orientations())
    steps = (rotations[1:] * rotations[:-1].inv()).as_rotvec()[:, 2]
    assert steps.sum() == pytest.approx(5, abs=0.06)
    assert steps.min() > -1e-3


def test_a_turn_on_the_spot_is_a_skill():
    skill = sp.learn(taught(lambda s, _: 0 * ease(s) + HOME, turns=lambda s, _: ease(s) * [2, 0, 0]))
    assert degrees_between(skill.orientations(0), skill.orientations(1)) == pytest.approx(np.degrees(2), abs=1)


def test_an_angle_that_the_demonstrations_leave_free_stays_free():
    demos = taught(
        lambda s, rng: simulated.push_path(s, HOME + rng.normal(0, 0.05, 3)),
        count=7,
        turns=lambda s, rng: 0 * ease(s) + rng.normal(0, [0.01, 0.01, 0.7]),
    )
    skill = sp.learn(demos)
    roll, pitch, yaw = np.sqrt(np.diag(skill.covariance(1.0))[3:6])
    assert len(skill.routes) == 1
    assert max(roll, pitch) < 0.06 < 0.4 < yaw


@pytest.mark.parametrize("count", [2, 4, 6, 10])
def test_left_and_right_are_two_routes_and_never_their_average(count):
    rng = np.random.default_rng(count)
    skill = sp.learn([push(rng, scatter=0.02, detour=0.12 * SIDE * (-1) ** i) for i in range(count)])
    assert [example.route for example in skill.demonstrations] == [0, 1] * (count // 2)
    middle = simulated.push_path(np.array([0.3]))[0]
    assert distances(middle, skill.condition(start=HOME).positions()) > 0.07
    for side in (-1, 1):
        chosen = skill.condition(via=[middle + 0.1 * side * SIDE])
        assert chosen.demonstrations is skill.demonstrations
        assert distances(chosen.positions(), skill.routes[(1 - side) // 2].positions).max() < 0.06


def routes_of(demos):
    return [example.route for example in sp.learn(demos).demonstrations]


@pytest.mark.parametrize("starts", [0.01, 0.08])
@pytest.mark.parametrize(("left", "right"), [(2, 2), (3, 3), (4, 4), (5, 1)])
def test_narrow_splits_are_mostly_found(left, right, starts):
    rng = np.random.default_rng(0)
    sides, expected = [0.06] * left + [-0.06] * right, [0] * left + [1 if right > 1 else None] * right
    assert sum(routes_of(simulated.reaches(rng, sides, 0.01, starts)) == expected for _ in range(10)) >= 8


@pytest.mark.parametrize("starts", [0.01, 0.08])
def test_wide_scatter_is_seldom_taken_for_routes(starts):
    rng = np.random.default_rng(0)
    counts = [3, 4, 6, 8] * 40
    assert np.mean([routes_of(simulated.reaches(rng, [0] * n, 0.03, starts)) != [0] * n for n in counts]) < 0.08


def test_three_routes_and_an_outlier_among_many_demonstrations():
    demos = simulated.reaches(np.random.default_rng(0), [-0.15, 0, 0.15] * 12 + [0.4], starts=0.05)
    assert routes_of(demos) == [0, 1, 2] * 12 + [None]


def test_a_free_angle_does_not_hide_two_routes():
    rng = np.random.default_rng(0)
    demos = [
        sp.Demonstration(demo.times, demo.positions, Rotation.from_rotvec(0 * demo.positions + [0, 0, yaw]).as_quat())
        for demo, yaw in zip(simulated.reaches(rng, [0.07, -0.07] * 3), rng.normal(0, 0.7, 6))
    ]
    assert routes_of(demos) == [0, 1] * 3


def test_turning_left_and_turning_right_are_two_routes():
    ways = iter([1, -1] * 3)
    skill = sp.learn(taught(lambda s, _: ease(s) * [0.3, 0, 0], 6, turns=lambda s, _: ease(s) * [0, 0, 3 * next(ways)]))
    assert [route.velocities[50, 5] > 0 for route in skill.routes] == [True, False]


@pytest.mark.parametrize("seed", range(12))
def test_varied_starts_make_neither_routes_nor_outliers(seed):
    skill = sp.learn(pushes(2 + seed % 6, seed, scatter=0.15, oriented=seed % 2))
    assert {example.route for example in skill.demonstrations} == {0}


@pytest.mark.parametrize("fault", ["detour", "cut short", "backwards"])
def test_an_outlier_is_named_and_leaves_the_skill_as_it_was(fault):
    good, odd = pushes(5), push(np.random.default_rng(9), detour=[0, 0, 0.3 * (fault == "detour")])
    positions = {"detour": odd.positions, "cut short": odd.positions[:120], "backwards": odd.positions[::-1]}[fault]
    skill = sp.learn([sp.Demonstration(odd.times[: len(positions)], positions, name="slip.csv"), *good])
    assert "slip.csv is an outlier and was left out" in skill.notes
    np.testing.assert_allclose(skill.mean(), sp.learn(good).mean(), atol=1e-9)


@pytest.mark.parametrize(("count", "width"), [(3, 0.13), (6, 0.13), (6, 0.25)])
def test_knowing_the_clutter_at_least_halves_the_error(count, width):
    demos, scenes = simulated.cluttered_reaches(np.random.default_rng(count), count, width)
    plain, weighted = (
        distances(sp.learn(demos, scenes=known).positions(), simulated.free_reach(PHASES)).mean()
        for known in (None, scenes)
    )
    assert weighted < plain / 2


def test_a_table_under_every_demonstration_changes_little():
    table = sp.Scene([sp.Box((2, 2, 0.1), pose=sp.Pose((0, 0, 0.05)))])
    assert distances(sp.learn(pushes(), scenes=table).positions(), sp.learn(pushes()).positions()).max() < 0.015


def test_a_gripper_follows_the_arms_clock():
    rng = np.random.default_rng(0)
    demos = []
    for _ in range(5):
        times, s = clock(rng, unevenness=0.1)
        demos.append(sp.Demonstration(times, simulated.push_path(s), channels={"grip": 80.0 * (s > 0.75)}))
    for skill in (sp.learn(demos), sp.learn(demos).condition(start=HOME + 0.1, duration=20)):
        closing = PHASES[np.abs(skill.channel("grip", PHASES) - 40) < 39]
        assert np.abs(skill.positions(closing) - simulated.push_path(np.array([0.75]))).max() < 0.012


def test_learning_does_not_depend_on_the_frame():
    world = sp.Pose([3, -2, 1], [0.2, -0.5, 0.1, 0.8])
    here, there = (
        sp.learn(sp.Demonstration(demo.times, pose.apply(demo.positions)) for demo in pushes())
        for pose in (sp.Pose(), world)
    )
    np.testing.assert_allclose(there.positions(), here.place(world).positions(), atol=0.001)
    np.testing.assert_allclose(there.covariance(), here.place(world).covariance(), atol=1e-4)


def test_a_skill_survives_pickling_and_prints_what_it_holds():
    skill = sp.learn(pushes(oriented=True))
    expected = skill.condition(start=HOME).mean()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(skill)).condition(start=HOME).mean(), expected)
    assert repr(skill).startswith(f"Skill from 6 demonstrations: poses, {skill.duration:.1f} s")


def test_printing_sums_up_the_idle_ends_and_keeps_other_notes():
    t = np.linspace(0, 8, 801)
    demos = [sp.Demonstration(t, simulated.push_path(np.clip((t - idle) / 5, 0, 1))) for idle in (1, 2, 3)]
    demos.append(sp.Demonstration(t, np.where(t[:, None] == 4, np.nan, simulated.push_path(t / 8)), name="holed"))
    skill = sp.learn(demos)
    printed = [line for line in repr(skill).splitlines() if "note:" in line]
    assert sum("idle" in note for note in skill.notes) == 4
    assert len(printed) == 2
    assert f"idle ends of 4 demonstrations, by up to {8 - demos[0].duration:.2f} s" in printed[0]
    assert "holed" in printed[1]


@pytest.mark.parametrize(
    ("demos", "options", "message"),
    [
        ([], {}, "one or more Demonstration"),
        ("demos/", {}, "load_demonstrations"),
        (pushes(1) * 501, {}, "limit is 500"),
        (pushes(1) + pushes(1, oriented=True), {}, "all or none"),
        (pushes(1) + pushes(1, objects={"cup": sp.Pose()}), {}, "same objects"),
        (pushes(2), {"scenes": [None]}, "each of the 2"),
        (pushes(2), {"order": 4}, "order must be"),
    ],
)
def test_bad_input_is_refused(demos, options, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.learn(demos, **options)


def test_the_real_box_skill_is_one_route_that_narrows_in_the_slide(data):
    skill = sp.learn(sp.load_demonstrations(data / "demos/jaco6_box"))
    assert {example.route for example in skill.demonstrations} == {0}
    assert skill.routes[0].spreads[55:].max() < 0.1 * skill.routes[0].spreads[0]
