"""Where caches live, and how a file is written whole or not at all."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs

from skillplan.errors import SkillplanError

PathLike = str | os.PathLike[str]


@cache
def cache_folder() -> Path:
    """`SKILLPLAN_CACHE` or the user's cache folder; a throwaway folder if that cannot be written."""
    folder = Path(os.environ.get("SKILLPLAN_CACHE") or platformdirs.user_cache_dir("skillplan"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="skillplan-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it over `path` only if the block succeeds."""
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            raise SkillplanError(f"Cannot write {path}: it exists and is not a regular file.")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".skillplan-") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            scratch.replace(target)
    except OSError as error:
        raise SkillplanError(f"Cannot write {path}: {error.strerror or error}.") from error
