"""`decide`: stop or continue, from a file of the results so far."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from thresholds.basics.errors import InputError
from thresholds.presentation.cli.data_options import Bounds, Columns, with_column_flags
from thresholds.presentation.cli.options import (
    Delta,
    Epsilon,
    Json,
    OptionalFamily,
    Settings,
    Sigma,
    ThresholdOption,
    read_settings,
)
from thresholds.presentation.cli.output import emit, say, table

if TYPE_CHECKING:
    from thresholds.answers.decide import Decision

_ROWS = 30


@with_column_flags
def decide(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A CSV with a row per arm or per observation; - is standard input."
        ),
    ] = "-",
    family: OptionalFamily = None,
    delta: Delta = "0.05",
    threshold: ThresholdOption = None,
    epsilon: Epsilon = "0",
    K: Annotated[
        str | None,
        typer.Option(
            "-K", "--K", metavar="N", help="The original number of arms, if some have left the file."
        ),
    ] = None,
    dropped: Annotated[
        list[str] | None,
        typer.Option(
            "--dropped", metavar="ARM", help="An arm that an earlier look found beaten. May be repeated."
        ),
    ] = None,
    sigma: Sigma = None,
    bounds: Bounds = None,
    settings: Settings = None,
    *,
    columns: Columns,
    as_json: Json = False,
) -> None:
    """Say whether an experiment may stop, and if not, what to do next.

    Run it as often as you like on all the results so far, with the same options each time.

    Example: thresholds decide results.csv --delta 0.05
    """
    from thresholds.answers.decide import decide

    if file == "-" and sys.stdin.isatty():
        raise InputError("No data. Name a CSV file, or pipe one in.")
    decision = decide(
        file,
        family=family,
        delta=delta,
        threshold=threshold,
        epsilon=epsilon,
        K=K,
        dropped=dropped,
        sigma=sigma,
        bounds=bounds,
        settings=read_settings(settings),
        **columns,
    )
    emit(decision, as_json, _render)


def _render(decision: "Decision") -> None:
    from thresholds.answers.decide.decision import listed

    say(decision.summary())
    say()
    rivals = {rival.arm: rival for rival in decision.rivals}
    arms = sorted(decision.arms, key=lambda arm: (-arm.mean, arm.label in rivals))
    rows = []
    for arm in arms[:_ROWS]:
        case = ["", "", "tied" if decision.tied else "leader"]
        if rival := rivals.get(arm.label):
            waiting = "tied" if arm.label in decision.tied else "open"
            status = "beaten" if rival.droppable else "passed" if rival.passed else waiting
            status = "dropped" if arm.label in decision.dropped else status
            case = [f"{rival.statistic:.2f}", f"{rival.threshold:.2f}", status]
        rows.append([arm.label, f"{arm.count:,}", f"{arm.mean:.5g}", *case])
    table(["arm", "samples", "mean", "evidence", "needed", "status"], rows)
    if len(arms) > _ROWS:
        say(f"... and {len(arms) - _ROWS:,} arms with lower means, which --json lists.")
    say()
    say("Evidence is the leader's case against that arm; needed is the threshold that it must pass.")
    if any(rival.threshold == float("inf") for rival in decision.rivals):
        say("Where it needs inf, the two arms have too few samples for any result to count.")
    if not decision.stop and (beaten := [arm for arm in decision.drop if arm not in decision.dropped]):
        say(
            f"You may stop sampling {listed(beaten)}. A beaten arm is out for good: from now on pass "
            f"these options (in Python, dropped= and K=), whether or not it stays in the file."
        )
        say(f"  -K {decision.K} {_dropped_flags(decision.drop)}", wrap=False)
    if decision.sample_next is not None:
        say(f"The most useful arm to sample next is {listed([decision.sample_next])}.")
    say()
    say(f"Read: {decision.reading}.", indent="  ")
    say(f"Assumed: {decision.assumptions}", indent="  ")


def _dropped_flags(labels: tuple[str, ...]) -> str:
    if len(labels) > _ROWS or not all(map(str.isprintable, labels)):
        return "--dropped ARM, for each arm that --json lists under drop"
    return " ".join(f"--dropped {shlex.quote(label)}" for label in labels)


COMMANDS = {"decide": decide}
REPORTS = {"answers.Decision": _render}
