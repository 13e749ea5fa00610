"""Find ROS packages, and the files that a URDF names in them, without ROS."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from skillplan.errors import SkillplanError
from skillplan.formats.documents import read_xml
from skillplan.storage import PathLike

Packages = Mapping[str, PathLike] | Sequence[PathLike] | PathLike | None

_DEEPEST_SEARCH = 6  # levels of folders


class PackageFinder:
    """Looks where the user said, then around `folder` and along ROS's own search paths."""

    def __init__(self, folder: Path, packages: Packages = None) -> None:
        self.folder = folder.resolve()
        self._found: dict[str, Path] = {}
        self._roots: list[Path] = []
        if isinstance(packages, Mapping):
            self._found = {name: Path(place).resolve() for name, place in packages.items()}
        elif packages is not None:
            folders = [packages] if isinstance(packages, str | os.PathLike) else packages
            self._roots = [Path(folder).resolve() for folder in folders]
        for place in (*self._found.values(), *self._roots):
            if not place.is_dir():
                raise SkillplanError(f"The package folder {place} does not exist.")

    def package(self, name: str) -> Path:
        if name not in self._found:
            folder = next((folder for folder in self._candidates(name) if folder.is_dir()), None)
            if folder is None:
                raise SkillplanError(
                    f"Cannot find the package {name!r}: say where it is with --package {name}=FOLDER"
                    f" (in Python, packages={{{name!r}: folder}})."
                )
            self._found[name] = folder
        return self._found[name]

    def file(self, reference: str) -> Path:
        """The absolute path for a `filename` attribute."""
        scheme, separator, rest = reference.strip().replace("\\", "/").partition("://")
        if not separator:
            return self.folder / scheme
        if scheme == "file":
            return self.folder / unquote(rest)
        if scheme not in ("package", "model"):
            raise SkillplanError(f"Cannot read {reference}: a mesh must be a local path, file:// or package://.")
        name, _, inside = rest.partition("/")
        return self.package(name) / inside.lstrip("/")

    def _candidates(self, name: str) -> Iterator[Path]:
        for root in self._roots:
            yield from _beside(root, name)
        # The package that holds the file comes before an installed copy of it, which may be out of date.
        above = (self.folder, *self.folder.parents)
        yield from (root for root in above if _declared_name(root) == name)
        yield from (prefix / "share" / name for prefix in _search_path("AMENT_PREFIX_PATH"))
        for root in above:
            yield from _beside(root, name)
        for root in (*self._roots, *_search_path("ROS_PACKAGE_PATH")):
            yield from _below(root, name)
            yield from _beside(root, name)


def _search_path(variable: str) -> list[Path]:
    return [Path(folder) for folder in os.environ.get(variable, "").split(os.pathsep) if folder]


def _beside(root: Path, name: str) -> Iterator[Path]:
    """colcon installs a package at NAME/share/NAME, so that comes before NAME."""
    yield root / name / "share" / name
    if root.name == name or _declared_name(root) == name:
        yield root / "share" / name
        yield root
    yield root / name


def _below(root: Path, name: str) -> Iterator[Path]:
    """Search as ROS 1 does: down to each package.xml, and not into hidden or ignored folders."""
    level = [root]
    for _ in range(_DEEPEST_SEARCH):
        declared = {folder: _declared_name(folder) for folder in level}
        yield from (folder for folder in level if declared[folder] == name)
        unclaimed = [folder for folder in level if not declared[folder] and not (folder / "CATKIN_IGNORE").exists()]
        level = [child for folder in unclaimed for child in sorted(folder.glob("[!.]*")) if child.is_dir()]


def _declared_name(folder: Path) -> str | None:
    """A clone's folder often has another name than its package."""
    manifest = folder / "package.xml"
    return read_xml(manifest).findtext("name", "").strip() if manifest.is_file() else None
