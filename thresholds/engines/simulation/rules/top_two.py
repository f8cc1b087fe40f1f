"""Top-two sampling, EB-TCI: a fair coin picks the leader or its challenger.

The challenger is the rival with the least Z + ln N. The logarithm steers samples to neglected arms.
"""

import math
from typing import Any

from thresholds.engines.simulation.boundary import Table
from thresholds.engines.simulation.experiment import Rule
from thresholds.engines.simulation.state import Books, next_run, sample, step_after
from thresholds.engines.simulation.stopping import stops
from thresholds.families import random
from thresholds.families.compiled import inline, kernel
from thresholds.families.laws import NORMAL
from thresholds.families.statistics import evidence


@inline
def _challenger(run: Any, arms: Any) -> int:
    """Return the challenger. Each rival's `memo` holds its ln N."""
    a, challenger, least = arms[run.leader], int(run.leader == 0), math.inf
    for i in range(arms.size):
        if i != run.leader:
            b = arms[i]
            if run.geometry == NORMAL:
                z = (a.mean - b.mean + run.epsilon) ** 2 * a.weight * b.weight / (2 * (a.weight + b.weight))
            else:
                z = evidence(run.geometry, a.weight, a.mean, b.weight, b.mean, run.epsilon)
            challenger = i if z + b.memo < least else challenger
            least = min(least, z + b.memo)
    return challenger


@kernel
def _top_two(run: Any, arms: Any, table: Table, books: Books) -> None:
    while next_run(run, arms, books):
        for i in range(arms.size):
            arms[i].memo = math.log(arms[i].count)
        while not stops(run, arms, table):
            step, leader = step_after(run, run.t), run.leader
            if step <= 0:
                break
            # A batch is halved, and the coin places the odd sample.
            share = (step + (random.uniform(run.generator) < 0.5)) >> 1
            if share > 0:
                challenger = _challenger(run, arms)
                sample(run, arms, challenger, share)
                arms[challenger].memo = math.log(arms[challenger].count)
            if share < step:
                sample(run, arms, leader, step - share)
            if run.leader != leader:
                arms[leader].memo = math.log(arms[leader].count)


class TopTwo(Rule):
    name = "top-two"
    description = "the leader or its closest challenger, by a fair coin (EB-TCI)"
    kernel = _top_two
