"""Messages name the command line's flags. A note on the error gives a Python caller the keywords."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from thresholds.basics.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

_FLAG = re.compile(r"(?<![\w'-])(?:--([a-z][a-z-]+)|-(K))\b")
#: The reader's options, which some functions gather in `columns`.
_READING = ("arm", "successes", "trials", "value", "mean", "sd", "rows", "decimal")
_EXAMPLES = {"bounds": "(LOW, HIGH)", "rows": "'daily' or 'cumulative'", "decimal": "'.' or ','"}


def noting_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Add to each `InputError` of `function` the keyword for every flag that its message names."""
    parameters = inspect.signature(function).parameters
    columns = parameters.get("columns")

    def spelled(name: str) -> str | None:
        example = _EXAMPLES.get(name, "...")
        if name in parameters or (name in _READING and columns and columns.kind is columns.VAR_KEYWORD):
            return f"{name}={example}"
        return f"columns={{{name!r}: {example}}}" if name in _READING and columns else None

    @functools.wraps(function)
    def noting(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except InputError as error:
            flags = {
                flag[0]: spelled((flag[1] or flag[2]).replace("-", "_"))
                for flag in _FLAG.finditer(str(error))
            }
            if pairs := [f"{flag} is {keyword}" for flag, keyword in flags.items() if keyword]:
                error.add_note(f"In Python, {'; '.join(pairs)}.")
            raise

    return noting
