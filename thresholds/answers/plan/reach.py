"""The inverse questions: the smallest gap that a budget can detect, and the smallest δ that it can afford."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction

import numpy as np

from thresholds.answers.plan.scenario import Scenario
from thresholds.answers.plan.sequential import Procedure
from thresholds.basics.numbers import ln

_SIMULATIONS = 6
_BISECTIONS = 14
#: A search ends once it has used this share of the budget.
_CLOSE = 0.975
_LARGEST_LOG_CONFIDENCE = 1000 * math.log(10)


def smallest_gap(scenario: Scenario, procedure: Procedure, budget: int) -> tuple[float, Scenario] | None:
    """Move the best arm's mean, and return the smallest lead that finishes in `budget`, with its scenario."""
    criterion, best = scenario.criterion, int(scenario.means.argmax())
    second = float(np.delete(scenario.means, best).max())
    top = criterion.bounds[1] if criterion.bounds else criterion.family.law.high
    noise = (
        max(float(scenario.deviations(criterion.scaled(scenario.means)).max()), 1 / budget) * criterion.width
    )
    largest = min(top - second, 1e4 * noise)
    if not largest > 0:
        return None

    def at(log_gap: float) -> Scenario:
        means = scenario.means.copy()
        means[best] = min(float(Fraction(repr(second)) + _rounded_up(log_gap, 3)), top)
        return replace(scenario, means=means)

    found = _hardest(at, math.log(largest), math.log(largest) - 30, procedure, budget)
    return None if found is None else (float(f"{found.lead:.12g}"), found)


def smallest_delta(scenario: Scenario, procedure: Procedure, budget: int) -> Fraction | None:
    """Return the smallest δ, from 1e-1000 to 1/2, at which the scenario finishes in `budget`."""

    def at(log_log: float) -> Scenario:
        return scenario.under(delta=_rounded_up(-math.exp(log_log), 2))

    easiest = math.log(-ln(Fraction(499, 1000)))
    found = _hardest(at, easiest, math.log(_LARGEST_LOG_CONFIDENCE), procedure, budget)
    return None if found is None else found.criterion.delta


def _rounded_up(logarithm: float, digits: int) -> Fraction:
    return Fraction(Context(prec=digits, rounding=ROUND_CEILING).plus(Decimal(logarithm).exp()))


def _hardest(
    at: Callable[[float], Scenario], easy: float, hard: float, procedure: Procedure, budget: int
) -> Scenario | None:
    """Return the hardest scenario between two ends whose simulated budget was seen to be within `budget`.

    A budget is a slowly varying multiple of the crossing, which costs no simulation. So solve for the
    crossing, simulate to correct the multiple, and repeat.
    """
    multiple, found, used = 1.5, None, 0.0
    for _ in range(_SIMULATIONS):
        low, high = easy, hard
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            fits = at(middle).crossing * multiple * at(middle).means.size <= budget
            low, high = (middle, high) if fits else (low, middle)
        candidate = at(low)
        if not candidate.is_feasible:
            break
        needed = procedure.budget(procedure.run(candidate))
        if used < needed <= budget:
            found, used = candidate, needed
        if (
            used >= _CLOSE * budget
            or (low == easy and needed > budget)
            or (high == hard and needed <= budget)
        ):
            break
        # Aim a little short, so that the noise of the next simulation seldom carries it over.
        observed = needed / (candidate.crossing * candidate.means.size)
        multiple = 1.01 * (max(observed, multiple) if needed > budget else observed)
    return found
