"""Find ROS packages, and the files that a URDF names in them, without ROS."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from skillplan.errors import SkillplanError
from skillplan.formats.documents import read_xml
from skillplan.storage import PathLike

Packages = Mapping[str, PathLike] | Sequence[PathLike] | PathLike | None


class PackageFinder:
    """Looks where the user said, then in and above `folder`, then along ROS's own search paths."""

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
        for root in (*self._roots, self.folder, *self.folder.parents):
            if root.name == name or _declared_name(root) == name:
                yield root
            yield root / name
        for variable, inside in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
            for root in map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep))):
                yield root if root.name == name else root / inside / name


def _declared_name(folder: Path) -> str | None:
    """A clone's folder often has another name than its package."""
    manifest = folder / "package.xml"
    return read_xml(manifest).findtext("name", "").strip() if manifest.is_file() else None
