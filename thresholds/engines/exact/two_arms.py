"""Recursions over the counts and successes of two Bernoulli arms.

Arm a is the better one. Given both counts and a's successes, the test goes on for one range of b's
successes, its *band*: below it a is named, above it b. The bands do not depend on the true means, so
they are found once and serve every instance.

The statistic comes from a table. For any exponential family, with E(n, s) = n d(s/n, 1/2),
Z = E(N_a, S_a) + E(N_b, S_b) − E(N_a + N_b, S_a + S_b).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from thresholds.basics.arrays import Floats
from thresholds.basics.jit import cached

Bands = NDArray[np.int16]
Divergence = Callable[[Floats, float], Floats]
Boundary = Callable[[Floats, Floats], Floats]
"""The threshold, given the leader's count and the rival's."""

_TIE = 1e-14  # times t: the rounding error of Z. A statistic that only equals the threshold goes on.


def _evidence(divergence: Divergence, n: int) -> Floats:
    """Return E(n, s) for s = 0..n."""
    return n * divergence(np.arange(n + 1) / n, 0.5)


@cached()
def _find_bands(a: Floats, b: Floats, both: Floats, a_leads: float, b_leads: float, bands: Bands) -> None:
    """Set bands[s_a] to the first s_b that goes on and the first that names b.

    `a`, `b` and `both` are rows of E. Z grows away from equal means, so each edge is found by walking
    from the previous row's.
    """
    n_a, n_b = a.size - 1, b.size - 1
    a_leads, b_leads = a_leads + _TIE * (n_a + n_b), b_leads + _TIE * (n_a + n_b)
    low = high = 0
    for s in range(n_a + 1):
        # More successes of a only help a, so neither edge ever moves down.
        while low * n_a < s * n_b and a[s] + b[low] - both[s + low] > a_leads:
            low += 1
        while high <= n_b and not (high * n_a > s * n_b and a[s] + b[high] - both[s + high] > b_leads):
            high += 1
        bands[s, 0], bands[s, 1] = low, high


@cached()
def _bands_at_count(n_a: int, table: Floats, a_leads: Floats, b_leads: Floats) -> Bands:
    """Return bands[n_b, s_a] for every n_b that fits the horizon beside `n_a`."""
    bands = np.zeros((table.shape[0] - n_a, n_a + 1, 2), dtype=np.int16)
    for n_b in range(bands.shape[0]):
        if n_a == 0 or n_b == 0:
            bands[n_b, :, 1] = n_b + 1
        else:
            a, b, both = table[n_a, : n_a + 1], table[n_b, : n_b + 1], table[n_a + n_b]
            _find_bands(a, b, both, a_leads[n_b], b_leads[n_b], bands[n_b])
    return bands


@cached(fastmath=True)
def _induct(
    values: Floats, starts: NDArray[np.int64], bands: Bands, later: Bands, a: float, b: float
) -> None:
    """Turn the states' values at one more sample of arm a, whose bands are `later`, into those at `bands`.

    The states with count n_b are stored by rows of n_b + 1 from `starts[n_b]`. Descending n_b and
    ascending s_a, each is overwritten just after its last use.
    """
    last = bands.shape[0] - 1
    for n_b in range(last, -1, -1):
        width = n_b + 1
        for s in range(bands.shape[1]):
            low, high = np.int64(bands[n_b, s, 0]), np.int64(bands[n_b, s, 1])
            row = starts[n_b] + s * width
            if n_b == last:
                values[row : row + high] = 0.0
                values[row + high : row + width] = 1.0
                continue
            # Unsigned indices spare the check for negative ones, which would keep the loop scalar.
            here, a_wins = np.uint64(row + low), np.uint64(row + width + low)
            b_loses = np.uint64(starts[n_b + 1] + s * (width + 1) + low)
            b_wins = b_loses + np.uint64(1)
            for i in range(np.uint64(high - low)):
                pull_a = (1 - a) * values[here + i] + a * values[a_wins + i]
                pull_b = (1 - b) * values[b_loses + i] + b * values[b_wins + i]
                values[here + i] = max(pull_a, pull_b)
            # Stopped states outside the later band hold their 0 or 1 already.
            for j in range(later[n_b, s, 0], low):
                values[row + j] = 0.0
            for j in range(high, later[n_b, s, 1]):
                values[row + j] = 1.0


class AnyRule:
    """Backward induction for the sampling rule that errs most: O(T⁴) time and O(T³) memory at worst."""

    def __init__(self, divergence: Divergence, boundary: Boundary, horizon: int) -> None:
        table = np.zeros((horizon + 1, horizon + 1))
        for n in range(1, horizon + 1):
            table[n, : n + 1] = _evidence(divergence, n)
        counts = np.arange(horizon + 1)
        tested = (counts[:, None] > 0) & (counts > 0) & (counts[:, None] + counts <= horizon)
        leader, rival = np.nonzero(tested)
        levels = np.zeros_like(table)
        levels[tested] = boundary(leader.astype(float), rival.astype(float))
        transposed = levels.T.copy()
        self._bands = [_bands_at_count(n, table, levels[n], transposed[n]) for n in range(horizon + 1)]
        self._starts = np.concatenate([[0], np.cumsum((horizon + 1 - counts) * (counts + 1))])
        self._values = np.empty(self._starts[-1])

    def errors(self, better: float, worse: float) -> Iterator[float]:
        """Yield one number for each count of arm a, so that the caller can report; the last is the error."""
        later = self._bands[-1]
        for bands in reversed(self._bands):
            _induct(self._values, self._starts, bands, later, better, worse)
            later = bands
            yield float(self._values[0])


@cached(fastmath=True)
def _pull(
    mass: Floats, spans: Bands, rows: NDArray[np.int64], bands: Bands, pull_a: bool, mean: float, floor: float
) -> tuple[float, float]:
    """Sample one arm and test. Return the probability that names arm a, and that which names arm b.

    `mass[s_a, s_b]` is zero outside rows[0] ≤ s_a < rows[1] and spans[s_a, 0] ≤ s_b < spans[s_a, 1].
    """
    right = wrong = 0.0
    first, end = rows[0], rows[1] + pull_a
    shifted = np.empty(mass.shape[1])
    for s in range(end - 1, first - 1, -1):
        low, high = np.int64(spans[s, 0]), np.int64(spans[s, 1])
        if not pull_a:
            high += 1
            source = shifted[: high - low]
            source[0] = 0.0
            old, moved = mass[s, low : high - 1], source[1:]
            for i in range(old.size):
                moved[i] = old[i]
        elif s > first:
            if s == end - 1:
                low, high = np.int64(spans[s - 1, 0]), np.int64(spans[s - 1, 1])
            low, high = min(low, spans[s - 1, 0]), max(high, spans[s - 1, 1])
            source = mass[s - 1, low:high]
        else:
            source = np.zeros(high - low)
        row = mass[s, low:high]
        for i in range(row.size):
            row[i] = (1 - mean) * row[i] + mean * source[i]
        start = min(max(low, bands[s, 0]), high)
        stop = max(min(high, bands[s, 1]), start)
        for j in range(low, start):
            right += mass[s, j]
            mass[s, j] = 0.0
        for j in range(stop, high):
            wrong += mass[s, j]
            mass[s, j] = 0.0
        spans[s, 0], spans[s, 1] = start, stop
    while first < end and mass[first, spans[first, 0] : spans[first, 1]].sum() <= floor:
        mass[first, spans[first, 0] : spans[first, 1]] = 0.0
        first += 1
    while first < end and mass[end - 1, spans[end - 1, 0] : spans[end - 1, 1]].sum() <= floor:
        mass[end - 1, spans[end - 1, 0] : spans[end - 1, 1]] = 0.0
        end -= 1
    rows[0], rows[1] = first, end
    return right, wrong


class Alternating:
    """Forward recursion for arms sampled in turn, over the states that are not vanishingly unlikely."""

    def __init__(self, divergence: Divergence, boundary: Boundary, horizon: int, better_first: bool) -> None:
        t = np.arange(1, horizon + 1)
        self._n_a = (t + better_first) // 2
        self._n_b = t - self._n_a
        n_a, n_b = self._n_a[1:].astype(float), self._n_b[1:].astype(float)
        self._levels = boundary(n_a, n_b), boundary(n_b, n_a)
        self._evidence = lru_cache(maxsize=4)(lambda n: _evidence(divergence, n))
        self._bands = [np.array([[0, 2], [0, 2]], dtype=np.int16)]

    def _bands_at(self, index: int) -> Bands:
        """Return the bands after sample `index` + 1, finding them on first use."""
        if index == len(self._bands):
            n_a, n_b = int(self._n_a[index]), int(self._n_b[index])
            self._bands.append(np.empty((n_a + 1, 2), dtype=np.int16))
            rows = self._evidence(n_a), self._evidence(n_b), self._evidence(n_a + n_b)
            _find_bands(*rows, self._levels[0][index - 1], self._levels[1][index - 1], self._bands[index])
        return self._bands[index]

    def stops(self, better: float, worse: float, floor: float) -> Iterator[tuple[float, float]]:
        """Yield, for t = 1, 2, …, the chances of stopping at t on the better arm and on the worse.

        At most 2T rows of states are dropped, each of probability under `floor`.
        """
        mass = np.zeros((self._n_a[-1] + 2, self._n_b[-1] + 2))
        mass[0, 0] = 1.0
        spans, rows = np.zeros((mass.shape[0], 2), dtype=np.int16), np.array([0, 1])
        spans[0, 1] = 1
        for index, pull_a in enumerate((np.diff(self._n_a, prepend=0) > 0).tolist()):
            if rows[0] == rows[1]:
                return
            yield _pull(mass, spans, rows, self._bands_at(index), pull_a, better if pull_a else worse, floor)
