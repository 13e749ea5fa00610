"""Robot files: URDF, xacro or MJCF, an SRDF, and joint limits."""

from collections.abc import Mapping
from pathlib import Path

from skillplan.formats.documents import reading
from skillplan.formats.robots.limits import with_limits
from skillplan.formats.robots.mjcf import describe_mjcf
from skillplan.formats.robots.packages import PackageFinder, Packages
from skillplan.formats.robots.srdf import with_srdf
from skillplan.formats.robots.urdf import describe
from skillplan.formats.robots.xacro import Expander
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
    expander = Expander(xacro_args or {})
    with reading(urdf):
        finder = PackageFinder(Path(urdf).resolve().parent, packages)
        root = expander.read(Path(urdf), finder)
        description = describe_mjcf(Path(urdf)) if root.tag == "mujoco" else describe(root, finder)
    if srdf is not None:
        with reading(srdf):
            root = expander.read(Path(srdf), PackageFinder(Path(srdf).resolve().parent, packages))
            description = with_srdf(description, root)
    expander.check_arguments_were_used()
    if limits is not None:
        description = with_limits(description, limits)
    return description
