"""Compiled loops that are kept on disk wherever that is possible."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.extending import is_jitted


def cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `numba.njit(cache=True, **options)`, but working where no folder can be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(function, **options)
        # numba tries the package's folder, then the user's cache folder. With neither, each process compiles.
        if is_jitted(dispatcher):
            with suppress(RuntimeError):
                dispatcher.enable_caching()
        return dispatcher

    return decorate
