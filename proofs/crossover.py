"""Kaufmann-Koolen passes below Garivier-Kaufmann once, and only very late. Not peer-reviewed.

Claim
-----
At K = 10 and δ = 0.05 there is one t* ≥ 2 at which the two thresholds are equal, and 2.0941e17 < t* <
2.0942e17. Garivier-Kaufmann is the smaller before it, and the larger after.

Proof
-----
Put s = ln(t/2) ≥ 0 and D(s) = β_GK − β_KK.

1. D''(s) = 6/(1 + s)² > 0, so D is strictly convex, whatever K and δ are. [check_convex]
2. D < 0 at t = 2 and at 2.0941e17, and D > 0 at 2.0942e17. [check_signs, by Arb]
3. A convex function that is negative at two points is negative between them. Past a point where it is
   negative, it has at most one zero, and is positive after it.

Nothing is cited.
"""

import sympy

import thresholds as th
from thresholds.formulas.symbols import t

gk, kk = th.get("gk"), th.get("kk")


def check_convex():
    s = sympy.Symbol("s", positive=True)
    difference = (gk.expr - kk.expr).subs(t, 2 * sympy.exp(s))
    assert sympy.simplify(difference.diff(s, 2) - 6 / (1 + s) ** 2) == 0


def check_signs():
    def difference(time):
        return gk.ball(t=time, delta="0.05", K=10) - kk.ball(t=time, delta="0.05", K=10)

    assert difference(2) < 0
    assert difference("2.0941e17") < 0
    assert difference("2.0942e17") > 0
