"""Where caches live, and how a file is written whole or not at all."""

import atexit
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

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


def sealed(content: bytes) -> bytes:
    """`content` behind its checksum."""
    return hashlib.sha256(content).digest() + content


def unsealed(stored: bytes) -> bytes:
    """What `sealed` was given. Raises ValueError if it has changed since."""
    content = stored[hashlib.sha256().digest_size :]
    if sealed(content) != stored:
        raise ValueError("The checksum does not match.")
    return content


def cached_arrays(kind: str, key: str, build: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
    """Named arrays, built once for each `key` and kept on disk. A damaged or unwritable cache is only slower."""
    import numpy as np  # this module is loaded for --help too

    file = cache_folder() / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.arrays"
    with suppress(OSError, ValueError):
        return dict(np.load(io.BytesIO(unsealed(file.read_bytes()))))
    arrays, content = build(), io.BytesIO()
    np.savez(content, **arrays)
    with suppress(SkillplanError), atomic_write(file) as scratch:
        scratch.write_bytes(sealed(content.getvalue()))
    return arrays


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
