"""Step tables: a few ranges of t, or rectangles of counts, each with one entry that is safe all over it.

Nothing is assumed about the threshold's shape. A range is cut until the enclosure of the threshold over each
piece is narrow. Neighbours are then joined while one entry is at least every upper end and within the
tolerance of every lower end. For counts, the leader's axis is first cut into bands that use up half of the
tolerance, and each band gets its own steps in the rival's count.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholds.answers.table import grids
from thresholds.answers.table.cells import Block
from thresholds.answers.table.enclosure import names_in
from thresholds.answers.table.grids import Axis, Batch, Coordinate, Integers
from thresholds.answers.table.intervals import Interval
from thresholds.answers.table.rounding import MAX_UNITS, Certifier, scaled
from thresholds.basics.arrays import Floats
from thresholds.basics.errors import InputError
from thresholds.basics.numbers import written
from thresholds.basics.progress import Progress

MAX_STEPS = 500_000
MAX_GROUPS = 1000  # combinations of δ and K
MAX_PIECES = 2_000_000  # held at once
MAX_ARB_CALLS = 300_000
_CHUNK = 8192

# Shares of the tolerance that the enclosure over a piece may use.
_STEP_SHARE, _COSTLY_STEP_SHARE = 1 / 8, 1 / 2
_BAND_SHARE, _WORST_BAND_SHARE, _CELL_SHARE = 0.52, 0.62, 0.72


class Span(NamedTuple):
    """The whole numbers from `low` to `high` of one variable."""

    name: str
    low: int
    high: int


@dataclass(frozen=True, eq=False)
class Steps:
    """The rows of a step table. Those of the i-th combination of δ and K begin at `starts[i]`."""

    spans: tuple[Span, ...]
    tolerance: Fraction
    rows: Block
    starts: list[int]

    def ends(self, name: str) -> Integers:
        """Return where each row's range of this variable ends."""
        return self.rows.keys[f"{name}_to"].first


def split(first: Integers, last: Integers, pieces: Integers | int) -> tuple[Integers, Integers, Integers]:
    """Cut ranges of positive whole numbers at about equal ratios. Return each piece's parent and ends."""
    counts = np.minimum(pieces, last - first + 1)
    parent = np.repeat(np.arange(len(first)), counts)
    rank = np.arange(len(parent)) - np.repeat(np.cumsum(counts) - counts, counts)
    low, high, count = first[parent], last[parent] + 1, counts[parent]
    root = np.sqrt(np.sqrt(np.sqrt(high / low)))

    def cut(rank: Integers) -> Integers:
        # Unlike pow, roots and squares round alike on every machine, so a table has the same bytes on all.
        ratio = np.square(np.square(np.square(1 + (root - 1) * (rank / count))))
        # Each piece gets one number, and its share of the rest.
        spare = high - low - count
        extra = np.clip(np.rint(spare * ((ratio - 1) / ((high - low) / low))), 0, spare).astype(np.int64)
        return np.where(rank == count, high, low + rank + extra)

    return parent, cut(rank), cut(rank + 1) - 1


class _Pieces(NamedTuple):
    """Ranges of one variable, each within the band `owner`, with bounds in units."""

    owner: Integers
    first: Integers
    last: Integers
    low: Floats
    high: Floats

    def where(self, chosen: NDArray[np.bool_] | Integers) -> "_Pieces":
        return _Pieces(*(column[chosen] for column in self))  # type: ignore[arg-type]


def _widths(bounds: Interval) -> Floats:
    """Return 0 where the value is +∞ throughout, and ∞ where nothing is known."""
    widths = bounds.high - np.where(bounds.low == np.inf, 0, bounds.low)
    return np.where(bounds.low == np.inf, 0, np.where(np.isnan(widths), np.inf, widths))


class _Builder:
    """Builds the steps for one δ and K."""

    def __init__(
        self, certifier: Certifier, fixed: Batch, spans: Sequence[Span], tolerance: Fraction, decimals: int
    ) -> None:
        self.certifier, self.fixed, self.spans = certifier, fixed, spans
        self.tolerance, self.decimals = tolerance, decimals
        self.allowed = math.floor(tolerance * 10**decimals)
        self.costly = certifier.needs_arb([span.name for span in spans])
        # Rounding up takes one unit of the tolerance.
        self.budget = self.allowed - 1

    def too_fine(self) -> InputError:
        return InputError(
            f"a step table may have {MAX_STEPS:,} rows and take {MAX_ARB_CALLS:,} evaluations in Arb; "
            f"tolerance {written(self.tolerance)} needs more here. Raise it, or shorten the range."
        )

    def enclose(self, **boxes: tuple[Integers, Integers]) -> Interval:
        """Bound the threshold, in units, over boxes. A single point that floats cannot settle goes to Arb."""
        batch = self.fixed | {name: Coordinate(*ends) for name, ends in boxes.items()}
        (size,) = grids.shape_of(batch)
        chunk, parts = 256 if self.costly else _CHUNK, []
        for start in range(0, size, chunk):
            parts.append(
                self.certifier.over(self.certifier.expr, grids.pick(batch, slice(start, start + chunk)))
            )
            if self.certifier.enclosure.arb_calls > MAX_ARB_CALLS:
                raise self.too_fine()
        bounds = scaled(Interval(*map(np.concatenate, zip(*parts, strict=True))), self.decimals)
        single = np.logical_and.reduce([first == last for first, last in boxes.values()])
        huge = (bounds.low < np.inf) & (
            (bounds.low >= MAX_UNITS - self.allowed) | (bounds.high <= -MAX_UNITS)
        )
        for index in np.flatnonzero(huge | (single & (_widths(bounds) > self.budget))):
            point = grids.point_at(grids.pick(batch, [index]), 0)
            units = self.certifier.units_at(self.certifier.expr, point, self.decimals)
            if single[index]:
                bounds.low[index], bounds.high[index] = units - 2, units
        return bounds

    def refine(
        self,
        span: Span,
        owners: int,
        share: float,
        enclose: Callable[[Integers, Integers, Integers], Interval],
        keep: Callable[[_Pieces], NDArray[np.bool_]] | None = None,
    ) -> _Pieces:
        """Cut each owner's copy of `span` until every piece is narrow or a single number.

        `keep` is shown the pieces that are still too wide, and says which are worth cutting.
        """
        owner, target, done = np.arange(owners), share * self.budget, []
        first, last = np.full(owners, span.low), np.full(owners, span.high)
        while len(owner):
            pieces = _Pieces(owner, first, last, *enclose(owner, first, last))
            wide = (_widths(Interval(pieces.low, pieces.high)) > target) & (first < last)
            done.append(pieces.where(~wide))
            pieces = pieces.where(wide)
            if keep and len(pieces.owner):
                pieces = pieces.where(keep(pieces))
            # A very wide enclosure overstates the variation, so it is a poor guide to the number of cuts.
            excess = 1.1 * _widths(Interval(pieces.low, pieces.high)) / target
            counts = np.where(excess > 12, 4, np.ceil(np.minimum(excess, 12))).astype(np.int64)
            parent, first, last = split(pieces.first, pieces.last, counts)
            owner = pieces.owner[parent]
            if len(owner) + sum(len(part.owner) for part in done) > MAX_PIECES:
                raise self.too_fine()
        pieces = _Pieces(*map(np.concatenate, zip(*done, strict=True)))
        return pieces.where(np.lexsort((pieces.first, pieces.owner)))

    def join(self, pieces: _Pieces) -> tuple[Integers, Integers, Integers, Floats]:
        """Join neighbours greedily. Return each step's owner, ends and entry."""
        needs, allows = np.ceil(pieces.high), np.floor(pieces.low) + self.allowed
        starts, band, most, least = [], -1, 0.0, 0.0
        for index, (owner, need, allow) in enumerate(
            zip(pieces.owner.tolist(), needs.tolist(), allows.tolist(), strict=True)
        ):
            most, least = (need if need > most else most), (allow if allow < least else least)
            if most > least or owner != band:
                starts.append(index)
                band, most, least = owner, need, allow
        if not np.all(needs <= allows):
            raise self.too_fine()
        at = np.array(starts)
        last = pieces.last[np.r_[at[1:], len(needs)] - 1]
        return pieces.owner[at], pieces.first[at], last, np.maximum.reduceat(needs, at)

    def line(self) -> list[np.ndarray]:
        """Return the columns from, to and entry."""
        (span,) = self.spans
        share = _COSTLY_STEP_SHARE if self.costly else _STEP_SHARE
        pieces = self.refine(
            span, 1, share, lambda _, first, last: self.enclose(**{span.name: (first, last)})
        )
        return [*self.join(pieces)[1:]]

    def bands(self, span: Span, other: Span) -> _Pieces:
        """Cut `span` so that the threshold varies little across a band, at a sample of values of `other`."""
        probes = np.r_[
            split(np.array([other.low]), np.array([other.high]), 5 if self.costly else 24)[1], other.high
        ]

        def widest(_: Integers, first: Integers, last: Integers) -> Interval:
            at = np.tile(probes, len(first))
            boxes = {span.name: (first.repeat(len(probes)), last.repeat(len(probes))), other.name: (at, at)}
            if len(at) > MAX_STEPS:
                raise self.too_fine()
            return Interval(
                np.zeros(len(first)), _widths(self.enclose(**boxes)).reshape(len(first), -1).max(axis=1)
            )

        return self.refine(span, 1, _BAND_SHARE, widest)

    def cells(self, first: Integers, last: Integers) -> tuple[list[np.ndarray], Integers]:
        """Return the rows of these bands, and which bands proved too wide to have any."""
        leader, rival = self.spans
        failed = np.zeros(len(first), bool)

        def enclose(owner: Integers, low: Integers, high: Integers) -> Interval:
            return self.enclose(**{leader.name: (first[owner], last[owner]), rival.name: (low, high)})

        def keep(pieces: _Pieces) -> NDArray[np.bool_]:
            # Cutting the rival's range cannot help where the band alone is too wide.
            suspect = pieces.where(first[pieces.owner] < last[pieces.owner])
            if len(suspect.owner):
                middle = (suspect.first + suspect.last) // 2
                across = _widths(enclose(suspect.owner, middle, middle))
                failed[suspect.owner[across > _WORST_BAND_SHARE * self.budget]] = True
            return ~failed[pieces.owner]

        pieces = self.refine(rival, len(first), _CELL_SHARE, enclose, keep)
        wide = pieces.owner[_widths(Interval(pieces.low, pieces.high)) > self.budget]
        failed[wide[first[wide] < last[wide]]] = True
        if failed.all():
            return [], np.flatnonzero(failed)
        owner, *steps = self.join(pieces.where(~failed[pieces.owner]))
        return [first[owner], last[owner], *steps], np.flatnonzero(failed)

    def plane(self, report: Callable[[float], None]) -> list[np.ndarray]:
        """Return the columns from and to of both counts, and the entry."""
        leader, rival = self.spans
        bands, across = self.bands(leader, rival), len(self.bands(rival, leader).owner)
        if len(bands.owner) * across > (MAX_ARB_CALLS // 2 if self.costly else 4 * MAX_STEPS):
            raise self.too_fine()
        pending, parts, finished = np.column_stack([bands.first, bands.last]), [], 0
        size = 1 + (64 if self.costly else _CHUNK) // across
        while len(pending):
            (first, last), pending = pending[:size].T, pending[size:]
            rows, failed = self.cells(first, last)
            parts += [rows] if rows else []
            pending = np.vstack([np.column_stack(split(first[failed], last[failed], 2)[1:]), pending])
            finished += len(first) - len(failed)
            if sum(len(part[0]) for part in parts) + len(pending) > MAX_STEPS:
                raise self.too_fine()
            report(finished / (finished + len(pending)))
        columns = [*map(np.concatenate, zip(*parts, strict=True))]
        order = np.lexsort((columns[2], columns[0]))
        return [column[order] for column in columns]

    def build(self, report: Callable[[float], None]) -> list[np.ndarray]:
        """Return the ends of each span, then the entries."""
        columns = self.line() if len(self.spans) == 1 else self.plane(report)
        expr = self.certifier.expr
        if names_in(expr).isdisjoint(span.name for span in self.spans):
            # A constant may lie exactly on a rounding edge, which no enclosure over a range can show.
            point = grids.point_at(self.fixed, 0) | {span.name: Fraction(span.low) for span in self.spans}
            columns[-1][:] = self.certifier.units_at(expr, point, self.decimals)
        report(1)
        return columns


def build_steps(
    certifier: Certifier,
    spans: Sequence[Span],
    axes: Sequence[Axis],
    tolerance: Fraction,
    decimals: int,
    progress: Progress | None,
) -> Steps:
    """Build a step table over `spans` for each point of the grid `axes`."""
    groups = math.prod(map(len, axes))
    if groups > MAX_GROUPS:
        raise InputError(
            f"a step table may have {MAX_GROUPS:,} combinations of delta and K; got {groups:,}. Give fewer."
        )
    parts, starts = [], [0]
    for group, indices in enumerate(itertools.product(*(range(len(axis)) for axis in axes))):
        fixed = {axis.name: axis.part(index, index + 1) for axis, index in zip(axes, indices, strict=True)}
        builder = _Builder(certifier, fixed, spans, tolerance, decimals)

        def report(share: float, group: int = group) -> None:
            if progress:
                progress(round(100 * (group + share)), 100 * groups)

        *ends, units = builder.build(report)
        parts.append([*ends, *(key.first.repeat(len(units)) for key in fixed.values()), units])
        starts.append(starts[-1] + len(units))
        if starts[-1] > MAX_STEPS:
            raise builder.too_fine()
    *columns, units = map(np.concatenate, zip(*parts, strict=True))
    labels = {f"{span.name}_{end}": None for span in spans for end in ("from", "to")}
    labels |= {axis.name: None if axis.whole else axis for axis in axes}  # type: ignore[misc]
    keys = {
        name: Coordinate(column, labels=axis)
        for (name, axis), column in zip(labels.items(), columns, strict=True)
    }
    return Steps(tuple(spans), tolerance, Block(keys, {"value": units}), starts)
