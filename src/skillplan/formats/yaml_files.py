"""YAML, read within limits."""

import math
import re
from pathlib import Path
from typing import Any

import yaml

from skillplan.errors import SkillplanError
from skillplan.formats.documents import (
    MEGABYTE,
    MOST_NESTING,
    collector_paused,
    read_bytes,
    read_json,
    reading,
    unique_keys,
)
from skillplan.storage import PathLike

DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml")
MOST_YAML_BYTES = 20 * MEGABYTE
MOST_ALIASED_VALUES = 1_000_000


class Loader(yaml.CSafeLoader):
    """Refuses repeated keys, and reads `1e-3` as the number that everybody takes it for."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        unique_keys([(key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return super().construct_mapping(node, deep)

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        """YAML 1.1 would read 010 as eight."""
        return int(node.value) if node.value.lstrip("+-").isdecimal() else self.construct_yaml_int(node)

    def construct_angle(self, node: yaml.ScalarNode) -> float:
        return math.radians(float(node.value)) if node.tag == "!degrees" else float(node.value)


class Dumper(yaml.CSafeDumper):
    """Quotes a name that `Loader` would take for a number."""


_EXPONENT_FORM = re.compile(r"^[-+]?(\d+(\.\d*)?|\.\d+)[eE][-+]?\d+$")
yaml.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT_FORM, list("-+.0123456789"), Loader, Dumper)

Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_decimal)
# xacro's tags, in which Universal Robots write their joint limits
Loader.add_constructor("!degrees", Loader.construct_angle)
Loader.add_constructor("!radians", Loader.construct_angle)


def read_yaml(path: PathLike) -> Any:
    with reading(path):
        return parse_yaml(read_bytes(path, MOST_YAML_BYTES))


def parse_yaml(content: bytes) -> Any:
    """The one document. An empty one after a closing `---`, as ROS tools print, does not count."""
    with collector_paused():
        _check_shape(content)
        documents = [document for document in yaml.load_all(content, Loader) if document is not None]
    if len(documents) != 1:
        raise SkillplanError(f"It must hold one YAML document, not {len(documents)}.")
    return documents[0]


def read_json_or_yaml(path: PathLike) -> Any:
    return read_json(path) if Path(path).suffix.lower() == ".json" else read_yaml(path)


def dump_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=10_000)


def _check_shape(content: bytes) -> None:
    """Refuse deep nesting, which overflows libyaml's stack, and aliases that expand without bound."""
    open_collections: list[tuple[str | None, int]] = []  # anchor, and the count of values before it
    sizes: dict[str | None, int] = {}
    aliased = 0
    for written, event in enumerate(yaml.parse(content, Loader)):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, written + aliased))
            if len(open_collections) > MOST_NESTING:
                raise SkillplanError(f"It is nested more than {MOST_NESTING} levels deep.")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = written + aliased - before
        elif isinstance(event, yaml.AliasEvent):
            aliased += sizes.get(event.anchor, 1)
            if aliased > MOST_ALIASED_VALUES or any(anchor == event.anchor for anchor, _ in open_collections):
                raise SkillplanError(f"Its aliases expand to more than {MOST_ALIASED_VALUES:,} values.")
