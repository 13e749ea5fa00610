"""Robot files: URDF or xacro, an SRDF and MoveIt's joint limits."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skillplan.formats.documents import reading
from skillplan.formats.robots.packages import PackageFinder, Packages
from skillplan.formats.robots.srdf import collision_rules
from skillplan.formats.robots.urdf import describe
from skillplan.formats.robots.xacro import read_expanded
from skillplan.robot.description import Description
from skillplan.storage import PathLike


def read_description(
    urdf: PathLike,
    *,
    srdf: PathLike | None = None,
    limits: PathLike | None = None,
    packages: Packages = None,
    xacro_args: Mapping[str, str] | None = None,
) -> Description:
    """What a robot's files say. Meshes are not parsed until their `Geometry` is read.

    `limits` is a MoveIt joint_limits.yaml, which overrides the URDF. `packages` helps to find `package://` paths:
    a mapping from name to folder, or folders to look in.
    """
    with reading(urdf):
        finder = PackageFinder(Path(urdf), packages)
        description = describe(read_expanded(Path(urdf), finder, xacro_args), finder)
    if srdf is not None:
        with reading(srdf):
            root = read_expanded(Path(srdf), PackageFinder(Path(srdf), packages), xacro_args)
            description = replace(description, rules=collision_rules(root, description.links))
    if limits is not None:
        from skillplan.formats.robots.limits import with_limits  # imports YAML

        description = replace(description, joints=with_limits(description.joints, limits))
    return description
