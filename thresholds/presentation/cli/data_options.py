"""The flags that say how to read a data file, for every command that takes one."""

from typing import Annotated, Any

import typer


def _column(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=help, rich_help_panel="Reading the file")


ArmColumn = Annotated[str | None, _column("--arm", "The column with each arm's name.")]
SuccessesColumn = Annotated[str | None, _column("--successes", "Each arm's number of successes.")]
TrialsColumn = Annotated[str | None, _column("--trials", "Each arm's number of observations.")]
ValueColumn = Annotated[str | None, _column("--value", "The result, in a file with a row per observation.")]
MeanColumn = Annotated[str | None, _column("--mean", "Each arm's mean.")]
SdColumn = Annotated[str | None, _column("--sd", "Each arm's sample standard deviation.")]
DecimalMark = Annotated[
    str | None,
    typer.Option(
        "--decimal",
        metavar="MARK",
        help="The decimal mark, . or , where the file leaves it open.",
        rich_help_panel="Reading the file",
    ),
]
Bounds = Annotated[
    tuple[str, str] | None,
    typer.Option(
        "--bounds",
        metavar="LOW HIGH",
        help="The least and greatest possible result, such as 1 5 for ratings.",
    ),
]
