"""An SRDF's rules for self-collision, its groups of joints, and its names for the world."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from xml.etree.ElementTree import Element

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import likely_meant
from skillplan.robot.description import CollisionRules, Description, Joint

_RULES = ("disable_collisions", "enable_collisions", "disable_default_collisions")


def with_srdf(description: Description, root: Element) -> Description:
    passive = {element.get("name") for element in root.iter("passive_joint")}
    parents = {joint.child: joint for joint in description.joints}
    elements = {group.get("name", ""): group for group in root.findall("group")}
    return replace(
        description,
        rules=_collision_rules(root, description.links) or description.rules,
        groups={name: frozenset(_group_joints(name, elements, parents) - passive) for name in elements},
        world_frames=tuple(joint.get("parent_frame", "").lstrip("/") for joint in root.findall("virtual_joint")),
    )


def _group_joints(name: str, groups: Mapping[str, Element], parents: Mapping[str, Joint]) -> set[str]:
    """A group lists joints, links with the joints that carry them, chains of links, and other groups."""
    joints, included = set(), [name]
    for group in included:  # grows as it is walked
        for member in groups.get(group, ()):
            named = member.get("name", "")
            if member.tag == "group" and named not in included:
                included.append(named)
            elif member.tag == "joint":
                joints.add(named)
            elif member.tag == "link" and named in parents:
                joints.add(parents[named].name)
            elif member.tag == "chain":
                base, tip = (_ancestry(member.get(end, ""), parents) for end in ("base_link", "tip_link"))
                joints |= tip ^ base if tip else set()
    return joints


def _ancestry(link: str, parents: Mapping[str, Joint]) -> set[str]:
    """The joints between a link and the root."""
    joints = set()
    while link in parents:
        joints.add(parents[link].name)
        link = parents[link].parent
    return joints


def _collision_rules(root: Element, links: Collection[str]) -> CollisionRules | None:
    """None if the SRDF says nothing on collisions, so that the pairs get worked out as they do without one."""
    if root.tag != "robot" or root.find("link") is not None:
        raise SkillplanError("It is not an SRDF: a <robot> element that holds rules and no links.")
    for element in root:
        if element.tag not in _RULES and (meant := likely_meant(element.tag, _RULES)):
            raise SkillplanError(f"<{element.tag}> is unknown; did you mean <{meant}>?")
    disabled, enabled = (
        frozenset(frozenset((_link(rule, "link1"), _link(rule, "link2"))) for rule in root.findall(tag))
        for tag in _RULES[:2]
    )
    exempt = frozenset(_link(rule, "link") for rule in root.findall(_RULES[2]))
    named = exempt.union(*disabled, *enabled)
    if not named:
        return None
    # Some unknown links are normal: one SRDF often serves an arm with and without its gripper.
    if named.isdisjoint(links):
        raise SkillplanError(f"It is another robot's SRDF: it names none of the links {listing(links)}.")
    return CollisionRules(disabled, enabled, exempt)


def _link(rule: Element, attribute: str) -> str:
    if attribute not in rule.attrib:
        raise SkillplanError(f"A <{rule.tag}> has no {attribute}.")
    return rule.attrib[attribute]
