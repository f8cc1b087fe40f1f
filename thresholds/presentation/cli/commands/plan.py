"""`plan`: how many samples an experiment will need."""

import math
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.basics.numbers import rounded_up, written
from thresholds.presentation.cli.data_options import Bounds, Columns, with_column_flags
from thresholds.presentation.cli.options import (
    Delta,
    Epsilon,
    Jobs,
    Json,
    OptionalArmCount,
    OptionalFamily,
    OptionalMeans,
    Plot,
    Seed,
    Settings,
    Sigma,
    ThresholdOption,
    read_settings,
)
from thresholds.presentation.cli.output import emit, progress_bar, save_plot, say, table

if TYPE_CHECKING:
    from thresholds.answers.plan import Plan

_SHOWN = 6  # numbers listed in a sentence
_RULES = {
    "uniform": "sampling the arms equally",
    "elimination": "dropping beaten arms",
    "top-two": "adaptive sampling",
    "track-and-stop": "adaptive sampling",
}


@with_column_flags
def plan(
    pilot: Annotated[
        str | None, typer.Argument(metavar="[PILOT]", help="A CSV whose means are taken as the true ones.")
    ] = None,
    means: OptionalMeans = None,
    baseline: Annotated[
        str | None, typer.Option("--baseline", metavar="MEAN", help="The mean of every arm but the best.")
    ] = None,
    lift: Annotated[
        str | None,
        typer.Option(
            "--lift", metavar="SHARE", help="The best arm's relative lead: 10% turns 0.1 into 0.11."
        ),
    ] = None,
    gap: Annotated[
        str | None, typer.Option("--gap", metavar="SIZE", help="Its absolute lead: 0.01 turns 0.1 into 0.11.")
    ] = None,
    K: OptionalArmCount = None,
    family: OptionalFamily = None,
    sigma: Sigma = None,
    spread: Annotated[
        str | None,
        typer.Option(
            "--spread", metavar="LIST", help="A guess at Gaussian arms' standard deviation, if it is unknown."
        ),
    ] = None,
    bounds: Bounds = None,
    delta: Delta = "0.05",
    power: Annotated[
        str,
        typer.Option("--power", metavar="P", help="The share of experiments to finish within the budget."),
    ] = "0.8",
    epsilon: Epsilon = "0",
    threshold: ThresholdOption = None,
    settings: Settings = None,
    rule: Annotated[
        str,
        typer.Option(
            "--rule", metavar="NAME", help="uniform, elimination, top-two, track-and-stop and more."
        ),
    ] = "uniform",
    per_day: Annotated[
        str | None, typer.Option("--per-day", metavar="N", help="Samples a day over all arms, checked daily.")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            "--budget", metavar="N", help="Say what gap and delta this many samples, in total, can reach."
        ),
    ] = None,
    action_elimination: Annotated[
        bool, typer.Option("--action-elimination", help="Add that algorithm's bound, with its four factors.")
    ] = False,
    runs: Annotated[str, typer.Option("--runs", metavar="N", help="Experiments to simulate.")] = "2000",
    seed: Seed = "0",
    jobs: Jobs = None,
    *,
    columns: Columns,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Say how many samples it will take to find the best arm.

    Start from --means, from --baseline with --lift and -K, or from a pilot file.

    Example: thresholds plan --baseline 10% --lift 10% -K 3 --per-day 5000
    """
    from thresholds.answers.plan import plan

    with progress_bar("Simulating") as progress:
        result = plan(
            means,
            baseline=baseline,
            lift=lift,
            gap=gap,
            K=K,
            pilot=pilot,
            columns=columns,
            family=family,
            sigma=sigma,
            spread=spread,
            bounds=bounds,
            delta=delta,
            power=power,
            epsilon=epsilon,
            threshold=threshold,
            settings=read_settings(settings),
            rule=rule,
            per_day=per_day,
            budget=budget,
            action_elimination=action_elimination,
            runs=runs,
            rng=seed,
            jobs=jobs,
            progress=progress,
        )
    emit(result, as_json, _render)
    save_plot(result, plot)


def _render(plan: "Plan") -> None:
    say(plan.summary())
    for paragraph in (_reach(plan), _assumed(plan)):
        if paragraph:
            say()
            say(paragraph)
    say()
    table(["samples", "per arm", "in total", *["days"] * bool(plan.per_day)], _rows(plan))
    say()
    for note in _notes(plan):
        say(f"- {note}", indent="  ")
    if plan.decide_command:
        say()
        say("Each time you check, run this on all the results so far:")
        say(f"  {plan.decide_command}", wrap=False)


def _listed(numbers: tuple[float, ...], form: str = ".10g") -> str:
    """List numbers, with a run of equal ones as one entry, and no more than a line holds."""
    runs = [(text, len(list(run))) for text, run in groupby(format(number, form) for number in numbers)]
    entries = [text if count == 1 else f"{text} ({count} arms)" for text, count in runs]
    return ", ".join(entries[:_SHOWN]) + ", ..." * (len(entries) > _SHOWN)


def _assumed(plan: "Plan") -> str:
    form = ".4g" if plan.reading else ".10g"
    text = f"Assumed: {plan.family} arms with means {_listed(plan.means, form)}"
    text += f" and standard deviations {_listed(plan.spreads, form)}." if plan.spreads else "."
    if plan.family == "bounded":
        text += " Every result is taken to lie at one bound or the other, where it varies the most."
    if plan.reading:
        text += (
            f" They come from the pilot ({plan.reading}). A pilot's winner tends to look better than it is."
        )
    return text


def _reach(plan: "Plan") -> str:
    if plan.reach is None:
        return ""
    reach, second = plan.reach, sorted(plan.means)[-2]
    text = f"With {reach.budget:,} samples in total you can detect "
    if reach.gap is None:
        text += "no gap at this power."
    elif plan.epsilon and reach.gap < 1e-6 * plan.epsilon:
        text += "an arm within epsilon of the best, even at a tie."
    else:
        text += f"a gap of {reach.gap:g}" + (
            f" (a lift of {100 * reach.gap / second:.3g}%)." if second > 0 else "."
        )
    text += f" At the means below, {reach.finished:.0%} of experiments finish within them"
    if reach.delta is not None:
        return f"{text}, and the smallest delta that they afford is {written(reach.delta)}."
    return (
        f"{text}."
        if reach.finished >= plan.sequential.power
        else f"{text}, and no delta up to 0.5 is enough."
    )


def _rows(plan: "Plan") -> list[list[str]]:
    design, fixed, arms = plan.sequential, plan.fixed_sample, len(plan.means)
    totals: list[tuple[str, float | None]] = [
        (f"Check as you go: budget for {float(100 * design.power):g}%", design.budget),
        ("- average" + " (a lower bound)" * bool(design.unfinished), design.mean_samples),
        *((f"- {float(q):.0%} finish by", total) for q, total in design.quantiles.items()),
        ("One look: exact", fixed.exact_samples),
        ("- Hoeffding, by differences", arms * (fixed.hoeffding_pairwise_per_arm or 0)),
        ("- Hoeffding, by intervals", arms * (fixed.hoeffding_per_arm or 0)),
    ]
    for other in plan.alternatives:
        if other.change != "arms":
            what = (
                f"{_RULES[other.rule]} ({other.rule})"
                if other.change == "rule"
                else f"threshold {other.threshold}"
            )
            bound = "At least" if other.unfinished else "Average"
            totals.append((f"{bound}, {what}", rounded_up(other.mean_samples, 3)))
    totals.append(("Least possible average with this guarantee", plan.lower_bound))
    if plan.elimination_bound:
        totals.append(("Action Elimination's bound", plan.elimination_bound.samples))
    units = [arms, 1, *([plan.per_day] if plan.per_day else [])]
    return [[name, *(f"{math.ceil(total / unit):,}" for unit in units)] for name, total in totals if total]


def _notes(plan: "Plan") -> list[str]:
    design, fixed, arms = plan.sequential, plan.fixed_sample, len(plan.means)
    notes = []
    if fixed.exact_samples and fixed.exact_samples < design.budget:
        trusts = (
            "it forbids peeking and only picks an arm, without showing that it is good"
            if fixed.gap == plan.epsilon
            else f"it trusts the assumed gap of {fixed.gap:.4g} and forbids peeking. "
            "If the true gap is smaller, it errs more often and cannot tell"
        )
        notes.append(f"One look is smaller because {trusts}.")
    notes.append(
        f"The best shares of samples (w*) are {_listed(plan.weights, '.1%')}, and the difficulty (T*) is "
        f"{plan.characteristic_time:,.{int(plan.characteristic_time < 100)}f}."
    )
    if plan.arms_cost is not None:
        notes.append(
            f"Guarding against {arms - 1} rivals instead of one (the K-1 in the threshold) costs about "
            f"{rounded_up(max(plan.arms_cost, 1), 2):,} samples, "
            f"{plan.arms_cost / design.mean_samples:.0%} of the average."
        )
    lost = "successes" if plan.family == "bernoulli" else "in total reward"
    digits = 0 if design.regret >= 10 else 2
    notes.append(
        f"Samples spent on worse arms lose {design.regret:,.{digits}f} {lost} on average (the regret)."
    )
    if bound := plan.elimination_bound:
        notes.append(
            f"Action Elimination's bound is {bound.gap_factor:,.0f} for the gaps, times the sum of "
            f"{bound.log_arms:.2f} for ln K, {bound.log_confidence:.2f} for ln(1/delta) and "
            f"{bound.iterated_log:.2f} for ln ln(1/gap), over {bound.phases} phases."
        )
    spacing = (
        f" To be quick, the simulation spaced its looks {design.growth:.1%} apart, "
        "which errs towards more samples."
        if design.growth
        else ""
    )
    notes.append(
        f"From {design.runs:,} simulated experiments (seed {design.seed}, {design.rule} sampling, threshold "
        f"{design.threshold}); the average has a standard error of "
        f"{(design.mean_samples_se or 0) / design.mean_samples:.1%}.{spacing}"
    )
    return notes


COMMANDS = {"plan": plan}
REPORTS = {"answers.Plan": _render}
