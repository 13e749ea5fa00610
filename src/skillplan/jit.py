"""How functions are compiled. With `native`, it is all that knows Numba.

Compiled code runs without Numba's reference counting, which would otherwise cost more than the
arithmetic. It therefore cannot allocate or return arrays: callers pass the arrays to fill.
"""

import copy
import hashlib
import logging
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, ccallback, codegen, compiler, event, serialize
from numba.extending import register_jitable

from skillplan.storage import cache_folder, sealed, unsealed

Function = TypeVar("Function", bound=Callable[..., Any])

# No "nnan" or "ninf": the verdict relies on comparisons with both.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy", "_nrt": False}
_compiled_modules: set[str] = {__name__}


class _LinkOnlyLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is only ever linked into kernels, which optimise it and turn it into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SubroutineCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba would make machine code of each subroutine with all that it calls, though only that of kernels is run."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = copy.copy(self.state.targetctx)
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        context.get_executable = lambda *_: object().__sizeof__  # Numba wants a unique built-in, as a key
        return super().compile_extra(function)


class _InlinedCompiler(_SubroutineCompiler):
    """Numba's own `forceinline` is inherited: all that the function calls would be compiled again, and expanded too."""

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx = copy.copy(self.state.targetctx)
        declare = partial(type(context).declare_function, context)

        # Marked as it is declared: llvmlite 0.44 would put a later mark on the return value instead.
        def declare_marked(module: Any, descriptor: Any) -> Any:
            declared = declare(module, descriptor)
            if (descriptor.modname, descriptor.qualname) == (function.__module__, function.__qualname__):
                declared.attributes.add("alwaysinline")
            return declared

        context.declare_function = declare_marked
        return super().compile_extra(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return cast(Function, cached(numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function), function))


def by_itself(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function now, for callers that have its `address`. It is cached on disk."""
    compiled = cached(ccallback.CFunc(function, (signature.args, signature.return_type), {}, _OPTIONS), function)
    compiled.compile()
    return compiled


def cached(compiled: Any, function: Callable[..., Any]) -> Any:
    """Have Numba keep what it makes of a function in our cache."""
    watch(function)
    if numba.config.DISABLE_JIT:
        return compiled
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _fingerprint(function.__module__))
    try:
        compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    compiled._cache._cache_file.__class__ = _SealedFiles
    return compiled


def watch(definition: Callable[..., Any]) -> None:
    """Have kernels that use a definition compiled again when its module changes."""
    _compiled_modules.add(definition.__module__)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. Called from Python, it stays plain Python."""
    watch(function)
    return cast(
        Function, register_jitable(no_cfunc_wrapper=True, pipeline_class=_SubroutineCompiler, **_OPTIONS)(function)
    )


def inlined(function: Function) -> Function:
    """A `subroutine` that is always expanded in place, to spare a hot loop the passing of its arrays."""
    watch(function)
    return cast(
        Function, register_jitable(no_cfunc_wrapper=True, pipeline_class=_InlinedCompiler, **_OPTIONS)(function)
    )


@cache
def _fingerprint(module_name: str) -> str:
    """A hash of a module and of the compiled modules that it uses; Numba watches only the first."""
    module = sys.modules[module_name]
    used = {getattr(value, "__module__", None) for value in vars(module).values() if callable(value)}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for name in sorted(_compiled_modules.intersection(used) - {module_name}):
        digest.update(_fingerprint(name).encode())
    return digest.hexdigest()[:16]


class _SealedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """A kernel's files in the cache. Damaged ones count as missing, so the kernel is compiled and stored again.

    Numba would fail on a file that was cut short, and run machine code in which a byte has changed.
    """

    def save(self, key: object, data: object) -> None:
        with suppress(OSError):
            super().save(key, sealed(serialize.dumps((key, data))))

    def load(self, key: object) -> object:
        with suppress(Exception):  # unpickling a damaged file raises all kinds of things
            stored_key, data = pickle.loads(unsealed(super().load(key)))
            if stored_key == key:  # two processes that compile at once can give two signatures one file
                return data
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Adds up the time that each thread spends compiling kernels or loading them from disk."""

    def __init__(self) -> None:
        self.thread = threading.local()

    def on_start(self, _: object) -> None:
        self._nest(1)

    def on_end(self, _: object) -> None:
        self._nest(-1)

    def _nest(self, change: int) -> None:
        state = vars(self.thread)
        before = state.get("depth", 0)
        state["depth"] = before + change
        if 0 in (before, before + change):
            state["seconds"] = state.get("seconds", 0.0) - change * time.perf_counter()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Logs a real compilation, as opposed to a load from disk, so that a first run can say why it is slow."""

    def on_start(self, _: object) -> None:
        logging.getLogger("skillplan").info("Compiling the numerical kernels; this happens once.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
_timer = _CompileTimer()
event.register("numba:compiler_lock", _timer)


def working_time() -> float:
    """A clock in seconds that stands still during compilation, so that a first call keeps its time budget."""
    return time.perf_counter() - float(getattr(_timer.thread, "seconds", 0.0))
