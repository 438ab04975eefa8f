"""How the kernels are compiled and cached."""

import contextlib
import inspect
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba

from stream.audio.peaq.lanes import ARGUMENT_TYPES
from stream.model.audio import CriterionError

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise CriterionError("PEAQ runs only as compiled code; unset NUMBA_DISABLE_JIT")

_Function = TypeVar("_Function", bound=Callable[..., Any])

_jit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def inline(function: _Function) -> _Function:
    """A function for kernels to call, compiled into each of them."""
    return _jit(function, forceinline=True, no_cpython_wrapper=True)


def kernel(function: _Function) -> _Function:
    """A function for Python to call, compiled now for its annotated types.

    The call checks neither shapes nor bounds: pass only tiles that this package allocated.
    """
    # numba would notice a change to the kernel's own file, but not to a table or helper.
    function.__qualname__ += f"_{_SOURCES:08x}"
    dispatcher = _jit(function)
    # numba caches beside the source, or else under the home directory. If it can write to
    # neither, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    parameters = inspect.signature(function).parameters.values()
    return dispatcher.compile(tuple(ARGUMENT_TYPES[each.annotation] for each in parameters))
