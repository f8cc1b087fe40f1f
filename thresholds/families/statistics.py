"""The divergence, the GLR statistic and confidence bounds, as compiled scalar functions.

Each takes a family's `code`. A weight `w` is an arm's count, divided by σ² where the family has a σ.
"""

import math

from thresholds.families.compiled import inline, kernel, subroutine
from thresholds.families.laws import HIGH, LOW, NORMAL, divergence_with_gap, variance

#: Enough for bisection alone to exhaust a float's digits.
_ROOT_STEPS = 200


@kernel
def divergence(code: int, x: float, y: float) -> float:
    """Return d(x, y) at σ = 1."""
    return divergence_with_gap(code, x, y, x - y)


@subroutine
def _leaders_share(
    code: int, w_a: float, m_a: float, w_b: float, m_b: float, gap: float, epsilon: float
) -> float:
    """Return how far arm a's mean comes down when the two arms close `gap` most cheaply, for ε > 0.

    The cost's slope changes sign once, so Newton's method is kept inside a bracket. Where the family's
    range ends before the slope vanishes, the bracket closes on that end.
    """
    low, high = max(0.0, m_a + epsilon - HIGH[code]), min(gap, m_a - LOW[code])
    share = (low + high) / 2
    for _ in range(_ROOT_STEPS):
        p_a = w_a / variance(code, m_a - share)
        p_b = w_b / variance(code, m_a - share + epsilon)
        slope = p_a * share - p_b * (gap - share)
        if not math.isfinite(slope):
            break
        if slope > 0:
            high = share
        else:
            low = share
        # V is a polynomial of degree 2 at most, so a central difference is its exact derivative.
        room = min(m_a - share - LOW[code], HIGH[code] - (m_a - share + epsilon))
        rise_a = variance(code, m_a - share + room) - variance(code, m_a - share - room)
        rise_b = variance(code, m_a - share + epsilon + room) - variance(code, m_a - share + epsilon - room)
        bend = p_a * p_a / w_a * share * rise_a - p_b * p_b / w_b * (gap - share) * rise_b
        proposal = share - slope / (p_a + p_b + bend / (2 * room))
        if abs(proposal - share) <= 1e-9 * min(share, gap - share, room):
            return proposal
        share = proposal if low < proposal < high else (low + high) / 2
        if high - low <= 4e-16 * high or high <= 1e-25 * gap:
            break
    return share


@inline
def costs(
    code: int, w_a: float, m_a: float, w_b: float, m_b: float, gap: float, epsilon: float
) -> tuple[float, float]:
    """Return d(m_a, λ) and d(m_b, λ + ε) at the λ where their weighted sum is least. `gap` is m_a − m_b + ε > 0."""
    unit = gap / (w_a + w_b)
    down, up = unit * w_b, unit * w_a
    if epsilon > 0 and code != NORMAL:
        down = _leaders_share(code, w_a, m_a, w_b, m_b, gap, epsilon)
        up = gap - down
    raised = min(m_b + up, HIGH[code])
    lowered = max(m_a - down, LOW[code]) if epsilon > 0 else raised
    return divergence_with_gap(code, m_a, lowered, down), divergence_with_gap(code, m_b, raised, -up)


@kernel
def evidence(code: int, w_a: float, m_a: float, w_b: float, m_b: float, epsilon: float) -> float:
    """Return the GLR statistic for "arm a's mean exceeds arm b's less ε". It is 0 if the data say otherwise."""
    gap = m_a - m_b + epsilon
    if not gap > 0:
        return 0.0
    d_a, d_b = costs(code, w_a, m_a, w_b, m_b, gap, epsilon)
    return w_a * d_a + w_b * d_b


@kernel
def glr(code: int, w_a: float, m_a: float, w_b: float, m_b: float, epsilon: float) -> float:
    """Return `evidence`, except that at ε = 0 it is signed: Z_ba = −Z_ab."""
    if epsilon == 0 and m_a < m_b:
        return -evidence(code, w_b, m_b, w_a, m_a, epsilon)
    return evidence(code, w_a, m_a, w_b, m_b, epsilon)


@kernel
def upper_bound(code: int, mean: float, level: float, guess: float) -> float:
    """Return the largest y with d(mean, y) ≤ level. A `guess` near it saves steps."""
    low, high = mean, HIGH[code]
    if not level > 0 or mean >= high:
        return mean
    if level == math.inf:
        return high
    target = math.sqrt(2 * level)
    if code == NORMAL:
        return mean + target
    y = guess
    if not low < y < high:
        y = min(mean + target * math.sqrt(variance(code, mean)) + level * (mean == 0), (low + high) / 2)
    for _ in range(_ROOT_STEPS):
        # sqrt(2 d) is nearly linear in y.
        root = math.sqrt(2 * divergence_with_gap(code, mean, y, mean - y))
        if root > target:
            high = y
        else:
            low = y
        step = (target - root) * root * variance(code, y) / (y - mean)
        if abs(step) <= 1e-6 * min(y - mean, HIGH[code] - y):
            return y + step
        y = y + step if low < y + step < high else (low + high) / 2
        if not low < y < high:
            return high
    return y
