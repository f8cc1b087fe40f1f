"""`compare`: fixed-sample multiple comparisons on a data file."""

from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.presentation.cli.data_options import Columns, with_column_flags
from thresholds.presentation.cli.options import Delta, Json, Sigma
from thresholds.presentation.cli.output import emit, progress_bar, say, table

if TYPE_CHECKING:
    from thresholds.answers.multiplicity.comparison import Comparison

_MOST_ROWS = 200


@with_column_flags
def compare(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The results, as for decide; - reads stdin.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="hsu, dunnett, holm, shaffer, closed or partition.")
    ] = "hsu",
    delta: Delta = "0.05",
    control: Annotated[str | None, typer.Option(metavar="ARM", help="Ask which arms beat this one.")] = None,
    hypothesis: Annotated[
        list[str] | None,
        typer.Option(metavar="NULL", help="A null such as 'A=B' or 'A<=C'. May be repeated."),
    ] = None,
    sigma: Sigma = None,
    *,
    columns: Columns,
    as_json: Json = False,
) -> None:
    """Compare the arms of a finished experiment: one look, no peeking.

    hsu compares each arm with the best other, and dunnett with --control. holm, shaffer and closed test
    that pairs of arms are equal, and partition that each arm is best, unless --control or --hypothesis
    names other nulls. The arms are taken to be normal, with one variance.

    Example: thresholds compare results.csv --method hsu --delta 0.05
    """
    from thresholds.answers.multiplicity import comparison

    with progress_bar("Integrating") as progress:
        result = comparison.compare(
            file,
            method=method,
            delta=delta,
            control=control,
            hypotheses=hypothesis,
            sigma=sigma,
            progress=progress,
            **columns,
        )
    emit(result, as_json, _show)


def _columns(result: "Comparison") -> dict[str, list[str]]:
    from thresholds.answers.multiplicity.intervals import WithControl, WithTheBest

    def numbers(values: tuple[float, ...], digits: int = 5) -> list[str]:
        return [f"{value:.{digits}g}" for value in values]

    def among(labels: tuple[str, ...], chosen: set[str]) -> list[str]:
        return ["yes" if label in chosen else "no" for label in labels]

    found = result.findings
    if isinstance(found, WithTheBest):
        return {
            "arm": list(found.labels),
            "n": [f"{count:,}" for count in result.counts],
            "mean": numbers(result.means),
            "minus best other": numbers(found.differences),
            "lower": numbers(found.lower),
            "upper": numbers(found.upper),
            "may be best": among(found.labels, set(found.candidates)),
        }
    if isinstance(found, WithControl):
        return {
            "arm": list(found.labels),
            "minus control": numbers(found.differences),
            "lower bound": numbers(found.lower),
            "statistic": numbers(found.statistics, 4),
            "adjusted p": numbers(found.adjusted, 3),
            "better": among(found.labels, set(found.better)),
        }
    return {
        "null": list(found.hypotheses),
        "p": numbers(found.p_values or (), 3),
        **({"level": numbers(found.levels, 3)} if found.levels else {}),
        "adjusted p": numbers(found.adjusted, 3),
        "rejected": ["yes" if rejected else "no" for rejected in found.rejected],
    }


def _show(result: "Comparison") -> None:
    say(result.summary())
    say()
    columns = _columns(result)
    rows = list(zip(*columns.values(), strict=True))
    if len(rows) > _MOST_ROWS:
        rows.sort(key=lambda row: row[-1] != "yes")
    table(list(columns), rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        say(f'These are {_MOST_ROWS} of {len(rows):,} rows, those with "yes" first. --json gives them all.')
    say()
    origin = "given as known" if result.df is None else f"pooled, with {result.df:,} degrees of freedom"
    critical = getattr(result.findings, "critical_value", None)
    say(
        f"Standard deviation {result.sd:.5g}, {origin}."
        + (f" Critical value {critical:.4f}." if critical else "")
    )
    say(f"Read as {result.reading}.")


COMMANDS = {"compare": compare}
REPORTS = {"answers.Comparison": _show}
