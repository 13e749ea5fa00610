"""The exceptions that skillplan raises."""

import importlib
from collections.abc import Iterable
from itertools import islice
from types import ModuleType

_MOST_NAMES_LISTED = 40


class SkillplanError(Exception):
    """Bad input. The message is one sentence that names the cause."""


class NoPlanError(SkillplanError):
    """The trajectory of a failed plan was asked for."""


def listing(names: Iterable[str]) -> str:
    """The valid choices, for an error message."""
    shown = list(islice(names, _MOST_NAMES_LISTED + 1))
    if len(shown) > _MOST_NAMES_LISTED:
        shown[-1] = "..."
    return ", ".join(shown) or "none"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SkillplanError(
            f'This needs {module.partition(".")[0]}: in skillplan\'s source folder, run pip install ".[{extra}]".'
        ) from error
