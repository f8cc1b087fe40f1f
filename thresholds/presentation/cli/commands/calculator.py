"""`eval`, `split` and `crossover`: a threshold's value, its parts, and where it passes another."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from thresholds.presentation.cli.options import (
    ArmCount,
    Counts,
    Delta,
    Digits,
    Json,
    OptionalArmCount,
    OptionalDelta,
    Plot,
    Settings,
    ThresholdArgument,
    Time,
    read_settings,
)
from thresholds.presentation.cli.output import emit, save_plot, say, table

if TYPE_CHECKING:
    from thresholds.formulas.split import Split, Splits


def evaluate(
    threshold: ThresholdArgument,
    t: Time = None,
    counts: Counts = None,
    delta: OptionalDelta = None,
    K: OptionalArmCount = None,
    settings: Settings = None,
    digits: Digits = None,
    as_json: Json = False,
) -> None:
    """Evaluate a threshold or a formula, to any number of digits.

    Example: thresholds eval kk --t 1000 --delta 0.05 -K 10 --digits 50
    """
    from thresholds.formulas.domain import USUAL
    from thresholds.formulas.evaluation.digits import plain
    from thresholds.formulas.resolve import resolve

    values = read_settings(settings, t=t, counts=counts, delta=delta, K=K)
    renamed = {name: values.pop(name) for name in list(values) if values[name] in USUAL}
    record, point = resolve(threshold, renamed).at(values)
    value = record.evalf(digits=digits or 15, **point)

    def render(result: dict[str, Any]) -> None:
        say(str(value), wrap=False)
        if record.is_formula:
            say(f"Read as: {record.text}", wrap=False)
        if value == float("inf"):
            say("No data can stop the experiment yet at these counts.")
        proved = f" Proved for {record.arms.value} arms." if record.valid_for != "no guarantee" else ""
        say(f"Guarantee: {record.guarantee.value}.{proved}")

    result = {
        "value": value if digits or not as_json else plain(record.evalf(digits=17, **point)),
        "threshold": record.id,
        "reading": record.text,
        "at": point,
        "guarantee": record.guarantee,
        "valid_for": record.valid_for,
    }
    emit(result, as_json, render)


def split(
    thresholds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[THRESHOLD]...", help="Ids or formulas; by default the main ones."),
    ] = None,
    t: Time = None,
    counts: Counts = None,
    delta: OptionalDelta = None,
    K: OptionalArmCount = None,
    settings: Settings = None,
    digits: Digits = None,
    plot: Plot = None,
    against: Annotated[str, typer.Option(metavar="t|K|delta", help="What the plot varies.")] = "t",
    as_json: Json = False,
) -> None:
    """Show what K, delta and peeking each cost in a threshold.

    Example: thresholds split --t 1000 --delta 0.05 -K 10
    """
    from thresholds.formulas.split import VARIED, split

    others = read_settings(settings, t=t, counts=counts, delta=delta, K=K)
    point = {name: others.pop(name) for name in VARIED if name in others}
    result = split(thresholds, digits=digits, settings=others, **point)
    save_plot(result, plot, against=against)
    emit(result, as_json, _render_splits)


def _render_splits(splits: "Splits") -> None:
    (_render_digits if hasattr(splits.results[0].value, "digits") else _render_split)(splits)


def _render_one(split: "Split") -> None:
    from thresholds.formulas.split import Splits

    if split.at:
        _render_splits(Splits((split,)))
    else:
        say(split.summary())


def _render_split(splits: "Splits") -> None:
    from thresholds.formulas.split import PARTS
    from thresholds.formulas.threshold import described

    results = splits.results
    say(f"At {described(results[0].at)}:")
    say()
    table(
        ("threshold", "value", "cost of K-1", "cost of 1/delta", "proved for"),
        [
            (
                r.record.short_name,
                *(f"{x:.2f}" for x in (r.value, r.arms_cost, r.confidence_slope)),
                r.valid_for,
            )
            for r in results
        ],
    )
    say()
    say("The five parts that sum to each, with their shares:")
    say()
    table(
        ("threshold", *PARTS),
        [(r.record.short_name, *(_with_share(r.parts[name], r.value) for name in PARTS)) for r in results],
    )
    say()
    say(
        "The cost of K-1 is the rise from two arms to K. "
        "The cost of 1/delta is the rise per unit of ln(1/delta)."
    )
    _closing(splits)


def _with_share(part: float, whole: float) -> str:
    return f"{part:.2f} {float(part / whole):3.0%}" if whole else f"{part:.2f}"


def _render_digits(splits: "Splits") -> None:
    for result in splits.results:
        say(f"{result.threshold} ({result.valid_for})")
        figures = {"value": result.value, **result.parts, "arms_cost": result.arms_cost}
        for name, figure in {**figures, "confidence_slope": result.confidence_slope}.items():
            say(f"  {name:<18}{figure}", wrap=False)
    _closing(splits)


def _closing(splits: "Splits") -> None:
    notes = [note for result in splits.results for note in result.notes]
    unpaid = [r.threshold for r in splits.results if "K" not in r.record.variables]
    if len(unpaid) < len(splits.results):
        notes += [f"{id} has no K: it pays for no union." for id in unpaid]
    for note in dict.fromkeys(notes):
        say(note)
    say()
    say(splits.summary())


def crossover(
    first: ThresholdArgument,
    second: ThresholdArgument,
    delta: Delta,
    K: ArmCount,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Find the times at which two thresholds trade places.

    Example: thresholds crossover gk kk --delta 0.05 -K 10
    """
    from thresholds.formulas.crossover import crossover

    result = crossover(first, second, delta=delta, K=K, settings=read_settings(settings))
    emit(result, as_json)


COMMANDS = {"eval": evaluate, "split": split, "crossover": crossover}
REPORTS = {"formulas.Splits": _render_splits, "formulas.Split": _render_one}
