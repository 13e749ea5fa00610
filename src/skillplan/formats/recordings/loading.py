"""The way in: from files to demonstrations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from skillplan.errors import SkillplanError
from skillplan.formats.documents import reading
from skillplan.formats.recordings.assembly import Assembly
from skillplan.formats.recordings.options import Names, ObjectSource, Options, checked_options
from skillplan.formats.recordings.sources import Source, read_recordings
from skillplan.geometry.pose import Pose
from skillplan.skill.demonstration import Demonstration

if TYPE_CHECKING:
    from skillplan.robot.robot import Robot


def load_demonstrations(
    source: Source,
    robot: Robot | None = None,
    *,
    topic: str | None = None,
    tool_frame: str | None = None,
    world_frame: str | None = None,
    origin: Pose | None = None,
    columns: Names | Mapping[str, str] = (),
    orientation: str | None = None,
    units: Names = (),
    rate: float | None = None,
    channels: Names | None = None,
    objects: Names | Mapping[str, ObjectSource] | None = None,
) -> list[Demonstration]:
    """Read demonstrations from text tables, bags, LeRobot datasets, or Parquet, HDF5, MATLAB, NumPy or JSON files.

    No option is needed where a recording is unambiguous, and an error names the one that is.
    A list of names may also be one string with commas.

    Args:
        source: A folder, a file, or a list of those. A folder is read in natural order: 2 before 10.
        robot: Turns joints, matched by name, into the tool's poses.
        topic: The topic or column prefix that holds the tool's poses or the robot's joints.
        tool_frame: The tf frame that is the tool.
        world_frame: The tf frame to teach in. By default the robot's root link, or else the recording's own frame.
        origin: Where the frame of the recorded poses is in the world, if tf does not say, as with motion capture.
        columns: A name for every column (`_` leaves one out), or a mapping that renames some columns or joints.
        orientation: What columns such as A, B, C mean: "kuka", "fanuc", "abb", "xyzw", "wxyz", "rotvec", "matrix" or
            Euler axes such as "ZYX". With "none", the tool's orientation is no part of the skill.
        units: The units of whatever the file does not label, such as `"mm,deg,ms"`.
        rate: Samples per second, for a table with no time column.
        channels: The further signals to keep. By default, those named like a gripper.
        objects: For each object, the topic, column prefix or tf frame that holds its pose, or a `Pose` in the
            world frame, or one for each demonstration. By default, columns such as `object_x`.
    """
    options = checked_options(
        topic=topic,
        tool_frame=tool_frame,
        world_frame=world_frame,
        origin=origin,
        columns=columns,
        orientation=orientation,
        units=units,
        rate=rate,
        channels=channels,
        objects=objects,
    )
    if robot is not None and not hasattr(robot, "tool_poses"):
        raise SkillplanError(f"robot must be a Robot, such as Robot.from_urdf gives, not {robot!r}.")
    recordings = read_recordings(source, options)
    check_object_counts(options, len(recordings))
    demonstrations, worlds = [], {}
    for index, recording in enumerate(recordings):
        with reading(recording.name):
            assembly = Assembly(recording, robot, options)
            demonstrations.append(assembly.demonstration(index))
        if assembly.world:
            worlds[assembly.world] = f"{recording.name} is in {assembly.world}"
    if len(worlds) > 1:
        raise SkillplanError(f"{' but '.join(worlds.values())}; choose one frame with the `world_frame` option.")
    return demonstrations


def check_object_counts(options: Options, count: int) -> None:
    for name, source in (options.objects or {}).items():
        if isinstance(source, Sequence) and not isinstance(source, str) and len(source) != count:
            raise SkillplanError(f"The object {name} has {len(source)} poses for {count} demonstrations.")
