"""Simulated demonstrations whose truth is known."""

import numpy as np
from scipy.spatial.transform import Rotation

import skillplan as sp

PHASES = np.linspace(0, 1, 201)
HOME, HANDLE, PUSHED = np.array([0.2, -0.4, 0.35]), np.array([0.5, 0.0, 0.15]), np.array([0.65, 0.0, 0.15])
ABOVE, BUTTON = np.array([0.35, 0.0, 0.5]), np.array([0.5, 0.0, 0.3])


def ease(s, begin=0.0, end=1.0):
    """The minimum-jerk rise from 0 to 1, as a column."""
    x = np.clip((s - begin) / (end - begin), 0, 1)[:, None]
    return x**3 * (10 - 15 * x + 6 * x * x)


def bump(s, begin=0.0, end=1.0):
    return np.sin(np.pi * ease(s, begin, end)) ** 2


def clock(rng, samples=300, seconds=5.0, unevenness=0.05):
    """Times, and the uneven progress of a teacher."""
    u = np.linspace(0, 1, samples)
    wobble = rng.uniform(-unevenness, unevenness, 2) @ np.sin(np.pi * np.outer([1, 2], u))
    return u * seconds * (1 + 3 * rng.uniform(-unevenness, unevenness)), u + wobble


def push_path(s, start=HOME):
    """Reach a handle in an arc, then push it along x."""
    return (
        start
        + (HANDLE - start) * ease(s, 0, 0.6)
        + [0, 0, 0.06] * bump(s, 0, 0.6)
        + (PUSHED - HANDLE) * ease(s, 0.55, 1)
    )


def push(rng, *, scatter=0.08, oriented=False, detour=(0, 0, 0), samples=300, **extras):
    times, s = clock(rng, samples)
    positions = push_path(s, HOME + rng.normal(0, scatter, 3)) + rng.normal(0, 0.002, 3) * ease(s, 0, 0.6)
    positions += (rng.normal(0, 0.015, 3) + detour) * bump(s, 0, 0.6)
    turns = rng.normal(0, 2 * scatter, 3) * (1 - ease(s, 0, 0.6)) + [0, 1.0, 0] * ease(s, 0, 0.6)
    return sp.Demonstration(times, positions, Rotation.from_rotvec(turns).as_quat() if oriented else None, **extras)


def pushes(count=6, seed=0, **options):
    rng = np.random.default_rng(seed)
    return [push(rng, name=f"push {i}", **options) for i in range(count)]


def reaches(rng, sides, scatter=0.01, starts=0.01):
    """50 cm reaches that swerve sideways by each of `sides` metres, with deviations of `scatter` and of `starts`."""
    demos, width = [], rng.uniform(0.2, 0.45)
    for side in sides:
        times, s = clock(rng, 200)
        along, apex = ease(s), rng.normal(0.5, 0.03)
        swerve = np.sin(np.pi * along) ** 0.5 * np.exp(-(((along - apex) / width) ** 2))
        start = rng.normal(0, starts, 3) * (1 - along) ** rng.uniform(0.85, 1.15)
        wander = rng.normal(0, scatter, 3) * np.sin(np.pi * along)
        wander += rng.normal(0, scatter, 3) * np.sin(2 * np.pi * along) / 2
        end = rng.normal([0.5, 0, 0], 0.004) * along
        demos.append(sp.Demonstration(times, start + end + wander + [0, side, 0] * swerve))
    return demos


def presses(rng, ends, sides=None, oriented=False):
    """From varied starts, swerve by each of `sides` metres to a button, press it, and leave for each of `ends`."""
    demos = []
    for end, side in zip(ends, np.zeros(len(ends)) if sides is None else sides):
        times, s = clock(rng, 400, 8.0)
        start, button = rng.normal(ABOVE, 0.05), rng.normal(BUTTON, 0.002)
        reach, leave = ease(s, 0, 0.3), ease(s, 0.45, 1)
        positions = start + (button - start) * reach + (end - button) * leave
        positions += [0, side, 0] * bump(s, 0, 0.3) + [0, 0, -0.02] * bump(s, 0.3, 0.45)
        turns = rng.normal(0, 0.15, 3) * (1 - reach) + rng.normal(0, 0.005, 3) + rng.normal(0, 0.15, 3) * leave
        demos.append(sp.Demonstration(times, positions, Rotation.from_rotvec(turns).as_quat() if oriented else None))
    return demos


def pick_and_place(rng, cup, shelf, **others):
    """From home to just above the cup, close the gripper, carry it to the shelf, open, and lift off."""
    times, s = clock(rng, 400, 10.0)
    grasp, release = cup.apply([0.03, 0, 0.05]), shelf.apply([0, 0.04, 0.08])
    start = HOME + rng.normal(0, 0.02, 3)
    positions = start + (grasp - start) * ease(s, 0, 0.3) + (release - grasp) * ease(s, 0.4, 0.75)
    positions += [0, 0, 0.1] * (bump(s, 0.4, 0.75) + ease(s, 0.85, 1)) + rng.normal(0, 0.001, 3)
    gripper = 1.0 * ((s > 0.35) & (s < 0.8))
    return sp.Demonstration(
        times, positions, channels={"gripper": gripper}, objects={"cup": cup, "shelf": shelf, **others}
    )


def pose_near(rng, position, scatter=0.08, yaw=0.5):
    return sp.Pose(
        position + rng.uniform(-scatter, scatter, 3), Rotation.from_rotvec([0, 0, rng.uniform(-yaw, yaw)]).as_quat()
    )


def free_reach(s):
    return HOME + (PUSHED - HOME) * ease(s) + [0, 0, 0.05] * bump(s)


def cluttered_reaches(rng, count=6, width=0.13):
    """Reaches that each lift over a ball somewhere on `free_reach`, and their scenes."""
    demos, scenes = [], []
    for where in rng.permutation(np.linspace(0.25, 0.75, count)):
        times, s = clock(rng)
        free, along = free_reach(s), ease(s)[:, 0]
        centre, radius = free[np.argmin(np.abs(along - where))], rng.uniform(0.03, 0.05)
        lift = np.exp(-(((along - where) / width) ** 2))[:, None] * [0, 0, radius + 0.05]
        demos.append(sp.Demonstration(times, free + lift + rng.normal(0, 0.002, 3)))
        scenes.append(sp.Scene([sp.Sphere(radius, pose=sp.Pose(centre))]))
    return demos, scenes


def distances(points, path):
    """From each point to the nearest segment of a path."""
    steps, offsets = np.diff(path, axis=0), np.atleast_2d(points)[:, None] - path[:-1]
    along = np.clip((offsets * steps).sum(axis=2) / ((steps**2).sum(axis=1) + 1e-18), 0, 1)
    return np.linalg.norm(offsets - along[..., None] * steps, axis=2).min(axis=1)


def degrees_between(a, b):
    return np.degrees((Rotation.from_quat(a) * Rotation.from_quat(b).inv()).magnitude())
