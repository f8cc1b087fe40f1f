"""`audit`: whether a threshold is δ-correct under every sampling rule."""

from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.presentation.cli.options import Family, Json, Seed, Settings, ThresholdArgument, read_settings
from thresholds.presentation.cli.output import STATUS, emit, progress_bar, say, say_argument, table

if TYPE_CHECKING:
    from thresholds.answers.audit import Audit


def audit(
    threshold: ThresholdArgument,
    family: Family,
    K: Annotated[
        str | None,
        typer.Option("-K", "--K", metavar="N", help="A number of arms, or LOW:HIGH; by default all."),
    ] = None,
    delta: Annotated[
        str | None, typer.Option(metavar="P", help="An error probability, or LOW:HIGH; by default all.")
    ] = None,
    max_t: Annotated[
        str | None, typer.Option(metavar="N", help="Audit only experiments that end by this many samples.")
    ] = None,
    horizon: Annotated[
        str | None, typer.Option(metavar="N", help="The most samples in a counterexample.")
    ] = None,
    settings: Settings = None,
    time_limit: Annotated[str, typer.Option(metavar="S", help="Seconds to spend on proofs.")] = "20",
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Prove a threshold delta-correct under every sampling rule, or refute it.

    A proof shows that it lies above a proven threshold. A refutation is an instance, a sampling rule and
    the command that reproduces its error. Exit status: 0 proved, 1 refuted, 3 undecided.

    Example: thresholds audit 'ln(2tK/delta)' --family bernoulli
    """
    from thresholds.answers.audit import audit

    with progress_bar("Searching") as progress:
        result = audit(
            threshold,
            family=family,
            K=K,
            delta=delta,
            max_t=max_t,
            horizon=horizon,
            settings=read_settings(settings),
            time_limit=time_limit,
            rng=1 if seed is None else seed,
            progress=progress,
        )
    emit(result, as_json, _render)
    raise typer.Exit(STATUS[result.verdict])


def _render(result: "Audit") -> None:
    given = "".join(f", with {name} = {value}" for name, value in result.settings.items())
    say(f"Read as: {result.reading}{given}", wrap=False)
    if result.verdict != "proved":
        say(f"Range: {result.range}")
    say()
    say(result.summary())
    _grounds(result)
    _prices(result)
    for note in result.notes:
        say(note)


def _grounds(result: "Audit") -> None:
    from thresholds.answers.audit.report import described

    if result.witness:
        say(f"  {result.witness.command}", wrap=False)
    if result.proof and result.verdict == "proved":
        say_argument(result.proof.argument, margin="  ")
    elif result.proof:
        say(f"It is proved for {result.proof.range}, where it is at least {result.proof.above}.")
    if result.lead:
        say(result.lead.summary())
    if result.closest and result.closest.error:
        say(f"The nearest miss: {described(result.closest)}")
    if (plain := result.alternating) and not (plain is result.closest and plain.error):
        say()
        if plain is result.witness:
            say("So plain alternating arms already break it.")
        else:
            finding = "already break it" if plain.refutes else "were not shown to break it"
            runs = f" in {plain.runs} runs" if plain.runs else ""
            say(
                f"Plain alternating arms {finding}: "
                f"error {plain.error:.3g}{runs} within {plain.horizon:,} samples."
            )


def _prices(result: "Audit") -> None:
    from thresholds.formulas.threshold import described

    if split := result.split:
        say()
        say(f"Its split at {described(split.at)}:")
        table(("value", *split.parts), [[f"{x:.2f}" for x in (split.value, *split.parts.values())]])
    if slack := result.slack:
        side = "above" if slack.slack >= 0 else "below"
        say()
        say(
            f"At t = {slack.t} it is {abs(slack.slack):.2f} {side} the smallest proven threshold, "
            f"{slack.smallest} ({slack.smallest_value:.2f}). Samples until the statistic at the true means "
            "crosses, with the arms in equal shares:"
        )
        table(
            ("best", "rivals", "samples", "smallest proven", "its samples", "ratio"),
            [
                (
                    f"{cost.best_mean:g}",
                    f"{cost.rival_mean:g}",
                    "inf" if cost.samples is None else cost.samples,
                    cost.smallest,
                    cost.smallest_samples,
                    "inf" if cost.ratio is None else f"{cost.ratio:.2f}",
                )
                for cost in result.costs
            ],
        )


COMMANDS = {"audit": audit}
REPORTS = {"answers.Audit": _render}
