"""The `simulate` and `allocation` commands."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.basics.numbers import written
from thresholds.presentation.cli import options as flags
from thresholds.presentation.cli.output import emit, progress_bar, save_plot, say, table

if TYPE_CHECKING:
    from thresholds.engines.allocation import Allocation
    from thresholds.engines.simulation import Comparison, Simulation

#: Arms past this many are left to --json.
_ARMS_SHOWN = 20

Thresholds = Annotated[
    list[str] | None,
    typer.Option(
        "--threshold",
        metavar="ID",
        help="An id or a formula. Repeat it to compare several on the same runs. "
        "By default the family's mixture, or the rule's own rate.",
    ),
]
Rule = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="uniform, track-and-stop, c-tracking, top-two, elimination, direct-elimination, ucb, lucb, "
        "kl-lucb, successive-elimination, action-elimination, paulson, explore-then-commit or hostile.",
    ),
]
Sigmas = Annotated[
    str | None,
    typer.Option(metavar="S", help="Gaussian arms' standard deviation (by default 1), or one each."),
]
Runs = Annotated[str, typer.Option(metavar="N", help="How many times to run the experiment.")]
Batch = Annotated[str, typer.Option(metavar="N", help="Samples between two looks, over all arms.")]
Growth = Annotated[str, typer.Option(metavar="G", help="Space the looks: 0.02 puts each 2% after the last.")]
FirstLook = Annotated[str, typer.Option(metavar="N", help="Make no test before this many samples.")]
Zone = Annotated[
    str | None, typer.Option(metavar="GAP", help="The gap that paulson and explore-then-commit plan for.")
]
Explore = Annotated[str | None, typer.Option(metavar="N", help="Samples before explore-then-commit commits.")]
Patience = Annotated[str | None, typer.Option(metavar="N", help="The most samples hostile gives one rival.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")
]


def simulate(
    means: flags.Means,
    family: flags.OptionalFamily = None,
    threshold: Thresholds = None,
    rule: Rule = "uniform",
    delta: flags.Delta = "0.05",
    runs: Runs = "1000",
    seed: flags.Seed = None,
    sigma: Sigmas = None,
    epsilon: flags.Epsilon = "0",
    horizon: flags.Horizon = None,
    batch: Batch = "1",
    growth: Growth = "0",
    first_look: FirstLook = "0",
    settings: flags.Settings = None,
    zone: Zone = None,
    explore: Explore = None,
    patience: Patience = None,
    jobs: flags.Jobs = None,
    scheduler: Scheduler = None,
    plot: flags.Plot = None,
    as_json: flags.Json = False,
) -> None:
    """Run an experiment many times: its errors, length and regret.

    Example: thresholds simulate --means 0.5,0.45,0.4 --rule top-two --seed 1
    """
    from thresholds.engines import simulation

    names = threshold or []
    with progress_bar("Simulating") as progress:
        options: dict = {
            "family": family,
            "rule": rule,
            "delta": delta,
            "runs": runs,
            "rng": seed,
            "sigma": sigma,
            "epsilon": epsilon,
            "horizon": horizon,
            "batch": batch,
            "growth": growth,
            "first_look": first_look,
            "settings": flags.read_settings(settings),
            "zone": zone,
            "explore": explore,
            "patience": patience,
            "jobs": jobs,
            "executor": scheduler,
            "progress": progress,
        }
        result = (
            simulation.compare_thresholds(means, names, **options)
            if len(names) > 1
            else simulation.simulate(means, threshold=names[0] if names else None, **options)
        )
    # The figures come first, so that a plot that cannot be saved does not lose a long simulation.
    emit(result, as_json, _show_comparison if len(names) > 1 else _show_simulation)
    save_plot(result, plot)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _with_error(value: float, error: float | None) -> str:
    if not error:
        return _figure(value)
    places = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:,.{places}f} ± {error:,.{places}f}" if places < 8 else f"{value:.4g} ± {error:.2g}"


def _setting(result: "Simulation") -> str:
    looks = [f"batches of {result.batch:,}"] * (result.batch > 1)
    looks += [f"looks {100 * result.growth:g}% apart"] * (result.growth > 0)
    looks += [f"first look at {result.first_look:,}"] * (result.first_look > 0)
    sigma = result.sigma if isinstance(result.sigma, tuple) else [result.sigma] * (result.sigma is not None)
    parts = [
        f"Rule {result.rule} on {len(result.means):,} {result.family} arms",
        *([f"sigma {','.join(f'{each:g}' for each in sigma)}"] if 0 < len(sigma) <= _ARMS_SHOWN else []),
        f"delta {written(result.delta)}",
        *[f"epsilon {result.epsilon:g}"] * (result.epsilon > 0),
        *(f"{name} {value:g}" for name, value in result.options.items()),
        *looks,
        f"horizon {result.horizon:,}",
        f"seed {result.seed}",
    ]
    return ", ".join(parts) + "."


def _quantile(result: "Simulation", q: str) -> str:
    cut = result.runs - result.unfinished < float(q) * result.runs
    return f"{'> ' * cut}{result.quantiles[q]:,}"


def _rest(arms: int) -> None:
    if arms > _ARMS_SHOWN:
        say(f"and {arms - _ARMS_SHOWN:,} more arms, which --json lists.")


def _show_simulation(result: "Simulation") -> None:
    say(result.summary())
    say()
    say(f"Threshold {result.threshold}. {_setting(result)}")
    say()
    table(
        ["share of runs", "stopped within", "95% interval"],
        [
            [f"{float(q):.0%}", _quantile(result, q), f"{low:,} to {high:,}"]
            for q, (low, high) in result.quantile_intervals.items()
        ],
    )
    say()
    arms = list(enumerate(zip(result.means, result.pulls, result.named, strict=True), 1))[:_ARMS_SHOWN]
    table(
        ["arm", "mean", "samples", "times named"],
        [[i, f"{mean:.12g}", _figure(pulls), f"{named:,}"] for i, (mean, pulls, named) in arms],
    )
    _rest(len(result.means))
    say()
    later = (
        ""
        if result.regret_to_horizon is None
        else f", and {_figure(result.regret_to_horizon)} by the horizon"
    )
    say(f"Regret: {_with_error(result.regret, result.regret_se)} by the stop{later}. ± is a standard error.")


def _show_comparison(comparison: "Comparison") -> None:
    results = comparison.results
    say(comparison.summary())
    say()
    shared = len({result.horizon for result in results}) == 1
    say(_setting(results[0]).replace("" if shared else f" horizon {results[0].horizon:,},", ""))
    say()
    table(
        ["threshold", "wrong", "unfinished", "mean samples", "ratio", "80% within"],
        [
            [
                result.threshold,
                f"{result.errors:,}",
                f"{result.unfinished:,}",
                "≥ " * bool(result.unfinished) + _with_error(result.mean_samples, result.mean_samples_se),
                _with_error(ratio, error),
                _quantile(result, "0.8"),
            ]
            for result, ratio, error in zip(results, comparison.ratios, comparison.ratios_se, strict=True)
        ],
    )
    say()
    say("± is a standard error.")
    for result in results:
        if result.caveat:
            say(f"No guarantee for {result.threshold}: {result.caveat}.")


def allocation(
    means: flags.Means,
    family: flags.OptionalFamily = None,
    sigma: Sigmas = None,
    epsilon: flags.Epsilon = "0",
    as_json: flags.Json = False,
) -> None:
    """The shares of samples w* that find the best arm soonest, and T*.

    Example: thresholds allocation --means 0.5,0.45,0.43,0.4
    """
    from thresholds.engines.allocation import optimal_allocation

    emit(optimal_allocation(means, family, sigma, epsilon), as_json, _show_allocation)


def _show_allocation(result: "Allocation") -> None:
    say(result.summary())
    say()
    arms = list(enumerate(zip(result.means, result.weights, strict=True), 1))[:_ARMS_SHOWN]
    table(["arm", "mean", "share"], [[i, f"{mean:.12g}", f"{weight:.10f}"] for i, (mean, weight) in arms])
    _rest(len(result.means))


COMMANDS = {"simulate": simulate, "allocation": allocation}
REPORTS = {
    "engines.Simulation": _show_simulation,
    "engines.Comparison": _show_comparison,
    "engines.Allocation": _show_allocation,
}
