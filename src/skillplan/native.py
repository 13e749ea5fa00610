"""Data and code that kernels reach by address.

Numba passes a tuple of arrays word by word, and compiles a subroutine again into each kernel that calls it. For a
large workspace and a large routine, that costs microseconds in every call and seconds of compilation.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from skillplan.jit import by_itself, kernel, watch

Fields = TypeVar("Fields")

_WORDS = 256  # that a pinned tuple may take; an array takes 5, and 2 for each dimension


def pinned(fields: type[Fields]) -> type[Fields]:
    """Make a NamedTuple one pointer to kernels. Its fields read the same there as in Python.

    The first instance settles each field's type, and a later one that differs is a TypeError.
    """
    watch(fields)
    store = kernel(_store)

    class Pinned(namedtuple(fields.__name__, "address")):  # type: ignore[misc]
        def __new__(cls, *values: Any, **named: Any) -> Any:
            contents = tuple(cast(Iterable[Any], fields(*values, **named)))
            block = np.empty(_WORDS, np.int64)
            self = tuple.__new__(cls, (store(contents, block),))
            vars(self).update(zip(names, contents), _block=block)
            if not hasattr(cls, "native_type"):
                store.disable_compile()  # type: ignore[attr-defined]
                cls.native_type = _Pointer(names, numba.typeof(contents))
            return self

        def __reduce__(self) -> tuple[Any, ...]:
            return type(self), tuple(getattr(self, name) for name in names)

    names = fields._fields  # type: ignore[attr-defined]
    for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
        setattr(Pinned, attribute, getattr(fields, attribute))
    typeof_impl.register(Pinned, lambda value, _: value.native_type)
    return cast(type[Fields], Pinned)


def address_of(function: Callable[..., int], example: tuple[Any, ...]) -> int:
    """Compile a function by itself, for kernels to `call` with arguments of just the types of `example`."""
    return int(_compiled(function, tuple(map(numba.typeof, example))).address)


@cache
def _compiled(function: Callable[..., int], argument_types: tuple[Any, ...]) -> Any:
    return by_itself(function, types.int64(*argument_types))


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = ir.FunctionType(ir.IntType(64), [context.get_value_type(each) for each in arguments])
        unpacked = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), unpacked)

    return types.int64(address, arguments), generate


call: Callable[[int, tuple[Any, ...]], int] = _call


class _Pointer(types.Type):  # type: ignore[misc]
    def __init__(self, names: tuple[str, ...], members: Any) -> None:
        self.names, self.members = names, members
        super().__init__(f"Pinned({', '.join(f'{name}: {member}' for name, member in zip(names, members))})")

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return f"Pinned_{self.names[0]}", ()


register_model(_Pointer)(models.OpaqueModel)


@unbox(_Pointer)  # type: ignore[untyped-decorator]
def _unbox(_: Any, value: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_voidptr(c.pyapi.tuple_getitem(value, 0)))


@infer_getattr
class _FieldType(AttributeTemplate):  # type: ignore[misc]
    key = _Pointer

    def generic_resolve(self, pointer: _Pointer, name: str) -> Any:
        return dict(zip(pointer.names, pointer.members)).get(name)


@lower_getattr_generic(_Pointer)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, pointer: _Pointer, address: Any, name: str) -> Any:
    contents = builder.bitcast(address, context.get_value_type(pointer.members).as_pointer())
    index = ir.IntType(32)
    return builder.load(builder.gep(contents, [index(0), index(pointer.names.index(name))], inbounds=True))


@intrinsic  # type: ignore[untyped-decorator]
def _write(_: Any, contents: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if context.get_abi_sizeof(values[0].type) > 8 * _WORDS:
            raise TypeError("The tuple is too large to pin.")
        memory = context.make_array(block)(context, builder, values[1]).data
        builder.store(values[0], builder.bitcast(memory, values[0].type.as_pointer()))
        return builder.ptrtoint(memory, ir.IntType(64))

    return types.int64(contents, block), generate


def _store(contents: tuple[Any, ...], block: Any) -> Any:
    return _write(contents, block)
