"""`multiplicity`: where the factor K − 1 enters, and what it costs."""

from decimal import MIN_EMIN, Context
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.basics.numbers import written
from thresholds.presentation.cli.options import (
    Delta,
    Json,
    OptionalArmCount,
    OptionalMeans,
    Plot,
    Settings,
    Time,
    read_settings,
)
from thresholds.presentation.cli.output import emit, save_plot, say, table

if TYPE_CHECKING:
    from thresholds.answers.multiplicity.nulls import Orientations
    from thresholds.answers.multiplicity.overview import Multiplicity

_METHODS = {
    "bonferroni": "Bonferroni",
    "sidak": "Sidak",
    "joint": "joint law",
    "gaussian_width": "Gaussian width",
}


def multiplicity(
    K: OptionalArmCount = None,
    delta: Delta = "0.05",
    means: OptionalMeans = None,
    t: Time = None,
    gap: Annotated[
        str, typer.Option(metavar="G", help="The best arm's lead over sigma, for the sample sizes.")
    ] = "0.1",
    share: Annotated[
        str, typer.Option(metavar="P", help="Find the delta that takes ln(K-1) under this share.")
    ] = "10%",
    rank: Annotated[str, typer.Option(metavar="R", help="The arms that it takes to refute an answer.")] = "2",
    answers: Annotated[
        str | None, typer.Option(metavar="M", help="The possible answers; by default K.")
    ] = None,
    threshold: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An id or formula for the shares. May be repeated.")
    ] = None,
    settings: Settings = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Show where the union bound over K-1 rivals goes, and what it costs.

    Sequential thresholds are taken at --t, by default 100 samples an arm.

    Example: thresholds multiplicity -K 10 --delta 0.05
    """
    from thresholds.answers.multiplicity import overview

    result = overview.multiplicity(
        K,
        delta,
        means=means,
        t=t,
        gap=gap,
        share=share,
        rank=rank,
        answers=answers,
        threshold=threshold,
        settings=read_settings(settings),
    )
    save_plot(result, plot)
    emit(result, as_json, _show)


def _level(level: Fraction) -> str:
    """Return a level to four digits, also below the range of floats."""
    return written(Fraction(Context(prec=4, Emin=MIN_EMIN).divide(level.numerator, level.denominator)))


def _show_orientations(found: "Orientations") -> None:
    both = found.not_best, found.is_best
    table(
        ("", *(f'"{each.null}"' for each in both)),
        [
            ("true nulls", *(f"{each.true_nulls:,}" for each in both)),
            ("level of each null's test", *(_level(each.level_per_null) for each in both)),
            ("comparisons that share it", *(f"{each.comparisons_per_null:,}" for each in both)),
            ("level of each comparison", *(_level(each.level_per_comparison) for each in both)),
            ("where K-1 enters", *(each.factor_enters for each in both)),
        ],
    )
    for each in both:
        if each.true_for is not None:
            arms = f"i = {', '.join(map(str, each.true_for))}" if each.true_for else "no arm"
            say(f'"{each.null}" is true for {arms}.', indent="  ")
    for note in found.notes:
        say(note)


def _show(result: "Multiplicity") -> None:
    say(result.summary())
    say()
    say("Two orientations")
    _show_orientations(result.orientations)
    say()
    say(f"What Bonferroni wastes (one look, no peeking; the best arm leads by {written(result.gap)} sigma)")
    table(
        ("method", "one-sided z", "delta spent", "samples an arm", "against joint"),
        [
            (
                _METHODS[name],
                f"{cost.z:.4f}",
                f"{100 * cost.share_of_delta_spent:.3g}%",
                f"{cost.samples_per_arm:,}",
                "-" if cost.relative_samples is None else f"{cost.relative_samples:.3f}",
            )
            for name, cost in result.costs.items()
        ],
    )
    say()
    split, at = result.rank, {name: written(value) for name, value in result.rank.at.items()}
    say(f"Rank against answers (Kaufmann-Koolen at R = {at['R']}, M = {at['M']}, t = {at['t']})")
    table((*split.parts, "total"), [[f"{part:.2f}" for part in (*split.parts.values(), split.value)]])
    say()
    say(f"Lower order (at t = {at['t']})")
    target = f"under {written(100 * result.lower_order[0].target_share)}% for delta"
    table(
        ("threshold", "value", "ln(K-1)", "all that K adds", target),
        [
            (
                each.threshold,
                f"{each.value:.2f}",
                f"{each.share:.1%}",
                f"{each.arms_cost_share:.1%}",
                {None: "none", "1": "any"}.get(each.delta_below, f"below {each.delta_below}"),
            )
            for each in result.lower_order
        ],
    )


COMMANDS = {"multiplicity": multiplicity}
REPORTS = {"answers.Multiplicity": _show, "answers.Orientations": _show_orientations}
