"""From the inertias of links and held shapes to one body for each frame, and whether they can be believed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from skillplan.geometry.arrays import Floats, Records
from skillplan.geometry.pose import Pose
from skillplan.geometry.shapes import Box, Cylinder, Shape, SimpleShape, Sphere, simple_shapes
from skillplan.robot.dynamics import BODY, Dynamics
from skillplan.robot.kinematics import PRISMATIC

if TYPE_CHECKING:
    from skillplan.robot.robot import Robot

_POSES = 200  # at which the unloaded arm is weighed against its efforts
_MOSTLY = 2 / 3  # no real arm is too weak to hold itself up in this share of its poses

Part = tuple[int, float, Floats, Floats]  # its row, its mass, and its centre and tensor in that row's frame


def build_dynamics(robot: Robot) -> Dynamics:
    """Efforts are not checked if inertias are missing, or if the files contradict each other.

    Inertias that merely look like placeholders are still used, unless they could block a motion.
    """
    joints, inertias = robot.joints, robot.description.inertias
    links = [
        _placed(*robot.mounts[link], inertia.mass, np.array(inertia.centre), np.array(inertia.tensor))
        for link, inertia in inertias.items()
    ]
    bodies = _merged(len(joints), links)
    chain = _chain_rows(joints)
    solid = {robot.mounts[link].row for link in robot.description.solids}
    missing = not bodies["mass"][chain].any() or any(bodies["mass"][row] == 0 for row in solid.intersection(chain))
    heaviest = {
        robot.mounts[link].row: inertias[link] for link in sorted(inertias, key=lambda name: inertias[name].mass)
    }
    tensors = Counter(heaviest[row].tensor for row in chain if row in heaviest and np.any(heaviest[row].tensor))
    copied = max(tensors.values(), default=0) > max(len(chain) / 2, 2)

    max_effort = robot.limits.max_effort
    overloaded = 0.0
    if not missing and np.isfinite(max_effort).any():
        weights = Dynamics(joints, bodies, max_effort, True).holding_torques(_random_poses(robot))
        overloaded = float((np.abs(weights) > max_effort).mean(axis=0).max())
    unchecked = missing or overloaded > (0 if copied else _MOSTLY)

    row, tool = robot.mounts[robot.tool]
    held = [part for shape in robot.held for part in _held_parts(row, tool, shape)]
    return Dynamics(
        joints,
        _merged(len(joints), links + held) if held else bodies,
        np.full_like(max_effort, np.inf) if unchecked else max_effort,
        not (unchecked or copied),
    )


def _chain_rows(joints: Records) -> list[int]:
    rows = [int(joints["parent"][-1])]
    while joints["parent"][rows[-1]] > 0:
        rows.append(int(joints["parent"][rows[-1]]))
    return rows


def _random_poses(robot: Robot) -> Floats:
    turning = np.ones(len(robot.joint_names), bool)
    turning[robot.joints["dof"][robot.joints["kind"] == PRISMATIC]] = False
    lower = np.where(np.isfinite(robot.lower), robot.lower, -math.pi * turning)
    upper = np.where(np.isfinite(robot.upper), robot.upper, lower + 2 * math.pi * turning)
    return np.random.default_rng(0).uniform(lower, upper, (_POSES, len(lower)))


def _placed(row: int, pose: Pose, mass: float, centre: Floats, tensor: Floats) -> Part:
    axes = np.array(pose.frame[:3])
    return row, mass, pose.apply(centre), axes.T @ tensor @ axes


def _merged(rows: int, parts: list[Part]) -> Records:
    bodies = np.zeros(rows, BODY)
    for row, mass, centre, _ in parts:
        bodies["mass"][row] += mass
        bodies["centre"][row] += mass * centre
    bodies["centre"] /= np.maximum(bodies["mass"], 1e-300)[:, None]
    for row, mass, centre, tensor in parts:
        arm = centre - bodies["centre"][row]
        bodies["tensor"][row] += tensor + mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return bodies


def _held_parts(row: int, tool: Pose, shape: Shape) -> Iterator[Part]:
    """A compound's mass is shared as its leaves state, or else by their volume."""
    if not shape.mass:
        return
    leaves = simple_shapes(shape)
    solids = [_solid(leaf) for leaf in leaves]
    stated = [leaf.mass for leaf in leaves if leaf.mass]
    shares = stated if len(stated) == len(leaves) else [max(volume, 1e-12) for volume, _, _ in solids]
    for leaf, share, (_, centre, spread) in zip(leaves, shares, solids):
        mass = shape.mass * share / sum(shares)
        yield _placed(row, tool @ leaf.pose, mass, centre, mass * np.diag(spread.sum() - spread))


def _solid(shape: SimpleShape) -> tuple[float, Floats, Floats]:
    """The volume, the centre and the variance along each axis of a uniform solid. A mesh counts as its box."""
    if isinstance(shape, Sphere):
        return 4 / 3 * math.pi * shape.radius**3, np.zeros(3), np.full(3, shape.radius**2 / 5)
    if isinstance(shape, Cylinder):
        across = shape.radius**2
        return math.pi * across * shape.length, np.zeros(3), np.array([across / 4, across / 4, shape.length**2 / 12])
    corners = np.outer([-0.5, 0.5], shape.size) if isinstance(shape, Box) else shape.vertices
    low, high = corners.min(axis=0), corners.max(axis=0)
    return float(np.prod(high - low)), (low + high) / 2, (high - low) ** 2 / 12
