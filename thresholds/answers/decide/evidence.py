"""The arms' data weighed against a criterion: who beats whom, and what more data would change."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thresholds.answers.decide.criterion import Criterion
from thresholds.basics.arrays import Floats

Indices = NDArray[np.intp]

MAX_SAMPLES = 1e15
#: Only this many of the highest arms are tried as winners, which keeps the work linear in the number of arms.
_CONTENDERS = 50
_BISECTIONS = 64


@dataclass(frozen=True)
class Evidence:
    """Counts, means and variances, in the data's own units."""

    criterion: Criterion
    counts: Floats
    means: Floats
    variances: Floats

    def compare(
        self, a: Indices | int, b: Indices | int, epsilon: float, more: tuple[Floats | float, ...] = (0, 0, 0)
    ) -> tuple[Floats, Floats]:
        """Return the statistic and the threshold for arms `a` over arms `b`.

        `more` adds samples to a, to b and to the total, and leaves the means and variances as they are.
        """
        n_a, n_b = np.broadcast_arrays(self.counts[a] + more[0], self.counts[b] + more[1])
        statistic = self.criterion.statistic(
            (n_a, self.means[a], self.variances[a]), (n_b, self.means[b], self.variances[b]), epsilon
        )
        return statistic, self.criterion.boundary(n_a, n_b, self.counts.sum() + more[2])

    def beaten(self, dropped: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Say which arms are out: those `dropped` before, and those that one of the rest beats outright.

        Wins by the tolerance ε can chain, so do not count.
        """
        ranking = np.argsort(-self.means, kind="stable")
        contenders = ranking[~dropped[ranking]][:_CONTENDERS, None]
        statistic, threshold = self.compare(contenders, np.arange(self.means.size), 0.0)
        wins = (statistic > threshold) & (self.means[contenders] > self.means)
        return dropped | np.logical_or.reduce(wins)

    def strongest_leader(self, beaten: NDArray[np.bool_]) -> int:
        """Return the unbeaten arm with the highest mean; of several, the nearest to passing its rivals."""
        leaders = np.flatnonzero(~beaten & (self.means == self.means[~beaten].max()))[:_CONTENDERS]
        everyone = np.arange(self.means.size)
        statistic, threshold = self.compare(leaders[:, None], everyone, self.criterion.epsilon)
        margins = np.where(beaten | (everyone == leaders[:, None]), np.inf, statistic - threshold)
        return int(leaders[margins.min(axis=1).argmax()])

    def samples_to_pass(self, leader: int, rivals: Indices) -> Floats:
        """Return the further samples, of the leader and of each rival, at which today's means would pass.

        An entry is infinite if no number up to the limit would do.
        """

        def passes(more: Floats) -> NDArray[np.bool_]:
            extra = (more, more, more * (rivals.size + 1))
            statistic, threshold = self.compare(leader, rivals, self.criterion.epsilon, extra)
            return statistic > threshold

        low, high = np.zeros(rivals.size), np.full(rivals.size, MAX_SAMPLES)
        possible = passes(high)
        for _ in range(_BISECTIONS):
            if not (possible & (high - low > 1)).any():
                break
            middle = np.clip(np.floor(np.sqrt(low * high)), low + 1, high)
            enough = passes(middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        return np.where(possible, high, np.inf)

    def next_arm(self, leader: int, rivals: Indices) -> int:
        """Return the leader or its closest rival, whichever is further below its best share of the samples.

        At the best shares, the rivals' rates of exchange with the leader sum to 1 (Garivier and Kaufmann
        2016, Theorem 5). A rate is what a sample of the leader adds to their statistic, over what a sample
        of the rival adds.
        """
        epsilon = self.criterion.epsilon
        statistic, threshold = self.compare(leader, rivals, epsilon)
        closest = int(rivals[np.lexsort((self.counts[rivals], statistic - threshold))[0]])
        step = 1e-3 * np.minimum(self.counts[leader], self.counts[rivals])
        from_leader = self.compare(leader, rivals, epsilon, (step, 0, 0))[0] - statistic
        from_rival = self.compare(leader, rivals, epsilon, (0, step, 0))[0] - statistic
        if np.isfinite(threshold).all() and (from_rival > 0).all():
            return leader if (from_leader / from_rival).sum() > 1 else closest
        return leader if self.counts[leader] < self.counts[closest] else closest
