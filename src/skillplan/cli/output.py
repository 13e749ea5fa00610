"""What commands say: the answer on stdout, as text or JSON, and everything else on stderr."""

import json
import logging
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import PurePath
from typing import Any, TextIO

import click

JSON_WANTED = "skillplan.json"  # a key of click's context


class Status(IntEnum):
    DONE = 0
    NO_SAFE_PLAN = 1
    BAD_INPUT = 2
    CRASHED = 70
    INTERRUPTED = 130


def answer(facts: Mapping[str, Any], text: str | None = None) -> Status:
    """Print a command's one answer. Without `text`, the facts are listed. The status follows their "ok"."""
    facts = {"ok": True, **facts}
    if click.get_current_context().meta.get(JSON_WANTED):
        print_json(facts)
    else:
        click.echo(_printable(listed(facts) if text is None else text, sys.stdout))
    return Status.DONE if facts["ok"] else Status.NO_SAFE_PLAN


def listed(facts: Mapping[str, Any]) -> str:
    """As indented lines of text."""
    return "\n".join(_lines(_plain({key: value for key, value in facts.items() if key != "ok"})))


def print_json(facts: Mapping[str, Any]) -> None:
    click.echo(json.dumps(_plain(facts), allow_nan=False))


def tell(message: str) -> None:
    """Progress, a note or an error."""
    click.echo(_printable(message, sys.stderr), err=True)


@contextmanager
def notices() -> Iterator[None]:
    """Pass on what the library logs, such as that it is compiling; each message once."""
    logger, handler = logging.getLogger("skillplan"), _Notices()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._told:
            self._told.add(message)
            tell(message)


def _plain(value: Any) -> Any:
    """As JSON can hold it: an infinite limit or clearance becomes null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value


def _lines(facts: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if value is None or value in ([], {}, ""):
            continue
        if isinstance(value, dict) and any(isinstance(item, dict | list) for item in value.values()):
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list) and isinstance(value[0], dict):
            yield f"{indent}{key}:"
            for item in value:
                yield from (indent + ("    " if at else "  - ") + line for at, line in enumerate(_lines(item)))
        else:
            yield f"{indent}{key}: {_brief(value)}"


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_brief(item)}" for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return ", ".join(f"({_brief(item)})" if isinstance(item, list) else _brief(item) for item in value)
    return f"{value:.5g}" if isinstance(value, float) else str(value) or "(unnamed)"


def _printable(text: str, stream: TextIO) -> str:
    """Names come from files. They must not send commands to the terminal, or fail on its code page."""
    text = "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
