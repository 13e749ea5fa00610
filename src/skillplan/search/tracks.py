"""Free joint tracks through a list of tool poses, on every branch of the inverse kinematics."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from skillplan.collision.checker import Checker
from skillplan.collision.probe import Workspace, enter
from skillplan.failure import Failure
from skillplan.geometry.arrays import Floats, Ints
from skillplan.jit import kernel, working_time
from skillplan.search.ik import follow, reach_pose
from skillplan.search.joint_space import PACE, joint_table, sampling_range, wound_toward
from skillplan.search.obstruction import Obstruction
from skillplan.search.retraction import retract

_EXACT, _NEARLY_EXACT = 5e-5, 5e-4  # weighted m: the least leeway at first, and once the first batches have failed
_FIRST_SEEDS, _MOST_SEEDS = 8, 64  # in a batch; the number doubles
_KEPT = 4  # tracks that end a batch
_NEARBY = 1.0  # rad or m; if no joint moves farther to enter a track, no other branch is much nearer
_SAME = 0.05  # rad or m within which two entries count as one
_IK_STEPS, _PUSHES = 40, 8
_BEYOND = 5e-4  # m past its margin to which a contact is pushed
_SWERVE = 0.005  # weighted m by which the tool may stray, half way between two poses


def tracks(
    checker: Checker,
    near: Floats,
    wanted: Floats,
    weights: Floats,
    leeway: Floats,
    modes: Ints,
    margins: Floats,
    rng: np.random.Generator,
    deadline: float,
    name: str,
) -> Iterator[Floats | Failure]:
    """Batches of continuous tracks (C, P, joints) through wanted poses (P, 10), least travel from `near` first.

    A batch that finds nothing yields the best failure so far. There is always one batch. The batches end at `deadline`,
    a reading of `working_time`, or once the poses are plainly out of reach or hold the hand inside an obstacle.

    Args:
        weights: (P, 6, 6) turn each pose's error into metres.
        leeway: (P,) weighted metres by which each pose may be missed.
        modes: (P,) the checker's mode at each pose.
        margins: (P, checks) the least distances.
        name: what the poses are, as in "The goal".
    """
    robot, dofs = checker.robot, len(near)
    table, leeway = joint_table(robot), np.maximum(leeway, _EXACT)
    poses = wanted, weights, leeway, modes, margins, margins + _BEYOND
    scratch = np.empty((dofs + 1, 6)), np.empty((dofs + 1, dofs + 1)), np.empty(dofs)
    obstruction = Obstruction(checker, wanted, weights, leeway, modes, margins, name)

    def track_from(entry: Floats) -> list[Floats]:
        track = np.empty((len(wanted), dofs))
        track[0] = entry
        passed, miss = _track(checker.space, table, *poses, *scratch, track)
        if passed < len(wanted):
            obstruction.note(passed, miss, scratch[2])
            return []
        return [] if obstruction.encloses(track[0]) else [track]

    found = track_from(near)
    if found and np.abs(found[0][0] - near).max() < _NEARBY:
        yield found[0][None]
        found = []
    offered, count = np.empty((0, dofs)), _FIRST_SEEDS
    while True:
        paths, errors = follow(robot, _seeds(table, near, count, rng), wanted[:1], weights[:1], _IK_STEPS)
        best = errors.argmin()
        if errors[best, 0] > leeway[0]:
            obstruction.note(0, errors[best, 0], paths[best, 0])
        entries = paths[errors <= leeway[0]]
        # Other windings of a joint that turns more than once come last, and only when the first batches did not serve.
        wound = wound_toward(table, entries, near)
        entries = wound if count < _MOST_SEEDS else np.vstack([wound, entries - robot.whole_turns(entries - near)])
        for entry in _in_order(table, entries, near, [track[0] for track in found], offered):
            found += track_from(entry)
            if len(found) >= _KEPT or working_time() > deadline:
                break
        if found:
            batch = np.array(found)
            travel = np.abs(batch[:, 0] - near) + np.abs(batch[:, 1:] - batch[:, :-1]).sum(axis=1)
            yield batch[np.square(travel * table[PACE]).sum(axis=1).argsort()]
            offered, found = np.vstack([offered[-_MOST_SEEDS:], batch[:, 0]]), []
        else:
            yield obstruction.failure(count)
        if working_time() > deadline or (not len(offered) and obstruction.is_final):
            return
        count = min(2 * count, _MOST_SEEDS)
        if count == _MOST_SEEDS and not len(offered):
            np.maximum(leeway, _NEARLY_EXACT, out=leeway)


def _seeds(table: Floats, near: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Spread evenly within the limits, except that the first half lie closer to `near`."""
    lower, upper = sampling_range(table, near)
    seeds = lower + (upper - lower) * rng.random((count, len(near)))
    seeds[: count // 2] += (near - seeds[: count // 2]) * 0.6
    return seeds


def _in_order(table: Floats, entries: Floats, near: Floats, taken: list[Floats], offered: Floats) -> Floats:
    """Nearest first, without repeats of each other or of `taken`, and with repeats of `offered` at the end."""
    entries = np.vstack([*taken, entries[np.square((entries - near) * table[PACE]).sum(axis=1).argsort()]])
    same = np.abs(entries[:, None] - np.vstack([entries, offered])).max(axis=2) < _SAME
    first = ~np.tril(same[:, : len(entries)], -1).any(axis=1)
    first[: len(taken)] = False
    old = same[:, len(entries) :].any(axis=1)
    return np.vstack([entries[first & ~old], entries[first & old]])


@kernel
def _track(
    space: Workspace,
    table: Floats,
    wanted: Floats,
    weights: Floats,
    leeway: Floats,
    modes: Ints,
    margins: Floats,
    aims: Floats,
    rows: Floats,
    system: Floats,
    stopped: Floats,
    track: Floats,
) -> tuple[int, float]:
    """Fill `track` from the seed in its first row. Returns how many poses were passed, and the miss at the next.

    `stopped` then holds the configuration that came nearest to that pose. An infinite miss is a jump between branches.
    """
    joints, frames = space.arm.joints, space.frames
    for i in range(len(wanted)):
        q, before = track[i], track[max(i - 1, 0)]
        for dof in range(len(q)):
            q[dof] = before[dof]
        enough = 0.7 * leeway[i] if i else 0.0  # near a singularity, the leeway spares the joints a wild turn
        apart = reach_pose(joints, table, wanted[i], weights[i], 0, 0.0, frames, rows, system, q)
        miss = reach_pose(joints, table, wanted[i], weights[i], _IK_STEPS, enough, frames, rows, system, q)
        for dof in range(len(q)):
            stopped[dof] = q[dof]
        enter(space, modes[i])
        if miss > leeway[i] or not retract(
            space, table, wanted[i], weights[i], leeway[i], margins[i], aims[i], _PUSHES, rows, system, q
        ):
            return i, miss
        for dof in range(len(q)):
            stopped[dof] = (q[dof] + before[dof]) / 2
        midway = reach_pose(joints, table, wanted[i], weights[i], 0, 0.0, frames, rows, system, stopped)
        if midway > apart + leeway[i] + _SWERVE:
            return i, math.inf
    return len(wanted), 0.0
