"""The flags that say how to read a data file, for every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

#: The keyword arguments of `read_arms`, as typed.
Columns = dict[str, Any]

#: Each one's placeholder and help.
_FLAGS = {
    "arm": ("COLUMN", "The column with each arm's name."),
    "successes": ("COLUMN", "Each arm's number of successes."),
    "trials": ("COLUMN", "Each arm's number of observations."),
    "value": ("COLUMN", "The result, in a file with a row per observation."),
    "mean": ("COLUMN", "Each arm's mean."),
    "sd": ("COLUMN", "Each arm's sample standard deviation."),
    "rows": ("KIND", "If an arm has several rows: daily sums them, cumulative takes the latest."),
    "decimal": ("MARK", "The decimal mark, . or , where the file leaves it open."),
}

Bounds = Annotated[
    tuple[str, str] | None,
    typer.Option(
        "--bounds",
        metavar="LOW HIGH",
        help="The least and greatest possible result, such as 1 5 for ratings.",
    ),
]


def with_column_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer one flag for each column in place of the command's keyword-only `columns`."""

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        columns = {name: given.pop(name) for name in _FLAGS}
        command(columns=columns, **given)

    parameters = list(inspect.signature(command).parameters.values())
    place = [parameter.name for parameter in parameters].index("columns")
    parameters[place : place + 1] = (
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(f"--{name}", metavar=metavar, help=help)],
        )
        for name, (metavar, help) in _FLAGS.items()
    )
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return gathering
