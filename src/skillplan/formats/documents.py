"""JSON, YAML and XML files, read within limits and with failures turned into one sentence."""

import gc
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from skillplan.errors import SkillplanError, listing
from skillplan.storage import PathLike

MEGABYTE = 1_000_000
MOST_JSON_BYTES = 100 * MEGABYTE
MOST_XML_BYTES = 10 * MEGABYTE
MOST_NESTING = 40
MOST_TABLE_BYTES = 300 * MEGABYTE
MOST_TABLE_ROWS = 5_000_000
MOST_TABLE_CELLS = 50_000_000

_reads: ContextVar[set[Path] | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads() -> Iterator[set[Path]]:
    """Collect the paths that are read within the block, so that the caller can avoid overwriting them."""
    paths: set[Path] = set()
    token = _reads.set(paths)
    try:
        yield paths
    finally:
        _reads.reset(token)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Name the file in any complaint about it, whether ours or a parsing library's."""
    if (paths := _reads.get()) is not None:
        paths.add(Path(path))
    try:
        yield
    except OSError as error:
        raise SkillplanError(f"Cannot read {path}: {error.strerror or one_line(error)}.") from error
    except SkillplanError as error:
        if str(path) in str(error):
            raise
        raise SkillplanError(f"{path}: {error}") from error
    except RecursionError as error:
        raise SkillplanError(f"Cannot read {path}: it is nested too deeply.") from error
    except Exception as error:  # parsers raise all kinds of things on a damaged file
        raise SkillplanError(f"Cannot read {path}: {one_line(error)}.") from error


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building a million small objects sets off garbage collections that find nothing and triple the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__


def read_bytes(path: PathLike, limit: int) -> bytes:
    """The content of a file of 1 to `limit` bytes."""
    too_big = SkillplanError(f"{path} is larger than the limit of {limit // MEGABYTE} MB for this kind of file.")
    with reading(path), Path(path).open("rb") as file:
        if (size := Path(path).stat().st_size) > limit:
            raise too_big
        content = file.read((size or limit) + 1)  # a pipe has no size to ask for
    if len(content) > limit:
        raise too_big
    if not content:
        raise SkillplanError(f"{path} is empty.")
    return content


def check_size(path: PathLike, size: int, limit: int, advice: str) -> None:
    """Refuse to write a file that could not be read back."""
    if size > limit:
        raise SkillplanError(
            f"Cannot write {path}: it would pass the limit of {limit // MEGABYTE} MB for this kind of file; {advice}."
        )


def read_xml(path: PathLike) -> ElementTree.Element:
    with reading(path):
        return parse_xml(read_bytes(path, MOST_XML_BYTES))


def parse_xml(content: bytes) -> ElementTree.Element:
    """The root element. Prefixes stay part of the tags: robot files often leave them undeclared."""
    builder, parser, depth = ElementTree.TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MOST_NESTING:
            raise SkillplanError(f"It is nested more than {MOST_NESTING} levels deep.")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def refuse_entity(*_: object) -> None:
        raise SkillplanError("It declares XML entities, which can expand without bound.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    parser.Parse(content.lstrip(), True)
    return builder.close()


def read_json(path: PathLike) -> Any:
    with reading(path):
        return json.loads(read_bytes(path, MOST_JSON_BYTES), object_pairs_hook=unique_keys)


def unique_keys(pairs: Collection[tuple[Any, Any]]) -> dict[Any, Any]:
    """A dict of `pairs`. Parsers keep the last of a repeated key, which would silently drop the first."""
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise SkillplanError(f"The key {key!r} appears twice in one place.")
        mapping[key] = value
    return mapping


def checked_mapping(value: Any, what: str, known: Collection[str]) -> Mapping[str, Any]:
    """`value`, if it is a mapping with no key outside `known`."""
    if not isinstance(value, Mapping):
        raise SkillplanError(f"{what} must be a mapping of keys to values, not {type(value).__name__}.")
    for key in value:
        if key not in known:
            meant = likely_meant(str(key), known)
            hint = f"did you mean {meant!r}?" if meant else f"the keys are {listing(sorted(known))}."
            raise SkillplanError(f"{what} has the unknown key {key!r}; {hint}")
    return value


def checked_list(value: Any, what: str) -> list[Any] | tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise SkillplanError(f"{what} must be a list, not {type(value).__name__}.")
    return value


def likely_meant(word: str, known: Collection[str]) -> str | None:
    """The known word of which `word` looks like a misspelling."""
    word = word[:100].lower()
    anagrams = [name for name in known if sorted(name) == sorted(word)]
    return next(iter(anagrams or get_close_matches(word, known, n=1, cutoff=0.8)), None)
