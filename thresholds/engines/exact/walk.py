"""The chance that a standard Gaussian random walk crosses given boundaries.

The density of the walks that have not crossed yet is kept on a lattice. One look cuts it at the
boundaries and convolves it with a Gaussian. Before the cut the density is smooth on both sides of a
boundary, so a centred interpolation gives quadrature weights for a boundary anywhere between two
nodes. The lattice follows the walk's spread, so accuracy does not decay with the number of looks.

Looks are taken in blocks. Mass that cannot reach a boundary within a block crosses it in one
convolution, and only the strips beside the boundaries go look by look.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from thresholds.basics.arrays import Floats
from thresholds.basics.errors import DomainError
from thresholds.basics.jit import cached
from thresholds.basics.progress import Progress, stage

MAX_LOOKS = 10**6
MAX_SCORE = 36.0  # the density at this z-score is near the smallest float
_SPACINGS = (0.5, 0.4)  # of the two lattices, in standard deviations of a step
_SIDE = 12  # interpolation nodes on each side of a boundary
_REACH = 7.5  # standard deviations that a convolution covers
_DEPTH = 70.0  # the lattice ends where the density is exp(−_DEPTH / 2) of that at the nearest boundary


@dataclass(frozen=True, eq=False)
class WalkCrossings:
    """The chance of a first crossing at each look, by side, and the estimated error of their total."""

    upper: Floats
    lower: Floats
    error_estimate: float


@cache
def _cut_polynomials() -> Floats:
    """Return the share of each nearby node's mass that lies above a boundary.

    Row k holds the coefficients of θ^k, highest first, for a boundary at θ from the middle of its cell.
    """
    nodes = np.arange(1 - _SIDE, _SIDE + 1) - 0.5
    shares = np.empty((2 * _SIDE + 1, 2 * _SIDE))
    in_earlier_cells = 0.0
    for j, node in enumerate(nodes):
        others = np.delete(nodes, j)
        integral = np.polyint(np.poly(others) / np.prod(node - others))
        shares[:, j] = -integral
        shares[-1, j] += np.polyval(integral, 0.5) + in_earlier_cells
        in_earlier_cells += np.polyval(integral, 0.5) - np.polyval(integral, -0.5)
    return shares


@cached(fastmath={"contract", "reassoc"})
def _cut(low: int, high: int, boundary: float, polynomials: Floats, shares: Floats) -> int:
    """Fill `shares` for `boundary`, a position on the lattice, and return their first node."""
    position = min(max(boundary, low - _SIDE - 1.0), high + _SIDE + 1.0)
    cell = math.floor(position)
    theta = position - cell - 0.5
    shares[:] = 0.0
    if low - _SIDE <= cell < high + _SIDE:
        for k in range(polynomials.shape[0]):
            for j in range(2 * _SIDE):
                shares[j] = shares[j] * theta + polynomials[k, j]
    return cell + 1 - _SIDE


@cached(fastmath={"contract", "reassoc"})
def _look_by_look(
    strip: Floats,
    padding: int,
    upper: Floats,
    lower: Floats,
    kernel: Floats,
    polynomials: Floats,
    crossed: Floats,
) -> Floats:
    """Advance `strip`, widened by `padding` nodes a side, and add what crosses at each look to `crossed`.

    The boundaries are positions in the widened strip.
    """
    reach = kernel.size // 2
    size = strip.size + 2 * padding
    margin = 2 * reach + 2 * _SIDE + 2  # zeros that the stencils may read
    mass, kept = np.zeros(size + 2 * margin), np.zeros(size + 2 * margin)
    low, high = margin + padding, margin + padding + strip.size
    for i in range(strip.size):
        mass[low + i] = strip[i]
    above, beyond = np.empty(2 * _SIDE), np.empty(2 * _SIDE)
    for look in range(upper.size):
        top = _cut(low, high, upper[look] + margin, polynomials, above)
        bottom = _cut(low, high, lower[look] + margin, polynomials, beyond)
        start, end = max(low, bottom), min(high, top + 2 * _SIDE)
        kept[low - 2 * reach : high + 2 * reach] = 0.0
        over, under = mass[max(end, low) : high].sum(), mass[low : min(start, high)].sum()
        source, target = mass[start:end], kept[start:end]
        for i in range(source.size):
            target[i] = source[i]
        for j in range(2 * _SIDE):
            if low <= top + j < high:
                leaving = mass[top + j] * above[j]
                kept[top + j] -= leaving
                over += leaving
            if low <= bottom + j < high:
                leaving = mass[bottom + j] * (1.0 - beyond[j])
                kept[bottom + j] -= leaving
                under += leaving
        crossed[0, look] += over
        crossed[1, look] += under
        mass[low:high] = 0.0
        if start >= end:
            break
        low, high = max(start - reach, margin), min(end + reach, margin + size)
        target = mass[low:high]
        for k in range(reach + 1):
            weight = kernel[k] if k < reach else kernel[k] / 2
            left, right = kept[low - reach + k :], kept[low + reach - k :]
            for i in range(target.size):
                target[i] += weight * (left[i] + right[i])
    return mass[margin : margin + size]


def _gaussian(deviation: float, reach: int) -> Floats:
    """Return a normal law on the nodes −reach..reach; `deviation` counts nodes."""
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2) / (
        deviation * math.sqrt(2 * math.pi)
    )


def _advance(
    mass: Floats, upper: Floats, lower: Floats, spacing: float, tilt: float, crossed: Floats
) -> Floats:
    """Take one block of looks, and return `mass` widened equally on both sides.

    The boundaries are positions in `mass`. The walks that matter climb by up to `tilt` a look.
    """
    looks = upper.size
    padding = math.ceil((_REACH * math.sqrt(looks) + tilt * looks) / spacing)
    start = int(np.clip(lower.max() + padding + _SIDE, 0, mass.size))
    end = int(np.clip(upper.min() - padding - _SIDE, 0, mass.size))
    result = np.zeros(mass.size + 2 * padding)
    strips = [(0, mass.size)]
    if end - start > padding:
        strips = [(0, start), (end, mass.size)]
        block = _gaussian(math.sqrt(looks) / spacing, padding)
        result[start : end + 2 * padding] = np.convolve(mass[start:end], block)
    kernel = _gaussian(1 / spacing, math.ceil((_REACH + tilt) / spacing))
    for first, last in strips:
        if first < last:
            shift = padding - first
            result[first : last + 2 * padding] += _look_by_look(
                mass[first:last], padding, upper + shift, lower + shift, kernel, _cut_polynomials(), crossed
            )
    return result


def _crossings(upper: Floats, lower: Floats, score: float, spacing: float, progress: Progress) -> Floats:
    """Return first crossings by side and look, on a lattice of `spacing` that spans ±`score` deviations."""
    crossed = np.zeros((2, upper.size))
    # The density is steep at the boundary during the first looks, which get a finer lattice.
    step = spacing / 2 ** math.ceil(math.log2(score / 2))
    half = math.ceil(score / step)
    mass, first, done = _gaussian(1 / step, half), -half, 0
    while done < upper.size:
        tilt = score / math.sqrt(done + 1)
        if step < spacing and tilt * step <= spacing:
            mass, first, step = 2 * mass[first % 2 :: 2], (first + 1) // 2, 2 * step
        block = slice(done, min(done + max(1, min(done, int(2 * math.sqrt(done)))), upper.size))
        block_crossed = np.zeros((2, block.stop - done))
        widened = _advance(
            mass, upper[block] / step - first, lower[block] / step - first, step, tilt, block_crossed
        )
        crossed[:, block] = block_crossed
        first, done = first - (widened.size - mass.size) // 2, block.stop
        half = math.ceil(score * math.sqrt(done + 1) / step)
        alive = np.flatnonzero(widened)
        if alive.size == 0:
            break
        start, end = max(int(alive[0]), -half - first), min(int(alive[-1]), half - first) + 1
        if end - start < 2:
            break
        mass, first = widened[start:end], first + start
        progress(done, upper.size)
    return crossed


def walk_crossings(
    upper: ArrayLike, lower: ArrayLike | None = None, *, progress: Progress | None = None
) -> WalkCrossings:
    """Return the law of the first n at which a sum of n standard normals leaves (lower[n−1], upper[n−1]).

    Parameters
    ----------
    upper, lower : array_like
        The boundaries at n = 1, 2, …, for at most 1e6 looks. An infinite one skips that look.
        Without `lower`, only the upper boundary stops the walk. For a drift, subtract it from both.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    WalkCrossings
        Its error estimate is the disagreement of two lattices, which overstates the error of the finer one.

    Examples
    --------
    A walk stays below zero for three steps with probability 5/16.

    >>> round(1 - float(walk_crossings([0, 0, 0]).upper.sum()), 9)
    0.3125
    """
    top = np.asarray(upper, dtype=float)
    bottom = np.full(top.shape, -np.inf) if lower is None else np.asarray(lower, dtype=float)
    if top.ndim != 1 or top.shape != bottom.shape or not 1 <= top.size <= MAX_LOOKS:
        raise DomainError(
            f"upper and lower must be equally long lists of 1 to {MAX_LOOKS:,} looks; "
            f"got shapes {top.shape} and {bottom.shape}."
        )
    if not np.all(bottom <= top):
        look = int(np.argmin(bottom <= top))
        raise DomainError(
            f"lower must not exceed upper; got {bottom[look]} and {top[look]} at look {look + 1}."
        )
    deviations = np.sqrt(np.arange(1, top.size + 1))
    scores = [max(float((side / deviations).min()), 0.0) for side in (top, -bottom)]
    reachable = [score for score in scores if score <= MAX_SCORE]
    # What is out of reach is counted in the error, by a union bound over the looks.
    floor = 1e-300 + sum(
        top.size * math.erfc(score / math.sqrt(2)) / 2 for score in scores if score > MAX_SCORE
    )
    if not reachable:
        return WalkCrossings(np.zeros(top.size), np.zeros(top.size), floor)
    score = math.sqrt(max(reachable) ** 2 + _DEPTH)
    top, bottom = np.clip(top, -1e9, 1e9), np.clip(bottom, -1e9, 1e9)

    def on_lattice(index: int) -> Floats:
        return _crossings(top, bottom, score, _SPACINGS[index], stage(progress, index, 2))

    coarse, fine = on_lattice(0), np.maximum(on_lattice(1), 0.0)
    disagreement = np.abs(np.cumsum(fine - coarse, axis=1)).max(axis=1).sum()
    return WalkCrossings(fine[0], fine[1], float(disagreement + 1e-10 * fine.sum() + floor))
