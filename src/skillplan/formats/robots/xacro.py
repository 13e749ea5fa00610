"""Expand the robot files that use xacro, with the xacro package and no ROS."""

import itertools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from skillplan.errors import SkillplanError, import_extra, listing
from skillplan.formats.documents import one_line, parse_xml, read_xml
from skillplan.formats.robots.packages import PackageFinder

MOST_MACRO_CALLS = 5_000

_lock = threading.Lock()  # xacro keeps its state in module variables


class _Arguments(dict[str, str]):
    """Notes the names that a file asks for, since xacro ignores a misspelt argument and uses the default."""

    asked: set[object]

    def __contains__(self, name: object) -> bool:
        self.asked.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class Expander:
    """Reads the files of one robot, which share their xacro arguments."""

    def __init__(self, arguments: Mapping[str, str]) -> None:
        self._arguments = {name: str(value) for name, value in arguments.items()}
        self._asked: set[object] = set()

    def read(self, path: Path, finder: PackageFinder) -> Element:
        root = read_xml(path)
        if not any(element.tag.startswith("xacro:") for element in root.iter()):
            return root
        arguments = _Arguments(self._arguments)
        arguments.asked = self._asked
        return parse_xml(_expand(path, finder, arguments))

    def check_arguments_were_used(self) -> None:
        for name in self._arguments.keys() - self._asked:
            known = sorted(map(str, self._asked))
            raise SkillplanError(f"The robot's files have no xacro argument {name!r}; they have {listing(known)}.")


def _expand(path: Path, finder: PackageFinder, arguments: _Arguments) -> bytes:
    from unittest.mock import patch  # slow to import

    xacro, substitutions = import_extra("xacro", "xacro"), import_extra("xacro.substitution_args", "xacro")
    calls = itertools.count(1)

    def counted_call(*call: Any) -> Any:
        if next(calls) > MOST_MACRO_CALLS:
            raise SkillplanError(f"It calls macros more than {MOST_MACRO_CALLS:,} times.")
        return call_macro(*call)

    # xacro offers no hooks: it asks a ROS installation for `$(find package)`, and expands without limit.
    with _lock:
        call_macro = xacro.handle_macro_call
        with (
            patch.object(substitutions, "_eval_find", lambda name: str(finder.package(name))),
            patch.object(xacro, "handle_macro_call", counted_call),
        ):
            try:
                return bytes(xacro.process_file(str(path.resolve()), mappings=arguments).toxml("utf-8"))
            except xacro.XacroException as error:
                raise _cause(error, substitutions.ArgException) from error


def _cause(error: BaseException, missing_argument: type[Exception]) -> SkillplanError:
    """Our own complaint or a missing argument, if xacro has merely wrapped it."""
    inner: BaseException | None = error
    while inner is not None and not isinstance(inner, (SkillplanError, missing_argument)):
        inner = inner.__context__
    if inner is None:
        return SkillplanError(f"xacro failed: {one_line(error)}.")
    if isinstance(inner, SkillplanError):
        return inner
    return SkillplanError(
        f"It needs the argument {str(inner)!r}: give it with --xacro-arg {inner}=VALUE"
        f" (in Python, xacro_args={{{str(inner)!r}: value}})."
    )
