"""The robot as users hold it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, checked_array
from skillplan.geometry.fixed import SetOnce, lock
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.rotations import quaternion_of
from skillplan.geometry.shapes import Shape
from skillplan.geometry.vectors import load_frame
from skillplan.robot.cells import Body, assemble, cached_cover, held_cover
from skillplan.robot.description import Description
from skillplan.robot.kinematics import tool_at_rest, world_frames
from skillplan.robot.tree import Mount, build_tree
from skillplan.storage import PathLike

# For joints whose files state none; a URDF never states an acceleration.
DEFAULT_VELOCITY = 1.0  # rad/s or m/s
DEFAULT_ACCELERATION = 5.0  # rad/s² or m/s²


class Robot(SetOnce):
    """A serial arm, from the root link to a tool link.

    Attributes:
        joint_names: the joints that are planned, from base to tool. Every joint array has this order.
        lower, upper, max_velocity, max_acceleration: (joints,) limits, in radians or metres.
        continuous: (joints,) which joints turn without end.
        base: the root link's pose in the world.
        rest: values of joints off the chain; those left out rest at zero, clamped to their limits.
        held: shapes that the tool carries, posed in the tool's frame.
    """

    _set_once = (
        "description",
        "tool",
        "base",
        "rest",
        "held",
        "joint_names",
        "lower",
        "upper",
        "max_velocity",
        "max_acceleration",
    )

    def __init__(
        self,
        description: Description,
        tool: str,
        *,
        base: Pose = IDENTITY,
        rest: Mapping[str, float] | None = None,
        held: tuple[Shape, ...] = (),
    ) -> None:
        if not isinstance(base, Pose):
            raise SkillplanError(f"base must be a skillplan.Pose, not {type(base).__name__}.")
        self.description, self.tool, self.base, self.rest, self.held = description, tool, base, dict(rest or {}), held
        self.joints, active, self.mounts = build_tree(description, tool, base, self.rest)
        self.mounts.update({shape.name: self.mounts[tool] for shape in held})
        self.joint_names = tuple(joint.name for joint in active)
        self.units = tuple("m" if joint.kind == "prismatic" else "rad" for joint in active)
        self.lower = np.array([joint.lower for joint in active], dtype=np.float64)
        self.upper = np.array([joint.upper for joint in active], dtype=np.float64)
        self.continuous = np.isinf(self.lower) & np.isinf(self.upper)
        self.max_velocity = np.nan_to_num([float(joint.max_velocity) for joint in active], posinf=DEFAULT_VELOCITY)
        self.max_acceleration = np.nan_to_num(
            [float(joint.max_acceleration) for joint in active], posinf=DEFAULT_ACCELERATION
        )
        lock(self.lower, self.upper, self.max_velocity, self.max_acceleration)

    @classmethod
    def from_urdf(
        cls,
        urdf: PathLike,
        tool: str,
        srdf: PathLike | None = None,
        *,
        limits: PathLike | None = None,
        base: Pose = IDENTITY,
        rest: Mapping[str, float] | None = None,
        packages: Mapping[str, PathLike] | None = None,
        xacro_args: Mapping[str, str] | None = None,
    ) -> Robot:
        """Read a URDF or xacro file.

        Args:
            tool: the link whose motion skills describe.
            srdf: says which links need no check against each other; worked out if absent.
            limits: MoveIt's joint_limits.yaml, which overrides the URDF.
            packages: folders for `package://` paths that are not found near the file.
        """
        from skillplan.formats.robots import read_description

        description = read_description(urdf, srdf=srdf, limits=limits, packages=packages, xacro_args=xacro_args)
        return cls(description, tool, base=base, rest=rest)

    def holding(self, shape: Shape) -> Robot:
        """This robot carrying one more shape, posed in the tool's frame. It is checked as a link of its name."""
        if not isinstance(shape, Shape):
            raise SkillplanError(f"A robot can hold a Box, Sphere, Cylinder or Mesh, not {type(shape).__name__}.")
        name = shape.name or f"held object {len(self.held) + 1}"
        if name in self.mounts:
            raise SkillplanError(f"The held object needs another name than {name!r}, which the robot already uses.")
        held = (*self.held, shape.named(name))
        return Robot(self.description, self.tool, base=self.base, rest=self.rest, held=held)

    @cached_property
    def body(self) -> Body:
        """The collision model, made on first use. A joint that moves no collision shape has its visual ones used."""
        collision = self.description.collision
        covered = {0, *(self.mounts[link].row for link in collision)} if collision else set()
        visual = {
            link: shapes for link, shapes in self.description.visual.items() if self.mounts[link].row not in covered
        }
        shapes = {**collision, **visual}
        covers = {link: cached_cover(geometry) for link, geometry in shapes.items()}
        covers |= {shape.name: held_cover(shape) for shape in self.held}
        row, tool = self.mounts[self.tool]
        return assemble(covers, self.mounts | {shape.name: Mount(row, tool @ shape.pose) for shape in self.held})

    def checked_joints(self, values: ArrayLike, name: str = "A joint position") -> Floats:
        """One finite value per joint."""
        q = checked_array(values, name, (None,))
        if len(q) != len(self.joint_names):
            names = self.joint_names
            raise SkillplanError(f"{name} needs {len(names)} values, not {len(q)}; the joints are: {listing(names)}.")
        return q

    def whole_turns(self, offsets: Floats) -> Floats:
        """Of joint offsets (..., joints), the nearest whole turns in radians; zero unless continuous."""
        turns: Floats = self.continuous * np.round(offsets / (2 * np.pi)) * 2 * np.pi
        return turns

    def tool_poses(self, joint_positions: ArrayLike) -> tuple[Floats, Floats]:
        """World positions (M, 3) and xyzw quaternions (M, 4) of the tool, for joint positions (M, joints)."""
        q = checked_array(joint_positions, "The joint positions", (None, len(self.joint_names)))
        positions, orientations = np.empty((len(q), 3)), np.empty((len(q), 4))
        for first in range(0, len(q), 1024):  # in blocks, whose Jacobians stay in the processor's cache
            rows = slice(first, first + 1024)
            positions[rows], orientations[rows], *_ = tool_at_rest(self.joints, q[rows])
        return positions, orientations

    def tool_pose(self, q: ArrayLike) -> Pose:
        """The tool in the world."""
        positions, orientations = self.tool_poses(self.checked_joints(q)[None])
        return Pose(positions[0], orientations[0])

    def jacobian(self, q: ArrayLike) -> Floats:
        """(6, joints): the tool's world-frame linear, then angular, velocity per unit joint rate."""
        jacobian: Floats = tool_at_rest(self.joints, self.checked_joints(q)[None]).jacobians[0].T
        return jacobian

    def link_poses(self, q: ArrayLike) -> dict[str, Pose]:
        """Every link in the world. A held shape's entry is the tool's pose."""
        frames = world_frames(self.joints, self.checked_joints(q))
        poses = [Pose(frame[3], quaternion_of(load_frame(frame))) for frame in frames]
        return {link: poses[row] @ pose for link, (row, pose) in self.mounts.items()}

    def spheres(self, q: ArrayLike) -> tuple[Floats, Floats]:
        """World centres (S, 3) and radii (S,) of spheres that together contain the robot."""
        links, cells = self.body.links, self.body.cells
        frames = world_frames(self.joints, self.checked_joints(q))[
            np.repeat(links["row"], links["end"] - links["hull"])
        ]
        centres = np.einsum("ci,cij->cj", cells["centre"], frames[:, :3]) + frames[:, 3]
        return np.delete(centres, links["hull"], axis=0), np.delete(cells["radius"], links["hull"])

    def __repr__(self) -> str:
        held = f", holding {listing(shape.name for shape in self.held)}" if self.held else ""
        return f"<Robot {self.description.name!r}: {len(self.joint_names)} joints to {self.tool!r}{held}>"
