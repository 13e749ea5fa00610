"""The robot as users hold it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.arrays import Floats, checked_array, checked_size
from skillplan.geometry.fixed import SetOnce, lock
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.geometry.rotations import quaternion_of
from skillplan.geometry.shapes import Shape
from skillplan.geometry.vectors import load_frame
from skillplan.robot.cells import Body, assemble, cached_cover, held_cover
from skillplan.robot.description import Description, Drive
from skillplan.robot.dynamics import Dynamics
from skillplan.robot.inertias import build_dynamics
from skillplan.robot.kinematics import PRISMATIC, tool_at_rest, world_frames
from skillplan.robot.limits import assumed_limits, joint_limits
from skillplan.robot.setup import group_tip, held_outside, with_tool_point
from skillplan.robot.tree import Mount, build_tree, links_below
from skillplan.storage import PathLike


class Robot(SetOnce):
    """A serial arm, from the root link to a tool link.

    Attributes:
        joint_names: the joints that are planned, from base to tool. Every joint array has this order.
        lower, upper: (joints,) the range that motions keep to, in radians or metres: the soft limits, where stated.
        hard_lower, hard_upper: (joints,) the hard stops.
        max_velocity, max_acceleration, max_jerk: (joints,) limits per second, second² and second³.
        max_effort: (joints,) limits in N m or N; infinite where unstated.
        max_tool_speed: the tool's top speed in m/s; infinite if unstated.
        continuous: (joints,) which joints turn without end.
        base: the root link's pose in the world.
        rest: values of joints that are held still. Other joints off the chain rest at zero, clamped to their limits.
        held: shapes that the tool carries, posed in the tool's frame.
    """

    _set_once = (
        *("description", "tool", "base", "rest", "held", "joint_names", "max_tool_speed"),
        *("lower", "upper", "hard_lower", "hard_upper", "max_velocity", "max_acceleration", "max_jerk", "max_effort"),
    )

    def __init__(
        self,
        description: Description,
        tool: str | None = None,
        *,
        base: Pose = IDENTITY,
        rest: Mapping[str, float] | None = None,
        held: tuple[Shape, ...] = (),
        group: str | None = None,
        tool_offset: Pose | None = None,
        max_tool_speed: float | None = None,
    ) -> None:
        if not isinstance(base, Pose):
            raise SkillplanError(f"base must be a skillplan.Pose, not {type(base).__name__}.")
        if group is not None:
            tool = tool or group_tip(description, group)
            rest = held_outside(description, group, tool) | dict(rest or {})
        if tool is None:
            raise SkillplanError(f"Name the tool's link, or a group; the links are: {listing(description.links)}.")
        if tool_offset is not None:
            description, tool = with_tool_point(description, tool, tool_offset)
        if max_tool_speed is not None:
            speed = checked_size(max_tool_speed, "max_tool_speed")
            description = replace(description, max_tool_speed=min(speed, description.max_tool_speed))
        self.description, self.tool, self.base, self.rest, self.held = description, tool, base, dict(rest or {}), held
        self.joints, active, self.mounts = build_tree(description, tool, base, self.rest)
        self.mounts.update({shape.name: self.mounts[tool] for shape in held})
        self.joint_names = tuple(joint.name for joint in active)
        self.units = tuple("m" if joint.kind == "prismatic" else "rad" for joint in active)
        self.limits = joint_limits(active, description)
        # Users get read-only copies. Kernels take `limits`, since a read-only array would make each compile again.
        shown = [values.copy() for values in self.limits[:8]]
        lock(*shown)
        self.lower, self.upper, self.hard_lower, self.hard_upper = shown[:4]
        self.max_velocity, self.max_acceleration, self.max_jerk, self.max_effort = shown[4:]
        self.continuous = np.isinf(self.lower) & np.isinf(self.upper)
        self.max_tool_speed = description.max_tool_speed
        self._unstated_limits = assumed_limits(active)

    @classmethod
    def from_urdf(
        cls,
        urdf: PathLike,
        tool: str | None = None,
        srdf: PathLike | None = None,
        *,
        limits: PathLike | None = None,
        base: Pose = IDENTITY,
        rest: Mapping[str, float] | None = None,
        group: str | None = None,
        tool_offset: Pose | None = None,
        max_tool_speed: float | None = None,
        packages: Mapping[str, PathLike] | None = None,
        xacro_args: Mapping[str, str] | None = None,
    ) -> Robot:
        """Read a URDF or xacro file.

        Args:
            tool: the link whose motion skills describe; by default the last link of `group`.
            srdf: says which links need no check against each other; worked out if absent.
            limits: MoveIt's joint_limits.yaml, which overrides the URDF.
            rest: values at which joints are held still, on or off the chain to the tool.
            group: the SRDF's group whose joints are planned. All others are held still.
            tool_offset: the tool point in the frame of the link `tool`.
            max_tool_speed: in m/s. If `limits` states one too, the lower holds.
            packages: folders for `package://` paths that are not found near the file.
        """
        from skillplan.formats.robots import read_description

        description = read_description(urdf, srdf=srdf, limits=limits, packages=packages, xacro_args=xacro_args)
        return cls(
            description, tool, base=base, rest=rest, group=group, tool_offset=tool_offset, max_tool_speed=max_tool_speed
        )

    @classmethod
    def from_mjcf(cls, mjcf: PathLike, tool: str | None = None, srdf: PathLike | None = None, **options: Any) -> Robot:
        """Read a MuJoCo model, with the options of `from_urdf`. The tool is a body or a site."""
        return cls.from_urdf(mjcf, tool, srdf, **options)

    def holding(self, shape: Shape) -> Robot:
        """This robot carrying one more shape, posed in the tool's frame. It is checked as a link of its name."""
        if not isinstance(shape, Shape):
            raise SkillplanError(
                f"A robot can hold a Box, Sphere, Cylinder, Mesh or Compound, not {type(shape).__name__}."
            )
        if shape.frame_id not in ("", self.tool):
            raise SkillplanError(f"A held object is posed in the frame of {self.tool!r}, not of {shape.frame_id!r}.")
        name = shape.name or f"held object {len(self.held) + 1}"
        if name in self.mounts:
            raise SkillplanError(f"The held object needs another name than {name!r}, which the robot already uses.")
        held = (*self.held, shape.named(name).moved(shape.pose, frame_id=""))
        return Robot(self.description, self.tool, base=self.base, rest=self.rest, held=held)

    def driving(self, joint: str, *, channel: str, open: float, closed: float) -> Robot:
        """This robot with a finger joint that a skill's gripper channel drives.

        `open` and `closed` are the channel's values at the two ends of the joint's stroke. Which end is which follows
        from the fingers' geometry. A channel that is named like a joint needs no such word.
        """
        fingers = [each.name for each in self.description.joints if each.kind != "fixed" and not each.mimic]
        if joint not in (fingers := [name for name in fingers if name not in self.joint_names]):
            raise SkillplanError(f"{joint!r} is no joint off the arm's chain; those are: {listing(fingers)}.")
        ends = checked_array([open, closed], "The channel's open and closed values", (2,)).tolist()
        if ends[0] == ends[1]:
            raise SkillplanError("The channel's open and closed values must differ.")
        description = replace(self.description, drives={**self.description.drives, channel: Drive(joint, *ends)})
        return Robot(description, self.tool, base=self.base, rest=self.rest, held=self.held)

    @cached_property
    def body(self) -> Body:
        """The collision model, made on first use."""
        covers = {link: cached_cover(geometry) for link, geometry in self.description.solids.items()}
        covers |= {shape.name: held_cover(shape) for shape in self.held}
        row, tool = self.mounts[self.tool]
        return assemble(covers, self.mounts | {shape.name: Mount(row, tool @ shape.pose) for shape in self.held})

    @cached_property
    def reach(self) -> float:
        """A bound in metres on the distance from the base to any joint or to the tool."""
        sliding = self.joints[self.joints["kind"] == PRISMATIC]
        strokes = np.abs([self.lower, self.upper]).max(axis=0)[sliding["dof"]] * np.abs(sliding["multiplier"])
        return float(np.linalg.norm(self.joints["origin"][1:, 3], axis=1).sum() + strokes.sum())

    @cached_property
    def dynamics(self) -> Dynamics:
        """The masses that the joints move, and the efforts that are checked."""
        return build_dynamics(self)

    @cached_property
    def has_braking_curves(self) -> bool:
        """Whether some joint must go slower near its stops."""
        return bool(np.isfinite(self.limits.braking_deceleration).any())

    @cached_property
    def has_envelope(self) -> bool:
        """Whether some limit depends on the pose: a torque, the tool's speed or a braking curve."""
        return self.has_braking_curves or bool(np.isfinite([*self.dynamics.max_effort, self.max_tool_speed]).any())

    @property
    def assumed_limits(self) -> dict[str, tuple[str, ...]]:
        """For "velocity", "acceleration", "jerk" and "effort", the joints for which no file states a limit.

        "inertia" lists every joint if the masses are missing or look like placeholders, so torque is not vouched for.
        """
        return self._unstated_limits | ({} if self.dynamics.is_credible else {"inertia": self.joint_names})

    def links_named(self, pattern: str) -> tuple[str, ...]:
        """The links and held objects that a name stands for.

        It is one link's name, a pattern such as `panda_*finger`, or `panda_hand/**` for a link with all below it.
        """
        if pattern in self.mounts:
            return (pattern,)
        top = pattern.removesuffix("/**")
        links = [link for link in self.mounts if link == top or fnmatchcase(link, top)]
        if not links:
            raise SkillplanError(f"The robot has no link {pattern!r}; its links are: {listing(self.mounts)}.")
        if top != pattern:
            links = [below for link in links for below in links_below(self.description, link)]
            links += [shape.name for shape in self.held if self.tool in links]
        return tuple(dict.fromkeys(links))

    def checked_joints(self, values: ArrayLike, name: str = "A joint position") -> Floats:
        """One finite value per joint."""
        q = checked_array(values, name, (None,))
        if len(q) != len(self.joint_names):
            names = self.joint_names
            raise SkillplanError(f"{name} needs {len(names)} values, not {len(q)}; the joints are: {listing(names)}.")
        return q

    def velocity_limits(self, joint_positions: ArrayLike) -> tuple[Floats, Floats]:
        """The lowest and highest joint velocities (M, joints) at positions (M, joints), less near an FR3's stops."""
        return self.limits.velocity_range(
            checked_array(joint_positions, "The joint positions", (None, len(self.joint_names)))
        )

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
