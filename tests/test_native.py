"""Tuples that kernels reach through one pointer."""

import gc
import pickle
from typing import NamedTuple

import numpy as np
import pytest

from skillplan.jit import kernel
from skillplan.native import pinned


@pinned
class Scaled(NamedTuple):
    values: np.ndarray
    factor: float


@kernel
def scale_in_place(scaled):
    for index in range(len(scaled.values)):
        scaled.values[index] *= scaled.factor


def test_a_kernel_and_python_share_the_arrays_and_a_copy_has_its_own():
    scaled = Scaled(np.arange(3.0), factor=2.0)
    twin = pickle.loads(pickle.dumps(scaled))
    gc.collect()
    for each in (scaled, twin, twin):
        scale_in_place(each)
    assert scaled.values.tolist() == [0, 2, 4] and twin.values.tolist() == [0, 4, 8]


@pytest.mark.parametrize("values", [np.arange(3), np.arange(6.0)[::2], np.ones((2, 2))])
def test_an_array_of_another_type_is_refused(values):
    Scaled(np.ones(3), 1.0)
    with pytest.raises(TypeError):
        Scaled(values, 1.0)
