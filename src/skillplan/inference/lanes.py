"""Arithmetic on eight numbers at once.

The solver's rows are a few dozen numbers long, which is too short for the compiler to vectorise by itself.
So each joint vector is padded to a multiple of eight, and the one operation that matters is spelled out.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skillplan.geometry.arrays import Floats
from skillplan.jit import inlined

LANES = 8


def padded(count: int) -> int:
    """The least multiple of `LANES` that holds `count` numbers."""
    return -(-count // LANES) * LANES


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        to, origin = (
            builder.bitcast(
                builder.gep(
                    context.make_array(signature.args[i])(context, builder, arguments[i]).data, [arguments[i + 1]]
                ),
                vector.as_pointer(),
            )
            for i in (0, 2)
        )
        factors = ir.Constant(vector, ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        product = builder.fmul(builder.load(origin, align=8), factors, flags=["contract"])
        builder.store(builder.fadd(builder.load(to, align=8), product, flags=["contract"]), to, align=8)

    return types.void(target, types.int64, source, types.int64, types.float64), generate


@inlined
def add_multiple(target: Floats, at: int, source: Floats, start: Any, count: int, factor: float) -> None:
    """target.flat[at : at + count] += factor × source.flat[start : start + count], for a padded `count`."""
    for offset in range(0, count, LANES):
        _add_lanes(target, at + offset, source, start + offset, factor)


@inlined
def product(a: Floats, b: Floats, start: int) -> float:
    """a · b[start : start + len(a)]."""
    total, part = 0.0, b[start:]
    for i in range(len(a)):
        total += a[i] * part[i]
    return total


@inlined
def clear(array: Floats) -> None:
    flat = array.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0.0
