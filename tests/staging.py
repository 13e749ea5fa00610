"""Simulated teachers for whole tasks, with the hand pointing down."""

import numpy as np
from scipy.spatial.transform import Rotation

import skillplan as sp

RATE, OPEN = 50, 0.04
DOWN = np.array([1.0, 0, 0, 0])
UP, HOME = np.array([0, 0, 1.0]), np.array([0.3, -0.3, 0.3])
TABLE = sp.Box((1.6, 1.6, 0.04), pose=sp.Pose((0.2, -0.1, -0.02)), name="table")
PICK, PLACE = np.array([0.40, -0.20, 0.0]), np.array([0.40, 0.15, 0.0])
GRASP = 0.06 * UP  # the tool, from the foot of a block


def yaw(angle):
    return Rotation.from_euler("z", angle).as_quat()


def block(foot, name="block", angle=0.0, width=0.04, mass=None):
    return sp.Box((width, width, 0.08), pose=sp.Pose(foot + 0.04 * UP, yaw(angle)), name=name, mass=mass)


def pad(foot, angle=0.0, name="pad"):
    return sp.Box((0.1, 0.1, 0.02), pose=sp.Pose(foot + 0.01 * UP, yaw(angle)), name=name)


def wall(height=0.2):
    return sp.Box((0.4, 0.02, height), pose=sp.Pose((0.42, -0.03, height / 2)), name="wall")


class Teacher:
    """Moves from rest to rest. Whatever it is told to take along moves with the tool."""

    def __init__(self, *objects, start=HOME):
        self.rows, self.shut = [np.array(start, float)], [0.0]
        self.tracks = {shape.name: [np.array(shape.pose.position + shape.pose.orientation)] for shape in objects}

    def go(self, to=None, seconds=1.0, *, by=None, shut=None, taking=()):
        start, was = self.rows[-1], self.shut[-1]
        step = np.zeros(3) if to is None and by is None else np.asarray(by) if to is None else to - start
        firsts = {name: track[-1] for name, track in self.tracks.items()}
        for share in 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, round(RATE * seconds) + 1)[1:]):
            self.rows.append(start + share * step)
            self.shut.append(was if shut is None else was + share * (shut - was))
            for name, track in self.tracks.items():
                track.append(firsts[name] + np.pad(share * step, (0, 4)) * (name in taking))
        return self

    def pick(self, foot, name="block"):
        return (
            self.go(foot + GRASP + 0.1 * UP, 2).go(foot + GRASP).go(shut=1, seconds=0.5).go(by=0.1 * UP, taking=[name])
        )

    def put(self, foot, name="block"):
        self.go(foot + GRASP + 0.1 * UP, 2, taking=[name]).go(foot + GRASP, taking=[name])
        return self.go(shut=0, seconds=0.5).go(by=0.1 * UP)

    def demonstration(self, objects="tracked", channel="finger", levels=(OPEN, 0.02), noise=1e-4, seed=0):
        rng, count = np.random.default_rng(seed), len(self.rows)
        tracks = {
            name: track + np.pad(rng.normal(0, noise, (count, 3)), ((0, 0), (0, 4)))
            for name, track in self.tracks.items()
        }
        firsts = {name: sp.Pose(track[0][:3], track[0][3:]) for name, track in self.tracks.items()}
        return sp.Demonstration(
            np.arange(count) / RATE,
            self.rows + rng.normal(0, noise, (count, 3)),
            np.tile(DOWN, (count, 1)),
            channels={channel: np.interp(self.shut, (0, 1), levels)} if channel else None,
            objects={"tracked": tracks, "first": firsts, None: None}[objects],
        )


def block_onto_pad(pick=PICK, place=PLACE):
    """The teacher, and the scene."""
    things = block(pick), pad(place)
    return Teacher(*things).pick(pick).put(place + 0.02 * UP), sp.Scene([TABLE, *things])


def pose_in(scene, name):
    return scene.obstacles[scene.index(name)].pose


def left_at(result, name):
    """Where a plan or a verdict leaves an obstacle."""
    return np.array(pose_in(result.scene_at(result.trajectory.duration), name).position)
