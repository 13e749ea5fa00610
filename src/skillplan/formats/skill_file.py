"""The skill file: a NumPy .npz archive of float arrays, with a JSON header. It holds no pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError
from skillplan.formats.documents import MEGABYTE, read_bytes, reading
from skillplan.formats.skill_handling import Arrays, handling_entry, read_handling, read_scene, scene_entries
from skillplan.geometry.arrays import Floats, checked_array, checked_size
from skillplan.geometry.pose import Pose
from skillplan.scene.scene import Scene
from skillplan.skill.example import CHANNELS, MOST_SAMPLES, POSITION, SAMPLES, Example
from skillplan.skill.lengths import noise_of, norms
from skillplan.skill.path import Path
from skillplan.skill.process import Process
from skillplan.skill.reading import AXES, TURNS, Choice, Reading
from skillplan.skill.route import Route
from skillplan.skill.skill import Skill
from skillplan.skill.stage import Stretch
from skillplan.storage import PathLike, atomic_write

VERSION = 2
MOST_BYTES = 200 * MEGABYTE
_MOST_ARRAYS = 2000
_HEADER = "skillplan-skill.json"


def save_skill(skill: Skill, path: PathLike) -> None:
    arrays: dict[str, Floats | None] = {}
    for i, route in enumerate(skill.routes):
        arrays |= {f"routes/{i}/{name}": array for name, array in _route_arrays(route).items()}
    for i, example in enumerate(skill.demonstrations):
        arrays |= {f"demonstrations/{i}/track": example.track, f"demonstrations/{i}/aligned": example.aligned}
        if example.tracks:
            arrays[f"demonstrations/{i}/objects"] = np.array(list(example.tracks.values()))
    header = _header(skill, arrays)
    # A bare ZipInfo has a fixed date, so the same skill gives the same bytes.
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)


def load_skill(path: PathLike) -> Skill:
    content = read_bytes(path, MOST_BYTES)
    if not content.startswith(b"PK"):
        raise SkillplanError(f"{path} is not a skill file; make one with `skillplan learn` or Skill.save.")
    with reading(path):
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                return _skill(_checked_header(archive.zip), archive)
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, MemoryError) as error:
            raise SkillplanError(f"{path} is cut short or damaged; copy it again, or learn the skill anew.") from error


def _header(skill: Skill, arrays: Arrays) -> dict[str, Any]:
    """The arrays of the teaching scenes and of what the routes handle are added to `arrays`."""
    scenes = list(dict.fromkeys(example.scene for example in skill.demonstrations if example.scene))
    return {
        "version": VERSION,
        "oriented": skill.oriented,
        "order": skill.order,
        "channels": skill.channel_names,
        "objects": _pose_lists(skill.objects),
        "notes": skill.notes,
        "scenes": [scene_entries(scene, arrays) for scene in scenes],
        "routes": [
            {
                "weight": route.weight,
                "duration": route.duration,
                "stretches": [asdict(stretch) for stretch in route.reading.stretches],
                "choices": [asdict(choice) for choice in route.reading.choices],
                "handling": route.handling and handling_entry(route.handling, scenes, f"routes/{i}", arrays),
            }
            for i, route in enumerate(skill.routes)
        ],
        "demonstrations": [
            {
                "name": example.name,
                "duration": example.duration,
                "objects": _pose_lists(example.objects),
                "repairs": example.repairs,
                "noise": example.noise,
                "route": example.route,
                "tracked": list(example.tracks),
                "scene": example.scene and scenes.index(example.scene),
            }
            for example in skill.demonstrations
        ],
    }


def _route_arrays(route: Route) -> dict[str, Floats | None]:
    return {
        "positions": route.positions,
        "orientations": route.orientations,
        "velocities": route.velocities,
        "covariances": route.process.covariances,
        "transitions": route.process.transitions,
        "channels": np.reshape(list(route.channels.values()), (-1, len(route.positions))),
        "relevance": route.relevance,
        "bounds": route.reading.taught,
        "rotations": route.reading.rotations,
    }


def _checked_header(archive: zipfile.ZipFile) -> Any:
    members = archive.infolist()
    if _HEADER not in archive.namelist():
        raise SkillplanError("It is an archive, but not a skill file.")
    if len(members) > _MOST_ARRAYS or sum(member.file_size for member in members) > MOST_BYTES:
        raise SkillplanError(
            f"It unpacks to more than the limit of {MOST_BYTES // MEGABYTE} MB or {_MOST_ARRAYS} arrays."
        )
    header = json.loads(archive.read(_HEADER))
    if header["version"] > VERSION:
        raise SkillplanError(
            f"It is a skill file of version {header['version']}, newer than this skillplan reads ({VERSION}); "
            "upgrade skillplan."
        )
    return header


def _skill(header: Any, arrays: Mapping[str, Floats]) -> Skill:
    if header["order"] not in (2, 3) or not header["routes"] or not header["demonstrations"]:
        raise ValueError("not a whole skill")
    scenes = {i: read_scene(entries, arrays) for i, entries in enumerate(header.get("scenes", ()))}
    examples = tuple(_example(header, arrays, i, scenes) for i in range(len(header["demonstrations"])))
    paths = [_path(header, arrays, i) for i in range(len(header["routes"]))]
    if header["version"] == 1:
        from skillplan.skill.migration import readings as read_anew

        readings = read_anew(paths, examples)
    else:
        readings = [_reading(header, arrays, i, len(path.phases)) for i, path in enumerate(paths)]
    routes = [_route(header, arrays, i, *parts, scenes) for i, parts in enumerate(zip(paths, readings))]
    if header["version"] == 1:
        from skillplan.skill.migration import with_holds

        routes = with_holds(routes, examples)
    return Skill(
        tuple(routes),
        examples,
        _poses(header["objects"]),
        tuple(map(str, header["notes"])),
    )


def _route_array(arrays: Mapping[str, Floats], index: int, name: str, *shape: int | None) -> Floats:
    return checked_array(arrays[f"routes/{index}/{name}"], f"The array of {name}", shape)


def _path(header: Any, arrays: Mapping[str, Floats], index: int) -> Path:
    array = partial(_route_array, arrays, index)
    positions = array("positions", None, 3)
    count, m = len(positions), 6 if header["oriented"] else 3
    path = Path(
        positions, array("orientations", count, 4) if header["oriented"] else None, array("velocities", count, m)
    )
    if count < 10 or (path.orientations is not None and np.abs(norms(path.orientations) - 1).max() > 1e-6):
        raise ValueError("not a path")
    return path


def _reading(header: Any, arrays: Mapping[str, Floats], index: int, count: int) -> Reading:
    entry = header["routes"][index]
    stretches = tuple(Stretch(**{**fields, "steady": tuple(fields["steady"])}) for fields in entry["stretches"])
    choices = tuple(Choice(**fields) for fields in entry["choices"])
    edges = [0, *(edge for stretch in stretches for edge in (stretch.first, stretch.last)), count - 1]
    if (
        edges[::2] != edges[1::2]
        or not all(isinstance(edge, int) for edge in edges)
        or any(stretch.first >= stretch.last or stretch.kind not in ("work", "travel") for stretch in stretches)
        or any(choice.direction not in (None, *AXES, *TURNS) for choice in choices)
        or any(not 0 <= choice.begin <= choice.end <= 1 for choice in choices)
    ):
        raise ValueError("not a route's stages")
    for radius in (radius for stretch in stretches for radius in (stretch.tolerance, stretch.angle_tolerance)):
        if radius is not None:
            checked_size(radius, "A stage's tolerance")
    array = partial(_route_array, arrays, index)
    rotations = array("rotations", count, 3, 3) if f"routes/{index}/rotations" in arrays else None
    return Reading(stretches, array("bounds", count, 2, 3, 3), choices, rotations)


def _route(
    header: Any, arrays: Mapping[str, Floats], index: int, path: Path, reading: Reading, scenes: Mapping[int, Scene]
) -> Route:
    array = partial(_route_array, arrays, index)
    count, width = len(path.phases), path.velocities.shape[1] * header["order"]
    process = Process(array("covariances", count, width, width), array("transitions", count - 1, width, width))
    np.linalg.cholesky(process.covariances)  # raises a ValueError unless they are covariances
    entry = header["routes"][index]
    handled = entry.get("handling")
    return Route(
        checked_size(entry["weight"], "A route's weight"),
        checked_size(entry["duration"], "A route's duration"),
        path,
        process,
        dict(zip(map(str, header["channels"]), array("channels", len(header["channels"]), count))),
        array("relevance", 2, count, max(len(header["objects"]), 1)),
        reading,
        handled and read_handling(handled, scenes, f"routes/{index}", arrays, count, header["channels"]),
    )


def _example(header: Any, arrays: Mapping[str, Floats], index: int, scenes: Mapping[int, Scene]) -> Example:
    def array(name: str, *shape: int | None) -> Floats:
        return checked_array(arrays[f"demonstrations/{index}/{name}"], f"The {name} array of a demonstration", shape)

    entry, names = header["demonstrations"][index], tuple(map(str, header["channels"]))
    track = array("track", None, CHANNELS.start + len(names))
    if len(track) not in (SAMPLES, MOST_SAMPLES):
        raise ValueError("not a demonstration")
    noise = noise_of(track[:, POSITION]) if header["version"] == 1 else entry["noise"]
    tracked = tuple(map(str, entry.get("tracked", ())))
    example = Example(
        str(entry["name"]),
        checked_size(entry["duration"], "A demonstration's duration"),
        track,
        bool(header["oriented"]),
        names,
        _poses(entry["objects"]),
        tuple(map(str, entry["repairs"])),
        *(() if entry["route"] is None else (int(entry["route"]), array("aligned", None, 3))),
        noise=checked_size(noise, "A demonstration's noise", allow_zero=True),
    )
    tracks = dict(zip(tracked, array("objects", len(tracked), len(example.track), 7))) if tracked else {}
    return replace(example, tracks=tracks, scene=None if entry.get("scene") is None else scenes[entry["scene"]])


def _pose_lists(poses: Mapping[str, Pose]) -> dict[str, tuple[float, ...]]:
    return {name: pose.position + pose.orientation for name, pose in poses.items()}


def _poses(lists: Any) -> dict[str, Pose]:
    return {name: Pose(numbers[:3], numbers[3:]) for name, numbers in dict(lists).items()}
