"""MoveIt's plain-text .scene file, which RViz exports, turned into the message that it stands for."""

from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MOST_JSON_BYTES, read_bytes
from skillplan.formats.scenes.native import check_obstacle_count

_DIMENSION_COUNTS = {"box": 3, "sphere": 1, "cylinder": 2, "cone": 2}


class _Lines:
    """The lines that are not blank, after the first, which names the scene."""

    def __init__(self, text: str) -> None:
        lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
        self._rest = lines[::-1]
        if self.peek() != "." and not self.peek().startswith("*"):  # the name may be empty
            self.take()

    def peek(self) -> str:
        if not self._rest:
            raise SkillplanError('It ends before the closing ".", so it may be cut short.')
        return self._rest[-1][1]

    def take(self) -> str:
        self.peek()
        return self._rest.pop()[1]

    def numbers(self, count: int) -> list[float]:
        words = self.peek().split()
        try:
            values = [float(word) for word in words]
        except ValueError:
            values = []
        if len(values) != count:
            raise self.unexpected(f"{count} numbers" if count > 1 else "a number")
        self.take()
        return values

    def pose(self) -> dict[str, Any]:
        return {"position": self.numbers(3), "orientation": self.numbers(4)}

    def unexpected(self, wanted: str) -> SkillplanError:
        return SkillplanError(f"Line {self._rest[-1][0]} should hold {wanted}, not {self.peek()[:40]!r}.")

    def close(self) -> None:
        self.take()
        if self._rest:
            raise self.unexpected('nothing after the closing "."')


def read_scene_text(path: Path) -> dict[str, Any]:
    lines = _Lines(str(from_bytes(read_bytes(path, MOST_JSON_BYTES)).best() or ""))
    objects = []
    while lines.peek() != ".":
        if not lines.peek().startswith("*"):
            raise lines.unexpected('"* NAME" or the closing "."')
        objects.append(_object(lines))
        check_obstacle_count(len(objects))
    lines.close()
    return {"collision_objects": objects}


def _object(lines: _Lines) -> dict[str, Any]:
    item: dict[str, Any] = {"id": lines.take()[1:].strip()}
    has_own_pose = len(lines.peek().split()) > 1  # the format since Noetic, which also lists subframes
    if has_own_pose:
        item["pose"] = lines.pose()
    for _ in range(int(lines.numbers(1)[0])):
        key, pose_key, message = _shape(lines)
        item.setdefault(key, []).append(message)
        item.setdefault(pose_key, []).append(lines.pose())
        lines.numbers(4)  # its colour
    for _ in range(int(lines.numbers(1)[0]) if has_own_pose else 0):
        lines.take()
        lines.pose()
    return item


def _shape(lines: _Lines) -> tuple[str, str, dict[str, Any]]:
    """The message's keys for such shapes and for their poses, and the shape."""
    kind = lines.peek().lower()
    if kind not in (*_DIMENSION_COUNTS, "plane", "mesh"):
        raise lines.unexpected("box, sphere, cylinder, cone, plane or mesh")
    lines.take()
    if kind == "plane":
        return "planes", "plane_poses", {"coef": lines.numbers(4)}
    if kind == "mesh":
        vertices, triangles = ([lines.numbers(3) for _ in range(int(count))] for count in lines.numbers(2))
        return "meshes", "mesh_poses", {"vertices": vertices, "triangles": triangles}
    sizes = lines.numbers(_DIMENSION_COUNTS[kind])
    # The file has the radius before the height, and the message after it.
    return "primitives", "primitive_poses", {"type": kind, "dimensions": sizes if kind == "box" else sizes[::-1]}
