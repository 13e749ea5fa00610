"""Expand a robot's file if it uses xacro."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from skillplan.formats.documents import read_xml
from skillplan.formats.robots.packages import PackageFinder


def read_expanded(path: Path, finder: PackageFinder, arguments: Mapping[str, str] | None) -> ElementTree.Element:
    return read_xml(path)
