"""Faults of raw recordings: each gives the skill of the clean recording, or a message that names the cause."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skill.simulated import degrees_between, distances, pushes

import skillplan as sp

CLEAN = pushes(4, oriented=True)
EPOCH = 1_760_000_000


def rows_of(demo):
    return np.c_[demo.times, demo.positions, demo.orientations]


def from_rows(rows):
    return sp.Demonstration(rows[:, 0], rows[:, 1:4], rows[:, 4:])


def changed(rows, where, values):
    rows[where] = values
    return rows


def in_bursts(rows):
    """Stamped on arrival, three at a time, microseconds apart."""
    index = np.arange(len(rows))
    return changed(rows, np.s_[:, 0], rows[index // 3 * 3, 0] + 2e-6 * (index % 3))


def with_idle_ends(rows, noise=0.0):
    lead, tail = np.tile(rows[0], (120, 1)), np.tile(rows[-1], (200, 1))
    lead[:, 0], tail[:, 0] = np.arange(-120, 0) / 60, rows[-1, 0] + np.arange(1, 201) / 60
    rows = np.r_[lead, rows, tail]
    rows[:, 1:4] += np.random.default_rng(0).normal(0, noise, (len(rows), 3))
    return rows


FAULTS = {
    "Unix seconds": (lambda rows: rows + np.r_[EPOCH, np.zeros(7)], None),
    "Unix milliseconds": (lambda rows: changed(rows, np.s_[:, 0], (rows[:, 0] + EPOCH) * 1e3), "milliseconds"),
    "Unix nanoseconds": (lambda rows: changed(rows, np.s_[:, 0], (rows[:, 0] + EPOCH) * 1e9), "nanoseconds"),
    "nanoseconds from zero": (lambda rows: changed(rows, np.s_[:, 0], rows[:, 0] * 1e9), "nanoseconds"),
    "an unset stamp": (lambda rows: changed(rows + np.r_[EPOCH, np.zeros(7)], (50, 0), 0), "unset"),
    "repeated rows": (lambda rows: rows.repeat(2, axis=0), "repeated"),
    "stamps in bursts": (in_bursts, "repeated"),
    "a coarse clock": (lambda rows: changed(rows, np.s_[:, 0], np.floor(rows[:, 0] * 20) / 20), "repeated"),
    "out of order": (lambda rows: np.random.default_rng(0).permutation(rows), "out of order"),
    "a gap": (lambda rows: np.delete(rows, np.s_[70:85], axis=0), None),
    "sign flips": (lambda rows: changed(rows, np.s_[::3, 4:], -rows[::3, 4:]), None),
    "scaled quaternions": (lambda rows: changed(rows, np.s_[:, 4:], 2 * rows[:, 4:]), None),
    "a NaN row": (lambda rows: changed(rows, 100, np.nan), "NaN"),
    "a zero quaternion": (lambda rows: changed(rows, np.s_[100, 4:], 0), "missing"),
    "a jump": (lambda rows: changed(rows, (90, 3), 0.6), "jumped"),
    "a jump at the start": (lambda rows: changed(rows, np.s_[0, 1:4], 0), "jumped"),
    "a jump at the end": (lambda rows: changed(rows, np.s_[-1, 1:4], 0), "jumped"),
    "a jump in orientation": (lambda rows: changed(rows, np.s_[90, 4:], [1, 0, 0, 0]), "jumped"),
    "idle ends": (with_idle_ends, "idle"),
}


@pytest.fixture(scope="module")
def clean():
    return sp.learn([from_rows(rows_of(demo)) for demo in CLEAN])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_recording_gives_the_clean_skill(clean, fault):
    spoil, report = FAULTS[fault]
    skill = sp.learn([from_rows(spoil(rows_of(demo))) for demo in CLEAN])
    # Clocks that are off by a sample shift the phase by as much, which is 5 mm at full speed.
    assert np.abs(skill.positions() - clean.positions()).max() < (0.008 if report == "repeated" else 0.003)
    assert distances(skill.positions(), clean.positions()).max() < 0.001
    assert degrees_between(skill.orientations(), clean.orientations()).max() < 1.5
    assert skill.duration == pytest.approx(clean.duration, rel=0.02)
    assert report is None or any(report in note for note in skill.notes)


def test_signs_may_differ_between_demonstrations(clean):
    flipped = [rows_of(demo) * np.r_[np.ones(4), np.full(4, (-1) ** i)] for i, demo in enumerate(CLEAN, 1)]
    skill = sp.learn(map(from_rows, flipped))
    assert degrees_between(skill.orientations(), clean.orientations()).max() < 1e-3
    np.testing.assert_allclose(skill.covariance(), clean.covariance(), atol=1e-8)


def test_idle_ends_are_found_through_sensor_noise():
    demo = from_rows(with_idle_ends(rows_of(CLEAN[0]), noise=5e-4))
    assert demo.duration == pytest.approx(CLEAN[0].duration, rel=0.08)
    assert not any("jumped" in repair for repair in demo.repairs)


def test_trimming_a_noisy_recording_costs_no_more_of_its_path_than_the_noise():
    t, rng = np.linspace(0, 10, 500), np.random.default_rng(0)
    stroke = (0.2 - 0.2 * np.cos(np.pi * np.clip((t - 1) / 8, 0, 1)))[:, None] * [1, 0, 0]
    demos = [sp.Demonstration(t, stroke + rng.normal(0, 0.002, stroke.shape)) for _ in range(10)]
    assert np.mean([demo.positions[-5:, 0] - demo.positions[:5, 0] for demo in demos]) > 0.394
    assert max(demo.duration for demo in demos) < 9.5


def test_a_slow_creep_a_turn_or_a_grasp_is_not_idle():
    t = np.linspace(0, 10, 1001)
    x = np.interp(t, [0, 4, 6, 10], [0, 0.01, 0.5, 0.5])[:, None] * [1, 0, 0]
    turn = Rotation.from_rotvec(np.interp(t, [7, 9], [0, 1])[:, None] * [0, 0, 1]).as_quat()
    assert sp.Demonstration(t, x).duration == pytest.approx(6, abs=0.25)
    assert sp.Demonstration(t, x, turn).duration == pytest.approx(9, abs=0.25)
    assert sp.Demonstration(t, x, channels={"grip": t > 8}).duration == pytest.approx(8, abs=0.25)


def test_a_clean_recording_needs_no_repair():
    assert from_rows(rows_of(CLEAN[0])).repairs == ()


def test_the_callers_arrays_are_never_changed():
    rows = changed(with_idle_ends(rows_of(CLEAN[0]))[::-1] * 1.0, 200, np.nan)
    arrays = [
        rows[:, 0].copy(),
        rows[:, 1:4].copy(),
        -2 * rows[:, 4:],
        rows[:, 1].copy(),
        np.linspace(0, 1, 5),
        np.ones(3),
    ]
    for array in arrays:
        array.flags.writeable = False
    skill = sp.learn(sp.Demonstration(*arrays[:3], channels={"grip": arrays[3]}))
    assert skill.condition(start=arrays[5]).positions(arrays[4])[0] == pytest.approx(1)


T, P = CLEAN[0].times, CLEAN[0].positions


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((T, 1000 * P), "millimetres"),
        ((1000 * T, P), "milliseconds"),
        ((0 * T, P), "same time stamp"),
        ((changed(T.copy(), -1, 1e6), P), "one stamp is wrong"),
        ((T, 0 * P), "no motion"),
        ((T, np.nan * P), "too few usable samples"),
        ((T[:1], P[:1]), "too few usable samples"),
        ((T[:0], P[:0]), "too few usable samples"),
        ((T, P[1:]), r"shape \(\d+, 2\) or \(\d+, 3\)"),
        ((T, P, P), "orientations of shape"),
        ((T, "path"), "array of numbers"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(sp.SkillplanError, match=message):
        sp.Demonstration(*arguments)
