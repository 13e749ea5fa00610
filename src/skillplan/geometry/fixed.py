"""Guards for objects that derive tables from their attributes.

An edit would not reach those tables, so what is checked would no longer be what the user sees.
"""

from typing import Any, ClassVar

import numpy as np


class SetOnce:
    """Refuses a second assignment to the attributes named in `_set_once`."""

    _set_once: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._set_once and name in vars(self):
            raise AttributeError(f"A {type(self).__name__}'s {name} cannot be changed; make a new one instead.")
        vars(self)[name] = value

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies and pickles of an array are writable again."""
        vars(self).update(state)
        lock(*(state[name] for name in self._set_once))


def lock(*values: object) -> None:
    """Make those of `values` that are arrays read-only."""
    for value in values:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
