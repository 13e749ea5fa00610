"""An SRDF's rules for self-collision."""

from collections.abc import Collection
from xml.etree.ElementTree import Element

from skillplan.errors import SkillplanError, listing
from skillplan.formats.documents import likely_meant
from skillplan.robot.description import CollisionRules

_RULES = ("disable_collisions", "enable_collisions", "disable_default_collisions")


def collision_rules(root: Element, links: Collection[str]) -> CollisionRules | None:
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
