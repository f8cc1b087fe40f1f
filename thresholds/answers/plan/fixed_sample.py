"""The design with one look: take n samples of each arm, and pick the largest mean."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, gammainc, gammaincc

from thresholds.basics.arrays import Floats
from thresholds.engines.exact.joint_normal import log_selection_error

#: Below this level the tails of the non-Gaussian laws underflow.
SMALLEST_LOG_LEVEL = -250 * math.log(10)
_NEGLIGIBLE = 35.0  # a share of exp(-35) of a sum is dropped
_SEARCH_STEPS = 200


def log_error(family: str, means: Floats, spreads: Floats, n: int) -> float:
    """Return the logarithm of the chance that the best arm is not picked, with ties broken at random.

    `spreads` are the arms' standard deviations.
    """
    best = int(np.argmax(means))
    rivals = np.delete(means, best)
    if family == "gaussian":
        errors = spreads / math.sqrt(n)
        return log_selection_error(means[best] - rivals, np.delete(errors, best), errors[best])
    distinct, copies = np.unique(rivals, return_counts=True)
    if family == "exponential":
        error = _exponential_error(means[best], distinct, copies, n)
    else:
        error = _counting_error(family == "bernoulli", means[best], distinct, copies, n)
    return math.log(max(error, 1e-300))


def _any_ahead(each: Floats, copies: NDArray[np.intp]) -> Floats:
    """Return the chance that some rival is ahead, from the chance for each kind, along the first axis."""
    with np.errstate(divide="ignore"):
        return -np.expm1(np.tensordot(copies, np.log1p(-np.minimum(each, 1.0)), 1))


def _counting_error(binomial: bool, best: float, rivals: Floats, copies: NDArray[np.intp], n: int) -> float:
    """Sum over the best arm's number of successes, or of events."""

    def at_least(k: Floats, mean: Floats | float) -> Floats:
        if not binomial:
            return np.where(k <= 0, 1.0, gammainc(np.maximum(k, 1), n * mean))
        inside = np.clip(k, 1, n)
        return np.where(k <= 0, 1.0, np.where(k > n, 0.0, betainc(inside, n - inside + 1, mean)))

    def at_most(k: Floats) -> Floats:
        return (
            at_least(n - k, 1 - best)
            if binomial
            else np.where(k < 0, 0.0, gammaincc(np.maximum(k, 0) + 1, n * best))
        )

    spread = math.sqrt(n * best * (1 - best if binomial else 1))
    # The error is at least about exp(−n gap²/variance), which tells how far into the tail to look.
    depth = _NEGLIGIBLE + min((n * (best - rivals[-1]) / max(spread, 1e-9)) ** 2, -SMALLEST_LOG_LEVEL)
    low = max(0, math.floor(n * best - math.sqrt(2 * depth) * spread - depth))  # Bernstein's inequality
    high = math.ceil(n * best + math.sqrt(2 * _NEGLIGIBLE) * spread + _NEGLIGIBLE)
    # The terms vary smoothly on the scale of the spread, so a sum over every stride-th one is as exact.
    stride = max(1, int(spread / 10))
    k = np.arange(low, (min(high, n) if binomial else high) + 1, stride, dtype=float)
    weights = stride * (at_most(k) - at_most(k - 1))
    above, level = at_least(k + 1, rivals[:, None]), at_least(k, rivals[:, None])
    # Break ties by adding a uniform number to every count. The error is a polynomial in the best arm's.
    nodes, node_weights = _legendre(min(int(copies.sum()) // 2 + 1, 64 if stride == 1 else 8))
    return sum(
        float(weight * weights @ _any_ahead(above + u * (level - above), copies))
        for u, weight in zip(nodes, node_weights, strict=True)
    )


@cache
def _legendre(count: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (1 + nodes) / 2, weights / 2


def _exponential_error(best: float, rivals: Floats, copies: NDArray[np.intp], n: int) -> float:
    """Integrate over v, the logarithm of the best arm's sample mean over its true mean."""
    depth = _NEGLIGIBLE - SMALLEST_LOG_LEVEL
    reach = math.sqrt(2 * depth / n)
    v = np.arange(-reach - depth / n, math.log1p(reach + depth / n), 0.1 / math.sqrt(n))
    density = np.exp(n * (v - np.expm1(v)))
    ahead = gammaincc(n, n * best * np.exp(v) / rivals[:, None])
    return float(density @ _any_ahead(ahead, copies) / density.sum())


def exact_size(family: str, means: Floats, spreads: Floats, log_delta: float) -> int | None:
    """Return the least n whose chance of a wrong pick is at most δ, if that can be worked out.

    It cannot for a δ so small that the tails underflow, or for a family whose sums have no formula here.

    Examples
    --------
    >>> exact_size("bernoulli", np.array([0.6, 0.5]), np.array([0.49, 0.5]), math.log(0.05))
    134
    """
    summed = family in ("bernoulli", "poisson", "exponential") and log_delta >= SMALLEST_LOG_LEVEL
    if family != "gaussian" and not summed:
        return None
    second, best = np.argsort(means)[-2:]
    noise = np.hypot(spreads[best], spreads[second]) / (means[best] - means[second])
    return _least(lambda n: log_error(family, means, spreads, n) - log_delta, -log_delta * noise**2)


def _least(excess: Callable[[int], float], guess: float) -> int:
    """Return the least n ≥ 1 at which `excess`, which falls almost linearly, is at most 0."""
    low, high = 0, max(1, round(guess))
    at_low, at_high = math.inf, excess(high)
    for _ in range(_SEARCH_STEPS):
        if at_high <= 0:
            break
        low, at_low, high, at_high = high, at_high, 2 * high, excess(2 * high)
    moved = 0
    for _ in range(_SEARCH_STEPS):
        if high - low == 1:
            break
        # False position, halving the weight of an end that stays put (the Illinois rule).
        share = 0.5 if at_low == math.inf else at_low / (at_low - at_high)
        n = min(max(low + round(share * (high - low)), low + 1), high - 1)
        value = excess(n)
        if value <= 0:
            high, at_high, at_low, moved = n, value, at_low / (2 if moved > 0 else 1), 1
        else:
            low, at_low, at_high, moved = n, value, at_high / (2 if moved < 0 else 1), -1
    return high


def hoeffding_sizes(sigma: float, gap: float, arms: int, log_delta: float) -> tuple[int, int]:
    """Return the sizes per arm from an interval around each mean, and from the pairwise differences.

    Examples
    --------
    >>> hoeffding_sizes(0.5, 0.1, 2, math.log(0.05))
    (877, 300)
    """
    scale = (sigma / gap) ** 2
    intervals = 8 * scale * (math.log(2 * arms) - log_delta)
    pairwise = 4 * scale * (math.log(arms - 1) - log_delta)
    return max(1, math.ceil(intervals)), max(1, math.ceil(pairwise))
