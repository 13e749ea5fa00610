"""Reads HDF5 files with h5py: plain ones, robomimic's and MATLAB's."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from skillplan.errors import SkillplanError, import_extra
from skillplan.formats.recordings.trees import Budget
from skillplan.formats.units import unit_named

_MATLAB_INTERNALS = ("#refs#", "#subsystem#")
_ROBOMIMIC_UNREAD = ("next_obs", "actions", "states", "rewards", "dones", "mask", "datagen_info", "action_dict")


def read_hdf5(path: Path, budget: Budget) -> Any:
    """Its groups as nested mappings, with their attributes among their members."""
    with import_extra("h5py", "hdf5").File(path, "r") as file:
        settings = file["data"].attrs.get("env_args") if _is_own(file, "data") else None
        if settings is None:
            return _Walk(budget, _MATLAB_INTERNALS).content(file)
        return _from_robomimic(_Walk(budget, _ROBOMIMIC_UNREAD).content(file["data"]), json.loads(settings))


class _Walk:
    """Through one file, leaving out the `unread` names."""

    def __init__(self, budget: Budget, unread: Collection[str]) -> None:
        self._h5py = import_extra("h5py", "hdf5")
        self._budget, self._unread = budget, unread
        self._visited: set[Any] = set()  # links may loop

    def content(self, node: Any) -> Any:
        if isinstance(node, self._h5py.Dataset):
            return self._dataset(node)
        if not isinstance(node, self._h5py.Group) or node.id in self._visited:
            return None
        self._visited.add(node.id)
        self._budget.admits((), np.dtype(float))
        members = [key for key in node if key not in self._unread and _is_own(node, key)]
        return _attributes(node) | {key: self.content(node[key]) for key in members}

    def _dataset(self, node: Any) -> Any:
        if node.shape is None or node.is_virtual or node.external or not self._budget.admits(node.shape, node.dtype):
            return None
        values = node[()]
        if self._h5py.check_ref_dtype(node.dtype):  # one of MATLAB's cell arrays
            return [self.content(node.file[reference]) for reference in np.ravel(values)]
        if "MATLAB_class" in node.attrs:  # which stores its axes in reverse
            is_text = node.attrs["MATLAB_class"] == b"char"
            return "".join(map(chr, values.ravel())) if is_text else np.squeeze(values.T)
        attributes = _attributes(node)
        unit = attributes.get("units", attributes.get("unit"))
        unit = unit.decode() if isinstance(unit, bytes) else unit
        return attributes | {f"[{unit}]" if isinstance(unit, str) and unit_named(unit) else "": values}


def _is_own(group: Any, key: str) -> bool:
    """Any other link, like a virtual dataset, could lead to another file."""
    return isinstance(group.get(key, getlink=True), import_extra("h5py", "hdf5").HardLink)


def _attributes(node: Any) -> dict[str, Any]:
    """Without robosuite's model, which is a long text."""
    return {key: node.attrs[key] for key in node.attrs if key != "model_file" and not key.startswith("MATLAB")}


def _from_robomimic(data: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Each take's observations. robosuite's quaternions are xyzw, and its rate is among the environment's settings."""
    takes: dict[str, Any] = {
        name: {re.sub(r"quat$", "quat_xyzw", key): values for key, values in take["obs"].items()}
        for name, take in data.items()
        if isinstance(take, dict) and "obs" in take
    }
    if not takes:
        raise SkillplanError("It has only the simulator's states; robomimic's dataset_states_to_obs.py adds the poses.")
    return takes | {"rate": settings.get("env_kwargs", {}).get("control_freq")}
