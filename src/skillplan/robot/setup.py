"""What a cell makes of a robot's description: the group of joints that is planned, and the tool point."""

from __future__ import annotations

from dataclasses import replace

from skillplan.errors import SkillplanError, listing
from skillplan.geometry.pose import Pose
from skillplan.robot.description import Description, Joint
from skillplan.robot.tree import chain_to, resting_value


def group_tip(description: Description, group: str) -> str:
    """The last link of a group that is one chain."""
    joints = _group_joints(description, group)
    tips = sorted({joint.child for joint in joints} - {joint.parent for joint in joints})
    if len(tips) != 1:
        raise SkillplanError(f"The group {group!r} ends in {listing(tips)}, so name the tool's link.")
    return tips[0]


def held_outside(description: Description, group: str, tool: str) -> dict[str, float]:
    """The resting values of the joints that move the tool and are not the group's."""
    owned = [joint.name for joint in _group_joints(description, group) if joint.kind != "fixed" and not joint.mimic]
    chain = chain_to(description, tool)
    if idle := [name for name in owned if name not in chain]:
        raise SkillplanError(
            f"The group {group!r} has joints that do not move {tool!r}: {listing(idle)}. "
            f"Choose another tool link, or a group that is one arm, from: {listing(description.groups)}."
        )
    return {j.name: resting_value(j) for j in description.joints if j.name in chain and j.name not in owned}


def with_tool_point(description: Description, link: str, offset: Pose) -> tuple[Description, str]:
    """The description with one more link, fixed at `offset` in `link`, and that link's name."""
    if not isinstance(offset, Pose):
        raise SkillplanError(f"tool_offset must be a skillplan.Pose, not {type(offset).__name__}.")
    chain_to(description, link)  # refuses an unknown link under the name that the user gave
    name = f"{link} tool point"
    joint = Joint(name, "fixed", link, name, offset)
    return replace(description, links=(*description.links, name), joints=(*description.joints, joint)), name


def _group_joints(description: Description, group: str) -> list[Joint]:
    if group not in description.groups:
        known = f"the SRDF has: {listing(description.groups)}" if description.groups else "groups come from an SRDF"
        raise SkillplanError(f"The robot has no group {group!r}; {known}.")
    return [joint for joint in description.joints if joint.name in description.groups[group]]
