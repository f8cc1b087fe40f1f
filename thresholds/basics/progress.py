"""How long work reports its progress. The library never prints."""

from collections.abc import Callable
from typing import TypeAlias

#: Called from time to time with the work done so far and the work in all.
Progress: TypeAlias = Callable[[int, int], None]
