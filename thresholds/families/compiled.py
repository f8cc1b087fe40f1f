"""How the families' and the simulator's loops are compiled, and cached on disk."""

import sys
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from inspect import ismodule
from pathlib import Path
from typing import Any

import numba
from numba.extending import is_jitted

from thresholds.basics.jit import cached

# Nothing here allocates, so numba's reference counts are off: they would cost more than a pull does.
_OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _fingerprint(module: str) -> int:
    """Return a checksum of a module's source, and of every module whose compiled code it imports."""
    names = vars(sys.modules[module])
    imported = {item.__module__ for item in names.values() if is_jitted(item)}
    imported |= {item.__name__ for item in names.values() if ismodule(item)}
    ours = sorted(name for name in imported - {module, __name__} if name.startswith("thresholds."))
    checksums = [_fingerprint(name) for name in ours]
    return zlib.crc32(Path(names["__file__"]).read_bytes() + repr((checksums, _OPTIONS)).encode())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the machine code on disk."""
    # numba notices edits to the function's own file only, but its cache's file names hold this name.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    return cached(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile `function` into each of its callers. Python code must not call it."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile `function` once for its callers to share. Python code must not call it."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


def switch(functions: Sequence[Callable[..., Any]]) -> Any:
    """Return the compiled function `(i, *args) -> functions[i](*args)`.

    A kernel that picks its family at run time is compiled once, not once for each family.
    """
    first = inline(functions[0])
    if len(functions) == 1:
        return inline(lambda i, *args: first(*args))
    rest = switch(functions[1:])
    return inline(lambda i, *args: first(*args) if i == 0 else rest(i - 1, *args))
