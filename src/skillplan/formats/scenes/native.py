"""Our own scene format, as the dicts and lists that JSON and YAML hold.

A dropped or mis-scaled obstacle is a collision waiting to happen, so nothing unknown is skipped.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from skillplan.errors import SkillplanError, listing
from skillplan.formats.clouds import read_array, read_points
from skillplan.formats.documents import checked_list, checked_mapping
from skillplan.formats.meshes import checked_scale, read_mesh
from skillplan.formats.units import unit_named
from skillplan.geometry.arrays import checked_array, checked_size
from skillplan.geometry.pose import NO_TURN, ORIGIN, Pose
from skillplan.geometry.shapes import Box, Compound, Cylinder, Mesh, Sphere
from skillplan.scene.fields import DistanceGrid, PointCloud
from skillplan.scene.layout import Obstacle
from skillplan.scene.scene import Scene

MOST_OBSTACLES = 100_000

_NOTES = frozenset(("comment", "description", "note", "notes", "remarks", "color", "colour"))
_SCENE_KEYS = _NOTES | {"obstacles", "allowed_contacts", "units", "name"}
_COMMON_KEYS = _NOTES | {"type", "name", "position", "quat_xyzw", "mass", "frame_id", "in_metres"}

Entry = Mapping[str, Any]


class _Common(TypedDict):
    """What obstacles of every type have."""

    pose: Pose
    name: str
    mass: float | None
    frame_id: str
    in_metres: bool


@dataclass(frozen=True)
class _Source:
    """What the whole file says about the numbers and paths in it."""

    folder: Path
    unit: float | None  # in metres; None if unstated

    def lengths(self, values: Any, name: str, shape: tuple[int | None, ...]) -> Any:
        return values if self.unit is None else checked_array(values, name, shape) * self.unit

    def length(self, entry: Entry, key: str) -> Any:
        return entry[key] if self.unit is None else checked_size(entry[key], key) * self.unit

    def array(self, values: Any) -> Any:
        """An array written out, or the name of a .npy file that holds it."""
        return read_array(self.file(values)) if isinstance(values, str) else values

    def file(self, name: Any) -> Path:
        if not isinstance(name, str):
            raise SkillplanError(f"A file's name must be text, not {type(name).__name__}.")
        return self.folder / name.replace("\\", "/")


def scene_from_native(document: Any, folder: Path) -> Scene:
    document = checked_mapping(document, "A scene", _SCENE_KEYS)
    if "obstacles" not in document:
        raise SkillplanError('A scene needs a list of "obstacles", even if it is empty.')
    entries = checked_list(document["obstacles"], '"obstacles"')
    check_obstacle_count(len(entries))
    source = _Source(folder, _unit(document["units"]) if "units" in document else None)
    obstacles = [_obstacle(entry, number, source) for number, entry in enumerate(entries, 1)]
    contacts = checked_list(document.get("allowed_contacts") or (), '"allowed_contacts"')
    return Scene(obstacles, [_contact(pair) for pair in contacts])


def check_obstacle_count(count: int) -> None:
    if count > MOST_OBSTACLES:
        raise SkillplanError(f"The scene has {count:,} obstacles, and the limit is {MOST_OBSTACLES:,}.")


def _unit(word: Any) -> float:
    unit = unit_named(word) if isinstance(word, str) else None
    if unit is None or unit.quantity != "length":
        raise SkillplanError('"units" must be m, cm, mm or in.')
    return unit.scale


def _contact(pair: Any) -> tuple[str, str]:
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise SkillplanError('Each of "allowed_contacts" must be a pair of names: [link, obstacle].')
    return _name(pair[0]), _name(pair[1])


def _name(value: Any) -> str:
    if not isinstance(value, str | int):
        raise SkillplanError(f"A name must be text, not {type(value).__name__}.")
    return str(value)


def _obstacle(entry: Any, number: int, source: _Source, noun: str = "Obstacle") -> Obstacle:
    name = ""
    try:
        if not isinstance(entry, Mapping):
            raise SkillplanError(f"It must be a mapping of keys to values, not {type(entry).__name__}.")
        name = _name(entry.get("name") or "")
        kind = entry.get("type")
        kind = kind.strip().lower() if isinstance(kind, str) else ""
        if kind not in _TYPES:
            raise SkillplanError(f'Its "type" must be one of {listing(_TYPES)}' + (f", not {kind!r}." if kind else "."))
        build, keys = _TYPES[kind]
        if not entry.keys() <= keys:
            checked_mapping(entry, f"The {kind}", keys)
        # A primitive at the world's origin would be inside the robot, so there a missing position is a slip.
        needs_position = noun == "Obstacle" and kind in ("box", "sphere", "cylinder")
        position = entry["position"] if needs_position else entry.get("position", ORIGIN)
        pose = Pose(source.lengths(position, "A position", (3,)), entry.get("quat_xyzw", NO_TURN))
        frame_id, stated = _name(entry.get("frame_id") or ""), _unit_is_stated(entry, source)
        common = _Common(pose=pose, name=name, mass=entry.get("mass"), frame_id=frame_id, in_metres=stated)
        return build(entry, source, common)
    except (SkillplanError, KeyError) as error:
        reason = f'It has no "{error.args[0]}".' if isinstance(error, KeyError) else error
        raise SkillplanError(f"{noun} {repr(name) if name else number}: {reason}") from error


def _box(entry: Entry, source: _Source, common: _Common) -> Box:
    return Box(source.lengths(entry["size"], "A box's size", (3,)), **common)


def _sphere(entry: Entry, source: _Source, common: _Common) -> Sphere:
    return Sphere(source.length(entry, "radius"), **common)


def _cylinder(entry: Entry, source: _Source, common: _Common) -> Cylinder:
    return Cylinder(source.length(entry, "radius"), source.length(entry, "length"), **common)


def _mesh(entry: Entry, source: _Source, common: _Common) -> Mesh:
    if not _names_a_file(entry, ("vertices", "faces")):
        vertices = source.lengths(source.array(entry["vertices"]), "A mesh's vertices", (None, 3))
        return Mesh(vertices, source.array(entry["faces"]), **common)
    mesh = read_mesh(source.file(entry["file"]), entry.get("scale", 1.0))
    return Mesh(mesh.vertices, mesh.faces, **common)


def _compound(entry: Entry, source: _Source, common: _Common) -> Compound:
    entries = checked_list(entry["parts"], '"parts"')
    check_obstacle_count(len(entries))
    parts: list[Any] = [_obstacle(part, number, source, "Part") for number, part in enumerate(entries, 1)]
    return Compound(parts, **common)


def _cloud(entry: Entry, source: _Source, common: _Common) -> PointCloud:
    if _names_a_file(entry, ("points",)):
        points = read_points(source.file(entry["file"])) * checked_scale(entry.get("scale", 1.0))
    else:
        points = source.lengths(source.array(entry["points"]), "A cloud's points", (None, 3))
    if "resolution" not in entry:
        return PointCloud(points, **common)
    return PointCloud(points, source.length(entry, "resolution"), **common)


def _grid(entry: Entry, source: _Source, common: _Common) -> DistanceGrid:
    values = source.lengths(source.array(entry["values"]), "A grid's values", (None, None, None))
    return DistanceGrid(values, source.length(entry, "resolution"), **common)


def _names_a_file(entry: Entry, arrays: tuple[str, ...]) -> bool:
    written_out = any(key in entry for key in arrays)
    if written_out and ("file" in entry or "scale" in entry):
        raise SkillplanError(f'It takes either a "file", which may have a "scale", or its {" and ".join(arrays)}.')
    return not written_out


def _unit_is_stated(entry: Entry, source: _Source) -> bool:
    """A file's content is outside the scene's "units", and a "scale" of 1 says that it is in metres."""
    if entry.get("in_metres") is True:
        return True
    if "file" in entry:
        return "scale" in entry and (source.unit is not None or entry["scale"] == 1)
    parts = checked_list(entry.get("parts", ()), '"parts"')
    return source.unit is not None and all(
        isinstance(part, Mapping) and _unit_is_stated(part, source) for part in parts
    )


_TYPES: dict[str, tuple[Callable[[Entry, _Source, _Common], Obstacle], frozenset[str]]] = {
    "box": (_box, _COMMON_KEYS | {"size"}),
    "sphere": (_sphere, _COMMON_KEYS | {"radius"}),
    "cylinder": (_cylinder, _COMMON_KEYS | {"radius", "length"}),
    "mesh": (_mesh, _COMMON_KEYS | {"file", "scale", "vertices", "faces"}),
    "compound": (_compound, _COMMON_KEYS | {"parts"}),
    "cloud": (_cloud, _COMMON_KEYS | {"file", "scale", "points", "resolution"}),
    "grid": (_grid, _COMMON_KEYS | {"values", "resolution"}),
}
