"""Turns a recording of any format into a demonstration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from skillplan.errors import SkillplanError, listing
from skillplan.formats.recordings import agreement, conventions, naming
from skillplan.formats.recordings.channels import channel_values, choose_channels
from skillplan.formats.recordings.frames import FrameTree, placed
from skillplan.formats.recordings.joints import Sources, choose_joints, joint_groups, joint_values, tool_track
from skillplan.formats.recordings.objects import object_poses
from skillplan.formats.recordings.options import ObjectSource, Options
from skillplan.formats.recordings.poses import Track, pose_groups, read_track
from skillplan.formats.recordings.recording import Recording
from skillplan.geometry.arrays import Floats
from skillplan.geometry.pose import IDENTITY, Pose
from skillplan.skill.demonstration import Demonstration

if TYPE_CHECKING:
    from skillplan.robot.robot import Robot


class Assembly:
    """The choices made for one recording: which signals are the tool, its channels and its objects."""

    def __init__(self, recording: Recording, robot: Robot | None, options: Options) -> None:
        self._recording, self._robot, self._options = recording, robot, options
        self._groups = pose_groups(recording)
        self._tree = FrameTree(recording.links)
        self._fixed = _fixed_links(robot) if robot else {}
        self._root = next(iter(self._fixed), "")
        self._objects: Mapping[str, ObjectSource] = (
            {name: name for name in self._groups if naming.is_object(name)}
            if options.objects is None
            else options.objects
        )
        self._notes = list(recording.notes)
        self._used: set[str] = set()
        self._joints: Floats | None = None
        self.world = options.world_frame or ""  # the tf frame that the skill is taught in, once it is known

    def demonstration(self, index: int) -> Demonstration:
        """`index` picks this demonstration's pose from an object's list of poses."""
        track = self._tool()
        self._used.update(track.sources)
        sources = choose_channels(self._recording, self._options.channels, self._used)
        objects = {name: self._object(name, source, index, track.times) for name, source in self._objects.items()}
        signals = self._recording.signals
        channels = {key: channel_values(name, signals[name], track.times) for key, name in sources.items()}
        self._note_unused(self._used | set(sources.values()))
        try:
            return Demonstration(
                track.times,
                track.positions,
                None if self._options.orientation == conventions.NONE else track.orientations,
                channels=channels,
                objects=objects,
                joints=self._joints,
                joint_names=self._robot.joint_names if self._robot and self._joints is not None else (),
                name=self._recording.name,
                repairs=self._notes,
            )
        except SkillplanError as error:
            if "look like" not in str(error):
                raise
            # A demonstration suspects a unit, but knows nothing of the option that converts it.
            raise SkillplanError(f"{str(error).rstrip('.')}, or state their unit with the `units` option.") from error

    def _tool(self) -> Track:
        robot, options = self._robot, self._options
        if options.tool_frame:
            return self._from_frame(options.tool_frame)
        groups = joint_groups(self._recording, robot) if robot else {}
        joints = choose_joints(groups, robot, options.topic) if robot else {}
        if robot and len(joints) == len(robot.joint_names):
            return self._from_joints(joints, robot)
        if options.topic is not None:
            if (found := naming.find(options.topic, self._groups)) is not None:
                return self._from_group(found)
            if not joints:
                choices = listing(name or '""' for name in {**self._groups, **groups})
                hint = "" if robot else ", and joints need a robot"
                raise SkillplanError(f"The topic {options.topic!r} holds no poses{hint}; the choices are: {choices}.")
        elif robot and robot.tool in self._tree.names:
            return self._from_frame(robot.tool)
        elif not joints and (track := self._only_motion()):
            return track
        raise SkillplanError(self._why_no_motion(joints))

    def _without_objects(self, names: Iterable[str]) -> list[str]:
        taken = {naming.words(source) for source in self._objects.values() if isinstance(source, str)}
        return [name for name in names if naming.words(name) not in taken]

    def _only_motion(self) -> Track | None:
        groups = self._without_objects(self._groups)
        groups = [name for name in groups if "/" not in name and naming.is_tool(name)] or groups
        tips = self._without_objects(self._tree.moving_tips())
        if groups and tips:
            raise SkillplanError(
                f"The tool could be a pose ({listing(groups)}) or a tf frame ({listing(tips)}); "
                "choose one with the `topic` or the `tool_frame` option."
            )
        if not (groups or tips):
            return None
        name = "" if "" in groups else naming.only(groups or tips, "poses", "topic" if groups else "tool_frame")
        if name and (tips or len(self._groups) > 1 or name.startswith("/")):
            self._notes.append(f"took the tool's motion from {name}")
        return self._from_group(name) if groups else self._from_frame(name)

    def _why_no_motion(self, joints: Sources) -> str:
        names = [name for name in self._recording.signals if not naming.is_derived(name)] or self._recording.signals
        held = listing(dict.fromkeys(naming.unnumbered(naming.scalar_name(name)[1]) for name in names))
        if self._robot is None:
            return (
                f"There are no positions x, y, z among {held}; "
                "joints need a robot, and the `columns` option renames columns."
            )
        missing = listing(name for name in self._robot.joint_names if name not in joints)
        for array in map(naming.unnumbered, names):
            if array not in names and naming.is_joint_array(array):
                example = f"{array}={' '.join(self._robot.joint_names)}"
                count = sum(naming.unnumbered(name) == array for name in names)
                return f'Name the {count} columns of {array} with the `columns` option, as in "{example}".'
        return f"The robot's joints {missing} are not among {held}; the `columns` option renames them."

    def _from_joints(self, joints: Sources, robot: Robot) -> Track:
        self.world = self.world or self._root
        self._used.update(joints.values())
        times, self._joints, notes = joint_values(self._recording, joints, robot, self._options)
        self._notes += notes
        track = tool_track(times, self._joints, robot)
        if self.world not in self._fixed and self._tree.connects(self._root, self.world):
            track = self._in_world(replace(placed(track, robot.base.inverse()), frame=self._root))
        self._check_recorded_pose(track, robot)
        return track

    def _check_recorded_pose(self, from_joints: Track, robot: Robot) -> None:
        """Joints in the wrong order, with the wrong sign or of another robot still give a smooth motion."""
        options = self._options
        has_objects = options.origin == IDENTITY and any(isinstance(one, str) for one in self._objects.values())
        for recorded in self._recorded_poses(robot):
            self._used.update(recorded.sources)
            self._notes += agreement.checked(
                from_joints,
                recorded,
                trusted=options.topic is not None,
                places_objects=has_objects and not recorded.frame,
            )

    def _recorded_poses(self, robot: Robot) -> Iterator[Track]:
        """The tool's poses beside its joints, as far as they can be read: their unit or frame may well be unknown."""
        signals = {name: signal for name, signal in self._recording.signals.items() if name not in self._used}
        rest = replace(self._recording, signals=signals)
        groups = pose_groups(rest)
        for name in self._without_objects(groups):
            if naming.is_tool(name) or naming.words(name) == naming.words(robot.tool):
                for options in (self._options, replace(self._options, orientation=conventions.NONE)):
                    with suppress(SkillplanError):
                        yield self._in_world(read_track(rest, groups, name, options, tool=True))
                        break

    def _from_group(self, name: str, *, tool: bool = True) -> Track:
        return self._in_world(read_track(self._recording, self._groups, name, self._options, tool=tool))

    def _from_frame(self, frame: str) -> Track:
        self._settle_world(frame, self._tree.root_of(frame))
        return self._in_world(self._tree.track(frame, self.world))

    def _settle_world(self, frame: str, otherwise: str) -> None:
        self.world = self.world or (self._root if self._tree.connects(self._root, frame) else otherwise)

    def _in_world(self, track: Track) -> Track:
        if not track.frame:
            return placed(track, self._options.origin)
        self._settle_world(track.frame, track.frame)
        if not (track.frame in self._fixed and self.world in self._fixed):
            track = self._tree.express(track, self.world)
        return placed(track, self._fixed.get(track.frame, IDENTITY))

    def _object(self, name: str, source: ObjectSource, index: int, times: Floats) -> Pose | Floats:
        if not isinstance(source, str):
            return source if isinstance(source, Pose) else source[index]
        if (group := naming.find(source, self._groups)) is not None:
            track = self._from_group(group, tool=False)
            self._used.update(track.sources)
            return object_poses(name, track, times)
        if (frame := naming.find(source, self._tree.names)) is not None:
            return object_poses(name, self._from_frame(frame), times)
        choices = listing(filter(None, [*self._groups, *self._tree.names]))
        raise SkillplanError(f"There is no pose or tf frame {source!r} for the object {name}; there are: {choices}.")

    def _note_unused(self, used: set[str]) -> None:
        """A misspelt heading must not vanish silently. Topics are many, and left out without remark."""
        unused = dict.fromkeys(
            naming.unnumbered(name)
            for name in self._recording.signals
            if not (name in used or "/" in name or naming.is_derived(name) or naming.is_commanded(name))
        )
        if unused:
            self._notes.append(f"left out {listing(unused)}; the `channels` and `objects` options keep columns")


def _fixed_links(robot: Robot) -> dict[str, Pose]:
    """The world pose of the root link, first, and of those bolted to it."""
    joints = robot.description.joints
    children = {joint.child for joint in joints}
    poses = {link: robot.base for link in robot.description.links if link not in children}
    while bolted := [j for j in joints if j.kind == "fixed" and j.parent in poses and j.child not in poses]:
        poses |= {joint.child: poses[joint.parent] @ joint.origin for joint in bolted}
    return poses
