"""The mixture threshold for rewards in [0, 1], against the kl statistic."""

from sympy import Expr, Integer, log, sqrt

from thresholds.families.assumptions import Arms
from thresholds.formulas.symbols import L, N_a, N_b, n0
from thresholds.formulas.threshold import GLR, Guarantee, Source, Threshold


def mixture(reach: Expr) -> Expr:
    """Return the threshold of the prior that is flat in the log of the inverse tilt up to `reach`."""
    n = N_a + N_b
    imbalance = n / (2 * sqrt(N_a) * sqrt(N_b))
    r = imbalance * sqrt(6 * n / (L + 1)) / reach
    k = L + 2 + log((1 + log(1 + reach)) * imbalance * (1 + r) / (1 + r / (1 + log(1 + r)) ** 2))
    return (1 + 1 / k) * (k - 3 + log(k) + 1 / (2 * k - 2))


MIXTURE_BERNOULLI = Threshold(
    id="mixture-bernoulli",
    title="Mixture threshold for rewards in [0, 1]",
    expr=mixture(Integer(1000)),
    planned_expr=mixture(20 + 4 * sqrt(n0)),
    statistic=GLR,
    arms=Arms.BOUNDED,
    guarantee=Guarantee.ANY_SAMPLING_RULE,
    source=Source("This library (not peer-reviewed)", at="proofs/mixture_bernoulli.py"),
)

RECORDS = (MIXTURE_BERNOULLI,)
