"""The options that several commands share. Each group hands its command one finished object."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import skillplan as sp
from skillplan.cli import values
from skillplan.cli.paths import INPUT
from skillplan.cli.values import PAIR, POSE
from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import unique_keys

if TYPE_CHECKING:
    from skillplan.robot.description import Description

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
Pairs = Sequence[tuple[str, str]]


def option_group(name: str, *options: Decorator) -> Callable[[Function], Decorator]:
    """Turn a function of some options into a decorator, which passes that function's result on as `name`."""

    def from_builder(build: Function) -> Decorator:
        keys = list(inspect.signature(build).parameters)

        def decorate(function: Function) -> Function:
            @functools.wraps(function)
            def with_built(**arguments: Any) -> Any:
                built = build(*map(arguments.pop, keys))
                return function(**arguments, **{name: built})

            decorated: Function = with_built
            for option in reversed(options):
                decorated = option(decorated)
            return decorated

        return decorate

    return from_builder


class RobotFiles(NamedTuple):
    """What the options say about the robot, before anything is read."""

    urdf: Path | None
    tool: str | None
    srdf: Path | None
    limits: Path | None
    base: sp.Pose | None
    rest: Pairs
    group: str | None
    tool_offset: sp.Pose | None
    max_tool_speed: float | None
    gripper: Pairs
    hold: Path | None
    package: Pairs
    xacro_arg: Pairs

    def description(self) -> Description:
        from skillplan.formats.robots import read_description

        if self.urdf is None:
            raise SkillplanError("The options that describe a robot need --robot.")
        packages, arguments = unique_keys(self.package), unique_keys(self.xacro_arg)
        return read_description(self.urdf, srdf=self.srdf, limits=self.limits, packages=packages, xacro_args=arguments)

    def robot(self) -> sp.Robot | None:
        if all(value in (None, ()) for value in self):
            return None
        description = self.description()
        if self.tool is None and self.group is None:
            raise SkillplanError(
                f"Name the tool's link with --tool; the robot ends in {listing(end_links(description))}."
            )
        rest = {joint: values.number(text) for joint, text in unique_keys(self.rest).items()}
        robot = sp.Robot(
            description,
            self.tool,
            base=self.base or sp.Pose(),
            rest=rest,
            group=self.group,
            tool_offset=self.tool_offset,
            max_tool_speed=self.max_tool_speed,
        )
        for channel, text in unique_keys(self.gripper).items():
            joint, *ends = text.rsplit(":", 2)
            if len(ends) != 2:
                raise SkillplanError(f"--gripper takes CHANNEL=JOINT:OPEN:CLOSED, not {channel}={text}.")
            robot = robot.driving(joint, channel=channel, open=values.number(ends[0]), closed=values.number(ends[1]))
        for shape in sp.Scene.load(self.hold).obstacles if self.hold else ():
            robot = robot.holding(shape)  # type: ignore[arg-type]  # it refuses clouds and grids itself
        return robot


_ROBOT_OPTIONS = (
    click.option("--robot", "urdf", type=INPUT, help="URDF, xacro or MJCF file."),
    click.option("--tool", metavar="LINK", help="The link whose motion counts."),
    click.option("--srdf", type=INPUT, help="Which links need no check against each other; worked out if absent."),
    click.option("--limits", type=INPUT, help="A limits file of MoveIt or ros2_control."),
    click.option("--base", type=POSE, help="The root link in the world: X,Y,Z[,QX,QY,QZ,QW]."),
    click.option("--rest", type=PAIR, multiple=True, metavar="JOINT=VALUE", help="Hold a joint still."),
    click.option("--group", metavar="NAME", help="The SRDF's group of joints to plan."),
    click.option("--tool-offset", type=POSE, help="The tool point in the tool's link: X,Y,Z[,QX,QY,QZ,QW]."),
    click.option("--max-tool-speed", type=float, metavar="M/S", help="The tool's top speed."),
    click.option(
        "--gripper",
        type=PAIR,
        multiple=True,
        metavar="CHANNEL=JOINT:OPEN:CLOSED",
        help="The finger joint that a channel drives, and the channel's values at the two ends of its stroke.",
    ),
    click.option("--hold", type=INPUT, help="A scene file of what the tool carries, in the tool's frame."),
    click.option("--package", type=PAIR, multiple=True, metavar="NAME=FOLDER", help="Where a ROS package is."),
    click.option("--xacro-arg", type=PAIR, multiple=True, help="An argument of the xacro file."),
)
robot_file_options = option_group("files", *_ROBOT_OPTIONS)(RobotFiles)


def robot_options(function: Function) -> Function:
    """Passes `robot`, which is None without --robot; see `required`."""

    @functools.wraps(function)
    def with_robot(files: RobotFiles, **arguments: Any) -> Any:
        return function(**arguments, robot=files.robot())

    return robot_file_options(with_robot)


def required(robot: sp.Robot | None) -> sp.Robot:
    if robot is None:
        raise SkillplanError("This needs a robot: give --robot URDF and --tool LINK.")
    return robot


def end_links(description: Description) -> list[str]:
    parents = {joint.parent for joint in description.joints}
    return [link for link in description.links if link not in parents]


@option_group(
    "scene",
    click.option(
        "--scene", "scene_files", type=INPUT, multiple=True, help="Scene, mesh or cloud file; several add up."
    ),
    click.option("--allow", type=PAIR, multiple=True, metavar="LINK=OBSTACLE", help="Let the two touch."),
)
def scene_options(scene_files: Sequence[Path], allow: Pairs) -> sp.Scene:
    """Passes `scene`, which is empty without --scene."""
    return merged([sp.Scene.load(path) for path in scene_files], allow)


def merged(scenes: Sequence[sp.Scene], allow: Pairs = ()) -> sp.Scene:
    """All the scenes in one. A name that an earlier scene has taken gets the later scene's number after it."""
    if len(scenes) == 1 and not allow:
        return scenes[0]
    obstacles: dict[str, Any] = {}
    contacts = list(allow)
    for number, scene in enumerate(scenes, 1):
        names = {name: f"{name} ({number})" if name in obstacles else name for name in scene.names}
        renamed = [(names[obstacle.name], obstacle.named(names[obstacle.name])) for obstacle in scene.obstacles]
        obstacles = unique_keys([*obstacles.items(), *renamed])
        contacts += [(link, names[name]) for link, name in scene.allowed_contacts]
    return sp.Scene(obstacles.values(), contacts)


@option_group(
    "reading",
    click.option("--topic", help="The topic that holds the motion."),
    click.option("--tool-frame", help="The tool's frame in tf."),
    click.option("--world-frame", help="The world's frame in tf."),
    click.option("--origin", type=values.POSE, help="Where the frame of the recorded poses is in the world."),
    click.option("--columns", metavar="A,B,...", help="A name for every column, or OLD=NEW pairs."),
    click.option("--orientation", metavar="kuka|wxyz|ZYX|none|...", help="What columns such as A, B, C mean."),
    click.option("--units", metavar="mm,deg,...", help="The units, where the files do not state them."),
    click.option("--rate", type=float, metavar="HZ", help="For files with no times."),
    click.option("--channels", metavar="A,B,...", help="Extra signals to keep, such as a gripper's."),
    click.option(
        "--object",
        "--objects",
        "sources",
        multiple=True,
        metavar="NAME[=SOURCE]",
        help="An object that the skill is relative to. SOURCE is a topic, a tf frame, a prefix of columns, "
        "a POSE, or a POSE for each demonstration with : between them.",
    ),
)
def recording_options(
    topic: str | None,
    tool_frame: str | None,
    world_frame: str | None,
    origin: sp.Pose | None,
    columns: str | None,
    orientation: str | None,
    units: str | None,
    rate: float | None,
    channels: str | None,
    sources: Sequence[str],
) -> dict[str, Any]:
    """Passes `reading`: those keyword arguments of `load_demonstrations` that were given."""
    frames = {"topic": topic, "tool_frame": tool_frame, "world_frame": world_frame, "origin": origin}
    layout = {"columns": columns, "orientation": orientation, "units": units, "rate": rate, "channels": channels}
    return given(frames | layout | {"objects": values.object_sources(sources) or None})


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Without those left out, whose defaults are the library's to choose."""
    return {name: value for name, value in arguments.items() if value is not None}
