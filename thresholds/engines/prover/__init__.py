"""Proves or refutes inequalities between real functions. docs/checking.md gives the method.

A proof trusts `terms`, `intervals`, `kernels`, `regions`, `signs`, `algebra`, `conditions`, `limits`,
`boxes`, `estimates`, `rules`, `cases` and `claims`. A refutation trusts `points`.
The rest only chooses what to try.
"""

from thresholds.engines.prover.constants import Sharpest, sharpest
from thresholds.engines.prover.decide import DEFAULT_SECONDS, Outcome, prove

__all__ = ["DEFAULT_SECONDS", "Outcome", "Sharpest", "prove", "sharpest"]
