"""What the name of a signal says about it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from skillplan.errors import SkillplanError, listing

_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")


def words(name: str) -> tuple[str, ...]:
    """Lower-case words, whatever separated them: `ToolPos.X` and `tool_pos_x` are the same name."""
    return tuple(re.findall(r"[^\W_]+", _CAMEL_HUMP.sub(" ", name).casefold()))


# Rates, loads, commands and counters: never a pose, a joint or a channel, unless the user asks for one.
_DERIVED = frozenset(
    words(
        "v vel velocity velocities speed twist linear angular qd dq qvel dot rate acc accel acceleration qdd ddq gyro "
        "effort force forces torque wrench tau load temperature voltage covariance seq index idx id count counter "
        "frame sample step row header stamp unnamed"
    )
)
_COMMANDED = frozenset(words("target cmd command commanded desired goal setpoint action"))
_GRIPPER = re.compile(r"grip|finger|jaw|knuckle|suction|vacuum", re.IGNORECASE)

_TOOL = frozenset(
    words("tool tcp ee eef end effector endeffector flange hand gripper actual current measured pose poses robot")
)
ROTATION_WORDS = (
    r"orientations?|orient|ori|rotations?|rot|rpy|ypr|abc|wpr|eul|euler|quaternions?|quats?|theta|ang|angles?|attitude"
)

_JOINT_ARRAY = re.compile(r"(?:.* )?(?:q|qpos|joints?(?: (?:pos|positions?|angles?|states?|values?))?)")
_NUMBERED = re.compile(r"\[\d+\]$")

_POSITION = r"positions?|pos|point|translation|trans|[pt]"
_QUATERNION = r"quaternion|quat|q"
_ROTATION = r"orientation|orient|ori|rotation|rot|rpy|euler|[ro]"
_POSE_FIELD = re.compile(
    rf"(?P<group>|.*?[\W_])(?:(?P<position>{_POSITION})|(?P<quaternion>{_QUATERNION})|(?P<rotvec>rotvec)"
    rf"|(?P<rotation>{_ROTATION}))?[\W_]*(?P<axis>[xyzw]|roll|pitch|yaw)",
    re.IGNORECASE,
)
_AXIS_FIRST = re.compile(r"(q?[xyzw]|roll|pitch|yaw)[\W_]+(\D.*)", re.IGNORECASE)
_MESSAGE_FIELD = re.compile(r"(?:^|[/.])(?:transform|pose)[/.]$|^(?:pose[\W_])+$", re.IGNORECASE)
_VALUE_SUFFIX = re.compile(r"(?:[/.](?:data|q)|[\W_](?:position|pos|angle))$", re.IGNORECASE)
_VALUE_PREFIX = re.compile(r"^(?:q|pos|position|angle|actual)[_ ]", re.IGNORECASE)


def find(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is `wanted`, exactly or else but for case and punctuation."""
    names = list(names)
    return wanted if wanted in names else next((name for name in names if words(name) == words(wanted)), None)


def only(choices: Iterable[str], what: str, option: str) -> str:
    """The one choice, or an error that lists them."""
    first, *others = choices
    if others:
        shown = listing(choice or '""' for choice in [first, *others])
        raise SkillplanError(f"There are several {what} ({shown}); choose one with the `{option}` option.")
    return first


def is_derived(name: str) -> bool:
    return not _DERIVED.isdisjoint(words(name))


def is_derived_topic(topic: str) -> bool:
    """Topics are judged by their last part: `/velocity_controller/tool` is a pose, as is `tool_frame`."""
    return not (_DERIVED - {"frame"}).isdisjoint(words(topic.rpartition("/")[2]))


def is_commanded(name: str) -> bool:
    return not _COMMANDED.isdisjoint(words(name))


def is_tool(name: str) -> bool:
    """Whether every word is one for a tool, as in `robot0_eef`. So is the empty name."""
    return all(word.rstrip("0123456789") in _TOOL for word in words(name))


def is_object(name: str) -> bool:
    return "/" not in name and any(word.rstrip("0123456789") in ("object", "obj") for word in words(name))


def is_joint_array(name: str) -> bool:
    """Whether an array of this name holds an arm's joint positions."""
    plain = " ".join(words(name))
    return bool(_JOINT_ARRAY.fullmatch(plain)) and not (_GRIPPER.search(plain) or is_derived(plain))


def unnumbered(name: str) -> str:
    """The array that a column such as `q[3]` comes from."""
    return _NUMBERED.sub("", name)


def is_gripper(name: str) -> bool:
    topic, plain = scalar_name(name)
    return _GRIPPER.search(plain) is not None and not is_derived(plain) and not is_derived_topic(topic)


@lru_cache(maxsize=4096)
def pose_field(name: str) -> tuple[str, str] | None:
    """The group and the field of a part of a pose: `/tool/pose/orientation/x` is ("/tool", "rx").

    Fields are x, y, z; qx..qw; rotvec_x..; roll, pitch, yaw; and rx..rw for a rotation of unstated kind.
    """
    name = _CAMEL_HUMP.sub("_", name) if "/" not in name else name
    match = _POSE_FIELD.fullmatch(name)
    if match is None and (flipped := _AXIS_FIRST.fullmatch(name)):
        match = _POSE_FIELD.fullmatch(f"{flipped[2]}_{flipped[1]}")
    if match is None:
        return None
    axis = match["axis"].lower()
    kind = "q" if match["quaternion"] else "rotvec_" if match["rotvec"] else "r" if match["rotation"] else ""
    return _MESSAGE_FIELD.sub("", match["group"]).rstrip("/._-: "), axis if len(axis) > 1 else kind + axis


def scalar_name(name: str) -> tuple[str, str]:
    """The topic and the plain name of a joint or channel: `/joints/elbow/position` is ("/joints", "elbow")."""
    if name.endswith(("/data", ".data")):
        return "", name[:-5].strip("/")
    name = _VALUE_SUFFIX.sub("", name)
    at = max(name.rfind("/"), name.rfind("."))
    return name[: max(at, 0)], _VALUE_PREFIX.sub("", name[at + 1 :])


def natural_order(name: str) -> str:
    """A key by which demo_2 comes before demo_10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())
