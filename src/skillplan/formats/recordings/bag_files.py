"""Opens bags of every age and packing, and tells which files are pieces of one recording."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skillplan.errors import SkillplanError, import_extra

SUFFIXES = (".bag", ".db3", ".mcap", ".zstd")
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
MOST_UNPACKED_BYTES = 4_000_000_000

Decoder = Callable[[bytes, str], Any]

_ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_MOST_MESSAGE_BYTES = 10_000_000
# ROS 1 gives each piece the date on which it began.
_PIECE = re.compile(r"(.*?)(?:\d{4}(?:-\d\d){5})?_(\d+)(\.(?:bag|db3|mcap)(?:\.zstd)?)", re.IGNORECASE)


def is_bag_folder(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() and any(file.suffix in SUFFIXES[1:] for file in path.iterdir())


def piece_of(path: Path) -> tuple[str, int] | None:
    """The series and the number of a file that is named as recorders name the pieces of a split bag."""
    match = _PIECE.fullmatch(path.name)
    return (str(path.parent / f"{match[1]}*{match[3]}"), int(match[2])) if match else None


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Decoder]]:
    """A rosbags reader, and the function that decodes its messages.

    The types that we read have never changed their layout, so they are decoded by their standard definitions.
    Those in a bag may be missing, or may name `roslib/Header`, as early ones do.
    """
    ros1 = path.suffix.lower() == ".bag" and path.is_file()
    with ExitStack() as stack:
        if path.suffix.lower() == ".zstd" and path.is_file():
            path = _unpacked(path, Path(stack.enter_context(TemporaryDirectory())))
        reader = import_extra("rosbags.rosbag1" if ros1 else "rosbags.rosbag2", "bags").Reader(path)
        yield stack.enter_context(reader), _decoder(ros1)


def _unpacked(path: Path, folder: Path) -> Path:
    with import_extra("zstandard", "bags").open(path) as packed, (folder / path.stem).open("wb") as file:
        while block := packed.read(1 << 24):
            if file.tell() + len(block) > MOST_UNPACKED_BYTES:
                raise SkillplanError(f"It unpacks to more than the limit of {MOST_UNPACKED_BYTES:,} bytes.")
            file.write(block)
    return folder / path.stem


@cache
def _decoder(ros1: bool) -> Decoder:
    typesys = import_extra("rosbags.typesys", "bags")
    types = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.LATEST)
    if ros1:
        for name in TF_TYPES:
            types.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
        decoder: Decoder = types.deserialize_ros1
        return decoder

    def decode(raw: bytes, kind: str) -> Any:
        if raw[:4] == _ZSTD_MARK:  # only metadata.yaml, which may be missing, says that messages are compressed
            raw = import_extra("zstandard", "bags").ZstdDecompressor().stream_reader(raw).read(_MOST_MESSAGE_BYTES)
        return types.deserialize_cdr(raw, kind)

    return decode
