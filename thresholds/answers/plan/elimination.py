"""The sample bound of Action Elimination, with its four factors apart.

Measure gaps in units of 2σ, the range of a bounded reward. Phase l draws ⌈4^l ln(4 l² K/δ)/2⌉ fresh samples
of each remaining arm, and drops those more than 2·2^−l behind the leader. By Hoeffding's inequality and a
union over arms and phases, every mean is within 2^−l of the truth with probability at least 1 − δπ²/12.
Then the best arm stays, and an arm with gap Δ is gone after phase ⌈log₂(4/Δ)⌉.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class EliminationBound:
    """`samples` is `gap_factor` × (`log_arms` + `log_confidence` + `iterated_log`), rounded up by phase.

    Attributes
    ----------
    gap_factor
        A multiple of `hardness`, which is Σ (2σ/Δ)² with the best arm given the smallest gap.
    log_arms, log_confidence
        ln K and ln(1/δ).
    iterated_log
        The average over all samples of ln(4 l²), where the phase l is about log₂(1/Δ).
    """

    samples: int
    phases: int
    hardness: float
    gap_factor: float
    log_arms: float
    log_confidence: float
    iterated_log: float


def elimination_bound(gaps: Sequence[float], sigma: float, log_delta: float) -> EliminationBound:
    """Bound the samples that Action Elimination takes, with probability 1 − δ, given each rival's gap.

    Examples
    --------
    >>> bound = elimination_bound([0.1], 0.5, math.log(0.05))
    >>> bound.phases, bound.samples
    (6, 46564)
    """
    scaled = [gap / (2 * sigma) for gap in (min(gaps), *gaps)]
    lasts = [max(1, math.ceil(math.log2(4 / gap))) for gap in scaled]
    log_arms = math.log(len(scaled))
    samples, gap_factor, iterated = 0, 0.0, 0.0
    for phase in range(1, max(lasts) + 1):
        remaining, weight, peeking = (
            sum(last >= phase for last in lasts),
            4**phase / 2,
            math.log(4 * phase**2),
        )
        samples += remaining * math.ceil(weight * (log_arms - log_delta + peeking))
        gap_factor += remaining * weight
        iterated += remaining * weight * peeking
    hardness = sum(1 / gap**2 for gap in scaled)
    return EliminationBound(
        samples, max(lasts), hardness, gap_factor, log_arms, -log_delta, iterated / gap_factor
    )
