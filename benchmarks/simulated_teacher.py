"""A simulated teacher, whose hand points down and goes from rest to rest. Metres, radians and seconds."""

import numpy as np
from scipy.spatial.transform import Rotation

import skillplan as sp

UP = np.array([0.0, 0.0, 1.0])
_DOWN = Rotation.from_quat((1.0, 0.0, 0.0, 0.0))
_RATE = 50  # Hz
_NOISE = 1e-4  # m


def placed(position, heading=0.0):
    """An upright pose."""
    return sp.Pose(position, Rotation.from_euler("z", heading).as_quat())


class Teacher:
    """Each call adds to the recording. Whatever is in `held` moves with the hand."""

    def __init__(self, position, command=None, objects=(), heading=0.0):
        self._hand, self._commands = [np.array([*position, heading])], [command]
        self._objects = {shape.name: [shape.pose] for shape in objects}
        self.held = ()

    def go(self, position, seconds, heading=None):
        first = self._hand[-1]
        last = np.array([*position, first[3] if heading is None else heading])
        return self._add(first + _eased(seconds)[:, None] * (last - first), None)

    def by(self, offset, seconds):
        return self.go(self._hand[-1][:3] + offset, seconds)

    def grip(self, command, held=(), seconds=0.8):
        """Stand still while the gripper acts, and a little longer."""
        first, shares = self._commands[-1], np.append(_eased(seconds), np.ones(_RATE // 5))
        self._add(np.tile(self._hand[-1], (len(shares), 1)), first + shares * (command - first))
        self.held = held
        return self

    def _add(self, rows, commands):
        into_hand = placed(self._hand[-1][:3], self._hand[-1][3]).inverse()
        for name, poses in self._objects.items():
            in_hand = into_hand @ poses[-1]
            poses += [placed(row[:3], row[3]) @ in_hand if name in self.held else poses[-1] for row in rows]
        self._hand += list(rows)
        self._commands += [self._commands[-1]] * len(rows) if commands is None else list(commands)
        return self

    def demonstration(self, channel=None, *, objects="tracked", oriented=True, seed=0):
        """`objects` are "tracked" in every row, given by their "first" poses, or "unnamed"."""
        hand, rng = np.array(self._hand), np.random.default_rng(seed)
        turns = Rotation.from_rotvec(np.outer(hand[:, 3], UP)) * _DOWN
        tracks = {
            name: np.array([[*pose.position, *pose.orientation] for pose in poses])
            if objects == "tracked"
            else poses[0]
            for name, poses in self._objects.items()
            if objects != "unnamed"
        }
        return sp.Demonstration(
            np.arange(len(hand)) / _RATE,
            hand[:, :3] + rng.normal(0, _NOISE, (len(hand), 3)),
            turns.as_quat() if oriented else None,
            channels={channel: np.array(self._commands, dtype=float)} if channel else {},
            objects=tracks,
        )


def _eased(seconds):
    u = np.linspace(0, 1, round(seconds * _RATE) + 1)[1:]
    return u**3 * (10 - 15 * u + 6 * u * u)
