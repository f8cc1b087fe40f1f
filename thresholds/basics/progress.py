"""How long work reports its progress. The library never prints."""

from collections.abc import Callable
from typing import TypeAlias

#: Called from time to time with the work done so far and the work in all.
Progress: TypeAlias = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    """Report to nobody."""


def stage(progress: Progress | None, index: int, stages: int) -> Progress:
    """Return the callback for one of several equal `stages` of the work, counted from 0.

    Examples
    --------
    >>> stage(print, 1, 2)(3, 10)
    13 20
    """
    report = progress or silent
    return lambda done, total: report(index * total + done, stages * total)
