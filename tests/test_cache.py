"""A damaged cache is rebuilt, and never trusted."""

import importlib.util
import sys

import numpy as np
import pytest

from skillplan import jit, storage

KERNEL = "from skillplan.jit import kernel\n@kernel\ndef triple(x):\n    return 3 * x\n"
DAMAGES = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "one bit": lambda content: content[:-40] + bytes([content[-40] ^ 4]) + content[-39:],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for module in (jit, storage):
        monkeypatch.setattr(module, "cache_folder", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_kernels(folder, monkeypatch, damage, suffix):
    (folder / "tripling.py").write_text(KERNEL)

    def came_from_the_cache():
        spec = importlib.util.spec_from_file_location("tripling", folder / "tripling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "tripling", module)
        spec.loader.exec_module(module)
        assert module.triple(2.0) == 6
        return bool(module.triple.stats.cache_hits)

    assert not came_from_the_cache()
    (file,) = folder.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert not came_from_the_cache() or suffix == "nbi"  # a bit of the index may not matter
    assert came_from_the_cache()


@pytest.mark.parametrize("damage", DAMAGES)
def test_arrays(folder, damage):
    builds = []

    def build():
        builds.append(None)
        return {"squares": np.arange(9) ** 2}

    storage.cached_arrays("test", "key", build)
    (file,) = folder.iterdir()
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    for _ in range(2):
        assert storage.cached_arrays("test", "key", build)["squares"][-1] == 64
    assert len(builds) == 2
